//! RSS, Atom and JSON feeds, and the reader's subscriptions to them. A feed that fails is reported and its health
//! is recorded, and the other feeds are still read.

mod dates;
mod entry;
mod find;
mod history;
mod identity;
mod opml;
mod parse;
mod plain_text;
mod shared_links;
mod store;
mod subscription;
#[cfg(test)]
mod tests;
mod word_index;
mod xml_repair;

pub use entry::FeedEntry;
pub use find::{find_feed, web_address};
pub use identity::SAME_ENTRY;
pub use parse::Feed;
pub use subscription::{Health, Subscription};
pub use word_index::IndexedEntry;

use std::cmp::Reverse;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use copydesk_paper::{FetchFailure, Headline};
use copydesk_platform::{Config, HttpClient, HttpError, files, redact_url, with_credentials_of};
use futures::future::join_all;
use jiff::{SignedDuration, Timestamp};
use reqwest::header::{IF_MODIFIED_SINCE, IF_NONE_MATCH};
use reqwest::{Method, Request, StatusCode};
use serde::Serialize;
use url::Url;

use shared_links::tell_apart;
use store::{CACHE_VERSION, CachedFeed, Store};

/// How many entries a new subscription starts with, unless more are asked for.
pub const LATEST_ENTRIES: usize = 100;

/// A longer `Retry-After` is more likely a mistake than a wish.
const LONGEST_PAUSE: Duration = Duration::from_secs(7 * 86_400);

/// The first `count` entries of one feed. If the user typed its address, the caller trusts it first.
pub async fn read_feed(http: &HttpClient, url: &str, count: usize) -> Result<Vec<Headline>> {
    let mut entries = identity::without_repeats(parse::fetch(http, &web_address(url)?).await?.entries);
    tell_apart(&mut entries);
    Ok(first_headlines(entries, count))
}

/// What an OPML import did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Imported {
    pub added: usize,
    pub already_subscribed: usize,
}

/// The reader's subscriptions, and the means to read them. Only [`Self::export`] returns a secret in an address.
#[derive(Clone)]
pub struct Feeds {
    store: Store,
    http: HttpClient,
    /// How long an entry is kept after its feed has dropped it.
    retention: SignedDuration,
}

impl Feeds {
    pub fn open(config: &Config, http: &HttpClient) -> Result<Self> {
        let retention = SignedDuration::from_hours(24 * i64::from(config.settings.retention.days));
        Ok(Self { store: Store::open(&config.data_dir.join("feeds.db"))?, http: http.clone(), retention })
    }

    /// The newest `per_feed` entries of every subscription, and the feeds that could not be read.
    pub async fn headlines(&self, per_feed: usize) -> (Vec<Headline>, Vec<FetchFailure>) {
        let mut subscriptions = match self.store.all() {
            Ok(subscriptions) => subscriptions,
            Err(error) => return (vec![], vec![FetchFailure::new("feeds", error)]),
        };
        // Healthy feeds go first, so that they are read before the deadline.
        subscriptions.sort_by_key(|feed| (feed.health.failures, Reverse(feed.health.last_success.is_some())));
        let results = join_all(subscriptions.iter().map(|feed| self.refresh(feed, per_feed))).await;
        let mut headlines = Vec::new();
        let mut missing = Vec::new();
        for (feed, result) in subscriptions.iter().zip(results) {
            match result {
                Ok(entries) => headlines.extend(entries),
                Err(error) => missing.push(FetchFailure::new(format!("feed {}", feed.name()), error)),
            }
        }
        (headlines, missing)
    }

    /// Subscribes to the feed at, or named by, an address that the user typed. Doing so twice changes nothing.
    pub async fn add(&self, typed: &str) -> Result<Subscription> {
        let (url, feed) = find_feed(&self.http, typed).await?;
        let trusted = url.origin() == web_address(typed)?.origin();
        let new = Subscription { url: url.into(), title: feed.title.clone(), trusted, ..Subscription::default() };
        self.store.insert(std::slice::from_ref(&new))?;
        self.save(&new.url, feed, LATEST_ENTRIES, [None, None])?;
        self.store.succeeded(&new.url, Timestamp::now())?;
        Ok(self.store.all()?.iter().find(|stored| stored.url == new.url).unwrap_or(&new).redacted())
    }

