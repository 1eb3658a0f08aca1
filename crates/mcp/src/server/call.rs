//! What a tool's body can do while it runs: report progress, log, sample and elicit. The API is the same in both protocol
//! revisions; `input_required.rs` handles the difference.

use anyhow::{Result, bail};
use copydesk_context::{Budget, Elicitation, ElicitationResult, Event, Log, Request, Role, Span};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

use crate::content::text_of;

/// A running tool's handle to the client that called it.
#[derive(Clone)]
pub struct CallContext {
    pub(super) signals: mpsc::UnboundedSender<Signal>,
    pub can_sample: bool,
    pub can_elicit: bool,
    /// The dollars left in the caller's run. Only a copydesk host says.
    pub budget: Option<Budget>,
}

/// Requests for the client, each as its key and `{method, params}`.
pub(super) type ClientRequests = Vec<(String, Value)>;

/// A message from a tool's body to the task that talks to the client.
pub(super) enum Signal {
    Progress {
        done: f64,
        total: Option<f64>,
        message: String,
    },
    Log(String),
    Event(Box<Event>),
    /// To be answered together.
    Ask(ClientRequests, oneshot::Sender<Vec<Result<Value, String>>>),
    Done(Result<Value, rmcp::ErrorData>),
}

impl CallContext {
    pub fn progress(&self, done: usize, total: usize, message: &str) {
        self.report(done as f64, Some(total as f64), message);
    }

    /// Progress in any unit, whose total may be unknown.
    pub fn report(&self, done: f64, total: Option<f64>, message: &str) {
        self.signal(Signal::Progress { done, total, message: message.into() });
    }

    /// An MCP log message, which our host shows in the trace.
    pub fn log(&self, text: impl Into<String>) {
        self.signal(Signal::Log(text.into()));
    }

    /// A span for a sub-agent that runs inside this tool. Its events are forwarded to a copydesk host.
    pub fn span(&self, actor: &str) -> Span {
        let call = self.clone();
        let forward = move |event: &Event| {
            if call.budget.is_some() {
                call.signal(Signal::Event(Box::new(event.clone())));
            }
        };
        Log::relay(forward).span(actor)
    }

    /// Sampling: asks the client to call its model. All requests go in one round, since clients allow only a few.
    pub async fn sample(&self, requests: &[Request]) -> Vec<Result<String, String>> {
        if !self.can_sample {
            return vec![Err("this client offers no sampling".into()); requests.len()];
        }
        let keyed = |(index, request)| (format!("sample-{index:03}"), sampling_request(request));
        let answers = self.ask(requests.iter().enumerate().map(keyed).collect()).await;
        answers.into_iter().map(|answer| sampled_text(&answer?)).collect()
    }

    /// Elicitation: asks the client's user to fill in a form.
    pub async fn elicit(&self, form: &Elicitation) -> Result<ElicitationResult> {
        if !self.can_elicit {
            bail!("this client can't ask its user (it offers no elicitation)");
        }
        let mut answers = self.ask(vec![("form".into(), form_request(form))]).await;
        let mut answer = answers.remove(0).map_err(anyhow::Error::msg)?;
        answer.as_object_mut().into_iter().for_each(|answer| answer.retain(|_, value| !value.is_null()));
        Ok(serde_json::from_value(answer)?)
    }

    pub(super) async fn ask(&self, requests: ClientRequests) -> Vec<Result<Value, String>> {
        let count = requests.len();
        let (reply, answers) = oneshot::channel();
        if count == 0 {
            return Vec::new();
        }
        self.signal(Signal::Ask(requests, reply));
        answers.await.unwrap_or_else(|_| vec![Err("the client went away".into()); count])
    }

    pub(super) fn signal(&self, signal: Signal) {
        // With nobody listening, the call was cancelled and its task is about to be dropped.
        let _ = self.signals.send(signal);
    }
}

pub(super) fn form_request(form: &Elicitation) -> Value {
    let params = json!({"mode": "form", "message": form.message, "requestedSchema": form.schema});
    json!({"method": "elicitation/create", "params": params})
}

pub(super) fn sampling_request(request: &Request) -> Value {
    let (system, turns): (Vec<_>, Vec<_>) = request.messages.iter().partition(|message| message.role == Role::System);
    let turns = turns.iter().map(|turn| json!({"role": turn.role, "content": {"type": "text", "text": turn.text}}));
    let mut params = json!({"messages": turns.collect::<Vec<_>>(), "maxTokens": request.max_output.unwrap_or(500)});
    if let Some(system) = system.first() {
        params["systemPrompt"] = json!(system.text);
    }
    if let Some(format) = &request.format {
        params["metadata"] = json!({"copydesk/format": format});
    }
    json!({"method": "sampling/createMessage", "params": params})
}

fn sampled_text(result: &Value) -> Result<String, String> {
    let text = text_of(&result["content"]);
    if result["stopReason"] == "error" { Err(text) } else { Ok(text) }
}
