//! The event log. Every pane, figure, replay and export is a function of these events and a cursor.

mod dollars;
mod event;
pub mod file;
mod findings;
mod inspect;
mod ledger;
mod log;
mod node;
mod scene;

pub use dollars::*;
pub use event::*;
pub use findings::*;
pub use inspect::*;
pub use ledger::*;
pub use log::*;
pub use node::*;
pub use scene::*;