    /// Unsubscribes from the one feed that has this address, or else this title, host or address as listed.
    pub fn remove(&self, name: &str) -> Result<Subscription> {
        let all = self.store.all()?;
        let address = web_address(name).ok();
        let named = |feed: &&Subscription| {
            let host = Url::parse(&feed.url).ok().and_then(|url| url.host_str().map(String::from));
            let Subscription { url, title, .. } = feed.redacted();
            [url, title].into_iter().chain(host).any(|it| it.to_lowercase() == name.trim().to_lowercase())
        };
        let exact = all.iter().find(|feed| Some(feed.url.as_str()) == address.as_ref().map(Url::as_str));
        let shown = redact_url(name.trim());
        match exact.map_or_else(|| all.iter().filter(named).collect(), |feed| vec![feed])[..] {
            [] => bail!("no subscription matches \"{shown}\"; `copydesk feeds list` shows them"),
            [feed] => self.store.delete(&feed.url).map(|()| feed.redacted()),
            ref several => {
                let urls: Vec<_> = several.iter().map(|feed| redact_url(&feed.url)).collect();
                bail!("several subscriptions match \"{shown}\"; give one full address: {}", urls.join(", "))
            }
        }
    }

    /// Every subscription, in the order added.
    pub fn list(&self) -> Result<Vec<Subscription>> {
        Ok(self.store.all()?.iter().map(Subscription::redacted).collect())
    }

    /// Every subscription, with its stored entries, those that the feed has dropped included.
    pub fn cached(&self) -> Result<Vec<(Subscription, Vec<FeedEntry>)>> {
        let titled = |entry: FeedEntry| FeedEntry { headline: entry::with_title(entry.headline), ..entry };
        let entries = |feed: &Subscription| {
            Ok((feed.redacted(), self.store.cached(&feed.url)?.entries.into_iter().map(titled).collect()))
        };
        self.store.all()?.iter().map(entries).collect()
    }

    /// The stored entries whose headline and opening have every word of `query`, newest first.
    pub fn with_words(&self, query: &str) -> Result<Vec<IndexedEntry>> {
        self.store.with_words(query)
    }

    /// The stored entry at this link.
    pub fn entry_at(&self, url: &str) -> Result<Option<Headline>> {
        let Some(feed) = self.store.feed_with(url)? else { return Ok(None) };
        let entry = self.store.cached(&feed)?.entries.into_iter().find(|entry| entry.headline.url == url);
        Ok(entry.map(|entry| entry::with_title(entry.headline)))
    }

    /// Subscribes to every feed of an OPML file, or to none. Nothing is fetched.
    pub fn import(&self, path: &Path) -> Result<Imported> {
        let feeds = opml::read(path)?;
        let added = self.store.insert(&feeds)?;
        Ok(Imported { added, already_subscribed: feeds.len() - added })
    }

    /// The subscriptions as an OPML document.
    pub fn export(&self) -> Result<String> {
        Ok(opml::write(&self.store.all()?))
    }

    /// Writes [`Self::export`] to a new file, or over an earlier export.
    pub fn export_to(&self, path: &Path) -> Result<()> {
        let feeds = self.store.all()?;
        if path.is_file() {
            let held = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
            let is_ours = String::from_utf8_lossy(&held).contains(opml::HEAD);
            let path = path.display();
            ensure!(
                held.is_empty() || is_ours,
                "{path} is not an earlier export, and was left as it is; name another file"
            );
            ensure!(held.is_empty() || !feeds.is_empty(), "there are no subscriptions, so {path} was left as it is");
        }
        files::write_atomic(path, opml::write(&feeds))
    }

