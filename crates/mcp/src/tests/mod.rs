//! Tests of the host against the server framework: in both protocol revisions, in-process and over HTTP on loopback.

mod children;
mod conformance;
mod host;
mod http;
mod input_required;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use copydesk_context::{Elicitation, ElicitationResult, EventKind, Log, Message, Reply, Request, Role, Span};
use copydesk_platform::Env;
use serde_json::{Value, json};

use crate::host::{
    ChildCommand, Connection, Endpoint, HostHandler, Lists, MAX_RESULT, ProtocolRevision, ServerIdentity, ServerSpec,
    ToolResult,
};
use crate::server::{CallContext, HttpListener, MAX_REQUEST, NoArguments, PromptArguments, Server, Tool};
use crate::typed;

const REVISIONS: [ProtocolRevision; 2] = [ProtocolRevision::Handshake, ProtocolRevision::Stateless];

/// Its model returns the prompt in upper case, and its user accepts every default.
#[derive(Clone, Copy)]
struct FakeHandler {
    idle_timeout: Duration,
    answer_delay: Duration,
}

const INSTANT: FakeHandler = FakeHandler { idle_timeout: Duration::from_secs(30), answer_delay: Duration::ZERO };

#[async_trait]
impl HostHandler for FakeHandler {
    async fn sample(&self, _: &ServerIdentity, request: Request, span: &Span) -> Result<(Reply, String)> {
        let asked = &request.messages.last().unwrap().text;
        ensure!(asked != "fail", "the model is down");
        span.note(format!("sampled {asked}"));
        let message = Message::new(Role::Assistant, asked.to_uppercase());
        Ok((Reply { message, usage: None, truncated: false }, "shouter".into()))
    }

    async fn elicit(&self, _: &ServerIdentity, form: &Elicitation, _: &Span) -> (ElicitationResult, String) {
        tokio::time::sleep(self.answer_delay).await;
        (form.by_default(), "tester".into())
    }

    async fn approve_call(&self, _: &ServerIdentity, _: &str, _: &Value, _: &Span) -> Result<()> {
        Ok(())
    }

    fn budget(&self, _: &Span) -> copydesk_context::Budget {
        Default::default()
    }

    fn idle_timeout(&self) -> Duration {
        self.idle_timeout
    }
}

/// One connection, and the log that it writes to.
struct TestClient {
    connection: Arc<Connection>,
    log: Log,
}

impl TestClient {
    async fn connect(
        identity: ServerIdentity,
        endpoint: Endpoint,
        revision: Option<ProtocolRevision>,
        handler: FakeHandler,
    ) -> Self {
        let log = Log::default();
        let spec = ServerSpec::new(identity, Ok(endpoint), revision);
        Self { connection: Connection::open(spec, Arc::new(handler), &log.span("host")).await, log }
    }

    async fn call(&self, tool: &str) -> ToolResult {
        self.connection.call(tool, serde_json::Map::new(), &self.log.span("agent")).await
    }

    fn events(&self) -> Vec<EventKind> {
        self.log.events_from(0).iter().map(|event| event.kind.clone()).collect()
    }

    fn notes(&self) -> Vec<String> {
        self.events()
            .into_iter()
            .filter_map(|kind| if let EventKind::Note { text } = kind { Some(text) } else { None })
            .collect()
    }
}

fn builtin() -> ServerIdentity {
    ServerIdentity { name: "test".into(), builtin: true }
}

fn third_party() -> ServerIdentity {
    ServerIdentity { name: "other".into(), builtin: false }
}

fn tool<Work: Future<Output = Result<String>> + Send + 'static>(
    name: &'static str,
    body: impl Fn(CallContext) -> Work + Send + Sync + 'static,
) -> Tool {
    Tool::new(name, "A test.", &(), move |(), call, _: NoArguments| body(call))
}

fn server_of(tools: impl Into<Vec<Tool>>) -> Server {
    Server::new("test", tools.into())
}

/// Serves on loopback until the test's runtime ends, and returns the URL.
async fn listening(server: Server, token: Option<&str>) -> String {
    let listener = HttpListener::open(([127, 0, 0, 1], 0).into(), token.map(String::from)).await.unwrap();
    let url = listener.url().unwrap();
    tokio::spawn(listener.serve(server));
    url
}

fn at(url: &str) -> Endpoint {
    Endpoint::Http { url: url.into(), headers: Default::default(), secrets: Env::default(), login: None }
}

async fn every_transport(server: Server, handler: FakeHandler) -> Vec<TestClient> {
    let url = listening(server.clone(), None).await;
    let mut clients = Vec::new();
    for revision in REVISIONS {
        for endpoint in [Endpoint::InProcess(server.clone()), at(&url)] {
            let client = TestClient::connect(builtin(), endpoint, Some(revision), handler).await;
            assert_eq!(json!(client.connection.state().unwrap()), json!(revision));
            clients.push(client);
        }
    }
    clients
}

fn asking(text: &str) -> Request {
    Request { messages: vec![Message::new(Role::User, text)], ..Request::default() }
}

fn city_form() -> Elicitation {
    let properties = json!({"city": {"type": "string", "default": "Oslo"}});
    Elicitation { message: "Where?".into(), schema: json!({"type": "object", "properties": properties}) }
}

async fn ask_city(call: CallContext) -> Result<String> {
    Ok(json!(call.elicit(&city_form()).await?)["content"]["city"].as_str().unwrap_or("nowhere").into())
}

/// Waits for something that another task does.
async fn soon(what: &str, holds: impl Fn() -> bool) {
    let waiting = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(20), waiting).await.expect(what);
}
