//! Parses days, hours and durations as people say them. Ambiguous wording is refused, with a clearer way to say it.

use jiff::ToSpan;
use jiff::civil::{Date, Time, Weekday};

use crate::planner::slots::{NUMBER, Phrase, number};

const WEEKDAYS: &str = "monday|tuesday|wednesday|thursday|friday|saturday|sunday";
const MONTHS: &str = "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|\
    oct(?:ober)?|nov(?:ember)?|dec(?:ember)?";
const CLOCK: &str = r"(\d{1,2})(?:[:.](\d\d))?\s*([ap]\.?m\b\.?)?";

/// A parsed value, or the explanation to give the user.
pub type Parsed<T> = Result<T, String>;
/// The first day and the last.
pub type Days = [Date; 2];

/// One day or several, or "Friday to Sunday".
pub fn take_days(phrase: &mut Phrase, today: Date) -> Parsed<Option<Days>> {
    let is_range = phrase.matches(&format!(
        r"\b(?:{WEEKDAYS}|today|tomorrow|\d{{4}}-\d\d-\d\d|{MONTHS}|(?:{MONTHS}) \d\d?(?:st|nd|rd|th)?) (?:to|through|until|and) "
    ));
    let Some(days) = take_one(phrase, today)? else { return Ok(None) };
    let second = if is_range { take_one(phrase, today)? } else { None };
    Ok(Some(match second {
        Some(other) => [days[0].min(other[0]), days[1].max(other[1])],
        None => days,
    }))
}

fn take_one(phrase: &mut Phrase, today: Date) -> Parsed<Option<Days>> {
    if let Some(date) = take_date(phrase, today)? {
        return Ok(Some([date; 2]));
    }
    let ahead = |first: i64, last: i64| Ok(Some([first, last].map(|days| today.saturating_add(days.days()))));
    let until = |day: Weekday| i64::from(today.weekday().until(day));
    let sunday = until(Weekday::Sunday);
    let next_week = phrase.cut(r"\bnext week\b");
    if let Some([which, name]) = phrase.take(&format!(r"\b(this |next |last )?(?:coming )?({WEEKDAYS})(?:['’]s)?\b"))
    {
        let place = WEEKDAYS.split('|').position(|day| day.eq_ignore_ascii_case(&name)).unwrap_or(0);
        let days = until(Weekday::Monday.wrapping_add(place as i64));
        let days = match which.to_lowercase().as_str() {
            _ if next_week => sunday + 1 + place as i64,
            "last" => days - 7,
            "next" if days == 0 => 7,
            _ => days,
        };
        return ahead(days, days);
    }
    if next_week {
        return ahead(sunday + 1, sunday + 7);
    }
    let counted = phrase.clone().take(&format!(r"\b({NUMBER}|few)[- ](day|week)")).map(|[count, unit]| {
        number(&count).unwrap_or(3.0) as i64 * if unit.eq_ignore_ascii_case("week") { 7 } else { 1 }
    });
    let counted = counted.unwrap_or(0);
    let month_end = i64::from(today.days_in_month() - today.day());
    let next_month = i64::from(today.last_of_month().saturating_add(1.day()).days_in_month());
    // Each wording, with its first and last day counted from today.
    let wordings = [
        ("(?:the )?day after tomorrow", 2, 2),
        ("tomorrow", 1, 1),
        ("yesterday", -1, -1),
        ("today|tonight|this (?:morning|afternoon|evening)|right now", 0, 0),
        ("next weekend", sunday + 6, sunday + 7),
        ("(?:this |the )?weekend", (sunday - 1).max(0), sunday),
        (&format!("in (?:{NUMBER}) (?:day|week)s?"), counted, counted),
        (&format!("(?:next|coming) (?:{NUMBER}|few) (?:day|week)s"), 0, counted.max(1) - 1),
        (&format!("(?:{NUMBER})(?:-day| days| day forecast)"), 0, counted.max(1) - 1),
        ("this week", 0, sunday),
        ("the (?:coming )?week", 0, 6),
        ("this month", 0, month_end),
        ("next month", month_end + 1, month_end + next_month),
    ];
    let found = wordings.iter().find(|(wording, ..)| phrase.cut(&format!(r"\b(?:{wording})(?:['’]?s)?\b")));
    found.map_or(Ok(None), |(_, first, last)| ahead(*first, *last))
}

