//! Expands the events that share a UID into occurrences: the start, its repeats (`RRULE`) and added dates (`RDATE`),
//! less the excluded ones (`EXDATE`), with each override (`RECURRENCE-ID`) in place of the occurrence that it edits.
//!
//! Calendar apps bend the standard. An event whose time would be a guess is left out and named, and where a file can
//! be read two ways the listing carries a warning, so that no event vanishes or lingers in silence.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use calcard::icalendar::{
    ICalendarEntry, ICalendarPeriod, ICalendarProperty as Property, ICalendarRecurrenceRule, ICalendarValue as Value,
};
use copydesk_platform::text::{one_line, printable};
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp};

use super::block::EventBlock;
use super::time::IcsTime;
use super::zones::Zones;
use crate::calendar::event::{self, CalendarEvent};
use crate::calendar::listing::{Found, Window};

/// More than any two time zones differ by.
const MARGIN: SignedDuration = SignedDuration::from_hours(48);

/// The `VEVENT`s that share a UID: an event, its revisions and its overrides.
pub(super) struct Series<'a> {
    /// The part that its occurrences' IDs share.
    pub name: String,
    pub blocks: Vec<&'a EventBlock>,
    pub zones: &'a Zones,
}

/// The occurrences that a master event describes, before any override.
struct Schedule<'a> {
    master: &'a EventBlock,
    first: IcsTime,
    /// Each start, and whether it is excluded.
    starts: BTreeMap<Timestamp, (IcsTime, bool)>,
}

/// One occurrence, and the block that gives its title, place and length.
struct Occurrence<'a> {
    block: &'a EventBlock,
    start: IcsTime,
    /// The file says that it was deleted or cancelled.
    removed: bool,
    /// Why showing it, or leaving it out, may be wrong.
    doubt: Option<&'static str>,
}

impl<'a> Series<'a> {
    /// The occurrences that overlap `window`, and warnings about those that do or might.
    pub fn events(&self, window: Window) -> Result<Found> {
        let mut events = vec![];
        let mut warnings = vec![];
        for (key, occurrence) in self.occurrences(window)? {
            let Occurrence { block, start, removed, doubt } = occurrence;
            let event = self.event(block, &key, &start, window.from.time_zone()).with_context(|| left_out(block))?;
            let overlaps = |margin: SignedDuration| {
                let from = window.from.saturating_sub(margin);
                event.start < window.to.saturating_add(margin) && (event.end > from || event.start >= from)
            };
            let line = block.line;
            if let Some(cause) = self.unknowable(block, &start).filter(|_| !removed) {
                warnings.extend(overlaps(MARGIN / 2).then(|| format!("{}: {cause}", left_out(block))));
            } else if overlaps(SignedDuration::ZERO) {
                warnings
                    .extend(doubt.map(|doubt| format!("line {line}: {:?} on {} {doubt}", event.title, event.when())));
                events.extend((!removed).then_some(event));
            }
        }
        // An added date could lie anywhere, so it is reported whatever the window.
        for block in self.blocks.iter().filter(|block| block.event.properties(&Property::Rdate).any(is_garbled)) {
            warnings.push(format!("{} on one of its dates: its RDATE is not valid", left_out(block)));
        }
        warnings.dedup();
        Ok((events, warnings))
    }

    /// The occurrences near the window and all the overrides, by the key of the start first planned for each.
    fn occurrences(&self, window: Window) -> Result<BTreeMap<String, Occurrence<'a>>> {
        let mut overrides = vec![];
        for block in self.blocks.iter().copied().filter(|block| block.is_override()) {
            let replaces = self.time_of(block, Property::RecurrenceId).with_context(|| left_out(block))?;
            let start = self.time_of(block, Property::Dtstart).unwrap_or_else(|| replaces.clone());
            overrides.push((block, replaces, start));
        }
        // Of two overrides of one occurrence, the later one here wins.
        overrides.sort_by_key(|(block, ..)| block.revision());

