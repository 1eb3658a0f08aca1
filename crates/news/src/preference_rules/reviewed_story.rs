//! As much of an article as habits are checked against.

use copydesk_paper::{Article, Story, SummaryDepth};
use copydesk_platform::text::{first_words, word_count};

/// Enough of a summary to tell its topic.
const WORDS_SHOWN: usize = 50;

/// One article of a draft, as the reviewer sees it.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct ReviewedStory {
    pub content_id: String,
    pub title: String,
    pub source: String,
    pub treatment: SummaryDepth,
    pub tags: Vec<String>,
    /// The length of the whole summary.
    #[serde(default)]
    pub words: usize,
    /// Its start, with any cut marked.
    pub summary: String,
}

impl ReviewedStory {
    pub(super) fn story(&self) -> Story {
        Story {
            title: self.title.clone(),
            outlet: self.source.clone(),
            url: format!("http://{}", self.source),
            text: format!("{} {}", self.summary, self.tags.join(", ")),
            source: copydesk_platform::Source::Feeds,
            ..Story::default()
        }
    }

    pub fn of(article: &Article) -> Self {
        Self {
            content_id: article.content_id.clone(),
            title: article.title.clone(),
            source: article.source.clone(),
            treatment: article.treatment,
            tags: article.tags.clone(),
            words: word_count(&article.summary),
            summary: match article.summary.split_whitespace().skip(WORDS_SHOWN).count() {
                0 => first_words(&article.summary, WORDS_SHOWN),
                more => format!("{} [{more} more words]", first_words(&article.summary, WORDS_SHOWN)),
            },
        }
    }
}
