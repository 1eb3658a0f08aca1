//! Where stories come from: Hacker News, feeds and web search, live or saved as a wire.

pub mod feeds;
mod hn;
pub mod listing;
mod progress;
mod wire;

pub use hn::{Comment, HnList};
pub use listing::summarize_failures;
pub use progress::ProgressCallback;
pub use wire::{Wire, check_free};
