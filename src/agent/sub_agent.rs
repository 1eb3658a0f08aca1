//! A sub-agent: an agent behind a tool, with a context of its own. It is an MCP server to its caller, and an MCP host
//! to its own servers. Its events go up to the caller's trace, and it spends only what the caller has left.

use std::sync::Arc;

use anyhow::{Result, bail};
use async_trait::async_trait;
use copydesk_context::{Budget, Caller, Elicitation, ElicitationResult, EventKind, Reply, Request, Span};
use copydesk_llm::MeteredModel;
use copydesk_mcp::{CallContext, Endpoint, Host, HostHandler, Server, ServerIdentity, ServerSpec};
use copydesk_session::SessionConfig;
use serde_json::Value;

use super::Agent;
use super::conversation::Conversation;
use super::corrections::Goal;
use super::tools::Toolbox;

/// How to start a sub-agent. Each message gets a new one.
#[derive(Clone)]
pub struct SubAgent {
    /// Its name in the trace.
    pub name: &'static str,
    pub session_config: Arc<SessionConfig>,
    /// Asked afresh for each message, since the user can switch models.
    pub model: Arc<dyn Fn() -> MeteredModel + Send + Sync>,
    pub servers: Arc<dyn Fn() -> Result<Vec<ServerSpec>> + Send + Sync>,
    pub may_write: bool,
    pub policy: Option<Arc<dyn SubAgentPolicy>>,
}

/// What code decides for a sub-agent, without asking its model or its caller.
pub trait SubAgentPolicy: Send + Sync {
    /// Refuses a call that the model must not make.
    fn check_call(&self, tool: &str, arguments: &Value) -> Result<()>;

    /// Its own answer to a server's question, or `None` to pass the question up.
    fn answer(&self, identity: &ServerIdentity, form: &Elicitation) -> Option<ElicitationResult>;
}

impl SubAgent {
    pub fn read_only(self) -> Self {
        Self { may_write: false, ..self }
    }

    pub fn with_policy(self, policy: Arc<dyn SubAgentPolicy>) -> Self {
        Self { policy: Some(policy), ..self }
    }

    /// Adds a server that was made for one message.
    pub fn with_server(self, server: Server) -> Self {
        let others = self.servers.clone();
        let servers = move || {
            let identity = ServerIdentity { name: server.name.into(), builtin: true };
            let endpoint = Endpoint::InProcess(server.clone());
            Ok([ServerSpec::new(identity, Ok(endpoint), None)].into_iter().chain(others()?).collect())
        };
        Self { servers: Arc::new(servers), ..self }
    }

    /// Answers one message, starting from an empty context.
    pub async fn run(&self, message: &str, call: &CallContext) -> Result<String> {
        self.run_to_goal(message, &|_, _| None, call).await
    }

    /// The same, but a model that answers before `goal` is met is told what is left to do.
    pub async fn run_to_goal(&self, message: &str, goal: Goal<'_>, call: &CallContext) -> Result<String> {
        let span = call.span(self.name);
        let mut model = (self.model)();
        model.cap = call.budget.map_or(model.cap, |budget| budget.at_most(model.cap));
        relay_progress(self.name, &span, call.clone());
        let handler = Arc::new(ForwardToCaller { call: call.clone(), model: model.clone(), sub_agent: self.clone() });
        let host = Host::connect((self.servers)()?, handler, &span).await;
        if let Some((name, Err(error))) =
            host.connections.iter().map(|c| (&c.identity.name, c.state())).find(|(_, s)| s.is_err())
        {
            bail!("the {} can't reach {name}: {error}", self.name);
        }
        let conversation = Conversation::new(&self.session_config.system, &span);
        let mut agent =
            Agent { session_config: self.session_config.clone(), toolbox: Toolbox::new(host.clone()), conversation };
        let answer = agent.run_to_goal(message, goal, &model, &span).await;
        host.close().await;
        answer
    }
}

/// Reports the sub-agent's progress as that of the tool call that started it, so that any MCP client sees it.
fn relay_progress(sub_agent: &'static str, span: &Span, call: CallContext) {
    span.log.forward(move |event| match &event.kind {
        EventKind::Progress { done, total: Some(total), message }
            if *event.actor == *sub_agent && !message.is_empty() =>
        {
            call.progress(*done as usize, *total as usize, message);
        }
        _ => {}
    });
}

/// A sub-agent has no user, so it forwards to its caller each elicitation that its policy doesn't answer.
struct ForwardToCaller {
    call: CallContext,
    model: MeteredModel,
    sub_agent: SubAgent,
}

#[async_trait]
impl HostHandler for ForwardToCaller {
    async fn sample(&self, _: &ServerIdentity, request: Request, span: &Span) -> Result<(Reply, String)> {
        let model = MeteredModel { caller: Caller::Sampling, ..self.model.clone() };
        Ok((model.call(&request, span).await?, model.model.info().name.clone()))
    }

    async fn elicit(&self, identity: &ServerIdentity, form: &Elicitation, _: &Span) -> (ElicitationResult, String) {
        match self.sub_agent.policy.as_ref().and_then(|policy| policy.answer(identity, form)) {
            Some(answer) => (answer, self.sub_agent.name.into()),
            None => (self.call.elicit(form).await.unwrap_or(ElicitationResult::Cancel), "its caller".into()),
        }
    }

    fn check_call(&self, tool: &str, arguments: &Value) -> Result<()> {
        self.sub_agent.policy.as_ref().map_or(Ok(()), |policy| policy.check_call(tool, arguments))
    }

    async fn approve_call(&self, _: &ServerIdentity, tool: &str, _: &Value, _: &Span) -> Result<()> {
        if self.sub_agent.may_write {
            Ok(())
        } else {
            bail!("{tool} changes things, and nothing may change during a review")
        }
    }

    fn budget(&self, span: &Span) -> Budget {
        span.log.spending().share_left(self.model.cap)
    }
}
