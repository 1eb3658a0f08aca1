//! copydesk: an MCP agent builds a newspaper while you watch what its context costs.
//!
//! Start at `examples/minimal_agent.rs`; then `agent`, the real loop; then `servers`, the tools.
//! `docs/architecture.md` has the map, and the rules that the modules keep.

mod agent;
mod cli;
mod daily;
mod export;
mod mail;
mod proxy;
mod runtime;
mod servers;
mod shipped;
mod tui;

use std::path::Path;
use std::process::{Command, ExitCode};
use std::time::Duration;

/// Runs the command line.
pub fn main() -> ExitCode {
    cli::main()
}

/// Runs `cargo bench` on `binary` with this process's arguments, keeping its archives in `cache`.
///
/// The benchmarks live in `benches/speed` and bring their own pseudo-terminal, so the last argument is not called.
#[doc(hidden)]
pub fn bench(binary: &Path, cache: &Path, _: fn(&Command) -> anyhow::Result<Duration>) -> anyhow::Result<()> {
    let manifest = Path::new(env!("CARGO_MANIFEST_DIR")).join("Cargo.toml");
    let mut cargo = Command::new("cargo");
    cargo.args(["bench", "--bench", "speed", "--manifest-path"]).arg(manifest);
    cargo.args(["--", "--binary"]).arg(binary).arg("--cache").arg(cache).args(std::env::args_os().skip(1));
    anyhow::ensure!(cargo.status()?.success(), "the benchmarks failed");
    Ok(())
}
