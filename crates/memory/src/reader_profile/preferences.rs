//! Habits, and "more like this" and "less like this". There are few, so a search compares them all.

use anyhow::{Result, ensure};
use copydesk_paper::{Preference, PreferenceKind};
use copydesk_platform::text::{label, one_line};
use rusqlite::Connection;

use super::ReaderProfile;
use super::interests_file::same;
use crate::database::{Sql, parse};
use crate::embed::Embedder;
use crate::keywords::{keywords, overlap};
use crate::vector::cosine;

const MAX_CHARACTERS: usize = 2_000;

impl ReaderProfile {
    /// Stores a preference, with its ID. Said again, it is not stored twice; "more" and "less" of one story
    /// replace each other.
    pub fn add_preference(&self, preference: Preference) -> Result<Preference> {
        let mut new = Preference { content: one_line(&preference.content), ..preference };
        ensure!(!new.content.is_empty(), "a preference needs some words");
        ensure!(
            new.content.chars().count() <= MAX_CHARACTERS,
            "a preference holds at most {MAX_CHARACTERS} characters"
        );
        let is_habit = |preference: &Preference| preference.kind == PreferenceKind::Habit;
        self.0.db.write(|db| {
            let restated = |old: &Preference| {
                same(&old.content, &new.content) && is_habit(old) == is_habit(&new) && old.time == new.time
            };
            let old = all(db)?.into_iter().find(restated);
            new.depth = new.depth.or(old.as_ref().and_then(|old| old.depth));
            let row = (old.map(|old| old.id), serde_json::to_string(&Preference { id: 0, ..new.clone() })?);
            db.run("INSERT OR REPLACE INTO preferences VALUES (?, ?)", row)?;
            Ok(Preference { id: db.last_insert_rowid(), ..new })
        })
    }

    /// Oldest first.
    pub fn preferences(&self) -> Result<Vec<Preference>> {
        self.0.db.read(all)
    }

    pub fn remove_preference(&self, id: i64) -> Result<Option<Preference>> {
        let removed =
            self.0.db.write(|db| db.document("DELETE FROM preferences WHERE id = ? RETURNING preference", [id]))?;
        Ok(removed.map(|preference| Preference { id, ..preference }))
    }

    /// Closest to the query first. None is left out for being far: a rule binds however it is worded.
    pub fn search_preferences(&self, query: &str, embedder: &Embedder, limit: usize) -> Result<Vec<Preference>> {
        let preferences = self.preferences()?;
        let texts: Vec<String> = preferences.iter().map(description).collect();
        let scores: Vec<f32> = match embedder.embed_queries(&[query.into()]).zip(embedder.embed(&texts)) {
            Some((query, vectors)) => vectors.iter().map(|vector| cosine(&query[0], vector)).collect(),
            None => texts.iter().map(|text| overlap(&keywords(query), &keywords(text))).collect(),
        };
        let mut scored: Vec<(f32, Preference)> = scores.into_iter().zip(preferences).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        Ok(scored.into_iter().take(limit).map(|(_, preference)| preference).collect())
    }
}

/// The words with their time and depth, so that "morning" finds a habit that is only tagged so.
fn description(preference: &Preference) -> String {
    let tags = preference.time.map(label).into_iter().chain(preference.depth.map(label));
    tags.fold(preference.content.clone(), |text, tag| format!("{text} ({tag})"))
}

fn all(db: &Connection) -> Result<Vec<Preference>> {
    let rows = db.pairs::<i64, String>("SELECT id, preference FROM preferences ORDER BY id", [])?;
    rows.into_iter().map(|(id, json)| Ok(Preference { id, ..parse(&json)? })).collect()
}
