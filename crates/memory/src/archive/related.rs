//! Stories like a given one. There is a minimum similarity, since no link is better than a link to something unrelated.

use anyhow::{Context, Result};
use copydesk_paper::Story;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Archive;
use super::search::Hit;
use crate::database::Sql;
use crate::index::{Key, Scope};
use crate::keywords::{keywords, overlap, query_terms};
use crate::vector::MIN_RELATED;

const MIN_OVERLAP: f32 = 0.15;
/// Without the model, how many of BM25's best are compared word by word, at the least.
const CANDIDATES: usize = 30;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Relation {
    #[default]
    Similar,
    FollowUp,
    Background,
}

impl Archive {
    /// Most alike first. A follow-up is dated later than the story, and background earlier.
    pub fn related(&self, content_id: &str, relation: Relation, limit: usize) -> Result<Vec<Hit>> {
        let story = self.story(content_id)?.with_context(|| format!("the archive has no story {content_id}"))?;
        let dated = |sql| self.0.db.read(|db| db.column::<Key>(sql, [story.date().as_second()]));
        let scope = match relation {
            Relation::Similar => None,
            Relation::FollowUp => Some(Scope::from_iter(dated("SELECT key FROM stories WHERE date > ?")?)),
            Relation::Background => Some(Scope::from_iter(dated("SELECT key FROM stories WHERE date < ?")?)),
        };
        // The story is its own best match, so one more is asked for.
        let mut hits = self.alike(&story, limit.saturating_add(1), scope.as_ref())?;
        hits.retain(|hit| hit.story.content_id != story.content_id);
        hits.truncate(limit);
        Ok(hits)
    }

    /// The stories in `scope` nearest in meaning, as the graph finds them. Without the model, none.
    pub fn nearest(&self, vector: &[f32], count: usize, scope: Option<&Scope>) -> Result<Vec<Hit>> {
        let nearest = self.indexes()?.graph.as_ref().map(|(_, graph)| graph.nearest(vector, count, scope));
        self.hits(nearest.unwrap_or_default())
    }

    fn alike(&self, story: &Story, count: usize, scope: Option<&Scope>) -> Result<Vec<Hit>> {
        if let Some([vector]) = self.vectors(std::slice::from_ref(story))?.as_deref() {
            let nearest = self.nearest(vector, count, scope)?.into_iter();
            return Ok(nearest.filter(|hit| hit.score >= MIN_RELATED).collect());
        }
        let indexes = self.indexes()?;
        let Some((_, index)) = &indexes.keywords else { return Ok(Vec::new()) };
        let words = keywords(&story.lead());
        let candidates =
            self.stories_by_key(&index.search(&query_terms(&story.lead()), count.max(CANDIDATES), scope)?)?;
        let hit = |(_, story): (Key, Story)| Hit { score: overlap(&words, &keywords(&story.lead())), story };
        let mut hits: Vec<Hit> = candidates.into_iter().map(hit).filter(|hit| hit.score >= MIN_OVERLAP).collect();
        hits.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(hits)
    }
}
