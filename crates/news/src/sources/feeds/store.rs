//! Subscriptions in SQLite, whose locks let the app and a scheduled run write at the same time.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use copydesk_memory::{Database, Durability, Sql};
use jiff::Timestamp;
use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};
use url::Url;

use super::entry::FeedEntry;
use super::subscription::{Health, Subscription};
use super::word_index;

// Cached feeds are large and health changes at every read, so they have a table each.
const MIGRATIONS: [&str; 2] = [
    "
    CREATE TABLE feeds (
        url TEXT PRIMARY KEY, title TEXT NOT NULL, folders TEXT NOT NULL, trusted INTEGER NOT NULL,
        last_success INTEGER, newest_entry INTEGER, failures INTEGER NOT NULL DEFAULT 0, error TEXT);
    CREATE TABLE snapshots (url TEXT PRIMARY KEY REFERENCES feeds ON DELETE CASCADE, json TEXT NOT NULL);",
    "
    ALTER TABLE feeds ADD not_before INTEGER;
    ALTER TABLE feeds ADD moved_to TEXT;
    ALTER TABLE feeds ADD moved_reads INTEGER NOT NULL DEFAULT 0;
    CREATE TABLE entry_words (
        feed TEXT NOT NULL REFERENCES feeds ON DELETE CASCADE, url TEXT NOT NULL, hash TEXT NOT NULL,
        published INTEGER, language TEXT NOT NULL, stems TEXT NOT NULL, PRIMARY KEY (feed, url));",
];

/// A misconfigured server also says "moved permanently", so it must say so at this many reads in a row.
const READS_TO_MOVE: u32 = 3;

pub const CACHE_VERSION: u32 = 1;

/// A feed's entries, with the validators of its last response for a conditional request.
#[derive(Default, Serialize, Deserialize)]
pub struct CachedFeed {
    /// Entries cached by an earlier version lack IDs and may hold secrets, so they are fetched again.
    #[serde(default)]
    pub version: u32,
    pub title: String,
    pub etag: Option<String>,
    pub last_modified: Option<String>,
    /// Newest first.
    pub entries: Vec<FeedEntry>,
}

