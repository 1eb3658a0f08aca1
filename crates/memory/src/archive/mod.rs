//! Every story read and every paper made. SQLite holds the truth; the search indexes are derived from it.

mod check;
mod drafts;
mod editions;
mod filter;
mod indexing;
mod labels;
mod picks;
mod read_links;
mod related;
mod retention;
mod search;
mod stories;
#[cfg(test)]
mod tests;

pub use drafts::{ReviewVerdict, draft_hash};
pub use related::Relation;
pub use search::{Hit, Query};

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use copydesk_platform::text::label;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::Serialize;
use tempfile::TempDir;

use crate::database::{Database, Durability, Sql};
use crate::embed::Embedder;
use crate::index::Indexes;
use labels::Labels;

const MIGRATIONS: [&str; 2] = [include_str!("v1.sql"), include_str!("v2.sql")];

/// A handle on `archive.db` and its search indexes.
#[derive(Clone)]
pub struct Archive(Arc<Shared>);

struct Shared {
    dir: PathBuf,
    db: Database,
    embedder: Embedder,
    indexes: Mutex<Indexes>,
    labels: Mutex<Labels>,
    /// Last, so that the files are closed before they are removed.
    _scratch: Option<TempDir>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Starred,
    Read,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Totals {
    pub articles: usize,
    /// Published ones.
    pub editions: usize,
}

impl Archive {
    /// Quick at any size: the indexes are opened by the first search.
    pub fn open(dir: &Path, embedder: Embedder) -> Result<Self> {
        let db = Database::open(&dir.join("archive.db"), &MIGRATIONS, Durability::Durable)?;
        Ok(Self::of(dir.into(), db, embedder, None))
    }

    /// An empty archive that is removed with its last handle.
    pub fn scratch(embedder: Embedder) -> Result<Self> {
        let folder = TempDir::with_prefix("copydesk-")?;
        let dir = folder.path().to_owned();
        let db = Database::open(&dir.join("archive.db"), &MIGRATIONS, Durability::Scratch)?;
        Ok(Self::of(dir, db, embedder, Some(folder)))
    }

    fn of(dir: PathBuf, db: Database, embedder: Embedder, _scratch: Option<TempDir>) -> Self {
        Self(Arc::new(Shared { dir, db, embedder, indexes: Mutex::default(), labels: Mutex::default(), _scratch }))
    }

    pub fn dir(&self) -> &Path {
        &self.0.dir
    }

    pub fn totals(&self) -> Result<Totals> {
        let count = |sql| Ok::<_, anyhow::Error>(self.0.db.read(|db| db.value::<u32>(sql, []))?.unwrap_or(0) as usize);
        let editions = count("SELECT count(published) FROM editions")?;
        Ok(Totals { articles: count("SELECT count(*) FROM stories")?, editions })
    }

    /// The topics of the stories first seen since then, with how many carry each, most frequent first.
    pub fn topics(&self, since: Option<Timestamp>) -> Result<Vec<(String, usize)>> {
        // Counted in lower case, and shown as one of the stories spells it.
        let sql =
            "SELECT (SELECT story ->> format('$.topics[%d]', place) FROM bodies WHERE content_id = example), number
            FROM (SELECT topic.value AS name, count(*) AS number, min(content_id) AS example, topic.key AS place
                FROM stories, json_each(topics) AS topic WHERE first_seen >= ? GROUP BY name)
            ORDER BY number DESC, name";
        let since = since.map_or(i64::MIN, Timestamp::as_second);
        let topics = self.0.db.read(|db| db.pairs::<String, u32>(sql, [since]))?;
        Ok(topics.into_iter().map(|(topic, count)| (topic, count as usize)).collect())
    }

    pub fn set_mark(&self, content_id: &str, mark: Mark, on: bool) -> Result<()> {
        self.0.db.write(|db| {
            db.run("DELETE FROM marks WHERE content_id = ? AND mark = ?", (content_id, label(mark)))?;
            let add = "INSERT INTO marks SELECT content_id, ? FROM stories WHERE content_id = ?";
            ensure!(!on || db.run(add, (label(mark), content_id))? == 1, "the archive has no story {content_id}");
            Ok(())
        })
    }

    /// The content IDs that carry this mark. A link may have been read before its story was stored.
    pub fn marked(&self, mark: Mark) -> Result<HashSet<String>> {
        let sql = "SELECT content_id FROM marks WHERE mark = ?1
            UNION SELECT content_id FROM stories JOIN read_links USING (canonical) WHERE ?1 = 'read'";
        let ids = self.0.db.read(|db| db.column(sql, [label(mark)]))?;
        Ok(ids.into_iter().collect())
    }

    /// A small fact that must outlive the process, such as whether a paper was mailed.
    pub fn note(&self, key: &str) -> Result<Option<String>> {
        self.0.db.read(|db| db.value("SELECT value FROM notes WHERE key = ?", [key]))
    }

    pub fn set_note(&self, key: &str, value: Option<&str>) -> Result<()> {
        self.0.db.write(|db| match value {
            Some(value) => db.run("INSERT OR REPLACE INTO notes VALUES (?, ?)", [key, value]),
            None => db.run("DELETE FROM notes WHERE key = ?", [key]),
        })?;
        Ok(())
    }
}
