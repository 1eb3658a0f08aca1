//! From the wire to a ranked list of stories: list, choose, read, store, merge and rank.
//! Whatever can't be had is named, and costs nothing but itself.

mod discover;
pub mod feeds;
mod gather;
mod hn;
mod judge;
mod page;
mod shortlist;
#[cfg(test)]
mod tests;
mod wire;

use std::sync::Arc;

use anyhow::Result;

pub use discover::Ask;
pub use hn::{Comment, HnList};
pub use page::prose::of_markdown;
pub use page::{Body, Page};
pub use wire::{Progress, Wire, check_free};

use crate::config::Config;
use crate::memory::{Archive, Embedder, Reader};
use crate::net::Net;
use crate::types::Clock;

/// All that making a paper draws on. A workshop assembles one from scratch parts.
#[derive(Clone)]
pub struct Newsroom {
    pub config: Arc<Config>,
    pub net: Net,
    pub clock: Clock,
    pub wire: Wire,
    pub embedder: Embedder,
    pub archive: Archive,
    pub reader: Reader,
}

impl Newsroom {
    /// The live wire and the reader's own stores. It waits for neither the network nor the model.
    pub fn daily(config: Config) -> Result<Self> {
        let net = Net::new(config.settings.http);
        let embedder = Embedder::start(&config, &net);
        Self::own(Arc::new(config), net, embedder)
    }

    /// The same, with a model that is already loaded.
    pub fn own(config: Arc<Config>, net: Net, embedder: Embedder) -> Result<Self> {
        Ok(Self {
            clock: Clock::System,
            wire: Wire::live(&config, &net)?,
            archive: Archive::open(&config.data_dir, embedder.clone())?,
            reader: Reader::open(config.config_dir.join("interests.md"), &config.data_dir)?,
            config,
            embedder,
            net,
        })
    }

    /// Runs work on the stores or the model off the async threads.
    pub async fn blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let room = self.clone();
        tokio::task::spawn_blocking(move || work(&room)).await?
    }
}
