//! Carries out a writing task by rule. It serves the built-in editor, and stands in when a real model fails.

use copydesk_memory::Embedder;
use copydesk_news::text::extractive::summarise;
use copydesk_news::text::sentences;

use crate::editorial;
use crate::prompts::{Excerpt, NO_ANSWER, TaskKind};

/// The reply, in the format that the task's prompt asks for.
pub fn write(kind: TaskKind, excerpts: &[Excerpt], embedder: &Embedder) -> String {
    let (title, text) = excerpts.first().map_or(("", ""), |first| (&first.title, &first.text));
    match kind {
        TaskKind::Article(depth) => summarise(title, text, depth, embedder).to_string(),
        TaskKind::Editorial(angle) => editorial::editorial(angle, excerpts),
        TaskKind::EditorsNote => editorial::note(excerpts),
        TaskKind::ThemeHighlight => editorial::theme(excerpts),
        TaskKind::Answer => cite(text),
    }
}

/// The passages themselves, each followed by its paragraph's number.
fn cite(numbered: &str) -> String {
    let passages = numbered.split("\n\n").filter_map(|passage| passage.split_once(' '));
    let cited = passages.map(|(number, text)| {
        // A quotation that runs on into the next paragraph has no closing mark of its own.
        let close = if sentences::quotations(text).open { "”" } else { "" };
        format!("{text}{close} {number}")
    });
    let answer = cited.collect::<Vec<_>>().join("\n\n");
    if answer.is_empty() { NO_ANSWER.into() } else { answer }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::prompts::WritingTask;
    use copydesk_news::grounding::check_prose;
    use copydesk_news::text::passages::answering;
    use copydesk_test_support::stories::ferry;

    #[test]
    fn an_answer_is_the_passage_with_its_number_or_says_that_there_is_none() {
        for (question, ending) in [("What are the fares?", "in 2028. [6]"), ("Any chess?", "bears on that question.")] {
            let passages = answering(question, &ferry().text, &Embedder::off(), 2);
            let answer =
                write(TaskKind::Answer, &WritingTask::answer(question, &ferry(), &passages).excerpts, &Embedder::off());
            assert!(check_prose(&answer, &[ferry()]).unwrap().ends_with(ending), "{answer}");
        }
    }
}
