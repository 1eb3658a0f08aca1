//! `copydesk replay`: a recorded run, in the same panes. It needs no network, key or embedding model.

use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::config::Config;
use crate::trace::{self, Log};
use crate::tui::{self, Opening};

#[derive(clap::Args)]
pub struct Args {
    /// A trace file; the latest recording, if left out
    trace: Option<PathBuf>,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let latest = || trace::file::recorded(&config.traces()).into_iter().next();
    let path = args.trace.or_else(latest).context("no run has been recorded yet; `copydesk compare` makes three")?;
    tui::run(Opening::Replay(Log::resume(trace::file::read(&path)?), config)).await
}
