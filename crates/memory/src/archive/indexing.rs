//! Keeps the vectors and both indexes in step with the stories. An index is compared with the database key by
//! key, so it recovers after a crash, another process's work, or a restored backup alike.

use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::Result;
use copydesk_paper::Story;
use parking_lot::MutexGuard;
use rusqlite::{Connection, Params};

use super::Archive;
use super::stories::key;
use crate::database::Sql;
use crate::embed::DEFAULT_REPOSITORY;
use crate::index::{Bm25Index, HnswIndex, Indexes, Key};
use crate::vector::Vector;
use copydesk_platform::sha256;

/// Stories embedded between commits, so that an interrupted run loses little.
const BATCH: usize = 96;

impl Archive {
    /// Brings both indexes up to date now, which spares the next search the wait.
    pub fn catch_up(&self) -> Result<()> {
        self.indexes().map(drop)
    }

    /// The vector of each story's lead, or `None` without the model. Each is computed once, and stored.
    pub fn vectors(&self, stories: &[Story]) -> Result<Option<Vec<Vector>>> {
        let Some(model) = self.0.embedder.model_id() else { return Ok(None) };
        let mut vectors = Vec::with_capacity(stories.len());
        for batch in stories.chunks(BATCH) {
            let stored: Vec<_> =
                self.0.db.read(|db| batch.iter().map(|story| vector(db, model, key(story))).collect())?;
            let new: Vec<&Story> =
                batch.iter().zip(&stored).filter(|(_, vector)| vector.is_none()).map(|(story, _)| story).collect();
            let leads: Vec<String> = new.iter().map(|story| story.lead()).collect();
            let Some(computed) = self.0.embedder.embed(&leads) else { return Ok(None) };
            if !new.is_empty() {
                self.store_vectors(&new, &computed)?;
            }
            let mut computed = computed.into_iter();
            vectors.extend(stored.into_iter().filter_map(|vector| vector.or_else(|| computed.next())));
        }
        Ok(Some(vectors))
    }

    /// Keeps the vector of each story's lead. A story that is not stored as it stands gets no row.
    pub fn store_vectors(&self, stories: &[&Story], vectors: &[Vector]) -> Result<()> {
        let model = self.0.embedder.model_id().unwrap_or(DEFAULT_REPOSITORY);
        let sql = "INSERT OR IGNORE INTO vectors SELECT key, ?, ? FROM stories WHERE key = ?";
        self.0.db.write(|db| {
            for (story, vector) in stories.iter().zip(vectors) {
                let bytes: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
                db.run(sql, (model, bytes, key(story)))?;
            }
            Ok(())
        })
    }

    pub(super) fn revision(&self) -> Result<i64> {
        Ok(self.0.db.read(|db| db.value("SELECT number FROM revision", []))?.unwrap_or(0))
    }

    /// The indexes, up to date. Without the model there is no graph.
    pub(super) fn indexes(&self) -> Result<MutexGuard<'_, Indexes>> {
        let mut indexes = self.0.indexes.lock();
        let revision = self.revision()?;
        if indexes.keywords.as_ref().is_none_or(|(seen, _)| *seen != revision) {
            // The old files are closed first: Windows won't remove one that is open.
            indexes.keywords = None;
            let keywords = Bm25Index::open(self.dir(), &|| self.keys("SELECT key FROM stories", []), &|keys| {
                self.stories_by_key(keys)
            })?;
            indexes.keywords = Some((revision, keywords));
        }
        if indexes.graph.as_ref().is_none_or(|(seen, _)| *seen != revision)
            && let Some(model) = self.0.embedder.model_id()
        {
            self.embed_backlog(model)?;
            let open = || HnswIndex::open(&self.graph_home(model));
            let mut graph = indexes.graph.take().map_or_else(open, |(_, graph)| graph);
            let embedded = self.keys("SELECT key FROM vectors WHERE model = ?", [model])?;
            self.0.db.read(|db| graph.update(embedded, &|key| vector(db, model, key)))?;
            indexes.graph = Some((revision, graph));
        }
        Ok(indexes)
    }

    /// Each model has a graph of its own.
    fn graph_home(&self, model: &str) -> PathBuf {
        match model {
            DEFAULT_REPOSITORY => self.dir().into(),
            other => self.dir().join("models").join(&sha256::of(other)[..12]),
        }
    }

    fn keys(&self, sql: &str, params: impl Params) -> Result<HashSet<Key>> {
        Ok(self.0.db.read(|db| db.column(sql, params))?.into_iter().collect())
    }

    /// Embeds the stories that have no vector from this model: all of them, after the model has changed.
    fn embed_backlog(&self, model: &str) -> Result<()> {
        let sql = "SELECT key FROM stories EXCEPT SELECT key FROM vectors WHERE model = ?";
        let backlog = self.0.db.read(|db| db.column::<Key>(sql, [model]))?;
        let outcome = backlog.chunks(BATCH).enumerate().try_for_each(|(number, keys)| {
            self.0.embedder.report_indexing(number * BATCH, backlog.len());
            let stories: Vec<Story> = self.stories_by_key(keys)?.into_iter().map(|(_, story)| story).collect();
            self.vectors(&stories).map(drop)
        });
        self.0.embedder.report_indexing(backlog.len(), backlog.len());
        outcome
    }
}

fn vector(db: &Connection, model: &str, key: Key) -> Result<Option<Vector>> {
    let bytes = db.value::<Vec<u8>>("SELECT vector FROM vectors WHERE key = ? AND model = ?", (key, model))?;
    Ok(bytes.map(|bytes| bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()))
}
