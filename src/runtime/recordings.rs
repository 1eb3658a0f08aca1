//! Every conversation is recorded, so that it can be replayed or resumed.

use std::path::PathBuf;

use copydesk_context::trace_file::{self, Recorder};
use copydesk_context::{EventKind, Log, MAIN_AGENT};
use copydesk_platform::text::first_words;

use super::shared::Runtime;

const LISTED: usize = 9;

impl Runtime {
    /// Records a log as it grows. If it can't be, the run goes on and its chat says so.
    pub fn record(&self, log: &Log, session: &str) {
        let config = &self.backend.config;
        if let Err(error) = Recorder::in_folder(log, &config.traces(), session, config.env.secrets()) {
            log.span(MAIN_AGENT).say(format!("This run is not recorded: {error:#}"));
        }
    }
}

/// The latest conversations on this runtime's wire, each with a line that says what it was.
pub fn conversations(runtime: &Runtime) -> Vec<(PathBuf, String)> {
    let describe = |path: PathBuf| {
        let events = trace_file::read(&path).ok()?;
        let mut runs = events
            .iter()
            .filter_map(|event| if let EventKind::RunStarted(run) = &event.kind { Some(run) } else { None });
        let last = runs.next_back().filter(|run| run.wire == runtime.backend.wire.name())?;
        let when = jiff::ZonedDateTime::try_from(path.metadata().ok()?.modified().ok()?).ok()?;
        let words = format!("{}, {}: {}", when.strftime("%a %-d %b %H:%M"), last.title, first_words(&last.typed, 10));
        Some((path, words))
    };
    trace_file::recorded(&runtime.backend.config.traces()).into_iter().filter_map(describe).take(LISTED).collect()
}
