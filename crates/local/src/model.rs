//! The local model as the app sees it: a `Model` that hands each request to the engine's process.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use copydesk_context::{Message, Reply, Request, Role};
use copydesk_llm::{Model, ModelError, ModelInfo, StreamCallback, StreamEvent};
use copydesk_platform::text::thousands;
use copydesk_platform::{Config, HttpClient};
use parking_lot::Mutex;
use serde_json::json;

use crate::engine::WINDOW;
use crate::gguf::Gguf;
use crate::process::EngineProcess;
use crate::protocol::{Job, Outcome, Report};
use crate::weights::{SMOLLM3, ensure_room, gigabytes};

/// The hidden command of our own binary that calls [`crate::run_engine`].
pub const ENGINE_COMMAND: &str = "local-engine";
/// Long enough to read a reply and type the next question, which then finds its prefix in the cache.
const IDLE_LIFE: Duration = Duration::from_secs(180);
/// Beside the weights: the vocabulary, a pass's own numbers, and full caches.
const WORKING_BYTES: u64 = 1_500_000_000;

/// Every role that names the same file shares one process, since memory would not hold two.
static ENGINES: Mutex<Vec<(PathBuf, Weak<EngineProcess>)>> = Mutex::new(Vec::new());

/// What `local` or `local/PATH` names.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelFile {
    pub path: PathBuf,
    name: String,
}

pub struct LocalModel {
    info: ModelInfo,
    engine: Arc<EngineProcess>,
}

/// In tokens a second.
pub struct Speed {
    pub reading: f64,
    pub writing: f64,
}

impl ModelFile {
    /// None for the name of any other model.
    pub fn named(name: &str, config: &Config) -> Option<Self> {
        let (provider, path) = name.split_once('/').unwrap_or((name, ""));
        provider.trim().eq_ignore_ascii_case("local").then(|| match path.trim() {
            "" => Self { path: config.local_dir.join(SMOLLM3.gguf.name), name: "local".into() },
            path => {
                let at_home = path.strip_prefix("~/").and_then(|rest| Some(std::env::home_dir()?.join(rest)));
                Self { path: at_home.unwrap_or(path.into()), name: format!("local/{path}") }
            }
        })
    }

    /// Whether [`Self::open`] would download it.
    pub fn needs_download(&self) -> bool {
        self.name == "local" && !self.path.exists()
    }

    /// Says what the model needs of this machine, or what the machine lacks.
    pub fn check_machine(&self, config: &Config) -> Result<String> {
        let mut system = sysinfo::System::new()?;
        system.refresh_memory();
        let limit = system.cgroup_limits().map_or(u64::MAX, |limits| limits.total_memory);
        let bytes = self.path.metadata().map_or(SMOLLM3.gguf.bytes, |file| file.len());
        let (needed, memory) = (bytes + WORKING_BYTES, system.total_memory().min(limit));
        let summary = format!("needs up to {} of this machine's {} of memory", gigabytes(needed), gigabytes(memory));
        ensure!(needed <= memory, "{} {summary}", self.name);
        if !self.needs_download() {
            return Ok(summary);
        }
        ensure_room(&config.local_dir, SMOLLM3.gguf.bytes_left(&config.local_dir))?;
        Ok(format!("is a download of {}, and {summary}", gigabytes(bytes)))
    }

    /// Downloads the default model if it is not here, and tells how that goes. The weights are not loaded until the first request.
    pub async fn open(
        self,
        config: &Config,
        http: &HttpClient,
        tell: Arc<dyn Fn(String) + Send + Sync>,
    ) -> Result<LocalModel> {
        let (config, http) = (config.clone(), http.clone());
        let open = move || {
            if self.needs_download() {
                self.check_machine(&config)?;
                SMOLLM3.fetch(&config, &http, &*tell)?;
            }
            let file = Gguf::open(&self.path).with_context(|| format!("can't use {}", self.path.display()))?;
            let window = file.value("smollm3.context_length")?.to_u64()?.min(WINDOW as u64) as u32;
            let info = ModelInfo {
                name: self.name,
                window: Some(window),
                price: Some(Default::default()),
                holds_formats: true,
                ..Default::default()
            };
            Ok(LocalModel { info, engine: engine_for(self.path.canonicalize()?)? })
        };
        tokio::task::spawn_blocking(open).await?
    }
}

fn engine_for(path: PathBuf) -> Result<Arc<EngineProcess>> {
    let mut engines = ENGINES.lock();
    if let Some(engine) = engines.iter().filter(|(file, _)| *file == path).find_map(|(_, engine)| engine.upgrade()) {
        return Ok(engine);
    }
    let (program, file) = (std::env::current_exe()?, path.clone());
    let command = move || {
        let mut command = Command::new(&program);
        command.arg(ENGINE_COMMAND).arg(&file);
        command
    };
    let engine = Arc::new(EngineProcess::new(command, IDLE_LIFE));
    engines.push((path, Arc::downgrade(&engine)));
    Ok(engine)
}

impl LocalModel {
    /// Times a prompt of a few hundred tokens and a short reply, once the model is loaded.
    pub async fn speed(&self) -> Result<Speed> {
        let job = |text: String, tokens| Job {
            messages: vec![Message::new(Role::User, text)],
            max_output: Some(tokens),
            ..Job::default()
        };
        self.run(job("Hello.".into(), 1), &|_| ()).await?;
        let counting = format!("Go on counting: {}", json!((1..=120).collect::<Vec<_>>()));
        let start = Instant::now();
        let read = self.run(job(counting.clone(), 1), &|_| ()).await?.usage.unwrap_or_default();
        let reading = f64::from(read.input - read.cached) / start.elapsed().as_secs_f64();
        let start = Instant::now();
        let written = self.run(job(counting, 16), &|_| ()).await?.usage.unwrap_or_default();
        Ok(Speed { reading, writing: f64::from(written.output) / start.elapsed().as_secs_f64() })
    }

    async fn run(&self, job: Job, on_event: StreamCallback<'_>) -> Result<Reply, ModelError> {
        let mut job = self.engine.start(job);
        let outcome = loop {
            match job.reports.recv().await {
                Some(Report::Text(text)) => on_event(StreamEvent::Text(text)),
                Some(Report::Note(text)) => on_event(StreamEvent::Note(text)),
                Some(Report::End(outcome)) => break outcome,
                None => break Outcome::Failed("it was shut down".into()),
            }
        };
        match outcome {
            Outcome::Replied { message, usage, truncated } => {
                Ok(Reply { message: *message, usage: Some(usage), truncated })
            }
            Outcome::TooLarge { tokens, window } => {
                let message = format!(
                    "the request is too large for the local model's context window: {} tokens, against {}. Use a \
                     context technique (/context lists them), or a session with fewer tools.",
                    thousands(tokens),
                    thousands(window)
                );
                Err(ModelError::TooLarge { message, limit: Some(window) })
            }
            Outcome::Failed(why) => Err(ModelError::Failed(format!("the local model failed: {why}"))),
        }
    }
}

#[async_trait]
impl Model for LocalModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    async fn complete(&self, request: &Request, on_event: StreamCallback<'_>) -> Result<Reply, ModelError> {
        let Request { tools, messages, max_output, format } = request.clone();
        self.run(Job { tools, messages, max_output, format }, on_event).await
    }
}
