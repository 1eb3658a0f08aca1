//! The whole list behind a paper: Hacker News's front page and every feed's entries, with what has been read.
//! It holds headlines only. An entry becomes a story of the archive when it is opened.

use std::collections::HashSet;

use anyhow::{Context, Result};
use copydesk_memory::canonical_url;
use copydesk_news::extract::ExtractedPage;
use copydesk_news::sources::feeds::{FeedEntry, Feeds, LATEST_ENTRIES, Subscription};
use copydesk_news::sources::listing::usable;
use copydesk_news::sources::{HnList, Wire, summarize_failures};
use copydesk_paper::{FetchFailure, Headline, Story, TextAvailability};
use copydesk_platform::Source;
use jiff::Timestamp;

use crate::backend::Backend;

/// The stories on Hacker News's front page.
pub const FRONT_PAGE: usize = 30;
const FRONT_PAGE_NOTE: &str = "list/hn";

/// Hacker News or one feed, with its entries as they were last fetched.
#[derive(Clone, Debug, Default)]
pub struct ListedSource {
    pub name: String,
    /// A feed's address, without its secrets.
    pub address: Option<String>,
    /// The OPML folders that hold it, outermost first.
    pub folders: Vec<String>,
    pub entries: Vec<ListedEntry>,
}

#[derive(Clone, Debug)]
pub struct ListedEntry {
    pub headline: Headline,
    pub is_read: bool,
}

impl ListedSource {
    pub fn unread(&self) -> usize {
        self.entries.iter().filter(|entry| !entry.is_read).count()
    }

    pub fn links(&self) -> Vec<String> {
        self.entries.iter().map(|entry| entry.headline.url.clone()).collect()
    }
}

impl Backend {
    /// Hacker News, then the feeds by folder, each with its latest entries and its older unread ones. It needs no
    /// network.
    pub fn reading_list(&self) -> Result<Vec<ListedSource>> {
        let read = self.archive.read_links()?;
        let is_read = |url: &String| read.contains(&canonical_url(url));
        let front_page = self.front_page()?.map(|headlines| {
            let entries =
                headlines.into_iter().map(|headline| ListedEntry { is_read: is_read(&headline.url), headline });
            ListedSource { name: Source::Hn.name().into(), entries: entries.collect(), ..ListedSource::default() }
        });
        let listed = |(place, entry): (usize, FeedEntry)| {
            let is_read = entry.urls().any(is_read);
            let is_latest = place < LATEST_ENTRIES && entry.dropped.is_none();
            (is_latest || !is_read).then_some(ListedEntry { headline: entry.headline, is_read })
        };
        let feeds = self.feeds()?.into_iter().map(|(feed, entries)| ListedSource {
            name: feed.title,
            address: Some(feed.url),
            folders: feed.folders,
            entries: entries.into_iter().enumerate().filter_map(listed).collect(),
        });
        let mut sources: Vec<_> = front_page.into_iter().chain(feeds).collect();
        sources.sort_by(|a, b| a.folders.cmp(&b.folders));
        Ok(sources)
    }

    /// Marks these links read or unread. An entry is read if any URL that it has had is, so "unread" clears them all.
    pub fn set_read(&self, links: &[String], is_read: bool) -> Result<()> {
        let mut urls = links.to_vec();
        if !is_read {
            let wanted: HashSet<_> = links.iter().map(|link| canonical_url(link)).collect();
            let entries = self.feeds()?.into_iter().flat_map(|(_, entries)| entries);
            let named = entries.filter(|entry| entry.urls().any(|url| wanted.contains(&canonical_url(url))));
            named.for_each(|entry| urls.extend(entry.urls().cloned()));
        }
        self.archive.set_read(&urls, is_read)
    }

    /// Fetches the front page and every feed again. A source that fails keeps its last entries, and is named.
    pub async fn refresh_reading_list(&self) -> Result<Vec<FetchFailure>> {
        let backend = self.with_deadline(self.config.settings.http.gather_time());
        let front_page = async {
            match self.config.settings.sources.contains(&Source::Hn) {
                true => usable(Source::Hn, backend.wire.hn(HnList::Top, FRONT_PAGE).await),
                false => Default::default(),
            }
        };
        let feeds = Feeds::open(&self.config, &backend.http)?;
        let ((headlines, missing), (_, failed_feeds)) = tokio::join!(front_page, feeds.headlines(0));
        self.save_front_page(&headlines)?;
        Ok(summarize_failures([missing, failed_feeds].concat()))
    }

    pub(crate) fn save_front_page(&self, top: &[Headline]) -> Result<()> {
        match top.is_empty() {
            true => Ok(()),
            false => {
                self.archive.set_note(FRONT_PAGE_NOTE, Some(&serde_json::to_string(&top[..top.len().min(FRONT_PAGE)])?))
            }
        }
    }

    /// The stored story at a link, fetched first if it is listed and its text is not held.
    pub async fn open_entry(&self, url: &str) -> Result<Story> {
        let stored = self.archive.story_at(url)?;
        let is_whole = stored.as_ref().is_some_and(|story| story.basis == TextAvailability::Full);
        let listed = if is_whole { None } else { self.listed_at(url)? };
        let Some(headline) = listed else { return stored.context("This story's text is no longer stored.") };
        let now = self.clock.now().timestamp();
        let story = self.wire.story(&headline, now).await.unwrap_or_else(|_| unfetched(&headline, now));
        Ok(self.archive.store(vec![story])?.remove(0))
    }

    /// The entry at a link, whether or not the list still shows it.
    pub(crate) fn listed_at(&self, url: &str) -> Result<Option<Headline>> {
        match self.front_page()?.into_iter().flatten().find(|headline| headline.url == url) {
            Some(headline) => Ok(Some(headline)),
            None => Feeds::open(&self.config, &self.http)?.entry_at(url),
        }
    }

    /// Hacker News's, as it was last fetched.
    pub fn front_page(&self) -> Result<Option<Vec<Headline>>> {
        let json = self.archive.note(FRONT_PAGE_NOTE)?.filter(|_| self.config.settings.sources.contains(&Source::Hn));
        Ok(json.and_then(|json| serde_json::from_str(&json).ok()))
    }

    fn feeds(&self) -> Result<Vec<(Subscription, Vec<FeedEntry>)>> {
        Feeds::open(&self.config, &self.http)?.cached()
    }
}

/// A story of what the source itself gave.
pub fn unfetched(headline: &Headline, seen: Timestamp) -> Story {
    let (text, basis) = match (&headline.text, &headline.blurb) {
        (Some(text), _) => (text.clone(), TextAvailability::Full),
        (None, Some(blurb)) => (blurb.clone(), TextAvailability::Blurb),
        (None, None) => (String::new(), TextAvailability::LinkOnly),
    };
    let markup = headline.markup.clone();
    Wire::story_from(headline, ExtractedPage { text, markup, basis, ..ExtractedPage::default() }, seen)
}
