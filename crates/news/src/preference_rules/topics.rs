//! Decides whether a story falls under a name in a habit, which may be a topic, a word of its headline, or its site.

use copydesk_memory::{Embedder, is_stop_word};
use copydesk_paper::Story;

use super::reviewed_story::ReviewedStory;
use crate::ranking::{Judge, StoryFeatures, Topic, comes_from};
use crate::text::words::{Terms, bare};

pub fn is_about(story: &Story, name: &str, embedder: &Embedder, judge: &Judge) -> bool {
    let is_site = name.contains('.') && !name.contains(' ');
    comes_from(story, name)
        || names(&story.title, name)
        || (!is_site && Topic::new(embedder, name).is_topic_of(story, &StoryFeatures::of(story, embedder), judge))
}

/// As much of a story as the reviewer is shown.
pub fn as_story(item: &ReviewedStory) -> Story {
    Story {
        title: item.title.clone(),
        outlet: item.source.clone(),
        url: format!("http://{}", item.source),
        text: format!("{} {}", item.summary, item.tags.join(", ")),
        source: copydesk_platform::Source::Feeds,
        ..Story::default()
    }
}

/// Whether every word of a topic is in a text. Stems are too loose for this: "polite" and "politics" share one.
fn names(text: &str, topic: &str) -> bool {
    let singular = |word: &str| word.trim_end_matches("ing").trim_end_matches('s').to_owned();
    let held: Terms = bare(text).split_whitespace().map(singular).collect();
    let topic = bare(topic);
    let mut significant = topic.split_whitespace().filter(|word| !is_stop_word(word)).peekable();
    significant.peek().is_some() && significant.all(|word| held.contains(&singular(word)))
}
