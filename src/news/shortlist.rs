//! Chooses among headlines before any page is fetched. Hundreds of feeds list thousands of stories, so
//! keywords pick a long list, and the model reads only that.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::judge::{self, Taste};
use super::wire::host;
use crate::memory::Embedder;
use crate::types::text::first_words;
use crate::types::{Listing, Story};

const LONG_LIST: usize = 300;
const BLURB_WORDS: usize = 25;

/// How many stories are read for a paper of `count`: some will fail, merge or disappoint.
pub fn room_for(count: usize) -> usize {
    (2 * count).max(count + 20)
}

pub fn choose(listings: Vec<Listing>, count: usize, taste: &Taste, embedder: &Embedder) -> Vec<Listing> {
    let room = room_for(count);
    // Among equals the order stands, so a quiet feed is not crowded out by a busy one.
    let long_list = best(newest_of_each(listings), room.max(LONG_LIST), taste, &Embedder::off());
    best(long_list, room, taste, embedder)
}

/// Each outlet's newest story, then each one's second newest, and so on.
pub fn newest_of_each(mut listings: Vec<Listing>) -> Vec<Listing> {
    listings.sort_by_key(|listing| Reverse(listing.published));
    let mut seen: HashMap<String, usize> = HashMap::new();
    let mut turn = |listing: &Listing| *seen.entry(outlet(listing)).and_modify(|turn| *turn += 1).or_default();
    let mut turns: Vec<_> = listings.into_iter().map(|listing| (turn(&listing), listing)).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, listing)| listing).collect()
}

fn best(listings: Vec<Listing>, keep: usize, taste: &Taste, embedder: &Embedder) -> Vec<Listing> {
    if listings.len() <= keep {
        return listings;
    }
    let sketches: Vec<Story> = listings.iter().map(|listing| sketch(listing, taste)).collect();
    let vectors = embedder.embed(&sketches.iter().map(Story::lead).collect::<Vec<_>>());
    let verdicts = taste.judge(&sketches, vectors.as_deref());
    let order = judge::varied(&verdicts).take(keep);
    order.map(|(index, _)| listings[index].clone()).collect()
}

/// A story as far as its listing tells it.
fn sketch(listing: &Listing, taste: &Taste) -> Story {
    Story {
        source: listing.source,
        title: listing.title.clone(),
        url: listing.url.clone(),
        outlet: outlet(listing),
        published: listing.published,
        first_seen: taste.now,
        points: listing.points,
        text: first_words(listing.blurb.as_deref().or(listing.text.as_deref()).unwrap_or_default(), BLURB_WORDS),
        ..Story::default()
    }
}

fn outlet(listing: &Listing) -> String {
    listing.outlet.clone().unwrap_or_else(|| host(&listing.url))
}
