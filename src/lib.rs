//! copydesk: an MCP agent builds a newspaper while you watch what its context costs.
//!
//! Start at `examples/minimal_agent.rs`; then `agent`, the real loop; then `servers`, the tools.
//! `docs/architecture.md` has the map, and the rules that the modules keep.

mod agent;
mod cli;
mod course;
mod daily;
mod export;
mod gateway;
mod mail;
mod proxy;
mod runtime;
mod servers;
mod shipped;
mod tui;

/// Runs the command line.
pub fn main() -> std::process::ExitCode {
    cli::main()
}
