//! Subscriptions in SQLite, whose locks let the app and a scheduled run write at the same time.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use copydesk_memory::{Database, Durability, Sql};
use jiff::Timestamp;
use rusqlite::{Connection, Row};
use serde::{Deserialize, Serialize};

use super::entry::FeedEntry;
use super::subscription::{Health, Subscription};

// Cached feeds are large and health changes at every read, so they have a table each.
const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE feeds (
        url TEXT PRIMARY KEY, title TEXT NOT NULL, folders TEXT NOT NULL, trusted INTEGER NOT NULL,
        last_success INTEGER, newest_entry INTEGER, failures INTEGER NOT NULL DEFAULT 0, error TEXT);
    CREATE TABLE snapshots (url TEXT PRIMARY KEY REFERENCES feeds ON DELETE CASCADE, json TEXT NOT NULL);"];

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
            Ok(cached)
        })
    }

    pub fn succeeded(&self, url: &str, at: Timestamp) -> Result<()> {
        let update = "UPDATE feeds SET last_success = ?, failures = 0, error = NULL WHERE url = ?";
        self.0.write(|db| db.run(update, (at.as_second(), url))).map(drop)
    }

    pub fn failed(&self, url: &str, error: &str) -> Result<()> {
        let update = "UPDATE feeds SET failures = failures + 1, error = ? WHERE url = ?";
        self.0.write(|db| db.run(update, [error, url])).map(drop)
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
        health: Health {
            last_success: time("last_success")?,
            newest_entry: time("newest_entry")?,
            failures: row.get("failures")?,
            error: row.get("error")?,
        },
    })
}
