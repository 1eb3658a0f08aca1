//! Fetches the default model's file: the ready GGUF, or where the hub refuses that, the maker's own weights, which are
//! quantised once and then deleted. Each step says its size before it starts, and needs that much room on the disk.

mod gguf_header;
pub mod quantize;
#[cfg(test)]
mod tests;

use std::cell::Cell;
use std::path::Path;

use anyhow::{Result, ensure};
use copydesk_platform::download::{Download, PARTIAL, Pinned, Refused};
use copydesk_platform::{Config, HttpClient};

/// Where a model can be had.
pub struct Release<'a> {
    pub gguf_repository: &'a str,
    pub gguf: Pinned,
    pub maker_repository: &'a str,
    /// The tokenizer, and the weights.
    pub maker_files: &'a [Pinned],
}

pub const SMOLLM3: Release = Release {
    gguf_repository: "ggml-org/SmolLM3-3B-GGUF",
    gguf: Pinned {
        name: "SmolLM3-Q4_K_M.gguf",
        bytes: 1_915_305_312,
        sha256: "8334b850b7bd46238c16b0c550df2138f0889bf433809008cc17a8b05761863e",
    },
    maker_repository: "HuggingFaceTB/SmolLM3-3B",
    maker_files: &[
        Pinned {
            name: "tokenizer.json",
            bytes: 17_208_819,
            sha256: "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005",
        },
        Pinned {
            name: "model-00001-of-00002.safetensors",
            bytes: 4_966_315_264,
            sha256: "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
        },
        Pinned {
            name: "model-00002-of-00002.safetensors",
            bytes: 1_183_919_744,
            sha256: "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
        },
    ],
};

/// Tells the user of each step, and then of each tenth of it.
struct Step<'a> {
    tell: &'a dyn Fn(String),
    verb: &'a str,
    total: u64,
    tenths: Cell<u64>,
}

impl Release<'_> {
    /// Blocks until the GGUF is in the local model's folder.
    pub fn fetch(&self, config: &Config, http: &HttpClient, tell: &dyn Fn(String)) -> Result<()> {
        let folder = &config.local_dir;
        let path = folder.join(self.gguf.name);
        if path.exists() {
            return Ok(());
        }
        let step = format!("Downloading the local model ({}) to {}.", gigabytes(self.gguf.bytes), folder.display());
        let step = Step::start(step, "Downloaded", self.gguf.bytes, tell);
        let progress = |done| step.reach(done);
        let download = Download::start(config, http, "LOCAL", folder, &progress)?;
        // Another process may have fetched it meanwhile.
        if path.exists() {
            return Ok(());
        }
        ensure_room(folder, self.gguf.bytes_left(folder))?;
        match download.pinned(self.gguf_repository, &self.gguf, folder, &progress) {
            Err(error) if error.downcast_ref().is_some_and(is_for_good) => self.quantize(&download, folder, tell),
            outcome => outcome,
        }
    }

    fn quantize(&self, download: &Download, folder: &Path, tell: &dyn Fn(String)) -> Result<()> {
        let originals = folder.join(".originals");
        let total = self.maker_files.iter().map(|file| file.bytes).sum();
        let step =
            format!("The hub refuses that file. Downloading its maker's weights ({}) instead.", gigabytes(total));
        let absent: Vec<_> =
            self.maker_files.iter().filter(|file| !file.has_size(&originals.join(file.name))).collect();
        let mut done = total - absent.iter().map(|file| file.bytes).sum::<u64>();
        let step = Step::start(step, "Downloaded", total, tell);
        ensure_room(folder, self.gguf.bytes + absent.iter().map(|file| file.bytes_left(folder)).sum::<u64>())?;
        download.file(self.maker_repository, "config.json", &originals, &|_, _| ())?;
        for file in absent {
            let progress = |bytes| step.reach(done + bytes);
            download.pinned(self.maker_repository, file, &originals, &progress)?;
            done += file.bytes;
        }

        let step = format!("Quantising the weights to {}, which is needed only once.", gigabytes(self.gguf.bytes));
        let step = Step::start(step, "Quantised", total, tell);
        let shards = self.maker_files.iter().filter(|file| file.name.ends_with(".safetensors"));
        let shards: Vec<_> = shards.map(|file| originals.join(file.name)).collect();
        let partial = folder.join(format!("quantised{PARTIAL}"));
        quantize::quantize(&originals, &shards, &partial, &|done, all| step.reach(total * (done * 100 / all) / 100))?;
        std::fs::rename(partial, folder.join(self.gguf.name))?;
        Ok(std::fs::remove_dir_all(originals)?)
    }
}

impl<'a> Step<'a> {
    fn start(announcement: String, verb: &'a str, total: u64, tell: &'a dyn Fn(String)) -> Self {
        tell(announcement);
        Self { tell, verb, total, tenths: Cell::new(0) }
    }

    fn reach(&self, done: u64) {
        let tenths = (done * 10 / self.total).min(10);
        if tenths > self.tenths.get() {
            self.tenths.set(tenths);
            (self.tell)(format!("{} {}% of the local model's {}.", self.verb, tenths * 10, gigabytes(self.total)));
        }
    }
}

/// A hub that is only busy is no reason to fetch three times as much.
fn is_for_good(refused: &Refused) -> bool {
    matches!(refused.status.as_u16(), 401 | 403 | 404 | 410 | 451)
}

/// The nearest folder that exists is asked, since the model's own may not yet.
pub fn ensure_room(folder: &Path, bytes: u64) -> Result<()> {
    let free = fs4::available_space(std::path::absolute(folder)?.ancestors().find(|at| at.exists()).unwrap_or(folder))?;
    ensure!(
        free >= bytes,
        "the local model needs {} in {}, where {} is free. COPYDESK_LOCAL_DIR names another folder",
        gigabytes(bytes),
        folder.display(),
        gigabytes(free)
    );
    Ok(())
}

pub fn gigabytes(bytes: u64) -> String {
    format!("{:.1} GB", bytes as f64 / 1e9)
}
