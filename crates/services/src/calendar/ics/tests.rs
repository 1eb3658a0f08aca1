use jiff::ZonedDateTime;

use super::Ics;
use crate::calendar::listing::{Found, Window};

/// A calendar of these events, each written with spaces for its line breaks.
fn calendar(before: &str, events: &[&str]) -> Ics {
    let events: String = events.iter().map(|event| format!("BEGIN:VEVENT {event} END:VEVENT ")).collect();
    Ics::parse(format!("BEGIN:VCALENDAR {before}{events}END:VCALENDAR").replace(' ', "\n")).unwrap()
}

fn march(ics: &Ics) -> Found {
    let [from, to]: [ZonedDateTime; 2] = ["2026-03-01[UTC]", "2026-04-01[UTC]"].map(|day| day.parse().unwrap());
    ics.events("ics-", Window { from: &from, to: &to })
}

/// Day, hour in UTC and title.
fn times(ics: &Ics) -> Vec<String> {
    let (events, errors) = march(ics);
    assert_eq!(errors, [""; 0]);
    let mut times: Vec<_> =
        events.iter().map(|event| format!("{} {}", event.start.strftime("%d %H:%M"), event.title)).collect();
    times.sort();
    times
}

#[test]
fn a_series_keeps_its_hour_across_a_clock_change_and_ends_by_its_own_clock() {
    let ics =
        calendar("", &["SUMMARY:A DTSTART;TZID=Europe/Paris:20260323T090000 RRULE:FREQ=WEEKLY;UNTIL=20260330T070000Z"]);
    assert_eq!(times(&ics), ["23 08:00 A", "30 07:00 A"]);
}

#[test]
fn the_calendars_own_zone_holds_for_times_that_name_none() {
    let events = ["SUMMARY:A DTSTART:20260323T080000Z RRULE:FREQ=WEEKLY", "SUMMARY:B DTSTART:20260302T090000"];
    assert_eq!(times(&calendar("X-WR-TIMEZONE:Europe/Paris ", &events)), ["02 08:00 B", "23 08:00 A", "30 07:00 A"]);
}

#[test]
fn an_hour_that_the_clocks_skip_moves_forward() {
    let ics = calendar("", &["SUMMARY:A DTSTART;TZID=America/New_York:20260307T023000 RRULE:FREQ=DAILY;COUNT=3"]);
    assert_eq!(times(&ics), ["07 07:30 A", "08 07:30 A", "09 06:30 A"]);
}

#[test]
fn a_zone_with_a_name_of_its_own_follows_the_files_rules() {
    let period = |kind, offset, rule| {
        format!("BEGIN:{kind} DTSTART:16010101T020000 TZOFFSETTO:{offset} RRULE:FREQ=YEARLY;{rule} END:{kind}")
    };
    let winter = period("STANDARD", "+0100", "BYDAY=-1SU;BYMONTH=10");
    let summer = period("DAYLIGHT", "+0200", "BYDAY=-1SU;BYMONTH=3");
    let zone = format!("BEGIN:VTIMEZONE TZID:Ours {winter} {summer} END:VTIMEZONE ");
    let ics = calendar(&zone, &["SUMMARY:A DTSTART;TZID=Ours:20260323T090000 RRULE:FREQ=WEEKLY"]);
    assert_eq!(times(&ics), ["23 08:00 A", "30 07:00 A"]);
}

const CHANGED: [&str; 4] = [
    "UID:a SUMMARY:Moved SEQUENCE:2 RECURRENCE-ID:20260303T080000Z DTSTART:20260320T120000Z",
    "UID:a SUMMARY:A DTSTART;TZID=Europe/Paris:20260302T090000 RRULE:FREQ=DAILY;COUNT=5 EXDATE;VALUE=DATE:20260304",
    "UID:a STATUS:CANCELLED RECURRENCE-ID;TZID=Europe/Paris:20260305T090000",
    "UID:b SUMMARY:B DTSTART:20260303T080000Z RDATE:20260310T080000Z",
];

#[test]
fn changes_and_exclusions_touch_only_their_own_series() {
    let wanted = ["02 08:00 A", "03 08:00 B", "06 08:00 A", "10 08:00 B", "20 12:00 Moved"];
    assert_eq!(times(&calendar("", &CHANGED)), wanted);
}

const ONWARDS: [&str; 2] = [
    "UID:e SUMMARY:E DTSTART:20260311T090000Z RRULE:FREQ=WEEKLY;COUNT=4",
    "UID:e SUMMARY:Earlier SEQUENCE:1 RECURRENCE-ID;RANGE=THISANDFUTURE:20260318T090000Z DTSTART:20260314T100000Z",
];

#[test]
fn an_override_of_all_later_occurrences_moves_them_all() {
    assert_eq!(
        times(&calendar("", &ONWARDS)),
        ["11 09:00 E", "14 10:00 Earlier", "21 10:00 Earlier", "28 10:00 Earlier"]
    );
}

