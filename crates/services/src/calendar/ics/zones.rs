//! What a `TZID` means. calcard knows the IANA and Windows names; a zone with a name of its own,
//! such as Outlook's "Customized Time Zone", is built from the rules that the file gives for it.

use std::collections::BTreeMap;

use calcard::common::timezone::Tz;
use calcard::icalendar::{
    ICalendar, ICalendarComponent, ICalendarComponentType as Kind, ICalendarProperty as Property,
    ICalendarRecurrenceRule, ICalendarValue,
};
use jiff::Timestamp;
use jiff::civil::{Date, Time};
use jiff::tz::TimeZone;

const WEEKDAYS: [&str; 7] = ["SU", "MO", "TU", "WE", "TH", "FR", "SA"];

/// The time zones that one file defines or names.
#[derive(Default)]
pub struct Zones {
    defined: BTreeMap<String, TimeZone>,
    /// The name in `X-WR-TIMEZONE`. Google and Apple mean by it the zone of every time that names none.
    pub home: Option<String>,
}

impl Zones {
    /// Takes in one `VTIMEZONE`.
    pub fn define(&mut self, definition: &ICalendar) {
        let root = &definition.components[0];
        let known = root.timezone().filter(|(_, zone)| matches!(zone, Tz::Tz(_))).and_then(|(_, zone)| convert(zone));
        let name = value(root, Property::Tzid).and_then(ICalendarValue::as_text);
        if let (Some(name), Some(zone)) = (name, known.or_else(|| from_rules(definition))) {
            self.defined.insert(name.trim().into(), zone);
        }
    }

    /// The day that begins at this instant in one of the file's zones, if any does.
    pub fn day_starting_at(&self, at: Timestamp) -> Option<Date> {
        let zones = self.home.iter().filter_map(|name| self.get(name)).chain(self.defined.values().cloned());
        zones.map(|zone| zone.to_datetime(at)).find(|wall| wall.time() == Time::midnight()).map(|wall| wall.date())
    }

    pub fn get(&self, name: &str) -> Option<TimeZone> {
        let in_any_case = || TimeZone::get(name.trim()).ok().filter(|zone| zone.iana_name().is_some());
        self.defined.get(name.trim()).cloned().or_else(|| convert(name.parse().ok()?)).or_else(in_any_case)
    }
}

fn convert(zone: Tz) -> Option<TimeZone> {
    match zone {
        Tz::Tz(zone) => TimeZone::get(zone.name()).ok(),
        Tz::Fixed(offset) => jiff::tz::Offset::from_seconds(offset.local_minus_utc()).ok().map(TimeZone::fixed),
        Tz::Floating => None,
    }
}

/// The newest rules, as a POSIX zone such as `STD5:00DST4:00,M3.2.0/2:00,M11.1.0/2:00`. `None` if they have another form.
fn from_rules(definition: &ICalendar) -> Option<TimeZone> {
    let newest = |kind: Kind| {
        let periods = definition.components.iter().filter(|period| period.component_type == kind);
        periods.max_by_key(|period| value(period, Property::Dtstart).and_then(|at| at.as_partial_date_time()?.year))
    };
    let standard = newest(Kind::Standard)?;
    let has_ended = |period| rule(period).is_some_and(|rule| rule.until.is_some());
    let summer = match newest(Kind::Daylight).filter(|summer| offset(summer) != offset(standard) && !has_ended(*summer))
    {
        Some(summer) => format!("DST{},{},{}", offset(summer)?, onset(summer)?, onset(standard)?),
        None => String::new(),
    };
    TimeZone::posix(&format!("STD{}{summer}", offset(standard)?)).ok()
}

/// POSIX counts hours west of Greenwich, so the sign is reversed.
fn offset(period: &ICalendarComponent) -> Option<String> {
    let to = value(period, Property::Tzoffsetto)?.as_partial_date_time()?;
    Some(format!("{}{}:{:02}", if to.tz_minus { "" } else { "-" }, to.tz_hour?, to.tz_minute.unwrap_or(0)))
}

/// When a period starts each year. `None` once its rule has ended.
fn onset(period: &ICalendarComponent) -> Option<String> {
    let rule = rule(period)?;
    let month = rule.bymonth.first()?;
    let day = rule.byday.first().filter(|_| rule.until.is_none())?;
    let weekday = WEEKDAYS.iter().position(|name| day.to_string().ends_with(name))?;
    let week = day.ordwk.map(|week| if week < 0 { 5 } else { week })?;
    let at = value(period, Property::Dtstart)?.as_partial_date_time()?;
    Some(format!("M{month}.{week}.{weekday}/{}:{:02}", at.hour?, at.minute?))
}

fn rule(period: &ICalendarComponent) -> Option<&ICalendarRecurrenceRule> {
    let ICalendarValue::RecurrenceRule(rule) = value(period, Property::Rrule)? else { return None };
    Some(&**rule)
}

fn value(component: &ICalendarComponent, property: Property) -> Option<&ICalendarValue> {
    component.property(&property)?.values.first()
}
