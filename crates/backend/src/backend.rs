//! The settings, clients and stores needed to make a paper.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use copydesk_memory::{Archive, Embedder, ReaderProfile};
use copydesk_news::ranking::Judge;
use copydesk_news::sources::Wire;
use copydesk_platform::{Clock, Config, HttpClient};

use crate::policy::Policy;

/// The services behind every tool and command. Cheap to clone. A workshop builds one on temporary stores.
#[derive(Clone)]
pub struct Backend {
    pub config: Arc<Config>,
    pub http: HttpClient,
    pub clock: Clock,
    pub wire: Wire,
    pub embedder: Embedder,
    /// Decides what the embedding model is unsure of. It has no model unless a run has given it one.
    pub judge: Judge,
    pub archive: Archive,
    pub reader: ReaderProfile,
    pub policy: Policy,
}

impl Backend {
    /// The live wire and the reader's own stores. It waits for neither the network nor the model.
    pub fn daily(config: Config) -> Result<Self> {
        let http = HttpClient::new(config.settings.http);
        let embedder = Embedder::start(&config, &http);
        Self::daily_with(Arc::new(config), http, embedder)
    }

    /// As [`Self::daily`], with an embedding model that is already loaded.
    pub fn daily_with(config: Arc<Config>, http: HttpClient, embedder: Embedder) -> Result<Self> {
        Ok(Self {
            clock: Clock::System,
            wire: Wire::live(&config, &http)?,
            archive: Archive::open(&config.data_dir, embedder.clone())?,
            reader: ReaderProfile::open(config.config_dir.join("interests.md"), &config.data_dir)?,
            policy: Policy::DAILY,
            judge: Judge::default(),
            config,
            embedder,
            http,
        })
    }

    /// A copy whose network requests fail once this much time has passed, so that what has arrived can be used.
    pub(crate) fn with_deadline(&self, time: Duration) -> Self {
        Self { http: self.http.with_deadline(time), wire: self.wire.with_deadline(time), ..self.clone() }
    }

    /// Runs blocking work, on the stores or the embedding model, off the async threads.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let backend = self.clone();
        tokio::task::spawn_blocking(move || work(&backend)).await?
    }
}
