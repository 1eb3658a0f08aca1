//! The options, and the setup that every part shares.

use std::path::{Path, PathBuf};
use std::process::Command;

use clap::{Parser, ValueEnum};
use copydesk_memory::Embedder;
use copydesk_platform::Config;

use crate::corpus::Corpus;

#[derive(Parser)]
#[command(name = "cargo bench --")]
pub struct Options {
    /// All of them, if none is named
    pub parts: Vec<Part>,
    /// Sizes of archive. Each is built once, which takes some minutes at 50,000
    #[arg(long, value_delimiter = ',', default_value = "5000,50000")]
    pub articles: Vec<usize>,
    /// The length of the chat that `frames` times
    #[arg(long, default_value_t = 1000)]
    pub turns: usize,
    /// Earlier points of that chat to time too, in events
    #[arg(long, value_delimiter = ',', default_value = "1000")]
    pub events: Vec<usize>,
    /// Multiples of the usual job
    #[arg(long, value_delimiter = ',', default_value = "1,10")]
    pub times: Vec<usize>,
    /// Write the texts that `embed` times to this file, for benches/onnx.py
    #[arg(long, value_name = "FILE")]
    pub texts: Option<PathBuf>,
    /// A Python with onnxruntime, to take turns with our encoder in `embed`: see benches/onnx.py
    #[arg(long, value_name = "PYTHON")]
    pub onnx: Option<PathBuf>,
    /// Cargo's own flag
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Part {
    /// A whole brief over a slow network
    Network,
    /// Our encoder against BertModel and onnxruntime
    Embed,
    /// From launch to the first frame
    Launch,
    /// A frame and a step in a long chat
    Frames,
    /// Search time, and the graph's recall
    Search,
    /// Time and memory as the job grows
    Scale,
}

/// The setup that every part shares.
pub struct Bench {
    pub options: Options,
    /// An empty home.
    pub config: Config,
    pub embedder: Embedder,
    pub corpus: Corpus,
}

impl Bench {
    /// The real binary in `home`, with `site_url` for Hacker News and none of the user's own settings.
    pub fn command(&self, home: &Path, site_url: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_copydesk"));
        let ours = |name: &String| name.starts_with("COPYDESK_") || name.starts_with("MCP_SMTP_");
        for name in std::env::vars_os().filter_map(|(name, _)| name.into_string().ok()).filter(ours) {
            command.env_remove(name);
        }
        command.current_dir(home).env("COPYDESK_HOME", home).env("COPYDESK_EMBED_DIR", &self.config.embed_dir);
        command.env("COPYDESK_HN_URL", format!("{site_url}/v0")).env("COPYDESK_ALGOLIA_URL", site_url);
        command
    }
}
