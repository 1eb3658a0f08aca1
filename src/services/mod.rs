//! Clients for outside services, in plain async Rust. They know nothing of MCP: the servers are thin faces over them.

pub mod calendar;
#[cfg(test)]
mod fake;
pub mod github;
pub mod headlines;
mod notices;
pub mod search;
mod service;
pub mod weather;

pub use notices::notices;
