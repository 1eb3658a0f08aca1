//! The paper that this conversation last published, and which of its stories a clause means.

use serde_json::json;

use super::basic;
use super::draft::Draft;
use super::plan::Sections;
use super::router::Clause;
use super::slots::{amount, find, list, ordinal};
use super::stories::{Evidence, Fit, ListedStory, draft_id_in, headlines, on_topics};
use super::transcript::{NEWSPAPER, Step, Transcript};

const PUBLISH: [&str; 2] = ["publish_newspaper", "send_newspaper_email"];
pub const NO_PAPER: &str = "This conversation has made no paper yet. `/brief` makes one.";

/// The ID of the latest paper that was published before the task, or that a summary names.
pub fn latest(transcript: &Transcript) -> Option<String> {
    let published =
        transcript.earlier_calls.iter().rev().filter(|call| PUBLISH.contains(&&*call.tool) && call.result.is_ok());
    let spoken = transcript.earlier.iter().rev().filter(|message| message.call_id.is_none());
    let said = spoken.map(|message| &*message.text).chain([transcript.summary_of_earlier]);
    let summarised = said.filter_map(|text| Some(text.rsplit_once(NEWSPAPER)?.1));
    published.map(|call| call.argument("newspaper_id")).chain(summarised).find_map(draft_id_in)
}

/// One kind of preview of the latest paper. Session 1's tool has only one kind.
pub fn preview<'a>(transcript: &'a Transcript, kind: &str) -> Step<&'a str> {
    let id = latest(transcript).ok_or(NO_PAPER)?;
    let kind = (!basic::is_on_offer(transcript)).then_some(kind);
    transcript.look("preview_newspaper", json!({"newspaper_id": id, "preview_type": kind}))
}

/// The latest paper's sections and stories.
pub fn contents<'a>(transcript: &'a Transcript) -> Step<Draft<'a>> {
    let mut paper = Draft::after(&[], transcript, None);
    let mut section = "";
    for line in preview(transcript, "structure")?.lines().skip(1) {
        match headlines(line).pop() {
            Some(story) => paper.section(section).stories.push(story),
            None => section = line.rsplit_once(" (").map_or(line, |(name, _)| name),
        }
    }
    if paper.sections.first().is_some_and(|first| first.name == Sections::default().names[0]) {
        paper.layout = Sections::default();
    }
    paper.saved = paper.sections.clone();
    Ok(paper)
}

/// The stories that a clause names by their place or by their subject, the likeliest first.
pub fn named(transcript: &Transcript, clause: &Clause) -> Step<Vec<(ListedStory, Fit)>> {
    let stories = contents(transcript)?.stories();
    if !clause.subject.is_empty() {
        return on_topics(transcript, &stories, &list(&clause.subject));
    }
    let fit = Fit { evidence: Evidence::All, nearness: 0.0 };
    Ok(places(&clause.text, stories.len()).into_iter().filter_map(|at| Some((stories.get(at)?.clone(), fit))).collect())
}

/// The places, from 0, that words such as "the third", "story 2" or "the last two" name.
fn places(text: &str, length: usize) -> Vec<usize> {
    // "Put the last one first" names one story, and then where it goes.
    let text = find(r"^(.+ (?:one|story|article|item|piece|\d+)) (?:first|(?:up )?(?:to|at|on|as|the) .*)$", text)
        .unwrap_or(text.into());
    let is_last = find(r"\b(last|final|bottom)\b", &text).is_some();
    let run = find(r"\b(?:first|top|last|final|bottom) (\w+)", &text).and_then(|word| amount(&word));
    let numbered = text.split_whitespace().filter_map(|word| ordinal(word).or(amount(word))?.checked_sub(1));
    let numbered: Vec<_> = numbered.collect();
    let is_count = numbered.len() == 1 && find(r"\b(stories|articles)$", &text).is_some();
    let is_lead = find(r"\b(top|leads?|main|biggest|headline|front|(?:story|number) one)\b", &text).is_some();
    match run {
        Some(run) if is_last => (length.saturating_sub(run)..length).collect(),
        Some(run) => (0..run.min(length)).collect(),
        // "Two stories" and "the second to last" are left unread, and not misread.
        None if is_count || is_last && !numbered.is_empty() => Vec::new(),
        None if !numbered.is_empty() => numbered,
        None if is_last => Vec::from_iter(length.checked_sub(1)),
        None => Vec::from_iter(is_lead.then_some(0)),
    }
}
