//! What can happen to the app: a key press, or the result of a task.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use copydesk_context::{Elicitation, Log, Request, SpanId};
use copydesk_lesson::{Lesson, LessonProgress, ModelKind};
use copydesk_mcp::ServerStatus;
use copydesk_memory::EmbedState;
use copydesk_paper::Edition;
use copydesk_platform::Config;
use copydesk_session::SessionConfig;

use super::reader_page::ReaderPage;
use super::status::Status;
use super::tab::TabId;

/// One thing that happened, for `App::update` to apply.
pub enum Input {
    Terminal(crossterm::event::Event),
    /// Only the screen is out of date: a log has new events, or the app is back from a suspend.
    Redraw,
    /// A tab's command has ended, and this is the status of its servers.
    Idle(TabId, Vec<ServerStatus>),
    /// A server asks the user a question (MCP elicitation).
    Elicited(TabId, SpanId, Elicitation),
    /// A run waits for the user to reply to this request, in the model's place.
    YourTurn(TabId, Box<Request>),
    /// A command has switched something in a tab's session.
    Reconfigured(TabId, Arc<SessionConfig>),
    Embedding(EmbedState),
    /// The wire, the mode or the models have changed.
    StatusChanged(Status),
    /// `/init` has changed the settings, and the app is now in daily mode.
    SettingsChanged(Status),
    /// A command has changed the reader's interests, style or habits.
    ReaderChanged,
    SessionLoaded(Arc<SessionConfig>),
    /// A recorded conversation, to continue.
    Resumed(Arc<SessionConfig>, Log),
    /// What a comparison is doing: taking its snapshot of the wire, or running a session.
    ComparisonProgress(String),
    Compared(Result<(), String>),
    /// The file that `replay --follow` shows has changed: its run as it now stands, or why it can't be read.
    Followed(Result<Log, String>),
    /// A handout was saved here.
    Exported(std::path::PathBuf),
    /// A message for the chat.
    Notice(String),
    Reader(ReaderMsg),
    Lesson(LessonMsg),
}

/// The result of a `ReaderTask`.
pub enum ReaderMsg {
    Front(FrontPage),
    Page(Box<ReaderPage>),
    /// The page of the reading list's sources, and the links that have been read.
    List(Box<ReaderPage>, Vec<String>),
    /// The models are connected, and this is their label.
    Connected(String),
    /// The log of the run that is making the paper.
    Printing(TabId, Log),
    Printed(Result<Arc<Edition>, String>),
    /// `/init` is done, and these lines say what it did.
    SetUp(Vec<String>),
    Notice(String),
}

/// What the reader screen opens on.
pub struct FrontPage {
    pub paper: Option<Arc<Edition>>,
    pub is_current: bool,
    pub failure: Option<String>,
    pub starred: HashSet<String>,
    pub read: HashSet<String>,
}

/// The result of a `LessonTask`.
#[expect(clippy::large_enum_variant, reason = "a lesson sends a few of these")]
pub enum LessonMsg {
    Listed(Vec<Lesson>, LessonProgress),
    Opened { lesson: Arc<Lesson>, step: usize, own: (Status, ModelKind), config: Arc<Config> },
    RunEnded(Log, Result<(), String>),
    Failed(String),
}
