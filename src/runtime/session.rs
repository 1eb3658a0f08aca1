//! One live conversation: its session config, its servers, the agent and the event log.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Context, Result};
use copydesk_context::{Caller, EventKind, Log, MAIN_AGENT, Outcome, Run, Span, TraceState};
use copydesk_mcp::{Host, HostHandler, ServerSpec};
use copydesk_paper::FetchFailure;
use copydesk_session::{DisabledTools, RunSetup, SessionConfig, UserCommand};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::approval::{Elicitor, InteractiveHandler, RecordedAnswers};
use super::hand_in;
use super::program_model::ProgramModel;
use super::registry::{BUILTIN_SERVERS, ServerRegistry};
use super::shared::Runtime;
use super::subprocess::AGENTS;
use super::wire_server::WireServer;
use crate::agent::{Agent, Conversation, Toolbox};
use crate::servers::ServerState;

/// One conversation with the agent, under one `session.toml`.
pub struct Session {
    pub runtime: Runtime,
    pub session_config: Arc<SessionConfig>,
    pub log: Log,
    pub(super) elicitor: Arc<dyn Elicitor>,
    pub(super) disabled_tools: DisabledTools,
    /// Made by the first command, so that a slow server delays nothing before it.
    pub(super) connected: Option<Connected>,
    pub(super) recorded_answers: RecordedAnswers,
    /// What of the servers' state could not be restored, when the log already held a conversation.
    pub(super) unrestored: Vec<String>,
    pub(super) program_model: Option<Arc<ProgramModel>>,
    /// The number of stories that the latest `/brief` asked for.
    pub(super) stories_asked: Option<usize>,
}

/// The part of a session that exists once its servers are connected.
pub(super) struct Connected {
    pub(super) agent: Agent,
    pub(super) server_state: ServerState,
    /// The models that its child processes were given.
    pub(super) models: String,
}

impl Session {
    /// A session that goes on from whatever conversation `log` already holds.
    pub fn new(runtime: Runtime, session_config: Arc<SessionConfig>, elicitor: Arc<dyn Elicitor>, log: Log) -> Self {
        runtime.shared_spending.iter().for_each(|spending| log.share_spending(spending));
        let runtime = Runtime { models: runtime.models.for_session(), ..runtime };
        let (disabled_tools, connected, recorded_answers, unrestored) = Default::default();
        let has_program = session_config.model.is_some() && !runtime.models.is_person();
        let program_model = has_program.then(|| Arc::new(ProgramModel::new(runtime.models.fallback())));
        runtime.models.set_own(Caller::Agent, program_model.clone().map(|model| model as _));
        Self {
            runtime,
            session_config,
            log,
            elicitor,
            disabled_tools,
            connected,
            recorded_answers,
            unrestored,
            program_model,
            stories_asked: None,
        }
    }

    pub fn with_disabled_tools(self, disabled_tools: DisabledTools) -> Self {
        Self { disabled_tools, ..self }
    }

    /// Runs one user command, between a `RunStarted` and a `RunEnded` event. `typed` is what the user typed.
    pub async fn run(&mut self, typed: &str, command: UserCommand, cancel: &CancellationToken) -> Outcome {
        let span = self.log.span(MAIN_AGENT);
        span.emit(EventKind::RunStarted(Run {
            imported: None,
            session: self.session_config.id.clone(),
            title: self.session_config.label(),
            wire: self.runtime.backend.wire.name().into(),
            model: self.runtime.models.label(),
            typed: typed.into(),
            setup: json!(self.setup()),
        }));
        let ended = cancel.run_until_cancelled(self.dispatch(command, &span)).await;
        self.end(ended, &span).await
    }

    fn setup(&self) -> RunSetup {
        let backend = &self.runtime.backend;
        let setup = RunSetup {
            wire: backend.wire.source(),
            at: Some(backend.clock.now().to_string()),
            stories: backend.config.settings.stories.and_then(|stories| stories.try_into().ok()),
            window: self.runtime.models.window,
            ..RunSetup::default()
        };
        setup.with_session(&self.session_config, &self.disabled_tools)
    }

    /// Closes the run of `span`. One that was cancelled has no result.
    pub(super) async fn end(&self, result: Option<Result<()>>, span: &Span) -> Outcome {
        let outcome = match result {
            Some(Ok(())) => Outcome::Done,
            Some(Err(error)) => Outcome::Failed(self.runtime.backend.config.env.redact(&self.explain(&error).await)),
            None => Outcome::Cancelled,
        };
        span.emit(EventKind::RunEnded { outcome: outcome.clone() });
        outcome
    }

    pub fn trace(&self) -> TraceState {
        TraceState::of(&self.log.events_from(0))
    }

    /// Disconnects from the servers, and waits until their processes are gone.
    pub async fn close(&mut self) {
        if let Some(connected) = self.connected.take() {
            connected.agent.toolbox.host.close().await;
        }
    }

