//! What the reader wants: interests, which choose stories, and preferences, which judge a paper.

use jiff::ZonedDateTime;
use jiff::civil::Weekday;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The content of `interests.md`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Interests {
    pub topics: Vec<String>,
    pub sources: Vec<String>,
    pub style: Option<SummaryDepth>,
    pub notes: Vec<String>,
}

// How long and how technical a summary is. Tools and stored papers call it `treatment`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum SummaryDepth {
    #[default]
    Brief,
    Detailed,
    Technical,
}

impl SummaryDepth {
    /// The length that a summary aims at.
    pub fn words(self) -> usize {
        match self {
            Self::Brief => 60,
            Self::Detailed => 180,
            Self::Technical => 250,
        }
    }
}

/// A stored habit, or a reaction to a story.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Preference {
    /// Given by the store.
    pub id: i64,
    /// The reader's own words or, for `More` and `Less`, the headline that they reacted to.
    pub content: String,
    /// A habit's rules, in the exact syntax. Habits stored before 0.3.0 have only their words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rules: Option<String>,
    #[serde(rename = "type")]
    pub kind: PreferenceKind,
    pub time: Option<TimeOfDay>,
    pub depth: Option<SummaryDepth>,
}

// Whether a preference is checked by the reviewer or moves the ranking. (A doc comment would enter tools' schemas.)
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PreferenceKind {
    /// A rule in the reader's words, which the reviewer checks.
    #[default]
    Habit,
    /// "More like this": it moves the ranking.
    More,
    /// "Less like this": it moves the ranking.
    Less,
}

/// The part of the week that a reading habit belongs to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum TimeOfDay {
    Morning,
    Evening,
    Weekend,
}

impl TimeOfDay {
    /// Every part that `at` falls in: a Saturday at eight is both a morning and a weekend.
    pub fn of(at: &ZonedDateTime) -> Vec<Self> {
        let part = if at.hour() < 15 { Self::Morning } else { Self::Evening };
        match at.weekday() {
            Weekday::Saturday | Weekday::Sunday => vec![part, Self::Weekend],
            _ => vec![part],
        }
    }
}
