//! A run of a lesson that has ended: its events, for anchors to point into, and its figures, for placeholders.

use std::sync::Arc;

use copydesk_context::{Event, Log, TraceState};
use copydesk_session::SessionConfig;
use serde_json::Value;

use super::anchor::{Anchor, EventIndex};
use super::placeholders::of_run;

/// A run that has ended.
pub struct FinishedRun {
    pub log: Log,
    events: Vec<Arc<Event>>,
    pub trace: TraceState,
    pub(super) figures: Value,
}

impl FinishedRun {
    pub fn of(log: Log, session_config: &SessionConfig) -> Self {
        let events = log.events_from(0);
        let trace = TraceState::of(&events);
        Self { figures: of_run(&trace, session_config), log, events, trace }
    }

    /// Where the anchor's event is in this run, if it happened.
    pub(super) fn find(&self, anchor: &Anchor) -> Option<EventIndex> {
        anchor.find(&self.events, &self.trace.nodes)
    }

    /// The state of the panes just after this event.
    pub fn trace_at(&self, moment: EventIndex) -> TraceState {
        TraceState::of(&self.events[..moment.cursor])
    }
}
