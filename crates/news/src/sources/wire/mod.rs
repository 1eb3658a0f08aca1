//! A wire is a news source: the live web, or a frozen snapshot of it. Both have the same methods, so callers need
//! not know which they have.

mod folder;
mod inline_page;
mod live;
mod snapshot;
#[cfg(test)]
mod tests;

pub use folder::check_free;

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use copydesk_paper::{FetchFailure, Headline, Story, TextAvailability, host};
use copydesk_platform::text::one_line;
use copydesk_platform::{Clock, Config, HttpClient, Shipped, Source};
use jiff::Timestamp;

use super::hn::{Comment, CountsAsNew, HnList};
use super::listing::Listing;
use super::progress::ProgressCallback;
use crate::extract::{ExtractedPage, blocks, description};
use inline_page::inline_page;
use live::LiveWire;
use snapshot::WireSnapshot;

/// A live or frozen source of headlines and pages. Cheap to clone.
#[derive(Clone)]
pub struct Wire(WireKind);

#[derive(Clone)]
enum WireKind {
    Live(Arc<LiveWire>),
    Frozen(Arc<WireSnapshot>),
}

/// A paper from before a frozen wire's clock, which gives a workshop something to remember.
#[derive(Clone, Debug)]
pub struct EarlierEdition {
    pub title: String,
    pub printed: Timestamp,
    pub stories: Vec<Story>,
}

impl Wire {
    pub fn live(config: &Config, http: &HttpClient) -> Result<Self> {
        Ok(Self(WireKind::Live(LiveWire::new(config, http)?.into())))
    }

    /// The built-in sample, whose stories are fiction.
    pub fn sample(shipped: Shipped) -> Result<Self> {
        Ok(Self(WireKind::Frozen(folder::sample(shipped)?.into())))
    }

    /// `live`, `sample`, or a folder written by [`Self::save`].
    pub fn named(name: &str, config: &Config, http: &HttpClient) -> Result<Self> {
        match name.trim().to_lowercase().as_str() {
            "live" => Self::live(config, http),
            "sample" => Self::sample(config.shipped),
            _ => {
                let mut snapshot = folder::open(Path::new(name))?;
                snapshot.folder = std::path::absolute(name).ok();
                Ok(Self(WireKind::Frozen(snapshot.into())))
            }
        }
    }

    pub fn name(&self) -> &str {
        self.frozen().map_or("live", |frozen| &frozen.name)
    }

    /// What [`Self::named`] takes to open it again.
    pub fn source(&self) -> String {
        let folder = self.frozen().and_then(|frozen| frozen.folder.as_ref());
        folder.map_or_else(|| self.name().into(), |folder| folder.to_string_lossy().into())
    }

    pub fn is_frozen(&self) -> bool {
        self.frozen().is_some()
    }

    /// A frozen wire carries the time at which it was saved, so that its stories stay fresh.
    pub fn clock(&self) -> Clock {
        self.frozen().map_or(Clock::System, |frozen| Clock::Fixed(frozen.index.clock.clone()))
    }

    /// What a reader should know of these stories, such as that they are fiction.
    pub fn about(&self) -> Option<&str> {
        self.frozen()?.index.about.as_deref()
    }

    /// The top `count` stories, as many from subscribed feeds, and their pages, each fetched once.
    pub async fn freeze(&self, count: usize, progress: ProgressCallback<'_>) -> Result<Self> {
        match &self.0 {
            WireKind::Live(live) => Ok(Self(WireKind::Frozen(live.freeze(count, progress).await?.into()))),
            WireKind::Frozen(_) => Ok(self.clone()),
        }
    }

    /// Writes a frozen wire to a new or empty folder.
    pub fn save(&self, dir: &Path) -> Result<()> {
        folder::save(self.frozen().context("only a frozen wire can be saved")?, dir)
    }

    /// How many of a frozen wire's stories can be read, and what is missing from it.
    pub async fn inventory(&self) -> (usize, Vec<FetchFailure>) {
        let Some(WireSnapshot { index, .. }) = self.frozen() else { return Default::default() };
        let mut readable = 0;
        let mut missing = index.missing.clone();
        for headline in index.stories.iter().map(|entry| &entry.headline) {
            match self.story(headline, index.clock.timestamp()).await {
                Ok(_) => readable += 1,
                Err(error) => missing.push(headline.missing(error)),
            }
        }
        (readable, missing)
    }

