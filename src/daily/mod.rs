//! The daily brief: one paper and at most one mail for each edition period, however often it is run.

#[cfg(test)]
pub mod fixture;
mod setup;
#[cfg(test)]
mod tests;

pub use setup::{SetupOptions, SetupResult};

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use copydesk_context::{Log, NodeStatus};
use copydesk_news::render::html;
use copydesk_paper::{DraftSnapshot, Edition, EditionKind, FetchFailure, published};
use copydesk_session::SessionConfig;
use jiff::ZonedDateTime;
use tokio_util::sync::CancellationToken;

use crate::mail::Mailer;
use crate::mail::send_once::{SendOutcome, send_once};
use crate::runtime::Runtime;

/// The archive's note of why the last unattended run failed. The app shows it at start.
pub const LAST_FAILURE: &str = "brief/failure";

/// What `copydesk brief` was asked for.
pub struct BriefOptions {
    pub session_config: Arc<SessionConfig>,
    /// A new paper, even if this edition period has one.
    pub again: bool,
    pub email: bool,
}

/// This period's paper, and what became of its mail.
pub struct Delivery {
    pub edition: Edition,
    pub page: PathBuf,
    pub is_new: bool,
    /// What became of the mail, if one was asked for. Its failure never loses the paper.
    pub mail: Option<Result<String>>,
}

/// Marks a failure that came after the paper was saved.
#[derive(Debug, thiserror::Error)]
#[error("the paper is saved, but its mail failed")]
pub struct Unmailed;

impl Runtime {
    /// A scheduled run. A failure is stored, for the app to show at its next start.
    pub async fn deliver_unattended(
        &self,
        options: &BriefOptions,
        log: impl Fn() -> Log,
        cancel: &CancellationToken,
    ) -> Result<Delivery> {
        let outcome = self.deliver(options, log, cancel).await;
        let failure = match &outcome {
            Err(error) | Ok(Delivery { mail: Some(Err(error)), .. }) => {
                Some(format!("{}: {error:#}", self.backend.clock.now().strftime("%a %-d %b, %H:%M")))
            }
            // A run that tried no mail says nothing about the mail that failed before it.
            Ok(Delivery { is_new: false, mail: None, .. }) => return outcome,
            Ok(_) => None,
        };
        let failure = failure.map(|failure| self.backend.config.env.redact(&failure));
        let noted = self.backend.archive.set_note(LAST_FAILURE, failure.as_deref());
        outcome.and_then(|delivery| noted.map(|()| delivery))
    }

    /// This period's paper, printed if there is none yet, and mailed if asked for and not mailed before.
    pub async fn deliver(
        &self,
        options: &BriefOptions,
        log: impl Fn() -> Log,
        cancel: &CancellationToken,
    ) -> Result<Delivery> {
        let _lock = cancel.run_until_cancelled(self.lock()).await.context("Cancelled.")??;
        let config = &self.backend.config;
        let (edition, page, is_new) = match self.todays_paper()?.filter(|_| !options.again) {
            Some(edition) => (edition.clone(), html::save(&edition, &config.templates(), &config.papers())?, false),
            None => {
                let snapshot = self.print(options.session_config.clone(), log, cancel).await?;
                (snapshot.edition.clone(), snapshot.page.clone().context("the server saved no page")?, true)
            }
        };
        let mail = if options.email { Some(self.mail(&edition).await.context(Unmailed)) } else { None };
        Ok(Delivery { edition, page, is_new, mail })
    }

    /// The brief of this edition period: the local day, split at the evening hour if one is set.
    pub fn todays_paper(&self) -> Result<Option<Edition>> {
        let now = self.backend.clock.now();
        let evening = self.backend.config.settings.evening_hour;
        let period = |at: &ZonedDateTime| (at.date(), evening.is_some_and(|hour| at.hour() >= hour));
        let of_now =
            |paper: &Edition| period(&paper.created.to_zoned_datetime(now.time_zone().clone())) == period(&now);
        Ok(self
            .backend
            .archive
            .editions(50)?
            .into_iter()
            .find(|paper| paper.kind == EditionKind::MorningBrief && of_now(paper)))
    }

    /// Waits until no other process is making or mailing a brief in this home. Dropping the file unlocks.
    pub async fn lock(&self) -> Result<std::fs::File> {
        let path = self.backend.archive.dir().join("brief.lock");
        let file = std::fs::File::create(&path).with_context(|| format!("can't write {}", path.display()))?;
        Ok(tokio::task::spawn_blocking(move || file.lock().map(|()| file)).await??)
    }

    /// Makes a brief unattended. If the model makes none, the built-in editor does, and the paper says so.
    pub async fn print(
        &self,
        session_config: Arc<SessionConfig>,
        log: impl Fn() -> Log,
        cancel: &CancellationToken,
    ) -> Result<DraftSnapshot> {
        let trace = self.unattended_run(session_config.clone(), None, log(), cancel).await;
        let can_fall_back = trace.model_calls().any(|call| call.model != self.models.fallback().name);
        match published(&trace) {
            Err(error) if !cancel.is_cancelled() && can_fall_back => {
                let mut failed = trace.nodes.iter().filter(|node| node.status == NodeStatus::Failed);
                let why = failed.find_map(|node| node.model_call()?.error.clone()).unwrap_or(format!("{error:#}"));
                published(&self.without_model(&why).unattended_run(session_config, None, log(), cancel).await)
            }
            outcome => outcome,
        }
    }

    /// This runtime with the configured models or, if they can't be had, with the built-in editor.
    pub async fn with_models(&self) -> Self {
        match self.models.configure(&self.backend).await {
            Ok(()) => self.clone(),
            Err(error) => self.without_model(&format!("{error:#}")),
        }
    }

    /// This runtime with the built-in editor standing in, and papers that say why.
    pub fn without_model(&self, why: &str) -> Self {
        let missing = vec![FetchFailure::new("The model, so the built-in editor made this paper", why)];
        Self { models: self.models.without_providers(), missing, ..self.clone() }
    }

    pub fn mailer(&self) -> Result<Mailer> {
        Mailer::from_config(&self.backend.config)?
            .context("mail is not set up: run `copydesk init`, or set MCP_SMTP_FROM_EMAIL and MCP_SMTP_PASSWORD")
    }

    /// Mails a paper at most once, and says what became of it. The caller holds the lock.
    pub async fn mail(&self, edition: &Edition) -> Result<String> {
        let mailer = self.mailer()?;
        Ok(match send_once(edition, &mailer, &self.backend.archive, &self.backend.config.templates()).await? {
            SendOutcome::Now => format!("Mailed to {}.", mailer.recipient()),
            SendOutcome::Earlier => "This paper was mailed before, and is not sent twice.".into(),
        })
    }
}
