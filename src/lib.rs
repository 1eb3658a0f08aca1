//! copydesk: an MCP agent builds a newspaper while you watch what its context costs.
//!
//! Start at `agent`, the one loop; then `model::meter`, where tokens are counted; then `servers`, the tools.
//! `docs/architecture.md` has the map, and the rules that the modules keep.

mod agent;
mod bench;
mod cli;
mod config;
mod desk;
mod editor;
mod lesson;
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
