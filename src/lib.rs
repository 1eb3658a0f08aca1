//! copydesk: an MCP agent builds a newspaper while you watch what its context costs.
#![allow(dead_code, unused_imports)]

mod agent;
mod bench;
mod cli;
mod config;
mod desk;
mod editor;
mod mcp;
mod memory;
mod model;
mod net;
mod news;
mod paper;
mod servers;
mod services;
mod trace;
mod tui;
mod types;

#[doc(hidden)]
pub use bench::bench;

/// Runs the command line.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
