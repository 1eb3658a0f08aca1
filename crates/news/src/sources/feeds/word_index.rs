//! The stems of every stored entry's headline and opening, kept beside the feeds. Detecting a language and stemming are
//! slow, so each entry is analysed once, when it arrives, and a search only compares stems.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;
use copydesk_memory::{Language, Sql, stems_in};
use copydesk_platform::text::first_words;
use jiff::Timestamp;
use rusqlite::Connection;

use super::entry::{FeedEntry, short_hash};

const OPENING_WORDS: usize = 110;

/// As much of an entry as a search's filters need.
#[derive(Clone, Debug)]
pub struct IndexedEntry {
    pub url: String,
    /// Its feed's title.
    pub outlet: String,
    pub published: Option<Timestamp>,
}

/// Brings one feed's rows into line with its entries.
pub fn update(db: &Connection, feed: &str, entries: &[FeedEntry]) -> Result<()> {
    let held = db.pairs::<String, String>("SELECT url, hash FROM entry_words WHERE feed = ?", [feed])?;
    let mut held: HashMap<_, _> = held.into_iter().collect();
    for entry in entries {
        let (url, published) = (&entry.headline.url, entry.headline.published.map(|at| at.as_second()));
        let lead = format!("{}. {}", entry.headline.title, first_words(entry.text(), OPENING_WORDS));
        let hash = short_hash(&format!("{published:?} {lead}"));
        if held.remove(url).as_ref() != Some(&hash) {
            let language = Language::of(&lead);
            let stems = format!(" {} ", stems_in(&lead, language).join(" "));
            let sql = "INSERT OR REPLACE INTO entry_words SELECT url, ?, ?, ?, ?, ? FROM feeds WHERE url = ?";
            db.run(sql, (url, hash, published, language.tag(), stems, feed))?;
        }
    }
    held.keys().try_for_each(|url| db.run("DELETE FROM entry_words WHERE feed = ? AND url = ?", [feed, url]).map(drop))
}

/// The entries that have every word of `query`, newest first.
pub fn search(db: &Connection, query: &str) -> Result<Vec<IndexedEntry>> {
    let sql = "SELECT language, stems, entry_words.url, title, published
            FROM entry_words CROSS JOIN feeds ON feed = feeds.url";
    let mut found = Vec::new();
    // A query is too short to tell its language, so it is stemmed in each entry's.
    let mut asked = HashMap::<String, Vec<String>>::new();
    let stems_of = |tag: &String| {
        let stems = stems_in(query, Language::named(tag).unwrap_or(Language::ENGLISH));
        stems.iter().map(|stem| format!(" {stem} ")).collect()
    };
    let mut statement = db.prepare(sql)?;
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        let (asked, held) = (asked.entry(row.get(0)?).or_insert_with_key(stems_of), row.get::<_, String>(1)?);
        if !asked.is_empty() && asked.iter().all(|stem| held.contains(stem)) {
            let published = row.get::<_, Option<i64>>(4)?.and_then(|at| Timestamp::from_second(at).ok());
            found.push(IndexedEntry { url: row.get(2)?, outlet: row.get(3)?, published });
        }
    }
    found.sort_by_key(|entry| Reverse(entry.published));
    Ok(found)
}
