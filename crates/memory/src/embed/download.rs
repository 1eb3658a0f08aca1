//! Fetches an embedding model. The default model's files must match their pinned checksums.

use anyhow::{Result, ensure};
use copydesk_platform::download::{Download, Refused};
use copydesk_platform::files::write_atomic;
use copydesk_platform::{Config, HttpClient};

use super::choice::{DEFAULT_REPOSITORY, DOWNLOADED, OtherModel};
use super::model_files;
use super::model_files::{CONFIG, TOKENIZER, WEIGHTS};
use super::pipeline::{self, Pipeline};

const SERVICE: &str = "EMBED";

/// Fetches whatever of the default model is absent or damaged. `progress` hears how many of its bytes are there.
pub fn fetch_default(config: &Config, http: &HttpClient, progress: &dyn Fn(u64)) -> Result<()> {
    let folder = &config.embed_dir;
    progress(0);
    let download = Download::start(config, http, SERVICE, folder, progress)?;
    let wanted = model_files::verify(folder)?;
    let mut done = model_files::total_bytes() - wanted.iter().map(|file| file.bytes).sum::<u64>();
    for file in wanted {
        download.pinned(DEFAULT_REPOSITORY, file, folder, &|bytes| progress(done + bytes))?;
        done += file.bytes;
    }
    ensure!(model_files::verify(folder)?.is_empty(), "the files in {} changed during the download", folder.display());
    Ok(())
}

/// Fetches another model's files. The small ones come first, since they may show that it can't be run.
pub fn fetch_other(config: &Config, http: &HttpClient, model: &OtherModel, progress: &dyn Fn(u64, u64)) -> Result<()> {
    let download = Download::start(config, http, SERVICE, &model.folder, &|_| ())?;
    let fetch = |name: &str| {
        if model.folder.join(name).exists() {
            Ok(())
        } else {
            download.file(&model.name, name, &model.folder, progress)
        }
    };
    fetch(CONFIG.name)?;
    let is_absent = |refused: &Refused| refused.status == 404;
    for name in pipeline::FILES {
        fetch(name).or_else(|error| if error.downcast_ref().is_some_and(is_absent) { Ok(()) } else { Err(error) })?;
    }
    Pipeline::read(&model.folder)?;
    fetch(TOKENIZER.name)?;
    fetch(WEIGHTS.name)?;
    write_atomic(&model.folder.join(DOWNLOADED), "")
}
