//! Wires a session together: its config, its MCP servers, the host, the models, the agent and the event log.
//! Start at `session.rs`. This is the only layer that knows both the host and our servers.

mod approval;
mod compare;
mod dispatch;
mod fork;
#[cfg(test)]
pub mod harness;
mod lessons;
mod models;
mod paper_edit;
mod paper_goal;
mod person;
mod recordings;
mod registry;
mod restore;
mod scratch;
mod server_status;
mod session;
mod shared;
mod signals;
mod story_qa;
mod subprocess;
mod switches;
#[cfg(test)]
mod tests;

pub use approval::{AutoAccept, AutoCancel, Elicitor};
pub use compare::dry_run_peak;
pub use models::Models;
pub use recordings::conversations;
pub use registry::{BUILTIN_SERVERS, ServerRegistry};
pub use scratch::ScratchFolder;
pub use session::Session;
pub use shared::Runtime;
pub use signals::stop_signal;
