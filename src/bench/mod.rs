//! What `cargo bench` runs. It is here, not in `benches/`, since it measures parts that are private to the crate.

mod embed;
mod frames;
mod launch;
mod material;
mod network;
mod process;
mod scale;
mod search;
mod site;
mod table;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail};
use clap::{Parser, ValueEnum};

use crate::config::Config;
use crate::memory::{EmbedState, Embedder};
use crate::net::Net;
use material::Material;

#[derive(Parser)]
#[command(name = "cargo bench --")]
struct Options {
    /// All of them, if none is named
    parts: Vec<Part>,
    /// Sizes of archive. Each is built once, which takes some minutes at 50,000
    #[arg(long, value_delimiter = ',', default_value = "5000,50000")]
    articles: Vec<usize>,
    /// Lengths of trace
    #[arg(long, value_delimiter = ',', default_value = "1000,10000")]
    events: Vec<usize>,
    /// Multiples of the usual job
    #[arg(long, value_delimiter = ',', default_value = "1,10")]
    times: Vec<usize>,
    /// Write the texts that `embed` times to this file, for benches/onnx.py
    #[arg(long, value_name = "FILE")]
    texts: Option<PathBuf>,
    /// Launch this copydesk, and not the one that cargo built
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// Cargo's own flag
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Part {
    /// A whole brief over a slow network
    Network,
    /// Our encoder against BertModel
    Embed,
    /// From launch to the first frame
    Launch,
    /// A frame of a long trace
    Frames,
    /// Search time, and the graph's recall
    Search,
    /// Time and memory as the job grows
    Scale,
}

/// Runs a command in a pseudo-terminal, and says how long its first frame took.
type FirstFrame = fn(&Command) -> Result<Duration>;

/// What every part draws on.
struct Bench {
    options: Options,
    binary: PathBuf,
    /// Archives are kept here from one run to the next.
    cache: PathBuf,
    /// An empty home.
    config: Config,
    embedder: Embedder,
    material: Material,
}

pub fn bench(binary: &Path, cache: &Path, first_frame: FirstFrame) -> Result<()> {
    let (options, home) = (Options::parse(), tempfile::tempdir()?);
    let parts = if options.parts.is_empty() { Part::value_variants().to_vec() } else { options.parts.clone() };
    let runtime = tokio::runtime::Runtime::new()?;
    let embed_dir = Config::load()?.embed_dir;
    let folders = [("COPYDESK_HOME", home.path()), ("COPYDESK_EMBED_DIR", &embed_dir)];
    let config = Config::from_env(folders.map(|(name, path)| (name, path.to_string_lossy())).into_iter().collect())?;
    let embedder = Embedder::start(&config, &Net::new(config.settings.http));
    runtime.block_on(embedder.settled());
    if let EmbedState::Unavailable(why) = &*embedder.state().borrow() {
        bail!("the benchmarks need the embedding model: {why}");
    }
    let (binary, material) = (options.binary.clone().unwrap_or(binary.into()), runtime.block_on(Material::read())?);
    let bench = Bench { options, binary, cache: cache.into(), config, embedder, material };
    for part in parts {
        let table = match part {
            Part::Network => runtime.block_on(network::run(&bench)),
            Part::Embed => embed::run(&bench),
            Part::Launch => runtime.block_on(launch::run(&bench, first_frame)),
            Part::Frames => runtime.block_on(frames::run(&bench)),
            Part::Search => search::run(&bench),
            Part::Scale => runtime.block_on(scale::run(&bench)),
        };
        println!("{}", table?);
    }
    Ok(())
}

impl Bench {
    /// The real binary in `home`, with `site` for Hacker News and none of the user's own settings.
    fn command(&self, home: &Path, site: &site::Site) -> Command {
        let mut command = Command::new(&self.binary);
        let ours = |name: &String| name.starts_with("COPYDESK_") || name.starts_with("MCP_SMTP_");
        for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(ours) {
            command.env_remove(name);
        }
        command.current_dir(home).env("COPYDESK_HOME", home).env("COPYDESK_EMBED_DIR", &self.config.embed_dir);
        command.env("COPYDESK_HN_URL", format!("{}/v0", site.url)).env("COPYDESK_ALGOLIA_URL", &site.url);
        command
    }
}
