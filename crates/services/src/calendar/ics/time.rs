//! iCalendar times and recurrence rules. A rule repeats on the wall clock, and the time zone is applied afterwards:
//! that is what keeps a 09:00 meeting at 09:00 when the clocks change.

use anyhow::{Context, Result, ensure};
use calcard::common::timezone::Tz;
use calcard::common::{CalendarScale, PartialDateTime};
use calcard::icalendar::{
    ICalendar, ICalendarComponent, ICalendarComponentType, ICalendarProperty as Property, ICalendarRecurrenceRule,
};
use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};

use super::skip;

/// Daily for 270 years, or hourly for 11.
const MAX_REPEATS: usize = 100_000;

/// A date or a time as a calendar gives it.
#[derive(Clone, Debug)]
pub struct IcsTime {
    pub wall: DateTime,
    pub zone_kind: ZoneKind,
}

/// What ties a wall-clock time to an instant.
#[derive(Clone, Debug)]
pub enum ZoneKind {
    /// A date with no time.
    Day,
    /// The same wall-clock time wherever the reader is.
    Floating,
    Zone(TimeZone),
}

impl IcsTime {
    /// A written time, in the zone that it or its calendar names.
    pub fn new(written: &PartialDateTime, zone: Option<TimeZone>) -> Option<Self> {
        let parsed = written.to_date_time()?;
        let wall = wall(parsed.date_time.and_utc().timestamp())?;
        Some(match parsed.offset {
            _ if written.hour.is_none() => Self { wall, zone_kind: ZoneKind::Day },
            None => Self { wall, zone_kind: zone.map_or(ZoneKind::Floating, ZoneKind::Zone) },
            Some(offset) => {
                let at = Offset::from_seconds(offset.local_minus_utc()).ok()?.to_timestamp(wall).ok()?;
                // In the hour that the clocks repeat, the wall clock would lose which of the two was meant.
                let zone = zone.filter(|zone| zone.to_timestamp(zone.to_datetime(at)).ok() == Some(at));
                let zone = zone.unwrap_or(TimeZone::UTC);
                Self { wall: zone.to_datetime(at), zone_kind: ZoneKind::Zone(zone) }
            }
        })
    }

    pub fn day(date: Date) -> Self {
        Self { wall: date.into(), zone_kind: ZoneKind::Day }
    }

    pub fn has_zone(&self) -> bool {
        matches!(self.zone_kind, ZoneKind::Zone(_))
    }

    /// Orders the times of one series. A time with no zone counts as UTC.
    pub fn instant(&self) -> Timestamp {
        self.zoned(&TimeZone::UTC).map_or(Timestamp::MAX, |at| at.timestamp())
    }

    /// This time, later on the wall clock.
    pub fn shifted(&self, by: SignedDuration) -> Self {
        Self { wall: self.wall.saturating_add(by), ..self.clone() }
    }

    pub fn is_day(&self) -> bool {
        matches!(self.zone_kind, ZoneKind::Day)
    }

    /// This time in its own zone, or in the reader's if it has none.
    pub fn zoned(&self, reader: &TimeZone) -> Result<ZonedDateTime> {
        let zone = if let ZoneKind::Zone(zone) = &self.zone_kind { zone } else { reader };
        Ok(self.wall.to_zoned_datetime(zone.clone())?)
    }

    /// `other` in the terms of this start, since calendars often write an exception in another form than its series.
    pub fn align(&self, other: &Self) -> Self {
        let wall = match (&self.zone_kind, &other.zone_kind) {
            (ZoneKind::Day, _) | (_, ZoneKind::Day) => other.wall.date().to_datetime(self.wall.time()),
            (ZoneKind::Zone(own), ZoneKind::Zone(theirs)) => {
                theirs.to_timestamp(other.wall).map_or(other.wall, |at| own.to_datetime(at))
            }
            _ => other.wall,
        };
        Self { wall, zone_kind: self.zone_kind.clone() }
    }

    /// An end that names no zone is in the zone of its start.
    pub fn or_zone_of(self, start: &Self) -> Self {
        if self.has_zone() { self } else { Self { zone_kind: start.zone_kind.clone(), ..self } }
    }

    /// Names an occurrence, in a form that is also the value of an `EXDATE`.
    pub fn key(&self) -> String {
        match &self.zone_kind {
            ZoneKind::Day => self.wall.strftime("%Y%m%d").to_string(),
            ZoneKind::Floating => self.wall.strftime("%Y%m%dT%H%M%S").to_string(),
            ZoneKind::Zone(_) => self.instant().strftime("%Y%m%dT%H%M%SZ").to_string(),
        }
    }

    /// The repeats of a rule that starts here, up to `last` on the wall clock, which replaces its `UNTIL`.
    ///
    /// calcard is given the bare rule. Given whole events, it ends a series by the wrong clock
    /// and matches changed occurrences across unrelated series.
    pub fn repeats(&self, rule: &ICalendarRecurrenceRule, last: DateTime) -> Result<Vec<Self>> {
        if last < self.wall {
            return Ok(vec![]);
        }
        let is_gregorian = rule.rscale.as_ref().is_none_or(|scale| *scale == CalendarScale::Gregorian);
        ensure!(is_gregorian, "it repeats by a calendar other than the Gregorian (RSCALE)");
        let in_own_zone = |wall| Self { wall, zone_kind: self.zone_kind.clone() };
        if let Some(walls) = skip::repeats(rule, self.wall, last)? {
            return Ok(walls.into_iter().map(in_own_zone).collect());
        }
        let mut event = ICalendarComponent::new(ICalendarComponentType::VEvent);
        event.add_property(Property::Dtstart, floating(self.wall)?);
        event.add_property(Property::Rrule, ICalendarRecurrenceRule { until: Some(floating(last)?), ..rule.clone() });
        let expanded = ICalendar { components: vec![event] }.expand_dates(Tz::Floating, MAX_REPEATS);
        ensure!(expanded.errors.is_empty(), "its RRULE is not valid");
        ensure!(expanded.events.len() < MAX_REPEATS, "it repeats more than {MAX_REPEATS} times");
        let walls = expanded.events.iter().filter_map(|event| wall(event.start.naive_local().and_utc().timestamp()));
        Ok(walls.map(in_own_zone).collect())
    }
}

// calcard and jiff share no types, so a wall-clock time crosses between them as seconds, as if it were UTC.
fn wall(seconds: i64) -> Option<DateTime> {
    Some(Offset::UTC.to_datetime(Timestamp::from_second(seconds).ok()?))
}

fn floating(wall: DateTime) -> Result<PartialDateTime> {
    let at = Offset::UTC.to_timestamp(wall).context("its date is out of range")?;
    Ok(PartialDateTime::from_naive_timestamp(at.as_second()))
}
