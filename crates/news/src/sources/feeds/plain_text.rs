//! Converts a feed's markup to plain text. Feeds often mislabel their text, so HTML is also detected by its tags.
//! A title such as `Vec<T> explained` has none, and keeps its brackets.

use std::sync::LazyLock;

use copydesk_platform::html_limits;
use copydesk_platform::text::one_line;
use dom_query::Document;
use feed_rs::model::Text;
use regex::Regex;

use crate::extract::{ExtractedPage, blocks};

const NOT_PROSE: &str = "script, style, noscript, iframe, svg, figcaption, form";

pub fn title(text: &Text) -> String {
    one_line(&read(&text.content, text.content_type.as_str()).text)
}

/// The text, with its shape and links if it is HTML.
pub fn read(body: &str, media_type: &str) -> ExtractedPage {
    static TAG: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?i)</[a-z]\w*>|<(br|p|img)(\s[^<>]*)?/?>").expect("a valid pattern"));
    if media_type.contains("html") || TAG.is_match(body) {
        let document = html_limits::fragment(body);
        document.select(NOT_PROSE).remove();
        return blocks::page(&blocks::blocks_of(&document));
    }
    // Entities are often escaped twice, and the lines are indented as the XML around them is.
    let text = if body.contains('&') { Document::fragment(body.replace('<', "&lt;")).text() } else { body.into() };
    from_text(&text.lines().map(str::trim).collect::<Vec<_>>().join("\n"))
}

/// Where blank lines separate the paragraphs, a single line break is only wrapping.
pub fn from_text(text: &str) -> ExtractedPage {
    match text.trim().lines().any(|line| line.trim().is_empty()) {
        true => blocks::of_plain(text),
        false => blocks::of_plain(&text.replace('\n', "\n\n")),
    }
}
