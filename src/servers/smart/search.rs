//! Finding stories. The text stays here; the model gets IDs and titles.

use anyhow::{Result, ensure};
use copydesk_backend::{Backend, DiscoverOptions};
use copydesk_mcp::CallContext;
use copydesk_memory::{Hit, Query, Relation, stems};
use copydesk_news::text::passages;
use copydesk_paper::{Edition, Story, TextAvailability};
use copydesk_platform::Source;
use copydesk_platform::text::{count, first_words, minutes, one_line, word_count};
use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::servers::publish::missing_line;
use crate::servers::state::{ServerState, bounded};

/// The archive's note of the readable stories that the last discovery found. Validation asks for no more than
/// these. `sound` is the stored name.
pub const LAST_FOUND: &str = "discovery/sound";
/// A story is listed with its reading time from here, so that it can be put among the long reads.
const LONG_READ_MINUTES: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct DiscoverArgs {
    query: Option<String>,
    count: Option<usize>,
    sources: Option<Vec<Source>>,
}

pub async fn discover(
    state: ServerState,
    call: CallContext,
    DiscoverArgs { query, count, sources }: DiscoverArgs,
) -> Result<String> {
    let query = query.filter(|query| !query.trim().is_empty());
    let sources = sources.filter(|list| !list.is_empty());
    let ask = DiscoverOptions { query, count: bounded(count, 20, 100)?, sources, feeds: Vec::new() };
    let (backend, _judging) = state.judging(&call);
    let found = backend.discover(ask, &|done, total, message| call.progress(done, total, message)).await?;

    let readable = found.picks.iter().filter(|pick| pick.story.basis != TextAvailability::LinkOnly);
    let readable: Vec<_> = readable.map(|pick| pick.story.content_id.as_str()).collect();
    state.backend.archive.set_note(LAST_FOUND, Some(&readable.join(" ")))?;

    let mut text = String::from(if found.keywords_only { "Best first, by keywords alone:" } else { "Best first:" });
    for pick in &found.picks {
        let mark = if pick.follows.is_some() { " (follow-up)" } else { "" };
        let length = Some(minutes(word_count(&pick.story.text))).filter(|length| *length >= LONG_READ_MINUTES);
        let length = length.map(|length| format!(" ({length} min)")).unwrap_or_default();
        text += &format!("\n{} {:.0} {}{mark}{length}", pick.story.content_id, pick.score * 100.0, title(&pick.story));
    }
    if found.already_printed > 0 {
        text += &format!("\nLeft out: {} already printed.", found.already_printed);
    }
    Ok(text + &missing_line(&found.missing))
}

#[derive(Deserialize, JsonSchema)]
pub struct QuickLookArgs {
    content_ids: Vec<String>,
    question: Option<String>,
}

pub async fn quick_look(
    state: ServerState,
    _: CallContext,
    QuickLookArgs { content_ids, question }: QuickLookArgs,
) -> Result<String> {
    ensure!(!content_ids.is_empty(), "give at least one content ID");
    if let Some(question) = question.filter(|question| !question.trim().is_empty()) {
        let stories = state.stories(&content_ids)?;
        let quote = move |backend: &Backend| {
            let texts: Vec<_> = stories.iter().map(|story| (&*story.title, &*story.text)).collect();
            let found = passages::answering_among(&question, &texts, &backend.embedder);
            let quoted =
                found.map(|(at, text)| format!("{} {}\n  {text}", stories[at].content_id, title(&stories[at])));
            Ok(or_nothing(Vec::from_iter(quoted)))
        };
        return state.backend.blocking(quote).await;
    }
    let look = |story: &Story| {
        let tags = story.topics.join(", ");
        let length = minutes(word_count(&story.text));
        let opening = first_words(&story.text, 18);
        format!("{} {} [{tags}]\n  {}, {length} min: {opening}…", story.content_id, title(story), story.outlet)
    };
    Ok(state.stories(&content_ids)?.iter().map(look).collect::<Vec<_>>().join("\n"))
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchArgs {
    query: String,
    context_type: Option<ContextType>,
    limit: Option<usize>,
    source: Option<String>,
    topic: Option<String>,
    days_back: Option<u16>,
}

#[derive(Clone, Copy, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum ContextType {
    #[default]
    Articles,
    Newspapers,
    Topics,
}

