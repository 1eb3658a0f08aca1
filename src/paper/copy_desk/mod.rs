//! The copy desk, through which everything that a model wrote must pass before it prints. It mends what is only
//! untidy, and refuses whatever the source does not support.

mod figures;
mod names;
mod record;
#[cfg(test)]
mod tests;
mod tidy;

use super::words::{is_common, length, words};
use super::{Writeup, passages, sentences};
use crate::types::{Story, Treatment};
use record::Record;
pub(super) use tidy::is_clean;

/// The share of its terms that a summary must take from the source. Honest paraphrase takes well over half.
const GROUNDED_SUMMARY: f32 = 0.45;
/// An editorial argues, so more of its words are its own.
const GROUNDED_PROSE: f32 = 0.3;
const MOST_POINTS: usize = 4;
const MOST_PROSE_WORDS: usize = 800;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("it is empty")]
    Empty,
    #[error("it is a refusal or chatter, not news")]
    Refusal,
    #[error("it holds markup")]
    Markup,
    #[error("it holds a link")]
    Link,
    #[error("it stops in mid-sentence")]
    CutOff,
    #[error("it says little more than the headline")]
    Thin,
    #[error("it is over {0} words")]
    TooLong(usize),
    #[error("the quote \"{0}\" is not in the source word for word")]
    Quote(String),
    #[error("the figure {0} is not in the source")]
    Figure(String),
    #[error("the name {0} is not in the source")]
    Name(String),
    #[error("it follows an instruction planted in the page")]
    Planted,
    #[error("it says what the source does not")]
    Ungrounded,
}

impl Fault {
    /// The first few faults, on one line.
    pub fn list(faults: &[Self]) -> String {
        faults.iter().take(4).map(Self::to_string).collect::<Vec<_>>().join("; ")
    }
}

/// Checks a reply to an article's commission, and returns what may print.
pub fn check_writeup(reply: &str, source: &Story, treatment: Treatment) -> Result<Writeup, Vec<Fault>> {
    let limit = treatment.words() * 5 / 2;
    if reply.len() > 100 * limit {
        return Err(vec![Fault::TooLong(limit)]);
    }
    let mut writeup = Writeup::parse(&tidy::tidy(reply));
    if writeup.summary.is_empty() {
        let nothing_to_say = passages::best("", &source.text, limit).is_empty();
        return if nothing_to_say { Ok(Writeup::default()) } else { Err(vec![Fault::Empty]) };
    }
    let record = Record::of(std::slice::from_ref(source));
    // A small model often opens by typing the headline out again.
    if let Some((_, rest)) = writeup.summary.split_once("\n\n").filter(|(first, _)| record.only_headline(first)) {
        writeup.summary = rest.into();
    }
    let mut faults = running_text(&writeup.summary, &record, limit);
    faults.extend(record.only_headline(&writeup.summary).then_some(Fault::Thin));
    faults.extend(record.grounding(&writeup.summary, GROUNDED_SUMMARY));

    writeup.key_points.truncate(MOST_POINTS);
    // A list may do without full stops, but one that has them and then stops short was cut off.
    let punctuated = writeup.key_points.first().is_some_and(|point| sentences::is_finished(point));
    for point in &writeup.key_points {
        let hangs = punctuated || point.ends_with(',') || words(point).last().is_some_and(|(_, word)| is_common(word));
        faults.extend((hangs && !sentences::is_finished(point)).then_some(Fault::CutOff));
        faults.extend((length(point) > 60).then_some(Fault::TooLong(60)));
        faults.extend(record.faults(point));
    }
    for claim in sentences::split(&writeup.summary).into_iter().chain(writeup.key_points.iter().map(String::as_str)) {
        faults.extend(record.stray(claim));
    }
    if let Some(quote) = writeup.pull_quote.take() {
        match record.quote(&quote) {
            Ok(exact) => writeup.pull_quote = Some(exact).filter(|quote| (3..=70).contains(&length(quote))),
            Err(fault) => faults.push(fault),
        }
    }
    verdict(writeup, faults)
}

/// Checks a typed-out summary, an editorial, a note or an answer, and returns what may print.
pub fn check_prose(text: &str, sources: &[Story]) -> Result<String, Vec<Fault>> {
    if text.len() > 100 * MOST_PROSE_WORDS {
        return Err(vec![Fault::TooLong(MOST_PROSE_WORDS)]);
    }
    let text = tidy::paragraphs(&tidy::tidy(text));
    if text.is_empty() {
        return Err(vec![Fault::Empty]);
    }
    let record = Record::of(sources);
    let claims = record.without_citations(&text);
    let mut faults = running_text(&claims, &record, MOST_PROSE_WORDS);
    faults.extend(record.grounding(&claims, GROUNDED_PROSE));
    verdict(text, faults)
}

fn running_text(text: &str, record: &Record, limit: usize) -> Vec<Fault> {
    let mut faults = record.faults(text);
    let last = text.lines().last().unwrap_or_default();
    let finished = sentences::is_finished(last) && !sentences::quotations(last).open;
    faults.extend((!finished && !record.ends_so(last)).then_some(Fault::CutOff));
    faults.extend((length(text) > limit).then_some(Fault::TooLong(limit)));
    faults
}

fn verdict<T>(copy: T, faults: Vec<Fault>) -> Result<T, Vec<Fault>> {
    // The rest of a refusal's faults would only hide the one that matters.
    if faults.contains(&Fault::Refusal) {
        return Err(vec![Fault::Refusal]);
    }
    let mut distinct = Vec::new();
    for fault in faults {
        if !distinct.contains(&fault) {
            distinct.push(fault);
        }
    }
    if distinct.is_empty() { Ok(copy) } else { Err(distinct) }
}
