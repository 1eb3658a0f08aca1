//! Subscriptions in SQLite, whose locks let the app and a scheduled run write at the same time.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};

use super::{Health, Snapshot, Subscription};

const VERSION: u32 = 1;
// Snapshots are large and health changes at every read, so they have a table each.
const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS feeds (
        url TEXT PRIMARY KEY, title TEXT NOT NULL, folders TEXT NOT NULL, trusted INTEGER NOT NULL,
        last_success INTEGER, newest_entry INTEGER, failures INTEGER NOT NULL DEFAULT 0, error TEXT);
    CREATE TABLE IF NOT EXISTS snapshots (
        url TEXT PRIMARY KEY REFERENCES feeds ON DELETE CASCADE, json TEXT NOT NULL);";

#[derive(Clone)]
pub struct Store(Arc<Mutex<Connection>>);

impl Store {
    pub fn open(path: &Path) -> Result<Self> {
        let db = connect(path).with_context(|| format!("can't open the subscriptions in {}", path.display()))?;
        Ok(Self(Arc::new(Mutex::new(db))))
    }

    pub fn all(&self) -> Result<Vec<Subscription>> {
        let db = self.0.lock();
        let mut query = db.prepare("SELECT * FROM feeds ORDER BY rowid")?;
        Ok(query.query_map([], subscription)?.collect::<Result<_, _>>()?)
    }

    /// Adds all of these or none, and says how many were new.
    pub fn insert(&self, feeds: &[Subscription]) -> Result<usize> {
        let mut db = self.0.lock();
        let batch = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
        let mut added = 0;
        for feed in feeds {
            added += batch.execute(
                "INSERT OR IGNORE INTO feeds (url, title, folders, trusted) VALUES (?, ?, ?, ?)",
                params![feed.url, feed.title, feed.folders.join("\n"), feed.trusted],
            )?;
        }
        batch.commit()?;
        Ok(added)
    }

    pub fn delete(&self, url: &str) -> Result<()> {
        self.0.lock().execute("DELETE FROM feeds WHERE url = ?", [url])?;
        Ok(())
    }

    /// The last snapshot. It is only a cache, so an unreadable one is as good as none.
    pub fn snapshot(&self, url: &str) -> Result<Snapshot> {
        let query = "SELECT json FROM snapshots WHERE url = ?";
        let json: Option<String> = self.0.lock().query_row(query, [url], |row| row.get(0)).optional()?;
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()).unwrap_or_default())
    }

    /// Keeps a snapshot, unless the feed was removed meanwhile. A feed imported without a title gets its own.
    pub fn save(&self, url: &str, snapshot: &Snapshot) -> Result<()> {
        let json = serde_json::to_string(snapshot)?;
        let newest = snapshot.entries.first().and_then(|entry| entry.published).map(|at| at.as_second());
        let db = self.0.lock();
        db.execute("INSERT OR REPLACE INTO snapshots SELECT url, ? FROM feeds WHERE url = ?", [&json, url])?;
        db.execute(
            "UPDATE feeds SET newest_entry = ?, title = iif(title = url, ?, title) WHERE url = ?",
            params![newest, snapshot.title, url],
        )?;
        Ok(())
    }

    pub fn succeeded(&self, url: &str, at: Timestamp) -> Result<()> {
        let update = "UPDATE feeds SET last_success = ?, failures = 0, error = NULL WHERE url = ?";
        self.0.lock().execute(update, params![at.as_second(), url])?;
        Ok(())
    }

    pub fn failed(&self, url: &str, error: &str) -> Result<()> {
        self.0.lock().execute("UPDATE feeds SET failures = failures + 1, error = ? WHERE url = ?", [error, url])?;
        Ok(())
    }
}

fn connect(path: &Path) -> Result<Connection> {
    std::fs::create_dir_all(path.parent().unwrap_or(Path::new(".")))?;
    // Changing the journal mode does not wait for other processes, so first runs take turns here.
    let turn = std::fs::File::create(path.with_extension("lock"))?;
    turn.lock()?;
    let db = Connection::open(path)?;
    db.busy_timeout(Duration::from_secs(10))?;
    let version: u32 = db.pragma_query_value(None, "user_version", |row| row.get(0))?;
    ensure!(version <= VERSION, "a newer copydesk wrote them (format {version}); upgrade copydesk");
    if version < VERSION {
        db.execute_batch(&format!("PRAGMA journal_mode = WAL; {SCHEMA} PRAGMA user_version = {VERSION};"))?;
    }
    // Hundreds of feeds report back each morning, and none is worth its own wait for the disk.
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON;")?;
    Ok(db)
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
