//! Reads a DOM as a list of blocks, each with its kind and its links.

use copydesk_paper::BlockKind;
use copydesk_platform::text::{one_line, printable};
use dom_query::{Document, NodeId, NodeRef};

/// Marks where a link's words end while a block's spacing is tidied. It is a noncharacter, which no text needs.
const LINK_END: char = '\u{fdd0}';

/// A paragraph, heading, list item, quotation, table row or piece of code.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub kind: BlockKind,
    pub text: String,
    /// Where each link's words end in the text, and its address as the page gives it.
    pub links: Vec<(usize, String)>,
    /// Nearly all of it is the text of a link.
    pub is_link: bool,
    /// The nearest `<div>` or the like around it. The paragraphs of one forum post share one.
    pub container: Option<NodeId>,
}

impl Block {
    pub fn plain(text: &str) -> Self {
        Self { text: one_line(text), ..Self::default() }
    }

    pub fn is_heading(&self) -> bool {
        self.level().is_some()
    }

    pub fn level(&self) -> Option<u8> {
        if let BlockKind::Heading(level) = self.kind { Some(level) } else { None }
    }

    pub fn is_paragraph(&self) -> bool {
        self.kind == BlockKind::Paragraph
    }

    pub fn is_code(&self) -> bool {
        self.kind == BlockKind::Code
    }

    pub fn is_row(&self) -> bool {
        matches!(self.kind, BlockKind::Row { .. })
    }

    pub fn is_definition(&self) -> bool {
        self.kind == BlockKind::Definition
    }
}

/// Every block of a document, in reading order.
pub fn blocks_of(document: &Document) -> Vec<Block> {
    let mut walk = Walk::default();
    walk.visit(document.root(), BlockKind::Paragraph);
    walk.close(BlockKind::Paragraph);
    walk.blocks
}

/// The state of a depth-first walk over the DOM.
#[derive(Default)]
struct Walk {
    blocks: Vec<Block>,
    /// The text of the block being collected, and an address for each [`LINK_END`] in it.
    open: String,
    hrefs: Vec<String>,
    /// How many links the walk is inside, and how many bytes of `open` lie in one.
    links: usize,
    linked: usize,
    /// For each list that the walk is inside, its next item's number.
    lists: Vec<Option<u32>>,
    container: Option<NodeId>,
}

impl Walk {
    /// `outer` is the kind of the block that `node` lies in.
    fn visit(&mut self, node: NodeRef, outer: BlockKind) {
        if node.is_text() {
            let text = node.text();
            self.linked += if self.links > 0 { text.split_whitespace().map(str::len).sum() } else { 0 };
            return self.open.extend(text.split(LINK_END));
        }
        let name = node.node_name();
        let kind = match name.as_deref().unwrap_or_default() {
            "head" | "script" | "style" | "template" | "svg" => return,
            "a" => return self.link(node, outer),
            "br" | "p" | "div" if matches!(outer, BlockKind::Row { .. }) => {
                self.open.push(' ');
                return self.children(node, outer);
            }
            "br" => return self.close(outer),
            "pre" => {
                self.close(outer);
                let text = printable(&code_of(node)).trim_end().trim_start_matches('\n').to_owned();
                let code = Block { kind: BlockKind::Code, text, ..Block::default() };
                return self.blocks.extend(Some(code).filter(|code| !code.text.is_empty()));
            }
            name @ ("ul" | "ol") => {
                self.close(outer);
                self.lists.push((name == "ol").then(|| node.attr_or("start", "").parse().unwrap_or(1)));
                self.children(node, outer);
                self.lists.pop();
                return self.close(outer);
            }
            "h1" => BlockKind::Heading(1),
            "h2" => BlockKind::Heading(2),
            "h3" | "h4" | "h5" | "h6" => BlockKind::Heading(3),
            "li" => self.next_item(),
            "blockquote" => BlockKind::Quote,
            "dt" | "dd" => BlockKind::Definition,
            "tr" => data_row(node).unwrap_or(outer),
            "p" | "div" | "section" | "article" | "main" | "header" | "footer" | "aside" | "nav" | "dl" | "table"
            | "caption" | "figure" | "figcaption" | "details" | "summary" | "address" | "center" | "hr" | "form"
            | "fieldset" | "legend" | "option" | "button" | "noscript" => outer,
            name => {
                if matches!(name, "td" | "th") && !self.open.trim().is_empty() {
                    self.open.push_str(" | ");
                }
                return self.children(node, outer);
            }
        };
        self.close(outer);
        let is_container = matches!(name.as_deref(), Some("div" | "article" | "section" | "aside" | "tr"));
        let around = self.container;
        self.container = if is_container { Some(node.id) } else { around };
        self.children(node, kind);
        self.close(kind);
        self.container = around;
    }

