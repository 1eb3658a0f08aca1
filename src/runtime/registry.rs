//! Resolves a server's name to a way of reaching it. The name is that of a built-in server, or of one in `mcp.json`.
//! An `mcp.json` entry with a built-in server's name moves that server to another process, and changes nothing else.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, anyhow, bail, ensure};
use copydesk_context::Caller;
use copydesk_mcp::{ChildCommand, ConfiguredServer, Endpoint, ProtocolRevision, Server, ServerIdentity, ServerSpec};
use copydesk_session::SessionConfig;

use super::shared::Runtime;
use super::subprocess::{SELF_CONTAINED, SESSION_FOLDER};
use crate::agent::SubAgent;
use crate::servers::{
    ServerState, analyst, assistant, basic, calendar, info, preferences, reviewer, sample_tools, smart,
};
use crate::shipped::SHIPPED;

pub const BUILTIN_SERVERS: [&str; 9] =
    ["basic", "smart", "news", "preference-tools", "preference-agent", "info", "calendar", "assistant", "analyst"];

/// Every MCP server that a session can name.
#[derive(Clone)]
pub struct ServerRegistry {
    runtime: Runtime,
    server_state: ServerState,
    configured: Arc<Vec<ConfiguredServer>>,
    /// Where a student's copies of the sub-agents' files may be.
    session_folder: Option<PathBuf>,
    /// The servers of the session's folder, once the user has approved it. They go before any other of their name.
    pub(super) own_servers: BTreeMap<String, ChildCommand>,
    /// Why `mcp.json` can't be read. The built-in servers work without it.
    pub config_error: Option<String>,
}

impl ServerRegistry {
    pub fn new(runtime: &Runtime, server_state: &ServerState) -> Self {
        let config = &runtime.backend.config;
        let read = copydesk_mcp::read_config(&config.config_dir.join("mcp.json"), &config.env);
        let config_error = read.as_ref().err().map(|error| format!("{error:#}"));
        let configured = Arc::new(read.unwrap_or_default());
        let session_folder = config.env.get(SESSION_FOLDER).map(PathBuf::from);
        Self {
            runtime: runtime.clone(),
            server_state: server_state.clone(),
            configured,
            session_folder,
            own_servers: BTreeMap::new(),
            config_error,
        }
    }

    /// Takes each sub-agent's file from this session's folder, where it has one.
    pub fn for_session(self, session_config: &SessionConfig) -> Self {
        Self { session_folder: session_config.folder().map(PathBuf::from).or(self.session_folder), ..self }
    }

    pub fn names(&self) -> Vec<&str> {
        let third_party =
            self.configured.iter().map(|entry| entry.name.as_str()).filter(|name| !BUILTIN_SERVERS.contains(name));
        BUILTIN_SERVERS.into_iter().chain(third_party).collect()
    }

    /// A session's servers. An error in its lists is named by file and line.
    pub fn resolve_all(
        &self,
        session_config: &SessionConfig,
        revision: Option<ProtocolRevision>,
    ) -> Result<Vec<ServerSpec>> {
        for name in &session_config.processes {
            if !session_config.servers.iter().any(|server| server.get_ref() == name.get_ref()) {
                return Err(
                    session_config.error_at(name, format!("`{name}` is in `processes`; add it to `servers` too"))
                );
            }
            if !SELF_CONTAINED.contains(&name.get_ref().as_str()) {
                let able = SELF_CONTAINED.join(", ");
                return Err(
                    session_config.error_at(name, format!("`processes` takes {able}; move `{name}` with mcp.json"))
                );
            }
        }
        let resolve = |name: &toml::Spanned<String>| {
            self.resolve_for(session_config, name.get_ref(), revision)
                .map_err(|error| session_config.error_at(name, error))
        };
        session_config.servers.iter().map(resolve).collect()
    }

