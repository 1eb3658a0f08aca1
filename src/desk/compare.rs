//! A fair comparison: one job under several sessions, on one frozen wire, each from the same fresh store.

use std::sync::Arc;

use anyhow::{Result, bail};
use tokio_util::sync::CancellationToken;

use super::{Absent, Desk, Job, Sitting};
use crate::agent::Profile;
use crate::news::{Progress, Wire};
use crate::servers::{USUAL_STORIES, to_list};
use crate::trace::{Galley, Log, Outcome, Scene, Voice};

impl Sitting {
    /// A workshop whose wire is fetched once, now, so that every session sees the same bytes.
    pub async fn frozen(&self, stories: Option<usize>, progress: Progress<'_>) -> Result<Self> {
        let stories = stories.or(self.room.config.settings.stories).unwrap_or(USUAL_STORIES);
        let mut frozen = self.workshop_on(self.room.wire.freeze(to_list(stories, 20), progress).await?)?;
        frozen.room.clock = crate::types::Clock::Fixed(self.room.clock.now());
        Ok(frozen)
    }

    /// Makes a brief with nobody there, and returns how it went.
    pub async fn unattended_brief(
        &self,
        profile: Arc<Profile>,
        stories: Option<usize>,
        log: Log,
        cancel: &CancellationToken,
    ) -> Scene {
        let mut desk = Desk::new(self.clone(), profile, Arc::new(Absent), log);
        desk.run("/brief", Job::Brief { stories }, cancel).await;
        desk.close().await;
        desk.scene()
    }
}

/// The paper that a run published or, failing that, what went wrong.
pub fn published(scene: &Scene) -> Result<Arc<Galley>> {
    let last_words = scene.chat.iter().rfind(|said| said.voice != Voice::User).map_or("", |said| &said.text);
    match (&scene.galley, &scene.run) {
        (Some(galley), _) if galley.published => Ok(galley.clone()),
        (_, Some((_, Some(Outcome::Failed(error))))) => bail!("{error}"),
        _ => bail!("no paper was published. {last_words}"),
    }
}

/// What a session's brief peaks at on the sample wire, found by running it with the built-in editor.
pub async fn rehearsed_peak(sitting: &Sitting, session: &str) -> Result<u32> {
    let rehearsal = Sitting { models: sitting.models.without_providers(), ..sitting.workshop_on(Wire::sample()?)? };
    let scene = rehearsal
        .unattended_brief(Profile::load(session)?.into(), None, Log::default(), &CancellationToken::new())
        .await;
    published(&scene).map(|_| scene.ledger.peak().total())
}
