//! A rule as typed data: what to do, to which stories, and when. It is written and stored in the syntax of `syntax.rs`.

use copydesk_paper::SummaryDepth;

use super::bounds::Bounds;
use super::filter::{Condition, Filter};
use super::when::When;

#[derive(Clone, Debug, PartialEq)]
pub struct Rule {
    pub effect: Effect,
    pub when: When,
}

/// What a rule asks of a paper.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// A mute is at most 0.
    AtMost(usize, Filter),
    AtLeast(usize, Filter),
    /// Every new story that matches is printed, besides the paper's usual number.
    MustRead(Filter),
    /// This topic is searched for each day, and printed when there is news of it.
    Follow(String),
    Stories(Bounds),
    Minutes(Bounds),
    /// The depths that are fine, the preferred one first.
    Summaries(Vec<SummaryDepth>),
    /// Words for a language model to read when it reviews a draft. No code acts on them.
    Note(String),
}

impl Rule {
    /// The sites and feeds that it names.
    pub fn sources(&self) -> Vec<&str> {
        let (Effect::AtMost(_, filter) | Effect::AtLeast(_, filter) | Effect::MustRead(filter)) = &self.effect else {
            return Vec::new();
        };
        filter
            .0
            .iter()
            .filter_map(|(it, _)| if let Condition::Source(name) = it { Some(&**name) } else { None })
            .collect()
    }
}

impl Effect {
    /// The stories that it counts, and how many of them it allows.
    pub fn quota(&self) -> Option<(&Filter, Bounds)> {
        match self {
            Self::AtMost(most, filter) => Some((filter, Bounds::at_most(*most))),
            Self::AtLeast(least, filter) => Some((filter, Bounds::at_least(*least))),
            _ => None,
        }
    }

    pub fn contradicts(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Stories(a), Self::Stories(b)) | (Self::Minutes(a), Self::Minutes(b)) => a.excludes(*b),
            (Self::Summaries(a), Self::Summaries(b)) => !a.iter().any(|depth| b.contains(depth)),
            _ => self.quota().zip(other.quota()).is_some_and(|((one, a), (other, b))| {
                one.to_string().to_lowercase() == other.to_string().to_lowercase() && a.excludes(b)
            }),
        }
    }
}
