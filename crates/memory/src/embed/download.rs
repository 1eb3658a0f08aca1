//! Fetches a model. A file gets its real name only when it is whole, and one process downloads while any other
//! watches. The default model's files must also match their pinned checksums.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use copydesk_platform::files::write_atomic;
use copydesk_platform::{Config, HttpClient, HttpError};
use tokio::time::timeout;
use url::Url;

use super::choice::{DEFAULT_REPOSITORY, DOWNLOADED, OtherModel};
use super::model_files;
use super::model_files::{CONFIG, Pinned, TOKENIZER, WEIGHTS};
use super::pipeline::{self, Pipeline};

const PARTIAL: &str = ".partial";
/// Loading takes twice a model's size in memory.
const MAX_FILE_BYTES: u64 = 2 << 30;

/// Fetches whatever of the default model is absent or damaged. `progress` hears how many of its bytes are there.
pub fn fetch_default(config: &Config, http: &HttpClient, progress: &dyn Fn(u64)) -> Result<()> {
    let folder = &config.embed_dir;
    progress(0);
    let download = Download::start(config, http, DEFAULT_REPOSITORY, folder, progress)?;
    let wanted = model_files::verify(folder)?;
    let mut done = model_files::total_bytes() - wanted.iter().map(|file| file.bytes).sum::<u64>();
    for file in wanted {
        download.file(file.name, Some(file), &|bytes, _| progress(done + bytes))?;
        done += file.bytes;
    }
    ensure!(model_files::verify(folder)?.is_empty(), "the files in {} changed during the download", folder.display());
    Ok(())
}

/// Fetches another model's files. The small ones come first, since they may show that it can't be run.
pub fn fetch_other(config: &Config, http: &HttpClient, model: &OtherModel, progress: &dyn Fn(u64, u64)) -> Result<()> {
    let download = Download::start(config, http, &model.name, &model.folder, &|_| ())?;
    let fetch =
        |name: &str| if model.folder.join(name).exists() { Ok(()) } else { download.file(name, None, progress) };
    fetch(CONFIG.name)?;
    for name in pipeline::FILES {
        fetch(name).or_else(|error| if error.is::<NotOnHub>() { Ok(()) } else { Err(error) })?;
    }
    Pipeline::read(&model.folder)?;
    fetch(TOKENIZER.name)?;
    fetch(WEIGHTS.name)?;
    write_atomic(&model.folder.join(DOWNLOADED), "")
}

#[derive(Debug)]
struct NotOnHub(String);

impl std::fmt::Display for NotOnHub {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "HTTP 404 Not Found for {}", self.0)
    }
}

/// One process's turn to download into a folder.
struct Download<'a> {
    http: &'a HttpClient,
    hub: Url,
    repository: &'a str,
    folder: &'a Path,
    /// The deadline is for silence, not for a whole file: a slow line may take as long as it needs.
    stall: Duration,
    runtime: tokio::runtime::Runtime,
    _lock: File,
}

impl<'a> Download<'a> {
    fn start(
        config: &Config,
        http: &'a HttpClient,
        repository: &'a str,
        folder: &'a Path,
        progress: &dyn Fn(u64),
    ) -> Result<Self> {
        let hub = config.url("EMBED", "https://huggingface.co")?;
        http.trust(&hub);
        let stall = Duration::try_from_secs_f64(config.settings.http.timeout_seconds).unwrap_or(Duration::MAX);
        let _lock = wait_for_lock(folder, stall.saturating_mul(2), progress)
            .with_context(|| format!("can't put the embedding model in {}", folder.display()))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { http, hub, repository, folder, stall, runtime, _lock })
    }

    /// `progress` hears the bytes received, and the file's size.
    fn file(&self, name: &str, pinned: Option<&Pinned>, progress: &dyn Fn(u64, u64)) -> Result<()> {
        let partial = self.folder.join(PARTIAL);
        let path = self.folder.join(name);
        let placed = self.runtime.block_on(self.receive(name, pinned, &partial, progress)).and_then(|()| {
            std::fs::create_dir_all(path.parent().unwrap_or(self.folder))?;
            Ok(std::fs::rename(&partial, &path)?)
        });
        if placed.is_err() {
            std::fs::remove_file(&partial).ok();
        }
        placed.with_context(|| format!("can't download the embedding model from {}", self.hub.authority()))
    }

    async fn receive(&self, name: &str, pinned: Option<&Pinned>, to: &Path, progress: &dyn Fn(u64, u64)) -> Result<()> {
        let url = format!("{}/{}/resolve/main/{name}", self.hub.as_str().trim_end_matches('/'), self.repository);
        let silence = |_| HttpError::Timeout(self.stall.as_secs_f64());
        let mut response = timeout(self.stall, self.http.stream(url.parse()?)).await.map_err(silence)??;
        ensure!(response.status() != 404, NotOnHub(name.into()));
        ensure!(response.status().is_success(), "HTTP {} for {name}", response.status());
        let size = response.content_length().unwrap_or(0);
        let limit = pinned.map_or(MAX_FILE_BYTES, |file| file.bytes);
        let mut out = File::create(to)?;
        let mut received = 0;
        while let Some(chunk) =
            timeout(self.stall, response.chunk()).await.map_err(silence)?.map_err(HttpError::from)?
        {
            let before = received;
            received += chunk.len() as u64;
            ensure!(received.max(size) <= limit, "{name} is larger than it should be");
            out.write_all(&chunk)?;
            // Each report may redraw a screen, so there is one for every 256 KiB.
            if received >> 18 != before >> 18 {
                progress(received, size.max(received));
            }
        }
        out.sync_all()?;
        ensure!(pinned.is_none_or(|file| file.matches(to)), "{name} has the wrong checksum");
        Ok(())
    }
}

/// The system frees the lock when its process ends, however it ends.
fn wait_for_lock(folder: &Path, stall: Duration, progress: &dyn Fn(u64)) -> Result<File> {
    std::fs::create_dir_all(folder)?;
    let lock = File::options().create(true).write(true).truncate(false).open(folder.join(".lock"))?;
    let mut seen = 0;
    let mut since = Instant::now();
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(error.into()),
            Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(100)),
        }
        let size = folder.join(PARTIAL).metadata().map_or(seen, |partial| partial.len());
        if size != seen {
            (seen, since) = (size, Instant::now());
            progress(size);
        }
        ensure!(since.elapsed() < stall, "another copydesk is downloading it, and has stalled");
    }
}
