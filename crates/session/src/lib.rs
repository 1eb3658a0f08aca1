//! What the user asks of a session: its `session.toml`, typed commands, switches and forks. Nothing here runs one.

mod command;
mod config;
mod disabled_tools;
mod fault;
mod fork;
mod setup;

pub use command::{PaperEdit, UserCommand, WORKFLOWS};
pub use config::SessionConfig;
pub use disabled_tools::DisabledTools;
pub use fault::Fault;
pub use fork::{Fork, ForkChanges, offered_tools};
pub use setup::RunSetup;
