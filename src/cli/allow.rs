//! `--allow`: approval that is given beforehand, for a command that may have nobody to ask.

use std::io::IsTerminal;
use std::sync::Arc;

use anyhow::{Result, ensure};
use copydesk_context::{Log, MAIN_AGENT};
use copydesk_session::SessionConfig;

use super::console::Console;
use crate::runtime::{AutoCancel, Elicitor, OWN_PROGRAMS, Runtime, Session};

#[derive(clap::Args)]
pub struct Allow {
    /// Run the sessions' own programs; or let these servers of mcp.json run any tool and use the model
    #[arg(long, value_name = "SERVER", value_delimiter = ',', num_args = 0..=1, default_missing_value = OWN_PROGRAMS)]
    pub allow: Vec<String>,
}

impl Allow {
    /// Allows what was named, and has the user approve any other folder with programs, before any run is paid for.
    pub async fn apply(&self, runtime: &mut Runtime, session_configs: &[Arc<SessionConfig>]) -> Result<()> {
        runtime.allowed_servers.clone_from(&self.allow);
        let is_attended = std::io::stdin().is_terminal();
        let elicitor: Arc<dyn Elicitor> = if is_attended { Arc::new(Console::default()) } else { Arc::new(AutoCancel) };
        let session = |each: &Arc<_>| Session::new(runtime.clone(), Arc::clone(each), elicitor.clone(), Log::default());
        let sessions: Vec<_> = session_configs.iter().map(session).collect();
        for name in &self.allow {
            let is_listed =
                session_configs.iter().flat_map(|each| &each.servers).any(|server| server.get_ref() == name);
            let is_used = is_listed || sessions.iter().any(|session| session.is_named_by(name));
            ensure!(is_used, "--allow {name}: none of these sessions lists that server");
        }
        for session in sessions.iter().filter(|session| !session.session_config.programs().is_empty()) {
            session.approve_folder(&session.log.span(MAIN_AGENT)).await?;
            runtime.allowed_servers.extend(session.session_config.folder().map(|folder| folder.display().to_string()));
        }
        Ok(())
    }
}
