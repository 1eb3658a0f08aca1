//! Rules with `SKIP` (RFC 7529), which moves a date that a month lacks, such as 31 April, to the day before or after
//! the gap. calcard parses `SKIP`, but always drops such dates.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use calcard::icalendar::{ICalendarFrequency as Frequency, ICalendarRecurrenceRule, ICalendarSkip};
use jiff::ToSpan;
use jiff::civil::{Date, DateTime};

const SHORTEST_MONTH: i8 = 28;

/// The repeats from `first` to `last`, or `None` if the rule has no date to move.
pub fn repeats(rule: &ICalendarRecurrenceRule, first: DateTime, last: DateTime) -> Result<Option<Vec<DateTime>>> {
    let days = match rule.bymonthday.is_empty() && rule.byday.is_empty() && rule.byyearday.is_empty() {
        true => vec![first.day()],
        false => rule.bymonthday.clone(),
    };
    let may_be_lacking = days.iter().any(|day| !(-SHORTEST_MONTH..=SHORTEST_MONTH).contains(day))
        || rule.byyearday.iter().any(|day| day.unsigned_abs() == 366);
    let moves = matches!(rule.skip, Some(ICalendarSkip::Backward | ICalendarSkip::Forward));
    if !(moves && may_be_lacking && matches!(rule.freq, Frequency::Monthly | Frequency::Yearly)) {
        return Ok(None);
    }
    let other_parts = [rule.byday.len(), rule.byyearday.len(), rule.byweekno.len(), rule.bysetpos.len()];
    let times = [rule.byhour.len(), rule.byminute.len(), rule.bysecond.len()];
    ensure!(
        other_parts == [0; 4] && times == [0; 3] && days.iter().all(|day| *day >= -SHORTEST_MONTH),
        "its RRULE has a SKIP that can't be computed"
    );

    let mut repeats = BTreeSet::new();
    let months = first.date().first_of_month().series(1.month()).take_while(|month| *month <= last.date());
    for month in months.filter(|month| falls_in(rule, first.date(), *month)) {
        for &day in &days {
            let day = if day < 0 { month.days_in_month() + 1 + day } else { day };
            let date = match Date::new(month.year(), month.month(), day) {
                Ok(date) => date,
                Err(_) if rule.skip == Some(ICalendarSkip::Forward) => month.last_of_month().tomorrow()?,
                Err(_) => month.last_of_month(),
            };
            repeats.insert(date.to_datetime(first.time()));
        }
    }
    let count = rule.count.filter(|count| *count > 0).map_or(usize::MAX, |count| count as usize);
    Ok(Some(repeats.range(first..=last).copied().take(count).collect()))
}

/// Whether a monthly or yearly rule that starts on `first` has repeats in this month.
fn falls_in(rule: &ICalendarRecurrenceRule, first: Date, month: Date) -> bool {
    let is_yearly = rule.freq == Frequency::Yearly;
    let years = i32::from(month.year() - first.year());
    let periods = if is_yearly { years } else { 12 * years + i32::from(month.month() - first.month()) };
    let is_named = match rule.bymonth.is_empty() {
        true => !is_yearly || !rule.bymonthday.is_empty() || month.month() == first.month(),
        false => rule.bymonth.iter().any(|named| named.month() == month.month().unsigned_abs()),
    };
    is_named && periods % i32::from(rule.interval.unwrap_or(1).max(1)) == 0
}
