//! Finds the article in an HTML page with trafilatura. No other file uses that library, so it is easy to replace.
//!
//! The library only chooses which of the page's blocks are the article. Their words come from our own reading of the
//! page, so that no link is dropped from inside a sentence, and code keeps its lines.

use std::collections::HashMap;

use anyhow::Result;
use copydesk_platform::html_limits;
use copydesk_platform::text::word_count;
use dom_query::Document;
use jiff::Timestamp;
use rs_trafilatura::Options;
use rs_trafilatura::page_type::PageType;

use super::align::chosen_blocks;
use super::blocks::Block;
use super::metadata::Metadata;
use super::page::ExtractedPage;
use super::prepare::{letters, prepare, without_menus};
use super::{blocked, blocks, description, sales};
use crate::text::boilerplate::{Confidence, is_boilerplate};
use crate::text::prose_filter::is_quotable;
use crate::text::sentences::{is_finished, split};
use crate::text::words::{share, terms};

/// A paragraph of no more words than this, with no full stop, is a label.
const LABEL_WORDS: usize = 4;

/// Fails if the page is past a size limit, or shows a paywall or the like in place of its article.
pub fn article(html: &str) -> Result<ExtractedPage> {
    let document = html_limits::parse(html)?;
    prepare(&document);
    let page_type = declared_type(&document);
    // Where the library must guess the kind of page, the menus and the page's address are among its evidence.
    let prepared = if page_type.is_some() { without_menus(&document) } else { document.html().into() };
    let url = own_address(&document);
    // At its own limit the library cuts in mid-character, and panics.
    let options = Options { page_type, url, max_extracted_len: usize::MAX, ..Options::default() };
    let found = rs_trafilatura::extract_with_options(&prepared, &options)?;
    let Metadata { title, author, outlet, site, description } = Metadata::of(&document, found.metadata.author);

    let on_page = blocks::blocks_of(&document);
    let mut blocks = chosen_blocks(&found.content_text, &on_page);
    if let Some(at) =
        blocks.iter().take(3).position(|block| letters(&block.text) == letters(&title)).filter(|_| blocks.len() > 1)
    {
        blocks.remove(at);
    }
    blocked::check(&title, &blocks::page(&blocks).text, html, &document)?;
    restore_opening(&mut blocks, &on_page, &title, &document);
    blocks.retain(|block| !is_boilerplate(&block.text, Confidence::Certain));
    trim_teasers(&mut blocks);

    let kind = found.metadata.page_type.as_deref().unwrap_or("article");
    let opening_post = description::opening_post(if kind == "forum" { &blocks } else { &[] });
    if !matches!(kind, "article" | "documentation") {
        drop_repeated_labels(&mut blocks);
    }
    let page = blocks::page(&blocks);
    let description = description::labelled(&blocks)
        .or_else(|| description::list_items(&title, &blocks))
        .or(opening_post.clone())
        .or_else(|| description::vetted(&description?, &title, &site, &page.text));
    let is_thread = opening_post.is_some() && description == opening_post;
    let is_signed = author.is_some() || page_type.is_some();
    let guess = sales::Guess { kind, confidence: found.classification_confidence, is_signed };
    let is_sales_or_index = sales::is_sales_or_index(&guess, &document, &blocks);
    let published = found.metadata.date.and_then(|date| Timestamp::from_second(date.timestamp()).ok());
    Ok(ExtractedPage { title, author, outlet, published, description, is_thread, is_sales_or_index, ..page })
}

/// The kind that the page's structured data gives it, which spares the library a slow guess.
fn declared_type(document: &Document) -> Option<PageType> {
    let data = document.select(r#"script[type="application/ld+json"]"#).text();
    let declares = |kinds: [&str; 2]| kinds.iter().any(|kind| data.contains(&format!("{kind}\"")));
    if declares(["NewsArticle", "BlogPosting"]) {
        return (data.matches("\"headline\"").count() <= 1).then_some(PageType::Article);
    }
    declares(["DiscussionForumPosting", "QAPage"]).then_some(PageType::Forum)
}

/// The address that the page gives for itself, which a saved copy has too.
fn own_address(document: &Document) -> Option<String> {
    let canonical = document.select_single(r#"link[rel="canonical"]"#).attr("href");
    canonical.or_else(|| document.select_single(r#"meta[property="og:url"]"#).attr("content")).map(String::from)
}

/// Puts back the prose that stands between the headline and the chosen text. The library takes one container for the
/// article, and many a site gives the opening paragraph another.
fn restore_opening(blocks: &mut Vec<Block>, on_page: &[Block], title: &str, document: &Document) {
    /// One sentence of fewer is a standfirst, which the editor wrote about the article.
    const FEWEST_WORDS: usize = 25;
    const FURTHEST: usize = 6;
    let Some(start) = blocks.first().and_then(|first| on_page.iter().position(|block| block.text == first.text)) else {
        return;
    };
    let before = &on_page[start.saturating_sub(FURTHEST)..start];
    let is_headline = |block: &Block| block.is_heading() && letters(&block.text) == letters(title);
    let Some(headline) = before.iter().rposition(is_headline) else { return };
    let held = terms(&blocks.iter().take(3).map(|block| block.text.as_str()).collect::<Vec<_>>().join(" "));
    let is_opening = |block: &&Block| {
        let is_prose = block.is_paragraph() && !block.is_link && is_finished(&block.text) && is_quotable(&block.text);
        let is_long = word_count(&block.text) * split(&block.text).len().min(2) >= FEWEST_WORDS;
        let is_caption =
            || letters(&document.select(r#"figure, [class*="caption" i]"#).text()).contains(&letters(&block.text));
        is_prose && is_long && !is_caption() && share(&terms(&block.text), &held) < 0.7
    };
    blocks.splice(..0, before[headline..].iter().filter(is_opening).cloned());
}

/// Drops the links to other stories, and their heading, that trail an article. A page of links keeps them.
fn trim_teasers(blocks: &mut Vec<Block>) {
    let end = blocks.iter().rposition(|block| !block.is_link && !block.is_heading()).map_or(0, |last| last + 1);
    let size = |blocks: &[Block]| blocks.iter().map(|block| block.text.len()).sum::<usize>();
    if size(&blocks[..end]) > size(&blocks[end..]) {
        blocks.truncate(end);
    }
}

/// Drops what a site puts on every post or card, such as "Reply" and "Joined".
fn drop_repeated_labels(blocks: &mut Vec<Block>) {
    let is_label = |block: &Block| {
        !block.is_code() && !block.is_row() && word_count(&block.text) <= LABEL_WORDS && !is_finished(&block.text)
    };
    let mut uses = HashMap::<String, usize>::new();
    blocks.iter().filter(|block| is_label(block)).for_each(|block| *uses.entry(block.text.clone()).or_default() += 1);
    blocks.retain(|block| !is_label(block) || uses[&block.text] < 3);
}
