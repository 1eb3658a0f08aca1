//! Scrolling over wrapped rows. Drawing tells it how many there are, so the last can always be reached.

use std::ops::Range;

/// A scroll position, in rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct Scroll {
    top: usize,
    /// It stays at the end as rows are added.
    follows: bool,
    last_top: usize,
    pub height: usize,
}

impl Scroll {
    pub fn following() -> Self {
        Self { follows: true, ..Self::default() }
    }

    pub fn by(&mut self, rows: isize) {
        self.top = self.top.saturating_add_signed(rows).min(self.last_top);
        self.follows = self.top == self.last_top && rows > 0;
    }

    /// Moves as little as it takes to show `row`.
    pub fn reveal(&mut self, row: usize, height: usize) {
        self.follows = false;
        self.top = self.top.min(row).max((row + 1).saturating_sub(height.max(1)));
    }

    pub fn put_at_top(&mut self, row: usize) {
        self.follows = false;
        self.top = row;
    }

    /// The rows to draw.
    pub fn window(&mut self, rows: usize, height: usize) -> Range<usize> {
        self.height = height;
        self.last_top = rows.saturating_sub(height);
        self.top = if self.follows { self.last_top } else { self.top.min(self.last_top) };
        self.top..(self.top + height).min(rows)
    }

    /// Arrows for a pane's border, showing which ways there is more.
    pub fn more(&self) -> &'static str {
        match (self.top > 0, self.top < self.last_top) {
            (true, true) => " ↑↓ ",
            (true, false) => " ↑ ",
            (false, true) => " ↓ ",
            (false, false) => "",
        }
    }
}

/// The place `by` further on, among `count` places that wrap around.
pub fn turned(at: usize, by: isize, count: usize) -> usize {
    (at as isize + by).rem_euclid(count as isize) as usize
}
