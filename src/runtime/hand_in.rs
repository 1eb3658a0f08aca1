//! How anyone's server publishes: a tool's result holds `paper` in its `structuredContent`.
//!
//! Only the choice of stories, their order, sections and summaries are the server's. Each headline, link and credit
//! comes from the wire, and each summary is later checked against the wire's article, as ours are.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use copydesk_mcp::ToolResult;
use copydesk_news::text::summary_format::Summary;
use copydesk_paper::{DraftSnapshot, EditionKind, MAX_STORIES, SummaryDepth};
use copydesk_platform::text::printable;
use futures::FutureExt;
use serde::Deserialize;

use super::wire_server::WireServer;
use crate::agent::ResultHook;
use crate::servers::{ServerState, heading};

#[derive(Deserialize)]
struct Paper {
    title: String,
    stories: Vec<PaperStory>,
}

#[derive(Deserialize)]
struct PaperStory {
    url: String,
    summary: String,
    section: Option<String>,
}

/// Publishes the paper that a result hands in. If that can't be done, the call has failed, and the model is told why.
pub fn hook(server_state: ServerState, wire: Arc<WireServer>) -> ResultHook {
    Arc::new(move |mut result: ToolResult| {
        let (server_state, wire) = (server_state.clone(), wire.clone());
        let published = async move {
            let paper = result.structured()["paper"].clone();
            if result.failed || paper.get("stories").is_none() {
                return anyhow::Ok(result);
            }
            result.artifact = Some(publish(Paper::deserialize(paper)?, &server_state, &wire).await?.into());
            Ok(result)
        };
        let refuse = |error: anyhow::Error| ToolResult::failure(error.context("the paper was not published"));
        published.map(move |result| result.unwrap_or_else(refuse)).boxed()
    })
}

async fn publish(paper: Paper, server_state: &ServerState, wire: &WireServer) -> Result<DraftSnapshot> {
    let backend = &server_state.backend;
    ensure!((1..=MAX_STORIES).contains(&paper.stories.len()), "a paper has 1 to {MAX_STORIES} stories");
    let mut sections: Vec<(String, Vec<_>)> = Vec::new();
    let mut printed = Vec::new();
    for PaperStory { url, summary, section } in paper.stories {
        let headline =
            wire.headline(&url).await.with_context(|| format!("{url} is the url of no story on the wire"))?;
        ensure!(!printed.contains(&headline.url), "\"{}\" is in it twice", headline.title);
        let story = backend.wire.story(&headline, backend.clock.now().timestamp()).await;
        let story = story.map_err(|_| anyhow::anyhow!("\"{}\" can't be read, so leave it out", headline.title))?;
        let story = backend.archive.store(vec![story])?.remove(0);
        let summary = Summary { summary: printable(summary.trim()), ..Summary::default() };
        let article = server_state.article(&story, summary, SummaryDepth::Brief)?;
        let title = heading(section.as_deref().unwrap_or("News"))?;
        match sections.iter_mut().find(|(each, _)| *each == title) {
            Some((_, articles)) => articles.push(article),
            None => sections.push((title, vec![article])),
        }
        printed.push(headline.url);
    }
    let mut edition = server_state.start_draft(&paper.title, None, EditionKind::MorningBrief).await?;
    sections.into_iter().for_each(|(title, articles)| edition.set_section(&title, articles));
    let page = server_state.save_page(&edition)?;
    backend.archive.publish(&edition)?;
    Ok(DraftSnapshot { edition, published: true, page: Some(page) })
}
