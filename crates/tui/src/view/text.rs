//! Turns untrusted text into rows of the screen: made printable, then wrapped or clipped by its width in cells.

use copydesk_context::Table;
use copydesk_platform::text::{one_line, printable};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::wrap::{Lines, cells, clip, indent, wrap};
use crate::state::Theme;

pub fn clipped(text: &str, width: usize) -> String {
    clip(&one_line(&text[..text.floor_char_boundary(8 * width + 64)]), width)
}

/// Clipped, and filled out with spaces to exactly `width`.
pub fn padded(text: &str, width: usize) -> String {
    let text = clipped(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(cells(&text))))
}

/// Plain text, keeping its line breaks and indents.
pub fn wrapped(text: &str, style: Style, width: usize) -> Lines {
    printable(text).lines().flat_map(|line| hanging(&[Span::styled(line, style)], width)).collect()
}

pub fn table_lines(table: &Table, theme: &Theme, width: usize) -> Lines {
    let lines = table.lines(width);
    let headings = lines.len() - table.rows.len();
    let style = |row: usize| if row < headings { theme.accent } else { Style::new() };
    lines.into_iter().enumerate().map(|(row, text)| Line::styled(text, style(row))).collect()
}

/// Markdown, in the theme's colours and no others.
pub fn markdown(text: &str, theme: &Theme, width: usize) -> Lines {
    let text = printable(text);
    let restyle = |span: &Span, line: Style| {
        let style = line.patch(span.style);
        let plain = Style::new().add_modifier(style.add_modifier);
        // An entity such as `&#27;` has only now become a character.
        Span::styled(
            printable(&span.content),
            if style.fg.or(style.bg).is_some() { plain.patch(theme.link) } else { plain },
        )
    };
    let rows =
        |line: &Line| hanging(&line.spans.iter().map(|span| restyle(span, line.style)).collect::<Vec<_>>(), width);
    tui_markdown::from_str(&text).lines.iter().flat_map(rows).collect()
}

/// One line, wrapped so that its later rows keep its indent and hang under its bullet or number.
fn hanging(spans: &[Span], width: usize) -> Lines {
    let Some(first) = spans.first().filter(|_| spans.iter().any(|span| !span.content.trim().is_empty())) else {
        return vec![Line::default()];
    };
    let words = first.content.trim_start();
    let unnumbered = words.trim_start_matches(|c: char| c.is_ascii_digit()).strip_prefix(". ");
    let words = words.strip_prefix("- ").or(unnumbered).unwrap_or(words);
    let margin = &first.content[..first.content.len() - words.len()];
    let rest = [&[Span::styled(words, first.style)], &spans[1..]].concat();
    indent(Span::raw(margin.to_owned()), Span::raw(" ".repeat(cells(margin))), width, |width| wrap(&rest, width))
}

pub fn seconds(millis: u64) -> String {
    if millis < 1_000 { format!("{millis} ms") } else { format!("{:.1} s", millis as f64 / 1_000.0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rows(text: &str, width: usize) -> Vec<String> {
        wrapped(text, Style::new(), width).iter().map(Line::to_string).collect()
    }

    #[test]
    fn a_command_stays_whole_and_a_list_hangs() {
        assert_eq!(rows("then type /inspect", 12), ["then type", "/inspect"]);
        assert_eq!(rows("12. one two three", 12), ["12. one two", "    three"]);
        assert_eq!(rows("example.org/a/long/path", 14), ["example.org/a/", "long/path"]);
        assert_eq!(rows("a  b   c", 12), ["a b c"]);
    }

    #[test]
    fn punctuation_stays_with_a_styled_word() {
        let rows = |text| markdown(text, &Theme::no_color(), 12).iter().map(Line::to_string).collect::<Vec<_>>();
        assert_eq!(rows("see the **tide**, then"), ["see the", "tide, then"]);
        assert_eq!(rows("see it all (`tide`)"), ["see it all", "(tide)"]);
    }
}
