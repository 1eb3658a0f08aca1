//! Clients for outside services, in plain async Rust. They know nothing of MCP: the servers are thin faces over them.

#[cfg(test)]
mod fake;
pub mod search;
mod service;
