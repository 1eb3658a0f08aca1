//! Shows a server's question (MCP elicitation) as a form in the app, or a request as the user's turn, and waits for them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use copydesk_context::{Elicitation, ElicitationResult, Message, Request, SpanId};
use copydesk_tui::state::{Input, TabId};
use parking_lot::Mutex;
use tokio::sync::oneshot;

use super::spawner::Spawner;
use crate::runtime::Elicitor;

/// What is waiting for the user.
#[derive(Default)]
pub struct Pending {
    pub answers: HashMap<(TabId, SpanId), oneshot::Sender<ElicitationResult>>,
    pub replies: HashMap<TabId, oneshot::Sender<Option<Message>>>,
}

/// Asks the user at the keyboard. What they say comes back as a `Task::Answer` or a `Task::Reply`, outside the log.
pub struct TuiElicitor {
    pub tab: TabId,
    pub spawner: Spawner,
    pub pending: Arc<Mutex<Pending>>,
}

#[async_trait]
impl Elicitor for TuiElicitor {
    async fn answer(&self, form: &Elicitation, span: SpanId) -> ElicitationResult {
        let (reply, answer) = oneshot::channel();
        self.pending.lock().answers.insert((self.tab, span), reply);
        self.spawner.send(Input::Elicited(self.tab, span, form.clone()));
        answer.await.unwrap_or(ElicitationResult::Cancel)
    }

    async fn reply_to(&self, request: &Request) -> Result<Option<Message>> {
        let (sender, reply) = oneshot::channel();
        self.pending.lock().replies.insert(self.tab, sender);
        self.spawner.send(Input::YourTurn(self.tab, request.clone().into()));
        reply.await.context("you gave no reply")
    }
}
