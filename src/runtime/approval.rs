//! The host's side of sampling, elicitation and tool approval. A third-party server needs the user's approval before
//! it spends their tokens or calls a tool that is not read-only.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use copydesk_context::{
    Budget, Caller, Elicitation, ElicitationResult, EventKind, Message, Reply, Request, Span, SpanId,
};
use copydesk_mcp::{HostHandler, ServerIdentity};
use copydesk_platform::files;
use copydesk_platform::text::first_words;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::shared::Runtime;

/// The name of an elicitor that is a person.
pub const USER: &str = "user";

/// Answers elicitations: the user in the app or in `chat`, or a fixed rule in an unattended command.
#[async_trait]
pub trait Elicitor: Send + Sync {
    /// `span` is the form's place in the log. The reply travels outside the log.
    async fn answer(&self, form: &Elicitation, span: SpanId) -> ElicitationResult;

    /// The reply of a person who is in the model's place, or `None` if they hand back to the model.
    async fn reply_to(&self, _: &Request) -> Result<Option<Message>> {
        bail!("`you` needs a person to reply: use it in the app, or in `chat`")
    }

    fn name(&self) -> &'static str {
        USER
    }
}

/// Asks the user a question of the host's own, and logs it.
pub async fn ask(elicitor: &dyn Elicitor, form: Elicitation, parent: &Span) -> ElicitationResult {
    let span = parent.child_for("host");
    span.emit(EventKind::Elicitation(form.clone()));
    let answer = elicitor.answer(&form, span.id).await;
    span.emit(EventKind::ElicitationResult { answer: answer.clone(), by: elicitor.name().into() });
    answer
}

/// For unattended runs: cancels every question, so that nothing waits.
pub struct AutoCancel;

#[async_trait]
impl Elicitor for AutoCancel {
    async fn answer(&self, _: &Elicitation, _: SpanId) -> ElicitationResult {
        ElicitationResult::Cancel
    }

    fn name(&self) -> &'static str {
        "nobody there:"
    }
}

/// `--yes`: accepts every confirmation, and every default.
pub struct AutoAccept;

#[async_trait]
impl Elicitor for AutoAccept {
    async fn answer(&self, form: &Elicitation, _: SpanId) -> ElicitationResult {
        form.by_default()
    }

    fn name(&self) -> &'static str {
        "--yes"
    }
}

/// The host handler of a top-level session, which has a user to ask.
pub(super) struct InteractiveHandler {
    pub runtime: Runtime,
    pub elicitor: Arc<dyn Elicitor>,
    /// Approval prompts are shown one at a time, so that "always" also answers those that are waiting.
    pub approval_lock: tokio::sync::Mutex<()>,
    /// The tools of our own servers that need approval too.
    pub approve: Vec<String>,
    pub recorded_answers: RecordedAnswers,
}

/// Set while a recording's calls are made again: the answers that its user gave, in order.
pub(super) type RecordedAnswers = Arc<parking_lot::Mutex<Option<VecDeque<ElicitationResult>>>>;

#[async_trait]
impl HostHandler for InteractiveHandler {
    async fn sample(&self, identity: &ServerIdentity, request: Request, span: &Span) -> Result<(Reply, String)> {
        let asked = request.messages.last().map(|message| first_words(&message.text, 60)).unwrap_or_default();
        self.request_approval(
            identity,
            "(sampling)",
            format!("{} wants to use your model:\n\n{asked}", identity.name),
            span,
        )
        .await?;
        let model = self.runtime.metered_model(Caller::Sampling);
        Ok((model.call(&request, span).await?, model.model.info().name.clone()))
    }

    async fn elicit(&self, _: &ServerIdentity, form: &Elicitation, span: &Span) -> (ElicitationResult, String) {
        if let Some(answers) = self.recorded_answers.lock().as_mut() {
            return (answers.pop_front().unwrap_or(ElicitationResult::Cancel), "the recording".into());
        }
        (self.elicitor.answer(form, span.id).await, self.elicitor.name().into())
    }

    async fn approve_call(&self, identity: &ServerIdentity, tool: &str, arguments: &Value, span: &Span) -> Result<()> {
        let shown = if *arguments == json!({}) { String::new() } else { format!("\n\n{arguments}") };
        self.request_approval(
            identity,
            tool,
            format!("Let {} run {tool}? It is not marked read-only.{shown}", identity.name),
            span,
        )
        .await
    }

    fn budget(&self, span: &Span) -> Budget {
        span.log.spending().share_left(self.runtime.cap())
    }
}

/// Choosing "no" submits the form, which the trace would show as "accepted".
struct NoDeclines<'a>(&'a dyn Elicitor);

#[async_trait]
impl Elicitor for NoDeclines<'_> {
    async fn answer(&self, form: &Elicitation, span: SpanId) -> ElicitationResult {
        match self.0.answer(form, span).await {
            ElicitationResult::Accept { content } if content.get("allow") == Some(&json!("no")) => {
                ElicitationResult::Decline
            }
            answer => answer,
        }
    }

    fn name(&self) -> &'static str {
        self.0.name()
    }
}

/// `allowed.json`: what the user has answered "always" to, as `SERVER TOOL`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Allowed {
    format: u32,
    always: BTreeSet<String>,
}

impl InteractiveHandler {
    /// Asks the user to approve what a third-party server wants: once, always, or no.
    pub(super) async fn request_approval(
        &self,
        identity: &ServerIdentity,
        what: &str,
        message: String,
        parent: &Span,
    ) -> Result<()> {
        let key = format!("{} {what}", identity.name);
        let is_listed = self.approve.iter().any(|tool| tool == what) && self.recorded_answers.lock().is_none();
        if identity.builtin && !is_listed || self.runtime.allowed_servers.contains(&identity.name) {
            return Ok(());
        }
        let _lock = self.approval_lock.lock().await;
        if !is_listed && self.allowed()?.always.contains(&key) {
            return Ok(());
        }
        let choices: Vec<_> = ["once", "always", "no"].into_iter().filter(|it| !is_listed || *it != "always").collect();
        let choice = json!({"type": "string", "title": "Allow", "enum": choices, "default": "once"});
        let form = Elicitation { message, schema: json!({"type": "object", "properties": {"allow": choice}}) };
        let ElicitationResult::Accept { content } = ask(&NoDeclines(&*self.elicitor), form, parent).await else {
            bail!("the user did not allow this")
        };
        match content.get("allow").and_then(Value::as_str) {
            Some("once") => Ok(()),
            Some("always") => {
                let always = self.allowed()?.always.into_iter().chain([key]).collect();
                files::write_atomic(&self.path(), serde_json::to_vec_pretty(&Allowed { format: 1, always })?)
            }
            _ => bail!("the user did not allow this"),
        }
    }

    fn allowed(&self) -> Result<Allowed> {
        let path = self.path();
        let Some(text) = files::read_text(&path)? else { return Ok(Allowed::default()) };
        let allowed: Allowed =
            serde_json::from_str(&text).with_context(|| format!("can't read {}; fix or delete it", path.display()))?;
        ensure!(allowed.format <= 1, "{} was written by a newer copydesk; upgrade to use it", path.display());
        Ok(allowed)
    }

    fn path(&self) -> std::path::PathBuf {
        self.runtime.backend.config.config_dir.join("allowed.json")
    }
}
