//! The built-in editor.

pub mod assignment;
mod beats;
mod editorial;
pub mod habits;
mod summarise;
mod themes;
pub mod writer;

pub use summarise::summarise;
pub use themes::{Theme, themes};
