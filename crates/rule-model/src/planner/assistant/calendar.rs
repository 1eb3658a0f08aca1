//! Turns requests about the calendar into calls of its tools.

use jiff::ToSpan;
use jiff::civil::Date;
use serde_json::json;

use super::datetime::{take_days, take_duration, take_hours};
use crate::planner::slots::{GAP, NUMBER, Phrase, bare, capitalised, find, is_one_of, number};
use crate::planner::transcript::{Step, Transcript, say};

const FILLER: &str = "a an the my me please for on at from to and with of in new it lasting starting that";
const EXAMPLE: &str = "Say it whole, as in: schedule a one-hour meeting called Review tomorrow at 2 PM.";
/// How far ahead to look for an event that is named without its day.
const SEARCHED_DAYS: i64 = 60;

pub fn agenda(transcript: &Transcript, mut phrase: Phrase, today: Date) -> Step<String> {
    let range = take_days(&mut phrase, today)?.map_or(json!({}), |[from, to]| json!({"from": from, "to": to}));
    transcript.read("list_events", range).map(without_ids)
}

pub fn add(transcript: &Transcript, mut phrase: Phrase, today: Date) -> Step<String> {
    let quoted = phrase.take_quoted();
    if phrase.matches(r"\b(?:every|each|repeat(?:s|ing)?|recurring)\b") {
        return say("I can't add an event that repeats. Add each one by its day.");
    }
    if phrase.matches(r"(?:\d|[ap]m|noon) (?:[ecmp][sd]?t|utc|gmt|bst|ces?t|ist|jst|eastern|pacific|central|[a-z]+(?: [a-z]+)? time)\b") {
        return say("I can't convert between time zones. Give the time on your own clock.");
    }
    if phrase.matches(&format!(r"\bin (?:half an|{NUMBER}) (?:hour|min)|\b(?:half|quarter) (?:past|to)\b|\bmidnight\b"))
    {
        return say(format!("I need the time in figures. {EXAMPLE}"));
    }
    let reminder = take_reminder(&mut phrase);
    let all_day = phrase.cut(r"\ball[- ]day\b");
    // "Tonight" is a day, and also says which half of it an hour is in.
    let evening = phrase.matches(r"\b(?:tonight|this (?:afternoon|evening))\b").then_some("in the evening");
    let part = evening.or(phrase.matches(r"\bthis morning\b").then_some("in the morning")).unwrap_or_default();
    let days = take_days(&mut phrase, today)?;
    let mut phrase = Phrase::new(&format!("{} {GAP} {part}", phrase.text()));
    let duration = take_duration(&mut phrase);
    let hours = take_hours(&mut phrase)?;
    phrase.replace(r"\bin the (?:morning|afternoon|evening)\b|·\s*(?:morning|afternoon|evening|night)\b", GAP);

    let (start, minutes) = match (days, hours) {
        (Some([first, last]), None) if all_day => {
            (first.to_string(), Some(((last - first).get_days() as u32 + 1) * 1440))
        }
        (Some([first, last]), Some(_)) if first != last => {
            return say(format!("I need a single day for that. {EXAMPLE}"));
        }
        (_, Some((start, end))) => {
            let until = end.map(|end| start.duration_until(end).as_mins().rem_euclid(1440) as u32);
            (days.map_or(today, |[day, _]| day).to_datetime(start).strftime("%FT%R").to_string(), until.or(duration))
        }
        _ => return say(format!("I need a day and a time, or a day and \"all day\". {EXAMPLE}")),
    };
    phrase.cut(r"^(?:schedule|book|add|create|set up|put|block(?: out| off)?|arrange|remind me (?:to|about))\b");
    phrase.cut(r"\b(?:to|on|in|into) (?:my|the) (?:calendar|agenda|schedule|diary)\b");
    let location = phrase.take(r"\b(?:in|at) ((?:the )?(?-i:\p{Lu}|room )[^·,;?]*?)\s*(?:$|·|[,;?]|\.$)");
    let location = location.and_then(|[place]| Some(place).filter(|place| !place.is_empty()));
    let named = || phrase.clone().take(r"\b(?:called|titled|entitled|named|with the title|title:)\s([^·]+)");
    let title = quoted.or_else(|| named().map(|[title]| Phrase::new(&title).rest("for on at from and with")));
    let title = title.unwrap_or_else(|| capitalised(&phrase.rest(FILLER)));
    if title.is_empty() {
        return say(format!("I need a title for it. {EXAMPLE}"));
    }
    let event = json!({
        "title": title, "start": start, "duration_minutes": minutes, "location": location, "reminder_minutes": reminder,
    });
    transcript.read("add_event", event).map(without_ids)
}

fn take_reminder(phrase: &mut Phrase) -> Option<u32> {
    let amount = format!(r"(half an|{NUMBER})[- ]?(min|hour|day)(?:ute)?s?");
    let patterns = [
        format!(
            r"\b(?:remind me|(?:set |add )?(?:an? )?reminder)(?: of| for)? {amount}(?: before(?:hand)?| ahead| earlier| in advance)?\b"
        ),
        format!(r"\b{amount} reminder\b"),
    ];
    let [count, unit] = patterns.iter().find_map(|pattern| phrase.take(pattern))?;
    let minutes = match unit.to_lowercase().as_str() {
        "day" => 1440.0,
        "hour" => 60.0,
        _ => 1.0,
    };
    Some((number(&count).unwrap_or(0.5) * minutes) as u32)
}

/// Deletes the one event that fits the words. It never picks among several.
pub fn delete(transcript: &Transcript, mut phrase: Phrase, today: Date) -> Step<String> {
    const VAGUE: &str = "delete cancel remove clear event meeting appointment calendar called titled named";
    let quoted = phrase.take_quoted();
    let [from, to] = take_days(&mut phrase, today)?.unwrap_or([today, today.saturating_add(SEARCHED_DAYS.days())]);
    let hour = take_hours(&mut phrase)?.map(|(start, _)| start.strftime(" %R").to_string()).unwrap_or_default();
    let words = quoted.as_deref().unwrap_or(phrase.text()).split_whitespace().map(bare);
    let words: Vec<_> = words.filter(|it| !it.is_empty() && !is_one_of(it, FILLER) && !is_one_of(it, VAGUE)).collect();
    let fits = |line: &&str| {
        let Some((when, what)) = line.strip_prefix("- ").and_then(|line| line.split_once(": ")) else { return false };
        when.contains(&hour) && words.iter().all(|word| what.split_whitespace().any(|said| bare(said) == *word))
    };
    let listing = transcript.read("list_events", json!({"from": from, "to": to}))?;
    match listing.lines().filter(fits).collect::<Vec<_>>()[..] {
        [line] => {
            let id = find(r"\[(\S+)\]$", line).ok_or("That event has no ID, so I can't delete it.")?;
            transcript.read("delete_event", json!({"event_id": id})).map(String::from)
        }
        [] => say(format!("No event fits that, so nothing was deleted. I looked at:\n\n{}", without_ids(listing))),
        ref several => say(format!(
            "Several events fit, so nothing was deleted. Ask again with the day, time or title of one:\n{}",
            without_ids(&several.join("\n"))
        )),
    }
}

/// IDs are for tools, not for people. A remark after the list needs a paragraph of its own in Markdown.
fn without_ids(result: &str) -> String {
    let mut text = Phrase::new(result);
    text.replace(r"(?m) \[\S*\]$", "");
    text.replace(r"\n(Not read|These)", "\n\n$1");
    text.text().into()
}
