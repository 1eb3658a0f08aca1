//! Storing and finding stories. A page is stored once, under its canonical URL, and keeps its first ID.

use std::cmp::Ordering;

use anyhow::{Result, bail};
use copydesk_paper::{Story, TextAvailability};
use copydesk_platform::text::{label, one_line};
use rusqlite::Connection;
use serde_json::json;
use url::Url;

use super::Archive;
use crate::canonical_url::canonical_url;
use crate::database::Sql;
use crate::index::Key;
use copydesk_platform::sha256;

impl Archive {
    /// Returns the stories as they are now stored, in the same order. Nothing is embedded or indexed here.
    pub fn store(&self, stories: Vec<Story>) -> Result<Vec<Story>> {
        self.0.db.write(|db| stories.into_iter().map(|story| store(db, story)).collect())
    }

    pub fn story(&self, content_id: &str) -> Result<Option<Story>> {
        self.0.db.read(|db| db.document("SELECT story FROM bodies WHERE content_id = ?", [content_id]))
    }

    pub fn story_at(&self, url: &str) -> Result<Option<Story>> {
        self.0.db.read(|db| by_canonical_url(db, &canonical_url(url)))
    }

    /// The stories with these keys, except any that were deleted.
    pub(super) fn stories_by_key(&self, keys: &[Key]) -> Result<Vec<(Key, Story)>> {
        let sql = "SELECT story FROM stories JOIN bodies USING (content_id) WHERE key = ?";
        self.0.db.read(|db| {
            let story = |key: &Key| Ok(db.document(sql, [key])?.map(|story| (*key, story)));
            keys.iter().map(story).filter_map(Result::transpose).collect()
        })
    }
}

/// A story's key in the indexes: a hash of its identity and its words.
pub(super) fn key(story: &Story) -> Key {
    let hash = sha256::of(format!("{}\n{}\n{}", story.content_id, story.title, story.text));
    Key::from_str_radix(&hash[..15], 16).unwrap_or_default()
}

fn by_canonical_url(db: &Connection, canonical: &str) -> Result<Option<Story>> {
    db.document("SELECT story FROM stories JOIN bodies USING (content_id) WHERE canonical = ?", [canonical])
}

fn store(db: &Connection, story: Story) -> Result<Story> {
    // Stories with no URL must not all become one.
    let canonical = Some(canonical_url(&story.url)).filter(|url| !url.is_empty());
    let canonical = canonical.unwrap_or_else(|| format!("title:{}", story.title));
    let story = match by_canonical_url(db, &canonical)? {
        None => Story { content_id: new_id(db, &story, &canonical)?, ..story },
        Some(old) => {
            let merged = merge(old.clone(), story);
            if merged == old {
                return Ok(old);
            }
            if key(&merged) != key(&old) {
                db.run("DELETE FROM vectors WHERE key = ?", [key(&old)])?;
            }
            merged
        }
    };
    let host = Url::parse(&story.url).ok().and_then(|url| url.host_str().map(String::from)).unwrap_or_default();
    let topics: Vec<String> = story.topics.iter().map(|topic| topic.to_lowercase()).collect();
    db.run(
        "INSERT INTO stories VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
            ON CONFLICT (content_id) DO UPDATE SET key = ?3, date = ?5, outlet = ?7, topics = ?9",
        rusqlite::params![
            story.content_id,
            canonical,
            key(&story),
            story.first_seen.as_second(),
            story.date().as_second(),
            label(story.source),
            story.outlet.to_lowercase(),
            host,
            json!(topics).to_string(),
        ],
    )?;
    db.run("INSERT OR REPLACE INTO bodies VALUES (?, ?)", (&story.content_id, serde_json::to_string(&story)?))?;
    Ok(story)
}

/// `cnt_hn_20260310_3fa9`. Each token of an ID is paid for many times, so the hash is as short as it can be.
fn new_id(db: &Connection, story: &Story, canonical: &str) -> Result<String> {
    let start = format!("cnt_{}_{}", label(story.source), story.first_seen.strftime("%Y%m%d"));
    let hash = sha256::of(canonical);
    for id in (4..=hash.len()).map(|length| format!("{start}_{}", &hash[..length])) {
        if db.value::<i64>("SELECT 1 FROM stories WHERE content_id = ?", [&id])?.is_none() {
            return Ok(id);
        }
    }
    bail!("two URLs have one SHA-256")
}

/// The story as first seen, with today's counts and the latest text that is no less whole.
fn merge(old: Story, new: Story) -> Story {
    let wholeness = |story: &Story| (!story.text.is_empty(), story.basis == TextAvailability::Full);
    let is_revised = match wholeness(&new).cmp(&wholeness(&old)) {
        Ordering::Equal => new.text != old.text && !is_excerpt(&new.text, &old.text),
        order => order.is_gt(),
    };
    // Summaries are written from the description too, so an outdated one goes with its text.
    let markup = if is_revised || (new.text == old.text && !new.markup.is_empty()) { new.markup } else { old.markup };
    let (text, basis, description) = match is_revised {
        true => (new.text, new.basis, new.description),
        false => (old.text, old.basis, old.description.or(new.description)),
    };
    Story {
        text,
        markup,
        basis,
        title: if old.title.is_empty() { new.title } else { old.title },
        outlet: if old.outlet.is_empty() { new.outlet } else { old.outlet },
        topics: if new.topics.is_empty() { old.topics } else { new.topics },
        description,
        is_thread: if is_revised { new.is_thread } else { old.is_thread },
        is_sales_or_index: old.is_sales_or_index || new.is_sales_or_index,
        author: old.author.or(new.author),
        published: old.published.or(new.published),
        points: new.points.or(old.points),
        comments: new.comments.or(old.comments),
        discussion: new.discussion.or(old.discussion),
        ..old
    }
}

/// Whether `text` is under half of `whole`, and says nothing else: a teaser that passed for the article.
fn is_excerpt(text: &str, whole: &str) -> bool {
    2 * text.len() < whole.len() && one_line(whole).contains(one_line(text).trim_end_matches(['.', '…', ' ']))
}
