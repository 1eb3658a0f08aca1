//! The article inside an HTML page. The choice of extractor stays in this file.

use std::collections::HashMap;

use anyhow::Result;
use dom_query::Document;
use jiff::Timestamp;
use rs_trafilatura::Options;

use super::prose::{self, Block};
use super::{Page, limits, walls};
use crate::types::text::one_line;

pub fn article(html: &str) -> Result<Page> {
    let document = limits::parse(html)?;
    let found = rs_trafilatura::extract_with_options(html, &Options::default())?;
    let named = |name: Option<String>| name.map(|name| one_line(&name)).filter(|name| !name.is_empty());
    let title = named(found.metadata.title).unwrap_or_default();

    // On a page with next to no text, the extractor gives the title, several times over.
    let repeated = !title.is_empty() && found.content_text.starts_with(&title.repeat(2));
    let text = if repeated { found.content_text.trim_start_matches(&title) } else { &found.content_text };
    let mut blocks = blocks(text, found.content_html.as_deref().unwrap_or_default());
    if blocks.len() > 1 && blocks[0].text == title {
        blocks.remove(0);
    }
    walls::check(&prose::page(&blocks).text, html, &document)?;
    blocks.retain(|block| !walls::is_furniture(&block.text));
    Ok(Page {
        title,
        author: named(found.metadata.author),
        outlet: named(found.metadata.sitename),
        published: found.metadata.date.and_then(|date| Timestamp::from_second(date.timestamp()).ok()),
        ..prose::page(&blocks)
    })
}

/// The extractor's text, with each paragraph's role looked up in its HTML. Both forms of the article
/// then hold the same words, which keeps the comparison of sessions fair.
fn blocks(text: &str, html: &str) -> Vec<Block> {
    let letters = |text: &str| text.split_whitespace().collect::<String>();
    let marked = prose::blocks_of(&Document::from(html));
    let known: HashMap<String, &Block> = marked.iter().map(|block| (letters(&block.text), block)).collect();
    let block = |text: &str| known.get(&letters(text)).map(|&block| block.clone());
    let mut blocks = Vec::new();
    for paragraph in text.split("\n\n") {
        match block(paragraph) {
            Some(whole) => blocks.push(whole),
            None => blocks.extend(paragraph.lines().map(|line| block(line).unwrap_or_else(|| Block::plain(line)))),
        }
    }
    blocks.retain(|block| !block.text.is_empty());
    blocks
}
