//! Tells apart the entries of a feed that share one link, as a podcast's episodes or a changelog's releases do.
//! Stories are identified by URL, so each such entry gets a URL of its own. It also keeps its own text, since the
//! page that they share is about none of them.

use std::collections::{HashMap, HashSet};

use copydesk_memory::{canonical_url, entry_url, shared_link};

use super::entry::{FeedEntry, short_hash};

/// A link that an entry once had counts too, since it may have been marked read.
pub fn tell_apart(entries: &mut [FeedEntry]) {
    let mut holders: HashMap<String, usize> = HashMap::new();
    let mut uses: HashMap<Option<String>, usize> = HashMap::new();
    for entry in &*entries {
        let links: HashSet<_> = entry.urls().map(|url| canonical_url(shared_link(url).unwrap_or(url))).collect();
        links.into_iter().for_each(|link| *holders.entry(link).or_default() += 1);
        *uses.entry(entry.id.clone()).or_default() += 1;
    }
    for entry in entries {
        if shared_link(&entry.headline.url).is_none() && holders[&canonical_url(entry.link())] > 1 {
            // An ID survives a corrected title, but some feeds give every entry the same one.
            let id = entry.id.clone().filter(|_| uses[&entry.id] == 1).unwrap_or_else(|| content_hash(entry));
            entry.headline.url = entry_url(entry.link(), &id);
        }
        let headline = &mut entry.headline;
        if shared_link(&headline.url).is_some() {
            headline.text = headline.text.take().or_else(|| headline.blurb.take());
        }
    }
}

fn content_hash(entry: &FeedEntry) -> String {
    let date = entry.headline.published.map(|at| format!("\n{at}")).unwrap_or_default();
    short_hash(&format!("{}\n{}{date}", entry.headline.title, entry.text()))
}
