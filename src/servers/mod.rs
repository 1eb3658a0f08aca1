//! Our MCP servers: thin faces over the newsroom. A description is paid for on every turn, so each is short;
//! a result is compact text; and a failure says how to recover.

pub mod analyst;
pub mod assistant;
pub mod basic;
mod bureau;
pub mod calendar;
mod deputy;
pub mod info;
mod interests;
pub mod preferences;
mod press;
pub mod reviewer;
pub mod smart;
#[cfg(test)]
mod tests;
mod workflows;

pub use bureau::*;
pub use deputy::*;
pub use workflows::{MAX_STORIES, USUAL_STORIES, to_list};
