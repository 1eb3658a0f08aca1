//! `copydesk` with no command: the app.

use anyhow::Result;

use super::setup::{self, Setup};
use crate::config::Config;
use crate::servers::Mode;
use crate::tui::{self, Opening};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
    /// The session to open on: 1, 2, 3, another shipped name, or the folder of your own
    #[arg(long)]
    session: Option<String>,
    /// Open the workshop, even after `init`
    #[arg(long)]
    workshop: bool,
}

impl Args {
    pub fn is_empty(&self) -> bool {
        self.setup == Setup::default() && self.session.is_none() && !self.workshop
    }
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let mode = if config.settings.daily && !args.workshop { Mode::Daily } else { Mode::Workshop };
    let sitting = args.setup.open(config, mode)?;
    let first = args.session.as_deref().or((sitting.mode == Mode::Workshop).then_some("1"));
    let profile = setup::session(first, &sitting.room.config)?;
    // The daily paper opens at once, and connects its models behind the page.
    if sitting.mode == Mode::Workshop {
        sitting.models.configure(&sitting.room).await?;
    }
    tui::run(Opening::Session(sitting, profile)).await
}
