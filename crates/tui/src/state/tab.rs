//! A tab: one session, with the chat, trace and paper that it keeps while the user is elsewhere.

use std::collections::HashSet;
use std::sync::Arc;

use copydesk_context::{Log, MappedBlock};
use copydesk_mcp::ServerStatus;
use copydesk_session::{DisabledTools, SessionConfig};

use super::audit::AuditView;
use super::fork::ForkOf;
use super::layout_cache::{ChatRows, PaperRows};
use super::player::{PlayMode, Player};
use super::scroll::Scroll;
use super::turn::Turn;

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
    /// Set while the run waits for the user to reply in the model's place.
    pub turn: Option<Turn>,
    pub fork_of: Option<ForkOf>,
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
    /// The block of the context that was chosen in the meter.
    pub block: Option<usize>,
    pub paper: Scroll,
    /// The content ID of the story that is chosen in the paper.
    pub story: Option<String>,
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
    /// The block of the context that goes with the selected row of the trace.
    pub fn selected_block(&self, map: &[MappedBlock]) -> Option<usize> {
        let Some(TraceRow::Node(node)) = self.view.selected else { return None };
        let chosen = self.view.block.filter(|at| map.get(*at).is_some_and(|block| block.node == node));
        chosen.or_else(|| map.iter().rposition(|block| block.node == node))
    }

    /// Replaces the conversation.
    pub fn show(&mut self, log: Log) {
        self.player = Player::new(log, PlayMode::Live);
        self.view = TabView::default();
        self.fork_of = None;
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
            block: None,
            paper: Scroll::default(),
            story: None,
            paper_rows: PaperRows::default(),
            audit: AuditView::default(),
        }
    }
}