    fn children(&mut self, node: NodeRef, kind: BlockKind) {
        node.children_it(false).for_each(|child| self.visit(child, kind));
    }

    fn next_item(&mut self) -> BlockKind {
        let depth = self.lists.len().saturating_sub(1).min(6) as u8;
        let next = self.lists.last_mut().and_then(Option::as_mut);
        BlockKind::Item { depth, number: next.map(|next| std::mem::replace(next, next.saturating_add(1))) }
    }

    fn link(&mut self, node: NodeRef, outer: BlockKind) {
        let (blocks, written) = (self.blocks.len(), self.open.trim_end().len());
        self.links += 1;
        self.children(node, outer);
        self.links -= 1;
        let Some(href) = node.attr("href").map(|href| href.trim().to_owned()) else { return };
        let end = self.open.trim_end().len();
        if end > if blocks == self.blocks.len() { written } else { 0 } {
            self.open.insert(end, LINK_END);
            self.hrefs.push(href);
        } else if let Some(inside) = self.blocks[blocks..].last_mut().filter(|block| !block.is_code()) {
            inside.links.push((inside.text.len(), href));
        }
    }

    fn close(&mut self, kind: BlockKind) {
        let marked = one_line(&std::mem::take(&mut self.open));
        let (mut text, mut links) = (String::new(), Vec::new());
        let mut hrefs = self.hrefs.drain(..);
        for words in marked.split(LINK_END) {
            text += words;
            links.extend(hrefs.next().map(|href| (text.len(), href)));
        }
        let is_link = std::mem::take(&mut self.linked) * 10 >= text.split(' ').map(str::len).sum::<usize>() * 9;
        self.blocks.extend((!text.trim().is_empty()).then_some(Block {
            kind,
            text,
            links,
            is_link,
            container: self.container,
        }));
    }
}

/// A row of several cells that each hold a phrase or so. Any other is a table's that only lays out a page.
fn data_row(row: NodeRef) -> Option<BlockKind> {
    const MAX_NODES: usize = 200;
    let cells = row.element_children();
    let is_phrase = |cell: &NodeRef| {
        let mut paragraphs = 0;
        cell.descendants_it().enumerate().all(|(at, node)| {
            let name = node.node_name();
            let name = name.as_deref().unwrap_or_default();
            paragraphs += usize::from(matches!(name, "p" | "br"));
            at < MAX_NODES && paragraphs < 3 && !matches!(name, "table" | "pre" | "li" | "select" | "h1" | "h2" | "h3")
        })
    };
    (cells.len() > 1 && cells.iter().all(is_phrase)).then(|| BlockKind::Row {
        skipped: cells.iter().take(20).take_while(|cell| cell.text().trim().is_empty()).count() as u8,
    })
}

/// Highlighters end a line of code with a `<br>` or a `<div>` as often as with a line feed.
fn code_of(node: NodeRef) -> String {
    if node.is_text() {
        return node.text().into();
    }
    let text: String = node.children_it(false).map(code_of).collect();
    let ends_line = matches!(node.node_name().as_deref(), Some("br" | "div")) && !text.ends_with('\n');
    if ends_line { text + "\n" } else { text }
}
