//! The whole list behind a paper: Hacker News's front page and every feed's entries, with what has been read.
//! It holds headlines only. An entry becomes a story of the archive when it is opened.

use anyhow::{Context, Result};
use copydesk_memory::{Hit, Language, Query, canonical_url, stems_in};
use copydesk_news::extract::ExtractedPage;
use copydesk_news::sources::feeds::Feeds;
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
#[derive(Clone, Debug)]
pub struct ListedSource {
    pub name: String,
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
    /// Hacker News, then the feeds by folder. It needs no network.
    pub fn reading_list(&self) -> Result<Vec<ListedSource>> {
        let read = self.archive.read_links()?;
        let entry =
            |headline: Headline| ListedEntry { is_read: read.contains(&canonical_url(&headline.url)), headline };
        let source = |name, folders, headlines: Vec<_>| ListedSource {
            name,
            folders,
            entries: headlines.into_iter().map(entry).collect(),
        };
        let front_page =
            self.archive.note(FRONT_PAGE_NOTE)?.filter(|_| self.config.settings.sources.contains(&Source::Hn));
        let front_page = front_page.and_then(|json| serde_json::from_str(&json).ok());
        let mut sources =
            Vec::from_iter(front_page.map(|headlines| source(Source::Hn.name().into(), Vec::new(), headlines)));
        let feeds = Feeds::open(&self.config, &self.http)?.cached()?.into_iter();
        sources.extend(feeds.map(|(feed, headlines)| source(feed.title, feed.folders, headlines)));
        sources.sort_by(|a, b| a.folders.cmp(&b.folders));
        Ok(sources)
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
        let listed = if is_whole { None } else { self.listed()?.find(|headline| headline.url == url) };
        let Some(headline) = listed else { return stored.context("This story's text is no longer stored.") };
        let now = self.clock.now().timestamp();
        let story = self.wire.story(&headline, now).await.unwrap_or_else(|_| unfetched(&headline, now));
        Ok(self.archive.store(vec![story])?.remove(0))
    }

    /// Searches the archive and the list. An entry whose headline or opening has every word of the query is put in
    /// the archive first, so that one ranking covers both.
    pub fn search_everything(&self, query: &Query) -> Result<Vec<Hit>> {
        let now = self.clock.now().timestamp();
        let has_words = |story: &Story| {
            let language = Language::of(&story.lead());
            let held = stems_in(&story.lead(), language);
            let asked = stems_in(&query.text, language);
            !asked.is_empty() && asked.iter().all(|stem| held.contains(stem))
        };
        let mut found: Vec<_> = self.listed()?.map(|headline| unfetched(&headline, now)).filter(has_words).collect();
        found.retain(|story| matches!(self.archive.story_at(&story.url), Ok(None)));
        found.truncate(query.limit);
        self.archive.store(found)?;
        self.archive.search(query)
    }

    fn listed(&self) -> Result<impl Iterator<Item = Headline> + use<>> {
        Ok(self.reading_list()?.into_iter().flat_map(|source| source.entries).map(|entry| entry.headline))
    }
}

/// A story of what the source itself gave.
pub fn unfetched(headline: &Headline, seen: Timestamp) -> Story {
    let (text, basis) = match (&headline.text, &headline.blurb) {
        (Some(text), _) => (text.clone(), TextAvailability::Full),
        (None, Some(blurb)) => (blurb.clone(), TextAvailability::Blurb),
        (None, None) => (String::new(), TextAvailability::LinkOnly),
    };
    Wire::story_from(headline, ExtractedPage { text, basis, ..ExtractedPage::default() }, seen)
}
