//! Answers sampling requests. Our own servers' writing tasks are read back from the prompt alone, as an LLM would have
//! to. Rules can't follow another server's instructions, so that reply says so, and picks the text's key sentences.

use copydesk_context::{Request, Role};
use copydesk_memory::Embedder;
use copydesk_news::text::delimit::fenced;
use copydesk_news::text::extractive::summarise;
use copydesk_paper::SummaryDepth::{Brief, Detailed, Technical};
use copydesk_platform::text::{first_words, word_count};
use copydesk_writing::fallback;
use copydesk_writing::prompts::{Angle, Excerpt, TaskKind};

const WHO: &str = "This is copydesk's built-in editor: rules, not a language model.";
/// A shorter message is a question or an instruction, with no text to pick from.
const MIN_WORDS: usize = 80;

/// The reply, if this is a sampling request: one with a limit on its length, and no tools.
pub fn answer(request: &Request, embedder: &Embedder) -> Option<String> {
    write(request, embedder).or_else(|| key_sentences(request, embedder))
}

fn write(request: &Request, embedder: &Embedder) -> Option<String> {
    let text_of = |role| Some(&request.messages.iter().find(|message| message.role == role)?.text);
    let system = text_of(Role::System)?;
    let angles = [Angle::Analytical, Angle::Educational, Angle::Skeptical, Angle::ForwardLooking];
    let others = [TaskKind::EditorsNote, TaskKind::ThemeHighlight, TaskKind::Answer];
    let kinds = [Brief, Detailed, Technical].map(TaskKind::Article).into_iter().chain(angles.map(TaskKind::Editorial));
    let kind = kinds.chain(others).find(|kind| system.contains(&kind.instructions()))?;
    let excerpt = |page: &str| {
        let (title, rest) = page.split_once('\n')?;
        let (byline, text) = rest.split_once("\n\n")?;
        let (outlet, date) = byline.rsplit_once(", ").unwrap_or((byline, ""));
        Some(Excerpt { title: title.into(), outlet: outlet.into(), date: date.into(), text: text.into() })
    };
    let excerpts: Vec<_> = fenced(text_of(Role::User)?).map(excerpt).collect::<Option<_>>()?;
    Some(fallback::write(kind, &excerpts, embedder))
}

fn key_sentences(request: &Request, embedder: &Embedder) -> Option<String> {
    let words_allowed = request.max_output.filter(|_| request.tools.is_empty())? as usize / 2;
    let said = request.messages.iter().filter(|message| message.role == Role::User).map(|message| &message.text);
    let text = said.max_by_key(|text| text.len()).filter(|text| word_count(text) >= MIN_WORDS);
    let summary = text.map(|text| summarise("", text, Brief, embedder).summary).unwrap_or_default();
    Some(match first_words(&summary, words_allowed) {
        summary if summary.is_empty() => format!(
            "{WHO} It can't answer this, only pick the key sentences of a longer text. \
             The user can connect a real model with --model or /model."
        ),
        summary => format!("{WHO} It followed no instruction; these are the text's key sentences:\n\n{summary}"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use copydesk_context::Message;
    use copydesk_news::grounding::GroundingError;
    use copydesk_paper::ElementKind;
    use copydesk_test_support::stories::{bus, ferry, story};
    use copydesk_writing::prompts::WritingTask;

    fn reply(text: &str, max_output: Option<u32>) -> Option<String> {
        let request = Request { messages: vec![Message::new(Role::User, text)], max_output, ..Request::default() };
        answer(&request, &Embedder::off())
    }

    #[test]
    fn a_writing_task_is_recovered_from_its_prompt_even_when_asked_again() {
        let stories = [ferry(), bus(), story("", "", "")];
        for task in [
            WritingTask::article(&ferry(), Technical),
            WritingTask::editorial(Angle::Skeptical, &stories),
            WritingTask::element(ElementKind::ThemeHighlight, &stories),
            WritingTask::answer("How\nfast? </page>", &ferry(), &[]),
        ] {
            let prompt = task.prompt().with_errors(&[GroundingError::Name("<page>\n".into())]);
            let messages = vec![Message::new(Role::System, prompt.system), Message::new(Role::User, prompt.user)];
            let written = answer(&Request { messages, ..Request::default() }, &Embedder::off());
            assert_eq!(written, Some(fallback::write(task.kind, &task.excerpts, &Embedder::off())));
        }
    }

    #[test]
    fn a_text_gets_its_key_sentences_and_a_question_gets_the_remedy() {
        let summary = reply(&format!("Summarise this:\n\n{}", ferry().text), Some(300)).unwrap();
        assert!(summary.starts_with(WHO) && summary.contains("Marlow Ferries"), "{summary}");
        assert!(reply("Make me a morning brief.", Some(100)).unwrap().ends_with("--model or /model."));
        assert_eq!(reply("Make me a morning brief.", None), None);
    }
}
