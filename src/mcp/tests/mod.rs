//! The host against the kit, by every route: both eras, in-process and over HTTP on loopback.

mod bridge;
#[cfg(unix)]
mod children;
mod conformance;
mod host;
mod http;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use serde_json::{Value, json};

use super::*;
use crate::config::Env;
use crate::trace::{Log, Span, What};
use crate::types::{Answer, Form, Message, Reply, Request, Role};

const ERAS: [Era; 2] = [Era::Handshake, Era::Stateless];

/// A host's other half. Its model shouts the prompt back, and its person accepts every default.
#[derive(Clone, Copy)]
struct Manners {
    patience: Duration,
    thinks_for: Duration,
}

const PROMPT: Manners = Manners { patience: Duration::from_secs(30), thinks_for: Duration::ZERO };

#[async_trait]
impl Hospitality for Manners {
    async fn sample(&self, _: &Guest, request: Request, span: &Span) -> Result<(Reply, String)> {
        let asked = &request.messages.last().unwrap().text;
        ensure!(asked != "fail", "the model is down");
        span.note(format!("sampled {asked}"));
        let message = Message::new(Role::Assistant, asked.to_uppercase());
        Ok((Reply { message, usage: None, cut_off: false }, "shouter".into()))
    }

    async fn elicit(&self, _: &Guest, form: &Form, _: &Span) -> (Answer, String) {
        tokio::time::sleep(self.thinks_for).await;
        (form.by_default(), "tester".into())
    }

    async fn permit(&self, _: &Guest, _: &str, _: &Value, _: &Span) -> Result<()> {
        Ok(())
    }

    fn budget(&self, _: &Span) -> f64 {
        1.0
    }

    fn patience(&self) -> Duration {
        self.patience
    }
}

/// One connection, and the log that it writes to.
struct Visit {
    connection: Arc<Connection>,
    log: Log,
}

impl Visit {
    async fn to(guest: Guest, endpoint: Endpoint, era: Option<Era>, manners: Manners) -> Self {
        let (log, invitation) = (Log::default(), Invitation { guest, endpoint: Ok(endpoint), era });
        Self { connection: Connection::open(invitation, Arc::new(manners), &log.span("host")).await, log }
    }

    async fn call(&self, tool: &str) -> ToolResult {
        self.connection.call(tool, serde_json::Map::new(), &self.log.span("agent")).await
    }

    fn events(&self) -> Vec<What> {
        self.log.events_from(0).iter().map(|event| event.what.clone()).collect()
    }

    fn notes(&self) -> Vec<String> {
        self.events()
            .into_iter()
            .filter_map(|what| if let What::Note { text } = what { Some(text) } else { None })
            .collect()
    }
}

fn ours() -> Guest {
    Guest { name: "test".into(), ours: true }
}

fn stranger() -> Guest {
    Guest { name: "stranger".into(), ours: false }
}

fn tool<Work: Future<Output = Result<String>> + Send + 'static>(
    name: &'static str,
    body: impl Fn(Call) -> Work + Send + Sync + 'static,
) -> Tool {
    Tool::new(name, "A test.", &(), move |(), call, _: NoArguments| body(call))
}

fn server_of(tools: impl Into<Vec<Tool>>) -> Server {
    Server::new("test", tools.into())
}

/// Serves on loopback until the test's runtime ends, and returns the URL.
async fn listening(server: Server, token: Option<&str>) -> String {
    let door = Door::open(([127, 0, 0, 1], 0).into(), token.map(String::from)).await.unwrap();
    let url = door.url().unwrap();
    tokio::spawn(door.serve(server));
    url
}

fn at(url: &str) -> Endpoint {
    Endpoint::Http { url: url.into(), headers: Default::default(), secrets: Env::default() }
}

async fn every_route(server: Server, manners: Manners) -> Vec<Visit> {
    let (url, mut visits) = (listening(server.clone(), None).await, Vec::new());
    for era in ERAS {
        for endpoint in [Endpoint::InProcess(server.clone()), at(&url)] {
            let visit = Visit::to(ours(), endpoint, Some(era), manners).await;
            assert_eq!(json!(visit.connection.state().unwrap()), json!(era));
            visits.push(visit);
        }
    }
    visits
}

fn asking(text: &str) -> Request {
    Request { messages: vec![Message::new(Role::User, text)], ..Request::default() }
}

fn city_form() -> Form {
    let properties = json!({"city": {"type": "string", "default": "Oslo"}});
    Form { message: "Where?".into(), schema: json!({"type": "object", "properties": properties}) }
}

async fn ask_city(call: Call) -> Result<String> {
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
