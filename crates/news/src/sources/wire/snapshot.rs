//! A frozen wire. It holds each page as it arrived, or the error that came instead,
//! so that every session reads the same stories and misses the same ones.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail};
use copydesk_memory::canonical_url;
use copydesk_paper::{FetchFailure, Headline};
use copydesk_platform::Source;
use copydesk_platform::text::label;
use jiff::{Timestamp, ZonedDateTime};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use super::inline_page::inline_page;
use crate::extract::{ExtractedPage, PageBody};
use crate::sources::hn::{CountsAsNew, HnList};
use crate::sources::listing::Listing;

/// The version of `wire.json` that this release writes.
pub const FORMAT: u32 = 1;

/// Headlines and their pages, in memory.
pub struct WireSnapshot {
    pub name: String,
    /// Where it was loaded from.
    pub folder: Option<std::path::PathBuf>,
    pub index: Index,
    /// By canonical URL.
    pages: HashMap<String, StoredPage>,
}

/// A fetched page, extracted on first use.
struct StoredPage {
    body: Result<PageBody, String>,
    page: OnceCell<Result<ExtractedPage, String>>,
}

/// The content of `wire.json`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Index {
    pub format: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    pub clock: ZonedDateTime,
    /// In front-page order.
    pub stories: Vec<Entry>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<Earlier>,
    /// What could not be listed when the wire was frozen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<FetchFailure>,
}

/// One story in `wire.json`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub headline: Headline,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lists: Vec<HnList>,
    /// The page's file, inside the wire's folder.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub page: Option<String>,
    /// Why the page could not be fetched.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    /// The link leads to a PDF or a video.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub media: bool,
}

/// An already printed edition in `wire.json`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Earlier {
    pub title: String,
    pub printed: Timestamp,
    pub stories: Vec<Entry>,
}

impl Index {
    pub fn new(clock: ZonedDateTime, stories: Vec<Entry>, missing: Vec<FetchFailure>) -> Self {
        Self { format: FORMAT, about: None, clock, stories, earlier: Vec::new(), missing }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.stories.iter().chain(self.earlier.iter().flat_map(|edition| &edition.stories))
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry> {
        self.stories.iter_mut().chain(self.earlier.iter_mut().flat_map(|edition| &mut edition.stories))
    }
}

impl WireSnapshot {
    /// `bodies` pairs a URL with what fetching it gave.
    pub fn new(name: String, index: Index, bodies: Vec<(String, Result<PageBody, String>)>) -> Self {
        let stored = |(url, body): (String, _)| (canonical_url(&url), StoredPage { body, page: OnceCell::new() });
        Self { name, folder: None, index, pages: bodies.into_iter().map(stored).collect() }
    }

    pub fn body(&self, url: &str) -> Option<&Result<PageBody, String>> {
        Some(&self.pages.get(&canonical_url(url))?.body)
    }

    pub async fn page(&self, url: &str) -> Result<ExtractedPage> {
        let key = canonical_url(url);
        let Some(stored) = self.pages.get(&key) else {
            let listed = self.index.entries().filter(|entry| canonical_url(&entry.headline.url) == key);
            let page = listed.filter_map(|entry| inline_page(&entry.headline)).next();
            return page.with_context(|| format!("the frozen {} wire does not hold this page", self.name));
        };
        let read = || async { stored.body.clone()?.read().await.map_err(|error| format!("{error:#}")) };
        stored.page.get_or_init(read).await.clone().map_err(|why| anyhow!(why))
    }

    pub fn hn(&self, list: HnList, count: usize, counts: CountsAsNew<'_>) -> Result<Listing> {
        let on_list = self.index.stories.iter().filter(|entry| entry.lists.contains(&list));
        let mut headlines: Vec<Headline> = on_list.map(|entry| entry.headline.clone()).collect();
        match list {
            _ if headlines.is_empty() && list != HnList::Top => {
                bail!("the frozen {} wire holds no {} list; ask for top", self.name, label(list))
            }
            HnList::New => headlines.sort_by_key(|headline| Reverse(headline.published)),
            HnList::Best => headlines.sort_by_key(|headline| Reverse(headline.points)),
            _ => {}
        }
        let mut wanted = count;
        headlines.retain(|headline| {
            let keep = wanted > 0;
            wanted -= usize::from(keep && counts(headline));
            keep
        });
        Ok((headlines, self.missing(Source::Hn)))
    }

    /// A frozen wire can't search the web, so for a search source it returns all that it holds.
    pub fn headlines_from(&self, source: Source) -> Listing {
        let headlines = self.index.stories.iter().map(|entry| &entry.headline);
        let offered = |headline: &&Headline| headline.source == source || !matches!(source, Source::Hn | Source::Feeds);
        (headlines.filter(offered).cloned().collect(), self.missing(source))
    }

    /// Only Hacker News and feeds are frozen, so a failure that doesn't name the former belongs to the latter.
    fn missing(&self, source: Source) -> Vec<FetchFailure> {
        let of = |missing: &FetchFailure| match missing.what.starts_with(Source::Hn.name()) {
            true => Source::Hn,
            false => Source::Feeds,
        };
        self.index.missing.iter().filter(|missing| of(missing) == source).cloned().collect()
    }
}