        // An override of all later occurrences can move them into the window from outside it.
        let ranged = || overrides.iter().filter(|(block, ..)| block.overrides_later_ones());
        let moves = ranged().map(|(_, replaces, start)| replaces.wall.duration_until(start.wall).abs());
        let margin = MARGIN + moves.max().unwrap_or_default();
        let last = window.to.datetime().saturating_add(margin);
        let latest_replaced = overrides.iter().map(|(_, replaces, _)| replaces.wall.saturating_add(MARGIN)).max();

        let mut occurrences = BTreeMap::new();
        let mut schedules = vec![];
        for master in self.masters() {
            let at = || left_out(master);
            let schedule = self.schedule(master, last.max(latest_replaced.unwrap_or(last))).with_context(at)?;
            let length = self.length(master, window.from.time_zone()).with_context(at)?;
            let near = window.from.datetime().saturating_sub(length).saturating_sub(margin)..=last;
            for (planned, _) in
                schedule.starts.values().filter(|(start, excluded)| !excluded && near.contains(&start.wall))
            {
                let aligned = ranged().map(|(block, from, to)| (*block, self.align(planned, from), to));
                let earlier = aligned.filter(|(_, from, _)| from.wall <= planned.wall);
                let (block, start) = match earlier.max_by_key(|(_, from, _)| from.wall) {
                    Some((block, from, to)) => (block, to.shifted(from.wall.duration_until(planned.wall))),
                    None => (master, planned.clone()),
                };
                let removed = block.cancelled || master.cancelled;
                occurrences.insert(planned.key(), Occurrence { block, start, removed, doubt: None });
            }
            schedules.push(schedule);
        }

