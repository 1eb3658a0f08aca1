//! The sentence splitter, and a finder of quotations. Results are slices of the input, so they are word for word.

use std::ops::Range;

use copydesk_memory::Language;

use super::words::listed;

/// A full stop after one of these never ends a sentence.
const BEFORE_A_NAME: &str = "Mr Mrs Ms Mx Dr Prof St Mt Ft Gen Gov Sen Rep Rev Lt Col Sgt Capt Cmdr Adm Maj Det Supt \
    Hon Pres Messrs vs v cf e.g i.e approx";
/// After one of these, or an initial, it does only if the next word plainly opens a sentence.
const SHORTENED: &str = "Inc Ltd Co Corp Bros Jr Sr etc al Ave Blvd Dept Calif Fla Jan Feb Aug Sept Oct Nov Dec";
const BEFORE_A_NUMBER: &str = "No Nos Fig Vol pp Art Sec Mar Apr Jun Jul Sep est ca";
const OPENERS: &str = "The A An It Its He She They We I But And This That These In On At If When There His Her Their";

const STOPS: &str = ".!?…।؟۔";
const WIDE_STOPS: &str = "。！？";
const CLOSERS: &str = "\"'”’»)]」』）";

/// The sentences of `text`, trimmed. A line break always ends one.
pub fn split(text: &str) -> Vec<&str> {
    text.lines().flat_map(|line| spans(line).into_iter().map(|span| &line[span])).collect()
}

/// Where the sentences of one line lie.
pub fn spans(line: &str) -> Vec<Range<usize>> {
    let is_stop = |c: char| STOPS.contains(c) || WIDE_STOPS.contains(c);
    let mut ends = Vec::new();
    let mut seen = 0;
    for (at, stop) in line.match_indices(is_stop) {
        if at < seen {
            continue;
        }
        let rest = line[at..].trim_start_matches(is_stop).trim_start_matches(|c| CLOSERS.contains(c));
        seen = line.len() - rest.len();
        if WIDE_STOPS.contains(stop) || (breaks(&line[..at], stop, rest) && !is_ordinal(line, at)) {
            ends.push(seen);
        }
    }
    ends.push(line.len());
    let mut start = 0;
    let trimmed = ends.into_iter().map(|end| {
        let from = std::mem::replace(&mut start, end);
        end - line[from..end].trim_start().len()..from + line[from..end].trim_end().len()
    });
    trimmed.filter(|span| !span.is_empty()).collect()
}

fn breaks(before: &str, stop: &str, after: &str) -> bool {
    if !after.starts_with(char::is_whitespace) {
        return false;
    }
    let next = after.split_whitespace().next().unwrap_or_default().trim_matches(|c: char| !c.is_alphanumeric());
    if next.starts_with(char::is_lowercase) && !next.contains(char::is_uppercase) {
        return false;
    }
    let last = before.rsplit(|c: char| !c.is_alphanumeric() && c != '.').next().unwrap_or_default();
    if stop != "." {
        return true;
    }
    let initials = last.split('.').all(|part| part.chars().count() == 1 && part.starts_with(char::is_alphabetic));
    let is_capitals = |word: &str| word.len() > 1 && word.chars().all(char::is_uppercase);
    if BEFORE_A_NAME.split(' ').any(|short| short == last) || (is_capitals(last) && is_capitals(next)) {
        false
    } else if initials || SHORTENED.split(' ').any(|short| short == last) {
        listed(OPENERS, next) && next.len() > 1
    } else {
        !(listed(BEFORE_A_NUMBER, last) && next.starts_with(char::is_numeric))
    }
}

/// Whether the full stop at `at` makes an ordinal of the number before it, as in the German "am 3. Oktober".
fn is_ordinal(line: &str, at: usize) -> bool {
    let number = line[..at].rsplit(' ').next().unwrap_or_default();
    let nearby = &line[line.floor_char_boundary(at.saturating_sub(200))..];
    line[at..].starts_with('.') && number.parse::<u8>().is_ok() && Language::guess(nearby).has_dotted_ordinals()
}

