//! `copydesk search`: the archive and the reading list, by meaning and by words.

use anyhow::{Result, ensure};
use copydesk_backend::Backend;
use copydesk_backend::search::start_of;
use copydesk_memory::{Hit, Query};
use copydesk_news::text::passages;
use copydesk_platform::Config;
use serde_json::json;

use super::{output, progress};

#[derive(clap::Args)]
pub struct Args {
    /// What to look for
    #[arg(required = true)]
    query: Vec<String>,
    /// The most stories to show
    #[arg(long, default_value_t = 10, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    limit: u16,
    /// Only stories from this feed or site, or from `hn`
    #[arg(long, value_name = "NAME")]
    source: Option<String>,
    /// Only stories from this day on: 2026-03-10, or 7d for a week ago
    #[arg(long, value_name = "DAY")]
    since: Option<String>,
    /// Only stories from before this day
    #[arg(long, value_name = "DAY")]
    before: Option<String>,
    /// Only stories that are unread
    #[arg(long)]
    unread: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let text = args.query.join(" ");
    ensure!(!text.trim().is_empty(), "the query is empty; say what to look for");
    let backend = Backend::daily(config)?;
    progress::embedding_model(&backend.embedder).await;
    let day = |day: Option<String>| day.map(|day| start_of(&day, &backend.clock.now())).transpose();
    let (since, before) = (day(args.since)?, day(args.before)?);
    let (limit, source, is_unread) = (args.limit.into(), args.source, args.unread);
    let query = Query { text: text.clone(), limit, source, since, before, is_unread, topic: None };
    let hits = backend.blocking(move |backend| backend.search_everything(&query)).await?;

    if hits.is_empty() {
        output::note("Nothing in the archive matches. `copydesk discover` and `copydesk brief` add to it.");
    }
    match args.json {
        true => output::json(&hits.iter().map(|hit| as_json(hit, &text)).collect::<Vec<_>>()),
        false => hits.iter().try_for_each(|Hit { story, .. }| {
            let day = jiff::tz::TimeZone::system().to_datetime(story.date()).date();
            let lines = [story.title.clone(), passages::matching(&text, &story.text), story.url.clone()];
            let lines: Vec<_> = lines.into_iter().filter(|line| !line.is_empty()).collect();
            output::line(format!("{day}  {}", lines.join("\n            ")))
        }),
    }
}

fn as_json(Hit { story, score }: &Hit, query: &str) -> serde_json::Value {
    json!({
        "content_id": story.content_id,
        "title": story.title,
        "url": story.url,
        "score": (f64::from(*score) * 1e4).round() / 1e4,
        "outlet": story.outlet,
        "date": story.date(),
        "passage": passages::matching(query, &story.text),
    })
}