        for (block, replaces, start) in overrides {
            let mut occurrence = Occurrence { block, start, removed: block.cancelled, doubt: None };
            let replaced_in = |schedule: &Schedule| self.named_by(schedule, &replaces);
            if let Some(schedule) = schedules.iter().find(|one| !replaced_in(one).is_empty()).or(schedules.first()) {
                let replaced: Vec<_> = replaced_in(schedule).iter().map(|at| &schedule.starts[at]).collect();
                for (planned, _) in &replaced {
                    occurrences.remove(&planned.key());
                }
                let deleted = schedule.master.cancelled || replaced.iter().any(|(_, excluded)| *excluded);
                let age = block.revision().cmp(&schedule.master.revision());
                if deleted && age.is_gt() && !block.cancelled && !block.overrides_later_ones() {
                    occurrence.doubt = Some("is left out: its series deletes it, though it has a newer edit");
                } else if replaced.is_empty() && age.is_lt() && !deleted && !block.cancelled {
                    occurrence.doubt = Some("may be outdated: it edits a date that its series no longer has");
                }
                occurrence.removed |= deleted;
            }
            occurrences.insert(self.replaced_key(block).with_context(|| left_out(block))?, occurrence);
        }
        Ok(occurrences)
    }

    /// Every start of a master event up to `last`.
    fn schedule(&self, master: &'a EventBlock, last: DateTime) -> Result<Schedule<'a>> {
        let first = self.time_of(master, Property::Dtstart).context("it has no valid DTSTART")?;
        let listed = |property: Property| -> Vec<IcsTime> {
            master.event.properties(&property).flat_map(|entry| self.times_of(entry)).collect()
        };
        let until =
            |rule: &ICalendarRecurrenceRule| Some(self.align(&first, &IcsTime::new(rule.until.as_ref()?, None)?).wall);
        let repeats = |rules: &[&ICalendarRecurrenceRule]| -> Result<Vec<IcsTime>> {
            let each = rules.iter().map(|rule| first.repeats(rule, until(rule).unwrap_or(last).min(last)));
            Ok(each.collect::<Result<Vec<_>>>()?.concat())
        };
        let rules = rules_of(master, Property::Rrule)?;
        // "Delete this and all following", on the first occurrence, leaves a rule that ends before it starts.
        let ended = |rule: &&ICalendarRecurrenceRule| until(rule).is_some_and(|end| end.date() < first.wall.date());
        let mut starts = Vec::from_iter((rules.is_empty() || !rules.iter().all(ended)).then(|| first.clone()));
        starts.extend(repeats(&rules)?);
        starts.extend(listed(Property::Rdate).iter().map(|date| self.align(&first, date)));
        let exclusions = [listed(Property::Exdate), repeats(&rules_of(master, Property::Exrule)?)?].concat();

        let starts = starts.into_iter().map(|start| (start.instant(), (start, false))).collect();
        let mut schedule = Schedule { master, first, starts };
        for exclusion in &exclusions {
            for at in self.named_by(&schedule, exclusion) {
                schedule.starts.entry(at).and_modify(|(_, excluded)| *excluded = true);
            }
        }
        Ok(schedule)
    }

    /// The starts that an `EXDATE` or a `RECURRENCE-ID` means. Some apps give only the day, as a date or as midnight.
    fn named_by(&self, schedule: &Schedule, written: &IcsTime) -> Vec<Timestamp> {
        let time = self.align(&schedule.first, written);
        let at = time.instant();
        if !written.is_day() && schedule.starts.contains_key(&at) {
            return vec![at];
        }
        let whole_day = written.is_day() || time.is_day() || time.wall.time() == Time::midnight();
        let near = schedule.starts.range(at.checked_sub(MARGIN).unwrap_or(at)..=at.checked_add(MARGIN).unwrap_or(at));
        near.filter(|(_, (start, _))| whole_day && start.wall.date() == time.wall.date()).map(|(at, _)| *at).collect()
    }

    /// `other` in the terms of `start`. For an all-day series, Outlook writes a day as its local midnight in UTC.
    fn align(&self, start: &IcsTime, other: &IcsTime) -> IcsTime {
        let day = (start.is_day() && other.has_zone()).then(|| self.zones.day_starting_at(other.instant())).flatten();
        day.map_or_else(|| start.align(other), IcsTime::day)
    }

    /// Why the time of an occurrence of this block, or whether it takes place, would be a guess.
    fn unknowable(&self, block: &EventBlock, start: &IcsTime) -> Option<String> {
        use Property::{Dtend, Dtstart, Duration, Exdate, Rdate, RecurrenceId};
        let mut entries = block.event.entries.iter();
        entries.find_map(|entry| match entry.name {
            Dtstart | Dtend | Duration | Exdate if is_garbled(entry) => {
                Some(format!("its {} is not valid", entry.name.as_str()))
            }
            Dtstart | Dtend | Exdate | Rdate | RecurrenceId if !start.is_day() => {
                self.unknown_zone(entry).map(|zone| format!("its time zone {zone:?} is unknown"))
            }
            _ => None,
        })
    }

    /// The zone that an entry's times are written in, if it is not known.
    fn unknown_zone<'e>(&'e self, entry: &'e ICalendarEntry) -> Option<&'e str> {
        let name = entry.tz_id().or(self.zones.home.as_deref().filter(|_| entry.name == Property::Dtstart))?;
        let lacks_zone = self.times_of(entry).iter().any(|time| !time.is_day() && !time.has_zone());
        (lacks_zone && !name.trim().is_empty()).then_some(name)
    }

    /// The newest revision of the series itself. Careless programs give several events one UID.
    pub fn masters(&self) -> Vec<&'a EventBlock> {
        let all = self.blocks.iter().copied().filter(|block| !block.is_override());
        let newest = all.clone().map(EventBlock::revision).max();
        all.filter(|block| Some(block.revision()) == newest).collect()
    }

    /// The key of the occurrence that an override replaces.
    pub fn replaced_key(&self, block: &EventBlock) -> Option<String> {
        let replaced = self.time_of(block, Property::RecurrenceId)?;
        let start = self.masters().first().and_then(|master| self.time_of(master, Property::Dtstart));
        Some(start.map_or_else(|| replaced.key(), |start| self.align(&start, &replaced).key()))
    }

    pub fn time_of(&self, block: &EventBlock, property: Property) -> Option<IcsTime> {
        self.times_of(block.entry(property)?).into_iter().next()
    }

    fn times_of(&self, entry: &ICalendarEntry) -> Vec<IcsTime> {
        let named = entry.tz_id().and_then(|name| self.zones.get(name));
        let home = self.zones.home.as_deref().filter(|_| entry.tz_id().is_none()).and_then(|name| self.zones.get(name));
        let time_of = |value: &Value| {
            let written = match value {
                Value::Period(ICalendarPeriod::Range { start, .. } | ICalendarPeriod::Duration { start, .. }) => start,
                value => value.as_partial_date_time()?,
            };
            // Any other time that names no zone is in the zone of its event's start.
            let takes_home = entry.name == Property::Dtstart || written.tz_hour.is_some();
            IcsTime::new(written, named.clone().or(home.clone().filter(|_| takes_home)))
        };
        entry.values.iter().filter_map(time_of).collect()
    }

    fn length(&self, block: &EventBlock, zone: &TimeZone) -> Result<Span> {
        let start = self.time_of(block, Property::Dtstart);
        let all_day = start.as_ref().is_some_and(IcsTime::is_day);
        let (days, seconds) = match (start, self.time_of(block, Property::Dtend), block.value(Property::Duration)) {
            (Some(start), Some(end), _) if all_day => (start.wall.date().until(end.wall.date())?.get_days().into(), 0),
            (Some(start), Some(end), _) => {
                (0, start.zoned(zone)?.duration_until(&end.or_zone_of(&start).zoned(zone)?).as_secs())
            }
            (_, _, Some(Value::Duration(length))) => {
                let days = i64::from(length.weeks) * 7 + i64::from(length.days);
                (days, length.as_seconds() - days * 86_400)
            }
            _ => (0, 0),
        };
        Ok(Span::new().try_days(days.max(all_day.into()))?.try_seconds(seconds.max(0))?)
    }

    fn event(&self, block: &EventBlock, key: &str, start: &IcsTime, zone: &TimeZone) -> Result<CalendarEvent> {
        let begins = start.zoned(zone)?;
        let ends = begins.checked_add(self.length(block, zone)?)?;
        let inherited = || self.masters().first().filter(|_| block.is_override())?.text(Property::Summary);
        Ok(CalendarEvent {
            id: format!("{}_{key}", self.name),
            title: event::title(block.text(Property::Summary).or_else(inherited)),
            start: begins.with_time_zone(zone.clone()),
            end: ends.with_time_zone(zone.clone()),
            all_day: start.is_day(),
            location: block.text(Property::Location).map(one_line),
            description: block.text(Property::Description).map(printable),
        })
    }
}

fn rules_of(block: &EventBlock, property: Property) -> Result<Vec<&ICalendarRecurrenceRule>> {
    let mut rules = vec![];
    for value in block.event.entries.iter().filter(|entry| entry.name == property).flat_map(|entry| &entry.values) {
        match value {
            Value::RecurrenceRule(rule) => rules.push(&**rule),
            Value::Text(text) if text.is_empty() => {}
            _ => bail!("its {} is not valid", property.as_str()),
        }
    }
    Ok(rules)
}

fn is_garbled(entry: &ICalendarEntry) -> bool {
    entry.values.iter().any(|value| match value {
        Value::Text(text) => !text.trim().is_empty(),
        Value::PartialDateTime(time) => IcsTime::new(time, None).is_none(),
        _ => false,
    })
}

fn left_out(block: &EventBlock) -> String {
    format!("line {}: {:?} is left out", block.line, event::title(block.text(Property::Summary)))
}
