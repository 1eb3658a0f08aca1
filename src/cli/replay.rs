//! `copydesk replay`: a recorded run, ours or another agent's, in the same panes or as a handout. It needs no network,
//! key or embedding model.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use copydesk_context::import;
use copydesk_platform::Config;

use super::run_file;
use crate::export::handout;
use crate::tui;
use crate::tui::{GrowingFile, StartScreen};

#[derive(clap::Args)]
pub struct Args {
    /// A trace, or another agent's history; the latest recording, if left out
    trace: Option<PathBuf>,
    /// Write one self-contained page with the chart, the steps and the paper
    #[arg(long, value_name = "FILE.html")]
    export: Option<PathBuf>,
    /// Show the run as the file grows
    #[arg(long, conflicts_with = "export")]
    follow: bool,
    /// Open the inspector on this step, as `audit` numbers them
    #[arg(long, value_name = "N", conflicts_with_all = ["export", "follow"])]
    step: Option<usize>,
}

pub async fn run(args: Args, model: Option<String>, config: Config) -> Result<()> {
    let path = args.trace.map_or_else(|| run_file::latest(&config), Ok)?;
    let prices = run_file::prices(&config, model, Vec::new())?;
    if args.follow {
        return tui::run(StartScreen::Follow(GrowingFile::new(path, prices), config.into())).await;
    }
    let log = import::open(&path, &prices)?;
    let steps = log.events_from(0).iter().filter(|event| event.kind.is_step()).count();
    ensure!(args.step.is_none_or(|step| (1..=steps).contains(&step)), "--step takes 1 to {steps} for this run");
    match args.export {
        Some(file) => {
            run_file::write_handout(&file, &handout(&run_file::to_hand_out(&log, &config)?, &config.templates())?)
        }
        None => tui::run(StartScreen::Replay { log, step: args.step, message: None, config: config.into() }).await,
    }
}
