//! Our own servers as child processes. A child is this program, told all that it needs to work as this sitting does.
//! It ends when its input does, so even a parent that is killed leaves nothing running.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use super::{Desk, Roster, Sitting};
use crate::mcp::{Era, Launch};
use crate::memory::EmbedState;
use crate::servers::Mode;
use crate::trace::{Purpose, Span};
use crate::types::Clock;
use crate::types::text::label;

/// The servers that a profile's `processes` may name. The others share a store, which a child would not see.
pub const SELF_CONTAINED: [&str; 4] = ["info", "calendar", "assistant", "analyst"];
/// Those of them that use the models.
const AGENTS: [&str; 2] = ["assistant", "analyst"];

impl Sitting {
    /// How to start our server `name`. `era` is for the servers that it connects to itself.
    pub(super) fn child(&self, name: &str, era: Option<Era>) -> Result<Launch> {
        let mut args: Vec<String> = ["serve", name, "--child"].map(String::from).into();
        if self.mode == Mode::Workshop {
            // These servers read no wire, and the live one has nothing to load.
            args.extend(["--workshop".into(), "--wire=live".into()]);
        }
        if let Clock::Fixed(at) = &self.room.clock {
            args.push(format!("--at={at}"));
        }
        args.extend(era.map(|era| format!("--protocol={}", label(era))));
        let command = std::env::current_exe().context("can't find copydesk's own program")?;
        Ok(Launch {
            command,
            args,
            variables: self.variables_for(name),
            folder: None,
            secrets: self.room.config.env.clone(),
        })
    }

    /// The whole environment, which leads the child to the same home, settings, keys and services.
    fn variables_for(&self, name: &str) -> BTreeMap<String, String> {
        let (config, is_agent) = (&self.room.config, AGENTS.contains(&name));
        let mut variables: BTreeMap<_, _> = config.env.clone().into_pairs().collect();
        let models = [
            // Not the model in use: this one tells a provider whether COPYDESK_MODEL_URL is meant for its key.
            ("COPYDESK_MODEL", config.settings.model.clone()),
            ("COPYDESK_SAMPLING_MODEL", self.models.of(Purpose::Sampling).info().name.clone()),
            ("COPYDESK_REVIEW_MODEL", self.models.of(Purpose::Review).info().name.clone()),
        ];
        variables.extend(models.map(|(role, model)| (role.into(), if is_agent { model } else { "builtin".into() })));
        if !is_agent || matches!(*self.room.embedder.state().borrow(), EmbedState::Unavailable(_)) {
            variables.insert("COPYDESK_EMBED".into(), "off".into());
        }
        variables
    }
}

impl Desk {
    /// A child keeps the models that it was started with, so after `/model` those that use one are started again.
    pub(super) async fn follow_models(&mut self, span: &Span) -> Result<()> {
        let models = self.sitting.models.label();
        let Some(staff) = self.staff.as_ref().filter(|staff| staff.models != models) else { return Ok(()) };
        let mut connections = staff.agent.toolbox.host.connections.clone();
        for connection in &mut connections {
            let name = connection.guest.name.clone();
            if AGENTS.contains(&name.as_str()) && self.profile.is_process(&name) {
                let roster = Roster::new(&self.sitting, &staff.bureau)?;
                let invitation = roster.invite_for(&self.profile, &name, self.profile.protocol)?;
                // The old child is hung up on when its connection is dropped.
                *connection = self.host(vec![invitation], span).await.connections.remove(0);
            }
        }
        if let Some(staff) = &mut self.staff {
            (staff.agent.toolbox.host.connections, staff.models) = (connections, models);
        }
        Ok(())
    }
}
