//! The grounding check, which catches hallucinations: generated text that its source does not support.
//! Everything that a model wrote passes through it before it is printed. Stray formatting is fixed, and an unsupported
//! quote, figure or name is an error.

mod error;
mod figures;
mod names;
mod source_index;
#[cfg(test)]
mod tests;

pub use error::GroundingError;
pub use figures::numbers;

use copydesk_memory::is_stop_word;
use copydesk_paper::{Story, SummaryDepth};
use copydesk_platform::text::word_count;

use crate::text::salience::WeightedArticle;
use crate::text::summary_format::Summary;
use crate::text::words::words;
use crate::text::{cleanup, sentences};
use source_index::SourceIndex;

/// The share of its terms that a summary must take from the source. Honest paraphrase takes well over half.
const GROUNDED_SUMMARY: f32 = 0.45;
/// An editorial argues, so more of its words are its own.
const GROUNDED_PROSE: f32 = 0.3;
const MAX_POINTS: usize = 4;
const MAX_PROSE_WORDS: usize = 800;

/// Checks a reply to a request for a summary, and returns what may print.
pub fn check_summary(reply: &str, source: &Story, depth: SummaryDepth) -> Result<Summary, Vec<GroundingError>> {
    let limit = depth.words() * 5 / 2;
    if reply.len() > 100 * limit {
        return Err(vec![GroundingError::TooLong(limit)]);
    }
    let mut parsed = Summary::parse(&cleanup::strip_wrapping(reply));
    if parsed.summary.is_empty() {
        let nothing_to_say = WeightedArticle::new("", &source.text).gist(limit).is_empty();
        return if nothing_to_say { Ok(Summary::default()) } else { Err(vec![GroundingError::Empty]) };
    }
    let index = SourceIndex::of(std::slice::from_ref(source));
    // A small model often opens by typing the headline out again.
    if let Some((_, rest)) = parsed.summary.split_once("\n\n").filter(|(first, _)| index.repeats_headline(first)) {
        parsed.summary = rest.into();
    }
    // Asked again, a model that rambles only rambles again. Its opening sentences are a summary as they stand.
    if word_count(&parsed.summary) > limit {
        let fits = |end: &usize| word_count(&parsed.summary[..*end]) <= limit * 3 / 5;
        let end = sentences::spans(&parsed.summary).into_iter().map(|span| span.end).take_while(fits).last();
        parsed.summary.truncate(end.unwrap_or(usize::MAX));
    }
    let mut errors = paragraph_errors(&parsed.summary, &index, limit);
    errors.extend(index.repeats_headline(&parsed.summary).then_some(GroundingError::Thin));
    errors.extend(index.overlap_error(&parsed.summary, GROUNDED_SUMMARY));

    parsed.key_points.truncate(MAX_POINTS);
    // A list may do without full stops, but one that has them and then stops short was cut off.
    let punctuated = parsed.key_points.first().is_some_and(|point| sentences::is_finished(point));
    for point in &parsed.key_points {
        let hangs =
            punctuated || point.ends_with(',') || words(point).last().is_some_and(|(_, word)| is_stop_word(word));
        errors.extend((hangs && !sentences::is_finished(point)).then_some(GroundingError::CutOff));
        errors.extend((word_count(point) > 60).then_some(GroundingError::TooLong(60)));
        errors.extend(index.errors(point));
    }
    for claim in sentences::split(&parsed.summary).into_iter().chain(parsed.key_points.iter().map(String::as_str)) {
        errors.extend(index.off_topic(claim));
    }
    if let Some(quote) = parsed.pull_quote.take() {
        match index.quote(&quote) {
            Ok(exact) => parsed.pull_quote = Some(exact).filter(|quote| (3..=70).contains(&word_count(quote))),
            Err(error) => errors.push(error),
        }
    }
    outcome(parsed, errors)
}

/// Checks a summary given as a tool argument, an editorial, a note or an answer, and returns what may print.
pub fn check_prose(text: &str, sources: &[Story]) -> Result<String, Vec<GroundingError>> {
    if text.len() > 100 * MAX_PROSE_WORDS {
        return Err(vec![GroundingError::TooLong(MAX_PROSE_WORDS)]);
    }
    let text = cleanup::paragraphs(&cleanup::strip_wrapping(text));
    if text.is_empty() {
        return Err(vec![GroundingError::Empty]);
    }
    let index = SourceIndex::of(sources);
    let claims = index.without_citations(&text);
    let mut errors = paragraph_errors(&claims, &index, MAX_PROSE_WORDS);
    errors.extend(index.overlap_error(&claims, GROUNDED_PROSE));
    outcome(text, errors)
}

fn paragraph_errors(text: &str, index: &SourceIndex, limit: usize) -> Vec<GroundingError> {
    let mut errors = index.errors(text);
    let last = text.lines().last().unwrap_or_default();
    let finished = sentences::is_finished(last) && !sentences::quotations(last).open;
    errors.extend((!finished && !index.ends_like_source(last)).then_some(GroundingError::CutOff));
    errors.extend((word_count(text) > limit).then_some(GroundingError::TooLong(limit)));
    errors
}

fn outcome<T>(text: T, errors: Vec<GroundingError>) -> Result<T, Vec<GroundingError>> {
    // The rest of a refusal's errors would only hide the one that matters.
    if errors.contains(&GroundingError::Refusal) {
        return Err(vec![GroundingError::Refusal]);
    }
    let mut distinct = Vec::new();
    for error in errors {
        if !distinct.contains(&error) {
            distinct.push(error);
        }
    }
    if distinct.is_empty() { Ok(text) } else { Err(distinct) }
}
