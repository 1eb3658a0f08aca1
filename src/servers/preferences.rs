//! `preference-tools`: the reader's interests and habits. In Session 3 only the reviewer can reach it.

use anyhow::{Context, Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bureau, bounded, interests};
use crate::editor::{habits, preference_line};
use crate::mcp::{Call, NoArguments, Server, Tool};
use crate::types::text::{count, one_line};
use crate::types::{Preference, PreferenceKind, TimeOfDay, Treatment};

const MAX_LENGTH: usize = 1_000;

pub fn server(bureau: &Bureau) -> Server {
    let mut tools = interests::tools(bureau);
    tools.extend([
        Tool::new("store_preference", "Remember a preference, in the reader's words.", bureau, store),
        Tool::new("search_preferences", "Find preferences by meaning.", bureau, search).read_only(),
        Tool::new("get_memory_stats", "Count what is remembered.", bureau, stats).read_only(),
        Tool::new("remove_preference", "Forget a preference, by number or exact words.", bureau, remove).destructive(),
    ]);
    Server::new("preference-tools", tools)
}

#[derive(Default, Deserialize, JsonSchema)]
struct Metadata {
    #[serde(rename = "type")]
    kind: Option<PreferenceKind>,
    time: Option<TimeOfDay>,
    depth: Option<Treatment>,
}

#[derive(Deserialize, JsonSchema)]
struct Store {
    content: String,
    metadata: Option<Metadata>,
}

async fn store(bureau: Bureau, _: Call, Store { content, metadata }: Store) -> Result<String> {
    let (content, given) = (one_line(&content), metadata.unwrap_or_default());
    ensure!((1..=MAX_LENGTH).contains(&content.chars().count()), "a preference takes 1 to {MAX_LENGTH} characters");
    let kind = given.kind.unwrap_or_default();
    // "Morning" in a headline that the reader liked says nothing about when they read.
    let read = if kind == PreferenceKind::Habit { habits::read(&content) } else { Preference::default() };
    let preference =
        Preference { id: 0, content, kind, time: given.time.or(read.time), depth: given.depth.or(read.depth) };
    Ok(format!("Stored {}", preference_line(&bureau.room.reader.add_preference(preference)?)))
}

#[derive(Deserialize, JsonSchema)]
struct Search {
    /// Empty lists them all
    query: String,
    limit: Option<usize>,
    metadata: Option<Metadata>,
}

async fn search(bureau: Bureau, _: Call, Search { query, limit, metadata }: Search) -> Result<String> {
    let (limit, wanted) = (bounded(limit, 20, 500)?, metadata.unwrap_or_default());
    let found = bureau.room.blocking(move |room| match query.trim() {
        "" => room.reader.preferences(),
        query => room.reader.search_preferences(query, &room.embedder, usize::MAX),
    });
    // A preference with no time of its own holds at every time.
    let fits = |each: &Preference| {
        wanted.kind.is_none_or(|kind| kind == each.kind)
            && wanted.time.zip(each.time).is_none_or(|(wanted, time)| wanted == time)
            && wanted.depth.is_none_or(|depth| Some(depth) == each.depth)
    };
    let lines: Vec<_> = found.await?.into_iter().filter(fits).take(limit).map(|each| preference_line(&each)).collect();
    Ok(if lines.is_empty() { "No preferences.".into() } else { lines.join("\n") })
}

async fn stats(bureau: Bureau, _: Call, _: NoArguments) -> Result<String> {
    let (reader, all) = (&bureau.room.reader, bureau.room.reader.preferences()?);
    let of = |kind| all.iter().filter(|each| each.kind == kind).count();
    Ok(format!(
        "{}, {}, {} \"more like this\", {} \"less like this\".",
        count(reader.interests()?.topics.len(), "interest", "interests"),
        count(of(PreferenceKind::Habit), "habit", "habits"),
        of(PreferenceKind::More),
        of(PreferenceKind::Less)
    ))
}

#[derive(Deserialize, JsonSchema)]
struct Remove {
    preference: String,
}

async fn remove(bureau: Bureau, _: Call, Remove { preference }: Remove) -> Result<String> {
    let (reader, wanted) = (&bureau.room.reader, preference.trim().trim_start_matches('#').to_lowercase());
    let named = |each: &Preference| each.id.to_string() == wanted || each.content.to_lowercase() == wanted;
    let found = reader.preferences()?.into_iter().find(named);
    let found =
        found.with_context(|| format!("no preference is exactly \"{preference}\"; list them, and give its number"))?;
    reader.remove_preference(found.id)?;
    Ok(format!("Removed {}", preference_line(&found)))
}
