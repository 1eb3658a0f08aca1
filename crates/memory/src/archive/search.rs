//! Hybrid search. BM25 finds names and rare terms, and embeddings find other ways of saying a thing. Their scores
//! can't be compared, so their ranks are combined by reciprocal rank fusion.

use std::collections::HashMap;

use anyhow::Result;
use copydesk_paper::Story;
use jiff::Timestamp;

use super::Archive;
use crate::database::Sql;
use crate::index::{Key, Scope};
use crate::keywords::query_terms;
use crate::vector::MIN_MATCH;

/// How far down each list is read, at the least.
const DEPTH: usize = 50;
/// Reciprocal rank fusion's constant: place N, counted from 0, is worth `FUSION / (FUSION + N)`.
const FUSION: f32 = 10.0;

#[derive(Clone, Debug)]
pub struct Query {
    /// Plain words, never syntax. With none, the newest stories that pass the filters are listed.
    pub text: String,
    pub limit: usize,
    /// An outlet, a host, or a source such as `hn`.
    pub source: Option<String>,
    pub topic: Option<String>,
    pub since: Option<Timestamp>,
    pub before: Option<Timestamp>,
    pub is_unread: bool,
}

impl Default for Query {
    fn default() -> Self {
        Self { text: String::new(), limit: 10, source: None, topic: None, since: None, before: None, is_unread: false }
    }
}

impl Query {
    pub fn has_filter(&self) -> bool {
        let is_given = |name: &Option<String>| name.as_ref().is_some_and(|name| !name.trim().is_empty());
        is_given(&self.source) || is_given(&self.topic) || self.since.or(self.before).is_some() || self.is_unread
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Hit {
    pub story: Story,
    /// From 0 to 1.
    pub score: f32,
}

impl Archive {
    /// Best first. Without the model, by keywords alone.
    pub fn search(&self, query: &Query) -> Result<Vec<Hit>> {
        let scope = self.scope(query)?;
        let mut ranked = if query.text.trim().is_empty() {
            let newest = self.0.db.read(|db| db.column::<Key>("SELECT key FROM stories ORDER BY date DESC", []))?;
            let in_scope = |key: &Key| scope.as_ref().is_none_or(|scope| scope.contains(key));
            newest.into_iter().filter(in_scope).map(|key| (key, 1.0)).collect()
        } else {
            self.rank(&query.text, query.limit, scope)?
        };
        ranked.truncate(query.limit);
        self.hits(ranked)
    }

    /// The stories that match `text`, best first: `wanted` of them or more, if there are so many.
    pub(super) fn rank(&self, text: &str, wanted: usize, scope: Option<Scope>) -> Result<Vec<(Key, f32)>> {
        if !text.contains(char::is_alphanumeric) {
            return Ok(Vec::new());
        }
        let depth = wanted.max(DEPTH);
        let indexes = self.indexes()?;
        let mut lists = Vec::new();
        if let Some((_, index)) = &indexes.keywords {
            lists.push(index.search(&query_terms(text), depth, scope.as_ref())?);
        }
        if let (Some((_, graph)), Some([vector])) =
            (&indexes.graph, self.0.embedder.embed_queries(&[text.into()]).as_deref())
        {
            let nearest = graph.nearest(vector, depth, scope.as_ref()).into_iter();
            lists.push(nearest.filter(|(_, similarity)| *similarity >= MIN_MATCH).map(|(key, _)| key).collect());
        }
        Ok(fuse(&lists))
    }

    pub(super) fn hits(&self, ranked: Vec<(Key, f32)>) -> Result<Vec<Hit>> {
        let keys: Vec<Key> = ranked.iter().map(|(key, _)| *key).collect();
        let mut stories: HashMap<Key, Story> = self.stories_by_key(&keys)?.into_iter().collect();
        Ok(ranked.into_iter().filter_map(|(key, score)| Some(Hit { story: stories.remove(&key)?, score })).collect())
    }
}

/// A story at the top of every list scores 1. A tie goes to the earlier list.
fn fuse(lists: &[Vec<Key>]) -> Vec<(Key, f32)> {
    let mut scores = HashMap::<Key, f32>::new();
    for (place, key) in lists.iter().flat_map(|list| list.iter().enumerate()) {
        *scores.entry(*key).or_default() += FUSION / (FUSION + place as f32) / lists.len() as f32;
    }
    let mut fused: Vec<(Key, f32)> = lists.iter().flatten().filter_map(|key| scores.remove_entry(key)).collect();
    fused.sort_by(|a, b| b.1.total_cmp(&a.1));
    fused
}
