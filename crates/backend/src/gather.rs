//! The first step of discovery: asks every source at once for its headlines, and drops duplicates and stories that
//! were already printed. A source that fails is reported, and the others are still used.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use anyhow::Result;
use copydesk_memory::{Archive, Embedder, canonical_url, shared_link};
use copydesk_news::preference_rules::{Matcher, Wishes};
use copydesk_news::ranking::{Judge, as_story};
use copydesk_news::sources::HnList;
use copydesk_news::sources::feeds::{Feeds, SAME_ENTRY, read_feed};
use copydesk_news::sources::listing::{Listing, usable};
use copydesk_paper::{FetchFailure, Headline};
use copydesk_platform::{Source, redact_url};
use futures::future::join_all;
use jiff::Timestamp;

use crate::backend::Backend;
use crate::reading_list::FRONT_PAGE;

/// Web searches cost money, so only the first few interests are searched for.
const SEARCHED_INTERESTS: usize = 5;
const RESULTS_PER_FOLLOW: usize = 3;

/// Which stories to look for.
#[derive(Clone, Debug, Default)]
pub struct DiscoverOptions {
    pub query: Option<String>,
    pub count: usize,
    /// Those in the settings, unless given.
    pub sources: Option<Vec<Source>>,
    /// If any, these feeds alone: `count` entries of each, all returned.
    pub feeds: Vec<String>,
}

/// The headlines of all sources together.
pub struct Gathered {
    /// Without duplicates or printed stories.
    pub headlines: Vec<Headline>,
    /// The links of those that were found for a standing follow.
    pub followed: Vec<String>,
    pub missing: Vec<FetchFailure>,
    pub already_printed: usize,
}

pub async fn gather(
    backend: &Backend,
    options: &DiscoverOptions,
    interests: &[String],
    wishes: &Wishes,
) -> Result<Gathered> {
    let mut followed = Vec::new();
    let listed = if options.feeds.is_empty() {
        let mut sources = Vec::new();
        for source in
            options.sources.as_ref().filter(|named| !named.is_empty()).unwrap_or(&backend.config.settings.sources)
        {
            sources.extend(Some(*source).filter(|source| !sources.contains(source)));
        }
        let searched = sources.iter().filter(|source| **source != Source::Feeds);
        let searches = searched.flat_map(|source| wishes.followed().map(|topic| search(backend, *source, topic)));
        let searches = join_all(searches.collect::<Vec<_>>());
        let lists = join_all(sources.iter().map(|source| from_source(backend, *source, options, interests)));
        let (lists, found) = tokio::join!(lists, searches);
        followed.extend(found.iter().flat_map(|(headlines, _)| headlines).map(|headline| headline.url.clone()));
        let is_subscribed = sources.contains(&Source::Feeds) && !backend.wire.is_frozen();
        let stored =
            (is_subscribed && wishes.has_must_read()).then(|| usable(Source::Feeds, must_read(backend, wishes)));
        [lists, found, Vec::from_iter(stored)].concat()
    } else {
        join_all(options.feeds.iter().map(|url| from_feed(backend, url, options.count))).await
    };
    let (headlines, missing): (Vec<_>, Vec<_>) = listed.into_iter().unzip();
    let missing = missing.concat();

    backend
        .blocking(move |backend| {
            let mut gathered = Gathered { headlines: Vec::new(), followed, missing, already_printed: 0 };
            for headline in distinct(headlines.concat()) {
                match was_printed(&backend.archive, &headline)? {
                    true => gathered.already_printed += 1,
                    false => gathered.headlines.push(headline),
                }
            }
            Ok(gathered)
        })
        .await
}

async fn from_source(backend: &Backend, source: Source, options: &DiscoverOptions, interests: &[String]) -> Listing {
    let unprinted = |headline: &Headline| !backend.archive.was_printed(&headline.url).unwrap_or(false);
    let listed = match (&options.query, source) {
        (Some(query), _) => backend.wire.headlines_from(source, std::slice::from_ref(query), options.count).await,
        (None, Source::Hn) if backend.policy.uses_own_stores => {
            let listed = backend.wire.hn_filtered(HnList::Top, options.count.max(FRONT_PAGE), &unprinted).await;
            listed.and_then(|listing| backend.save_front_page(&listing.0).map(|()| listing))
        }
        (None, Source::Hn) => backend.wire.hn_filtered(HnList::Top, options.count, &unprinted).await,
        (None, _) => {
            backend
                .wire
                .headlines_from(source, &interests[..interests.len().min(SEARCHED_INTERESTS)], options.count)
                .await
        }
    };
    usable(source, listed)
}

/// A must-read feed may have more entries than a paper asks of each feed, or may have dropped some since.
fn must_read(backend: &Backend, wishes: &Wishes) -> Result<Listing> {
    let now = backend.clock.now().timestamp();
    let entries = Feeds::open(&backend.config, &backend.http)?.cached()?.into_iter().flat_map(|(_, entries)| entries);
    let is_wished = |it: &Headline| it.published.is_some() && is_must_read(it, wishes, now);
    Ok((entries.map(|entry| entry.headline).filter(is_wished).collect(), Vec::new()))
}

/// By the headline's words alone, since there may be tens of thousands.
pub fn is_must_read(headline: &Headline, wishes: &Wishes, now: Timestamp) -> bool {
    let matcher = Matcher { embedder: &Embedder::off(), judge: &Judge::default(), now };
    wishes.has_must_read() && wishes.is_extra(&as_story(headline, now), matcher)
}

async fn search(backend: &Backend, source: Source, topic: &String) -> Listing {
    usable(source, backend.wire.headlines_from(source, std::slice::from_ref(topic), RESULTS_PER_FOLLOW).await)
}

async fn from_feed(backend: &Backend, url: &str, count: usize) -> Listing {
    match read_feed(&backend.http, url, count).await {
        Ok(headlines) => (headlines, Vec::new()),
        Err(error) => (Vec::new(), vec![FetchFailure::new(redact_url(url), error)]),
    }
}

/// An entry that shares its link may have been printed under the link itself: before a second entry came to share
/// it, or by release 0.1.0.
fn was_printed(archive: &Archive, headline: &Headline) -> Result<bool> {
    if let Some(link) = shared_link(&headline.url)
        && archive.was_printed(link)?
        && let Some(story) = archive.story_at(link)?
        && story.title == headline.title
        && story.published.zip(headline.published).is_none_or(|(a, b)| a.duration_since(b).abs() < SAME_ENTRY)
    {
        return Ok(true);
    }
    archive.was_printed(&headline.url)
}

/// One headline for each page, with the fields that any source gave for it.
fn distinct(headlines: Vec<Headline>) -> Vec<Headline> {
    let mut positions = HashMap::new();
    let mut kept = Vec::<Headline>::new();
    for headline in headlines {
        match positions.entry(canonical_url(&headline.url)) {
            Entry::Vacant(position) => {
                position.insert(kept.len());
                kept.push(headline);
            }
            Entry::Occupied(position) => {
                let first = &mut kept[*position.get()];
                first.points = first.points.or(headline.points);
                first.comments = first.comments.or(headline.comments);
                first.discussion = first.discussion.take().or(headline.discussion);
                if first.text.is_none() {
                    (first.text, first.markup) = (headline.text, headline.markup);
                }
                first.blurb = first.blurb.take().or(headline.blurb);
            }
        }
    }
    kept
}