    pub(super) async fn ensure_connected(&mut self, span: &Span) -> Result<&mut Connected> {
        self.restart_children_if_models_changed(span).await?;
        if self.connected.is_none() {
            let earlier = self.trace();
            self.connected = Some(self.connect(span).await?);
            if !self.runtime.backend.policy.uses_own_stores {
                self.unrestored = Box::pin(self.restore(&earlier)).await.into_iter().collect();
                self.unrestored.iter().for_each(|problem| span.say(problem));
            }
        }
        self.connected.as_mut().context("the servers are not connected")
    }

    async fn connect(&self, span: &Span) -> Result<Connected> {
        let session_config = self.session_config.clone();
        self.check_experiments(&session_config)?;
        let server_state = self.runtime.server_state(&session_config.id).await?;
        server_state.filters_injections.store(session_config.injection_filter, Ordering::Relaxed);
        let mut registry = ServerRegistry::new(&self.runtime, &server_state).for_session(&session_config);
        let is_ours = |name: &toml::Spanned<String>| BUILTIN_SERVERS.contains(&name.get_ref().as_str());
        let mut on_result = None;
        if !session_config.programs().is_empty()
            || session_config.makes_paper() && !session_config.servers.iter().all(is_ours)
        {
            let wire =
                Arc::new(WireServer::start(self.runtime.backend.wire.clone(), self.runtime.fetched.clone()).await?);
            registry.own_servers = self.own_servers(&wire, span).await?;
            on_result = Some(hand_in::hook(server_state.clone(), wire));
        }
        if let Some(error) = &registry.config_error {
            span.say(format!("Only the built-in servers can be used: {error}"));
            server_state.warnings.lock().push(FetchFailure::new("The servers of mcp.json", error));
        }
        let models = self.runtime.models.label();
        let host = self.host(registry.resolve_all(&session_config, session_config.protocol)?, span).await;
        for connection in &host.connections {
            if let Err(error) = connection.state() {
                let error = self.runtime.backend.config.env.redact(&error);
                span.say(format!(
                    "The server `{}` is not connected, so its tools are missing: {error}",
                    connection.identity.name
                ));
            }
        }
        let (disabled_tools, search) = (self.disabled_tools.clone(), self.runtime.tool_search());
        let toolbox = Toolbox { disabled_tools, search, filters_results: true, on_result, ..Toolbox::new(host) };
        toolbox.check(&session_config).await?;

        let conversation = match Conversation::resume(span) {
            Some(resumed) => resumed,
            None => Conversation::new(&self.system_prompt()?, span),
        };
        Ok(Connected { agent: Agent { session_config, toolbox, conversation }, server_state, models })
    }

    pub(super) async fn host(&self, specs: Vec<ServerSpec>, span: &Span) -> Host {
        Host::connect(specs, self.host_handler(), span).await
    }

    /// What answers its servers' requests, and asks its user for approval.
    pub fn host_handler(&self) -> Arc<dyn HostHandler> {
        Arc::new(self.handler())
    }

    pub(super) fn handler(&self) -> InteractiveHandler {
        let mut runtime = self.runtime.clone();
        // They run as the user already, so asking about each of their tools would protect nothing.
        runtime.allowed_servers.extend(self.session_config.commands.keys().cloned());
        InteractiveHandler {
            runtime,
            elicitor: self.elicitor.clone(),
            approval_lock: Default::default(),
            approve: self.session_config.approve.clone(),
            recorded_answers: self.recorded_answers.clone(),
        }
    }

    /// A child keeps the models that it was started with, so after `/model` those that use one are started again.
    async fn restart_children_if_models_changed(&mut self, span: &Span) -> Result<()> {
        let models = self.runtime.models.label();
        let Some(connected) = self.connected.as_ref().filter(|connected| connected.models != models) else {
            return Ok(());
        };
        let mut connections = connected.agent.toolbox.host.connections.clone();
        for connection in &mut connections {
            let name = connection.identity.name.clone();
            if AGENTS.contains(&name.as_str()) && self.session_config.is_process(&name) {
                let registry =
                    ServerRegistry::new(&self.runtime, &connected.server_state).for_session(&self.session_config);
                let spec = registry.resolve_for(&self.session_config, &name, self.session_config.protocol)?;
                // The old child is stopped when its connection is dropped.
                *connection = self.host(vec![spec], span).await.connections.remove(0);
            }
        }
        if let Some(connected) = &mut self.connected {
            (connected.agent.toolbox.host.connections, connected.models) = (connections, models);
        }
        Ok(())
    }

    fn system_prompt(&self) -> Result<String> {
        if !self.session_config.system.contains("{interests}") {
            return Ok(self.session_config.system.clone());
        }
        let topics = self.runtime.backend.reader.interests()?.topics;
        Ok(self
            .session_config
            .system
            .replace("{interests}", &if topics.is_empty() { "none yet".into() } else { topics.join(", ") }))
    }
}
