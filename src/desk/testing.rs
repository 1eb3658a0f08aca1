//! What tests of whole runs share: a workshop that can reach nothing outside, and a person with a script.

use std::collections::VecDeque;
use std::sync::Arc;

use async_trait::async_trait;
use parking_lot::Mutex;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio_util::sync::CancellationToken;

use super::{Desk, Job, Person, Sitting};
use crate::agent::Profile;
use crate::config::Config;
use crate::mcp::ToolResult;
use crate::trace::{Log, NodeKind, Outcome, Scene, SpanId};
use crate::types::{Answer, Edition, Form};

const SERVICES: &str = "HN ALGOLIA BRAVE PERPLEXITY DUCKDUCKGO GOOGLE_NEWS GEOCODING FORECAST NWS CALENDAR GITHUB";

/// A sitting, with the home and the loopback server that must outlive it. Every service's URL is that server.
pub struct Bench {
    pub sitting: Sitting,
    pub server: wiremock::MockServer,
    pub home: TempDir,
}

impl Bench {
    /// The workshop on the sample wire, ranking by keywords.
    pub async fn workshop() -> Self {
        Self::with(&[], |config| Sitting::workshop(config, "sample")).await
    }

    pub async fn with(variables: &[(&str, &str)], open: impl FnOnce(Config) -> anyhow::Result<Sitting>) -> Self {
        let (home, server) = (tempfile::tempdir().unwrap(), wiremock::MockServer::start().await);
        let url = |service: &str| {
            (format!("COPYDESK_{service}_URL"), server.uri() + if service == "HN" { "/v0" } else { "" })
        };
        let urls: Vec<_> = SERVICES.split(' ').map(url).collect();
        let urls = urls.iter().map(|(name, url)| (name.as_str(), url.as_str()));
        let variables: Vec<_> = urls.chain([("COPYDESK_EMBED", "off")]).chain(variables.iter().copied()).collect();
        Self { sitting: open(Config::for_test(home.path(), &variables)).unwrap(), server, home }
    }

    /// A desk at which every question is cancelled.
    pub fn desk(&self, session: &str) -> Desk {
        self.desk_with(session, Scripted::answering([]))
    }

    pub fn desk_with(&self, session: &str, person: Arc<Scripted>) -> Desk {
        Desk::new(self.sitting.clone(), Profile::load(session).unwrap().into(), person, Log::default())
    }

    /// Types one line at a new desk.
    pub async fn run(&self, session: &str, typed: &str) -> Scene {
        self.desk(session).typed(typed).await
    }
}

impl Desk {
    pub async fn typed(&mut self, line: &str) -> Scene {
        self.run(line, Job::typed(line).unwrap(), &CancellationToken::new()).await;
        self.scene()
    }

    /// Calls a tool of the session's first server.
    pub async fn tool(&mut self, tool: &str, arguments: Value) -> ToolResult {
        let (server, span) = (self.profile.servers[0].get_ref().clone(), self.log.span("user"));
        self.call(&server, tool, &arguments, &span).await.unwrap()
    }

    /// Starts a brief with this many stories in a section "News". Returns its ID, and every discovered content ID.
    pub async fn drafted(&mut self, stories: usize) -> (String, Vec<String>) {
        let found = self.tool("discover_stories", json!({})).await.text;
        let ids: Vec<_> = found.split_whitespace().filter(|word| word.starts_with("cnt_")).map(String::from).collect();
        let id = self.tool("create_newspaper", json!({"title": "A Test"})).await.galley.unwrap().edition.id;
        let cluster = json!({"newspaper_id": id, "section": "News", "content_ids": ids[..stories]});
        assert!(!self.tool("add_content_cluster", cluster).await.failed);
        (id, ids)
    }
}

impl Scene {
    pub fn last_words(&self) -> &str {
        &self.chat.last().unwrap().text
    }

    pub fn outcome(&self) -> &Outcome {
        self.run.as_ref().unwrap().1.as_ref().unwrap()
    }

    /// The published paper. Fails, with the reason, if there is none.
    pub fn paper(&self) -> Edition {
        super::published(self).unwrap().edition.clone()
    }

    /// What each call of this tool answered, in order.
    pub fn results_of(&self, tool: &str) -> Vec<&str> {
        let calls = self.nodes.iter().filter_map(|node| node.tool_use()).filter(|call| call.tool == tool);
        calls.filter_map(|call| Some(call.result.as_ref()?.text())).collect()
    }

    pub fn notes(&self) -> Vec<&str> {
        self.nodes
            .iter()
            .filter_map(|node| if let NodeKind::Note(text) = &node.kind { Some(text.as_str()) } else { None })
            .collect()
    }
}

/// Gives its answers in order, then cancels. It keeps the forms that it was shown.
pub struct Scripted {
    answers: Mutex<VecDeque<Answer>>,
    pub asked: Mutex<Vec<Form>>,
}

impl Scripted {
    pub fn answering(answers: impl IntoIterator<Item = Answer>) -> Arc<Self> {
        Arc::new(Self { answers: Mutex::new(answers.into_iter().collect()), asked: Mutex::default() })
    }
}

#[async_trait]
impl Person for Scripted {
    async fn answer(&self, form: &Form, _: SpanId) -> Answer {
        self.asked.lock().push(form.clone());
        self.answers.lock().pop_front().unwrap_or(Answer::Cancel)
    }
}

pub fn accept(content: Value) -> Answer {
    serde_json::from_value(json!({"action": "accept", "content": content})).unwrap()
}

pub fn yes() -> Answer {
    accept(json!({}))
}
