//! Parses an iCalendar file. calcard reads each event, and this records where in the text it was, so that an error
//! has a line number and an edit touches nothing else.

use std::collections::{BTreeMap, HashMap};
use std::sync::LazyLock;

use anyhow::{Context, Result, anyhow, bail};
use calcard::icalendar::{ICalendar, ICalendarProperty as Property, ICalendarStatus};
use jiff::Span;
use jiff::tz::TimeZone;
use regex::{Regex, bytes};

use super::block::EventBlock;
use super::series::Series;
use super::zones::Zones;
use crate::calendar::event::CalendarEvent;
use crate::calendar::listing::{Found, Window};

/// A parsed iCalendar file, with its text.
pub struct Ics {
    pub(super) text: String,
    blocks: Vec<EventBlock>,
    zones: Zones,
    /// Where the last `END:VCALENDAR` starts.
    pub(super) end: usize,
}

impl Ics {
    pub fn parse(text: String) -> Result<Self> {
        let text = if text.trim_end().contains('\n') { text } else { text.trim_end().replace('\r', "\r\n") };
        let mut is_cancellation = false;
        let mut blocks = vec![];
        let mut zones = Zones::default();
        let mut end = None;
        let mut open = Vec::<(String, usize, usize)>::new();
        let mut offset = 0;
        for (line, raw) in (1..).zip(text.split_inclusive('\n')) {
            let start = offset;
            offset += raw.len();
            let Some((verb, name)) = raw.trim_start_matches('\u{feff}').split_once(':') else { continue };
            if verb.eq_ignore_ascii_case("BEGIN") {
                is_cancellation &= !name.trim().eq_ignore_ascii_case("VCALENDAR");
                open.push((name.trim().to_uppercase(), start, line));
            } else if verb.eq_ignore_ascii_case("X-WR-TIMEZONE") {
                zones.home = Some(name.trim().into());
            } else if verb.eq_ignore_ascii_case("METHOD") {
                is_cancellation = name.trim().eq_ignore_ascii_case("CANCEL");
            } else if verb.eq_ignore_ascii_case("END") {
                let opened = open.pop().filter(|(opened, ..)| opened.eq_ignore_ascii_case(name.trim()));
                let (name, from, line) =
                    opened.with_context(|| format!("line {line}: this END matches no open BEGIN"))?;
                let parse = || {
                    ICalendar::parse(without_negative_counts(&text[from..offset]))
                        .map_err(|_| anyhow!("line {line}: unreadable {name}"))
                };
                match name.as_str() {
                    "VEVENT" => {
                        let event = parse()?.components.remove(0);
                        let cancelled = is_cancellation || event.status() == Some(&ICalendarStatus::Cancelled);
                        blocks.push(EventBlock { range: from..offset, line, event, cancelled });
                    }
                    "VTIMEZONE" => zones.define(&parse()?),
                    "VCALENDAR" => end = Some(start),
                    _ => {}
                }
            }
        }
        if let Some((name, _, line)) = open.pop() {
            bail!("line {line}: this {name} has no END, so the file seems cut short");
        }
        Ok(Self { end: end.context("this is not an iCalendar (.ics) file")?, text, blocks, zones })
    }

    /// The occurrences in a window, with IDs that start with `prefix`. One bad event costs only itself.
    pub fn events(&self, prefix: &str, window: Window) -> Found {
        let (mut events, mut errors) = Found::default();
        for series in self.series(prefix) {
            match series.events(window) {
                Ok((found, warnings)) => {
                    events.extend(found);
                    errors.extend(warnings);
                }
                Err(error) => errors.push(format!("{error:#}")),
            }
        }
        (events, errors)
    }

    pub fn find(&self, prefix: &str, id: &str, zone: &TimeZone) -> Option<CalendarEvent> {
        let (series, key) = self.locate(prefix, id)?;
        // The ID holds the day first planned, from which the occurrence may have been moved.
        let day = jiff::civil::Date::strptime("%Y%m%d", key.get(..8)?).ok()?.to_zoned_datetime(zone.clone()).ok()?;
        let margin = Span::new().years(2);
        let window = Window { from: &day.saturating_sub(margin), to: &day.saturating_add(margin) };
        series.events(window).ok()?.0.into_iter().find(|event| event.id == id)
    }

    /// The series that an ID names, and the key of the occurrence in it.
    pub(super) fn locate<'a>(&self, prefix: &str, id: &'a str) -> Option<(Series<'_>, &'a str)> {
        let (name, key) = id.split_once('_')?;
        Some((self.series(prefix).find(|series| series.name == name)?, key))
    }

    fn series(&self, prefix: &str) -> impl Iterator<Item = Series<'_>> + use<'_> {
        let mut groups = BTreeMap::<String, Vec<&EventBlock>>::new();
        let mut titles = HashMap::new();
        for block in &self.blocks {
            // Two events of one UID, revision and start are different events if their titles differ.
            let slot = (block.event.uid(), block.revision(), format!("{:?}", block.value(Property::Dtstart)));
            let title = block.text(Property::Summary);
            let collides = !block.is_override() && *titles.entry(slot).or_insert(title) != title;
            let uid = block.event.uid().filter(|_| !collides).unwrap_or(&self.text[block.range.clone()]);
            groups.entry(series_name(prefix, uid)).or_default().push(block);
        }
        groups.into_iter().map(|(name, blocks)| Series { name, blocks, zones: &self.zones })
    }
}

/// Some apps write `COUNT=-1` for "no limit", which calcard would read as 1. It takes `COUNT=0` for no limit.
fn without_negative_counts(block: &str) -> String {
    static FOLD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\r?\n[ \t]").expect("a valid pattern"));
    static COUNT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?im)^((?:R|EX)RULE.*COUNT=) *-[0-9]+").expect("a valid pattern"));
    let unfolded = FOLD.replace_all(block, "");
    if COUNT.is_match(&unfolded) { COUNT.replace_all(&unfolded, "${1}0").into_owned() } else { block.to_owned() }
}

/// Lines are folded at 75 bytes, and simple writers do so in the middle of a UTF-8 character. This moves such a
/// fold to just after the character, so that the text can be decoded and every line keeps its number.
pub fn join_split_characters(bytes: &[u8]) -> Vec<u8> {
    static SPLIT: LazyLock<bytes::Regex> =
        LazyLock::new(|| bytes::Regex::new(r"(?-u)([\x80-\xF4])(\r?\n[ \t])([\x80-\xBF]+)").expect("a valid pattern"));
    SPLIT.replace_all(bytes, &b"$1$3$2"[..]).into_owned()
}

/// A UID can run to hundreds of characters, and a model pays for each one.
pub(super) fn series_name(prefix: &str, uid: &str) -> String {
    format!("{prefix}{:.10}", copydesk_platform::sha256::of(uid))
}
