//! Dates in feeds, which are often not in the format that their standard asks for. A library reads them with the
//! grammar of GNU `date`.

use std::borrow::Cow;
use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use regex::Regex;

const MAX_WORDS: usize = 12;

/// Whether a feed has a date such as `25/04/2026`, which shows that its `04/05/2026` is in May.
pub fn puts_day_first(feed: &str) -> bool {
    static DAY_FIRST: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?i-u)(date|published|updated)>[a-z, 	
]*(1[3-9]|[23]\d)/\d\d?/\d{4}",
        )
        .expect("a valid pattern")
    });
    DAY_FIRST.is_match(feed)
}

/// `04/05/2026` as `04.05.2026`, which [`parse`] reads day first.
pub fn with_dots(date: &str) -> Cow<'_, str> {
    static SLASHED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b(\d\d?)/(\d\d?)/(\d{4})\b").expect("a valid pattern"));
    SLASHED.replace(date, "$1.$2.$3")
}

/// A date without a zone is read in `zone`, the reader's, so that it shows as the day that was written.
pub fn parse(text: &str, zone: &TimeZone) -> Option<Timestamp> {
    static REWRITES: LazyLock<[(Regex, &str); 5]> = LazyLock::new(|| {
        [
            // The weekday is redundant, often wrong, and in any language.
            (r"^\p{L}+\.?,", ""),
            (r"(?i)(\d)(st|nd|rd|th)\b", "$1"),
            (r",| at | - ", " "),
            (r"\b(\d{1,2})\.(\d{1,2})\.(\d{4})\b", "$3-$2-$1"),
            (r"\b(1[3-9]|[23]\d)/(\d{1,2})/(\d{4})\b", "$3-$2-$1"),
        ]
        .map(|(pattern, with)| (Regex::new(pattern).expect("a valid pattern"), with))
    });
    if let Ok(exact) = text.trim().parse() {
        return Some(exact).filter(|at| *at > Timestamp::UNIX_EPOCH);
    }
    let text =
        REWRITES.iter().fold(text.trim().to_owned(), |text, (pattern, with)| pattern.replace_all(&text, *with).into());
    let words: Vec<&str> = text.split_whitespace().take(MAX_WORDS).collect();
    // The grammar takes what is missing from a base date, so a result still in 1970 had no year of its own.
    let base = "1970-06-01T00:00:00Z".parse::<Timestamp>().ok()?.to_zoned_datetime(zone.clone());
    // An unknown zone or an odd time at the end is dropped, which still leaves the day.
    (1..=words.len()).rev().find_map(|length| {
        let parsed = parse_datetime::parse_datetime_at_date(base.clone(), words[..length].join(" ")).ok()?;
        Some(parsed.into_zoned().filter(|at| at.year() > 1970)?.timestamp())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn everyday_spellings_are_read() {
        let mut wrong = Vec::new();
        for (written, utc) in [
            ("Tue, 14 Apr 2026 09:30:00 GMT", "09:30"),
            ("Tue, 14 Apr 26 09:30:00 +0530", "04:00"),
            ("Thurs, 14 April 2026 9:30:00 UT", "09:30"),
            ("Tue, 14 Apr 2026 09:30:00 Z", "09:30"),
            ("Tue, 14 Apr 2026 09:30:00 -05:00", "14:30"),
            ("Di, 14 Apr 2026 09:30:00 CEST", "07:30"),
            ("Tuesday, April 14th, 2026 at 3:05 PM EDT", "19:05"),
            ("Tue, 04/14/2026 - 09:30", "07:30"),
            ("Tue Apr 14 09:30:00 UTC 2026", "09:30"),
            ("Tue Apr 14 2026 09:30:00 GMT+0100 (British Summer Time)", "08:30"),
            ("2026-04-14 09:30:00 +0000 UTC", "09:30"),
            ("2026-04-14T09:30:00.000+0100", "08:30"),
            ("2026-04-14T09:30:00", "07:30"),
            ("2026/04/14 09:30", "07:30"),
            ("14.04.2026 09:30", "07:30"),
            ("14/04/2026 09:30", "07:30"),
            ("14-Apr-2026 09:30 XYZT", "07:30"),
        ] {
            let read = parse(written, &TimeZone::fixed(jiff::tz::offset(2)));
            if read != format!("2026-04-14T{utc}Z").parse().ok() {
                wrong.push((written, read));
            }
        }
        assert_eq!(wrong, []);
    }

    #[test]
    fn a_day_alone_is_the_readers_and_what_is_no_date_gives_none() {
        let zone = TimeZone::fixed(jiff::tz::offset(-7));
        for written in ["2026-04-14", "Apr. 14, 2026"] {
            assert_eq!(parse(written, &zone).unwrap().to_zoned_datetime(zone.clone()).date().to_string(), "2026-04-14");
        }
        for written in ["", "yesterday", "soon", "14 Apr", "2026", "0001-01-01T00:00:00Z", "31 Feb 2026"] {
            assert_eq!(parse(written, &zone), None, "{written}");
        }
    }
}
