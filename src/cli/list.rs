//! `copydesk list`: Hacker News's front page and every feed's entries, with what is unread.

use anyhow::{Result, ensure};
use copydesk_backend::Backend;
use copydesk_backend::reading_list::{ListedEntry, ListedSource};
use copydesk_memory::Embedder;
use copydesk_platform::text::count;
use copydesk_platform::{Config, HttpClient};
use serde_json::json;

use super::output;

#[derive(clap::Args)]
pub struct Args {
    /// Only the sources or folders whose name holds this
    source: Vec<String>,
    /// Only the entries that are unread
    #[arg(long)]
    unread: bool,
    /// Mark every entry that is listed as read
    #[arg(long)]
    mark_read: bool,
    /// List the entries as they were last fetched
    #[arg(long)]
    offline: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let http = HttpClient::new(config.settings.http);
    let backend = Backend::daily_with(config.into(), http, Embedder::off())?;
    if !args.offline {
        for missing in backend.refresh_reading_list().await? {
            output::note(format!("Missing: {}: {}", missing.what, missing.why));
        }
    }
    let mut sources = backend.reading_list()?;
    let wanted = args.source.join(" ").to_lowercase();
    sources.retain(|source| heading(source).to_lowercase().contains(&wanted));
    ensure!(wanted.is_empty() || !sources.is_empty(), "no source or folder is called \"{wanted}\"");
    ensure!(!sources.is_empty(), "nothing is listed; check the network, or add a feed with `copydesk feeds add`");
    sources.iter_mut().for_each(|source| source.entries.retain(|entry| !(args.unread && entry.is_read)));

    match args.json {
        true => output::json(&sources.iter().map(as_json).collect::<Vec<_>>())?,
        false => sources.iter().try_for_each(|source| output::line(as_text(source)))?,
    }
    if args.mark_read {
        backend.archive.set_read(&sources.iter().flat_map(ListedSource::links).collect::<Vec<_>>(), true)?;
        let unread = sources.iter().map(ListedSource::unread).sum();
        output::note(format!("Marked {} read.", count(unread, "entry", "entries")));
    }
    Ok(())
}

fn heading(source: &ListedSource) -> String {
    [&source.folders[..], std::slice::from_ref(&source.name)].concat().join(" / ")
}

fn as_json(source: &ListedSource) -> serde_json::Value {
    let entry = |ListedEntry { headline, is_read }: &ListedEntry| {
        json!({
            "title": headline.title, "url": headline.url, "published": headline.published, "read": is_read,
            "points": headline.points, "comments": headline.comments, "discussion": headline.discussion,
        })
    };
    let entries: Vec<_> = source.entries.iter().map(entry).collect();
    json!({"source": source.name, "folders": source.folders, "unread": source.unread(), "entries": entries})
}

fn as_text(source: &ListedSource) -> String {
    let entry = |ListedEntry { headline, is_read }: &ListedEntry| {
        let points = headline.points.map(|points| format!(" ({})", count(points as usize, "point", "points")));
        let mark = if *is_read { ' ' } else { '*' };
        format!("\n{mark} {}{}\n    {}", headline.title, points.unwrap_or_default(), headline.url)
    };
    format!("{}: {} unread{}\n", heading(source), source.unread(), source.entries.iter().map(entry).collect::<String>())
}