pub async fn search(state: ServerState, _: CallContext, search: SearchArgs) -> Result<String> {
    let now = state.backend.clock.now().timestamp();
    let since = search.days_back.map(|days| now - SignedDuration::from_hours(24 * i64::from(days)));
    let source = search.source.filter(|s| !s.is_empty());
    let topic = search.topic.filter(|t| !t.is_empty());
    let query =
        Query { text: search.query, limit: bounded(search.limit, 5, 50)?, source, topic, since, ..Query::default() };
    let lines = state.backend.blocking(move |backend| match search.context_type.unwrap_or_default() {
        ContextType::Articles => hit_lines(backend, &backend.archive.search(&query)?),
        ContextType::Newspapers => paper_lines(backend, &query),
        ContextType::Topics => topic_lines(backend, query),
    });
    Ok(or_nothing(lines.await?))
}

#[derive(Deserialize, JsonSchema)]
pub struct RelatedArgs {
    content_id: String,
    relationship_type: Option<Relation>,
}

pub async fn related(
    state: ServerState,
    _: CallContext,
    RelatedArgs { content_id, relationship_type }: RelatedArgs,
) -> Result<String> {
    let story = state.stories(&[content_id])?.remove(0);
    let relation = relationship_type.unwrap_or(Relation::Similar);
    let lines = state
        .backend
        .blocking(move |backend| hit_lines(backend, &backend.archive.related(&story.content_id, relation, 5)?));
    Ok(or_nothing(lines.await?))
}

pub fn hit_lines(backend: &Backend, hits: &[Hit]) -> Result<Vec<String>> {
    let line = |Hit { story, .. }: &Hit| {
        let printed = if backend.archive.was_printed(&story.url)? { ", printed" } else { "" };
        let day = backend.clock.now().time_zone().to_datetime(story.date()).date();
        Ok(format!("{} {} ({day}{printed})", story.content_id, title(story)))
    };
    hits.iter().map(line).collect()
}

fn paper_lines(backend: &Backend, query: &Query) -> Result<Vec<String>> {
    let papers = backend.archive.search_editions(query)?;
    let line = |(paper, _): &(Edition, f32)| {
        let stories = count(paper.articles().count(), "story", "stories");
        let lead = paper.articles().next();
        format!(
            "{} {} ({}, {stories}), led by: {}",
            paper.id,
            paper.title,
            paper.date,
            lead.map_or("", |lead| &lead.title)
        )
    };
    Ok(papers.iter().map(line).collect())
}

/// The tags of the stories that match, most frequent first. A tag that the query names comes before the rest.
fn topic_lines(backend: &Backend, query: Query) -> Result<Vec<String>> {
    let limit = query.limit;
    let words = stems(&query.text);
    let hits = backend.archive.search(&Query { limit: 50, ..query })?;
    let mut counts = std::collections::BTreeMap::<&str, usize>::new();
    hits.iter().flat_map(|hit| &hit.story.topics).for_each(|topic| *counts.entry(topic).or_default() += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(topic, stories)| {
        std::cmp::Reverse((stems(topic).iter().any(|stem| words.contains(stem)), *stories))
    });
    Ok(counts
        .iter()
        .take(limit)
        .map(|(topic, stories)| format!("{topic}: {}", count(*stories, "story", "stories")))
        .collect())
}

pub fn or_nothing(lines: Vec<String>) -> String {
    if lines.is_empty() { "Nothing found.".into() } else { lines.join("\n") }
}

/// A headline is outside text, so it gets one line of a result and no more.
fn title(story: &Story) -> String {
    first_words(&one_line(&story.title), 24)
}
