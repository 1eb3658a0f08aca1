//! `copydesk feeds`: the reader's subscriptions.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Subcommand;
use copydesk_news::sources::feeds::{Feeds, Subscription, find_feed};
use copydesk_news::sources::summarize_failures;
use copydesk_paper::Headline;
use copydesk_platform::text::count;
use copydesk_platform::{Config, HttpClient, redact_url};
use serde::Serialize;

use super::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// Print the result as JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Subscribe to a feed, given its address or its site's
    Add { url: String },
    /// Unsubscribe, by address, title or host
    Remove { feed: String },
    /// Show the subscriptions, and the result of the last read of each
    List,
    /// Subscribe to every feed in an OPML file
    Import { file: PathBuf },
    /// Write the subscriptions as OPML, to a file or to stdout
    Export { file: Option<PathBuf> },
    /// Read one feed without subscribing or, with no address, every subscription
    Check { url: Option<String> },
}

pub async fn run(args: Args, config: &Config) -> Result<()> {
    let http = HttpClient::new(config.settings.http);
    let feeds = || Feeds::open(config, &http);
    match &args.action {
        Action::Add { url } => {
            let feed = feeds()?.add(url).await?;
            args.print(&feed, format!("Subscribed to {} ({})", feed.title, feed.url))
        }
        Action::Remove { feed } => {
            let feed = feeds()?.remove(feed)?;
            args.print(&feed, format!("Unsubscribed from {} ({})", feed.title, feed.url))
        }
        Action::List => args.print_list(&feeds()?.list()?),
        Action::Import { file } => {
            let done = feeds()?.import(file)?;
            let added = count(done.added, "feed", "feeds");
            args.print(&done, format!("Added {added}; {} already subscribed", done.already_subscribed))
        }
        Action::Export { file: None } => {
            let opml = feeds()?.export()?;
            args.print(&serde_json::json!({"opml": opml}), opml.trim_end().into())
        }
        Action::Export { file: Some(file) } => {
            feeds()?.export_to(file)?;
            args.print(&serde_json::json!({"file": file.to_string_lossy()}), format!("Wrote {}", file.display()))
        }
        Action::Check { url: Some(url) } => {
            let (url, feed) = find_feed(&http, url).await?;
            let url = redact_url(url.as_str());
            if feed.entries.is_empty() {
                output::note(format!("{url} is a feed, but has no entries at present"));
            }
            let entries: Vec<&Headline> = feed.entries.iter().map(|entry| &entry.headline).collect();
            let lines: String = entries.iter().copied().map(entry_lines).collect();
            let total = count(feed.entries.len(), "entry", "entries");
            let json = serde_json::json!({"title": feed.title, "entries": entries});
            args.print(&json, format!("{} ({url}): {total}{lines}", feed.title))
        }
        Action::Check { url: None } => {
            let feeds = Feeds::open(config, &http.with_deadline(config.settings.http.gather_time()))?;
            let (_, missing) = feeds.headlines(0).await;
            args.print_list(&feeds.list()?)?;
            let failed = count(missing.len(), "feed", "feeds");
            let all_read = missing.is_empty();
            for missing in summarize_failures(missing) {
                output::note(format!("Missing: {}: {}", missing.what, missing.why));
            }
            ensure!(all_read, "{failed} could not be read; `copydesk feeds remove` drops a dead one");
            Ok(())
        }
    }
}

impl Args {
    fn print(&self, value: &impl Serialize, text: String) -> Result<()> {
        if self.json { output::json(value) } else { output::line(text) }
    }

    fn print_list(&self, feeds: &[Subscription]) -> Result<()> {
        let row = |feed: &Subscription| format!("{}\n  {}\n  {}", feed.title, feed.url, feed.health);
        let text = match feeds {
            [] => "No subscriptions yet. Try `copydesk feeds add SITE` or `copydesk feeds import FILE.opml`.".into(),
            _ => feeds.iter().map(row).collect::<Vec<_>>().join("\n"),
        };
        self.print(&feeds, text)
    }
}

fn entry_lines(entry: &Headline) -> String {
    format!("\n{}\n  {}", if entry.title.is_empty() { "(no title)" } else { &entry.title }, entry.url)
}
