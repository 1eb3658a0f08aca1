//! Tells a sales page or an index from an article. The extractor guesses a page's kind, and is often wrong on a plain
//! blog, a README or a page that is not in English, so the page's markup and the shape of its text are heard too.
//! The shapes were set on 370 web pages.

use copydesk_platform::text::word_count;
use dom_query::Document;

use super::blocks::Block;
use crate::text::words::{listed, words};

/// The extractor's wrong guesses had a confidence below 0.7.
const SURE_GUESS: f64 = 0.85;

/// The extractor's guess at a page's kind.
pub struct Guess<'a> {
    pub kind: &'a str,
    pub confidence: Option<f64>,
    /// The page names its author, or declares its kind.
    pub is_signed: bool,
}

pub fn is_sales_or_index(guess: &Guess, document: &Document, blocks: &[Block]) -> bool {
    match guess.kind {
        "documentation" | "forum" => false,
        "product" | "service" if guess.confidence.is_some_and(|confidence| confidence >= SURE_GUESS) => true,
        "article" if guess.is_signed || !is_advertising_copy(blocks) => false,
        _ => !marks_article(document, blocks) && !is_report(blocks),
    }
}

/// Whether the page itself says that its text is one article, or is too bare to be anything else.
fn marks_article(document: &Document, blocks: &[Block]) -> bool {
    const FEWEST_LINKS_OF_A_SITE: usize = 20;
    let words = length(blocks);
    document.select("a[href]").length() < FEWEST_LINKS_OF_A_SITE
        || document.select("article").nodes().iter().any(|article| word_count(&article.text()) * 2 > words)
}

/// Advertising speaks to "you", in fragments. So may a manual, but that has code.
fn is_advertising_copy(blocks: &[Block]) -> bool {
    const MOST_WORDS_A_BLOCK: usize = 12;
    const YOU_SHARE: f32 = 0.025;
    let is_fragments = length(blocks) < MOST_WORDS_A_BLOCK * blocks.len();
    is_fragments && share_of("you your", blocks) > YOU_SHARE && !blocks.iter().any(Block::is_code)
}

/// A report is mostly whole paragraphs, in the third person.
fn is_report(blocks: &[Block]) -> bool {
    const FEWEST_WORDS_OF_A_PARAGRAPH: usize = 30;
    const WE_AND_YOU_SHARE: f32 = 0.02;
    let lengths = blocks.iter().map(|block| word_count(&block.text));
    let in_paragraphs: usize = lengths.filter(|words| *words >= FEWEST_WORDS_OF_A_PARAGRAPH).sum();
    in_paragraphs * 2 > length(blocks) && share_of("we our you your", blocks) < WE_AND_YOU_SHARE
}

fn length(blocks: &[Block]) -> usize {
    blocks.iter().map(|block| word_count(&block.text)).sum()
}

/// The share of the text's words that are in this list.
fn share_of(list: &str, blocks: &[Block]) -> f32 {
    let used = blocks.iter().flat_map(|block| words(&block.text)).filter(|(_, word)| listed(list, word));
    used.count() as f32 / length(blocks).max(1) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_sales(kind: &str, paragraphs: &[&str]) -> bool {
        let document = Document::from("<a href=/>Home</a>".repeat(25));
        let blocks: Vec<_> = paragraphs.iter().map(|text| Block::plain(text)).collect();
        is_sales_or_index(&Guess { kind, confidence: Some(0.5), is_signed: false }, &document, &blocks)
    }

    #[test]
    fn the_shape_of_the_text_overrules_an_unsure_guess_either_way() {
        let report = "The harbour authority reopened the north pier on Monday after two years of repairs. ".repeat(3);
        let pitch = "We mend your pier while you sleep, and our divers are the best that you can hire. ".repeat(3);
        assert!(!is_sales("listing", &["Pier reopens", &report]));
        assert!(is_sales("service", &["Pier repairs", &pitch]));
        assert!(is_sales("article", &["The tide, mastered", "See your harbour as never before.", "Sail today."]));
        assert!(!is_sales("article", &[&pitch]));
    }
}
