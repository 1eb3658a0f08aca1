//! One paper for each edition period, however often it is asked for, and whatever is down.

use std::sync::Arc;

use anyhow::{Context, Result};
use jiff::ZonedDateTime;
use tokio_util::sync::CancellationToken;

use super::{Sitting, published};
use crate::agent::Profile;
use crate::trace::{Galley, Log, Status};
use crate::types::{Edition, Kind, Missing};

/// The archive's note of why the last unattended run failed. The app shows it at start.
pub const LAST_FAILURE: &str = "brief/failure";

impl Sitting {
    /// The brief of this edition period: the local day, split at the evening hour if one is set.
    pub fn todays_paper(&self) -> Result<Option<Edition>> {
        let (now, evening) = (self.room.clock.now(), self.room.config.settings.evening_hour);
        let period = |at: &ZonedDateTime| (at.date(), evening.is_some_and(|hour| at.hour() >= hour));
        let of_now =
            |paper: &Edition| period(&paper.created.to_zoned_datetime(now.time_zone().clone())) == period(&now);
        Ok(self.room.archive.editions(50)?.into_iter().find(|paper| paper.kind == Kind::MorningBrief && of_now(paper)))
    }

    /// Waits until no other process is making or mailing a brief in this home. Dropping the file ends the turn.
    pub async fn take_turn(&self) -> Result<std::fs::File> {
        let path = self.room.archive.dir().join("brief.lock");
        let file = std::fs::File::create(&path).with_context(|| format!("can't write {}", path.display()))?;
        Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
    }

    /// Makes a brief with nobody there. If the model fails, the built-in editor makes it, and the paper says so.
    pub async fn print(
        &self,
        profile: Arc<Profile>,
        log: impl Fn() -> Log,
        cancel: &CancellationToken,
    ) -> Result<Arc<Galley>> {
        let scene = self.unattended_brief(profile.clone(), None, log(), cancel).await;
        let model_failure = scene
            .nodes
            .iter()
            .filter(|node| node.status == Status::Failed)
            .find_map(|node| node.model_call()?.error.clone());
        match (published(&scene), model_failure) {
            (Err(_), Some(failure)) if !cancel.is_cancelled() => {
                published(&self.without_model(&failure).unattended_brief(profile, None, log(), cancel).await)
            }
            (outcome, _) => outcome,
        }
    }

    /// This sitting with the built-in editor standing in, and papers that say why.
    pub fn without_model(&self, why: &str) -> Self {
        let missing = vec![Missing::new("The model, so the built-in editor made this paper", why)];
        Self { models: self.models.without_providers(), missing, ..self.clone() }
    }
}
