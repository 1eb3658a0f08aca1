//! Downloads a model's files from a hub. A file gets its real name only when it is whole, and one process downloads
//! while any other watches. A pinned file must match its checksum, and so it can be resumed safely.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use reqwest::StatusCode;
use tokio::time::timeout;
use url::Url;

use crate::{Config, HttpClient, HttpError};

/// How the name of a file that is still being written ends.
pub const PARTIAL: &str = ".partial";
const MAX_UNPINNED_BYTES: u64 = 2 << 30;

/// A file whose contents are known.
#[derive(Clone, Copy)]
pub struct Pinned {
    pub name: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

/// The hub answered, but not with the file.
#[derive(Debug, thiserror::Error)]
#[error("HTTP {status} for {name}")]
pub struct Refused {
    pub status: StatusCode,
    name: String,
}

/// One process's turn to download into a folder. Its calls block.
pub struct Download<'a> {
    http: &'a HttpClient,
    hub: Url,
    folder: &'a Path,
    /// The deadline is for silence, not for a whole file: a slow line may take as long as it needs.
    stall: Duration,
    runtime: tokio::runtime::Runtime,
    _lock: File,
}

impl<'a> Download<'a> {
    /// `service` names the setting for the hub's URL. While another process has the turn, `progress` hears its bytes.
    pub fn start(
        config: &Config,
        http: &'a HttpClient,
        service: &str,
        folder: &'a Path,
        progress: &dyn Fn(u64),
    ) -> Result<Self> {
        let hub = config.url(service, "https://huggingface.co")?;
        http.trust(&hub);
        let stall = Duration::try_from_secs_f64(config.settings.http.timeout_seconds).unwrap_or(Duration::MAX);
        let _lock = wait_for_lock(folder, stall.saturating_mul(2), progress)
            .with_context(|| format!("can't put the model in {}", folder.display()))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        Ok(Self { http, hub, folder, stall, runtime, _lock })
    }

    /// Puts a repository's file in `into`. `progress` hears the bytes that are here, and the file's size.
    pub fn file(&self, repository: &str, name: &str, into: &Path, progress: &dyn Fn(u64, u64)) -> Result<()> {
        let partial = self.folder.join(PARTIAL);
        std::fs::remove_file(&partial).ok();
        let received = self.runtime.block_on(self.receive(repository, name, MAX_UNPINNED_BYTES, &partial, progress));
        let placed = received.and_then(|()| place(&partial, &into.join(name)));
        std::fs::remove_file(&partial).ok();
        placed.with_context(|| self.failure())
    }

    /// The same for a pinned file. It goes on from what an earlier try left, and tries again for as long as that gains.
    pub fn pinned(&self, repository: &str, file: &Pinned, into: &Path, progress: &dyn Fn(u64)) -> Result<()> {
        let partial = file.partial_in(self.folder);
        while let here = size(&partial)
            && here < file.bytes
        {
            match self
                .runtime
                .block_on(self.receive(repository, file.name, file.bytes, &partial, &|at, _| progress(at)))
            {
                Ok(()) => break,
                Err(_) if size(&partial) > here => {}
                Err(error) => return Err(error.context(self.failure())),
            }
        }
        if !file.matches(&partial) {
            std::fs::remove_file(&partial).ok();
            anyhow::bail!("{}: {} has the wrong checksum", self.failure(), file.name);
        }
        place(&partial, &into.join(file.name))
    }

    /// Appends to `to` what it lacks.
    async fn receive(
        &self,
        repository: &str,
        name: &str,
        limit: u64,
        to: &Path,
        progress: &dyn Fn(u64, u64),
    ) -> Result<()> {
        let url = format!("{}/{repository}/resolve/main/{name}", self.hub.as_str().trim_end_matches('/'));
        let silence = |_| HttpError::Timeout(self.stall.as_secs_f64());
        let mut response = timeout(self.stall, self.http.stream(url.parse()?, size(to))).await.map_err(silence)??;
        let status = response.status();
        ensure!(status.is_success(), Refused { status, name: name.into() });
        // A server may ignore the range, and send the whole file.
        let mut received = if status == StatusCode::PARTIAL_CONTENT { size(to) } else { 0 };
        let whole = received + response.content_length().unwrap_or(0);
        ensure!(whole <= limit, "{name} is larger than it should be");
        let mut out = if received == 0 { File::create(to)? } else { File::options().append(true).open(to)? };
        while let Some(chunk) =
            timeout(self.stall, response.chunk()).await.map_err(silence)?.map_err(HttpError::from)?
        {
            let before = received;
            received += chunk.len() as u64;
            ensure!(received <= limit, "{name} is larger than it should be");
            out.write_all(&chunk)?;
            // Each report may redraw a screen, so there is one for every 256 KiB.
            if received >> 18 != before >> 18 {
                progress(received, whole.max(received));
            }
        }
        Ok(out.sync_all()?)
    }

    fn failure(&self) -> String {
        format!("can't download the model from {}", self.hub.authority())
    }
}

impl Pinned {
    pub fn matches(&self, path: &Path) -> bool {
        self.has_size(path) && crate::sha256::of_file(path).is_ok_and(|found| found == self.sha256)
    }

    pub fn has_size(&self, path: &Path) -> bool {
        size(path) == self.bytes
    }

    /// The bytes that a download into this folder has yet to fetch.
    pub fn bytes_left(&self, folder: &Path) -> u64 {
        self.bytes.saturating_sub(size(&self.partial_in(folder)))
    }

    fn partial_in(&self, folder: &Path) -> PathBuf {
        folder.join(format!("{}{PARTIAL}", self.sha256))
    }
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |found| found.len())
}

fn place(partial: &Path, path: &Path) -> Result<()> {
    path.parent().map(std::fs::create_dir_all).transpose()?;
    Ok(std::fs::rename(partial, path)?)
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
        let files = std::fs::read_dir(folder)?.flatten().map(|entry| entry.path());
        let written = files.filter(|path| path.to_string_lossy().ends_with(PARTIAL)).map(|path| size(&path)).sum();
        if written != seen && written > 0 {
            (seen, since) = (written, Instant::now());
            progress(written);
        }
        ensure!(since.elapsed() < stall, "another copydesk is downloading it, and has stalled");
    }
}
