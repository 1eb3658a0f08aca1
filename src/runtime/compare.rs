//! A fair comparison: one brief under several sessions, on one frozen wire, each from the same fresh store.

use std::sync::Arc;

use anyhow::Result;
use copydesk_context::{Artifact, EventKind, Job, Log, MAIN_AGENT, TraceState};
use copydesk_news::ranking;
use copydesk_news::sources::{ProgressCallback, Wire};
use copydesk_paper::{Edition, Interests, Preference, Quality, USUAL_STORIES, published};
use copydesk_platform::Clock;
use copydesk_platform::text::count;
use copydesk_session::{SessionConfig, UserCommand};
use tokio_util::sync::CancellationToken;

use super::approval::AutoCancel;
use super::session::Session;
use super::shared::Runtime;
use crate::servers::candidate_count;
use crate::shipped::SHIPPED;

impl Runtime {
    /// A workshop whose wire is fetched once, now, so that every session sees the same bytes.
    pub async fn frozen(&self, stories: Option<usize>, progress: ProgressCallback<'_>) -> Result<Self> {
        let stories = stories.or(self.backend.config.settings.stories).unwrap_or(USUAL_STORIES);
        let mut frozen = self.workshop_on(self.backend.wire.freeze(candidate_count(stories, 20), progress).await?)?;
        frozen.backend.clock = Clock::Fixed(self.backend.clock.now());
        Ok(frozen)
    }

    /// Runs the job's task or, with none, the session's brief, with no user to ask.
    pub async fn unattended_run(
        &self,
        session_config: Arc<SessionConfig>,
        job: Option<&Job>,
        log: Log,
        cancel: &CancellationToken,
    ) -> TraceState {
        let mut session = Session::new(self.clone(), session_config, Arc::new(AutoCancel), log);
        if let Some(task) = job.and_then(|job| job.task.as_ref()) {
            session.run(task, UserCommand::Say(task.clone()), cancel).await;
        } else {
            let reader = self.reader_now();
            session.run("/brief", UserCommand::Brief { stories: None }, cancel).await;
            if self.backend.policy.measures_quality {
                session.assess(reader).await;
            }
        }
        session.close().await;
        session.trace()
    }

    /// The reader's interests and habits. They are read before a run, so that it can't pass by changing them.
    pub fn reader_now(&self) -> Result<(Interests, Vec<Preference>)> {
        Ok((self.backend.reader.interests()?, self.backend.reader.preferences()?))
    }
}

impl Session {
    /// What is wrong if `paper` has more stories than `/brief` asked for, or fewer though the wire had enough.
    pub async fn wrong_size(&self, paper: &Edition) -> Option<String> {
        let (asked, held) = (self.stories_asked?, paper.articles().count());
        let backend = &self.connected.as_ref()?.server_state.backend;
        // A reader's own paper leaves out what they have read or muted, and says at its foot when it is short.
        if held == asked || held < asked && !backend.policy.measures_quality {
            return None;
        }
        let listed = backend.top_stories(candidate_count(asked, 20)).await.ok()?;
        let events = ranking::events(&listed, backend.archive.vectors(&listed).ok()?).len();
        (held > asked || held < events)
            .then(|| format!("its paper has {}, and the job is {asked}.", count(held, "story", "stories")))
    }

    /// Measures the published paper for this reader, if there is one, and adds that to the log.
    pub async fn assess(&self, reader: Result<(Interests, Vec<Preference>)>) {
        let (Some(connected), Ok(snapshot)) = (&self.connected, published(&self.trace())) else { return };
        let backend = &connected.server_state.backend;
        let measured = async {
            let (interests, habits) = reader?;
            let sources = backend.sources_of(&snapshot.edition).await?;
            let listed = backend.top_stories(candidate_count(sources.len(), 20)).await.unwrap_or_default();
            let wrong_size = self.wrong_size(&snapshot.edition).await;
            let quality = backend
                .blocking(move |backend| backend.quality(&snapshot.edition, &sources, &listed, interests, &habits));
            anyhow::Ok(Quality { wrong_size, ..quality.await? })
        };
        let span = self.log.span(MAIN_AGENT);
        match measured.await {
            Ok(quality) => span.emit(EventKind::Assessment { assessment: Artifact::new(&quality) }),
            Err(error) => span.say(format!("The paper's quality could not be measured: {error:#}")),
        }
    }
}

/// What a session's brief peaks at on the sample wire, found by running it with the built-in editor.
pub async fn dry_run_peak(runtime: &Runtime, session: &str) -> Result<u32> {
    let dry_run =
        Runtime { models: runtime.models.without_providers(), ..runtime.workshop_on(Wire::sample(SHIPPED)?)? };
    let session_config = SessionConfig::load(session, SHIPPED)?.into();
    let trace = dry_run.unattended_run(session_config, None, Log::default(), &CancellationToken::new()).await;
    published(&trace).map(|_| trace.totals.peak().total())
}
