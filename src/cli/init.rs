//! `copydesk init`: set up the daily paper, and print the first. With flags, or with no terminal, it asks nothing.

use std::io::IsTerminal;

use anyhow::{Context, Result};
use copydesk_platform::Config;

use super::console::Console;
use super::{brief, output};
use crate::daily::{SetupOptions, SetupResult};
use crate::runtime::Runtime;

#[derive(clap::Args)]
#[command(after_help = "--model sets the model. Its key and MCP_SMTP_PASSWORD are taken from the environment.")]
pub struct Args {
    /// Topics, split by commas
    #[arg(long, value_name = "TOPICS", value_delimiter = ',')]
    interests: Vec<String>,
    /// A reading habit, such as "6 stories in the morning"; may be repeated
    #[arg(long)]
    habit: Vec<String>,
    /// A site, a feed or an OPML file; may be repeated
    #[arg(long)]
    feed: Vec<String>,
    /// Whose weather opens the paper
    #[arg(long)]
    city: Option<String>,
    /// Download SmolLM3-3B (1.9 GB), and have it write the summaries
    #[arg(long)]
    local_writer: bool,
    /// The address that mails the paper
    #[arg(long, value_name = "ADDRESS")]
    mail_from: Option<String>,
    /// The address that gets it, if another
    #[arg(long, value_name = "ADDRESS")]
    mail_to: Option<String>,
    /// smtps://HOST:465 or smtp://HOST:587; Gmail by default
    #[arg(long, value_name = "URL")]
    smtp_url: Option<String>,
}

pub async fn run(args: Args, model: Option<String>, config: Config) -> Result<()> {
    let Args { interests, habit: habits, feed: feeds, city, local_writer, mail_from, mail_to, smtp_url } = args;
    let options = SetupOptions {
        interests,
        habits,
        feeds,
        city,
        model,
        local_writer,
        mail_from,
        mail_to,
        smtp_url,
        ..SetupOptions::default()
    };
    let runtime = Runtime::daily(config)?;
    let SetupResult { runtime, report } = if options == SetupOptions::default() && std::io::stdin().is_terminal() {
        runtime.interview(&Console::default()).await?
    } else {
        runtime.init(&options).await?
    };
    report.iter().for_each(output::note);
    brief::print(&brief::Args::default(), &runtime).await.context("set-up is done, but there is no first paper")?;
    output::note("From now on, `copydesk` opens on your paper.");
    Ok(())
}