/// The days in March of a weekly series from Wednesday the 4th, with more lines and perhaps an override.
fn weekly(before: &str, start: &str, lines: &str, edit: &str) -> (Vec<i8>, Vec<String>) {
    let events = [format!("UID:w DTSTART{start} RRULE:FREQ=WEEKLY{lines}"), format!("UID:w {edit}")];
    let events: Vec<_> = events.iter().map(String::as_str).take(if edit.is_empty() { 1 } else { 2 }).collect();
    let (events, warnings) = march(&calendar(before, &events));
    let mut days: Vec<_> = events.iter().map(|event| event.start.day()).collect();
    days.sort_unstable();
    (days, warnings)
}

const TIMED: &str = ";TZID=Europe/Paris:20260304T180000";
const EDIT: &str = "SEQUENCE:1 RECURRENCE-ID:20260311T170000Z DTSTART:20260312T170000Z";

#[test]
fn rules_and_exclusions_mean_what_the_apps_that_write_them_mean() {
    let cases: [(&str, &str, &[i8]); 12] = [
        (";COUNT=-1", "", &[4, 11, 18, 25]),
        (";count=-1;UNTIL=20260319", "", &[4, 11, 18]),
        (";COUNT=0;", "", &[4, 11, 18, 25]),
        (";UNTIL=20260303T225959Z", "", &[]),
        (" EXRULE:FREQ=MONTHLY;BYDAY=2WE", "", &[4, 18, 25]),
        (" EXDATE:20260311T180000", "", &[4, 18, 25]),
        (" EXDATE;TZID=Europe/Paris:20260311T000000", "", &[4, 18, 25]),
        ("", "RECURRENCE-ID;TZID=Europe/Paris:20260311T000000 DTSTART:20260312T170000Z", &[4, 12, 18, 25]),
        (" SEQUENCE:2", EDIT, &[4, 12, 18, 25]),
        (" SEQUENCE:2 EXDATE;VALUE=DATE:20260311", EDIT, &[4, 18, 25]),
        (" SEQUENCE:1 EXDATE:20260311T170000Z", EDIT, &[4, 18, 25]),
        (" SEQUENCE:2 STATUS:CANCELLED", EDIT, &[]),
    ];
    for (lines, edit, days) in cases {
        assert_eq!(weekly("X-WR-TIMEZONE:UTC ", TIMED, lines, edit), (days.to_vec(), vec![]), "{lines} {edit}");
    }
    assert_eq!(weekly("METHOD:CANCEL ", TIMED, "", ""), (vec![], vec![]));
}

#[test]
fn a_day_written_as_its_midnight_in_utc_is_that_day() {
    let zone = "BEGIN:VTIMEZONE TZID:Europe/Paris END:VTIMEZONE ";
    let lines = ";UNTIL=20260317T230000Z EXDATE:20260310T230000Z";
    assert_eq!(weekly(zone, ";VALUE=DATE:20260304", lines, ""), (vec![4, 18], vec![]));
}

#[test]
fn an_edit_that_its_series_contradicts_gets_a_warning() {
    for (lines, days, warning) in [
        (" EXDATE:20260311T170000Z", &[4, 18, 25][..], "Thu 12 Mar 2026 17:00 (UTC) is left out"),
        (";COUNT=1 SEQUENCE:2", &[4, 12], "may be outdated"),
    ] {
        let (listed, warnings) = weekly("", TIMED, lines, EDIT);
        assert!(listed == days && warnings.concat().contains(warning), "{listed:?} {warnings:?}");
    }
}

#[test]
fn two_events_with_one_uid_and_start_both_show_and_a_copy_does_not() {
    let [one, other] = ["A", "B"].map(|title| format!("UID:same SUMMARY:{title} DTSTART:20260302T090000Z"));
    assert_eq!(times(&calendar("", &[&one, &other, &one, &other])), ["02 09:00 A", "02 09:00 B"]);
}

#[test]
fn deleting_any_occurrence_removes_that_one_alone() {
    let others = ["UID:c DTSTART;VALUE=DATE:20260330 RRULE:FREQ=DAILY", "DTSTART:20260311T100000"];
    let revised = ["UID:d DTSTART:20260312T100000Z", "UID:d SEQUENCE:1 DTSTART:20260313T100000Z"];
    let ics = calendar("", &[&CHANGED[..], &others, &revised, &ONWARDS].concat());
    let all = march(&ics).0;
    assert_eq!(all.len(), 13);
    for gone in &all {
        let after = Ics::parse(ics.without("ics-", &gone.id).unwrap()).unwrap();
        assert_eq!(march(&after), (all.iter().filter(|event| *event != gone).cloned().collect(), vec![]));
        assert_eq!(after.without("ics-", &gone.id), None);
    }
}

