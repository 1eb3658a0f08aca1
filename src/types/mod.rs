//! Plain data that every floor shares. Nothing here does I/O.

mod chat;
mod clock;
mod edition;
mod form;
mod reader;
mod story;
pub mod text;

pub use chat::*;
pub use clock::*;
pub use edition::*;
pub use form::*;
pub use reader::*;
pub use story::*;
