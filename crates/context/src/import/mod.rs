//! Reads other agents' histories into the event log, so that every pane, the handout and the audit work on them.
//!
//! There is one file for each format, and the format is told from the content, never from the file's name. Each gives
//! plain messages, and `writer` turns those into events.

mod anthropic;
mod api;
mod blocks;
mod body;
mod breakpoints;
mod chat_stream;
mod claude_code;
mod codex;
mod content;
mod entry;
mod fast_agent;
mod file;
mod folders;
mod history;
mod json_text;
mod openai_chat;
mod otel;
mod requests;
mod responses;
mod sub_agents;
#[cfg(test)]
mod tests;
mod threads;
mod transcript;
mod usage;
mod writer;

pub use api::Api;
pub use body::{Answer, Body};
pub use chat_stream::{ChatStream, Reasoning};
pub use file::{MAX_BYTES, NotARun, open, open_folder, size_on_disk};
pub use requests::{RequestLogger, Sent};
pub(crate) use writer::PROVIDER;
pub use writer::UNKNOWN_MODEL;

pub use crate::price::Prices;