    pub(super) fn resolve_for(
        &self,
        session_config: &SessionConfig,
        name: &str,
        revision: Option<ProtocolRevision>,
    ) -> Result<ServerSpec> {
        if let Some(command) = self.own_servers.get(name) {
            let identity = ServerIdentity { name: name.into(), builtin: false };
            return Ok(ServerSpec::new(identity, Ok(Endpoint::Child(command.clone())), revision));
        }
        let is_child = self.runtime.starts_children && session_config.is_process(name);
        if !is_child || self.configured.iter().any(|entry| entry.name == name) {
            return self.resolve(name, revision);
        }
        let endpoint = self.runtime.child(name, revision, self.session_folder.as_deref()).map(Endpoint::Child);
        Ok(ServerSpec::new(ServerIdentity { name: name.into(), builtin: true }, endpoint, revision))
    }

    pub fn resolve(&self, name: &str, revision: Option<ProtocolRevision>) -> Result<ServerSpec> {
        let identity = ServerIdentity { name: name.into(), builtin: BUILTIN_SERVERS.contains(&name) };
        match self.configured.iter().find(|entry| entry.name == name) {
            Some(entry) => {
                let endpoint = entry.endpoint.as_ref().cloned().map_err(|error| anyhow!("{error:#}"));
                Ok(ServerSpec {
                    identity,
                    endpoint,
                    revision: entry.revision.or(revision),
                    disabled_tools: entry.disabled_tools.clone(),
                })
            }
            None => Ok(ServerSpec::new(identity, Ok(Endpoint::InProcess(self.server(name, revision)?)), revision)),
        }
    }

    /// Builds one of our servers. `revision` is for the servers that it connects to itself.
    pub fn server(&self, name: &str, revision: Option<ProtocolRevision>) -> Result<Server> {
        let server_state = &self.server_state;
        Ok(match name {
            "basic" => basic::server(server_state),
            "smart" => smart::server(server_state),
            "news" => smart::news_server(server_state),
            "preference-tools" => preferences::server(server_state),
            "preference-agent" => reviewer::server(server_state, self.sub_agent("reviewer", "3", revision)?),
            "info" => info::server(server_state),
            "calendar" => calendar::server(server_state)?,
            "assistant" => assistant::server(self.sub_agent("assistant", "chain", revision)?),
            "analyst" => analyst::server(server_state, self.sub_agent("analyst", "chain", revision)?),
            // It is not among `BUILTIN_SERVERS`, since it would flood every list of tools.
            "sample-tools" => sample_tools::server(),
            _ => match &self.config_error {
                Some(error) => bail!("{error}"),
                None => {
                    bail!("there is no server `{name}`; use one of {}, or add it to mcp.json", self.names().join(", "))
                }
            },
        })
    }

    fn sub_agent(
        &self,
        name: &'static str,
        shipped_with: &str,
        revision: Option<ProtocolRevision>,
    ) -> Result<SubAgent> {
        let file = format!("{name}.toml");
        let own = self.session_folder.as_ref().map(|folder| folder.join(&file)).filter(|own| own.exists());
        let session_config = Arc::new(match own {
            Some(own) => SessionConfig::load(&own.to_string_lossy(), SHIPPED)?,
            None => SessionConfig::shipped(shipped_with, &file, SHIPPED)?,
        });
        ensure!(session_config.programs().is_empty(), "{file} can't have `commands` or a `model`; session.toml can");
        let runtime = self.runtime.clone();
        let registry = self.clone();
        // A copied file can name the very server that it configures, which would start itself without end.
        if let Some(server) = session_config.servers.iter().find(|server| leads_to(server.get_ref(), name)) {
            return Err(session_config.error_at(
                server,
                format!("`{server}` can't serve the {name}: sub-agents would start each other without end"),
            ));
        }
        let listed = session_config.clone();
        let servers = move || registry.resolve_all(&listed, revision);
        Ok(SubAgent {
            name,
            session_config,
            model: Arc::new(move || runtime.metered_model(Caller::SubAgent)),
            servers: Arc::new(servers),
            may_write: true,
            policy: None,
        })
    }
}

/// Whether `server` runs this sub-agent or one above it. A sub-agent may use only those after it in this list.
fn leads_to(server: &str, sub_agent: &str) -> bool {
    const ORDER: [(&str, &str); 3] =
        [("assistant", "assistant"), ("analyst", "analyst"), ("preference-agent", "reviewer")];
    ORDER.iter().rev().skip_while(|(_, name)| *name != sub_agent).any(|(serves, _)| *serves == server)
}
