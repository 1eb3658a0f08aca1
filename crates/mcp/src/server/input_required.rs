//! Runs the body of a tool or prompt, so that the same code can ask the client for input in both protocol revisions.
//!
//! The body runs as a task, and asks through a channel. For a 2025-11-25 client, each request is sent to the client and
//! awaited. In 2026-07-28 a server may not send requests: the task is suspended under a random handle, the call returns
//! "input required", and the task resumes when the client calls again with the handle and the answers.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use futures::future::BoxFuture;
use parking_lot::Mutex;
use rmcp::model::{InputRequiredResult, InputResponses, LoggingLevel, ProgressNotificationParam};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::call::{CallContext, ClientRequests, Signal};
use crate::{meta, typed};

/// Long enough for a form that is left open for a long while.
const KEEP_SUSPENDED: Duration = Duration::from_secs(2 * 60 * 60);
const MAX_SUSPENDED: usize = 256;

type Context = RequestContext<RoleServer>;

/// A body's result as JSON, or a protocol error.
pub type Work = BoxFuture<'static, Result<Value, ErrorData>>;

/// The calls that are waiting for the client's answers, by handle.
#[derive(Clone)]
pub struct SuspendedCalls {
    calls: Arc<Mutex<HashMap<String, Suspended>>>,
    pub(super) kept_for: Duration,
}

impl Default for SuspendedCalls {
    fn default() -> Self {
        Self { calls: Arc::default(), kept_for: KEEP_SUSPENDED }
    }
}

/// One request from the client: the first of a call, or one that brings answers.
pub struct CallAttempt {
    /// The tool or prompt. A handle resumes only the one that it was given for.
    pub name: String,
    pub handle: Option<String>,
    pub answers: Option<InputResponses>,
    /// The least log level that the client wants.
    pub level: Option<LoggingLevel>,
}

/// What one attempt returns to the client.
pub enum CallOutcome {
    Complete(Value),
    InputRequired(InputRequiredResult),
}

struct Suspended {
    since: Instant,
    task: Task,
    requests: ClientRequests,
    reply: oneshot::Sender<Vec<Result<Value, String>>>,
}

struct Task {
    name: String,
    signals: mpsc::UnboundedReceiver<Signal>,
    progress: Option<f64>,
    _running: AbortOnDropHandle<()>,
}

impl SuspendedCalls {
    /// Starts `body`, or resumes the task that the attempt's handle names, and runs it until it ends or needs the client.
    pub async fn drive(
        &self,
        CallAttempt { name, handle, mut answers, level }: CallAttempt,
        context: Context,
        body: impl FnOnce(CallContext) -> Work,
    ) -> Result<CallOutcome, ErrorData> {
        let mut task = match handle {
            None => Task::start(name, body, &context),
            Some(handle) => {
                let suspended = self.take(&handle, &name)?;
                let Some(answers) = answers_to(&suspended.requests, answers.take()) else {
                    return self.suspend(suspended);
                };
                let _ = suspended.reply.send(answers);
                suspended.task
            }
        };
        let legacy = is_legacy(&context);
        let work = async {
            while let Some(signal) = task.signals.recv().await {
                match signal {
                    Signal::Done(result) => return result.map(CallOutcome::Complete),
                    Signal::Progress { done, total, message } => {
                        task.report(&context, done, json!({"total": total, "message": message})).await?;
                    }
                    Signal::Event(event) => task.report(&context, 0.0, json!({"_meta": {meta::EVENT: event}})).await?,
                    Signal::Log(text) if matches!(level, Some(LoggingLevel::Debug | LoggingLevel::Info)) => {
                        let _ =
                            context.peer.notify_logging_message(typed(json!({"level": "info", "data": text}))?).await;
                    }
                    Signal::Log(_) => {}
                    Signal::Ask(requests, reply) if legacy => {
                        let asked = requests.into_iter().map(|(_, request)| ask_directly(&context, request));
                        let _ = reply.send(futures::future::join_all(asked).await);
                    }
                    // A client that knows what will be asked may send the answers with its first request.
                    Signal::Ask(requests, reply) => match answers_to(&requests, answers.take()) {
                        Some(answers) => drop(reply.send(answers)),
                        None => return self.suspend(Suspended { since: Instant::now(), task, requests, reply }),
                    },
                }
            }
            Err(ErrorData::internal_error("the tool ended without a result", None))
        };
        // Dropping the work drops the task, and with it any call that the tool has made further down.
        context.ct.run_until_cancelled(work).await.unwrap_or_else(|| Err(ErrorData::internal_error("cancelled", None)))
    }

