//! Our MCP servers: thin adapters over the crates below. A tool's description is paid for in every request, so each is
//! short. A result is compact text, and an error says how to recover.

pub mod analyst;
pub mod assistant;
pub mod basic;
pub mod calendar;
pub mod info;
mod interests;
mod judge;
pub mod preferences;
mod publish;
pub mod reviewer;
pub mod sample_tools;
mod sampling;
pub mod smart;
mod state;
#[cfg(test)]
mod tests;
mod wishes;
mod workflows;

pub use judge::with_judge;
pub use publish::heading;
pub use sampling::sample_own;
pub use state::{PublishPolicy, ServerState};
pub use workflows::candidate_count;
