//! The context as a map: a grid in which each cell stands for the same number of tokens. It fills from the top left, block
//! by block, in the order that the model reads them.

use copydesk_context::{MappedBlock, TokenBreakdown};
use ratatui::text::{Line, Span};

use super::gauge::by_kind;
use super::wrap::Lines;
use crate::state::Theme;

/// Stops short of the cell above, so that the rows stay apart.
const CELL: &str = "▇";

/// The block in each cell. Every block has at least one while cells last, and takes it from the empty ones.
pub fn cells(blocks: &[MappedBlock], scale: u32, count: usize) -> Vec<Option<usize>> {
    let (mut cells, mut tokens) = (Vec::new(), 0);
    let is_crowded = blocks.len() > count / 2;
    for (at, block) in blocks.iter().enumerate() {
        tokens += u64::from(block.tokens);
        let end = (tokens * count as u64).div_ceil(scale.max(1).into()) as usize;
        cells.resize(end.max(cells.len() + usize::from(!is_crowded)), Some(at));
    }
    cells.resize(count, None);
    cells
}

pub fn lines(
    cells: &[Option<usize>],
    blocks: &[MappedBlock],
    selected: Option<usize>,
    width: usize,
    theme: &Theme,
) -> Lines {
    let kinds = by_kind(TokenBreakdown::default(), theme);
    // Blocks of one kind take turns at its two shades.
    let mut seen = [0; 5];
    let mut is_shaded = |block: &MappedBlock| {
        seen[block.kind] += 1;
        seen[block.kind] % 2 == 0
    };
    let shaded: Vec<_> = blocks.iter().map(&mut is_shaded).collect();
    let stretch = |same: &[Option<usize>]| {
        let (glyph, style) = match same[0].map(|at| (at, blocks[at].kind)) {
            None => ("·", theme.border),
            Some((at, _)) if selected == Some(at) => ("▲", theme.selected),
            Some((at, kind)) => {
                (kinds[kind].drawn_as(CELL), if shaded[at] { theme.shades[kind] } else { theme.parts[kind] })
            }
        };
        Span::styled(glyph.repeat(same.len()), style)
    };
    cells.chunks(width.max(1)).map(|row| Line::from_iter(row.chunk_by(|a, b| a == b).map(stretch))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_take_cells_by_their_tokens_and_a_small_one_still_has_a_cell() {
        let blocks = [300, 1, 199].map(|tokens| MappedBlock { kind: 0, tokens, node: 0 });
        let drawn: String =
            cells(&blocks, 1_000, 10).iter().map(|cell| cell.map_or('.', |at| b"abc"[at] as char)).collect();
        assert_eq!(drawn, "aaabc.....");
    }
}
