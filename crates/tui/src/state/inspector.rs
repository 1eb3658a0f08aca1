//! The inspector's state: which node is open, which of its sections are unfolded, and the search.

use std::collections::BTreeSet;

use copydesk_context::{Inspection, TraceState};

use super::scroll::Scroll;

/// The screen that shows exactly what one model call or tool call held.
#[derive(Default)]
pub struct Inspector {
    pub node: usize,
    pub inspection: Inspection,
    pub unfolded: BTreeSet<usize>,
    /// The row under the cursor, among `rows`.
    pub cursor: usize,
    pub scroll: Scroll,
    pub query: String,
    pub typing: bool,
    /// The rows as last wrapped, and the width that they were wrapped to.
    pub rows: Vec<InspectorRow>,
    pub wrapped_to: Option<usize>,
    /// The next drawing moves the cursor on to a match.
    pub seeking: bool,
    /// The next drawing puts this section at the top.
    pub start_at: Option<usize>,
}

/// A heading, or one wrapped row of an unfolded section.
pub struct InspectorRow {
    pub section: usize,
    /// `None` for the section's heading.
    pub text: Option<String>,
    pub matches: bool,
}

impl Inspector {
    pub fn of(trace: &TraceState, node: usize) -> Self {
        let inspection = trace.inspect(node);
        // A request opens as a folded list of its blocks; anything else, with its first two sections unfolded.
        let is_request = trace.nodes.get(node).is_some_and(|node| node.model_call().is_some());
        let unfolded = if is_request { 0..0 } else { 0..2 }.collect();
        Self { node, inspection, unfolded, ..Self::default() }
    }

    pub fn section(&self) -> Option<usize> {
        self.rows.get(self.cursor).map(|row| row.section)
    }

    pub fn move_by(&mut self, rows: isize) {
        self.cursor = self.cursor.saturating_add_signed(rows).min(self.rows.len().saturating_sub(1));
    }

    /// Moves the view, and takes the cursor along.
    pub fn scroll_by(&mut self, rows: isize) {
        self.scroll.by(rows);
        self.cursor = self.scroll.window(self.rows.len(), self.scroll.height).start;
    }

    pub fn toggle(&mut self) {
        let Some(section) = self.section() else { return };
        if !self.unfolded.remove(&section) {
            self.unfolded.insert(section);
        }
        self.cursor = self.rows.iter().position(|row| row.section == section).unwrap_or(0);
        self.wrapped_to = None;
    }

    pub fn toggle_all(&mut self) {
        self.unfolded =
            if self.unfolded.is_empty() { (0..self.inspection.sections.len()).collect() } else { BTreeSet::new() };
        self.cursor = 0;
        self.wrapped_to = None;
    }

    /// Unfolds every section that holds the query, and goes to the next match.
    pub fn search(&mut self) {
        let query = self.query.to_lowercase();
        let holding = self
            .inspection
            .sections
            .iter()
            .enumerate()
            .filter(|(_, section)| section.text.to_lowercase().contains(&query));
        self.unfolded.extend(holding.map(|(index, _)| index).filter(|_| !query.is_empty()));
        self.typing = false;
        self.seeking = true;
        self.wrapped_to = None;
    }
}
