//! Reads stories out of tool results, as a model would have to, and finds those that a few words mean.

use std::cmp::Ordering;

use copydesk_memory::{Embedder, is_stop_word};
use copydesk_news::ranking::{StoryFeatures, Topic};
use copydesk_news::text::words::{share, terms};
use copydesk_paper::Story;
use serde_json::{Value, json};

use super::slots::{find, rows};
use super::transcript::{Step, Transcript};

/// A story as a tool result lists it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ListedStory {
    pub id: String,
    pub title: String,
    pub is_long: bool,
}

/// How well a story fits the words that name it. Embeddings find a nearest story for any words, so they prove nothing.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Fit {
    pub evidence: Evidence,
    pub nearness: f32,
}

/// How many of those words the story's headline, tags or opening has.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Evidence {
    Guess,
    /// At least half of a plain name, such as "tidal power".
    Most,
    /// They name its general subject, such as "sport".
    Subject,
    All,
}

impl ListedStory {
    pub fn untitled(id: &str) -> Self {
        Self { id: id.into(), ..Self::default() }
    }
}

/// Each line that gives a content ID and a title.
pub fn headlines(result: &str) -> Vec<ListedStory> {
    rows(r"^(?:- )?(cnt_\S+) (.*)", result).map(|[id, title]| ListedStory { id, title, is_long: false }).collect()
}

/// What `discover_stories` finds, best first. A search on a topic may rightly find nothing.
pub fn discover(transcript: &Transcript, arguments: &Value) -> Step<Vec<ListedStory>> {
    let call = transcript.call_since(0, "discover_stories", arguments.clone())?;
    if arguments["query"].is_null() {
        call.required()?;
    }
    // An ID, a score, a title and, for a long read, its minutes.
    let found = rows(r"^(cnt_\S+) \S+ (.*?)( \(\d+ min\))?$", call.text());
    Ok(found.map(|[id, title, minutes]| ListedStory { id, title, is_long: !minutes.is_empty() }).collect())
}

pub fn ids(stories: &[ListedStory]) -> Vec<&str> {
    stories.iter().map(|story| story.id.as_str()).collect()
}

pub fn bulleted<'a>(stories: impl IntoIterator<Item = &'a ListedStory>) -> String {
    stories.into_iter().map(|story| format!("\n- {}", story.title)).collect()
}

pub fn draft_id_in(text: &str) -> Option<String> {
    find(r"\b(np_\w+)", text)
}

/// Each story's headline, with its tags and opening where `quick_look` is on offer.
pub fn described(transcript: &Transcript, stories: &[ListedStory]) -> Step<Vec<String>> {
    let look = match !stories.is_empty() && transcript.offers("quick_look")? {
        true => transcript.look("quick_look", json!({"content_ids": ids(&stories[..stories.len().min(60)])}))?,
        false => "",
    };
    let describe = |story: &ListedStory| {
        let entry = look.split_once(&story.id).and_then(|(_, rest)| rest.split("\ncnt_").next());
        entry.unwrap_or(&story.title).trim().to_owned()
    };
    Ok(stories.iter().map(describe).collect())
}

/// Those of the stories that are about any of the topics, each topic's best first.
pub fn on_topics(transcript: &Transcript, stories: &[ListedStory], topics: &[String]) -> Step<Vec<(ListedStory, Fit)>> {
    let texts = if topics.is_empty() { Vec::new() } else { described(transcript, stories)? };
    let near = topics.iter().flat_map(|topic| about(topic, &texts, transcript.embedder));
    Ok(near.map(|(at, fit)| (stories[at].clone(), fit)).collect())
}

/// The stories that are about none of these topics.
pub fn allowed(transcript: &Transcript, stories: Vec<ListedStory>, without: &[String]) -> Step<Vec<ListedStory>> {
    let unwanted = on_topics(transcript, &stories, without)?;
    Ok(stories.into_iter().filter(|story| unwanted.iter().all(|(other, _)| other != story)).collect())
}

/// The places of the texts that are about `topic`, the best first.
/// A text's first line is its headline, and a user may name a story by any words of that.
pub fn about(topic: &str, texts: &[String], embedder: &Embedder) -> Vec<(usize, Fit)> {
    let wanted = terms(topic);
    let is_name = !topic.split(' ').any(is_stop_word);
    let topic = Topic::new(embedder, topic);
    let story = |text: &String| {
        let (title, text) = text.split_once('\n').unwrap_or((text, ""));
        Story { title: title.trim_end_matches('.').into(), text: text.into(), ..Story::default() }
    };
    let stories: Vec<_> = texts.iter().map(story).collect();
    // One batch fills the embedder's cache more quickly than a call for each.
    embedder.embed(&stories.iter().map(Story::lead).collect::<Vec<_>>());
    let fit = |(at, story): (usize, &Story)| {
        let features = StoryFeatures::of(story, embedder);
        let in_title = share(&wanted, &terms(&story.title));
        let evidence = match share(&wanted, &terms(&story.lead())) {
            1.0 => Evidence::All,
            _ if features.subject().is_some_and(|subject| terms(subject) == wanted) => Evidence::Subject,
            0.5.. if is_name => Evidence::Most,
            _ => Evidence::Guess,
        };
        let nearness = topic.similarity(&features) + in_title / 2.0;
        (in_title == 1.0 || topic.matches(&features)).then_some((at, Fit { evidence, nearness }))
    };
    let mut near: Vec<_> = stories.iter().enumerate().filter_map(fit).collect();
    near.sort_by(|a, b| b.1.partial_cmp(&a.1).unwrap_or(Ordering::Equal));
    near
}
