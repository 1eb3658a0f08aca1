//! Word wrapping and columns, measured in terminal cells as ratatui draws them, so that CJK and emoji never shift a border.

use copydesk_news::render::view::rows;
use ratatui::buffer::CellWidth;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use textwrap::WordSeparator;
use textwrap::core::Word;
use unicode_segmentation::UnicodeSegmentation;

pub type Lines = Vec<Line<'static>>;

/// What stands between two columns.
pub const RULE: &str = " │ ";
const GUTTER_CELLS: usize = 3;

pub fn cells(text: &str) -> usize {
    text.graphemes(true).map(|grapheme| usize::from(grapheme.cell_width())).sum()
}

/// Fills lines with styled text. A word is split only if no line could hold it.
pub fn wrap(spans: &[Span], width: usize) -> Lines {
    let mut filler = LineFiller::default();
    for (at, span) in spans.iter().enumerate() {
        let mut words = words(&span.content, width).peekable();
        while let Some(word) = words.next() {
            // What follows with no space between, such as the comma after a bold word, goes on the same line.
            if words.peek().is_none() && word.whitespace.is_empty() {
                filler.make_room(cells(word.word) + attached(&spans[at + 1..]), width);
            }
            if cells(word.word) <= width {
                filler.put(word.word, span.style, width);
            } else {
                for grapheme in word.word.graphemes(true) {
                    filler.put(if cells(grapheme) <= width { grapheme } else { "…" }, span.style, width);
                }
            }
            filler.space = (!word.whitespace.is_empty()).then_some(span.style);
        }
    }
    filler.lines
}

/// The cells up to the first space.
fn attached(spans: &[Span]) -> usize {
    let letters = spans.iter().flat_map(|span| span.content.chars());
    letters.take_while(|letter| letter.is_ascii_graphic() || "’”…".contains(*letter)).count()
}

/// Unicode lets a line break after any slash, which would split `/brief`. So ASCII that fits breaks only at spaces.
fn words(text: &str, width: usize) -> impl Iterator<Item = Word<'_>> {
    WordSeparator::AsciiSpace.find_words(text).flat_map(move |word| {
        if word.is_ascii() && word.len() <= width {
            return vec![word];
        }
        let mut parts: Vec<_> = WordSeparator::UnicodeBreakProperties.find_words(word.word).collect();
        parts.last_mut().into_iter().for_each(|last| last.whitespace = word.whitespace);
        parts
    })
}

#[derive(Default)]
struct LineFiller {
    lines: Lines,
    used: usize,
    /// A space that is printed only if more follows on its line.
    space: Option<Style>,
}

impl LineFiller {
    /// Ends the line if a word of this size would not fit on it, but would on the next.
    fn make_room(&mut self, size: usize, width: usize) {
        if self.space.is_some() && size <= width && self.used + 1 + size > width {
            self.used = width;
        }
    }

    fn put(&mut self, text: &str, style: Style, width: usize) {
        let space = self.space.take();
        let size = cells(text);
        let needed = self.used + usize::from(space.is_some()) + size;
        match self.lines.last_mut() {
            Some(line) if needed <= width => {
                for (text, style) in space.map(|style| (" ", style)).into_iter().chain([(text, style)]) {
                    match line.spans.last_mut() {
                        // Only ASCII is joined: other text could fuse with its neighbour into a wider glyph.
                        Some(last) if last.style == style && text.is_ascii() => last.content.to_mut().push_str(text),
                        _ => line.spans.push(Span::styled(text.to_owned(), style)),
                    }
                }
                self.used = needed;
            }
            _ => {
                self.lines.push(Span::styled(text.to_owned(), style).into());
                self.used = size;
            }
        }
    }
}

/// Indents `draw`'s lines, behind `first` and then `rest`. With no room, the margin goes.
pub fn indent(first: Span<'static>, rest: Span<'static>, width: usize, draw: impl FnOnce(usize) -> Lines) -> Lines {
    let margin = cells(&first.content);
    if width < margin + 4 {
        return draw(width);
    }
    let mut lines = draw(width - margin);
    for (line, margin) in lines.iter_mut().zip([first].into_iter().chain(std::iter::repeat(rest))) {
        line.spans.insert(0, margin);
    }
    lines
}

/// Sets lines against the right edge, for a script that runs right to left. The terminal puts the letters in order.
pub fn flush_right(mut lines: Lines, width: usize) -> Lines {
    for line in &mut lines {
        // `Line::width` counts an Arabic ligature as one cell, and it is drawn in two.
        line.spans.insert(0, " ".repeat(width.saturating_sub(cells(&line.to_string()))).into());
    }
    lines
}

/// One line of at most `width` cells, ending in an ellipsis if it was cut.
pub fn clip(text: &str, width: usize) -> String {
    if cells(text) <= width {
        return text.into();
    }
    let mut used = 0;
    let fits = |grapheme: &&str| {
        used += cells(grapheme);
        used < width
    };
    text.graphemes(true).take_while(fits).chain((width > 0).then_some("…")).collect()
}

/// How many columns of at least `least` cells fit.
pub fn across(width: usize, least: usize) -> usize {
    ((width + GUTTER_CELLS) / (least + GUTTER_CELLS)).max(1)
}

/// Widths for columns that fill `width`. Each gets `least`, and the rest goes where text is most crowded.
pub fn share(width: usize, weights: &[usize], least: usize) -> Vec<usize> {
    let room = width.saturating_sub(GUTTER_CELLS * weights.len().saturating_sub(1));
    let mut widths = vec![least.min(room / weights.len().max(1)); weights.len()];
    for _ in widths.iter().sum()..room {
        if let Some(index) = (0..widths.len()).max_by_key(|&index| weights[index] * 1000 / widths[index].max(1)) {
            widths[index] += 1;
        }
    }
    widths
}

/// Columns of the given widths, with `gutter` between them.
pub fn side_by_side(columns: Vec<(Lines, usize)>, gutter: &Span<'static>) -> Lines {
    let mut rows = vec![Line::default(); columns.iter().map(|(lines, _)| lines.len()).max().unwrap_or(0)];
    let last = columns.len().saturating_sub(1);
    for (index, (lines, width)) in columns.into_iter().enumerate() {
        for (row, line) in rows.iter_mut().zip(lines.into_iter().chain(std::iter::repeat(Line::default()))) {
            let used: usize = line.spans.iter().map(|span| cells(&span.content)).sum();
            row.spans.extend(line.spans);
            if index < last {
                row.spans.extend([Span::raw(" ".repeat(width.saturating_sub(used))), gutter.clone()]);
            }
        }
    }
    rows
}

/// Text that runs down one column and on into the next, where one line across would be too long to read.
pub fn flow(width: usize, rule: Style, draw: impl Fn(usize) -> Lines) -> Lines {
    for count in (2..=across(width, 46)).rev() {
        let column = (width - GUTTER_CELLS * (count - 1)) / count;
        let lines = draw(column);
        if lines.len() >= 3 * count {
            let columns = rows(&lines, lines.len().div_ceil(count));
            let columns = columns.into_iter().map(|lines| (lines.to_vec(), column)).collect();
            return side_by_side(columns, &Span::styled(RULE, rule));
        }
    }
    draw(width)
}
