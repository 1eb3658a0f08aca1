//! `local`: SmolLM3-3B, a language model that runs on this machine and needs no key.
//!
//! `model` is the app's side, and `process` looks after the child process in which `engine` runs the `transformer`.
//! `weights` fetches the model's file.

mod engine;
mod gguf;
mod model;
mod process;
mod protocol;
#[cfg(test)]
mod tiny;
mod transformer;
mod weights;

pub use engine::run_engine;
pub use model::{ENGINE_COMMAND, LocalModel, ModelFile, Speed};
