//! `/ask`: retrieval-augmented generation (RAG) over one story. The model sees only the retrieved passages, its answer
//! must pass the grounding check, and the reader is always shown the passages.

use anyhow::{Context, Result, ensure};
use copydesk_backend::Backend;
use copydesk_context::{Caller, Span};
use copydesk_news::render::view::PaperView;
use copydesk_news::text::passages;
use copydesk_news::text::passages::Passage;
use copydesk_paper::{Story, TextAvailability};
use copydesk_writing::generate::{Job, generate};
use copydesk_writing::prompts::WritingTask;

use super::session::Session;
use crate::servers::sample_own;

const PASSAGES: usize = 3;
const LONGEST_QUESTION: usize = 1_000;

impl Session {
    /// `story` is a content ID, or a story's place in the latest paper.
    pub(super) async fn answer(&mut self, story: String, question: &str, span: &Span) -> Result<()> {
        ensure!(question.chars().count() <= LONGEST_QUESTION, "Keep a question to {LONGEST_QUESTION} characters.");
        let model = self.runtime.metered_model(Caller::Sampling);
        let asked = question.to_owned();
        let connected = self.ensure_connected(span).await?;
        let backend = &connected.server_state.backend;
        let look_up = move |backend: &Backend| {
            let story = find(backend, &story)?;
            Ok((passages::answering(&asked, &story.text, &backend.embedder, PASSAGES), story))
        };
        let (passages, story) = backend.blocking(look_up).await?;
        ensure!(
            story.basis != TextAvailability::LinkOnly,
            "Only this story's link is stored, so there is no text to answer from."
        );

        let jobs = vec![Job::Prose(WritingTask::answer(question, &story, &passages), vec![story.clone()])];
        let sample = |prompts| sample_own(&model, prompts, span);
        let answer = generate(jobs, &backend.embedder, sample, &|note| span.note(note)).await.remove(0).summary;
        let answer = with_passages(answer, &passages);
        span.say(&answer);

        let question = format!("About \"{}\" ({}): {question}", story.title, story.content_id);
        connected.agent.conversation.add_exchange(&question, &answer, span);
        Ok(())
    }
}

fn find(backend: &Backend, name: &str) -> Result<Story> {
    let id = match name.parse::<usize>() {
        Ok(number) => {
            let paper = backend.archive.editions(1)?.pop().context("There is no paper yet. Try /brief.")?;
            let view = PaperView::of(&paper);
            let item = view.items().find(|item| item.number == number);
            item.with_context(|| format!("The latest paper has stories 1 to {}.", view.stories))?.content_id.clone()
        }
        Err(_) => name.into(),
    };
    backend
        .archive
        .story(&id)?
        .with_context(|| format!("There is no story {id}. Give its number, as in /ask 2 Who pays?"))
}

/// The answer, then the passages that it cites and does not quote. One that cites nothing is followed by them all.
fn with_passages(answer: String, passages: &[Passage]) -> String {
    let brackets = answer.split('[').skip(1).filter_map(|rest| Some(rest.split_once(']')?.0));
    let numbers = brackets.flat_map(|inside| inside.split(|letter: char| !letter.is_ascii_digit()));
    let numbers: Vec<usize> = numbers.filter_map(|number| number.parse().ok()).collect();
    let is_cited = |passage: &Passage| numbers.contains(&passage.paragraph);
    let cites_any = passages.iter().any(is_cited);
    let shown = passages.iter().filter(|passage| (is_cited(passage) || !cites_any) && !answer.contains(&passage.text));
    let shown: String = shown.map(|passage| format!("\n\n> {} [{}]", passage.text, passage.paragraph)).collect();
    answer + &shown
}

#[cfg(test)]
mod tests {
    use crate::runtime::harness::TraceQueries;
    use copydesk_memory::Embedder;
    use std::sync::Arc;

    use async_trait::async_trait;

    use super::super::harness::Harness;
    use super::super::shared::Runtime;
    use super::*;
    use copydesk_context::{Log, Message, Reply, Request, Role, TraceState};
    use copydesk_llm::{Model, ModelError, ModelInfo, StreamCallback};
    use copydesk_test_support::stories::ferry;

    struct Says(&'static str, ModelInfo);

    #[async_trait]
    impl Model for Says {
        fn info(&self) -> &ModelInfo {
            &self.1
        }

        async fn complete(&self, _: &Request, _: StreamCallback<'_>) -> Result<Reply, ModelError> {
            Ok(Reply { message: Message::new(Role::Assistant, self.0), usage: None, truncated: false })
        }
    }

    async fn ask(question: &str, reply: Option<&'static str>) -> (Harness, TraceState, Log) {
        let harness = Harness::with(&[], Runtime::daily).await;
        if let Some(reply) = reply {
            let info = ModelInfo { name: "fake/x".into(), ..ModelInfo::default() };
            harness.runtime.models.set(Caller::Sampling, Arc::new(Says(reply, info)));
        }
        let id = harness.runtime.backend.archive.store(vec![ferry()]).unwrap().remove(0).content_id;
        let mut session = harness.session("2");
        let trace = session.typed(&format!("/ask {id} {question}")).await;
        (harness, trace, session.log)
    }

    #[tokio::test]
    async fn the_built_in_editor_answers_with_the_passage_and_the_conversation_goes_on_from_it() {
        let (harness, trace, log) = ask("What are the fares?", None).await;
        let answer = trace.last_message();
        assert!(ferry().text.contains(answer.strip_suffix(" [6]").unwrap()), "{answer}");
        assert_eq!(trace.model_calls().map(|call| call.caller).collect::<Vec<_>>(), [Caller::Sampling]);

        let mut resumed = harness.session("2");
        resumed.log = Log::resume(log.events_from(0).iter().map(|event| (**event).clone()));
        let messages = resumed.typed("hello").await.messages();
        assert_eq!((messages[0].role, messages[2].text.as_str()), (Role::System, answer));
        assert!(messages[1].text.ends_with("What are the fares?") && messages.len() > 4);
    }

    #[tokio::test]
    async fn a_models_answer_is_followed_by_its_passage_and_an_invented_one_is_replaced_by_it() {
        let passage = passages::answering("fares", &ferry().text, &Embedder::off(), 1).remove(0).text;
        let (_, sound, _) = ask("What are the fares?", Some("Fares will stay the same [6].")).await;
        assert_eq!(sound.last_message(), format!("Fares will stay the same [6].\n\n> {passage} [6]"));
        let (_, invented, _) = ask("What are the fares?", Some("Fares rise to 95 euros [6].")).await;
        assert_eq!(invented.last_message(), format!("{passage} [6]"));
    }

    #[tokio::test]
    async fn a_question_that_the_story_does_not_answer_is_never_put_to_a_model() {
        let (_, trace, _) = ask("Who won at chess?", Some("The bishop.")).await;
        assert_eq!(trace.last_message(), "Nothing in this story bears on that question.");
        assert_eq!(trace.model_calls().count(), 0);
    }
}