/// The database `feeds.db`.
#[derive(Clone)]
pub struct Store(Arc<Database>);

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        // Hundreds of feeds are updated each morning, and none is worth its own fsync.
        Ok(Self(Database::open(path, &MIGRATIONS, Durability::Quick)?.into()))
    }

    pub fn all(&self) -> Result<Vec<Subscription>> {
        let sql = "SELECT * FROM feeds ORDER BY rowid";
        self.0.read(|db| Ok(db.prepare(sql)?.query_map([], subscription)?.collect::<Result<_, _>>()?))
    }

    /// Adds all of these or none, and says how many were new.
    pub fn insert(&self, feeds: &[Subscription]) -> Result<usize> {
        let sql = "INSERT OR IGNORE INTO feeds (url, title, folders, trusted) VALUES (?, ?, ?, ?)";
        self.0.write(|db| {
            feeds.iter().map(|feed| db.run(sql, (&feed.url, &feed.title, feed.folders.join("\n"), feed.trusted))).sum()
        })
    }

    pub fn delete(&self, url: &str) -> Result<()> {
        self.0.write(|db| db.run("DELETE FROM feeds WHERE url = ?", [url])).map(drop)
    }

    pub fn cached(&self, url: &str) -> Result<CachedFeed> {
        self.0.read(|db| cached(db, url))
    }

    /// Changes a cached feed in one transaction, so that two reads at once lose no entry. It is not saved if the feed
    /// was removed meanwhile. A feed imported without a title gets its own.
    pub fn update(&self, url: &str, change: impl FnOnce(CachedFeed) -> CachedFeed) -> Result<CachedFeed> {
        self.0.write(|db| {
            let cached = change(cached(db, url)?);
            let json = serde_json::to_string(&cached)?;
            let newest = cached.entries.first().and_then(|entry| entry.headline.published).map(|at| at.as_second());
            db.run("INSERT OR REPLACE INTO snapshots SELECT url, ? FROM feeds WHERE url = ?", [&json, url])?;
            let update = "UPDATE feeds SET newest_entry = ?, title = iif(title = url, ?, title) WHERE url = ?";
            db.run(update, (newest, &cached.title, url))?;
            word_index::update(db, url, &cached.entries)?;
            Ok(cached)
        })
    }

    pub fn with_words(&self, query: &str) -> Result<Vec<word_index::IndexedEntry>> {
        self.catch_up()?;
        self.0.read(|db| word_index::search(db, query))
    }

    /// The address of a feed that has an entry at this link.
    pub fn feed_with(&self, url: &str) -> Result<Option<String>> {
        self.catch_up()?;
        let sql = "SELECT feed FROM feeds CROSS JOIN entry_words ON feed = feeds.url WHERE entry_words.url = ? LIMIT 1";
        self.0.read(|db| db.value(sql, [url]))
    }

    /// Indexes the feeds that were stored before there was an index.
    fn catch_up(&self) -> Result<()> {
        let sql = "SELECT url FROM feeds WHERE NOT EXISTS (SELECT 1 FROM entry_words WHERE feed = feeds.url)";
        for feed in self.0.read(|db| db.column::<String>(sql, []))? {
            if !self.cached(&feed)?.entries.is_empty() {
                self.0.write(|db| word_index::update(db, &feed, &cached(db, &feed)?.entries))?;
            }
        }
        Ok(())
    }

    pub fn succeeded(&self, url: &str, at: Timestamp) -> Result<()> {
        let update = "UPDATE feeds SET last_success = ?, failures = 0, error = NULL, not_before = NULL WHERE url = ?";
        self.0.write(|db| db.run(update, (at.as_second(), url))).map(drop)
    }

    pub fn failed(&self, url: &str, error: &str, not_before: Option<Timestamp>) -> Result<()> {
        let update = "UPDATE feeds SET failures = failures + 1, error = ?, not_before = ? WHERE url = ?";
        self.0.write(|db| db.run(update, (error, not_before.map(|at| at.as_second()), url))).map(drop)
    }

    /// Notes where a good read was permanently redirected, if it was. Once that has lasted, the subscription takes the
    /// new address, unless another has it. The user never typed a new host, so it is not trusted.
    pub fn redirected(&self, url: &Url, to: Option<&Url>) -> Result<()> {
        let count = "UPDATE feeds SET moved_reads = iif(moved_to = ?1, moved_reads + 1, 1), moved_to = ?1
            WHERE url = ?2 AND coalesce(?1, moved_to) NOT NULL RETURNING moved_reads";
        self.0.write(|db| {
            let reads = db.value::<u32>(count, (to.map(Url::as_str), url.as_str()))?;
            let Some(to) = to.filter(|_| reads >= Some(READS_TO_MOVE)) else { return Ok(()) };
            db.pragma_update(None, "defer_foreign_keys", true)?;
            let rename = "UPDATE OR IGNORE feeds SET url = ?, trusted = trusted AND ?, moved_to = NULL WHERE url = ?";
            if db.run(rename, (to.as_str(), to.origin() == url.origin(), url.as_str()))? > 0 {
                db.run("UPDATE snapshots SET url = ? WHERE url = ?", [to.as_str(), url.as_str()])?;
                db.run("UPDATE entry_words SET feed = ? WHERE feed = ?", [to.as_str(), url.as_str()])?;
            }
            Ok(())
        })
    }
}

fn cached(db: &Connection, url: &str) -> Result<CachedFeed> {
    Ok(db.document("SELECT json FROM snapshots WHERE url = ?", [url])?.unwrap_or_default())
}

fn subscription(row: &Row) -> rusqlite::Result<Subscription> {
    let time = |column| row.get(column).map(|at: Option<i64>| Timestamp::from_second(at?).ok());
    Ok(Subscription {
        url: row.get("url")?,
        title: row.get("title")?,
        folders: row.get::<_, String>("folders")?.lines().map(String::from).collect(),
        trusted: row.get("trusted")?,
        not_before: time("not_before")?,
        health: Health {
            last_success: time("last_success")?,
            newest_entry: time("newest_entry")?,
            failures: row.get("failures")?,
            error: row.get("error")?,
        },
    })
}
