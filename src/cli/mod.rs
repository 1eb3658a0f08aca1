//! The command line, one file a command. Results go to stdout, and progress and failures to stderr,
//! so that a result can be piped.

mod allow;
mod app;
mod audit;
mod brief;
mod calendar;
mod chat;
mod compare;
mod compare_out;
mod compare_repeats;
mod console;
mod discover;
mod doctor;
mod exercise;
mod exercise_report;
mod feeds;
mod fork;
mod init;
mod list;
mod logging;
mod mcp;
mod mcp_login;
mod mcp_search;
mod output;
mod progress;
mod proxy;
mod read;
mod replay;
mod rules;
mod run_file;
mod search;
mod serve;
mod serve_model;
mod setup;
mod teach;
mod wire;

use std::process::ExitCode;

use anyhow::{Context, Result};
use clap::{CommandFactory, Parser, Subcommand};
use copydesk_platform::Config;

use crate::daily::Unmailed;
use crate::mail::send_once::MaybeSent;
use crate::runtime::ScratchFolder;
use crate::shipped::SHIPPED;

#[derive(Parser)]
#[command(name = "copydesk", version, about)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    app: app::Args,
    /// builtin, local, you, or PROVIDER/NAME
    #[arg(long, global = true)]
    model: Option<String>,
    /// Write copydesk.log in the data folder: error, warn, info, debug or trace
    #[arg(long, global = true, value_name = "LEVEL")]
    log_level: Option<tracing::Level>,
}

#[derive(Subcommand)]
enum Command {
    /// Run one job under each session, and count what each costs
    Compare(compare::Args),
    /// Give a lesson on real runs of the agent
    Teach(teach::Args),
    /// Build your own tools and agents, and have them checked
    Exercise(exercise::Args),
    /// Set up your daily paper, and print the first
    Init(init::Args),
    /// Make today's paper
    Brief(brief::Args),
    /// Step through a recorded run, or another agent's history
    Replay(replay::Args),
    /// Go on from a step of a recorded run, with something changed
    Fork(fork::Args),
    /// Say where a run's tokens went, and what to change
    Audit(audit::Args),
    /// Run any agent, and record its requests to its model
    Proxy(proxy::Args),
    /// Talk to the agent, line by line
    Chat(chat::Args),
    /// Fetch, store, merge and rank today's stories
    Discover(discover::Args),
    /// List the front page and every feed's entries, with what is unread
    List(list::Args),
    /// Print the article on a page or in a file
    Read(read::Args),
    /// Search the archive and the list
    Search(search::Args),
    /// Subscribe to RSS, Atom and JSON feeds
    Feeds(feeds::Args),
    /// Your preferences as rules, and the stories that they left out
    Rules(rules::Args),
    /// Sign in to Google Calendar
    Calendar(calendar::Args),
    /// Save a wire for use without a network
    Wire(wire::Args),
    /// Offer a server or a session's servers to any MCP client, or a model to any agent
    Serve(serve::Args),
    /// List, search or call any MCP server, ours or configured
    Mcp(mcp::Args),
    /// Check the models, keys, servers, mail, files and terminal
    Doctor(doctor::Args),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// The local model's process, which copydesk starts itself
    #[command(name = copydesk_local::ENGINE_COMMAND, hide = true)]
    LocalEngine { file: std::path::PathBuf },
}

/// Linux's and macOS's size for the main thread. On Windows it has 1 MiB, which an unoptimised agent loop overflows.
const STACK_BYTES: usize = 8 << 20;
/// The allocator keeps freed memory by thread. Once idle threads have ended, the few that are left reuse it.
const IDLE_THREAD_LIFE: std::time::Duration = std::time::Duration::from_millis(20);

pub fn main() -> ExitCode {
    let thread = std::thread::Builder::new().name("main".into()).stack_size(STACK_BYTES).spawn(run_to_exit);
    thread.expect("a thread can start").join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

fn run_to_exit() -> ExitCode {
    match start(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        // Whoever reads the pipe, such as `head`, has all that it wants.
        Err(error) if error.is::<output::Closed>() => ExitCode::SUCCESS,
        Err(error) => {
            if let Some(proxy::AgentExit(code)) = error.downcast_ref() {
                std::process::exit(*code);
            }
            output::note(format!("copydesk: {error:#}"));
            exit_code(&error).into()
        }
    }
}

/// A scheduler can tell a lost paper from a lost mail. Code 2 is clap's, for a mistyped command.
fn exit_code(error: &anyhow::Error) -> u8 {
    match error {
        error if error.is::<MaybeSent>() => 4,
        error if error.is::<Unmailed>() => 3,
        _ => 1,
    }
}

fn start(cli: Cli) -> Result<()> {
    if let Some(Command::LocalEngine { file }) = &cli.command {
        return copydesk_local::run_engine(file);
    }
    anyhow::ensure!(
        cli.command.is_none() || cli.app.is_empty(),
        "put --wire, --session, --stories, --at and --window after the command"
    );
    let mut config = Config::load(SHIPPED, output::note).map_err(|error| match &cli.command {
        Some(Command::Doctor(args)) => doctor::without_settings(args, error),
        _ => error,
    })?;
    config.settings.model = cli.model.clone().unwrap_or(config.settings.model);
    if let Some(level) = cli.log_level {
        logging::start(level, &config)?;
    }
    let _scratch = ScratchFolder::reserve();
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    builder.thread_stack_size(STACK_BYTES).thread_keep_alive(IDLE_THREAD_LIFE).enable_all();
    let runtime = builder.build().context("can't start the runtime")?;
    let outcome = runtime.block_on(run(cli, config));
    // Dropping the runtime would wait for work that nobody needs now, such as loading the model.
    runtime.shutdown_background();
    outcome.inspect_err(|error| tracing::error!("{error:#}"))
}

async fn run(cli: Cli, config: Config) -> Result<()> {
    match cli.command {
        None => app::run(cli.app, config).await,
        Some(Command::Compare(args)) => compare::run(args, config).await,
        Some(Command::Teach(args)) => teach::run(args, config).await,
        Some(Command::Exercise(args)) => exercise::run(args, cli.model.is_some(), config).await,
        Some(Command::Init(args)) => init::run(args, cli.model, config).await,
        Some(Command::Brief(args)) => brief::run(args, config).await,
        Some(Command::Replay(args)) => replay::run(args, cli.model, config).await,
        Some(Command::Fork(args)) => fork::run(args, cli.model, config).await,
        Some(Command::Audit(args)) => audit::run(args, cli.model, &config),
        Some(Command::Proxy(args)) => proxy::run(args, &config).await,
        Some(Command::Chat(args)) => chat::run(args, config).await,
        Some(Command::Discover(args)) => discover::run(args, config).await,
        Some(Command::List(args)) => list::run(args, config).await,
        Some(Command::Read(args)) => read::run(args, cli.model.is_some(), config).await,
        Some(Command::Search(args)) => search::run(args, config).await,
        Some(Command::Rules(args)) => rules::run(args, config).await,
        Some(Command::Feeds(args)) => feeds::run(args, &config).await,
        Some(Command::Calendar(args)) => calendar::run(args, &config).await,
        Some(Command::Wire(args)) => wire::run(args, config).await,
        Some(Command::Serve(args)) => serve::run(args, config).await,
        Some(Command::Mcp(args)) => mcp::run(args, config).await,
        Some(Command::Doctor(args)) => doctor::run(args, config).await,
        Some(Command::LocalEngine { .. }) => unreachable!("it needs no settings, and has run by now"),
        Some(Command::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "copydesk", &mut script);
            output::line(String::from_utf8_lossy(&script))
        }
    }
}
