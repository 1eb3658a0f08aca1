//! Every conversation is recorded, so that it can be replayed or taken up again.

use std::path::PathBuf;

use super::Sitting;
use crate::trace::{self, Log, What};
use crate::types::text::first_words;

const LISTED: usize = 9;

impl Sitting {
    /// Records a log as it grows. If it can't be, the run goes on and its chat says so.
    pub fn record(&self, log: &Log, session: &str) {
        if let Err(error) = trace::file::record(log, &self.room.config.traces(), session) {
            log.span("agent").say(format!("This run is not recorded: {error:#}"));
        }
    }
}

/// The latest conversations on this sitting's wire, each with a line that says what it was.
pub fn conversations(sitting: &Sitting) -> Vec<(PathBuf, String)> {
    let describe = |path: PathBuf| {
        let events = trace::file::read(&path).ok()?;
        let mut runs =
            events.iter().filter_map(|event| if let What::Run(run) = &event.what { Some(run) } else { None });
        let last = runs.next_back().filter(|run| run.wire == sitting.room.wire.name())?;
        let when = jiff::ZonedDateTime::try_from(path.metadata().ok()?.modified().ok()?).ok()?;
        let words = format!("{}, {}: {}", when.strftime("%a %-d %b %H:%M"), last.title, first_words(&last.typed, 10));
        Some((path, words))
    };
    trace::file::recorded(&sitting.room.config.traces()).into_iter().filter_map(describe).take(LISTED).collect()
}
