//! JSON as other programs write it.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::{Captures, Regex};

/// JSON text with U+FFFD for each half of an emoji. JavaScript and Python cut strings between the two halves, and write
/// the lone half as an escape that no Rust string can hold.
pub fn without_lone_surrogates(text: &str) -> Cow<'_, str> {
    static HALF: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\\u[dD][89a-fA-F]").expect("a valid pattern"));
    static ESCAPE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?i-u)\\\\|\\ud[89ab][\da-f]{2}\\ud[c-f][\da-f]{2}|(\\ud[89a-f][\da-f]{2})")
            .expect("a valid pattern")
    });
    if !HALF.is_match(text) {
        return text.into();
    }
    ESCAPE.replace_all(text, |found: &Captures| found.get(1).map_or(&found[0], |_| "\u{fffd}").to_owned())
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_a_lone_half_is_replaced() {
        let text = super::without_lone_surrogates(r#""\ud83d\uDE00 \ud83d \ude00\ud83d\ud83d\ude00 \\ud83d""#);
        assert_eq!(serde_json::from_str::<String>(&text).unwrap(), "😀 \u{fffd} \u{fffd}\u{fffd}😀 \\ud83d");
    }
}
