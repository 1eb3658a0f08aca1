//! Writes summaries and editorials with a model, and by extraction when the model fails.

mod editorial;
pub mod fallback;
pub mod generate;
pub mod judging;
pub mod prompts;

pub use editorial::EVERYDAY;
