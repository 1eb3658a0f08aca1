//! Passes what a server sends during a call on to the client that made the call: progress, log messages, sampling and
//! elicitation. It also decides whether the gateway must ask for an approval that the client could not have.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use copydesk_context::{
    Budget, Elicitation, ElicitationResult, EventKind, Log, Message, Reply, Request, Role, Span, SpanId,
};
use copydesk_mcp::{CallContext, HostHandler, ServerIdentity};
use copydesk_session::SessionConfig;
use parking_lot::Mutex;
use serde_json::Value;

use crate::runtime::{Elicitor, Runtime, Session};

/// The IDs that one call's spans may take. A connection tells its open calls apart by them.
const SPANS_A_CALL: u32 = 1 << 12;

/// How a call came, which says what its client has approved.
#[derive(Clone, Copy, PartialEq)]
pub enum Approval {
    /// As one that changes nothing, so the client may not have asked its user.
    Never,
    /// Under the tool's own name and annotations.
    OfThisTool,
    /// Through `call_tool`. The user may have allowed that once and for all, and it stands for many tools.
    OfAnyTool,
}

/// The gateway's clients, as its servers' host.
pub struct Client {
    runtime: Runtime,
    config: Arc<SessionConfig>,
    open: Mutex<Vec<(Log, Option<CallContext>, Approval)>>,
    calls_made: AtomicU32,
}

/// A call of the client's, until it is dropped. It has a log of its own, so nothing piles up in a gateway that runs for days.
pub struct OpenCall {
    pub span: Span,
    client: Arc<Client>,
}

impl Client {
    pub fn new(runtime: Runtime, config: Arc<SessionConfig>) -> Self {
        Self { runtime, config, open: Mutex::default(), calls_made: AtomicU32::new(0) }
    }

    pub fn begin(self: &Arc<Self>, call: Option<CallContext>, approval: Approval) -> OpenCall {
        let number = self.calls_made.fetch_add(1, Ordering::Relaxed) % (SpanId::MAX / SPANS_A_CALL);
        let log = Log::with_spans_after(number * SPANS_A_CALL);
        if let Some(call) = call.clone() {
            log.forward(move |event| match &event.kind {
                EventKind::Progress { done, total, message } => call.report(*done, *total, message),
                EventKind::Note { text } => call.log(text),
                _ => {}
            });
        }
        self.open.lock().push((log.clone(), call, approval));
        OpenCall { span: log.span("client"), client: self.clone() }
    }

    fn call_of(&self, span: &Span) -> Result<(CallContext, Approval)> {
        let open = self.open.lock();
        let found = open.iter().find(|(log, ..)| log.is(&span.log));
        found
            .and_then(|(_, call, approval)| Some((call.clone()?, *approval)))
            .context("no client is waiting for a call")
    }
}

impl Drop for OpenCall {
    fn drop(&mut self) {
        self.client.open.lock().retain(|(log, ..)| !log.is(&self.span.log));
    }
}

#[async_trait]
impl HostHandler for Client {
    async fn sample(&self, _: &ServerIdentity, request: Request, span: &Span) -> Result<(Reply, String)> {
        let answer = self.call_of(span)?.0.sample(&[request]).await.pop().context("the client gave no answer")?;
        let message = Message::new(Role::Assistant, answer.map_err(anyhow::Error::msg)?);
        Ok((Reply { message, ..Reply::default() }, "the client's model".into()))
    }

    async fn elicit(&self, _: &ServerIdentity, form: &Elicitation, span: &Span) -> (ElicitationResult, String) {
        let answer = match self.call_of(span) {
            Ok((call, _)) => ClientsUser(call).answer(form, span.id).await,
            Err(_) => ElicitationResult::Cancel,
        };
        (answer, "the client".into())
    }

    async fn approve_call(&self, identity: &ServerIdentity, tool: &str, arguments: &Value, span: &Span) -> Result<()> {
        let (call, approval) = self.call_of(span)?;
        let is_listed = self.config.approve.iter().any(|listed| listed == tool);
        match approval {
            Approval::Never => bail!("{tool} is no longer read-only; search for it again"),
            Approval::OfThisTool if !is_listed => return Ok(()),
            // A client that can't show a form has approved `call_tool`, which is marked as changing things.
            Approval::OfAnyTool if !is_listed && !call.can_elicit => return Ok(()),
            _ => ensure!(call.can_elicit, "{tool} needs the user's approval, and this client can't ask for it"),
        }
        let session =
            Session::new(self.runtime.clone(), self.config.clone(), Arc::new(ClientsUser(call)), span.log.clone());
        session.host_handler().approve_call(identity, tool, arguments, span).await
    }

    fn budget(&self, span: &Span) -> Budget {
        span.log.spending().share_left(self.runtime.cap())
    }
}

/// Whoever answers the client's forms.
struct ClientsUser(CallContext);

#[async_trait]
impl Elicitor for ClientsUser {
    async fn answer(&self, form: &Elicitation, _: SpanId) -> ElicitationResult {
        self.0.elicit(form).await.unwrap_or(ElicitationResult::Cancel)
    }
}