    /// The editions that a frozen wire says were already printed.
    pub async fn earlier(&self) -> Result<Vec<EarlierEdition>> {
        let mut editions = Vec::new();
        for edition in self.frozen().iter().flat_map(|frozen| &frozen.index.earlier) {
            let stories = edition.stories.iter().map(|entry| self.story(&entry.headline, edition.printed));
            let stories = futures::future::try_join_all(stories).await;
            let stories = stories.with_context(|| format!("can't read the earlier edition \"{}\"", edition.title))?;
            editions.push(EarlierEdition { title: edition.title.clone(), printed: edition.printed, stories });
        }
        Ok(editions)
    }

    /// The first `count` stories of a Hacker News list, and the items that could not be fetched.
    pub async fn hn(&self, list: HnList, count: usize) -> Result<(Vec<Headline>, Vec<FetchFailure>)> {
        self.hn_filtered(list, count, &|_| true).await
    }

    /// The article at a URL.
    pub async fn page(&self, url: &str) -> Result<ExtractedPage> {
        match &self.0 {
            WireKind::Live(live) => live.page(url).await,
            WireKind::Frozen(frozen) => frozen.page(url).await,
        }
    }

    pub async fn comments(&self, discussion_url: &str, count: usize) -> Result<Vec<Comment>> {
        match &self.0 {
            WireKind::Live(live) => live.hn.comments(discussion_url, count).await,
            WireKind::Frozen(_) => bail!("a frozen wire holds no comments"),
        }
    }

    /// Reads a story: from the text that came with its headline, else from its page, else from its blurb.
    pub async fn story(&self, headline: &Headline, seen: Timestamp) -> Result<Story> {
        let page = match (inline_page(headline), &headline.blurb) {
            (Some(page), _) => page,
            (None, Some(blurb)) if !blurb.trim().is_empty() => match self.page(&headline.url).await {
                Ok(page) => page,
                Err(_) => ExtractedPage { basis: TextAvailability::Blurb, ..blocks::of_plain(blurb) },
            },
            (None, _) => self.page(&headline.url).await?,
        };
        Ok(Self::story_from(headline, page, seen))
    }

    /// A headline and its page as one story. Where both have a field, the headline's wins.
    pub fn story_from(headline: &Headline, mut page: ExtractedPage, seen: Timestamp) -> Story {
        page.markup.resolve_links(&headline.url);
        let title = [&headline.title, &page.title, &headline.url].map(|title| one_line(title));
        let title = title.into_iter().find(|title| !title.is_empty()).unwrap_or_default();
        let blurb = || description::vetted(headline.blurb.as_ref()?, &title, "", &page.text);
        Story {
            source: headline.source,
            description: page.description.clone().or_else(blurb),
            title,
            url: headline.url.clone(),
            outlet: one_line(&headline.outlet.clone().or(page.outlet).unwrap_or_else(|| host(&headline.url))),
            author: headline.author.clone().or(page.author),
            published: headline.published.or(page.published),
            first_seen: seen,
            points: headline.points,
            comments: headline.comments,
            discussion: headline.discussion.clone(),
            text: page.text,
            markup: page.markup,
            is_thread: page.is_thread,
            is_sales_or_index: page.is_sales_or_index,
            basis: page.basis,
            ..Story::default()
        }
    }

    /// A copy whose network requests fail once this much time has passed.
    pub fn with_deadline(&self, time: Duration) -> Self {
        match &self.0 {
            WireKind::Live(live) => Self(WireKind::Live(live.with_deadline(time).into())),
            WireKind::Frozen(_) => self.clone(),
        }
    }

    pub fn prefetch(&self, list: HnList, count: usize) {
        if let WireKind::Live(live) = &self.0 {
            live.hn.prefetch(list, count);
        }
    }

    /// As [`Self::hn`], but only stories that pass `counts` count towards `count`.
    pub async fn hn_filtered(&self, list: HnList, count: usize, counts: CountsAsNew<'_>) -> Result<Listing> {
        match &self.0 {
            WireKind::Live(live) => live.hn.list(list, count, counts).await,
            WireKind::Frozen(frozen) => frozen.hn(list, count, counts),
        }
    }

    /// One source's current headlines, or its results for `queries`. A source that can't search gives all that it has.
    pub async fn headlines_from(&self, source: Source, queries: &[String], count: usize) -> Result<Listing> {
        match &self.0 {
            WireKind::Live(live) => live.headlines_from(source, queries, count).await,
            WireKind::Frozen(frozen) => Ok(frozen.headlines_from(source)),
        }
    }

    fn frozen(&self) -> Option<&WireSnapshot> {
        match &self.0 {
            WireKind::Live(_) => None,
            WireKind::Frozen(frozen) => Some(frozen),
        }
    }
}
