//! Finds what the author says that a page is about. A post often opens with a preamble, so its first sentences make a
//! poor summary, while its TL;DR, its list's items, its opening post or its description make a good one.

use std::sync::LazyLock;

use copydesk_memory::is_stop_word;
use copydesk_platform::text::word_count;
use regex::Regex;

use super::blocks::Block;
use super::page::ExtractedPage;
use super::prepare::letters;
use crate::text::prose_filter::is_quotable;
use crate::text::sentences::{is_finished, split};
use crate::text::words::{pattern, share, terms};

const MAX_WORDS: usize = 75;
/// An opening post is kept whole, so that what follows it is known to be replies.
const MAX_POST_WORDS: usize = 2_000;
/// Fewer words than this describe nothing.
const MIN_WORDS: usize = 8;

/// A page of plain text, such as a feed's entry, with the description that its own paragraphs give.
pub fn with_own(title: &str, page: ExtractedPage) -> ExtractedPage {
    let blocks: Vec<_> = page.text.split("\n\n").map(Block::plain).collect();
    ExtractedPage { description: labelled(&blocks).or_else(|| list_items(title, &blocks)), ..page }
}

/// The summary that an author has labelled as one.
pub fn labelled(blocks: &[Block]) -> Option<String> {
    static LABEL: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?i)^(?:tl;?dr\b\W*|(?:abstract|summary|key takeaways)\s*(?::\s*|$))"));
    let (at, label) =
        blocks.iter().take(12).enumerate().find_map(|(at, block)| Some((at, LABEL.find(&block.text)?)))?;
    let following = blocks[at + 1..].iter().take_while(|block| !block.is_heading() && !block.is_link);
    match &blocks[at].text[label.end()..] {
        "" => whole_sentences(following.flat_map(|block| split(&block.text))),
        rest => whole_sentences(split(rest)),
    }
}

/// The items of a page whose headline counts them, such as "7 habits of…".
pub fn list_items(title: &str, blocks: &[Block]) -> Option<String> {
    static NUMBER: LazyLock<Regex> = LazyLock::new(|| pattern(r"^#?(\d{1,2})(?:[.):]| [-–—])\s*"));
    let promised: usize =
        title.split(' ').find_map(|word| word.parse().ok().filter(|number| (3..=50).contains(number)))?;
    let mut items = Vec::new();
    for block in blocks.iter().filter(|block| word_count(&block.text) <= 16) {
        let next = NUMBER.captures(&block.text).filter(|found| found[1].parse() == Ok(items.len() + 1));
        items.extend(next.map(|found| &block.text[found[0].len()..]));
    }
    if items.len() * 2 <= promised {
        let of_level = |level| blocks.iter().filter(|block| block.level() == Some(level)).collect::<Vec<_>>();
        let headings = [2, 3].map(of_level).into_iter().find(|headings| headings.len() == promised)?;
        items = headings.into_iter().map(|heading| heading.text.as_str()).collect();
    }
    whole_sentences(items.into_iter().take(promised))
}

/// A thread's opening post, which ends with its container, or where the next poster's name and date begin.
pub fn opening_post(blocks: &[Block]) -> Option<String> {
    let is_prose = |block: &Block| is_finished(&block.text) || word_count(&block.text) >= 2 * MIN_WORDS;
    let opens = |block: &Block| is_prose(block) && word_count(&block.text) >= MIN_WORDS;
    // A short notice in a container of its own is the site's.
    let words_with = |block: &Block| -> usize {
        blocks.iter().filter(|other| other.container == block.container).map(|other| word_count(&other.text)).sum()
    };
    let start = blocks.iter().take(50).position(|block| opens(block) && words_with(block) >= 2 * MIN_WORDS);
    let start = start.or_else(|| blocks.iter().position(opens))?;
    let is_label = |block: &Block| !is_prose(block) && (block.is_paragraph() || block.is_heading());
    let length = blocks[start..].windows(2).position(|pair| pair.iter().all(is_label)).unwrap_or(blocks.len() - start);
    let post = blocks[start..start + length].iter().filter(|block| block.container == blocks[start].container);
    let prose = post.filter(|block| !block.is_code() && !block.is_row()).flat_map(|block| split(&block.text));
    sentences_within(MAX_POST_WORDS, prose.filter(|sentence| is_quotable(sentence)))
}

/// A page's meta description or a feed's blurb, if someone wrote it for this page. Many are the text's opening cut
/// short, the headline again, or the same advertisement for the site on every page.
pub fn vetted(description: &str, title: &str, site: &str, text: &str) -> Option<String> {
    let start = letters(&description[..description.floor_char_boundary(60)]);
    let is_opening = letters(&text[..text.floor_char_boundary(600)]).contains(&start);
    let hangs = description.ends_with(['…', '.', ']']) || description.rsplit(' ').next().is_some_and(is_stop_word);
    let end = letters(&description[description.floor_char_boundary(description.len().saturating_sub(60))..]);
    let is_copied = |text: String| text.contains(&start) || text.contains(&end);
    let is_cut = !is_finished(description) && (hangs || is_copied(letters(text)));
    let site = letters(site);
    let is_about_site = !site.is_empty() && letters(description).contains(&site) && !letters(title).contains(&site);
    if is_opening || is_cut || is_about_site {
        return None;
    }
    let headline = terms(title);
    // One that has no word of the headline may be about the whole site, so more of it must be on the page.
    let least = if terms(description).is_disjoint(&headline) { 0.85 } else { 0.6 };
    let page = &headline | &terms(&text[..text.floor_char_boundary(12_000)]);
    let belongs = |sentence: &&str| share(&terms(sentence), &page) >= least && share(&terms(sentence), &headline) < 0.7;
    whole_sentences(split(description).into_iter().take_while(belongs))
}

fn whole_sentences<'a>(sentences: impl IntoIterator<Item = &'a str>) -> Option<String> {
    sentences_within(MAX_WORDS, sentences)
}

/// As many as fit in so many words, each with a full stop.
fn sentences_within<'a>(most: usize, sentences: impl IntoIterator<Item = &'a str>) -> Option<String> {
    let mut words = 0;
    let fitting = sentences.into_iter().take_while(|sentence| {
        words += word_count(sentence);
        words <= most
    });
    let is_decoration = |c: char| !c.is_alphanumeric() && !")]\"”’%+#".contains(c);
    let finished =
        |text: &str| if is_finished(text) { text.into() } else { format!("{}.", text.trim_end_matches(is_decoration)) };
    Some(fitting.map(finished).collect::<Vec<_>>().join(" ")).filter(|text| word_count(text) >= MIN_WORDS)
}