    async fn refresh(&self, feed: &Subscription, count: usize) -> Result<Vec<Headline>> {
        if let Some(until) = feed.not_before.filter(|until| *until > Timestamp::now()) {
            let until = until.to_zoned_datetime(jiff::tz::TimeZone::system());
            bail!("its server asked not to be asked before {}", until.strftime("%-d %b, %H:%M"));
        }
        let result = self.fetch(feed, count.max(LATEST_ENTRIES)).await;
        match result.as_ref().map_err(|error| (error, error.downcast_ref())) {
            Ok((_, moved)) => {
                self.store.succeeded(&feed.url, Timestamp::now())?;
                self.store.redirected(&Url::parse(&feed.url)?, moved.as_ref())?;
            }
            // A feed that was never asked says nothing about its health.
            Err((_, Some(HttpError::NotStarted))) => {}
            Err((error, cause)) => {
                let pause = if let Some(HttpError::Status(reply)) = cause { reply.retry_after() } else { None };
                let not_before = pause.map(|pause| Timestamp::now() + pause.min(LONGEST_PAUSE));
                self.store.failed(&feed.url, &format!("{error:#}"), not_before)?;
            }
        }
        Ok(first_headlines(result?.0.entries, count))
    }

    /// The feed's entries, and where it has permanently moved, if it has.
    async fn fetch(&self, feed: &Subscription, backlog: usize) -> Result<(CachedFeed, Option<Url>)> {
        let url = Url::parse(&feed.url)?;
        if feed.trusted {
            self.http.trust_site(&url);
        }
        let last = self.store.cached(&feed.url)?;
        let mut request = Request::new(Method::GET, url.clone());
        for (name, validator) in [(IF_NONE_MATCH, &last.etag), (IF_MODIFIED_SINCE, &last.last_modified)] {
            if let Some(validator) = validator.as_ref().filter(|_| last.version == CACHE_VERSION) {
                request.headers_mut().insert(name, validator.parse()?);
            }
        }
        let is_conditional = !request.headers().is_empty();
        let response = self.http.with_max_body(parse::MAX_FEED).send(request).await?;
        let is_downgrade = url.scheme() == "https" && response.url.scheme() != "https";
        let moved = (response.has_moved && !is_downgrade).then(|| with_credentials_of(&url, response.url.clone()));
        if response.status == StatusCode::NOT_MODIFIED && is_conditional {
            return match last.entries.iter().any(|entry| self.has_aged_out(entry)) {
                true => Ok((self.store.update(&feed.url, |cached| self.pruned(cached))?, moved)),
                false => Ok((last, moved)),
            };
        }
        let validators = ["etag", "last-modified"].map(|name| response.header(name).map(String::from));
        Ok((self.save(&feed.url, parse::feed(response, &url).await?, backlog, validators)?, moved))
    }

    fn save(&self, url: &str, feed: Feed, backlog: usize, validators: [Option<String>; 2]) -> Result<CachedFeed> {
        let [etag, last_modified] = validators;
        self.store.update(url, |last| {
            let known = if last.version == CACHE_VERSION { last.entries } else { Vec::new() };
            let entries = history::merge(feed.entries, known, backlog, Timestamp::now());
            self.pruned(CachedFeed { version: CACHE_VERSION, title: feed.title, etag, last_modified, entries })
        })
    }

    fn pruned(&self, mut cached: CachedFeed) -> CachedFeed {
        cached.entries.retain(|entry| !self.has_aged_out(entry));
        cached
    }

    fn has_aged_out(&self, entry: &FeedEntry) -> bool {
        entry.dropped.is_some_and(|at| Timestamp::now().duration_since(at) >= self.retention)
    }
}

/// Discovery takes only what a feed still carries, since an entry may have been withdrawn.
fn first_headlines(entries: Vec<FeedEntry>, count: usize) -> Vec<Headline> {
    let carried = entries.into_iter().filter(|entry| entry.dropped.is_none());
    carried.take(count).map(|entry| entry::with_title(entry.headline)).collect()
}