/// A date with no year is the next one to come.
fn take_date(phrase: &mut Phrase, today: Date) -> Parsed<Option<Date>> {
    if let Some([text]) = phrase.take(r"\b(\d{4}-\d\d-\d\d)\b") {
        return text.parse().map(Some).map_err(|_| format!("There is no such day as {text}."));
    }
    if let Some([text]) = phrase.take(r"\b(\d{1,2}/\d{1,2}(?:/\d{2,4})?)\b") {
        return Err(format!("{text} could be read two ways. Name the month, as in \"14 March\"."));
    }
    let weekday = format!(r"\b(?:(?:{WEEKDAYS}),? )?");
    let day = r"(\d{1,2})(?:st|nd|rd|th)?";
    let year = r"(?:,? (\d{4}))?\b";
    let day_first = phrase.take(&format!(r"{weekday}(?:the )?{day} (?:of )?({MONTHS}){year}"));
    let month_first = || phrase.take(&format!(r"{weekday}({MONTHS})\.? {day}{year}")).map(|[m, d, y]| [d, m, y]);
    if let Some([day, name, year]) = day_first.or_else(month_first) {
        let month = MONTHS.split('|').position(|month| month[..3].eq_ignore_ascii_case(name.get(..3).unwrap_or("")));
        let date = |year: i16| Date::new(year, month? as i8 + 1, day.parse().ok()?).ok();
        let found = match year.parse() {
            Ok(year) => date(year),
            Err(_) => (today.year()..today.year() + 5).filter_map(date).find(|date| *date >= today),
        };
        return found
            .map(Some)
            .ok_or_else(|| format!("There is no such day as {}.", [day, name, year].join(" ").trim()));
    }
    let Some([day]) = phrase.take(&format!(r"{weekday}the (\d{{1,2}})(?:st|nd|rd|th)\b")) else { return Ok(None) };
    let found = today.series(1.day()).take(62).find(|date| day.parse() == Ok(date.day()));
    found.map(Some).ok_or_else(|| format!("No month has a day {day}."))
}

/// A start, and an end if one is given, as in "from 2 to 3:30 PM".
pub fn take_hours(phrase: &mut Phrase) -> Parsed<Option<(Time, Option<Time>)>> {
    let usual =
        match (phrase.matches(r"\b(?:afternoon|evening|tonight|night|dinner)\b"), phrase.matches(r"\bmorning\b")) {
            (true, _) => "p",
            (_, true) => "a",
            _ => "",
        };
    phrase.replace(r"\b(?:12 )?(?:noon|midday)\b", "12pm");
    let range = format!(r"(?:\b(?:from|between|at) |\s){CLOCK}\s*(?:-|–|to|until|till|and)\s*{CLOCK}");
    let single =
        [format!(r"(?:\bat |@ ?){CLOCK}(?: o['’]?clock)?"), r"\b(\d{1,2})(?:[:.](\d\d))?\s*([ap]\.?m\b\.?)".into()];
    let hours = if let Some([hour, minute, half, last_hour, last_minute, last_half]) = phrase.take(&range) {
        let end = time(&last_hour, &last_minute, if last_half.is_empty() { usual } else { &last_half })?;
        // "2 to 3 PM" shares its half of the day, and "11 to 1 PM" doesn't.
        let shared = time(&hour, &minute, if last_half.is_empty() { usual } else { &last_half }).ok();
        let start = match shared.filter(|start| half.is_empty() && *start < end) {
            Some(start) => start,
            None => time(&hour, &minute, &half)?,
        };
        let later =
            end.checked_add(12.hours()).ok().filter(|later| last_half.is_empty() && end <= start && *later > start);
        (start, Some(later.unwrap_or(end)))
    } else if let Some([hour, minute, half]) =
        single.iter().map(String::as_str).chain([r"\b(\d{1,2}):(\d\d)\b"]).find_map(|pattern| phrase.take(pattern))
    {
        (time(&hour, &minute, if half.is_empty() { usual } else { &half })?, None)
    } else {
        return Ok(None);
    };
    Ok(Some(hours))
}

/// With no AM or PM, 1 to 7 are taken for the afternoon, unless written as 07:00. The confirmation shows the result.
fn time(hour: &str, minute: &str, half: &str) -> Parsed<Time> {
    let given: i8 = hour.parse().unwrap_or(i8::MAX);
    let on_the_clock = match half.to_lowercase().chars().next() {
        Some('a') if given <= 12 => given % 12,
        Some('p') if given <= 12 => given % 12 + 12,
        None if (1..=7).contains(&given) && !hour.starts_with('0') => given + 12,
        _ => given,
    };
    Time::new(on_the_clock, minute.parse().unwrap_or(0), 0, 0)
        .map_err(|_| format!("There is no such time as {hour}:{minute:0>2}."))
}

/// Such as "one-hour", "90 minutes", "an hour and a half" or "1h30", in minutes.
pub fn take_duration(phrase: &mut Phrase) -> Option<u32> {
    if phrase.cut(r"\bhalf[- ](?:an[- ])?hour\b") {
        return Some(30);
    }
    if let Some([hours, minutes]) = phrase.take(r"\b(\d{1,2})h(\d\d)m?\b") {
        return Some((number(&hours)? * 60.0 + number(&minutes)?) as u32);
    }
    let half = "([- ]and[- ]a[- ]half)?";
    let hours = phrase.take(&format!(r"\b({NUMBER}){half}[- ]?(?:hours?|hrs?)\b{half}(?:[- ]long)?"));
    let hours = hours.or_else(|| phrase.take(r"\b(\d+(?:\.\d+)?) ?h\b")).and_then(|[hours, before, after]| {
        Some(number(&hours)? * 60.0 + if before.is_empty() && after.is_empty() { 0.0 } else { 30.0 })
    });
    let minutes =
        phrase.take(&format!(r"\b({NUMBER})[- ]?(?:minutes?|mins?)\b(?:[- ]long)?")).and_then(|[it]| number(&it));
    [hours, minutes].into_iter().flatten().reduce(|a, b| a + b).map(|minutes| minutes.round() as u32)
}
