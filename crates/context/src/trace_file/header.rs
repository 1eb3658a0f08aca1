//! The first line of a trace, which gives its format, and what else its beginning tells of it.

use serde_json::{Value, json};

/// Rises when an older copydesk would misread a trace, which it then refuses. `older` reads the earlier ones.
pub const FORMAT: u64 = 3;
/// Rises when a field or an event is added, which an older copydesk can skip.
pub const MINOR: u64 = 1;

pub fn header() -> String {
    json!({"copydesk_trace": FORMAT, "minor": MINOR}).to_string() + "\n"
}

/// The format of the trace that `text` begins, if it is one.
pub fn format_of(text: &str) -> Option<u64> {
    let line = text.trim_start().lines().next().filter(|line| line.len() < 1_000)?;
    serde_json::from_str::<Value>(line).ok()?["copydesk_trace"].as_u64()
}

/// Whether `text` begins a trace of another agent's run, as the proxy records them.
pub fn is_recording(text: &str) -> bool {
    let mut events = text.lines().skip(1).filter_map(|line| serde_json::from_str::<Value>(line).ok());
    let is_ours = |event: Value| event["event"] == "run" && event["imported"].is_null();
    // A long first message may have been cut off the text, but our own runs begin with short ones.
    format_of(text).is_some() && !events.any(is_ours)
}
