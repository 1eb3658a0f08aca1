//! The command line, one file a command. Results go to stdout, and progress and failures to stderr,
//! so that a result can be piped.

mod output;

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
enum Command {}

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

async fn run(cli: Cli, _config: Config) -> Result<()> {
    match cli.command {
        Some(command) => match command {},
        None => output::line(<Cli as clap::CommandFactory>::command().render_help().to_string()),
    }
}
