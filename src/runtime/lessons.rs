//! Makes a lesson's runs. They are ordinary sessions, in which only the user's messages and answers are scripted.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use copydesk_context::{Caller, Elicitation, ElicitationResult, Event, ForkPoint, Log, Outcome, SpanId};
use copydesk_lesson::{ForkSpec, ModelKind, RunSpec};
use copydesk_paper::published;
use copydesk_session::{Fork, UserCommand};
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::approval::Elicitor;
use super::session::Session;
use super::shared::Runtime;

impl Runtime {
    /// Makes one of a lesson's runs on this runtime's wire, for a sample reader whom no other run has changed.
    pub async fn play(&self, plan: &Arc<RunSpec>, log: Log, cancel: &CancellationToken) -> Result<()> {
        if let Some(events) = self.made_before(plan) {
            log.extend(events);
            return Ok(());
        }
        let elicitor = Arc::new(LessonElicitor(Mutex::new(plan.answers.iter().cloned().collect())));
        let runtime = Self { models: self.models.without_person().with_window(plan.window), ..self.reset()? };
        let reader = runtime.reader_now();
        let (outcome, mut session) = match &plan.fork {
            None => {
                let mut session = Session::new(runtime, plan.session_config.clone(), elicitor, log.clone());
                (converse(&mut session, &plan.typed, cancel).await, session)
            }
            Some(ForkSpec { of, at, changes }) => {
                let original = Log::default();
                Box::pin(self.play(of, original.clone(), cancel)).await?;
                let events = original.events_from(0);
                let point = ForkPoint::at(&events, at.step_in(&events)?)?;
                let fork = Fork::new(point, changes.clone(), &of.session_config, &plan.session_config.id)?;
                log.extend(fork.events.clone());
                let mut session = Session::of_fork(runtime, &fork, elicitor, log.clone());
                (check(session.go_on_from(&fork, cancel).await), session)
            }
        };
        session.assess(reader).await;
        session.close().await;
        if !plan.may_fail || cancel.is_cancelled() {
            outcome?;
        }
        self.lesson_runs.lock().push((plan.clone(), log));
        Ok(())
    }

    /// A run is made once, so that a fork begins with the very steps that were shown. With no model connected, a
    /// recording stands in for one.
    fn made_before(&self, plan: &Arc<RunSpec>) -> Option<Vec<Event>> {
        let made =
            self.lesson_runs.lock().iter().find(|(spec, _)| Arc::ptr_eq(spec, plan)).map(|(_, log)| log.events_from(0));
        let made = made.map(|events| events.iter().map(|event| Event::clone(event)).collect());
        made.or_else(|| plan.recording.clone().filter(|_| self.cast() == ModelKind::BuiltIn))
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
        check(session.run(line, command, cancel).await)?;
        // An agent that gives up on a dead wire ends without an error, and the lesson has no paper to show.
        if is_brief {
            published(&session.trace())?;
        }
    }
    Ok(())
}

fn check(outcome: Outcome) -> Result<()> {
    match outcome {
        Outcome::Failed(error) => bail!(error),
        Outcome::Cancelled => bail!("it was cancelled"),
        Outcome::Done => Ok(()),
    }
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
