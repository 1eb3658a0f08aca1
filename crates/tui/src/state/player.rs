//! A cursor over an event log. Watching live, stepping and replaying all move this one cursor.

use std::sync::Arc;
use std::time::{Duration, Instant};

use copydesk_context::{Caller, Event, EventKind, Log, TraceState};

use crate::privacy::{EventRedactor, Redactor};

/// A run is paced as if it weighed at least this much, so that a short one isn't drawn out.
const USUAL_WEIGHT: f32 = 28.0;

/// A log, a position in it, and the state at that position.
#[derive(Default)]
pub struct Player {
    pub log: Log,
    /// The events before the cursor, folded.
    pub trace: TraceState,
    pub mode: PlayMode,
    events: Vec<Arc<Event>>,
    /// The index of each event that stepping stops at.
    steps: Vec<usize>,
    cursor: usize,
    due: Option<Instant>,
    event_redactor: EventRedactor,
}

/// How the cursor advances.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum PlayMode {
    /// Events show as they happen.
    #[default]
    Live,
    /// Events are revealed slowly enough for an audience to follow. The times shown stay real.
    Paced,
    Paused,
}

impl Player {
    pub fn new(log: Log, mode: PlayMode) -> Self {
        let mut player = Self { log, mode, ..Self::default() };
        player.read_new_events();
        player
    }

    /// Reveals what is due, and says when more will be. `pace` is how long a whole run should take.
    pub fn tick(&mut self, now: Instant, pace: Duration) -> Option<Instant> {
        self.read_new_events();
        match self.mode {
            PlayMode::Paused => {}
            PlayMode::Live => self.seek(self.events.len()),
            PlayMode::Paced => {
                let unit = pace.div_f32(self.run_weight().max(USUAL_WEIGHT));
                while self.is_behind() && self.due.is_none_or(|due| due <= now) {
                    self.due = Some(now + unit.mul_f32(weight(&self.events[self.cursor])));
                    self.seek(self.cursor + 1);
                }
            }
        }
        self.due.filter(|_| self.mode == PlayMode::Paced && self.is_behind())
    }

    pub fn is_behind(&self) -> bool {
        self.cursor < self.events.len()
    }

    /// Shows the log as it stood after `cursor` events.
    pub fn seek(&mut self, cursor: usize) {
        let cursor = cursor.min(self.events.len());
        if cursor < self.cursor {
            self.start_over(self.event_redactor.redactor.clone());
        }
        self.events[self.cursor..cursor].iter().for_each(|event| self.trace.apply(&self.event_redactor.pass(event)));
        self.cursor = cursor;
    }

    /// Shows the same moment, with another redactor.
    pub fn redact_with(&mut self, redactor: Option<&Redactor>) {
        if self.event_redactor.redactor.as_ref() != redactor {
            let cursor = self.cursor;
            self.start_over(redactor.cloned());
            self.seek(cursor);
        }
    }

    /// Shows a later state of the same run, from the same position.
    pub fn replace_log(&mut self, log: Log) {
        let cursor = self.cursor;
        self.start_over(self.event_redactor.redactor.clone());
        self.log = log;
        self.events.clear();
        self.steps.clear();
        self.read_new_events();
        self.seek(cursor);
    }

    fn start_over(&mut self, redactor: Option<Redactor>) {
        self.trace = TraceState::default();
        self.cursor = 0;
        self.event_redactor = EventRedactor::new(redactor);
    }

    pub fn step(&mut self) {
        self.pause_after(|event| event.kind.is_step());
    }

    pub fn step_back(&mut self) {
        let previous = self.position().0.checked_sub(2);
        self.mode = PlayMode::Paused;
        self.seek(previous.map_or(0, |step| self.steps[step] + 1));
    }

    /// Goes on to the next point of interest: a request to an agent, an elicitation, a note, a failure or a new draft.
    pub fn next_point(&mut self) {
        self.pause_after(|event| match &event.kind {
            EventKind::ModelRequest { caller, .. } => *caller != Caller::Sampling,
            EventKind::ToolResult { failed, artifact, .. } => *failed || artifact.is_some(),
            EventKind::Elicitation(_)
            | EventKind::Note { .. }
            | EventKind::ModelFailed { .. }
            | EventKind::RunEnded { .. } => true,
            _ => false,
        });
    }

    /// Pauses just after a step, which is counted from 1.
    pub fn go_to_step(&mut self, step: usize) {
        self.mode = PlayMode::Paused;
        self.seek(self.steps.get(step.saturating_sub(1)).map_or(self.events.len(), |at| at + 1));
    }

    pub fn rewind(&mut self) {
        self.seek(0);
        self.step();
    }

    pub fn skip_to_end(&mut self) {
        self.read_new_events();
        self.mode = PlayMode::Live;
        self.seek(self.events.len());
    }

    /// The step that is shown, and how many there are.
    pub fn position(&self) -> (usize, usize) {
        (self.steps.partition_point(|at| *at < self.cursor), self.steps.len())
    }

    fn read_new_events(&mut self) {
        for event in self.log.events_from(self.events.len()) {
            self.steps.extend(event.kind.is_step().then_some(self.events.len()));
            self.events.push(event);
        }
    }

    fn pause_after(&mut self, stops: impl Fn(&Event) -> bool) {
        self.mode = PlayMode::Paused;
        let next = (self.cursor..self.events.len()).find(|at| stops(&self.events[*at]));
        self.seek(next.map_or(self.events.len(), |at| at + 1));
    }

    fn run_weight(&self) -> f32 {
        let latest_run =
            self.events.iter().rposition(|event| matches!(event.kind, EventKind::RunStarted(_))).unwrap_or(0);
        self.events[latest_run..].iter().map(|event| weight(event)).sum()
    }
}

/// How long an event stays on the screen when paced, in shares of a run.
fn weight(event: &Event) -> f32 {
    match &event.kind {
        EventKind::ModelRequest { caller: Caller::Sampling, .. } => 0.3,
        EventKind::ModelRequest { .. } | EventKind::ToolResult { .. } | EventKind::Note { .. } => 1.0,
        EventKind::ModelResponse { .. } | EventKind::ToolCall { .. } | EventKind::RunStarted(_) => 0.4,
        EventKind::Progress { .. } => 0.12,
        _ => 0.0,
    }
}
