//! A desk is one conversation under one session, wired together: the profile, its servers, the host,
//! the agent and the log. This is the only place that knows both the host and our servers.

mod asking;
#[cfg(test)]
mod assistant_tests;
mod cards;
mod children;
mod compare;
mod daily;
mod handout;
mod hospitality;
mod init;
mod job;
mod lessons;
mod models;
mod perform;
mod private;
mod recordings;
mod roster;
mod signals;
mod sitting;
#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

pub use cards::*;
pub use compare::*;
pub use daily::*;
pub use handout::handout;
pub use hospitality::*;
pub use init::*;
pub use job::*;
pub use models::*;
pub use private::{Veil, Veiling};
pub use recordings::*;
pub use roster::*;
pub use signals::*;
pub use sitting::*;

use crate::agent::{Agent, Conversation, Profile, Switches, Toolbox};
use crate::mcp::Host;
use crate::servers::Bureau;
use crate::trace::{Log, Outcome, Run, Scene, Span, What};

pub struct Desk {
    pub sitting: Sitting,
    pub profile: Arc<Profile>,
    pub log: Log,
    person: Arc<dyn Person>,
    switches: Switches,
    /// Made by the first job, so that a slow server delays nothing before it.
    staff: Option<Staff>,
}

struct Staff {
    agent: Agent,
    bureau: Bureau,
    /// The models that its child processes were given.
    models: String,
}

impl Desk {
    /// A desk that goes on from whatever conversation `log` already holds.
    pub fn new(sitting: Sitting, profile: Arc<Profile>, person: Arc<dyn Person>, log: Log) -> Self {
        Self { sitting, profile, log, person, switches: Switches::default(), staff: None }
    }

    pub fn with_switches(self, switches: Switches) -> Self {
        Self { switches, ..self }
    }

    /// Does one job, from its `Run` event to its `End`. `typed` is what the user typed to ask for it.
    pub async fn run(&mut self, typed: &str, job: Job, cancel: &CancellationToken) -> Outcome {
        let span = self.log.span("agent");
        span.emit(What::Run(Run {
            session: self.profile.id.clone(),
            title: self.profile.label(),
            wire: self.sitting.room.wire.name().into(),
            model: self.sitting.models.label(),
            typed: typed.into(),
        }));
        let outcome = match cancel.run_until_cancelled(self.perform(job, &span)).await {
            Some(Ok(())) => Outcome::Done,
            Some(Err(error)) => Outcome::Failed(self.sitting.room.config.env.redact(&self.explain(&error).await)),
            None => Outcome::Cancelled,
        };
        span.emit(What::End { outcome: outcome.clone() });
        outcome
    }

    pub fn scene(&self) -> Scene {
        Scene::of(&self.log.events_from(0))
    }

    /// Hangs up on the servers, and waits until their processes are gone.
    pub async fn close(&mut self) {
        if let Some(staff) = self.staff.take() {
            staff.agent.toolbox.host.close().await;
        }
    }

    async fn staff(&mut self, span: &Span) -> Result<&mut Staff> {
        self.follow_models(span).await?;
        let staff = match self.staff.take() {
            Some(staff) => staff,
            None => self.hire(span).await?,
        };
        Ok(self.staff.insert(staff))
    }

    async fn hire(&self, span: &Span) -> Result<Staff> {
        let (profile, bureau) = (self.profile.clone(), self.sitting.bureau(&self.profile.id).await?);
        let (roster, models) = (Roster::new(&self.sitting, &bureau)?, self.sitting.models.label());
        let host = self.host(roster.invite_all(&profile, profile.protocol)?, span).await;
        for connection in &host.connections {
            if let Err(error) = connection.state() {
                let error = self.sitting.room.config.env.redact(&error);
                span.say(format!(
                    "The server `{}` is not connected, so its tools are missing: {error}",
                    connection.guest.name
                ));
            }
        }
        let toolbox = Toolbox { host, switches: self.switches.clone() };
        toolbox.check(&profile).await?;

        let conversation = match self.scene().messages() {
            earlier if !earlier.is_empty() => Conversation::resume(earlier),
            _ => Conversation::new(&self.system_prompt()?),
        };
        Ok(Staff { agent: Agent { profile, toolbox, conversation }, bureau, models })
    }

    async fn host(&self, invitations: Vec<crate::mcp::Invitation>, span: &Span) -> Host {
        let reception =
            Reception { sitting: self.sitting.clone(), person: self.person.clone(), asking: Default::default() };
        Host::connect(invitations, Arc::new(reception), span).await
    }

    fn system_prompt(&self) -> Result<String> {
        if !self.profile.system.contains("{interests}") {
            return Ok(self.profile.system.clone());
        }
        let topics = self.sitting.room.reader.interests()?.topics;
        Ok(self
            .profile
            .system
            .replace("{interests}", &if topics.is_empty() { "none yet".into() } else { topics.join(", ") }))
    }
}
