//! The time is passed in, so that a frozen wire can carry its own and a test can live many days.

use jiff::ZonedDateTime;
use jiff::civil::Weekday;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub enum Clock {
    System,
    Fixed(ZonedDateTime),
}

impl Clock {
    pub fn now(&self) -> ZonedDateTime {
        match self {
            Self::System => ZonedDateTime::now(),
            Self::Fixed(at) => at.clone(),
        }
    }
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
