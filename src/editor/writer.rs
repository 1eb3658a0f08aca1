//! The built-in editor as a writer: it answers a commission from the prompt alone, as a model would have to.

use super::{editorial, summarise};
use crate::memory::Embedder;
use crate::paper::commission::{Commission, Job};
use crate::paper::sentences;
use crate::types::{Request, Role};

/// The reply to a sampling request, if it is one of our commissions.
pub fn answer(request: &Request, embedder: &Embedder) -> Option<String> {
    let text_of = |role| {
        let messages = request.messages.iter().filter(|message| message.role == role);
        messages.map(|message| message.text.as_str()).collect::<Vec<_>>().join("\n")
    };
    Some(write(&Commission::parse(&text_of(Role::System), &text_of(Role::User))?, embedder))
}

/// The reply, in the format that the commission's prompt asks for.
pub fn write(commission: &Commission, embedder: &Embedder) -> String {
    let excerpts = &commission.excerpts;
    let (title, text) = excerpts.first().map_or(("", ""), |first| (&first.title, &first.text));
    match commission.job {
        Job::Article(treatment) => summarise(title, text, treatment, embedder).to_string(),
        Job::Editorial(angle) => editorial::editorial(angle, excerpts),
        Job::EditorsNote => editorial::note(excerpts),
        Job::ThemeHighlight => editorial::theme(excerpts),
        Job::Answer => cite(text),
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
    if answer.is_empty() { "Nothing in this story bears on that question.".to_owned() } else { answer }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::paper::copy_desk::{check_prose, check_writeup};
    use crate::paper::passages::answering;
    use crate::paper::test_stories::ferry;
    use crate::types::{Message, Treatment};

    fn reply(system: &str, user: &str) -> Option<String> {
        let messages = vec![Message::new(Role::System, system), Message::new(Role::User, user)];
        answer(&Request { messages, ..Request::default() }, &Embedder::off())
    }

    #[test]
    fn a_commission_is_answered_from_the_request_alone_and_nothing_else_is() {
        let prompt = Commission::article(&ferry(), Treatment::Brief).prompt();
        let writeup = check_writeup(&reply(&prompt.system, &prompt.user).unwrap(), &ferry(), Treatment::Brief);
        assert!(writeup.unwrap().summary.starts_with("Marlow Ferries"));
        assert_eq!(reply("Be a poet.", "Write a haiku."), None);
    }

    #[test]
    fn an_answer_is_the_passage_with_its_number_or_says_that_there_is_none() {
        for (question, ending) in [("What are the fares?", "in 2028. [6]"), ("Any chess?", "bears on that question.")] {
            let passages = answering(question, &ferry().text, &Embedder::off(), 2);
            let answer = write(&Commission::answer(question, &ferry(), &passages), &Embedder::off());
            assert!(check_prose(&answer, &[ferry()]).unwrap().ends_with(ending), "{answer}");
        }
    }
}
