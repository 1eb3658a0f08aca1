//! The terminal app. An input goes in, `update` changes the `state` and returns effects, and `view` draws the state.
//!
//! `update` and `view` both import `state` and the tables in `keys`, and never each other. Effects are plain values,
//! which the root crate's `src/tui/` runs, so all but `terminal` can be tested with key presses and snapshots.

pub mod keys;
pub mod privacy;
pub mod state;
pub mod terminal;
mod update;
pub mod view;
