//! `copydesk list`: Hacker News's front page and every feed's entries, with what is unread.

use anyhow::{Result, bail, ensure};
use copydesk_backend::Backend;
use copydesk_backend::reading_list::{ListedEntry, ListedSource};
use copydesk_memory::Embedder;
use copydesk_platform::text::{count, one_line};
use copydesk_platform::{Config, HttpClient, redact_url};
use serde_json::json;

use super::output;

#[derive(clap::Args)]
pub struct Args {
    /// Only the sources or folders whose name holds this; with --mark-read, the one that it names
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
    if !args.source.is_empty() {
        let typed = args.source.join(" ");
        match args.mark_read {
            true => sources = named(sources, &typed)?,
            false => sources.retain(|source| holds(source, &typed)),
        }
        ensure!(!sources.is_empty(), "no source or folder is called \"{}\"", redact_url(&typed));
    }
    ensure!(!sources.is_empty(), "nothing is listed; check the network, or add a feed with `copydesk feeds add`");
    sources.iter_mut().for_each(|source| source.entries.retain(|entry| !(args.unread && entry.is_read)));

    match args.json {
        true => output::json(&sources.iter().map(as_json).collect::<Vec<_>>())?,
        false => sources.iter().try_for_each(|source| output::line(as_text(source)))?,
    }
    if args.mark_read {
        backend.set_read(&sources.iter().flat_map(ListedSource::links).collect::<Vec<_>>(), true)?;
        let unread = sources.iter().map(ListedSource::unread).sum();
        output::note(format!("Marked {} read.", count(unread, "entry", "entries")));
    }
    Ok(())
}

fn holds(source: &ListedSource, typed: &str) -> bool {
    folded(&heading(source)).contains(&folded(typed)) || has_address(source, typed)
}

/// The one source, or the sources of the one folder, that `typed` names: in full, or else by whole words of its name.
/// Marks can't be taken back in bulk, so a name that fits several is an error.
fn named(mut sources: Vec<ListedSource>, typed: &str) -> Result<Vec<ListedSource>> {
    let mut choices: Vec<Choice> = Vec::new();
    for (at, source) in sources.iter().enumerate() {
        for folder in (1..=source.folders.len()).map(|depth| &source.folders[..depth]) {
            if !choices.iter().any(|choice| choice.source.is_none() && choice.path == folder) {
                choices.push(Choice { path: folder.into(), source: None });
            }
        }
        choices.push(Choice { path: path(source), source: Some(at) });
    }
    let name = |choice: &Choice| folded(choice.path.last().map_or("", String::as_str));
    let tests: [&dyn Fn(&Choice) -> bool; 3] = [
        &|choice| {
            folded(&choice.path.join(" / ")) == folded(typed)
                || choice.source.is_some_and(|at| has_address(&sources[at], typed))
        },
        &|choice| name(choice) == folded(typed),
        &|choice| has_whole_words(&name(choice), &folded(typed)),
    ];
    let fitting = tests.iter().map(|test| choices.iter().filter(|choice| test(choice)).collect::<Vec<_>>());
    match fitting.into_iter().find(|found| !found.is_empty()).unwrap_or_default()[..] {
        [] => sources.clear(),
        [&Choice { source: Some(at), .. }] => sources = vec![sources.swap_remove(at)],
        [folder] => sources.retain(|source| source.folders.starts_with(&folder.path)),
        ref several => {
            let describe = |choice: &&Choice| {
                let address = choice.source.map_or(Some("a folder"), |at| sources[at].address.as_deref());
                choice.path.join(" / ") + &address.map(|address| format!(" ({address})")).unwrap_or_default()
            };
            let several = several.iter().map(describe).collect::<Vec<_>>().join(", ");
            bail!("nothing was marked, since that name fits {several}; give one full name or address");
        }
    }
    Ok(sources)
}

/// A source, by its position in the list, or else a folder.
struct Choice {
    path: Vec<String>,
    source: Option<usize>,
}

fn has_whole_words(name: &str, words: &str) -> bool {
    let is_whole = |(at, _): (usize, &str)| {
        !name[..at].ends_with(char::is_alphanumeric) && !name[at + words.len()..].starts_with(char::is_alphanumeric)
    };
    words.contains(char::is_alphanumeric) && name.match_indices(words).any(is_whole)
}

fn has_address(source: &ListedSource, typed: &str) -> bool {
    source.address == Some(redact_url(typed.trim()))
}

fn folded(name: &str) -> String {
    one_line(name).to_lowercase()
}

fn path(source: &ListedSource) -> Vec<String> {
    [&source.folders[..], std::slice::from_ref(&source.name)].concat()
}

fn heading(source: &ListedSource) -> String {
    path(source).join(" / ")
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_marks_one_source_or_folder_or_nothing() {
        let paths =
            ["Art", "Art Weekly", "Smart Homes", "Sea/Tides", "Sea/Far/Whale Notes", "Field Notes", "Log", "Log"];
        let source = |(at, path): (usize, &str)| {
            let mut folders: Vec<_> = path.split('/').map(String::from).collect();
            let address = Some(format!("https://feeds.example/{at}"));
            ListedSource { name: folders.pop().unwrap(), folders, address, entries: Vec::new() }
        };
        let marked = |typed| {
            let sources = named(paths.into_iter().enumerate().map(source).collect(), typed)?;
            anyhow::Ok(sources.into_iter().map(|source| source.name).collect::<Vec<_>>().join(", "))
        };
        for (typed, names) in [
            (" ART ", "Art"),
            ("weekly", "Art Weekly"),
            ("sea", "Tides, Whale Notes"),
            ("sea / far", "Whale Notes"),
            ("https://feeds.example/7", "Log"),
            ("mart", ""),
            ("", ""),
        ] {
            assert_eq!(marked(typed).unwrap(), names, "{typed}");
        }
        assert!(marked("notes").unwrap_err().to_string().contains("Field Notes"));
        assert!(marked("log").unwrap_err().to_string().contains("https://feeds.example/6"));
    }
}