    fn suspend(&self, suspended: Suspended) -> Result<CallOutcome, ErrorData> {
        let requests = typed(suspended.requests.iter().cloned().collect())?;
        let mut calls = self.calls.lock();
        calls.retain(|_, suspended| suspended.since.elapsed() < self.kept_for);
        if calls.len() >= MAX_SUSPENDED {
            let oldest = calls.values().map(|suspended| suspended.since).min();
            calls.retain(|_, suspended| Some(suspended.since) != oldest);
        }
        let handle = uuid::Uuid::new_v4().simple().to_string();
        calls.insert(handle.clone(), suspended);
        Ok(CallOutcome::InputRequired(InputRequiredResult::new(Some(requests), Some(handle))))
    }

    fn take(&self, handle: &str, name: &str) -> Result<Suspended, ErrorData> {
        let suspended = self.calls.lock().remove(handle);
        suspended
            .filter(|suspended| suspended.task.name == name && suspended.since.elapsed() < self.kept_for)
            .ok_or_else(|| {
                ErrorData::invalid_params("this requestState is unknown or has expired; call the tool afresh", None)
            })
    }
}

impl Task {
    fn start(name: String, body: impl FnOnce(CallContext) -> Work, context: &Context) -> Self {
        let (sender, signals) = mpsc::unbounded_channel();
        let can = json!(context.client_capabilities());
        let call = CallContext {
            signals: sender,
            can_sample: can["sampling"].is_object(),
            // A client that names only the URL mode can't show a form.
            can_elicit: can["elicitation"]
                .as_object()
                .is_some_and(|m| m.contains_key("form") || !m.contains_key("url")),
            budget: context.meta.get(meta::BUDGET).and_then(|budget| serde_json::from_value(budget.clone()).ok()),
        };
        let body = AssertUnwindSafe(body(call.clone())).catch_unwind();
        let running = tokio::spawn(async move {
            let crashed = |_| Err(ErrorData::internal_error("the server crashed; this is a bug in copydesk", None));
            call.signal(Signal::Done(body.await.unwrap_or_else(crashed)));
        });
        Self { name, signals, progress: None, _running: AbortOnDropHandle::new(running) }
    }

    /// Sends progress, if it was asked for. The protocol wants every value above the last.
    async fn report(&mut self, context: &Context, done: f64, mut params: Value) -> Result<(), ErrorData> {
        let Some(token) = context.meta.get_progress_token() else { return Ok(()) };
        self.progress = Some(self.progress.map_or(done, |last| done.max(last + 1e-6)));
        params["progressToken"] = json!(token);
        params["progress"] = json!(self.progress);
        let _ = context.peer.notify_progress(typed::<ProgressNotificationParam>(params)?).await;
        Ok(())
    }
}

pub fn is_legacy(context: &Context) -> bool {
    context.protocol_version().is_none_or(|version| version.has_initialize())
}

/// The answers in the order asked, or `None` if any is missing or malformed and the client must be asked again.
fn answers_to(requests: &ClientRequests, given: Option<InputResponses>) -> Option<Vec<Result<Value, String>>> {
    let mut given = given?;
    requests.iter().map(|(key, _)| given.remove(key).filter(Value::is_object).map(Ok)).collect()
}

async fn ask_directly(context: &Context, request: Value) -> Result<Value, String> {
    let params = request["params"].clone();
    let answer = if request["method"] == "sampling/createMessage" {
        context.peer.create_message(typed(params).map_err(|error| error.message)?).await.map(|answer| json!(answer))
    } else {
        context.peer.create_elicitation(typed(params).map_err(|error| error.message)?).await.map(|answer| json!(answer))
    };
    answer.map_err(|error| error.to_string())
}
