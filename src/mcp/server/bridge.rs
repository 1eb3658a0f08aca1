//! One straight-line tool body, two protocol eras.
//!
//! The body runs as a task, and asks through a channel. For a 2025-11-25 client the bridge sends each
//! request to the client and waits. In 2026-07-28 a server may not send requests: the bridge parks the
//! task under a random handle, returns "input required", and wakes it when the client calls again.

use std::collections::HashMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use parking_lot::Mutex;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, InputRequiredResult, InputResponses, LoggingLevel,
    ProgressNotificationParam,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};
use tokio_util::task::AbortOnDropHandle;

use super::call::Signal;
use super::{Call, Output, Tool};
use crate::mcp::{meta, typed};

/// Long enough for a form that is left open over a lesson.
const PARKED_FOR: Duration = Duration::from_secs(2 * 60 * 60);
const MAX_PARKED: usize = 256;

type Context = RequestContext<RoleServer>;

#[derive(Clone, Default)]
pub struct Parking(Arc<Mutex<HashMap<String, Parked>>>);

struct Parked {
    since: Instant,
    task: Task,
    requests: Vec<Value>,
    reply: oneshot::Sender<Vec<Result<Value, String>>>,
}

struct Task {
    tool: &'static str,
    signals: mpsc::UnboundedReceiver<Signal>,
    progress: Option<f64>,
    _running: AbortOnDropHandle<()>,
}

impl Parking {
    /// Runs `tool` until it ends or needs the client. `level` is the least log level that the client wants.
    pub async fn drive(
        &self,
        tool: &Tool,
        params: CallToolRequestParams,
        context: Context,
        level: Option<LoggingLevel>,
    ) -> Result<CallToolResponse, ErrorData> {
        let mut task = match &params.request_state {
            None => Task::start(tool, params.arguments.unwrap_or_default(), &context),
            Some(handle) => {
                let parked = self.take(handle, tool)?;
                let Some(answers) = answers_to(&parked.requests, params.input_responses) else {
                    return self.park(parked);
                };
                let _ = parked.reply.send(answers);
                parked.task
            }
        };
        let legacy = context.protocol_version().is_none_or(|version| version.has_initialize());
        let work = async {
            while let Some(signal) = task.signals.recv().await {
                match signal {
                    Signal::Done(output) => return typed::<CallToolResult>(output.into_json()).map(Into::into),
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
                        let asked = requests.into_iter().map(|request| ask_directly(&context, request));
                        let _ = reply.send(futures::future::join_all(asked).await);
                    }
                    Signal::Ask(requests, reply) => {
                        return self.park(Parked { since: Instant::now(), task, requests, reply });
                    }
                }
            }
            Err(ErrorData::internal_error("the tool ended without a result", None))
        };
        // Dropping the work drops the task, and with it any call that the tool has made further down.
        context.ct.run_until_cancelled(work).await.unwrap_or_else(|| Err(ErrorData::internal_error("cancelled", None)))
    }

    fn park(&self, parked: Parked) -> Result<CallToolResponse, ErrorData> {
        let requests =
            typed(parked.requests.iter().enumerate().map(|(n, request)| (key(n), request.clone())).collect())?;
        let mut lot = self.0.lock();
        lot.retain(|_, parked| parked.since.elapsed() < PARKED_FOR);
        if lot.len() >= MAX_PARKED {
            let oldest = lot.values().map(|parked| parked.since).min();
            lot.retain(|_, parked| Some(parked.since) != oldest);
        }
        let handle = uuid::Uuid::new_v4().simple().to_string();
        lot.insert(handle.clone(), parked);
        Ok(InputRequiredResult::new(Some(requests), Some(handle)).into())
    }

    fn take(&self, handle: &str, tool: &Tool) -> Result<Parked, ErrorData> {
        let parked = self.0.lock().remove(handle);
        parked.filter(|parked| parked.task.tool == tool.name && parked.since.elapsed() < PARKED_FOR).ok_or_else(|| {
            ErrorData::invalid_params("this requestState is unknown or has expired; call the tool afresh", None)
        })
    }
}

impl Task {
    fn start(tool: &Tool, arguments: serde_json::Map<String, Value>, context: &Context) -> Self {
        let (sender, signals) = mpsc::unbounded_channel();
        let can = json!(context.client_capabilities());
        let call = Call {
            signals: sender,
            can_sample: can["sampling"].is_object(),
            // A client that names only the URL mode can't show a form.
            can_elicit: can["elicitation"]
                .as_object()
                .is_some_and(|m| m.contains_key("form") || !m.contains_key("url")),
            budget: context.meta.get(meta::BUDGET).and_then(Value::as_f64),
        };
        let body = AssertUnwindSafe((tool.body)(call.clone(), arguments)).catch_unwind();
        let running = tokio::spawn(async move {
            let output = match body.await {
                Ok(Ok(output)) if call.budget.is_some() => output,
                Ok(Ok(output)) => output.without_galley(),
                Ok(Err(error)) => Output::failure(format!("{error:#}")),
                Err(_) => Output::failure("the tool crashed; this is a bug in copydesk"),
            };
            call.signal(Signal::Done(output));
        });
        Self { tool: tool.name, signals, progress: None, _running: AbortOnDropHandle::new(running) }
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

fn key(index: usize) -> String {
    format!("request-{index:02}")
}

/// The answers in the order asked, or `None` if any is missing and the client must be asked again.
fn answers_to(requests: &[Value], given: Option<InputResponses>) -> Option<Vec<Result<Value, String>>> {
    let mut given = given?;
    (0..requests.len()).map(|index| given.remove(&key(index)).map(Ok)).collect()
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
