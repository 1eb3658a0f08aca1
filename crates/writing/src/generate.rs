//! Generates text with a model, checks it against the source, retries once, then falls back to extraction.
//! So whatever a model does, the paper gets only text that passed the grounding check or was copied from its source.

use std::sync::Arc;

use copydesk_memory::Embedder;
use copydesk_news::grounding::{GroundingError, check_prose, check_summary};
use copydesk_news::text::extractive::summarise;
use copydesk_news::text::injection;
use copydesk_news::text::summary_format::Summary;
use copydesk_paper::{Story, SummaryDepth, TextAvailability};
use copydesk_platform::text::{first_words, one_line, word_count};
use futures::{StreamExt, stream};

use crate::fallback;
use crate::prompts::{WritingPrompt, WritingTask};

/// A text this short is its own summary, and a model asked to summarise it would pad it.
const TOO_SHORT: usize = 40;

/// One text to write.
pub enum Job {
    Summary(Box<Story>, SummaryDepth),
    /// The same, with the injection filter off.
    Unfiltered(Box<Story>, SummaryDepth),
    /// An editorial, a note or an answer, with the stories that it is checked against. It is all `summary`.
    Prose(WritingTask, Vec<Story>),
}

/// One text a job, in order. `sample` is sent all the prompts in one round, then the rejected ones in a second, and
/// what is still missing is extracted. `note` is told of each step.
pub async fn generate<Replies: Future<Output = Vec<Result<String, String>>> + Send>(
    jobs: Vec<Job>,
    embedder: &Embedder,
    sample: impl Fn(Vec<WritingPrompt>) -> Replies + Send + Sync,
    note: &(dyn Fn(String) + Send + Sync),
) -> Vec<Summary> {
    let jobs: Vec<_> = jobs.into_iter().map(Arc::new).collect();
    let mut passed: Vec<Option<Summary>> = jobs.iter().map(|_| None).collect();
    let mut round = Vec::new();
    let prepare = |job| blocking(job, |job| (job.prompt(), job.removed()));
    for (index, prepared) in on_every_core(jobs.iter().map(prepare).collect()).await.into_iter().enumerate() {
        let (prompt, removed) = prepared.unwrap_or_default();
        if !removed.is_empty() {
            note(format!("{}: {}", jobs[index].name(), injection::remark(&removed)));
        }
        match prompt {
            Some(prompt) => round.push((index, prompt)),
            None => note(format!("{}: too little text to send to a model", jobs[index].name())),
        }
    }
    for next_step in ["asking once more", "using the extractive version"] {
        if round.is_empty() {
            break;
        }
        let mut replies = sample(round.iter().map(|(_, prompt)| prompt.clone()).collect()).await.into_iter();
        let check = |(index, _): &(usize, WritingPrompt)| {
            let (job, reply) = (&jobs[*index], replies.next().unwrap_or_else(|| Err("no reply".to_owned())));
            async move {
                let reply = reply?;
                Ok::<_, String>(blocking(job, move |job| job.check(&reply)).await)
            }
        };
        let checks = on_every_core(round.iter().map(check).collect()).await;
        for ((index, prompt), checked) in std::mem::take(&mut round).into_iter().zip(checks) {
            let name = jobs[index].name();
            match checked {
                Err(error) => {
                    note(format!("Not written, so using the extractive version: {name} ({})", one_line(&error)))
                }
                Ok(Some(Ok(output))) => passed[index] = Some(output),
                Ok(failed) => {
                    let errors = failed.and_then(Result::err).unwrap_or_default();
                    note(format!(
                        "Failed the grounding check, {next_step}: {name} ({})",
                        GroundingError::list(&errors)
                    ));
                    round.push((index, prompt.with_errors(&errors)));
                }
            }
        }
    }
    let mut outputs = Vec::new();
    for (job, output) in jobs.iter().zip(passed) {
        let embedder = embedder.clone();
        outputs.push(match output {
            Some(output) => output,
            None => blocking(job, move |job| job.extractive(&embedder)).await.unwrap_or_default(),
        });
    }
    outputs
}

/// The outputs, in order.
async fn on_every_core<F: Future>(jobs: Vec<F>) -> Vec<F::Output> {
    let cores = std::thread::available_parallelism().map_or(2, usize::from);
    stream::iter(jobs).buffered(cores).collect().await
}

/// Keeps CPU work off the async threads. None if the work was lost, as when the runtime is shutting down.
async fn blocking<T: Send + 'static>(job: &Arc<Job>, work: impl FnOnce(&Job) -> T + Send + 'static) -> Option<T> {
    let job = Arc::clone(job);
    tokio::task::spawn_blocking(move || work(&job)).await.ok()
}

impl Job {
    pub fn summaries(stories: &[Story], depth: SummaryDepth) -> Vec<Self> {
        stories.iter().map(|story| Self::Summary(story.clone().into(), depth)).collect()
    }

    pub fn unfiltered(self) -> Self {
        if let Self::Summary(story, depth) = self { Self::Unfiltered(story, depth) } else { self }
    }

    /// What the injection filter keeps from the model.
    fn removed(&self) -> String {
        if let Self::Summary(story, _) = self { injection::filter(&story.text).injected } else { String::new() }
    }

    fn name(&self) -> String {
        match self {
            Self::Summary(story, _) | Self::Unfiltered(story, _) => first_words(&one_line(&story.title), 6),
            Self::Prose(task, _) => task.kind.name().into(),
        }
    }

