//! The live wire: Hacker News, the reader's feeds and the web searches, as they are now.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use anyhow::{Result, bail};
use copydesk_paper::{FetchFailure, Headline};
use copydesk_platform::{Clock, Config, HttpClient, Source};
use copydesk_services::search;
use futures::future::join_all;

use super::inline_page::inline_page;
use super::snapshot::{Entry, Index, WireSnapshot};
use crate::extract::{ExtractedPage, PageBody};
use crate::ranking;
use crate::sources::feeds::Feeds;
use crate::sources::hn::{HackerNews, HnList};
use crate::sources::listing::{self, Listing};
use crate::sources::progress::ProgressCallback;

/// The clients for the live sources.
pub struct LiveWire {
    config: Config,
    http: HttpClient,
    pub hn: HackerNews,
}

impl LiveWire {
    pub fn new(config: &Config, http: &HttpClient) -> Result<Self> {
        Ok(Self { config: config.clone(), http: http.clone(), hn: HackerNews::new(config, http)? })
    }

    pub fn with_deadline(&self, time: Duration) -> Self {
        let http = self.http.with_deadline(time);
        Self { config: self.config.clone(), hn: self.hn.with_client(&http), http }
    }

    pub async fn page(&self, url: &str) -> Result<ExtractedPage> {
        let post = self.hn.post(url).await?;
        if let Some(page) = post.as_ref().and_then(inline_page) {
            return Ok(page);
        }
        let (body, url) = PageBody::fetch(&self.http, post.as_ref().map_or(url, |post| &post.url)).await?;
        let mut page = body.read().await?;
        page.markup.resolve_links(url.as_str());
        Ok(page)
    }

    pub async fn headlines_from(&self, source: Source, queries: &[String], count: usize) -> Result<Listing> {
        if source == Source::Feeds {
            return Ok(Feeds::open(&self.config, &self.http)?.headlines(count).await);
        }
        if queries.is_empty() {
            bail!("there is nothing to search for; give a query, or add interests");
        }
        // One at a time, since the cheapest search plans refuse requests that overlap.
        let mut headlines = Vec::new();
        let mut missing = Vec::new();
        for query in queries {
            match self.search(source, query, count.div_ceil(queries.len())).await {
                Ok(found) => headlines.extend(found),
                Err(error) => {
                    missing.push(FetchFailure::new(source.name(), error));
                    break;
                }
            }
        }
        Ok((headlines, missing))
    }

    async fn search(&self, source: Source, query: &str, count: usize) -> Result<Vec<Headline>> {
        match source {
            Source::Web => search::brave(&self.config, &self.http, query, count).await,
            Source::Perplexity => search::perplexity(&self.config, &self.http, query, count).await,
            Source::Hn | Source::Feeds => self.hn.search(query, count).await,
        }
    }

    pub async fn freeze(&self, count: usize, progress: ProgressCallback<'_>) -> Result<WireSnapshot> {
        let time = self.config.settings.http.gather_time();
        let sources = self.with_deadline(time);
        let (top, feeds) = tokio::join!(sources.hn.list(HnList::Top, count, &|_| true), async {
            match self.config.settings.sources.contains(&Source::Feeds) {
                true => sources.headlines_from(Source::Feeds, &[], count).await,
                false => Ok(Listing::default()),
            }
        });
        let (top, mut missing) = listing::usable(Source::Hn, top);
        let (feeds, failed) = listing::usable(Source::Feeds, feeds);
        missing.extend(failed);
        let entry_on =
            |lists: &'static [HnList]| move |headline| Entry { headline, lists: lists.into(), ..Entry::default() };
        let feeds = ranking::newest_of_each(feeds).into_iter().take(count).map(entry_on(&[]));
        let stories: Vec<Entry> = top.into_iter().map(entry_on(&[HnList::Top])).chain(feeds).collect();
        if stories.is_empty() {
            return Err(listing::no_stories(&listing::summarize_failures(missing)));
        }

        let mut wanted: HashMap<&str, &str> = HashMap::new();
        let headlines = stories.iter().map(|entry| &entry.headline).filter(|headline| inline_page(headline).is_none());
        wanted.extend(headlines.map(|headline| (headline.url.as_str(), headline.title.as_str())));
        let done = &AtomicUsize::new(0);
        let total = wanted.len();
        let http = &self.http.with_deadline(listing::time_to_fetch(total, time));
        let bodies = join_all(wanted.into_iter().map(|(url, title)| async move {
            let body = PageBody::fetch(http, url).await.map(|(body, _)| body).map_err(|error| format!("{error:#}"));
            progress(done.fetch_add(1, Ordering::Relaxed) + 1, total, title);
            (url.to_owned(), body)
        }));
        let bodies = bodies.await;
        Ok(WireSnapshot::new("live".into(), Index::new(Clock::System.now(), stories, missing), bodies))
    }
}
