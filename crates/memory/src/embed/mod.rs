//! Text embeddings, with all-MiniLM-L6-v2 or the model that `embed_model` names. The model arrives in the background
//! and may never arrive, so every caller must also work on keywords.

mod bert;
mod cache;
mod calibration;
mod choice;
mod download;
mod encoder;
mod kernels;
mod matmul;
mod model;
mod model_files;
mod pipeline;
mod quantized;
#[cfg(test)]
mod tests;
mod weights;

pub use bert::BertEmbedder;
pub(crate) use choice::DEFAULT_REPOSITORY;

use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use copydesk_platform::{Config, HttpClient};
use parking_lot::{Condvar, Mutex};
use tokio::sync::watch;

use crate::vector::Vector;
use bert::Role;
use cache::Cache;
use calibration::CalibratedModel;
use choice::OtherModel;
use model::Model;

#[derive(Clone)]
pub struct Embedder(Arc<Shared>);

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum EmbedState {
    /// In bytes.
    Downloading {
        done: u64,
        total: u64,
    },
    Loading,
    Ready,
    /// Ready, and embedding the stories of the archive that have no vector from this model.
    Indexing {
        done: usize,
        total: usize,
    },
    /// Why there is no model.
    Unavailable(String),
}

struct Shared {
    state: watch::Sender<EmbedState>,
    /// Tells blocked threads what `state` tells tasks.
    changed: (Mutex<()>, Condvar),
    model: OnceLock<LoadedModel>,
    /// One for each [`Role`].
    caches: [Cache; 2],
}

enum LoadedModel {
    Default(Box<Model>),
    Other(Box<CalibratedModel>),
}

impl Embedder {
    /// Returns at once, and downloads and loads the model on a thread of its own.
    pub fn start(config: &Config, http: &HttpClient) -> Self {
        if config.env.get("COPYDESK_EMBED").is_some_and(|value| value.eq_ignore_ascii_case("off")) {
            return Self::off();
        }
        let is_here = match OtherModel::of(config) {
            Ok(None) => model_files::look_whole(&config.embed_dir),
            Ok(Some(other)) => other.is_here(),
            Err(error) => return Self::new(EmbedState::Unavailable(error.to_string())),
        };
        let downloading = EmbedState::Downloading { done: 0, total: model_files::total_bytes() };
        let embedder = Self::new(if is_here { EmbedState::Loading } else { downloading });
        let shared = embedder.0.clone();
        let config = config.clone();
        let http = http.clone();
        std::thread::spawn(move || {
            // Callers wait for this thread, so even a library's panic must end in a state.
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| shared.prepare(&config, &http)));
            shared.announce(match outcome {
                Ok(Ok(())) => EmbedState::Ready,
                Ok(Err(error)) => EmbedState::Unavailable(format!("{error:#}")),
                Err(_) => EmbedState::Unavailable("the embedding model crashed while loading".into()),
            });
        });
        embedder
    }

    /// Keywords only.
    pub fn off() -> Self {
        Self::new(EmbedState::Unavailable("the embedding model is switched off".into()))
    }

    fn new(state: EmbedState) -> Self {
        let state = watch::Sender::new(state);
        Self(Arc::new(Shared {
            state,
            changed: Default::default(),
            model: OnceLock::new(),
            caches: Default::default(),
        }))
    }

    pub fn state(&self) -> watch::Receiver<EmbedState> {
        self.0.state.subscribe()
    }

    /// Waits until the model is ready, or known to be unavailable.
    pub async fn settled(&self) {
        let settled = |state: &EmbedState| !matches!(state, EmbedState::Downloading { .. } | EmbedState::Loading);
        self.state().wait_for(settled).await.ok();
    }

    /// A vector for the first 128 tokens of each text, or `None` without the model. It waits out the
    /// moment that loading takes, but never a download.
    pub fn embed(&self, texts: &[String]) -> Option<Vec<Vector>> {
        self.embed_as(Role::Document, texts)
    }

    /// As [`Self::embed`], for a question or topic that those vectors are searched with.
    pub fn embed_queries(&self, texts: &[String]) -> Option<Vec<Vector>> {
        self.embed_as(Role::Query, texts)
    }

    fn embed_as(&self, role: Role, texts: &[String]) -> Option<Vec<Vector>> {
        let (lock, changed) = &self.0.changed;
        changed.wait_while(&mut lock.lock(), |()| *self.0.state.borrow() == EmbedState::Loading);
        let model = self.0.model.get()?;
        let openings: Vec<String> = texts.iter().map(|text| model::opening(text)).collect();
        self.0.caches[role as usize].get_or_compute(&openings, |new| {
            let vectors = match model {
                LoadedModel::Default(model) => model.embed(new),
                LoadedModel::Other(model) => model.embed(role, new),
            };
            vectors.inspect_err(|error| tracing::warn!("embedding failed: {error:#}")).ok()
        })
    }

    /// What the model's vectors are stored under, if there is a model. The default's name will do, since its files
    /// are pinned. Like [`Self::embed`], it waits out loading.
    pub(crate) fn model_id(&self) -> Option<&str> {
        self.embed(&[])?;
        Some(match self.0.model.get()? {
            LoadedModel::Default(_) => DEFAULT_REPOSITORY,
            LoadedModel::Other(model) => &model.id,
        })
    }

    /// Tells those who watch [`Self::state`] how far the embedding of an archive has come.
    pub(crate) fn report_indexing(&self, done: usize, total: usize) {
        self.0.announce(if done < total { EmbedState::Indexing { done, total } } else { EmbedState::Ready });
    }

    /// Waits for the model, downloading it if need be, and fails if it can't be had.
    pub async fn loaded(config: &Config) -> Result<Self> {
        let embedder = Self::start(config, &HttpClient::new(config.settings.http));
        embedder.settled().await;
        if let EmbedState::Unavailable(why) = &*embedder.state().borrow() {
            anyhow::bail!("the embedding model is unavailable: {why}");
        }
        Ok(embedder)
    }
}

impl Shared {
    fn prepare(&self, config: &Config, http: &HttpClient) -> Result<()> {
        if let Some(other) = OtherModel::of(config)? {
            return self.prepare_other(&other, config, http).with_context(|| format!("can't use {}", other.name));
        }
        let folder = &config.embed_dir;
        if model_files::look_whole(folder) && model_files::checksums_cached(folder) && self.load(folder).is_ok() {
            return Ok(());
        }
        if !model_files::verify(folder)?.is_empty() {
            let total = model_files::total_bytes();
            download::fetch_default(config, http, &|done| self.announce(EmbedState::Downloading { done, total }))?;
            self.announce(EmbedState::Loading);
        }
        self.load(folder)
    }

    fn prepare_other(&self, other: &OtherModel, config: &Config, http: &HttpClient) -> Result<()> {
        if !other.is_here() {
            download::fetch_other(config, http, other, &|done, total| {
                self.announce(EmbedState::Downloading { done, total });
            })?;
            self.announce(EmbedState::Loading);
        }
        let model = CalibratedModel::new(BertEmbedder::load(&other.folder)?, &config.data_dir.join("models"))?;
        self.model.get_or_init(|| LoadedModel::Other(model.into()));
        Ok(())
    }

    fn load(&self, folder: &Path) -> Result<()> {
        let model = Model::load(folder)?;
        self.model.get_or_init(|| LoadedModel::Default(model.into()));
        Ok(())
    }

    fn announce(&self, state: EmbedState) {
        let (lock, changed) = &self.changed;
        let _held = lock.lock();
        self.state.send_replace(state);
        changed.notify_all();
    }
}
