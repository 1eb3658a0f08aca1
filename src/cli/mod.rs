//! The command line, one file a command. Results go to stdout, and progress and failures to stderr,
//! so that a result can be piped.

mod calendar;
mod discover;
mod feeds;
mod output;
mod progress;
mod read;
mod search;
mod wire;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::config::Config;

#[derive(Parser)]
#[command(name = "copydesk", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    /// Fetch, store, merge and rank today's stories
    Discover(discover::Args),
    /// Print the article on a page or in a file
    Read(read::Args),
    /// Search the archive
    Search(search::Args),
    /// Save a wire for use without a network
    Wire(wire::Args),
    /// Manage feed subscriptions
    Feeds(feeds::Args),
    /// Sign in to Google Calendar, or list events
    Calendar(calendar::Args),
}

pub fn main() -> ExitCode {
    match start(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads the pipe, such as `head`, has all that it wants.
        Err(error) if error.is::<output::Closed>() => ExitCode::SUCCESS,
        Err(error) => {
            output::note(format!("copydesk: {error:#}"));
            ExitCode::FAILURE
        }
    }
}

fn start(cli: Cli) -> Result<()> {
    let config = Config::load()?;
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(run(cli, config));
    // Dropping the runtime would wait for work that nobody needs now, such as loading the model.
    runtime.shutdown_background();
    outcome
}

async fn run(cli: Cli, config: Config) -> Result<()> {
    match cli.command {
        Some(Command::Discover(args)) => discover::run(args, config).await,
        Some(Command::Read(args)) => read::run(args, config).await,
        Some(Command::Search(args)) => search::run(args, config).await,
        Some(Command::Wire(args)) => wire::run(args, config).await,
        Some(Command::Feeds(args)) => feeds::run(args, &config).await,
        Some(Command::Calendar(args)) => calendar::run(args, &config).await,
        None => output::line(<Cli as clap::CommandFactory>::command().render_help().to_string()),
    }
}
