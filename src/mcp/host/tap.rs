//! The wire tap. It sees every JSON-RPC frame in order, and files each under the call that it belongs to.
//! Progress and logs are read here too, because rmcp's callbacks for them run out of order.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::RoleClient;
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::Instant;

use super::Guest;
use crate::mcp::meta;
use crate::trace::{Event, Graft, Span, SpanId, What};

const STDERR_KEPT: usize = 200;

pub struct Tap<T> {
    pub transport: T,
    pub board: Arc<Switchboard>,
}

impl<T: Transport<RoleClient>> Transport<RoleClient> for Tap<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        frame: TxJsonRpcMessage<RoleClient>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.board.sent(json!(frame));
        self.transport.send(frame)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleClient>> {
        self.transport.receive().await.inspect(|frame| self.board.received(json!(frame)))
    }

    async fn close(&mut self) -> Result<(), T::Error> {
        self.transport.close().await
    }
}

/// Which calls are open on one connection.
pub struct Switchboard {
    pub guest: Guest,
    /// Takes the frames that belong to no call, such as the handshake.
    home: Span,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Oldest first.
    open: Vec<Line>,
    /// From a request's ID, and from its progress token, to its call.
    requests: HashMap<String, SpanId>,
    stderr: VecDeque<String>,
    stderr_seen: usize,
    lists_changed: bool,
}

struct Line {
    span: Span,
    graft: Graft,
    heard: Instant,
}

/// Keeps a call on the board until it is dropped.
pub struct Plugged<'a>(&'a Switchboard, SpanId);

impl Switchboard {
    pub fn new(guest: Guest, home: Span) -> Arc<Self> {
        Arc::new(Self { guest, home, state: Mutex::default() })
    }

    pub fn plug(&self, span: &Span) -> Plugged<'_> {
        let line = Line { span: span.clone(), graft: Graft::under(span.clone()), heard: Instant::now() };
        self.state.lock().open.push(line);
        Plugged(self, span.id)
    }

    /// The call that a request from the server belongs to. The protocol doesn't say, but calls that
    /// write run one at a time, so it is the latest.
    pub fn current(&self) -> Span {
        self.state.lock().open.last().map_or(&self.home, |line| &line.span).clone()
    }

    /// Whether the server has announced new lists since this was last asked.
    pub fn take_lists_changed(&self) -> bool {
        std::mem::take(&mut self.state.lock().lists_changed)
    }

    pub fn stderr_lines(&self) -> Vec<String> {
        self.state.lock().stderr.iter().cloned().collect()
    }

    pub fn stderr(&self, line: &str) {
        if line.trim().is_empty() {
            return;
        }
        let mut state = self.state.lock();
        state.stderr_seen += 1;
        state.stderr.push_back(line.into());
        if state.stderr.len() > STDERR_KEPT {
            state.stderr.pop_front();
        }
        // A chatty server would bury the trace; the servers screen always has its latest lines.
        if state.stderr_seen <= STDERR_KEPT {
            drop(state);
            self.current().note(format!("{} stderr: {line}", self.guest.name));
        }
    }

    fn sent(&self, json: Value) {
        let meta = &json["params"]["_meta"];
        let span = match meta[meta::SPAN].as_u64() {
            Some(span) => {
                let keys = [format!("id {}", json["id"]), format!("token {}", meta["progressToken"])];
                let mut state = self.state.lock();
                state.requests.extend(keys.clone().map(|key| (key, span as SpanId)));
                state.line(&keys[0]).map(|line| line.span.clone())
            }
            None => None,
        };
        span.unwrap_or_else(|| self.current()).emit(What::Frame { server: self.guest.name.clone(), sent: true, json });
    }

    fn received(&self, json: Value) {
        let (method, params) = (json["method"].as_str().unwrap_or_default(), &json["params"]);
        let key = match method {
            "" => format!("id {}", json["id"]),
            _ => format!("token {}", params["progressToken"]),
        };
        let mut state = self.state.lock();
        state.lists_changed |= method.ends_with("/list_changed");
        let span = match state.line(&key) {
            Some(line) => {
                line.heard = Instant::now();
                if let Some(event) = params["_meta"].get(meta::EVENT).filter(|_| self.guest.ours) {
                    return Event::deserialize(event).into_iter().for_each(|event| line.graft.add(event));
                }
                line.span.clone()
            }
            None => state.open.last().map_or(&self.home, |line| &line.span).clone(),
        };
        drop(state);
        let words = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let reading = match method {
            "notifications/progress" => Some(What::Progress {
                done: params["progress"].as_f64().unwrap_or_default(),
                total: params["total"].as_f64(),
                message: params["message"].as_str().unwrap_or_default().into(),
            }),
            "notifications/message" => Some(What::Note { text: words(&params["data"]) }),
            _ => None,
        };
        span.emit(What::Frame { server: self.guest.name.clone(), sent: false, json });
        reading.into_iter().for_each(|what| span.emit(what));
    }
}

impl State {
    fn line(&mut self, key: &str) -> Option<&mut Line> {
        let span = *self.requests.get(key)?;
        self.open.iter_mut().rfind(|line| line.span.id == span)
    }
}

impl Plugged<'_> {
    /// When the server last gave a sign of life for this call.
    pub fn heard(&self) -> Instant {
        let state = self.0.state.lock();
        state.open.iter().rfind(|line| line.span.id == self.1).map_or_else(Instant::now, |line| line.heard)
    }
}

impl Drop for Plugged<'_> {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.open.retain(|line| line.span.id != self.1);
        state.requests.retain(|_, span| *span != self.1);
    }
}
