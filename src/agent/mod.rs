//! The agent loop: send the model a request, run the tools that it calls, append the results, and ask again.
//! Every session runs on it. To cancel a run, drop its future; the conversation stays valid.

mod conversation;
mod corrections;
mod sub_agent;
mod techniques;
mod tool_run;
mod tools;
mod window;

pub use conversation::Conversation;
pub use sub_agent::{SubAgent, SubAgentPolicy};
pub use techniques::tool_text;
pub use tool_run::UNAVAILABLE;
pub use tools::{ResultHook, Toolbox, call_tool};

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use copydesk_context::techniques::of_tool;
use copydesk_context::{Message, Reply, Role, Span, ToolCall};
use copydesk_llm::{MeteredModel, ModelError};
use copydesk_mcp::AvailableTool;
use copydesk_session::SessionConfig;
use futures::StreamExt;
use futures::stream::FuturesOrdered;

use corrections::{Corrections, Goal};
use techniques::TechniqueHost;

/// A conversation, the tools that the model may call in it, and the session's limits.
pub struct Agent {
    pub session_config: Arc<SessionConfig>,
    pub toolbox: Toolbox,
    pub conversation: Conversation,
}

impl Agent {
    /// Appends the user's message, and loops until the model answers without calling a tool. A model that answers
    /// before `goal` is met is told what is left to do.
    pub async fn run_to_goal(
        &mut self,
        user_message: &str,
        goal: Goal<'_>,
        model: &MeteredModel,
        span: &Span,
    ) -> Result<String> {
        self.begin(user_message, span).await?;
        self.go_on(goal, model, span).await
    }

    /// Appends the session's new resources, and then the user's message.
    pub async fn begin(&mut self, user_message: &str, span: &Span) -> Result<()> {
        self.conversation.begin_run(span);
        self.conversation.include_resources(&self.session_config, &self.toolbox.host, span).await?;
        self.conversation.history.push_task(user_message);
        Ok(())
    }

    /// The loop. It starts from wherever the history stands: a user's message, a reply's calls, or their results.
    pub async fn go_on(&mut self, goal: Goal<'_>, model: &MeteredModel, span: &Span) -> Result<String> {
        self.conversation.history.log_to(span);
        let mut corrections = Corrections::default();
        let mut available = self.toolbox.enabled_tools(&self.session_config).await;
        self.run_open_calls(&available, model, span).await;
        for _ in 0..self.session_config.max_steps {
            let reply = match self.ask(&available, model, span).await {
                Err(error @ ModelError::BadToolCall(_)) if corrections.may_retry_rejected_call() => {
                    self.correct(format!("{error}. Correct it and call again."), span);
                    continue;
                }
                reply => reply?,
            };
            self.conversation.history.push(reply.message.clone());

            if reply.message.calls.is_empty() {
                ensure!(!reply.truncated, "The reply was cut off. Say \"go on\", or raise max_output in session.toml.");
                match corrections.check_answer(&reply.message, &available, goal)? {
                    Some(correction) => self.correct(correction, span),
                    None => return Ok(reply.message.text),
                }
                continue;
            }
            if let Some(why_not) = corrections.check_calls(&reply)? {
                span.note(format!("The model is told: {why_not}"));
                self.conversation.fail_open_calls(why_not);
            }
            self.run_open_calls(&available, model, span).await;
            available = self.toolbox.enabled_tools(&self.session_config).await;
        }
        bail!(
            "Stopped at the limit of {} steps. Say \"go on\", or raise max_steps in session.toml.",
            self.session_config.max_steps
        )
    }

    /// One turn of the loop, with no corrections.
    pub async fn take_turn(&mut self, model: &MeteredModel, span: &Span) -> Result<()> {
        let available = self.toolbox.enabled_tools(&self.session_config).await;
        let reply = self.ask(&available, model, span).await?;
        self.conversation.history.push(reply.message);
        self.run_open_calls(&available, model, span).await;
        Ok(())
    }

    /// Sends the history as the techniques leave it. If that overflows, they learn the window and get another try.
    async fn ask(
        &mut self,
        available: &[AvailableTool],
        model: &MeteredModel,
        span: &Span,
    ) -> Result<Reply, ModelError> {
        let host = TechniqueHost::new(available, &self.toolbox.search, model, span);
        let mut refused: Option<(u32, ModelError)> = None;
        loop {
            let situation = host.situation(&self.conversation);
            let mut request = self.session_config.context.request(&mut self.conversation.history, situation).await;
            request.max_output = self.session_config.max_output.map(u32::from);
            let tools = (!request.tools.is_empty()).then(|| span.log_tools(&request.tools).tokens);
            let tokens = tools.unwrap_or(0) + self.conversation.history.tokens();
            if let Some((_, error)) = refused.filter(|(before, _)| tokens >= *before) {
                return Err(error);
            }
            let window = &mut self.conversation.window;
            match model.call(&request, span).await {
                Err(error @ ModelError::TooLarge { limit, .. }) => {
                    window.learn_refusal(model.model.info(), tokens, limit);
                    refused = Some((tokens, error));
                }
                reply => {
                    let usage = reply.as_ref().ok().and_then(|reply| reply.usage);
                    usage.into_iter().for_each(|usage| window.learn_count(model.model.info(), tokens, usage.input));
                    return reply;
                }
            }
        }
    }

    /// Runs the last reply's calls. Neighbouring read-only calls run at once; any other call runs alone, in its place.
    async fn run_open_calls(&mut self, available: &[AvailableTool], model: &MeteredModel, span: &Span) {
        let find = |call: &ToolCall| available.iter().find(|tool| tool.spec.name == call.name);
        let read_only = |call: &ToolCall| find(call).is_some_and(|tool| tool.read_only);
        let techniques = &self.session_config.context;
        for group in self.conversation.history.open_calls().chunk_by(|a, b| read_only(a) && read_only(b)) {
            if let Some(technique) = of_tool(&group[0].name).filter(|technique| techniques.is_on(technique)) {
                let host = TechniqueHost::new(available, &self.toolbox.search, model, span);
                host.answer(&group[0], technique, techniques, &mut self.conversation).await;
                continue;
            }
            span.log.spending().set_parallel_calls(group.len());
            let mut running: FuturesOrdered<_> =
                group.iter().map(|call| self.toolbox.run(call, find(call), &self.session_config, span)).collect();
            while let Some(message) = running.next().await {
                self.conversation.history.push(message);
            }
        }
    }

    fn correct(&mut self, correction: String, span: &Span) {
        span.note(format!("The model is told: {correction}"));
        self.conversation.history.push(Message::new(Role::User, correction));
    }

    /// Makes a technique's edit now, as `/compact` does.
    pub async fn edit_now(&mut self, technique: &str, model: &MeteredModel, span: &Span) -> Result<()> {
        self.conversation.begin_run(span);
        let host = TechniqueHost::new(&[], &self.toolbox.search, model, span);
        let situation = host.situation(&self.conversation);
        self.session_config.context.edit_now(technique, &mut self.conversation.history, situation).await
    }
}