#[test]
fn a_bad_event_is_named_by_its_line_and_costs_no_other() {
    for (bad, cause) in [
        ("LOCATION:Hall", "no valid DTSTART"),
        ("DTSTART:20260302T090000Z RRULE:FREQ=SOMETIMES", "RRULE is not valid"),
        ("DTSTART:20260302T090000Z RRULE:FREQ=DAILY;COUNT=2 EXDATE:tomorrow", "EXDATE is not valid"),
        ("DTSTART:20260302T090000Z DTEND:noon", "DTEND is not valid"),
        ("DTSTART:20250302T090000Z RDATE:20260231T090000Z", "RDATE is not valid"),
        ("DTSTART:20250312T090000Z RRULE:RSCALE=HEBREW;FREQ=YEARLY", "RSCALE"),
        ("DTSTART:20260131T090000Z RRULE:FREQ=MONTHLY;BYMONTHDAY=31;BYDAY=TU;SKIP=FORWARD", "SKIP"),
        ("DTSTART;TZID=Atlantis:20260228T230000", "\"Atlantis\" is unknown"),
        ("DTSTART;TZID=Atlantis:20260302T090000 RRULE:FREQ=DAILY", "\"Atlantis\" is unknown"),
        ("DTSTART:20260302T090000Z DTEND;TZID=Atlantis:20260302T150000", "\"Atlantis\" is unknown"),
    ] {
        let (events, errors) = march(&calendar("", &["DTSTART:20260302T090000Z", &format!("SUMMARY:Choir {bad}")]));
        assert_eq!((events.len(), errors.len()), (1, 1), "{bad}");
        assert!(errors[0].starts_with("line 5: \"Choir\" is left out") && errors[0].contains(cause), "{errors:?}");
    }
}

#[test]
fn an_unknown_zone_costs_only_the_times_that_depend_on_it() {
    let sure = [
        "SUMMARY:A DTSTART:20260302T090000Z",
        "SUMMARY:B DTSTART;TZID=Atlantis;VALUE=DATE:20260303",
        "SUMMARY:C DTSTART;TZID=asia/tokyo:20260304T180000",
        "SUMMARY:D DTSTART;TZID=Atlantis:20260604T180000",
    ];
    assert_eq!(times(&calendar("X-WR-TIMEZONE:Atlantis ", &sure)), ["02 09:00 A", "03 00:00 B", "04 09:00 C"]);
    let odd_summer = "X-WR-TIMEZONE:Ours BEGIN:VTIMEZONE TZID:Ours BEGIN:STANDARD TZOFFSETTO:+0100 END:STANDARD \
        BEGIN:DAYLIGHT TZOFFSETTO:+0200 RRULE:FREQ=YEARLY;BYYEARDAY=60 END:DAYLIGHT END:VTIMEZONE ";
    for before in ["X-WR-TIMEZONE:Atlantis ", odd_summer] {
        let (events, errors) = march(&calendar(before, &["DTSTART:20260312T090000"]));
        assert!(events.is_empty() && errors[0].contains("is unknown"), "{errors:?}");
    }
}

#[test]
fn skip_moves_a_date_that_a_month_lacks() {
    let [from, to]: [ZonedDateTime; 2] = ["2026-01-01[UTC]", "2026-06-01[UTC]"].map(|day| day.parse().unwrap());
    for (start, rule, wanted) in [
        ("20240229", "YEARLY;SKIP=FORWARD", "03-01"),
        ("20240229", "YEARLY;SKIP=BACKWARD;INTERVAL=2", "02-28"),
        ("20240229", "YEARLY;SKIP=BACKWARD;INTERVAL=3", ""),
        ("20240229", "YEARLY;SKIP=OMIT", ""),
        ("20250131", "YEARLY;SKIP=BACKWARD;BYMONTH=1,4", "01-31 04-30"),
        ("20251231", "MONTHLY;SKIP=BACKWARD;COUNT=4", "01-31 02-28 03-31"),
        ("20251231", "MONTHLY;SKIP=FORWARD;INTERVAL=2", "03-01 05-01"),
        ("20260131", "MONTHLY;SKIP=FORWARD;UNTIL=20260430", "01-31 03-01 03-31"),
        ("20260130", "MONTHLY;SKIP=BACKWARD;BYMONTHDAY=30,-1;COUNT=4", "01-30 01-31 02-28 03-30"),
        ("20260330", "MONTHLY;SKIP=FORWARD;BYDAY=-1MO", "03-30 04-27 05-25"),
    ] {
        let ics = calendar("", &[&format!("DTSTART;VALUE=DATE:{start} RRULE:RSCALE=GREGORIAN;FREQ={rule}")]);
        let (events, errors) = ics.events("ics-", Window { from: &from, to: &to });
        let days: Vec<_> = events.iter().map(|event| event.start.strftime("%m-%d").to_string()).collect();
        assert_eq!((days.join(" "), errors), (wanted.into(), vec![]), "{rule}");
    }
}
