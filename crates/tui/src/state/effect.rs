//! What the app asks the outside world to do. Effects are plain values, so a test can check them without running them.

use std::sync::Arc;

use copydesk_context::{ElicitationResult, Job, Log, Message, SpanId};
use copydesk_lesson::{Lesson, RunSpec};
use copydesk_paper::{Article, Edition, Preference};
use copydesk_session::{DisabledTools, Fork, SessionConfig, UserCommand};
use url::Url;

use super::lesson::RunSource;
use super::tab::TabId;

/// A side effect that `App::update` asks for.
pub enum Effect {
    Quit,
    /// Hands the terminal to the shell, until `fg`.
    Suspend,
    /// `label` names the text in the message that says what came of it.
    Copy {
        text: String,
        label: String,
    },
    /// Opens the address in the browser.
    Open(Url),
    CaptureMouse(bool),
    Task(Task),
}

/// Work that runs in the background, and whose result comes back as an `Input`.
pub enum Task {
    Run(RunRequest),
    /// Goes on with a fork, in the tab whose log holds its first events.
    Fork(TabId, Log, Box<Fork>),
    /// The user's reply in the model's place. With none, they hand back.
    Reply(TabId, Option<Message>),
    /// Saves these runs as a handout.
    Export {
        runs: Vec<(String, Log)>,
        job: Option<Job>,
        is_fork: bool,
    },
    Cancel(TabId),
    /// The user's answer to an elicitation.
    Answer(TabId, SpanId, ElicitationResult),
    Compare(Vec<(Arc<SessionConfig>, Log)>, Option<Job>),
    CancelComparison,
    SwitchModel(String),
    /// Switches to the workshop, on this wire or on the one that it last had.
    Workshop(Option<String>),
    /// Switches to daily mode.
    Today,
    /// Starts using the settings that `/init` saved.
    ApplySetup,
    LoadSession(String),
    /// Lists recorded conversations, or reopens the one with this number.
    Resume(Option<usize>),
    Reader(ReaderTask),
    Lesson(LessonTask),
}

/// A command to run in a tab's conversation.
pub struct RunRequest {
    pub tab: TabId,
    pub session_config: Arc<SessionConfig>,
    pub log: Log,
    pub disabled_tools: DisabledTools,
    /// What the chat shows as the user's line.
    pub typed: String,
    pub command: UserCommand,
}

/// A task for the reader screen.
pub enum ReaderTask {
    /// Connects the configured models.
    Connect,
    /// With `true`, a paper is made even if this edition period has one.
    Print(TabId, Arc<SessionConfig>, bool),
    Mail(Arc<Edition>),
    Init,
    Comments(Box<Article>),
    Front,
    Text(Box<Article>),
    /// The story at this address.
    Earlier(String),
    /// Fetches the reading list, and shows its sources or, with `true`, all that is unread.
    List(bool),
    Rules,
    /// Shows the rules that these words propose, and stores them if the reader agrees.
    Propose(String),
    /// Opens a habit's rules in a form. One with no words is new.
    EditRule(Preference),
    LeftOut,
    Restore(String),
    /// Marks the entries at these links read, or unread.
    MarkLinks(Vec<String>, bool),
    Unchosen,
    Starred,
    Editions,
    Find(String),
    Feeds,
    Star(String, bool),
    Prefer(Preference),
    DismissFailure,
}

/// A task for lesson mode.
pub enum LessonTask {
    List,
    Open(String),
    Run(Arc<RunSpec>, Log, RunSource),
    /// Cancels every run that was asked for.
    Stop,
    /// Saves the step that the student has reached.
    Remember(Arc<Lesson>, usize),
    /// Leaves the speaker notes where `teach --presenter` finds them.
    ShareNotes(String),
}
