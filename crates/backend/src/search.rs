//! Searches the archive and the reading list together. An entry whose headline or opening has every word of the query
//! is put in the archive first, so that one ranking covers both.

use anyhow::{Context, Result, bail};
use copydesk_memory::{Hit, Query, canonical_url, stems};
use copydesk_news::ranking::as_story;
use copydesk_news::sources::feeds::Feeds;
use copydesk_paper::{Headline, host};
use copydesk_platform::Source;
use copydesk_platform::text::label;
use jiff::{Timestamp, ToSpan, ZonedDateTime};

use crate::backend::Backend;
use crate::reading_list::unfetched;

impl Backend {
    pub fn search_everything(&self, query: &Query) -> Result<Vec<Hit>> {
        let now = self.clock.now().timestamp();
        let asked = stems(&query.text);
        let has_words = |headline: &Headline| {
            let held = stems(&as_story(headline, now).lead());
            !asked.is_empty() && asked.iter().all(|stem| held.contains(stem))
        };
        let on_front_page = self.front_page()?.into_iter().flatten().filter(has_words);
        let in_feeds = Feeds::open(&self.config, &self.http)?.with_words(&query.text)?.into_iter().map(|entry| {
            let (url, outlet, published) = (entry.url, Some(entry.outlet), entry.published);
            Headline { source: Source::Feeds, url, outlet, published, ..Headline::default() }
        });
        let read = if query.is_unread { self.archive.read_links()? } else { Default::default() };
        let passes = |it: &Headline| {
            let date = it.published.unwrap_or(now);
            query.source.as_ref().is_none_or(|name| is_from(it, &name.trim().to_lowercase()))
                && query.since.is_none_or(|since| date >= since)
                && query.before.is_none_or(|before| date < before)
                && !read.contains(&canonical_url(&it.url))
        };
        let mut found = Vec::new();
        for Headline { url, .. } in on_front_page.chain(in_feeds).filter(passes).take(query.limit) {
            if self.archive.story_at(&url)?.is_none() {
                found.extend(self.listed_at(&url)?.map(|headline| unfetched(&headline, now)));
            }
        }
        self.archive.store(found)?;
        self.archive.search(query)
    }
}

fn is_from(headline: &Headline, name: &str) -> bool {
    label(headline.source) == name
        || headline.outlet.as_ref().is_some_and(|outlet| outlet.to_lowercase() == name)
        || format!(".{}", host(&headline.url)).ends_with(&format!(".{}", name.trim_start_matches("www.")))
}

/// Words, with any of the filters `source:NAME`, `since:DAY`, `before:DAY` and `is:unread`. A name may be in quotes.
pub fn parse_query(typed: &str, now: &ZonedDateTime) -> Result<Query> {
    let mut query = Query::default();
    let mut words = Vec::new();
    for token in copydesk_news::text::words::quoted_tokens(typed) {
        match token.split_once(':') {
            Some(("source", name)) => query.source = Some(name.into()),
            Some(("since", day)) => query.since = Some(start_of(day, now)?),
            Some(("before", day)) => query.before = Some(start_of(day, now)?),
            Some(("is", "unread")) => query.is_unread = true,
            Some(("is", _)) => bail!("the only filter with `is:` is `is:unread`"),
            _ => words.push(token),
        }
    }
    Ok(Query { text: words.join(" "), ..query })
}

/// The start of a local day, given as `2026-03-10` or, for a week ago, as `7d`.
pub fn start_of(day: &str, now: &ZonedDateTime) -> Result<Timestamp> {
    let ago = day.strip_suffix('d').and_then(|days| days.parse::<u16>().ok());
    let date = ago.map_or_else(|| day.parse().ok(), |days| now.date().checked_sub(i32::from(days).days()).ok());
    let date = date.with_context(|| format!("\"{day}\" is no day; write 2026-03-10, or 7d for a week ago"))?;
    Ok(date.to_zoned_datetime(now.time_zone().clone())?.timestamp())
}
