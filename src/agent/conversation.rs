//! The agent's conversation: its history, from which each request is made, and what it has learned of the model's window.
//! With no context technique on, nothing changes once it is sent, which keeps providers' prompt caches warm.

use anyhow::Result;
use copydesk_context::trace_file::history_from_requests;
use copydesk_context::{History, Message, Role, Span};
use copydesk_mcp::Host;
use copydesk_session::SessionConfig;

use super::window::Window;

pub struct Conversation {
    pub history: History,
    pub(super) window: Window,
}

impl Conversation {
    pub fn new(system: &str, span: &Span) -> Self {
        let mut history = History::default();
        history.log_to(span);
        history.push(Message::new(Role::System, system));
        Self { history, window: Window::default() }
    }

    /// The main agent's conversation as the log of `span` leaves it, if that holds one.
    pub fn resume(span: &Span) -> Option<Self> {
        let events = span.log.events_from(0);
        let has_begun = |history: &History| history.originals().len() > 0;
        let history = Some(History::of(&events)).filter(has_begun);
        let history = history.or_else(|| Some(history_from_requests(&events, span)).filter(has_begun))?;
        Some(Self { history, window: Window::default() })
    }

    /// Makes ready for the user's next message: later changes are logged under `span`, and no call is left open.
    pub fn begin_run(&mut self, span: &Span) {
        self.history.log_to(span);
        self.fail_open_calls("cancelled");
    }

    /// Appends the servers' instructions and the session's resources: each that is new, or has changed.
    pub async fn include_resources(&mut self, session_config: &SessionConfig, host: &Host, span: &Span) -> Result<()> {
        host.connections.iter().filter_map(|each| each.instructions()).for_each(|message| self.include(message));
        for uri in &session_config.resources {
            let text = match host.read(uri.get_ref(), span).await {
                Ok(text) => text,
                Err(_) if host.connections.iter().any(|each| each.state().is_err()) => continue,
                Err(error) => return Err(session_config.error_at(uri, error)),
            };
            self.include(Message::resource(uri.get_ref(), &text));
        }
        Ok(())
    }

    fn include(&mut self, resource: Message) {
        let last = self.history.originals().rfind(|entry| entry.message.resource_uri == resource.resource_uri);
        if last.is_none_or(|last| last.message != resource) {
            self.history.push(resource);
        }
    }

    /// Gives an error result to each tool call that has none, since providers reject a call without a result.
    pub fn fail_open_calls(&mut self, why: &str) {
        self.history.open_calls().iter().for_each(|call| self.history.push(Message::error(call, why)));
    }

    /// Adds a question that was answered outside the loop.
    pub fn add_exchange(&mut self, question: &str, answer: &str, span: &Span) {
        self.begin_run(span);
        self.history.push_task(question);
        self.history.push(Message::new(Role::Assistant, answer));
    }
}
