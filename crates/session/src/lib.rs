//! What the user asks of a session: its `session.toml`, typed commands, and tools switched off. Nothing here runs one.

mod command;
mod config;
mod disabled_tools;

pub use command::{UserCommand, WORKFLOWS};
pub use config::SessionConfig;
pub use disabled_tools::DisabledTools;
