//! `copydesk discover`: fetch, store, merge and rank, without making a paper.

use anyhow::Result;
use copydesk_backend::DiscoverOptions;
use copydesk_context::{Caller, Log};
use copydesk_memory::Language;
use copydesk_news::sources::feeds;
use copydesk_paper::RankedStory;
use copydesk_platform::Config;
use serde_json::json;

use super::{output, progress};
use crate::runtime::Runtime;
use crate::servers::with_judge;

#[derive(clap::Args)]
pub struct Args {
    /// Search the sources for this, in place of reading their front pages
    query: Vec<String>,
    /// Read this feed alone; may be repeated
    #[arg(long = "feed", value_name = "URL")]
    feeds: Vec<String>,
    /// How many stories or, with --feed, how many entries of each feed
    #[arg(long, default_value_t = 20, value_name = "N")]
    count: usize,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let runtime = Runtime::daily(config)?;
    runtime.models.configure_judge(&runtime.backend).await?;
    let judge = runtime.metered_model(Caller::Sampling);
    let (backend, _judging) = with_judge(&runtime.backend, judge, Log::default().span("discover"));
    let mut feeds = Vec::new();
    for typed in &args.feeds {
        let url = feeds::web_address(typed)?;
        backend.http.trust_site(&url);
        feeds.push(url.into());
    }
    progress::embedding_model(&backend.embedder).await;
    let options = DiscoverOptions { query: Some(args.query.join(" ")), count: args.count, sources: None, feeds };
    let found = backend.discover(options, &progress::stories()).await?;

    for missing in &found.missing {
        output::note(format!("Missing: {}: {}", missing.what, missing.why));
    }
    if found.already_printed > 0 {
        output::note(format!("Left out as already printed: {}", found.already_printed));
    }
    match args.json {
        true => output::json(&found.picks.iter().map(as_json).collect::<Vec<_>>()),
        false => found.picks.iter().try_for_each(|pick| output::line(as_text(pick))),
    }
}

fn as_json(RankedStory { story, score, reason, also, follows, .. }: &RankedStory) -> serde_json::Value {
    json!({
        "content_id": story.content_id,
        "title": story.title,
        "url": story.url,
        "score": (f64::from(*score) * 1e4).round() / 1e4,
        "also": also.iter().map(|link| &link.url).collect::<Vec<_>>(),
        "follows": follows.as_ref().map(|link| &link.url),
        "topics": story.topics,
        "language": Language::of(&story.lead()).tag(),
        "basis": story.basis,
        "reason": reason,
    })
}

fn as_text(RankedStory { story, score, reason, also, follows, .. }: &RankedStory) -> String {
    let mut lines = vec![format!("{score:.2}  {}", story.title), story.url.clone(), reason.clone()];
    lines.extend(also.iter().map(|link| format!("Also: {}", link.url)));
    lines.extend(follows.iter().map(|link| format!("Follows: {}", link.title)));
    lines.join("\n      ")
}
