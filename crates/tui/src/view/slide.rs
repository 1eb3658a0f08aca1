//! Lays out a lesson's slide. Slides are written for 80x24. On a large terminal one also gets its title in large
//! letters, longer bars and more space between its items, and stands in the middle.

use copydesk_lesson::StepView;
use copydesk_platform::text::printable;
use font8x8::legacy::BASIC_LEGACY;
use ratatui::layout::Size;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::text::{markdown, wrapped};
use super::wrap::{Lines, cells};
use crate::state::Theme;

/// On a wide screen, lines of prose stop here.
pub const LONGEST_LINE: usize = 100;
/// From this size on, a slide is enlarged.
const LARGE: Size = Size::new(110, 24);
/// A large letter is 8 dots square, at four dots to a cell.
const LETTER_CELLS: usize = 4;
/// Indexed by a cell's dots: 1 and 2 are the upper left and right, 4 and 8 the lower.
const QUADRANTS: [char; 16] = [' ', '▘', '▝', '▀', '▖', '▌', '▞', '▛', '▗', '▚', '▐', '▜', '▄', '▙', '▟', '█'];
const BAR: char = '█';

const CONNECT: &str = "To run this step, connect a model: press `q`, then `/model`, then `/teach`.";

/// The slide, placed in `room`. It may be longer than that.
pub fn placed(title: &str, page: &StepView, theme: &Theme, room: Size) -> Lines {
    let width = usize::from(room.width).max(1);
    let mut lines = body(page, theme, width.min(LONGEST_LINE));
    if room.width >= LARGE.width && room.height >= LARGE.height {
        let heading = [large_letters(title, theme, width), vec![Line::default(); 2]].concat();
        let spare = usize::from(room.height).saturating_sub(lines.len());
        let heading = if heading.len() <= spare { heading } else { Lines::new() };
        let rows = usize::from(room.height) - heading.len();
        lines = [heading, centred(enlarged(page, lines, theme, width, rows), width)].concat();
    }
    in_the_middle(lines, room)
}

/// The body, as large as `width` and `rows` allow. A terminal has one size of letter, so the text gets longer bars and
/// more space, in a frame that stands for the slide's edges.
fn enlarged(page: &StepView, mut lines: Lines, theme: &Theme, width: usize, rows: usize) -> Lines {
    let inside = width * 5 / 6;
    lengthen_bars(&mut lines, inside - 4);
    let lines = centred(spread(lines.clone(), rows.saturating_sub(lines.len() + 4)), inside);
    if lines.len() + 4 > rows || !page.slide.title.is_empty() {
        return lines;
    }
    let mut lines = in_the_middle(lines, Size::new(inside as u16, rows as u16 - 2));
    lines.resize(rows - 2, Line::default());
    let edge = |left: &str, right: &str| Line::styled(format!("{left}{}{right}", "─".repeat(inside)), theme.border);
    let framed = lines.into_iter().map(|line| {
        let rest = Span::raw(" ".repeat(inside.saturating_sub(line.width())));
        let side = || Span::styled("│", theme.border);
        Line::from_iter([side()].into_iter().chain(line.spans).chain([rest, side()]))
    });
    [edge("╭", "╮")].into_iter().chain(framed).chain([edge("╰", "╯")]).collect()
}

/// What stands in for a slide until its runs have ended. Their trace could give a question away.
pub fn waiting(title: &str, theme: &Theme, room: Size) -> Lines {
    let width = usize::from(room.width).max(1);
    in_the_middle(large_letters(title, theme, width), room)
}

/// The slide's own text, with no enlargement.
pub fn body(page: &StepView, theme: &Theme, width: usize) -> Lines {
    let code = |line: &str| match cells(line) <= width {
        true if line.trim_start().starts_with("//") => vec![Line::from(Span::styled(line.to_owned(), theme.faint))],
        true => vec![Line::raw(line.to_owned())],
        false => wrapped(line, Style::new(), width),
    };
    let piece = |(index, text): (usize, &str)| -> Lines {
        if index % 2 == 0 { markdown(text, theme, width) } else { printable(text).lines().flat_map(code).collect() }
    };
    let pieces =
        page.slide.pieces.iter().map(String::as_str).enumerate().chain(page.lacks_model.then_some((0, CONNECT)));
    pieces.map(piece).filter(|lines| !lines.is_empty()).collect::<Vec<_>>().join(&Line::default())
}

pub fn in_the_middle(lines: Lines, room: Size) -> Lines {
    [vec![Line::default(); usize::from(room.height).saturating_sub(lines.len()) / 2], lines].concat()
}

/// Centred text in letters four rows high. The font has only ASCII, so any other title is in ordinary letters.
pub fn large_letters(text: &str, theme: &Theme, width: usize) -> Lines {
    if !text.is_ascii() {
        return centred(wrapped(text, theme.accent, width), width);
    }
    let row = |text: &str, row: usize| {
        let letter = |letter: u8| {
            let [upper, lower] = [0, 1].map(|half| BASIC_LEGACY[usize::from(letter)][2 * row + half]);
            let dots = move |cell: usize| ((upper >> (2 * cell)) & 3) | (((lower >> (2 * cell)) & 3) << 2);
            (0..LETTER_CELLS).map(move |cell| QUADRANTS[usize::from(dots(cell))])
        };
        Line::from(Span::styled(text.bytes().flat_map(letter).collect::<String>(), theme.accent))
    };
    let lines = textwrap::wrap(text, (width / LETTER_CELLS).max(1));
    lines.iter().flat_map(|line| centred((0..LETTER_CELLS).map(|index| row(line, index)).collect(), width)).collect()
}

/// Multiplies every bar that ends a line by the same whole number, the largest that fits.
fn lengthen_bars(lines: &mut Lines, width: usize) {
    let bar = |line: &Line| line.to_string().chars().rev().take_while(|letter| *letter == BAR).count();
    let extra = lines.iter().filter_map(|line| width.saturating_sub(line.width()).checked_div(bar(line))).min();
    for line in lines {
        line.push_span(BAR.to_string().repeat(bar(line) * extra.unwrap_or(0).min(2)));
    }
}

/// A blank row before each bar and list item, if there are rows enough for them all.
fn spread(lines: Lines, spare: usize) -> Lines {
    let is_item = |line: &Line| {
        let text = line.to_string();
        text.ends_with(BAR)
            || text.starts_with("- ")
            || text.split_once(". ").is_some_and(|(n, _)| n.parse::<u8>().is_ok())
    };
    let mut spread = Lines::new();
    for line in &lines {
        let follows_text = spread.last().is_some_and(|last| last.width() > 0);
        spread.extend((follows_text && is_item(line)).then(Line::default));
        spread.push(line.clone());
    }
    if spread.len() <= lines.len() + spare { spread } else { lines }
}

/// Moves the lines as one block, so that a diagram keeps its shape.
pub fn centred(mut lines: Lines, width: usize) -> Lines {
    let margin = width.saturating_sub(lines.iter().map(Line::width).max().unwrap_or(0)) / 2;
    lines.iter_mut().for_each(|line| line.spans.insert(0, Span::raw(" ".repeat(margin))));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn longer_bars_keep_their_proportions_and_fit() {
        let mut lines = ["a ██", "b ████████", "no bar"].map(Line::raw).to_vec();
        lengthen_bars(&mut lines, 20);
        assert_eq!(lines.iter().map(Line::width).collect::<Vec<_>>(), [6, 18, 6]);
    }
}
