//! A story at each stage before it is printed: listed as a headline, fetched and stored, then ranked.

use copydesk_platform::Source;
use copydesk_platform::text::first_words;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::markup::Markup;
use crate::preferences::PreferenceKind;

/// A headline on a wire, before its page is read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Headline {
    pub source: Source,
    pub title: String,
    /// The page, or the discussion for a text post.
    pub url: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub outlet: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub published: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub points: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub comments: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub discussion: Option<String>,
    /// The whole text, where the source gives it. It spares a fetch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// The shape and links of that text.
    #[serde(skip_serializing_if = "Markup::is_empty")]
    pub markup: Markup,
    /// The source's short description, used if the page can't be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blurb: Option<String>,
}

/// A story that has been read and stored.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Story {
    pub content_id: String,
    pub source: Source,
    pub title: String,
    pub url: String,
    /// The publication's name, or else its host.
    pub outlet: String,
    pub author: Option<String>,
    pub published: Option<Timestamp>,
    pub first_seen: Timestamp,
    pub points: Option<u32>,
    pub comments: Option<u32>,
    pub discussion: Option<String>,
    /// Plain paragraphs, split by a blank line. A paragraph of several lines is code.
    pub text: String,
    #[serde(skip_serializing_if = "Markup::is_empty")]
    pub markup: Markup,
    /// What the author says that it is about, where the text does not open with that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// It is a forum's thread, and the description is its opening post.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_thread: bool,
    /// The page sells a product or a service, or only lists other pages.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_sales_or_index: bool,
    pub basis: TextAvailability,
    pub topics: Vec<String>,
}

impl Story {
    pub fn date(&self) -> Timestamp {
        self.published.unwrap_or(self.first_seen)
    }

    /// What represents the story when it is embedded: the title and the opening.
    pub fn lead(&self) -> String {
        format!("{}. {}", self.title, first_words(&self.text, 110))
    }

    /// All that a summary may be written from: the description, labelled, and then the text.
    pub fn source_text(&self) -> String {
        match &self.description {
            Some(post) if self.is_thread => format!("{OPENING_POST_LABEL}{post}\n\n{}", self.text),
            Some(description) => format!("{DESCRIPTION_LABEL}{description}\n\n{}", self.text),
            None => self.text.clone(),
        }
    }

    pub fn link(&self) -> Link {
        Link { title: self.title.clone(), url: self.url.clone(), outlet: self.outlet.clone() }
    }
}

/// Opens the paragraph that holds a story's description, for whichever model reads it.
pub const DESCRIPTION_LABEL: &str = "Description: ";
pub const OPENING_POST_LABEL: &str = "Opening post: ";

/// How much of a story we hold. The paper says so when it is not the whole text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TextAvailability {
    #[default]
    Full,
    /// The page was unreadable; the text is the source's description.
    Blurb,
    /// A video or a scanned PDF: headline and link.
    LinkOnly,
}

/// A ranked story, with the reason for its place.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct RankedStory {
    pub story: Story,
    /// From 0 to 1.
    pub score: f32,
    pub reason: String,
    /// Other reports of the same event.
    pub also: Vec<Link>,
    /// The printed story that this one develops.
    pub follows: Option<Link>,
    /// The reader's `+` or `-` that moved it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reaction: Option<PreferenceKind>,
    /// The reader's words for the rule that left it out.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub left_out_by: Option<String>,
}

/// A reference to a story.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Link {
    pub title: String,
    pub url: String,
    pub outlet: String,
}

/// A source or story that could not be fetched, and why. It is always named, never dropped in silence.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FetchFailure {
    pub what: String,
    pub why: String,
}

impl Headline {
    /// Names this story as one that could not be read.
    pub fn missing(&self, why: impl std::fmt::Display) -> FetchFailure {
        FetchFailure::new(
            if self.title.is_empty() { self.url.clone() } else { format!("{} ({})", self.title, self.url) },
            why,
        )
    }
}

impl FetchFailure {
    pub fn new(what: impl Into<String>, why: impl std::fmt::Display) -> Self {
        Self { what: what.into(), why: format!("{why:#}") }
    }
}

/// A URL's host without "www.", which names a story's outlet when nothing else does. Empty if there is none.
pub fn host(url: &str) -> String {
    let url = url::Url::parse(url).ok();
    url.as_ref().and_then(url::Url::host_str).unwrap_or_default().trim_start_matches("www.").to_owned()
}
