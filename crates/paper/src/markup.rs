//! The shape of a plain text: which of its paragraphs are headings, list items, code or table rows, and where its links
//! are. It is kept beside the text (stand-off markup), so that ranking, search and summaries read only the words.

use std::ops::Range;

use serde::{Deserialize, Serialize};
use url::Url;

/// Positions are byte offsets into the text, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Markup {
    /// The blocks that are not plain paragraphs.
    pub blocks: Vec<(Range<usize>, BlockKind)>,
    /// Where each link's words end, and its address.
    pub links: Vec<(usize, String)>,
}

/// What a block of text is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum BlockKind {
    #[default]
    Paragraph,
    /// Of level 1 to 3.
    Heading(u8),
    /// `depth` is how many lists lie around its own.
    Item {
        depth: u8,
        number: Option<u32>,
    },
    Quote,
    Code,
    /// A term of a definition list, or its meaning.
    Definition,
    /// Cells split by ` | `, after `skipped` empty ones.
    Row {
        skipped: u8,
    },
}

/// A block as a reader is shown it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShownBlock {
    pub kind: BlockKind,
    /// With each link's number, as in `the plan[3]`.
    pub text: String,
    /// The number by which an answer cites its first paragraph.
    pub paragraph: usize,
}

impl Markup {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Makes every link absolute, and keeps only those to other web pages. Any other scheme could start a program.
    pub fn resolve_links(&mut self, base: &str) {
        let base = Url::parse(base).ok();
        self.links.retain_mut(|(_, href)| {
            let url = Url::options().base_url(base.as_ref()).parse(href).ok();
            let url = url.filter(|url| matches!(url.scheme(), "http" | "https") && !href.starts_with('#'));
            url.map(|url| *href = url.into()).is_some()
        });
    }

    /// The blocks of `text`. Links are numbered by their place in `links`, to which new ones are added.
    pub fn show(&self, text: &str, links: &mut Vec<String>) -> Vec<ShownBlock> {
        let mut shown = Vec::new();
        let (mut start, mut paragraph) = (0, 1);
        while let Some(rest) = text.get(start..).filter(|rest| !rest.is_empty()) {
            let marked = self.blocks.binary_search_by_key(&start, |(range, _)| range.start).map(|at| &self.blocks[at]);
            let (block, kind) = match marked.ok().and_then(|(range, kind)| Some((text.get(range.clone())?, *kind))) {
                Some(marked) => marked,
                None => {
                    let block = rest.split("\n\n").next().unwrap_or(rest);
                    (block, if block.contains('\n') { BlockKind::Code } else { BlockKind::Paragraph })
                }
            };
            if !block.trim().is_empty() {
                shown.push(ShownBlock { kind, text: self.numbered(block, start, links), paragraph });
            }
            paragraph += block.split("\n\n").filter(|part| !part.trim().is_empty()).count();
            start += block.len() + 2;
        }
        shown
    }

    fn numbered(&self, block: &str, start: usize, links: &mut Vec<String>) -> String {
        let mut text = String::new();
        let mut from = 0;
        for (end, url) in &self.links[self.links.partition_point(|(end, _)| *end <= start)..] {
            let Some(words) = block.get(from..end.saturating_sub(start)) else { break };
            let place = links.iter().position(|known| known == url).unwrap_or_else(|| {
                links.push(url.clone());
                links.len() - 1
            });
            text += &format!("{words}[{}]", place + 1);
            from += words.len();
        }
        text + &block[from..]
    }
}
