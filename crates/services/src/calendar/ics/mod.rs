//! iCalendar (`.ics`, RFC 5545) files: parsing, expanding recurring events, and editing.

mod block;
mod document;
mod edit;
mod series;
mod skip;
#[cfg(test)]
mod tests;
mod time;
mod zones;

pub use document::{Ics, join_split_characters};
pub use edit::{EMPTY, new_id};
