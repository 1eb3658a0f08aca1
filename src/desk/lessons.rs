//! A lesson's runs are ordinary conversations at an ordinary desk. Only the typing and the answers are scripted.

use std::collections::VecDeque;
use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use super::{Desk, Job, Person, Sitting, published};
use crate::lesson::{Cast, Plan};
use crate::trace::{Log, Outcome, Purpose, SpanId};
use crate::types::{Answer, Form};

impl Sitting {
    /// Makes one of a lesson's runs on this sitting's wire, for a sample reader whom no other run has changed.
    pub async fn play(&self, plan: &Plan, log: Log, cancel: &CancellationToken) -> Result<()> {
        let person = Arc::new(Understudy(Mutex::new(plan.answers.iter().cloned().collect())));
        let mut desk = Desk::new(self.pristine()?, plan.profile.clone(), person, log);
        let outcome = converse(&mut desk, &plan.typed, cancel).await;
        desk.close().await;
        outcome
    }

    pub fn cast(&self) -> Cast {
        let is_builtin = |purpose| self.models.of(purpose).info().name == "builtin";
        if is_builtin(Purpose::Agent) || is_builtin(Purpose::Review) { Cast::BuiltIn } else { Cast::Connected }
    }
}

async fn converse(desk: &mut Desk, lines: &[String], cancel: &CancellationToken) -> Result<()> {
    for line in lines {
        let job = Job::typed(line)?;
        let is_brief = matches!(job, Job::Brief { .. });
        match desk.run(line, job, cancel).await {
            Outcome::Failed(error) => bail!(error),
            Outcome::Cancelled => bail!("it was cancelled"),
            // An agent that gives up on a dead wire ends politely, and the class still has nothing to look at.
            Outcome::Done if is_brief => drop(published(&desk.scene())?),
            Outcome::Done => {}
        }
    }
    Ok(())
}

/// Gives a lesson's answers in order, and cancels any form after them.
struct Understudy(Mutex<VecDeque<Answer>>);

#[async_trait]
impl Person for Understudy {
    async fn answer(&self, form: &Form, _: SpanId) -> Answer {
        // A lesson may come from anyone, so it can't give an outside server the user's leave.
        if form.fields().iter().any(|field| field.name == "allow") {
            return Answer::Decline;
        }
        match self.0.lock().pop_front().unwrap_or(Answer::Cancel) {
            Answer::Accept { content } if content.is_empty() => form.by_default(),
            answer => answer,
        }
    }

    fn name(&self) -> &'static str {
        "the lesson"
    }
}
