//! Everything that a key or a slash command can ask for. `update` carries it out.

use crossterm::event::KeyEvent;

/// What a binding does. The open form, the prompt or the screen is offered it first, and then the app as a whole.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    // Each screen gives these its own meaning, so a new screen seldom needs a new action.
    Select,
    Toggle,
    Close,
    /// By this many rows, or to an end with `isize::MIN` or `isize::MAX`.
    Scroll(isize),
    Page(isize),
    Sideways(isize),
    /// The choice at this index.
    Pick(usize),

    /// Passes the key to the text field that has the focus.
    Type(KeyEvent),
    ClearLine,
    NewLine,
    Complete,
    /// Opens the prompt on a slash.
    StartCommand,
    Accept,
    Decline,
    Search,
    UnfoldAll,

    /// Hands what was typed to the tab's session, as a `UserCommand`.
    RunInSession,
    Open,
    Session,
    /// The tab of this shipped session, whatever has been switched on in it.
    SessionTab(&'static str),
    NextTab(isize),
    Fork,
    /// Takes the model's place.
    BeModel,
    HandBack,
    /// Gives a tool its next fault.
    Fault,
    Export,
    RemoveStory,
    MoveStory(isize),
    AddStory,
    Compare,
    CompareAgain,
    Servers,
    Model,
    New,
    Resume,
    Init,
    Wire,
    Workshop,
    Today,
    Teach,
    Step,
    Back,
    Next,
    Play,
    Rewind,
    Skip,
    Pace,
    Faster,
    Slower,
    Inspect,
    Audit,
    NextPane(isize),
    Zoom,
    Copy,
    Mouse,
    Theme,
    Private,
    Help,
    Cancel,
    /// Cancels or, with nothing to cancel, quits.
    Interrupt,
    Suspend,
    Quit,

    Reader(ReaderAction),
    Lesson(LessonAction),
}

/// What only the reader screen can do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReaderAction {
    Ask,
    Comments,
    Why,
    Earlier,
    Star,
    Mark,
    More,
    Less,
    List,
    MarkAll,
    Unread,
    NextUnread,
    Reload,
    Undo,
    Link,
    Rules,
    LeftOut,
    Restore,
    Unchosen,
    Starred,
    Editions,
    Find,
    Feeds,
    Mail,
    Again,
    Panes,
}

/// What only a lesson can do. Any other action goes to its replay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LessonAction {
    Next,
    /// By this many steps, or to an end.
    Move(isize),
    /// Back to what the step shows.
    Return,
    Notes,
    Keys,
    Contents,
    List,
    FallBack,
    Contrast,
    Leave,
}
