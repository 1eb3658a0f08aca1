//! Runs built-in servers as child processes. A child is this program, given its parent's settings, clock and models.
//! It ends when its input does, so even a parent that is killed leaves nothing running.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use copydesk_context::Caller;
use copydesk_mcp::{ChildCommand, ProtocolRevision};
use copydesk_memory::EmbedState;
use copydesk_platform::text::label;

use super::shared::Runtime;

/// The servers that a session's `processes` may name. The others share a store, which a child would not see.
pub const SELF_CONTAINED: [&str; 4] = ["info", "calendar", "assistant", "analyst"];
/// Those of them that use the models.
pub const AGENTS: [&str; 2] = ["assistant", "analyst"];
/// The variable that tells a child where the session's own files for sub-agents are.
pub const SESSION_FOLDER: &str = "COPYDESK_SESSION_FOLDER";

impl Runtime {
    /// How to start our server `name`. `revision` is for the servers that it connects to itself.
    pub(super) fn child(
        &self,
        name: &str,
        revision: Option<ProtocolRevision>,
        session_folder: Option<&Path>,
    ) -> Result<ChildCommand> {
        let mut args: Vec<String> = ["serve", name, "--child"].map(String::from).into();
        if !self.backend.policy.uses_own_stores {
            // These servers read no wire, and the live one has nothing to load.
            args.extend(["--workshop".into(), "--wire=live".into()]);
        }
        if self.backend.clock.is_pretend() {
            args.push(format!("--at={}", self.backend.clock.now()));
        }
        args.extend(revision.map(|revision| format!("--protocol={}", label(revision))));
        let command = std::env::current_exe().context("can't find copydesk's own program")?;
        let mut variables = self.variables_for(name);
        variables.extend(session_folder.map(|folder| (SESSION_FOLDER.into(), folder.to_string_lossy().into())));
        Ok(ChildCommand { command, args, variables, folder: None, secrets: self.backend.config.env.clone() })
    }

    /// The whole environment, which leads the child to the same home, settings, keys and services.
    fn variables_for(&self, name: &str) -> BTreeMap<String, String> {
        let config = &self.backend.config;
        let is_agent = AGENTS.contains(&name);
        let mut variables: BTreeMap<_, _> = config.env.clone().into_pairs().collect();
        let models = [
            // Not the model in use: this one tells a provider whether COPYDESK_MODEL_URL is meant for its key.
            ("COPYDESK_MODEL", config.settings.model.clone()),
            ("COPYDESK_SAMPLING_MODEL", self.models.of(Caller::Sampling).info().name.clone()),
            ("COPYDESK_REVIEW_MODEL", self.models.of(Caller::SubAgent).info().name.clone()),
        ];
        let fallback = &self.models.fallback().name;
        variables.extend(models.map(|(role, model)| (role.into(), if is_agent { model } else { fallback.clone() })));
        if !is_agent || matches!(*self.backend.embedder.state().borrow(), EmbedState::Unavailable(_)) {
            variables.insert("COPYDESK_EMBED".into(), "off".into());
        }
        variables
    }
}
