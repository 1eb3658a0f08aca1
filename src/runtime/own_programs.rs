//! The servers and the model that a session's folder holds as commands.
//!
//! A folder may be a stranger's, so nothing in it runs until the user has approved that folder with those commands.
//! Its programs get the wire's address and the reader's interests, and none of the user's keys.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use copydesk_context::Span;
use copydesk_mcp::{ChildCommand, ServerIdentity};
use copydesk_platform::sha256;

use super::session::Session;
use super::shared::Runtime;
use super::wire_server::WireServer;

/// What `--allow` with no name stands for: the own programs of every session that the command was given.
pub const OWN_PROGRAMS: &str = "*";

impl Runtime {
    /// How a student's program is started.
    pub fn own_command(&self, line: &str, folder: &Path, wire: &WireServer) -> Result<ChildCommand> {
        let mut command = ChildCommand::of_line(line, folder, &self.backend.config.env)?;
        let variables = [
            ("COPYDESK_HN_URL", wire.url()),
            ("COPYDESK_INTERESTS", self.backend.reader.interests()?.topics.join(", ")),
            // A proxy can't reach this machine's loopback.
            ("NO_PROXY", format!("127.0.0.1,{}", std::env::var("NO_PROXY").unwrap_or_default())),
            ("no_proxy", format!("127.0.0.1,{}", std::env::var("no_proxy").unwrap_or_default())),
        ];
        command.variables.extend(variables.map(|(name, value)| (name.into(), value)));
        Ok(command)
    }
}

impl Session {
    /// Asks whether the folder's programs may run, unless the user has said so already.
    pub async fn approve_folder(&self, span: &Span) -> Result<()> {
        let programs = self.session_config.programs();
        if programs.is_empty() {
            return Ok(());
        }
        let folder = self.session_config.folder().context("only a session's own folder can hold programs")?;
        if self.runtime.allowed_servers.iter().any(|name| self.is_named_by(name)) {
            return Ok(());
        }
        let identity = ServerIdentity { name: folder.display().to_string(), builtin: false };
        let question = format!("Run these programs, as you, in {}?\n\n{}", identity.name, programs.join("\n"));
        let approval =
            self.handler().request_approval(&identity, &sha256::of(programs.join("\n")), question, span).await;
        approval.with_context(|| {
            format!("{} runs `{}`; approve that when asked, or give --allow", identity.name, programs.join("` and `"))
        })
    }

    /// Whether `--allow NAME` means this session's programs. A name that the user gave a server of `mcp.json` means
    /// that server, so a folder gains nothing by taking it.
    pub fn is_named_by(&self, name: &str) -> bool {
        let (config, session_config) = (&self.runtime.backend.config, &self.session_config);
        let configured =
            copydesk_mcp::read_config(&config.config_dir.join("mcp.json"), &config.env).unwrap_or_default();
        let is_its_name = name == session_config.base_id() || session_config.commands.contains_key(name);
        let is_its_path = Path::new(name).canonicalize().is_ok_and(|path| Some(&*path) == session_config.folder());
        name == OWN_PROGRAMS || (is_its_name || is_its_path) && configured.iter().all(|entry| entry.name != name)
    }

    /// The folder's servers by name. Its model, if it has one, can be started from here on.
    pub(super) async fn own_servers(&self, wire: &WireServer, span: &Span) -> Result<BTreeMap<String, ChildCommand>> {
        self.approve_folder(span).await?;
        let folder = self.session_config.folder().unwrap_or(Path::new("."));
        let command = |line: &str| self.runtime.own_command(line, folder, wire);
        if let Some((model, line)) = self.program_model.as_ref().zip(self.session_config.model.as_ref()) {
            model.command.set(command(line)?).ok();
        }
        self.session_config.commands.iter().map(|(name, line)| Ok((name.clone(), command(line)?))).collect()
    }
}