/// Whether `text` ends as a sentence does, and not in the middle of one.
pub fn is_finished(text: &str) -> bool {
    let text = text.trim_end().trim_end_matches(|c| CLOSERS.contains(c));
    text.ends_with(|c| STOPS.contains(c) || WIDE_STOPS.contains(c)) && !text.ends_with('…') && !text.ends_with("..")
}

/// The quotations of a text, and whether its quotation marks balance.
#[derive(Debug, Default, PartialEq)]
pub struct Quotations {
    /// What lies between each outermost pair of marks.
    pub spans: Vec<Range<usize>>,
    /// A quotation was opened and not closed.
    pub open: bool,
    /// A quotation was closed that had not been opened.
    pub stray: bool,
}

/// Finds the quotations in `text`, telling single quotation marks from apostrophes by their neighbours.
pub fn quotations(text: &str) -> Quotations {
    let mut found = Quotations::default();
    let mut open: Option<(usize, &str)> = None;
    for (at, mark) in text.match_indices(|c| "\"'“”„‘’«»「」".contains(c)) {
        let end = at + mark.len();
        let before = text[..at].chars().next_back().unwrap_or(' ');
        let after = text[end..].chars().next().unwrap_or(' ');
        let single = "'‘’".contains(mark);
        let leads = before.is_whitespace() || "([—–:".contains(before);
        let trails = !before.is_whitespace() && !after.is_alphanumeric();
        match (open, mark) {
            (Some((start, closers)), _) if closers.contains(mark) && (trails || !single) => {
                found.spans.push(start..at);
                open = None;
            }
            (Some(_), _) => {}
            (None, "“") => open = Some((end, "”\"")),
            (None, "„") => open = Some((end, "“”")),
            (None, "«") => open = Some((end, "»")),
            (None, "「") => open = Some((end, "」")),
            (None, "\"") if leads || after.is_alphabetic() => open = Some((end, "\"”")),
            (None, "'" | "‘") if leads && after.is_alphabetic() => open = Some((end, "'’")),
            (None, _) => found.stray |= if single { trails && ".,!?".contains(before) } else { !before.is_numeric() },
        }
    }
    Quotations { open: open.is_some(), ..found }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abbreviations_decimals_and_quotations_keep_a_sentence_whole() {
        let sentences = [
            "Dr. J. K. Osk paid $3.5 million to Acme Inc. on Jan. 4 for lot No. 7.",
            "“Is it safe?” she asked the U.S. Navy.",
            "The new XR. SEA RUNNER is a boat.",
            "It sailed for the U.S.",
            "The crew said \"yes.\"",
            "eBay had no comment!",
        ];
        assert_eq!(split(&sentences.join(" ")), sentences);
    }

    #[test]
    fn a_number_with_a_full_stop_ends_an_english_sentence_and_not_a_german_one() {
        assert_eq!(split("The first ferry of the morning leaves from pier 3. Tickets are sold on board.").len(), 2);
        assert_eq!(split("Die Fähre fährt ab dem 14. März wieder täglich. Sie war lange in der Werft.").len(), 2);
    }

    #[test]
    fn chinese_needs_no_space_and_a_line_break_ends_a_sentence() {
        assert_eq!(
            split("桥开通了。他说：「很好！」\nA heading\n\n Text. "),
            ["桥开通了。", "他说：「很好！」", "A heading", "Text."]
        );
    }

    #[test]
    fn apostrophes_are_not_quotation_marks() {
        let text = "The players' coach said: 'We don't mind the '90s.'";
        let found = quotations(text);
        assert_eq!((&text[found.spans[0].clone()], found.open, found.stray), ("We don't mind the '90s.", false, false));
        assert!(quotations("“It goes on.").open);
        assert!(quotations("And here it ends,' he said.").stray);
    }
}
