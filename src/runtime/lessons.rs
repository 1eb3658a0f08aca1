//! Makes a lesson's runs. They are ordinary sessions, in which only the user's messages and answers are scripted.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use copydesk_context::{Caller, Elicitation, ElicitationResult, Log, Outcome, SpanId};
use copydesk_lesson::{ModelKind, RunSpec};
use copydesk_paper::published;
use copydesk_session::UserCommand;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::approval::Elicitor;
use super::session::Session;
use super::shared::Runtime;

impl Runtime {
    /// Makes one of a lesson's runs on this runtime's wire, for a sample reader whom no other run has changed.
    pub async fn play(&self, plan: &RunSpec, log: Log, cancel: &CancellationToken) -> Result<()> {
        let elicitor = Arc::new(LessonElicitor(Mutex::new(plan.answers.iter().cloned().collect())));
        let runtime = Self { models: self.models.with_window(plan.window), ..self.reset()? };
        let mut session = Session::new(runtime, plan.session_config.clone(), elicitor, log);
        let reader = session.runtime.reader_now();
        let outcome = converse(&mut session, &plan.typed, cancel).await;
        session.assess(reader).await;
        session.close().await;
        if plan.may_fail && !cancel.is_cancelled() { Ok(()) } else { outcome }
    }

    pub fn cast(&self) -> ModelKind {
        if [Caller::Agent, Caller::SubAgent].into_iter().any(|caller| self.models.of(caller).info().is_scripted) {
            ModelKind::BuiltIn
        } else {
            ModelKind::Connected
        }
    }
}

async fn converse(session: &mut Session, lines: &[String], cancel: &CancellationToken) -> Result<()> {
    for line in lines {
        let command = UserCommand::typed(line)?;
        let is_brief = matches!(command, UserCommand::Brief { .. });
        match session.run(line, command, cancel).await {
            Outcome::Failed(error) => bail!(error),
            Outcome::Cancelled => bail!("it was cancelled"),
            // An agent that gives up on a dead wire ends without an error, and the lesson has no paper to show.
            Outcome::Done if is_brief => drop(published(&session.trace())?),
            Outcome::Done => {}
        }
    }
    Ok(())
}

/// Gives a lesson's answers in order, and cancels any form after them.
struct LessonElicitor(Mutex<VecDeque<ElicitationResult>>);

#[async_trait]
impl Elicitor for LessonElicitor {
    async fn answer(&self, form: &Elicitation, _: SpanId) -> ElicitationResult {
        // A lesson may come from anyone, so it can't approve a third-party server for the user.
        if form.fields().iter().any(|field| field.name == "allow") {
            return ElicitationResult::Decline;
        }
        match self.0.lock().pop_front().unwrap_or(ElicitationResult::Cancel) {
            ElicitationResult::Accept { content } if content.is_empty() => form.by_default(),
            answer => answer,
        }
    }

    fn name(&self) -> &'static str {
        "the lesson"
    }
}
