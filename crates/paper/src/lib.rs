//! The newspaper as plain data: stories, editions and preferences, and the edits and checks that a draft allows.

mod draft;
mod edition;
mod markup;
mod preferences;
mod quality;
mod race;
mod side_by_side;
mod snapshot;
mod story;
pub mod validate;
mod verdict;

pub use edition::{
    Article, Badge, Edition, EditionKind, Element, ElementKind, ElementPosition, Layout, MAX_STORIES, Notice,
    Placement, Section, USUAL_STORIES,
};
pub use markup::{BlockKind, Markup, ShownBlock};
pub use preferences::{Interests, Preference, PreferenceKind, SummaryDepth, TimeOfDay};
pub use quality::Quality;
pub use race::{Difference, Race, RaceRun};
pub use side_by_side::{Column, ColumnPart, SideBySide};
pub use snapshot::{DRAFT_ID_ARGUMENT, DraftSnapshot, published};
pub use story::{
    DESCRIPTION_LABEL, FetchFailure, Headline, Link, OPENING_POST_LABEL, RankedStory, Story, TextAvailability, host,
};
pub use verdict::{Fix, Verdict};
