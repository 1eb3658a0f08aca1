//! A range of whole numbers: of stories, minutes, points or days.

/// An inclusive range, which may have no upper end.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bounds {
    pub min: usize,
    pub max: Option<usize>,
}

impl Bounds {
    pub fn at_least(min: usize) -> Self {
        Self { min, max: None }
    }

    pub fn at_most(max: usize) -> Self {
        Self { min: 0, max: Some(max) }
    }

    /// The bound that `actual` falls outside.
    pub fn missed_by(self, actual: usize) -> Option<usize> {
        self.max.filter(|max| actual > *max).or((actual < self.min).then_some(self.min))
    }

    pub fn excludes(self, other: Self) -> bool {
        self.max.is_some_and(|max| max < other.min) || other.max.is_some_and(|max| max < self.min)
    }
}
