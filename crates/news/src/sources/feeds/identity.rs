//! Recognises an entry from one read of its feed to the next. Publishers edit titles, move pages, and regenerate or
//! reuse IDs, so no one field decides. A field counts only if one entry alone has its value, in each of the two reads.

use std::collections::HashMap;

use copydesk_memory::canonical_url;
use jiff::{SignedDuration, Timestamp};

use super::entry::{FeedEntry, is_synthetic};

/// Like entries that are dated further apart than this are issues of a series.
pub const SAME_ENTRY: SignedDuration = SignedDuration::from_hours(12);

struct Fields<'a> {
    id: Option<&'a str>,
    /// Canonical, and empty if the feed gave no link.
    page: String,
    fragment: &'a str,
    title: &'a str,
    text: &'a str,
    date: Option<Timestamp>,
}

type Key<'a> = ([&'a str; 3], Option<Timestamp>);

/// Two entries are one if they have the same `key`, and `confirm` holds.
struct Rule {
    key: for<'a> fn(&'a Fields<'a>) -> Key<'a>,
    confirm: fn(&Fields, &Fields) -> bool,
}

/// Surest first.
const RULES: [Rule; 7] = [
    // The feed's own ID, unless nothing else is alike: then it was used again.
    Rule {
        key: |it| ([it.id.unwrap_or_default(), "", ""], None),
        confirm: |a, b| {
            let same_text = a.text == b.text && (!a.text.is_empty() || !far_apart(a, b));
            a.id.is_some() && (a.page == b.page || same_title(a, b) || same_text)
        },
    },
    // Nothing has changed, but perhaps the ID, or the ID and the date.
    Rule { key: |it| ([&it.page, it.title, it.text], it.date), confirm: |_, _| true },
    Rule { key: |it| ([&it.page, it.title, it.text], None), confirm: |_, _| true },
    // The text was edited, or the title.
    Rule { key: |it| ([&it.page, it.fragment, it.title], None), confirm: may_be_edit },
    Rule { key: |it| ([&it.page, it.fragment, it.text], None), confirm: may_be_edit },
    // The page has moved, perhaps because its address is made from its title.
    Rule {
        key: |it| ([it.title, it.text, ""], None),
        confirm: |a, b| (a.date.and(b.date).is_some() || !a.text.is_empty()) && !far_apart(a, b),
    },
    Rule { key: |it| ([it.text, "", ""], it.date), confirm: |a, _| a.date.is_some() && !a.text.is_empty() },
];

/// For each of `new`, its position in `known`, if it is there.
pub fn recognise(new: &[FeedEntry], known: &[FeedEntry]) -> Vec<Option<usize>> {
    let new: Vec<_> = new.iter().map(fields).collect();
    let known: Vec<_> = known.iter().map(fields).collect();
    let mut found = vec![None; new.len()];
    let mut is_taken = vec![false; known.len()];
    for rule in &RULES {
        let known_by_key = unique(&known, rule);
        for (key, at) in unique(&new, rule) {
            if let Some(&old) = known_by_key.get(&key)
                && found[at].is_none()
                && !is_taken[old]
                && (rule.confirm)(&new[at], &known[old])
            {
                (found[at], is_taken[old]) = (Some(old), true);
            }
        }
    }
    found
}

/// Drops an entry that only repeats the one before it with the same page and words.
pub fn without_repeats(entries: Vec<FeedEntry>) -> Vec<FeedEntry> {
    let all: Vec<_> = entries.iter().map(fields).collect();
    let mut latest = HashMap::new();
    let repeats =
        all.iter().map(|it| latest.insert((&it.page, it.title, it.text), it).is_some_and(|old| !far_apart(old, it)));
    let repeats: Vec<bool> = repeats.collect();
    entries.into_iter().zip(repeats).filter(|(_, repeats)| !repeats).map(|(entry, _)| entry).collect()
}

/// The position of each entry whose key no other has.
fn unique<'a>(entries: &'a [Fields<'a>], rule: &Rule) -> HashMap<Key<'a>, usize> {
    let mut positions = HashMap::new();
    for (at, entry) in entries.iter().enumerate() {
        positions.entry((rule.key)(entry)).and_modify(|only| *only = None).or_insert(Some(at));
    }
    positions.into_iter().filter_map(|(key, only)| Some((key, only?))).collect()
}

fn may_be_edit(a: &Fields, b: &Fields) -> bool {
    (same_title(a, b) || a.text == b.text) && a.id.zip(b.id).is_none_or(|(a, b)| a == b) && !far_apart(a, b)
}

fn same_title(a: &Fields, b: &Fields) -> bool {
    a.title == b.title && !a.title.is_empty()
}

fn far_apart(a: &Fields, b: &Fields) -> bool {
    a.date.zip(b.date).is_some_and(|(a, b)| a.duration_since(b).abs() >= SAME_ENTRY)
}

fn fields(entry: &FeedEntry) -> Fields<'_> {
    let link = entry.link();
    Fields {
        id: entry.id.as_deref(),
        page: if is_synthetic(link) { String::new() } else { canonical_url(link) },
        fragment: link.split_once('#').unwrap_or_default().1,
        title: &entry.headline.title,
        text: entry.text(),
        date: entry.headline.published,
    }
}
