//! What the host does for a server: lends it the sampling model, and puts its questions to the person.
//! An outside server must ask before it spends the user's tokens or changes anything.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Sitting;
use crate::config::files;
use crate::mcp::{Guest, Hospitality};
use crate::trace::{Purpose, Span, SpanId, What};
use crate::types::text::first_words;
use crate::types::{Answer, Form, Reply, Request};

/// Whoever answers forms: someone at the app or at `chat`, or a rule in a headless command.
#[async_trait]
pub trait Person: Send + Sync {
    /// `span` is the form's place in the log. The reply travels outside the log.
    async fn answer(&self, form: &Form, span: SpanId) -> Answer;

    fn name(&self) -> &'static str {
        "user"
    }
}

/// Puts a question of the host's own to the person, and logs it.
pub async fn ask(person: &dyn Person, form: Form, parent: &Span) -> Answer {
    let span = parent.child_for("host");
    span.emit(What::Form(form.clone()));
    let answer = person.answer(&form, span.id).await;
    span.emit(What::Answer { answer: answer.clone(), by: person.name().into() });
    answer
}

/// Nobody is there: every question is cancelled, and nothing waits.
pub struct Absent;

#[async_trait]
impl Person for Absent {
    async fn answer(&self, _: &Form, _: SpanId) -> Answer {
        Answer::Cancel
    }

    fn name(&self) -> &'static str {
        "nobody there:"
    }
}

/// `--yes`: accepts every confirmation, and every default.
pub struct Agreeable;

#[async_trait]
impl Person for Agreeable {
    async fn answer(&self, form: &Form, _: SpanId) -> Answer {
        form.by_default()
    }

    fn name(&self) -> &'static str {
        "--yes"
    }
}

pub(super) struct Reception {
    pub sitting: Sitting,
    pub person: Arc<dyn Person>,
    /// Leave is asked one question at a time, so that "always" answers those that wait behind it.
    pub asking: tokio::sync::Mutex<()>,
}

#[async_trait]
impl Hospitality for Reception {
    async fn sample(&self, guest: &Guest, request: Request, span: &Span) -> Result<(Reply, String)> {
        let asked = request.messages.last().map(|message| first_words(&message.text, 60)).unwrap_or_default();
        self.leave(guest, "(sampling)", format!("{} wants to use your model:\n\n{asked}", guest.name), span).await?;
        let meter = self.sitting.meter(Purpose::Sampling);
        Ok((meter.call(&request, span).await?, meter.model.info().name.clone()))
    }

    async fn elicit(&self, _: &Guest, form: &Form, span: &Span) -> (Answer, String) {
        (self.person.answer(form, span.id).await, self.person.name().into())
    }

    async fn permit(&self, guest: &Guest, tool: &str, arguments: &Value, span: &Span) -> Result<()> {
        let shown = if *arguments == json!({}) { String::new() } else { format!("\n\n{arguments}") };
        self.leave(guest, tool, format!("Let {} run {tool}? It is not marked read-only.{shown}", guest.name), span)
            .await
    }

    fn budget(&self, span: &Span) -> f64 {
        self.sitting.room.config.settings.spending_cap - span.log.spent()
    }
}

/// Choosing "no" submits the form, which the trace would show as "accepted".
struct NoDeclines<'a>(&'a dyn Person);

#[async_trait]
impl Person for NoDeclines<'_> {
    async fn answer(&self, form: &Form, span: SpanId) -> Answer {
        match self.0.answer(form, span).await {
            Answer::Accept { content } if content.get("allow") == Some(&json!("no")) => Answer::Decline,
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

impl Reception {
    /// Asks the person's leave for something that an outside server wants: once, always, or no.
    async fn leave(&self, guest: &Guest, what: &str, message: String, parent: &Span) -> Result<()> {
        let key = format!("{} {what}", guest.name);
        if guest.ours {
            return Ok(());
        }
        let _turn = self.asking.lock().await;
        if self.allowed()?.always.contains(&key) {
            return Ok(());
        }
        let choice = json!({"type": "string", "title": "Allow", "enum": ["once", "always", "no"], "default": "once"});
        let form = Form { message, schema: json!({"type": "object", "properties": {"allow": choice}}) };
        let Answer::Accept { content } = ask(&NoDeclines(&*self.person), form, parent).await else {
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
        let (path, Some(text)) = (self.path(), files::read_text(&self.path())?) else { return Ok(Allowed::default()) };
        let allowed: Allowed =
            serde_json::from_str(&text).with_context(|| format!("can't read {}; mend or delete it", path.display()))?;
        ensure!(allowed.format <= 1, "{} was written by a newer copydesk; upgrade to use it", path.display());
        Ok(allowed)
    }

    fn path(&self) -> std::path::PathBuf {
        self.sitting.room.config.config_dir.join("allowed.json")
    }
}
