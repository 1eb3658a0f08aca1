//! Goes on with a forked run. Its log already holds the steps before the fork.

use std::sync::Arc;

use anyhow::{Result, ensure};
use copydesk_context::{Elicitation, ElicitationResult, Log, Outcome, Span, TraceState};
use copydesk_session::{Fork, UserCommand};
use tokio_util::sync::CancellationToken;

use super::approval::{Elicitor, USER, ask};
use super::models::{CALLERS, YOU};
use super::restore::outside_calls;
use super::session::Session;
use super::shared::Runtime;

impl Session {
    /// `log` holds the fork's events.
    pub fn of_fork(runtime: Runtime, fork: &Fork, elicitor: Arc<dyn Elicitor>, log: Log) -> Self {
        Self::new(runtime, fork.session_config.clone(), elicitor, log).with_disabled_tools(fork.disabled_tools.clone())
    }

    /// Runs to the end, inside the run that was forked.
    pub async fn go_on_from(&mut self, fork: &Fork, cancel: &CancellationToken) -> Outcome {
        let span = self.log.reopen(fork.point.run_span);
        let ended = cancel.run_until_cancelled(self.restore_and_go_on(fork, &span)).await;
        self.end(ended, &span).await
    }

    async fn restore_and_go_on(&mut self, fork: &Fork, span: &Span) -> Result<()> {
        ensure!(self.runtime.backend.policy.allows_experiments, "Only a run of the workshop can be forked.");
        let models = self.runtime.models.clone();
        let is_person = fork.model.as_ref().map_or(models.is_person(), |name| name.eq_ignore_ascii_case(YOU));
        if let Some(name) = fork.model.as_ref().filter(|_| !is_person) {
            let model = models.connect(name, &self.runtime.backend).await?;
            CALLERS.into_iter().for_each(|caller| drop(models.set_own(caller, Some(model.clone()))));
        }
        let connected = self.ensure_connected(span).await?;
        *connected.agent.toolbox.recorded.lock() = outside_calls(&TraceState::of(&fork.point.original));
        connected.agent.conversation.begin_run(span);
        if !self.unrestored.is_empty() && self.elicitor.name() == USER {
            let question = Elicitation::confirm(format!("{} Go on all the same?", self.unrestored.join(" ")));
            let answer = ask(&*self.elicitor, question, span).await;
            ensure!(matches!(answer, ElicitationResult::Accept { .. }), "The fork was not run.");
        }
        let wants_paper = UserCommand::typed(&fork.point.run.typed).is_ok_and(|command| command.wants_paper());
        self.drive(wants_paper, is_person, fork.reply.clone(), span).await
    }
}
