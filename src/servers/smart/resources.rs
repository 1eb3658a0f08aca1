//! What a host can read without a tool call. One that it includes is in every request, so those are kept short.

use anyhow::Result;
use jiff::SignedDuration;
use serde_json::json;

use super::find::{hit_lines, or_nothing};
use crate::mcp::Resource;
use crate::memory::{Query, draft_hash};
use crate::paper::page;
use crate::servers::press::size;
use crate::servers::{Bureau, Gate};
use crate::types::Edition;
use crate::types::text::count;

pub fn all(bureau: &Bureau) -> Vec<Resource> {
    let resource = |uri, description, mime_type, read: fn(&Bureau, &str) -> Result<String>| {
        let bureau = bureau.clone();
        Resource::text(uri, description, mime_type, move |part| read(&bureau, part))
    };
    let mut all = vec![
        resource("memory://context-summary", "Totals, recent papers and trending topics", "text/plain", summary),
        resource("memory://newspapers/recent", "The last ten papers", "text/plain", recent),
        resource("memory://latest-newspaper-preview", "The latest paper as a page", "text/html", latest),
        resource("memory://articles/{topic}", "Stored stories on a topic", "text/plain", articles),
        resource("draft://{id}", "A draft and its hash", "application/json", draft),
    ];
    if bureau.gate != Gate::Review {
        all.insert(0, resource("file://interests.md", "The reader's interests", "text/markdown", interests));
    }
    all
}

fn interests(bureau: &Bureau, _: &str) -> Result<String> {
    let text = bureau.room.reader.interests_text()?;
    Ok(if text.trim().is_empty() { "No interests yet.".into() } else { text })
}

fn summary(bureau: &Bureau, _: &str) -> Result<String> {
    let (archive, now) = (&bureau.room.archive, bureau.room.clock.now());
    let (totals, week_ago) = (archive.totals()?, now.timestamp() - SignedDuration::from_hours(7 * 24));
    let held = [count(totals.articles, "article", "articles"), count(totals.editions, "paper", "papers")].join(", ");
    let papers = archive.editions(2)?.iter().map(|paper| format!("{} ({})", paper.title, paper.date)).collect();
    let trending = archive.topics(Some(week_ago))?.into_iter().take(4).map(|(topic, _)| topic).collect();
    let mut lists: Vec<(&str, Vec<String>)> = vec![("Recent", papers), ("Trending", trending)];
    if bureau.gate != Gate::Review {
        let printed = archive.printed_since(week_ago)?;
        let covered =
            |topic: &String| printed.iter().flat_map(|story| &story.topics).any(|tag| tag.eq_ignore_ascii_case(topic));
        let topics = bureau.room.reader.interests()?.topics.into_iter();
        lists.push(("Not covered this week", topics.filter(|topic| !covered(topic)).take(5).collect()));
    }
    let lines =
        lists.iter().filter(|(_, list)| !list.is_empty()).map(|(name, list)| format!("\n{name}: {}", list.join(", ")));
    Ok(format!("Today is {}. Archive: {held}.{}", now.strftime("%A %F"), lines.collect::<String>()))
}

fn recent(bureau: &Bureau, _: &str) -> Result<String> {
    let entry = |paper: &Edition| {
        let headlines: String = paper.articles().map(|article| format!("\n- {}", article.title)).collect();
        format!("{} {} ({}): {}{headlines}", paper.id, paper.title, paper.date, size(paper))
    };
    Ok(or_nothing(bureau.room.archive.editions(10)?.iter().map(entry).collect()))
}

fn latest(bureau: &Bureau, _: &str) -> Result<String> {
    let papers = bureau.room.archive.drafts()?.into_iter().chain(bureau.room.archive.editions(1)?);
    match papers.max_by_key(|paper| paper.created) {
        Some(paper) => page::render(&paper, &bureau.room.config.templates()),
        None => Ok("<!doctype html><title>copydesk</title><p>No paper has been made yet.</p>".into()),
    }
}

fn articles(bureau: &Bureau, topic: &str) -> Result<String> {
    let hits = bureau.room.archive.search(&Query { text: topic.into(), limit: 10, ..Query::default() })?;
    Ok(or_nothing(hit_lines(&bureau.room, &hits)?))
}

fn draft(bureau: &Bureau, id: &str) -> Result<String> {
    let mut draft = bureau.draft(id)?;
    let hash = draft_hash(&draft);
    if bureau.gate == Gate::Review {
        // The reason for a choice names the reader's preferences.
        draft.sections.iter_mut().flat_map(|section| &mut section.articles).for_each(|article| article.reason.clear());
    }
    Ok(json!({"hash": hash, "draft": draft}).to_string())
}