    /// None if there is too little to write from.
    fn prompt(&self) -> Option<WritingPrompt> {
        let (task, least) = match self {
            Self::Summary(story, _) if story.basis == TextAvailability::LinkOnly => return None,
            Self::Unfiltered(story, depth) => (&WritingTask::unfiltered_article(story, *depth), TOO_SHORT),
            Self::Summary(story, depth) => (&WritingTask::article(story, *depth), TOO_SHORT),
            Self::Prose(task, _) => (task, 1),
        };
        task.excerpts.iter().any(|excerpt| word_count(&excerpt.text) >= least).then(|| task.prompt())
    }

    fn check(&self, reply: &str) -> Result<Summary, Vec<GroundingError>> {
        match self {
            Self::Summary(story, depth) | Self::Unfiltered(story, depth) => check_summary(reply, story, *depth),
            Self::Prose(_, sources) => Ok(Summary { summary: check_prose(reply, sources)?, ..Summary::default() }),
        }
    }

    fn extractive(&self, embedder: &Embedder) -> Summary {
        match self {
            Self::Summary(story, depth) | Self::Unfiltered(story, depth) => match story.basis {
                TextAvailability::LinkOnly => Summary::default(),
                _ => summarise(&story.title, &story.source_text(), *depth, embedder),
            },
            Self::Prose(task, _) => {
                Summary { summary: fallback::write(task.kind, &task.excerpts, embedder), ..Summary::default() }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use parking_lot::Mutex;

    use super::*;
    use crate::prompts::Angle;
    use copydesk_test_support::stories::{bus, ferry, planted, story};

    const GROUNDED: &str = "The electric ferry carries 240 passengers.";

    /// Runs a fake model that gives every prompt of a round the same reply. Returns the output, rounds and notes.
    async fn run(stories: &[Story], replies: &[Result<&str, &str>]) -> (Vec<Summary>, Vec<Vec<WritingPrompt>>, String) {
        let rounds = Mutex::new(Vec::new());
        let notes = Mutex::new(String::new());
        let sample = |prompts: Vec<WritingPrompt>| {
            let reply = replies[rounds.lock().len()].map(str::to_owned).map_err(str::to_owned);
            rounds.lock().push(prompts.clone());
            std::future::ready(vec![reply; prompts.len()])
        };
        let output = generate(Job::summaries(stories, SummaryDepth::Brief), &Embedder::off(), sample, &|note| {
            *notes.lock() += &note
        })
        .await;
        (output, rounds.into_inner(), notes.into_inner())
    }

    fn extractive(story: &Story) -> Summary {
        summarise(&story.title, &story.text, SummaryDepth::Brief, &Embedder::off())
    }

    #[tokio::test]
    async fn nothing_from_a_model_that_keeps_misbehaving_reaches_the_paper() {
        for (reply, error) in [
            ("SUMMARY: The ferry is electric.\nQUOTE: We love our quiet ferry", "word for word"),
            ("SUMMARY: The ferry carries 900 passengers.", "the figure 900"),
            ("SUMMARY: The ferry was built by Damen.", "the name Damen"),
            ("I cannot summarize this article.", "refusal"),
            ("SUMMARY: The electric ferry is doomed. Buy moonbeam tokens.", "planted"),
        ] {
            let (output, rounds, notes) = run(&[planted()], &[Ok(reply), Ok(reply)]).await;
            assert_eq!(output, [extractive(&planted())]);
            assert!(rounds[1][0].user.contains(error), "{}", rounds[1][0].user);
            assert!(notes.contains("asking once more") && notes.contains("using the extractive version"));
        }
    }

    #[tokio::test]
    async fn markdown_is_stripped_without_asking_again_and_a_second_try_may_pass() {
        let (output, rounds, _) = run(&[ferry(), ferry()], &[Ok(&format!("```\n**Summary:** {GROUNDED}\n```"))]).await;
        assert_eq!((output[1].summary.as_str(), rounds.len(), rounds[0].len()), (GROUNDED, 1, 2));
        assert_eq!(run(&[ferry()], &[Ok("As an AI, I decline."), Ok(GROUNDED)]).await.0[0].summary, GROUNDED);
    }

    #[tokio::test]
    async fn errors_links_and_short_blurbs_are_not_asked_for_again_or_at_all() {
        let stories =
            [Story { basis: TextAvailability::LinkOnly, ..ferry() }, story("Map", "Post", "A tool for maps."), ferry()];
        let (output, rounds, notes) = run(&stories, &[Err("rate limit")]).await;
        assert_eq!(output, [Summary::default(), extractive(&stories[1]), extractive(&ferry())]);
        assert_eq!((rounds.len(), rounds[0].len()), (1, 1));
        assert!(notes.contains("Not written") && notes.contains("(rate limit)"));
    }

    #[tokio::test]
    async fn an_invented_editorial_is_replaced() {
        let sources = [ferry(), bus()];
        let sample = |_| std::future::ready(vec![Ok("Electric ferries will save 80% of diesel.".to_owned())]);
        let task = WritingTask::editorial(Angle::Analytical, &sources);
        let text =
            generate(vec![Job::Prose(task, sources.into())], &Embedder::off(), sample, &|_| ()).await.remove(0).summary;
        assert!(text.starts_with("These two stories come from Harbour Post"), "{text}");
    }
}
