//! Small text helpers that every crate shares, so that they all count words and print numbers alike.

use serde::Serialize;

/// Length in words. In a script without spaces, so many characters count as one: two in Chinese and Japanese, and
/// five in Thai, Lao, Burmese and Khmer.
pub fn word_count(text: &str) -> usize {
    let is_southeast_asian =
        |c: &char| matches!(c, '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}');
    let unspaced =
        text.chars().filter(|c| is_cjk(*c)).count() / 2 + text.chars().filter(is_southeast_asian).count() / 5;
    text.split_whitespace().count() + unspaced
}

/// Whether `c` is a Chinese or Japanese character.
pub fn is_cjk(c: char) -> bool {
    matches!(c, '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

/// Whether most of its letters are in a script that runs right to left. The first letter is no guide, since an Arabic
/// sentence may open with a Latin name.
pub fn is_right_to_left(text: &str) -> bool {
    let letters = || text.chars().filter(|c| c.is_alphabetic());
    letters().filter(|c| ('\u{590}'..='\u{8ff}').contains(c)).count() * 2 > letters().count()
}

/// Reading time at 200 words a minute, rounded up.
pub fn minutes(words: usize) -> usize {
    words.div_ceil(200)
}

/// The first `count` space-separated words, with single spaces between them.
pub fn first_words(text: &str, count: usize) -> String {
    text.split_whitespace().take(count).collect::<Vec<_>>().join(" ")
}

/// Untrusted text, safe to put on a terminal: no escape sequences and no direction overrides. Soft hyphens and
/// zero-width spaces go too, since they would hide a word from a search.
pub fn printable(text: &str) -> String {
    let overrides = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    let invisible = |c: char| matches!(c, '\u{ad}' | '\u{200b}' | '\u{2060}' | '\u{feff}');
    let keep = |c: &char| *c == '\n' || !(c.is_control() || overrides(*c) || invisible(*c));
    text.replace('\t', "    ").chars().filter(keep).collect()
}

/// Printable, and on one line.
pub fn one_line(text: &str) -> String {
    first_words(&printable(text), usize::MAX)
}

/// 23100 as "23,100".
pub fn thousands(number: impl Into<u64>) -> String {
    let digits = number.into().to_string();
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(",")
}

/// "1 story", "2 stories".
pub fn count(number: usize, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// An enum variant's name as it is stored and typed, such as `quick-read`.
pub fn label(variant: impl Serialize) -> String {
    serde_json::json!(variant).as_str().unwrap_or_default().to_owned()
}

/// "a", "a and b", "a, b and c".
pub fn and_list(items: &[String]) -> String {
    match items {
        [most @ .., last] if !most.is_empty() => format!("{} and {last}", most.join(", ")),
        _ => items.concat(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escape_sequences_lose_their_escape() {
        assert_eq!(printable("a\u{1b}[2Jb\u{9b}\u{202e}c\r\n"), "a[2Jbc\n");
    }

    #[test]
    fn words_are_counted_in_scripts_with_and_without_spaces() {
        assert_eq!(["", " The  ferry\nsailed. ", "渡轮今天开始运营"].map(word_count), [0, 3, 5]);
    }

    #[test]
    fn thousands_are_grouped() {
        assert_eq!([0u32, 999, 1_000, 1_234_567].map(thousands), ["0", "999", "1,000", "1,234,567"]);
    }
}
