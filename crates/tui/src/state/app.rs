//! The app's state. What the panes show is in each tab's `Player`; the rest is where the user is looking.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use copydesk_context::{Job, Log, TraceState};
use copydesk_lesson::{FinishedRuns, Lesson, ModelKind, StepView};
use copydesk_memory::EmbedState;
use copydesk_platform::Shipped;
use copydesk_session::SessionConfig;
use ratatui::layout::{Position, Rect};

use super::audit::AuditScreen;
use super::effect::{Effect, LessonTask};
use super::fork::ForkEditor;
use super::form::{FormOwner, OpenForm};
use super::inspector::Inspector;
use super::lesson::{LessonMenu, Overlay, Playback, RunSource, StepState};
use super::player::Player;
use super::prompt::Prompt;
use super::reader::ReaderState;
use super::scroll::Scroll;
use super::status::Status;
use super::tab::{NO_TAB, Pane, Tab, TabId};
use super::theme::{Background, Theme};
use crate::privacy::Redactor;

/// The whole state of the terminal app.
pub struct App {
    pub status: Status,
    pub shipped: Shipped,
    pub embedding: EmbedState,
    pub theme: Theme,
    pub background: Background,
    /// How long a run takes to reveal.
    pub pace: Duration,
    /// A recording is being shown, so nothing can be run.
    pub replaying: bool,
    /// The recording comes to a paper, so its pane is there from the first step.
    pub recording_has_paper: bool,

    pub tabs: Vec<Tab>,
    pub current: usize,
    /// The other mode's tabs, kept for when the user switches back.
    pub other_mode_tabs: Vec<Tab>,
    pub comparison: Option<Comparison>,

    pub reader: ReaderState,
    /// The lesson that was left, kept so that `/teach` goes back to it.
    pub suspended_lesson: Option<Box<LessonState>>,
    pub privacy: Privacy,

    pub screen: Screen,
    pub focus: Pane,
    pub zoomed: bool,
    /// Keys go to the prompt, not to the command table.
    pub typing: bool,
    pub prompt: Prompt,
    pub forms: Vec<OpenForm>,
    /// A line in the footer, until the next key.
    pub toast: Option<String>,
    pub mouse: bool,
    /// Where each pane was last drawn.
    pub areas: Vec<(Pane, Rect)>,
    /// Where each cell of the meter's map was last drawn, and its block.
    pub map_cells: Vec<(Position, usize)>,

    /// What the current update has asked for so far.
    pub(crate) effects: Vec<Effect>,
    pub(crate) last_tab: TabId,
}

/// What fills the space between the title bar and the footer.
pub enum Screen {
    Panes,
    /// The daily paper. Its state outlasts a visit to the panes, so `App::reader` holds it.
    Reader,
    Comparison {
        page: usize,
        scroll: Scroll,
    },
    Inspector(Box<Inspector>),
    Servers {
        cursor: usize,
        scroll: Scroll,
    },
    Audit(Box<AuditScreen>),
    /// The user is in the model's place. The tab holds the state.
    Turn,
    ForkEditor(Box<ForkEditor>),
    Help(Scroll),
    Lesson(LessonScreen),
}

/// One job, run under several sessions on the same stories.
#[derive(Default)]
pub struct Comparison {
    pub runs: Vec<(Arc<SessionConfig>, Player)>,
    /// What it is doing, until it is done.
    pub working: Option<String>,
    pub failure: Option<String>,
    /// The sessions of the open tabs when it was made. It is run again once one of those is edited, or another opened.
    pub tabs: Vec<Arc<SessionConfig>>,
    /// The model, the wire, the reader's profile or another setting has changed since.
    pub is_stale: bool,
    /// The user's own task. With none, each session makes a paper.
    pub job: Option<Job>,
    /// The runs are an original and its fork, and the first page has them side by side.
    pub is_fork: bool,
}

impl Comparison {
    /// Whether it was made while just these sessions were open, as they now stand.
    pub fn is_for(&self, tabs: &[Arc<SessionConfig>]) -> bool {
        self.tabs.iter().map(Arc::as_ptr).eq(tabs.iter().map(Arc::as_ptr))
    }
}

pub const COMPARISON_PAGES: [&str; 4] = ["Totals", "Growth", "Cache", "Papers"];

