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
    allow: Vec<String>,
}

impl Allow {
    /// Allows what was named. A name that these sessions don't use is an error.
    pub fn apply(&self, runtime: &mut Runtime, session_configs: &[Arc<SessionConfig>]) -> Result<()> {
        runtime.allowed_servers.clone_from(&self.allow);
        let is_named = |name: &String, config: &Arc<SessionConfig>| {
            let session = Session::new(runtime.clone(), config.clone(), Arc::new(AutoCancel), Log::default());
            config.servers.iter().any(|server| server.get_ref() == name) || session.is_named_by(name)
        };
        for name in &self.allow {
            let is_used = session_configs.iter().any(|config| is_named(name, config));
            ensure!(is_used, "--allow {name}: none of these sessions lists that server");
        }
        Ok(())
    }

    /// The same, and has the user approve any other folder with programs, before any run is paid for.
    pub async fn apply_or_ask(&self, runtime: &mut Runtime, session_configs: &[Arc<SessionConfig>]) -> Result<()> {
        self.apply(runtime, session_configs)?;
        let is_attended = std::io::stdin().is_terminal();
        let elicitor: Arc<dyn Elicitor> = if is_attended { Arc::new(Console::default()) } else { Arc::new(AutoCancel) };
        for config in session_configs.iter().filter(|config| !config.programs().is_empty()) {
            let session = Session::new(runtime.clone(), config.clone(), elicitor.clone(), Log::default());
            session.approve_folder(&session.log.span(MAIN_AGENT)).await?;
            runtime.allowed_servers.extend(session.session_config.folder().map(|folder| folder.display().to_string()));
        }
        Ok(())
    }
}
