//! Splits text into words and terms. The extractive writer and the grounding check share it, so that what one
//! writes the other accepts.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use copydesk_memory::{Language, is_stop_word, stems_in};
use copydesk_platform::text::is_cjk;
use regex::Regex;

/// The stems that carry a text's subject. Ordered, so that sums over them repeat exactly.
pub type Terms = BTreeSet<String>;

/// The stems of an English `text`, without its stop words.
pub fn terms(text: &str) -> Terms {
    terms_in(text, Language::ENGLISH)
}

/// The same in any language.
pub fn terms_in(text: &str, language: Language) -> Terms {
    let (unspaced, spaced): (Vec<_>, Vec<_>) = words(text).map(|(_, word)| word).partition(|w| w.starts_with(is_cjk));
    let significant: Vec<_> = spaced.into_iter().filter(|word| !is_stop_word(word)).collect();
    // Chinese and Japanese mark no word boundaries; pairs of characters stand in for words.
    stems_in(&significant.join(" "), language)
        .into_iter()
        .chain(unspaced.windows(2).map(|pair| pair.concat()))
        .collect()
}

/// Each word with its byte offset. A Chinese or Japanese character counts as one.
pub fn words(text: &str) -> impl Iterator<Item = (usize, &str)> {
    static WORD: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"[\u3040-\u30ff\u3400-\u9fff]|[\p{L}\p{N}\p{M}--\u3040-\u30ff\u3400-\u9fff]+"));
    WORD.find_iter(text).map(|word| (word.start(), word.as_str()))
}

/// The words alone, in lower case and each between spaces, so that `contains` finds whole phrases.
pub fn bare(text: &str) -> String {
    words(text).fold(" ".to_owned(), |bare, (_, word)| bare + &word.to_lowercase() + " ")
}

/// Whether `text` has `phrase` as whole words: "C#" is not "C", and "Go" is not "Google". A phrase in lower case matches
/// any case. One with a capital matches only itself, or itself all in capitals, so "Go" is not "go" either.
pub fn has_as_written(text: &str, phrase: &str) -> bool {
    // These scripts put no space between words, or none before a particle.
    let is_spaced =
        |c: char| !is_cjk(c) && !matches!(c, '\u{e00}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '가'..='힣');
    let is_letter = |c: char| c.is_alphanumeric() && is_spaced(c);
    let is_lower = phrase.to_lowercase() == phrase;
    let text = if is_lower { text.to_lowercase() } else { text.into() }.replace('’', "'");
    let phrase = phrase.replace('’', "'");
    let is_whole = |(at, found): (usize, &str)| {
        let after = &text[at + found.len()..];
        let goes_on = after.starts_with(is_letter) || after.starts_with('#') || after.starts_with("++");
        !(found.starts_with(is_letter) && text[..at].ends_with(is_letter) || found.ends_with(is_letter) && goes_on)
    };
    text.match_indices(&phrase).any(is_whole) || text.match_indices(&phrase.to_uppercase()).any(is_whole)
}

/// What stands between spaces, with a stretch in double quotes kept whole and its quotes taken off.
pub fn quoted_tokens(text: &str) -> Vec<String> {
    static TOKEN: LazyLock<Regex> = LazyLock::new(|| pattern(r#"(?:["“][^"”]*["”]|\S)+"#));
    TOKEN.find_iter(text).map(|token| token.as_str().replace(['"', '“', '”'], "")).collect()
}

/// Whether `word` is in a list written with spaces, in any letter case.
pub fn listed(list: &str, word: &str) -> bool {
    list.split(' ').any(|entry| entry.eq_ignore_ascii_case(word))
}

/// The share of `part` that is also in `whole`.
pub fn share(part: &Terms, whole: &Terms) -> f32 {
    part.intersection(whole).count() as f32 / part.len().max(1) as f32
}

/// Compiles a pattern that is written in the source, and so is checked by the tests.
pub fn pattern(source: &str) -> Regex {
    Regex::new(source).expect("a fixed pattern is valid")
}

/// The same, for a long list of English phrases that is only ever matched, never picked apart. Its groups capture
/// nothing and its word boundaries are ASCII: otherwise each such list takes tens of megabytes on curly quotes.
pub fn phrases(source: &str) -> Regex {
    static GROUP: LazyLock<Regex> = LazyLock::new(|| pattern(r"\\.|\(\??"));
    let plain = |found: &regex::Captures| match &found[0] {
        "(" => "(?:".to_owned(),
        r"\b" => r"(?-u:\b)".to_owned(),
        other => other.to_owned(),
    };
    pattern(&GROUP.replace_all(source, plain))
}
