//! Shortlists headlines before any page is fetched. Hundreds of feeds list thousands of stories, so keywords pick
//! a long list, and only that is embedded.

use std::cmp::Reverse;
use std::collections::HashMap;

use copydesk_memory::Embedder;
use copydesk_paper::{Headline, Story, host};
use copydesk_platform::text::first_words;
use jiff::Timestamp;

use super::diversity;
use super::judge::Judge;
use super::score::Scorer;

const LONG_LIST: usize = 300;
const BLURB_WORDS: usize = 25;

/// How many stories are read for a paper of `count`: some will fail, merge or disappoint.
pub fn room_for(count: usize) -> usize {
    (2 * count).max(count + 20)
}

/// The headlines worth fetching for a paper of `count` stories.
pub fn choose(headlines: Vec<Headline>, count: usize, scorer: &Scorer, embedder: &Embedder) -> Vec<Headline> {
    let room = room_for(count);
    // Among equals the order stands, so a quiet feed is not crowded out by a busy one.
    let long_list = best(newest_of_each(headlines), room.max(LONG_LIST), scorer, &Embedder::off());
    best(long_list, room, scorer, embedder)
}

/// Each outlet's newest story, then each one's second newest, and so on.
pub fn newest_of_each(mut headlines: Vec<Headline>) -> Vec<Headline> {
    headlines.sort_by_key(|headline| Reverse(headline.published));
    let mut seen: HashMap<String, usize> = HashMap::new();
    let mut turn = |headline: &Headline| *seen.entry(outlet(headline)).and_modify(|turn| *turn += 1).or_default();
    let mut turns: Vec<_> = headlines.into_iter().map(|headline| (turn(&headline), headline)).collect();
    turns.sort_by_key(|(turn, _)| *turn);
    turns.into_iter().map(|(_, headline)| headline).collect()
}

fn best(headlines: Vec<Headline>, keep: usize, scorer: &Scorer, embedder: &Embedder) -> Vec<Headline> {
    if headlines.len() <= keep {
        return headlines;
    }
    let stories: Vec<Story> = headlines.iter().map(|headline| as_story(headline, scorer.now)).collect();
    let vectors = embedder.embed(&stories.iter().map(Story::lead).collect::<Vec<_>>());
    let scores = scorer.score_all(&stories, vectors.as_deref(), &Judge::default());
    let order = diversity::varied(&scores).take(keep);
    order.map(|(index, _)| headlines[index].clone()).collect()
}

/// A story with only what its headline gives.
pub fn as_story(headline: &Headline, seen: Timestamp) -> Story {
    Story {
        source: headline.source,
        title: headline.title.clone(),
        url: headline.url.clone(),
        outlet: outlet(headline),
        published: headline.published,
        first_seen: seen,
        points: headline.points,
        text: first_words(headline.blurb.as_deref().or(headline.text.as_deref()).unwrap_or_default(), BLURB_WORDS),
        ..Story::default()
    }
}

fn outlet(headline: &Headline) -> String {
    headline.outlet.clone().unwrap_or_else(|| host(&headline.url))
}
