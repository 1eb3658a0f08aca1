//! A tab: one session, with the chat, trace and paper that it keeps while the user is elsewhere.

use std::collections::HashSet;
use std::sync::Arc;

use copydesk_context::Log;
use copydesk_mcp::ServerStatus;
use copydesk_session::{DisabledTools, SessionConfig};

use super::audit::AuditView;
use super::layout_cache::{ChatRows, PaperRows};
use super::player::{PlayMode, Player};
use super::scroll::Scroll;

pub type TabId = usize;

/// The tab of an elicitation that belongs to no run, such as those of `/init`.
pub const NO_TAB: TabId = 0;

/// One session and its conversation.
pub struct Tab {
    pub id: TabId,
    pub session_config: Arc<SessionConfig>,
    pub player: Player,
    pub busy: bool,
    pub servers: Vec<ServerStatus>,
    pub disabled_tools: DisabledTools,
    pub view: TabView,
}

/// Where the user is looking in a tab: scroll positions, the cursor and folds.
pub struct TabView {
    pub chat: Scroll,
    pub chat_rows: ChatRows,
    pub trace: Scroll,
    /// The trace's cursor. Without one, it follows the latest step.
    pub selected: Option<TraceRow>,
    /// Rows that are not folded the way that they start.
    pub toggled: HashSet<TraceRow>,
    pub paper: Scroll,
    pub paper_rows: PaperRows,
    pub audit: AuditView,
}

/// One of the four panes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Chat,
    Trace,
    Context,
    Paper,
}

pub const PANES: [Pane; 4] = [Pane::Chat, Pane::Trace, Pane::Context, Pane::Paper];

/// A row of the trace pane. Each holds an index into `TraceState::nodes`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum TraceRow {
    Node(usize),
    /// All the sampling under this node, as one row. It starts folded.
    Samples(usize),
}

impl Tab {
    /// Replaces the conversation.
    pub fn show(&mut self, log: Log) {
        self.player = Player::new(log, PlayMode::Live);
        self.view = TabView::default();
    }
}

impl Default for TabView {
    fn default() -> Self {
        Self {
            chat: Scroll::following(),
            chat_rows: ChatRows::default(),
            trace: Scroll::default(),
            selected: None,
            toggled: HashSet::new(),
            paper: Scroll::default(),
            paper_rows: PaperRows::default(),
            audit: AuditView::default(),
        }
    }
}
