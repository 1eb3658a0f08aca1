//! A cursor over a log. Watching live, stepping and replaying are all this one thing.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::desk::{Veil, Veiling};
use crate::trace::{Event, Log, Purpose, Scene, What};

/// A run is paced as if it weighed at least this much, so that a short one isn't drawn out.
const USUAL_WEIGHT: f32 = 28.0;

#[derive(Default)]
pub struct Player {
    pub log: Log,
    /// The events before the cursor, folded.
    pub scene: Scene,
    pub motion: Motion,
    events: Vec<Arc<Event>>,
    cursor: usize,
    due: Option<Instant>,
    veiling: Veiling,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Motion {
    /// Events show as they happen.
    #[default]
    Live,
    /// Events are revealed slowly enough for a room to follow. The times shown stay real.
    Paced,
    Paused,
}

impl Player {
    pub fn new(log: Log, motion: Motion) -> Self {
        Self { events: log.events_from(0), log, motion, ..Self::default() }
    }

    /// Reveals what is due, and says when more will be. `pace` is how long a whole run should take.
    pub fn tick(&mut self, now: Instant, pace: Duration) -> Option<Instant> {
        self.events.extend(self.log.events_from(self.events.len()));
        match self.motion {
            Motion::Paused => {}
            Motion::Live => self.seek(self.events.len()),
            Motion::Paced => {
                let unit = pace.div_f32(self.run_weight().max(USUAL_WEIGHT));
                while self.is_behind() && self.due.is_none_or(|due| due <= now) {
                    self.due = Some(now + unit.mul_f32(weight(&self.events[self.cursor])));
                    self.seek(self.cursor + 1);
                }
            }
        }
        self.due.filter(|_| self.motion == Motion::Paced && self.is_behind())
    }

    pub fn is_behind(&self) -> bool {
        self.cursor < self.events.len()
    }

    /// Shows the log as it stood after `cursor` events.
    pub fn seek(&mut self, cursor: usize) {
        let cursor = cursor.min(self.events.len());
        if cursor < self.cursor {
            self.start_over(self.veiling.veil.clone());
        }
        self.events[self.cursor..cursor].iter().for_each(|event| self.scene.apply(&self.veiling.pass(event)));
        self.cursor = cursor;
    }

    /// Shows the same moment, with other words hidden.
    pub fn veil_with(&mut self, veil: Option<&Veil>) {
        if self.veiling.veil.as_ref() != veil {
            let cursor = self.cursor;
            self.start_over(veil.cloned());
            self.seek(cursor);
        }
    }

    fn start_over(&mut self, veil: Option<Veil>) {
        (self.scene, self.cursor, self.veiling) = (Scene::default(), 0, Veiling::new(veil));
    }

    pub fn step(&mut self) {
        self.pause_after(|event| event.what.is_step());
    }

    pub fn step_back(&mut self) {
        let mut steps = (0..self.cursor).rev().filter(|at| self.events[*at].what.is_step());
        self.motion = Motion::Paused;
        self.seek(steps.nth(1).map_or(0, |at| at + 1));
    }

    /// Goes on to the next moment worth a word: a request to an agent, a question, a remark, a failure or a new page.
    pub fn next_point(&mut self) {
        self.pause_after(|event| match &event.what {
            What::Request { purpose, .. } => *purpose != Purpose::Sampling,
            What::Result { failed, galley, .. } => *failed || galley.is_some(),
            What::Form(_) | What::Note { .. } | What::Failed { .. } | What::End { .. } => true,
            _ => false,
        });
    }

    pub fn rewind(&mut self) {
        self.seek(0);
        self.step();
    }

    pub fn skip_to_end(&mut self) {
        self.events.extend(self.log.events_from(self.events.len()));
        self.motion = Motion::Live;
        self.seek(self.events.len());
    }

    /// The step that is shown, and how many there are.
    pub fn position(&self) -> (usize, usize) {
        let steps = |events: &[Arc<Event>]| events.iter().filter(|event| event.what.is_step()).count();
        (steps(&self.events[..self.cursor]), steps(&self.events))
    }

    fn pause_after(&mut self, stops: impl Fn(&Event) -> bool) {
        self.motion = Motion::Paused;
        let next = (self.cursor..self.events.len()).find(|at| stops(&self.events[*at]));
        self.seek(next.map_or(self.events.len(), |at| at + 1));
    }

    fn run_weight(&self) -> f32 {
        let latest_run = self.events.iter().rposition(|event| matches!(event.what, What::Run(_))).unwrap_or(0);
        self.events[latest_run..].iter().map(|event| weight(event)).sum()
    }
}

/// How long the eye should rest on an event, in shares of a run.
fn weight(event: &Event) -> f32 {
    match &event.what {
        What::Request { purpose: Purpose::Sampling, .. } => 0.3,
        What::Request { .. } | What::Result { .. } | What::Note { .. } => 1.0,
        What::Reply { .. } | What::Call { .. } | What::Run(_) => 0.4,
        What::Progress { .. } => 0.12,
        _ => 0.0,
    }
}
