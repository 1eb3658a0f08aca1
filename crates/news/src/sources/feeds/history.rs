//! Merges a feed's response with the entries that it had before. Many feeds carry only their last few, so an entry
//! outlives its place in the feed. Read marks are kept by URL, so an entry also remembers the URLs that it has had.

use std::cmp::Reverse;

use copydesk_memory::{canonical_url, shared_link};
use jiff::Timestamp;

use super::entry::FeedEntry;
use super::identity::{recognise, without_repeats};
use super::shared_links::tell_apart;

/// All of a feed's entries, newest first. Of those that it published before it was first read, only the newest
/// `backlog` are taken: a podcast lists thousands. Undated entries are all taken, since the newest may be at either end.
pub fn merge(mut listed: Vec<FeedEntry>, known: Vec<FeedEntry>, backlog: usize, now: Timestamp) -> Vec<FeedEntry> {
    // The sort is stable, so a feed without dates keeps its own order.
    listed.sort_by_key(|entry| Reverse(entry.headline.published));
    let mut listed = without_repeats(listed);
    let known = without_repeats(known);
    let mut found = recognise(&listed, &known);
    let dated = listed.partition_point(|entry| entry.headline.published.is_some());
    // An earlier release stored only the first `backlog` entries, so what follows those need not be new.
    if known.len() != backlog && is_oldest_first(&found[dated..]) {
        listed[dated..].reverse();
        found[dated..].reverse();
    }
    let since_first_read = match found[..dated].iter().rposition(Option::is_some) {
        Some(oldest_known) => oldest_known + 1,
        None if known.is_empty() => 0,
        None => dated,
    };
    let too_old = since_first_read.max(backlog).min(dated)..dated;
    listed.drain(too_old.clone());
    found.drain(too_old);

    let mut known: Vec<_> = known.into_iter().map(with_url_remembered).map(Some).collect();
    for (entry, old) in listed.iter_mut().zip(found) {
        let Some(old) = old.and_then(|at| known[at].take()) else { continue };
        entry.former_urls = old.former_urls;
        if shared_link(&old.headline.url).is_some_and(|link| canonical_url(link) == canonical_url(entry.link())) {
            entry.headline.url = old.headline.url;
        }
    }
    listed.extend(known.into_iter().flatten().map(|old| FeedEntry { dropped: old.dropped.or(Some(now)), ..old }));
    listed.sort_by_key(|entry| Reverse(entry.headline.published));
    tell_apart(&mut listed);
    for entry in &mut listed {
        let current = canonical_url(&entry.headline.url);
        entry.former_urls.retain(|url| canonical_url(url) != current);
    }
    listed
}

/// Whether a feed adds its entries at the end, given each one's position among the known ones, which are newest first.
/// The end at which it has grown tells. Failing that, it runs the way that it did before.
fn is_oldest_first(found: &[Option<usize>]) -> bool {
    match (found.first(), found.last()) {
        (Some(Some(_)), Some(None)) => true,
        (Some(None), Some(Some(_))) => false,
        _ => found.iter().flatten().next() > found.iter().flatten().next_back(),
    }
}

fn with_url_remembered(mut entry: FeedEntry) -> FeedEntry {
    entry.former_urls.push(entry.headline.url.clone());
    entry
}
