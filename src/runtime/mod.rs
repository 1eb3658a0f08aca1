//! Wires a session together: its config, its MCP servers, the host, the models, the agent and the event log.
//! Start at `session.rs`. This is the only layer that knows both the host and our servers.

mod approval;
mod compare;
mod dispatch;
mod fork;
mod hand_in;
#[cfg(test)]
pub mod harness;
mod lessons;
mod models;
mod own_programs;
mod paper_edit;
mod paper_goal;
mod person;
mod program_model;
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
mod wire_server;

pub use approval::{AutoAccept, AutoCancel, Elicitor};
pub use compare::dry_run_peak;
pub use models::Models;
pub use own_programs::OWN_PROGRAMS;
pub use paper_goal::draft_of_this_run;
pub use program_model::{MAX_OUTPUT, last_lines, read_limited};
pub use recordings::conversations;
pub use registry::{BUILTIN_SERVERS, ServerRegistry};
pub use scratch::ScratchFolder;
pub use session::Session;
pub use shared::Runtime;
pub use signals::stop_signal;
pub use wire_server::{WireServer, item_id};
