//! Markup as a list of blocks, from which the plain text, its stand-off markup and the Markdown are all written.

use copydesk_paper::{BlockKind, Markup, ShownBlock};
use copydesk_platform::html_limits;
use copydesk_platform::text::{one_line, printable};

use super::page::ExtractedPage;
pub use super::walk::{Block, blocks_of};

/// Joins blocks into a page.
pub fn page(blocks: &[Block]) -> ExtractedPage {
    let (mut text, mut markup) = (String::new(), Markup::default());
    for block in blocks {
        text += if text.is_empty() { "" } else { "\n\n" };
        let start = text.len();
        text += &block.text;
        markup.blocks.extend((!block.is_paragraph()).then_some((start..text.len(), block.kind)));
        markup.links.extend(block.links.iter().map(|(end, href)| (start + end, href.clone())));
    }
    let markdown = markdown(blocks.iter().map(|block| (block.kind, block.text.as_str())));
    ExtractedPage { text, markup, markdown, ..ExtractedPage::default() }
}

/// A page as Markdown, with its links numbered, and listed at the end.
pub fn with_numbered_links(page: &ExtractedPage) -> String {
    let mut links = Vec::new();
    let blocks = page.markup.show(&page.text, &mut links);
    let text = markdown(blocks.iter().map(|ShownBlock { kind, text, .. }| (*kind, text.as_str())));
    let list: String = (1..).zip(links).map(|(number, url)| format!("\n[{number}]: {url}")).collect();
    format!("{text}\n{list}").trim_end().into()
}

fn markdown<'a>(blocks: impl Iterator<Item = (BlockKind, &'a str)>) -> String {
    use BlockKind::*;
    let mut markdown = String::new();
    let mut last = None;
    for (kind, text) in blocks {
        markdown += match (last.replace(kind), kind) {
            (None, _) => "",
            (Some(Item { .. }), Item { .. }) | (Some(Row { .. }), Row { .. }) => "\n",
            _ => "\n\n",
        };
        let prefix = match kind {
            Paragraph => String::new(),
            Heading(level) => "#".repeat(level.into()) + " ",
            Item { depth, number } => "   ".repeat(depth.into()) + &number.map_or("- ".into(), |at| format!("{at}. ")),
            Quote => "> ".into(),
            Code => "    ".into(),
            Definition => ": ".into(),
            Row { skipped } => "| ".repeat(usize::from(skipped) + 1),
        };
        markdown += &text.lines().map(|line| format!("{prefix}{line}")).collect::<Vec<_>>().join("\n");
    }
    markdown
}

/// A piece of HTML, such as a comment. Past the limits it is empty.
pub fn of_fragment(html: &str) -> ExtractedPage {
    html_limits::parse(html).map(|document| page(&blocks_of(&document))).unwrap_or_default()
}

/// Plain text whose paragraphs are separated by blank lines. One with lines of different indents is code.
pub fn of_plain(text: &str) -> ExtractedPage {
    let text = printable(text);
    let lines: Vec<&str> = text.lines().map(str::trim_end).collect();
    let indent = |line: &str| line.len() - line.trim_start().len();
    let block = |lines: &[&str]| match lines.iter().skip(1).any(|line| indent(line) > indent(lines[0]) + 1) {
        true => Block { kind: BlockKind::Code, text: lines.join("\n"), ..Block::default() },
        false => Block { text: one_line(&lines.join(" ")), ..Block::default() },
    };
    let blocks: Vec<_> =
        lines.split(|line| line.is_empty()).map(block).filter(|block| !block.text.is_empty()).collect();
    page(&blocks)
}

/// A text that was stored with its markup.
pub fn of_marked_up(text: &str, markup: &Markup) -> ExtractedPage {
    if markup.is_empty() || printable(text) != text {
        return of_plain(text);
    }
    let blocks = Markup { links: Vec::new(), ..markup.clone() }.show(text, &mut Vec::new());
    let markdown = markdown(blocks.iter().map(|block| (block.kind, block.text.as_str())));
    ExtractedPage { text: text.into(), markup: markup.clone(), markdown, ..ExtractedPage::default() }
}

/// A Markdown document. An opening level-one heading becomes the title.
pub fn of_markdown(markdown: &str) -> anyhow::Result<ExtractedPage> {
    use pulldown_cmark::{Options, Parser, html};
    let options = Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_YAML_STYLE_METADATA_BLOCKS;
    let mut rendered = String::new();
    html::push_html(&mut rendered, Parser::new_ext(markdown, options));
    let blocks = blocks_of(&html_limits::parse(&rendered)?);
    Ok(match blocks.split_first() {
        Some((first, rest)) if first.level() == Some(1) && !rest.is_empty() => {
            ExtractedPage { title: first.text.clone(), ..page(rest) }
        }
        _ => page(&blocks),
    })
}
