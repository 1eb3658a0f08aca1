//! `copydesk` with no command: the app.

use anyhow::Result;
use copydesk_backend::Policy;
use copydesk_platform::Config;

use super::setup;
use super::setup::Setup;
use crate::tui;
use crate::tui::StartScreen;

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
    let policy = if config.settings.daily && !args.workshop { Policy::DAILY } else { Policy::WORKSHOP };
    let runtime = args.setup.open(config, policy)?;
    let opens_on_paper = runtime.backend.policy.opens_on_paper;
    let first = args.session.as_deref().or((!opens_on_paper).then_some("1"));
    let session_config = setup::session(first, &runtime.backend.config)?;
    // The daily paper opens at once, and connects its models behind the page.
    if !opens_on_paper {
        runtime.models.configure(&runtime.backend).await?;
    }
    tui::run(StartScreen::Session(runtime, session_config)).await
}
