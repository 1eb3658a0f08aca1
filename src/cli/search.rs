//! `copydesk search`: the archive and the reading list, by meaning and by words.

use anyhow::{Result, ensure};
use copydesk_backend::Backend;
use copydesk_memory::{Hit, Query};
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
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let text = args.query.join(" ");
    ensure!(!text.trim().is_empty(), "the query is empty; say what to look for");
    let backend = Backend::daily(config)?;
    progress::embedding_model(&backend.embedder).await;
    let query = Query { text, limit: args.limit.into(), ..Query::default() };
    let hits = backend.blocking(move |backend| backend.search_everything(&query)).await?;

    if hits.is_empty() {
        output::note("Nothing in the archive matches. `copydesk discover` and `copydesk brief` add to it.");
    }
    match args.json {
        true => output::json(&hits.iter().map(as_json).collect::<Vec<_>>()),
        false => hits.iter().try_for_each(|Hit { story, .. }| {
            let day = jiff::tz::TimeZone::system().to_datetime(story.date()).date();
            output::line(format!("{day}  {}\n            {}", story.title, story.url))
        }),
    }
}

fn as_json(Hit { story, score }: &Hit) -> serde_json::Value {
    json!({
        "content_id": story.content_id,
        "title": story.title,
        "url": story.url,
        "score": (f64::from(*score) * 1e4).round() / 1e4,
        "outlet": story.outlet,
        "date": story.date(),
    })
}
