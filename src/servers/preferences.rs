//! `preference-tools`: the reader's interests and habits. In Session 3 only the reviewer can reach it.

use anyhow::{Context, Result, ensure};
use copydesk_backend::Backend;
use copydesk_mcp::{CallContext, NoArguments, Server, Tool};
use copydesk_news::preference_rules;
use copydesk_paper::{Preference, PreferenceKind, SummaryDepth, TimeOfDay};
use copydesk_platform::text::{count, label, one_line};
use schemars::JsonSchema;
use serde::Deserialize;

use super::interests;
use super::state::{ServerState, bounded};

const MAX_LENGTH: usize = 1_000;

pub fn server(state: &ServerState) -> Server {
    let mut tools = interests::tools(state);
    tools.extend([
        Tool::new("store_preference", "Remember a preference, in the reader's words.", state, store),
        Tool::new("search_preferences", "Find preferences by meaning.", state, search).read_only(),
        Tool::new("get_memory_stats", "Count what is remembered.", state, stats).read_only(),
        Tool::new("remove_preference", "Forget a preference, by number or exact words.", state, remove).destructive(),
    ]);
    Server::new("preference-tools", tools)
}

#[derive(Default, Deserialize, JsonSchema)]
struct Metadata {
    #[serde(rename = "type")]
    kind: Option<PreferenceKind>,
    time: Option<TimeOfDay>,
    depth: Option<SummaryDepth>,
}

#[derive(Deserialize, JsonSchema)]
struct StoreArgs {
    content: String,
    metadata: Option<Metadata>,
}

async fn store(state: ServerState, _: CallContext, StoreArgs { content, metadata }: StoreArgs) -> Result<String> {
    let content = one_line(&content);
    let given = metadata.unwrap_or_default();
    ensure!((1..=MAX_LENGTH).contains(&content.chars().count()), "a preference takes 1 to {MAX_LENGTH} characters");
    let kind = given.kind.unwrap_or_default();
    let preference = Preference { content, kind, time: given.time, depth: given.depth, ..Preference::default() };
    let preference = if kind == PreferenceKind::Habit { state.backend.proposed(preference)? } else { preference };
    let stored = state.backend.reader.add_preference(preference)?;
    let line = format!("Stored {}", preference_line(&stored));
    if kind != PreferenceKind::Habit {
        return Ok(line);
    }
    let explain = move |backend: &Backend| backend.preview(&stored);
    let scope = if state.backend.policy.applies_habits {
        ""
    } else {
        "\nIn the workshop, only Session 3's reviewer applies habits."
    };
    Ok(format!("{line}\n{}{scope}", state.backend.blocking(explain).await?))
}

#[derive(Deserialize, JsonSchema)]
struct SearchArgs {
    /// Empty lists them all
    query: String,
    limit: Option<usize>,
    metadata: Option<Metadata>,
}

async fn search(
    state: ServerState,
    _: CallContext,
    SearchArgs { query, limit, metadata }: SearchArgs,
) -> Result<String> {
    let limit = bounded(limit, 20, 500)?;
    let wanted = metadata.unwrap_or_default();
    let found = state.backend.blocking(move |backend| match query.trim() {
        "" => backend.reader.preferences(),
        query => backend.reader.search_preferences(query, &backend.embedder, usize::MAX),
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

async fn stats(state: ServerState, _: CallContext, _: NoArguments) -> Result<String> {
    let reader = &state.backend.reader;
    let all = state.backend.reader.preferences()?;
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
struct RemoveArgs {
    preference: String,
}

async fn remove(state: ServerState, _: CallContext, RemoveArgs { preference }: RemoveArgs) -> Result<String> {
    let reader = &state.backend.reader;
    let wanted = preference.trim().trim_start_matches('#').to_lowercase();
    let named = |each: &Preference| each.id.to_string() == wanted || each.content.to_lowercase() == wanted;
    let found = reader.preferences()?.into_iter().find(named);
    let found =
        found.with_context(|| format!("no preference is exactly \"{preference}\"; list them, and give its number"))?;
    reader.remove_preference(found.id)?;
    Ok(format!("Removed {}", preference_line(&found)))
}

/// `#3 [habit, morning, brief] Keep mornings short → summaries:brief when:morning`
fn preference_line(preference: &Preference) -> String {
    let Preference { id, kind, time, depth, .. } = preference;
    let labels: Vec<_> = [Some(label(kind)), time.map(label), depth.map(label)].into_iter().flatten().collect();
    format!("#{id} [{}] {}", labels.join(", "), preference_rules::describe(preference))
}