/// What `/private` hides.
#[derive(Default)]
pub struct Privacy {
    pub enabled: bool,
    pub redactor: Option<Redactor>,
    /// Lessons use the sample reader, so there an interest that the user happens to share is left visible.
    pub in_lessons: Option<Redactor>,
    /// The redactors are up to date. A command may change the reader's interests, so each one that ends clears this.
    pub current: bool,
}

/// The two screens of lesson mode.
pub enum LessonScreen {
    Menu(LessonMenu),
    Step(Box<LessonState>),
}

/// An open lesson, and the runs that have been made for it so far.
pub struct LessonState {
    pub lesson: Arc<Lesson>,
    pub step: usize,
    pub step_state: StepState,
    /// A second app, which only replays the lesson's runs. So a student can move about in every pane, and the user's
    /// own tabs are untouched.
    pub replay: App,
    /// The student has moved away from what the step shows.
    pub exploring: bool,
    pub overlay: Overlay,
    /// What the student predicted, by step.
    pub guesses: HashMap<usize, usize>,
    pub source: RunSource,
    /// The wire and the models that the user chose.
    pub(crate) own: (Status, ModelKind),
    pub(crate) finished: FinishedRuns,
    /// The runs that were asked for and have not finished: under way, or failed for this reason.
    pub(crate) pending: HashMap<String, (Log, Option<String>)>,
    pub(crate) playback: Option<Playback>,
    /// What the current update has asked for so far.
    pub(crate) tasks: Vec<LessonTask>,
}

impl App {
    pub fn tab(&self) -> &Tab {
        &self.tabs[self.current]
    }

    pub fn tab_mut(&mut self) -> &mut Tab {
        &mut self.tabs[self.current]
    }

    pub fn trace(&self) -> &TraceState {
        &self.tab().player.trace
    }

    /// False in a session for other work, such as the assistant.
    pub fn has_paper(&self) -> bool {
        self.recording_has_paper || self.tab().session_config.makes_paper() || self.trace().artifact.is_some()
    }

    /// The form to show: one for this tab, once the cursor has reached the moment that it was asked.
    pub fn form_index(&self) -> Option<usize> {
        self.forms.iter().position(|form| match form.owner {
            _ if matches!(self.screen, Screen::Lesson(_)) => false,
            FormOwner::Server(NO_TAB, _) => true,
            FormOwner::Server(tab, span) => tab == self.tab().id && self.trace().node(span).is_some(),
            FormOwner::Reply(tab, _) => tab == self.tab().id,
            FormOwner::Manual { .. } | FormOwner::Race(_) | FormOwner::Fork(_) => true,
        })
    }

    /// The screen that help and the like go back to.
    pub fn home(&self) -> Screen {
        if self.reader.in_front { Screen::Reader } else { Screen::Panes }
    }

    pub fn is_reading(&self) -> bool {
        matches!(self.screen, Screen::Reader)
    }

    /// The lesson that is on the screen, or else the one that was left.
    pub fn lesson_mut(&mut self) -> Option<&mut LessonState> {
        match &mut self.screen {
            Screen::Lesson(LessonScreen::Step(state)) => Some(state),
            _ => self.suspended_lesson.as_deref_mut(),
        }
    }
}

impl LessonState {
    pub fn page(&self) -> Option<&StepView> {
        if let StepState::Ready(page) = &self.step_state { Some(page) } else { None }
    }

    /// The wire and the model that the runs are made with.
    pub fn setting(&self) -> (&str, &str) {
        match self.source {
            RunSource::Own => (&self.own.0.wire, &self.own.0.model),
            RunSource::Fallback => ("sample", self.own.0.fallback.shown()),
        }
    }

    pub fn can_fall_back(&self) -> bool {
        self.setting() != ("sample", self.own.0.fallback.shown())
    }

    /// The replay is covered by the step's slide, frames or form.
    pub fn shows_slide(&self) -> bool {
        use copydesk_lesson::StepDisplay::{Form, Frame, Frames, Slide};
        !self.exploring && self.page().is_some_and(|page| matches!(page.show, Slide | Frames | Frame(_) | Form))
    }

    /// How many answers the step's question has, if it asks one.
    pub fn choices(&self) -> usize {
        self.page().and_then(|page| page.question.as_ref()).map_or(0, |question| question.choices.len())
    }

    pub fn has_run(&self) -> bool {
        self.page().is_none_or(|page| !page.runs.is_empty())
    }

    pub fn is_searching(&self) -> bool {
        matches!(&self.replay.screen, Screen::Inspector(inspector) if inspector.typing)
    }
}
