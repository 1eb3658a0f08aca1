//! The test harness for whole runs: a workshop that can reach only a loopback server, and scripted answers to forms.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use copydesk_context::{Caller, Elicitation, ElicitationResult, Log, Message, NodeKind, Outcome, SpanId, TraceState};
use copydesk_llm::Model;
use copydesk_mcp::ToolResult;
use copydesk_paper::{DraftSnapshot, Edition, published};
use copydesk_platform::{Config, HttpClient};
use copydesk_session::{SessionConfig, UserCommand};
use copydesk_test_support::provider::FakeProvider;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::approval::Elicitor;
use super::session::Session;
use super::shared::Runtime;
use crate::shipped::SHIPPED;

const SERVICES: &str = "HN ALGOLIA BRAVE PERPLEXITY DUCKDUCKGO GOOGLE_NEWS GEOCODING FORECAST NWS CALENDAR GITHUB";

/// A runtime, with the home and the loopback server that must outlive it. Every service's URL is that server.
pub struct Harness {
    pub runtime: Runtime,
    pub server: wiremock::MockServer,
    pub home: TempDir,
}

impl Harness {
    /// The workshop on the sample wire, ranking by keywords.
    pub async fn workshop() -> Self {
        Self::with(&[], |config| Runtime::workshop(config, "sample")).await
    }

    pub async fn with(variables: &[(&str, &str)], open: impl FnOnce(Config) -> anyhow::Result<Runtime>) -> Self {
        let home = tempfile::tempdir().unwrap();
        let server = wiremock::MockServer::start().await;
        let url = |service: &str| {
            (format!("COPYDESK_{service}_URL"), server.uri() + if service == "HN" { "/v0" } else { "" })
        };
        let urls: Vec<_> = SERVICES.split(' ').map(url).collect();
        let urls = urls.iter().map(|(name, url)| (name.as_str(), url.as_str()));
        let variables: Vec<_> = urls.chain([("COPYDESK_EMBED", "off")]).chain(variables.iter().copied()).collect();
        let runtime = open(copydesk_test_support::config(home.path(), &variables)).unwrap();
        // This program is the test runner, which serves nothing. `tests/all/chain.rs` starts real children.
        Self { runtime: Runtime { starts_children: false, ..runtime }, server, home }
    }

    /// A session in which every question is cancelled.
    pub fn session(&self, session: &str) -> Session {
        self.session_with(session, ScriptedElicitor::answering([]))
    }

    pub fn session_with(&self, session: &str, elicitor: Arc<ScriptedElicitor>) -> Session {
        Session::new(
            self.runtime.clone(),
            SessionConfig::load(session, SHIPPED).unwrap().into(),
            elicitor,
            Log::default(),
        )
    }

    /// Types one line in a new session.
    pub async fn run(&self, session: &str, typed: &str) -> TraceState {
        self.session(session).typed(typed).await
    }
}

impl Session {
    pub async fn typed(&mut self, line: &str) -> TraceState {
        self.run(line, UserCommand::typed(line).unwrap(), &CancellationToken::new()).await;
        self.trace()
    }

    /// Calls a tool of the session's first server.
    pub async fn tool(&mut self, tool: &str, arguments: Value) -> ToolResult {
        let server = self.session_config.servers[0].get_ref().clone();
        let span = self.log.span("user");
        self.call(&server, tool, &arguments, &span).await.unwrap()
    }

    /// Starts a brief with this many stories in a section "News". Returns its ID, and every discovered content ID.
    pub async fn drafted(&mut self, stories: usize) -> (String, Vec<String>) {
        let found = self.tool("discover_stories", json!({})).await.text;
        let ids: Vec<_> = found.split_whitespace().filter(|word| word.starts_with("cnt_")).map(String::from).collect();
        let id = self.tool("create_newspaper", json!({"title": "A Test"})).await.draft().edition.id;
        let cluster = json!({"newspaper_id": id, "section": "News", "content_ids": ids[..stories]});
        assert!(!self.tool("add_content_cluster", cluster).await.failed);
        (id, ids)
    }
}

pub trait WithDraft {
    /// The draft that a tool handed to the app.
    fn draft(&self) -> DraftSnapshot;
}

impl WithDraft for ToolResult {
    fn draft(&self) -> DraftSnapshot {
        self.artifact.as_ref().unwrap().read().unwrap()
    }
}

/// What tests ask of a trace.
pub trait TraceQueries {
    fn last_message(&self) -> &str;
    fn outcome(&self) -> &Outcome;
    /// The published paper. Fails, with the reason, if there is none.
    fn paper(&self) -> Edition;
    /// What each call of this tool answered, in order.
    fn results_of(&self, tool: &str) -> Vec<&str>;
    fn notes(&self) -> Vec<&str>;
    /// The messages of the main agent's last request, and its reply.
    fn messages(&self) -> Vec<Message>;
}

impl TraceQueries for TraceState {
    fn last_message(&self) -> &str {
        &self.chat.last().unwrap().text
    }

    fn outcome(&self) -> &Outcome {
        self.run.as_ref().unwrap().1.as_ref().unwrap()
    }

    fn paper(&self) -> Edition {
        published(self).unwrap().edition.clone()
    }

    fn results_of(&self, tool: &str) -> Vec<&str> {
        let calls = self.nodes.iter().filter_map(|node| node.tool_use()).filter(|call| call.tool == tool);
        calls.filter_map(|call| Some(call.result.as_ref()?.text())).collect()
    }

    fn messages(&self) -> Vec<Message> {
        let last = self.model_calls().rfind(|call| call.caller == Caller::Agent).unwrap();
        let blocks = last.blocks.iter().chain(last.reply.iter().map(|(reply, _)| reply));
        blocks.filter_map(|block| block.message().cloned()).collect()
    }

    fn notes(&self) -> Vec<&str> {
        self.nodes
            .iter()
            .filter_map(|node| if let NodeKind::Note(text) = &node.kind { Some(text.as_str()) } else { None })
            .collect()
    }
}

/// Gives its answers in order, then cancels. It keeps the forms that it was shown.
pub struct ScriptedElicitor {
    answers: Mutex<VecDeque<ElicitationResult>>,
    pub asked: Mutex<Vec<Elicitation>>,
}

impl ScriptedElicitor {
    pub fn answering(answers: impl IntoIterator<Item = ElicitationResult>) -> Arc<Self> {
        Arc::new(Self { answers: Mutex::new(answers.into_iter().collect()), asked: Mutex::default() })
    }
}

#[async_trait]
impl Elicitor for ScriptedElicitor {
    async fn answer(&self, form: &Elicitation, _: SpanId) -> ElicitationResult {
        self.asked.lock().push(form.clone());
        self.answers.lock().pop_front().unwrap_or(ElicitationResult::Cancel)
    }
}

pub fn accept(content: Value) -> ElicitationResult {
    serde_json::from_value(json!({"action": "accept", "content": content})).unwrap()
}

pub fn yes() -> ElicitationResult {
    accept(json!({}))
}

/// The model of this name, connected to a fake provider.
pub async fn connect_to(fake: &FakeProvider, name: &str) -> Arc<dyn Model> {
    let config = fake.config(name);
    copydesk_llm::connect(name, &config, &HttpClient::new(config.settings.http)).await.unwrap()
}
