//! The parts of lesson mode's state. `LessonState` itself is in `app.rs`, since it and `App` contain each other.

use std::ops::Range;
use std::time::Instant;

use copydesk_lesson::{Lesson, StepView};

/// The list of lessons.
pub struct LessonMenu {
    /// Each lesson, and how far the student is in it.
    pub lessons: Vec<(Lesson, String)>,
    pub cursor: usize,
}

/// Whether the current step can be shown yet.
pub enum StepState {
    Waiting,
    Ready(Box<StepView>),
    Failed(String),
}

/// A box over the step.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Overlay {
    None,
    Notes,
    Keys,
    Contents(usize),
}

/// What a lesson's runs are made with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RunSource {
    /// The workshop's wire, and the user's models.
    Own,
    /// The sample wire and the built-in editor, which need nothing from outside.
    Fallback,
}

/// The events that are being played on the way to a step's moment.
pub struct Playback {
    pub events: Range<usize>,
    pub began: Option<Instant>,
}
