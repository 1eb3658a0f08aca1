//! Wrapped rows that the views keep from one frame to the next, since wrapping is most of the cost of a frame.

use std::collections::HashSet;
use std::ops::Range;

use copydesk_context::{Artifact, ChatLine};
use ratatui::text::Line;

use super::theme::Theme;

/// The chat as last wrapped, line by line.
#[derive(Default)]
pub struct ChatRows {
    pub made_for: Option<(usize, Theme)>,
    pub rows: Vec<(ChatLine, Vec<Line<'static>>)>,
}

/// The paper as last laid out, and what it was laid out from.
#[derive(Default)]
pub struct PaperRows {
    pub made_from: Option<(Artifact, u16, Theme, Option<String>)>,
    pub remark: String,
    /// Each story's content ID and rows.
    pub stories: Vec<(String, Range<usize>)>,
    pub lines: Vec<Line<'static>>,
}

/// A page as last laid out, and what it was laid out for.
#[derive(Default)]
pub struct ReaderRows {
    pub made_for: Option<(usize, Theme, StoryMarks, usize)>,
    pub lines: Vec<Line<'static>>,
    /// In a paper or a list, the rows of each item.
    pub item_rows: Vec<Range<usize>>,
}

/// What the reader has done to stories, by content ID.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct StoryMarks {
    pub selected: Option<String>,
    pub starred: HashSet<String>,
    pub read: HashSet<String>,
}
