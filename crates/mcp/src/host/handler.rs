//! What the host needs from the app: sampling, elicitation and tool approval. This crate has no model and no user
//! interface, so the app supplies them.

use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use copydesk_context::{Budget, Elicitation, ElicitationResult, Reply, Request, Span};
use serde_json::Value;

/// Answers servers' requests, and decides which tool calls may run.
#[async_trait]
pub trait HostHandler: Send + Sync {
    /// Makes a model call for a server. Returns the reply and the model's name.
    async fn sample(&self, identity: &ServerIdentity, request: Request, span: &Span) -> Result<(Reply, String)>;

    /// The answer, and who gave it.
    async fn elicit(&self, identity: &ServerIdentity, form: &Elicitation, span: &Span) -> (ElicitationResult, String);

    /// Whether a call may be made with these arguments, whatever its tool is marked as.
    fn check_call(&self, _tool: &str, _arguments: &Value) -> Result<()> {
        Ok(())
    }

    /// Whether a tool that is not marked read-only may run.
    async fn approve_call(&self, identity: &ServerIdentity, tool: &str, arguments: &Value, span: &Span) -> Result<()>;

    /// The dollars that the run may still spend.
    fn budget(&self, span: &Span) -> Budget;

    /// A request fails after this long with no result and no progress. The clock stops while the server waits for us.
    fn idle_timeout(&self) -> Duration {
        Duration::from_secs(300)
    }
}

/// A server, as the host knows it.
#[derive(Clone, Debug)]
pub struct ServerIdentity {
    pub name: String,
    /// One of copydesk's own, wherever it runs. Only those may add to the trace or return artifacts.
    pub builtin: bool,
}
