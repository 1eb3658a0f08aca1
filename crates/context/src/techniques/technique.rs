//! What a context technique is, and what it is given to work with.

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use async_trait::async_trait;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::edit::EditKind;
use crate::history::History;
use crate::message::{Message, Request, ToolSpec};

/// It is implemented by the technique's settings. All but `description` may be left out.
#[async_trait]
pub trait Technique: Sync {
    /// What `/context` says of it.
    fn description(&self) -> &'static str;

    /// A few words for its row of the audit's what-if. One that calls a model can't be tried on a recording, and has none.
    fn what_if(&self) -> Option<&'static str> {
        None
    }

    /// Runs before each request, and changes what the model is shown with [`Turn::replace`].
    async fn edit(&self, _turn: &mut Turn<'_>) -> Result<()> {
        Ok(())
    }

    /// The names of the only tools that the model is to be offered, if it hides any.
    fn offers(&self, _turn: &Turn<'_>) -> Option<BTreeSet<String>> {
        None
    }

    /// A tool that it adds, given the names of the servers.
    fn tool(&self, _servers: &[&str]) -> Option<ToolSpec> {
        None
    }

    /// Answers a call of that tool.
    async fn answer(&self, _arguments: Value, _turn: &mut Turn<'_>) -> Result<String> {
        bail!("this technique has no tool")
    }
}

/// The conversation, as one technique sees it between two requests.
pub struct Turn<'a> {
    pub(super) history: &'a mut History,
    pub(super) name: &'static str,
    /// The definitions that the next request holds.
    pub tools: &'a [ToolSpec],
    /// The most tokens that a request may hold, where that is known.
    pub window: Option<u32>,
    /// The user asked for the edit, as with `/compact`. It is made whatever the thresholds, and never undone.
    pub is_asked_for: bool,
    pub host: &'a dyn Host,
}

impl Turn<'_> {
    pub fn history(&self) -> &History {
        self.history
    }

    /// Shows each message in place of the one at its position, or nothing for `None`. The history itself is unchanged.
    /// `what` is for the trace, such as "cleared 3 results".
    pub fn replace(&mut self, what: &str, replacements: Vec<(usize, Option<Message>)>) {
        let kind = if self.is_asked_for { EditKind::Asked } else { EditKind::Messages };
        if !replacements.is_empty() {
            self.history.replace(self.name, kind, what, replacements);
        }
    }

    /// Keeps a value for later turns. It is in the log, so a resumed conversation has it too.
    pub fn remember(&mut self, memo: &impl Serialize) {
        self.history.remember(self.name, memo);
    }

    /// All that this technique has remembered, oldest first.
    pub fn memos<T: DeserializeOwned>(&self) -> Vec<T> {
        self.history.memos(self.name)
    }

    /// Asks the agent's model each request in an empty context, and joins the answers.
    pub async fn ask(&self, requests: Vec<Request>) -> Result<String> {
        let mut answers = Vec::new();
        for request in requests {
            answers.push(self.host.ask(self.name, request).await?);
        }
        Ok(answers.join("\n"))
    }
}

/// What only a running agent can do for a technique. `()` is the host of a what-if, which can do none of it.
#[async_trait]
pub trait Host: Sync {
    /// The model's answer. One that is empty or cut off is an error.
    async fn ask(&self, _technique: &str, _request: Request) -> Result<String> {
        bail!("there is no model to ask")
    }

    /// The name under which a tool is offered, given that or its server's own.
    fn tool_named(&self, _name: &str) -> Option<String> {
        None
    }

    /// The names of the tools that best fit `query`.
    async fn search_tools(&self, _query: String, _limit: usize) -> Result<Vec<String>> {
        Ok(Vec::new())
    }
}

impl Host for () {}

/// The error of a request that the model refused for its size.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct TooLarge(pub String);
