//! Everything that the app knows, and the plain values that go in (`Input`) and come out (`Effect`).

mod app;
mod audit;
mod effect;
mod form;
mod input;
mod inspector;
mod layout_cache;
mod lesson;
mod player;
mod prompt;
mod reader;
mod reader_page;
mod scroll;
mod status;
mod tab;
mod theme;
mod trace_rows;

pub use app::{App, COMPARISON_PAGES, Comparison, LessonScreen, LessonState, Privacy, Screen};
pub use audit::{AuditScreen, AuditView};
pub use effect::{Effect, LessonTask, ReaderTask, RunRequest, Task};
pub use form::{BUTTONS, FormField, FormOwner, OpenForm};
pub use input::{FrontPage, Input, LessonMsg, ReaderMsg};
pub use inspector::{Inspector, InspectorRow};
pub use layout_cache::{ChatRows, PaperRows, ReaderRows, StoryMarks};
pub use lesson::{LessonMenu, Overlay, Playback, RunSource, StepState};
pub use player::{PlayMode, Player};
pub use prompt::Prompt;
pub use reader::ReaderState;
pub use reader_page::{PageContent, PageItem, ReaderPage, SourceItem};
pub use scroll::{Scroll, turned};
pub use status::Status;
pub use tab::{NO_TAB, PANES, Pane, Tab, TabId, TabView, TraceRow};
pub use theme::Theme;
pub use trace_rows::{is_open, is_sample, trace_rows};
