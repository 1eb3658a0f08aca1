//! A text in its own shape: headings, lists, quotations, code and tables.

use copydesk_paper::{BlockKind, ShownBlock};
use copydesk_platform::text::{is_right_to_left, printable};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_segmentation::UnicodeSegmentation;

use crate::state::Theme;
use crate::view::text::wrapped;
use crate::view::wrap::{Lines, RULE, cells, flush_right, indent, side_by_side};

/// A column narrower than this can't hold a word.
const NARROWEST_COLUMN: usize = 6;

/// With `digits` above 0, each block has its paragraph's number in a margin of that many.
pub fn rows(blocks: &[ShownBlock], digits: usize, theme: &Theme, width: usize) -> Lines {
    let mut lines = Lines::new();
    let mut last = None;
    let is_row = |block: &ShownBlock| matches!(block.kind, BlockKind::Row { .. });
    for run in blocks.chunk_by(|a, b| is_row(a) && is_row(b)) {
        match (last.replace(run[0].kind), run[0].kind) {
            (None, _) | (Some(BlockKind::Item { .. }), BlockKind::Item { .. }) => {}
            _ => lines.push(Line::default()),
        }
        let number = if digits > 0 { format!("{:>digits$}  ", run[0].paragraph) } else { String::new() };
        let blank = Span::raw(" ".repeat(number.len()));
        lines.extend(indent(Span::styled(number, theme.faint), blank, width, |width| block(run, theme, width)));
    }
    lines
}

/// The links by number, after a blank row.
pub fn links(links: &[String], theme: &Theme, width: usize) -> Lines {
    let link = |(number, url): (usize, &String)| {
        hanging(&format!("[{number}] "), width, |width| wrapped(url, theme.link, width))
    };
    (!links.is_empty()).then(Line::default).into_iter().chain((1..).zip(links).flat_map(link)).collect()
}

fn block(run: &[ShownBlock], theme: &Theme, width: usize) -> Lines {
    let text = &run[0].text;
    let prose = |width| wrapped(text, Style::new(), width);
    let bar = |bar| Span::styled(bar, theme.border);
    match run[0].kind {
        BlockKind::Paragraph | BlockKind::Definition if is_right_to_left(text) => flush_right(prose(width), width),
        BlockKind::Paragraph | BlockKind::Definition => prose(width),
        BlockKind::Heading(level) => wrapped(text, if level < 3 { theme.accent } else { theme.strong }, width),
        BlockKind::Item { depth, number } => {
            let bullet = number.map_or("•".into(), |number| format!("{number}."));
            hanging(&format!("{}{bullet} ", "  ".repeat(depth.into())), width, prose)
        }
        BlockKind::Quote => indent(bar("▎ "), bar("▎ "), width, prose),
        BlockKind::Code => code(text, width),
        BlockKind::Row { .. } => {
            let plain = || run.iter().flat_map(|row| wrapped(&row.text, Style::new(), width)).collect();
            table(run, theme, width).unwrap_or_else(plain)
        }
    }
}

fn hanging(marker: &str, width: usize, draw: impl FnOnce(usize) -> Lines) -> Lines {
    indent(Span::raw(marker.to_owned()), Span::raw(" ".repeat(cells(marker))), width, draw)
}

/// Spacing matters in code, so its long lines are cut into rows, not reflowed.
fn code(text: &str, width: usize) -> Lines {
    let rows = |line: &str| {
        let mut rows = vec![String::new()];
        for grapheme in line.graphemes(true) {
            match rows.last_mut().filter(|row| cells(row) + cells(grapheme) <= width) {
                Some(row) => *row += grapheme,
                None => rows.push(grapheme.into()),
            }
        }
        rows
    };
    printable(text).lines().flat_map(rows).map(Line::raw).collect()
}

/// Columns as wide as their cells, with the widest wrapped until they fit. `None` if there are too many.
fn table(rows: &[ShownBlock], theme: &Theme, width: usize) -> Option<Lines> {
    let split = |row: &ShownBlock| -> Vec<String> {
        let skipped = if let BlockKind::Row { skipped } = row.kind { skipped } else { 0 };
        let spaced = row.text.replace(" |", "  |") + " ";
        std::iter::repeat_n("", skipped.into()).chain(spaced.split(" | ")).map(|cell| cell.trim().into()).collect()
    };
    let rows: Vec<_> = rows.iter().map(split).collect();
    let widest = |at| rows.iter().filter_map(|row| row.get(at)).map(|cell: &String| cells(cell)).max().unwrap_or(0);
    let mut widths: Vec<_> = (0..rows.iter().map(Vec::len).max()?).map(|at| widest(at).clamp(1, width)).collect();
    let room = width.checked_sub(cells(RULE) * (widths.len() - 1))?;
    while widths.iter().sum::<usize>() > room {
        *widths.iter_mut().max().filter(|widest| **widest > NARROWEST_COLUMN)? -= 1;
    }
    let row = |(at, row): (usize, &Vec<String>)| {
        let style = if at == 0 { theme.strong } else { Style::new() };
        let columns = row.iter().zip(&widths).map(|(cell, width)| (wrapped(cell, style, *width), *width));
        side_by_side(columns.collect(), &Span::styled(RULE, theme.border))
    };
    Some(rows.iter().enumerate().flat_map(row).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_paragraph_that_runs_right_to_left_is_set_against_the_right_edge() {
        let shown = copydesk_paper::Markup::default().show("המעבורת חזרה\n\nThe ferry", &mut Vec::new());
        let drawn: Vec<_> = rows(&shown, 0, &Theme::no_color(), 16).iter().map(Line::to_string).collect();
        assert_eq!(drawn, ["    המעבורת חזרה", "", "The ferry"]);
    }

    #[test]
    fn an_arabic_paragraph_may_open_with_a_latin_name_and_a_ligature_takes_two_cells() {
        let shown = copydesk_paper::Markup::default().show("Ra الانتظار", &mut Vec::new());
        assert_eq!(rows(&shown, 0, &Theme::no_color(), 16)[0].to_string(), "     Ra الانتظار");
    }
}
