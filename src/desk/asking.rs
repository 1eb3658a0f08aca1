//! A question about one story. The model sees only the stored passages that bear on it, its answer must pass the
//! copy desk, and the reader is always shown the passages.

use anyhow::{Context, Result, ensure};

use super::Desk;
use crate::editor::assignment;
use crate::news::Newsroom;
use crate::paper::commission::{Commission, Prompt};
use crate::paper::passages::{self, Passage};
use crate::paper::proof::Proof;
use crate::servers::request_for;
use crate::trace::{Purpose, Span};
use crate::types::{Basis, Story};

const PASSAGES: usize = 3;
const LONGEST_QUESTION: usize = 1_000;

impl Desk {
    /// `story` is a content ID, or a story's place in the latest paper.
    pub(super) async fn answer(&mut self, story: String, question: &str, span: &Span) -> Result<()> {
        ensure!(question.chars().count() <= LONGEST_QUESTION, "Keep a question to {LONGEST_QUESTION} characters.");
        let (meter, asked) = (self.sitting.meter(Purpose::Sampling), question.to_owned());
        let staff = self.staff(span).await?;
        let room = &staff.bureau.room;
        let look_up = move |room: &Newsroom| {
            let story = find(room, &story)?;
            Ok((passages::answering(&asked, &story.text, &room.embedder, PASSAGES), story))
        };
        let (passages, story) = room.blocking(look_up).await?;
        ensure!(
            story.basis != Basis::LinkOnly,
            "Only this story's link is stored, so there is no text to answer from."
        );

        let meter = &meter;
        let sample = |prompts: Vec<Prompt>| {
            futures::future::join_all(prompts.into_iter().map(move |prompt| async move {
                let reply = meter.call(&request_for(prompt), span).await;
                reply.map(|reply| reply.message.text).map_err(|error| error.to_string())
            }))
        };
        let (commission, sources) = (Commission::answer(question, &story, &passages), std::slice::from_ref(&story));
        let answer = assignment::prose(commission, sources, &room.embedder, sample, &|note| span.note(note)).await;
        let answer = with_passages(answer, &passages);
        span.say(&answer);

        let agent = &mut staff.agent;
        let offers = agent.toolbox.offers(&agent.profile).await;
        let question = format!("About \"{}\" ({}): {question}", story.title, story.content_id);
        agent.conversation.add_exchange(&question, &answer, &offers, span);
        Ok(())
    }
}

fn find(room: &Newsroom, name: &str) -> Result<Story> {
    let id = match name.parse::<usize>() {
        Ok(number) => {
            let paper = room.archive.editions(1)?.pop().context("There is no paper yet. Try /brief.")?;
            let proof = Proof::of(&paper);
            let item = proof.items().find(|item| item.number == number);
            item.with_context(|| format!("The latest paper has stories 1 to {}.", proof.stories))?.content_id.clone()
        }
        Err(_) => name.into(),
    };
    room.archive.story(&id)?.with_context(|| format!("There is no story {id}. Give its number, as in /ask 2 Who pays?"))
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
    use std::sync::Arc;

    use async_trait::async_trait;

    use super::*;
    use crate::desk::Sitting;
    use crate::desk::testing::Bench;
    use crate::model::{Listener, Model, ModelError, ModelInfo};
    use crate::paper::test_stories::ferry;
    use crate::trace::{Log, Scene};
    use crate::types::{Message, Reply, Request, Role};

    struct Says(&'static str, ModelInfo);

    #[async_trait]
    impl Model for Says {
        fn info(&self) -> &ModelInfo {
            &self.1
        }

        async fn complete(&self, _: &Request, _: Listener<'_>) -> Result<Reply, ModelError> {
            Ok(Reply { message: Message::new(Role::Assistant, self.0), usage: None, cut_off: false })
        }
    }

    async fn ask(question: &str, reply: Option<&'static str>) -> (Bench, Scene, Log) {
        let bench = Bench::with(&[], Sitting::daily).await;
        if let Some(reply) = reply {
            let info = ModelInfo { name: "fake/x".into(), window: None, price: None, priced_as: None };
            bench.sitting.models.set(Purpose::Sampling, Arc::new(Says(reply, info)));
        }
        let id = bench.sitting.room.archive.store(vec![ferry()]).unwrap().remove(0).content_id;
        let mut desk = bench.desk("2");
        let scene = desk.typed(&format!("/ask {id} {question}")).await;
        (bench, scene, desk.log)
    }

    #[tokio::test]
    async fn the_built_in_editor_answers_with_the_passage_and_the_conversation_goes_on_from_it() {
        let (bench, scene, log) = ask("What are the fares?", None).await;
        let answer = scene.last_words();
        assert!(ferry().text.contains(answer.strip_suffix(" [6]").unwrap()), "{answer}");
        assert_eq!(scene.model_calls().map(|call| call.purpose).collect::<Vec<_>>(), [Purpose::Sampling]);

        let mut resumed = bench.desk("2");
        resumed.log = Log::resume(log.events_from(0).iter().map(|event| (**event).clone()));
        let messages = resumed.typed("hello").await.messages();
        assert_eq!((messages[0].role, messages[2].text.as_str()), (Role::System, answer));
        assert!(messages[1].text.ends_with("What are the fares?") && messages.len() > 4);
    }

    #[tokio::test]
    async fn a_models_answer_is_followed_by_its_passage_and_an_invented_one_is_replaced_by_it() {
        let passage = passages::answering("fares", &ferry().text, &crate::memory::Embedder::off(), 1).remove(0).text;
        let (_, sound, _) = ask("What are the fares?", Some("Fares will stay the same [6].")).await;
        assert_eq!(sound.last_words(), format!("Fares will stay the same [6].\n\n> {passage} [6]"));
        let (_, invented, _) = ask("What are the fares?", Some("Fares rise to 95 euros [6].")).await;
        assert_eq!(invented.last_words(), format!("{passage} [6]"));
    }

    #[tokio::test]
    async fn a_question_that_the_story_does_not_answer_is_never_put_to_a_model() {
        let (_, scene, _) = ask("Who won at chess?", Some("The bishop.")).await;
        assert_eq!(scene.last_words(), "Nothing in this story bears on that question.");
        assert_eq!(scene.model_calls().count(), 0);
    }
}
