//! When a rule applies: any of the four parts of a week, which are the mornings and evenings of weekdays and weekends.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result};
use copydesk_paper::TimeOfDay;

/// A bit for each part: weekday mornings, weekday evenings, weekend mornings, weekend evenings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct When(u8);

/// Wider ones first, so that a time is written with the fewest names.
const NAMES: [(&str, u8); 9] = [
    ("always", 0b1111),
    ("morning", 0b0101),
    ("evening", 0b1010),
    ("weekday", 0b0011),
    ("weekend", 0b1100),
    ("weekday-morning", 0b0001),
    ("weekday-evening", 0b0010),
    ("weekend-morning", 0b0100),
    ("weekend-evening", 0b1000),
];

impl When {
    pub const ALWAYS: Self = Self(0b1111);
    pub const NEVER: Self = Self(0);

    pub fn names() -> impl Iterator<Item = &'static str> {
        NAMES.iter().map(|(name, _)| *name)
    }

    pub fn at(time: TimeOfDay) -> Self {
        Self(match time {
            TimeOfDay::Morning => 0b0101,
            TimeOfDay::Evening => 0b1010,
            TimeOfDay::Weekend => 0b1100,
        })
    }

    pub fn or(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }

    pub fn and(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn opposite(self) -> Self {
        Self(self.0 ^ Self::ALWAYS.0)
    }

    pub fn holds(self, now: &[TimeOfDay]) -> bool {
        let days =
            if now.contains(&TimeOfDay::Weekend) { self } else { self.and(Self::at(TimeOfDay::Weekend).opposite()) };
        now.iter().fold(days, |parts, time| parts.and(Self::at(*time))) != Self::NEVER
    }

    /// How many of a week's fourteen mornings and evenings it covers.
    pub fn times_a_week(self) -> u32 {
        5 * (self.0 & 0b0011).count_ones() + 2 * (self.0 & 0b1100).count_ones()
    }

    /// The one time of day to file a habit under, if there is one.
    pub fn time(self) -> Option<TimeOfDay> {
        let times = [TimeOfDay::Weekend, TimeOfDay::Morning, TimeOfDay::Evening];
        times.into_iter().find(|time| self.and(Self::at(*time)) == self)
    }
}

impl FromStr for When {
    type Err = Error;

    fn from_str(names: &str) -> Result<Self> {
        names.split(',').try_fold(Self::NEVER, |when, typed| {
            let found = NAMES.iter().find(|(name, _)| name.eq_ignore_ascii_case(typed));
            let known = || format!("`{typed}` is no time; use {}", Vec::from_iter(Self::names()).join(", "));
            Ok(when.or(Self(found.with_context(known)?.1)))
        })
    }
}

impl fmt::Display for When {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let mut left = self.0;
        let mut names = Vec::new();
        for (name, parts) in NAMES {
            if self.0 & parts == parts && left & parts != 0 {
                left &= !parts;
                names.push(name);
            }
        }
        out.write_str(&names.join(","))
    }
}
