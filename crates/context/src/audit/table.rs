//! A table of the audit. The command, the app's screen and the handout all show the same ones.

use copydesk_platform::text::one_line;
use serde::Serialize;

use super::what_if::Off;

/// A name in the first column, and figures in the rest.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Table {
    pub heading: Vec<String>,
    pub rows: Vec<Row>,
    /// A sentence to stand under it.
    pub remark: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Row {
    pub cells: Vec<String>,
    /// It is a part of the row above.
    pub is_inner: bool,
    pub is_off: bool,
    /// What switching it off means, and the node that shows it.
    #[serde(skip)]
    pub switches: Vec<Off>,
    #[serde(skip)]
    pub node: Option<usize>,
}

impl Row {
    pub(super) fn of(cells: impl IntoIterator<Item = String>) -> Self {
        Self { cells: cells.into_iter().map(|cell| one_line(&cell)).collect(), ..Self::default() }
    }
}

impl Table {
    pub(super) fn new(heading: &[&str], rows: Vec<Row>) -> Self {
        Self { heading: heading.iter().map(|name| one_line(name)).collect(), rows, remark: None }
    }

    /// The heading and then each row, in aligned columns. A name is cut so that the figures fit in `width`.
    pub fn lines(&self, width: usize) -> Vec<String> {
        let all = || [&self.heading].into_iter().chain(self.rows.iter().map(|row| &row.cells));
        let widest = |column: usize| all().filter_map(|cells| Some(cells.get(column)?.chars().count())).max();
        let widths: Vec<_> = (1..self.heading.len()).map(|column| widest(column).unwrap_or(0) + 2).collect();
        let room = width.saturating_sub(widths.iter().sum()).max(16);
        let line = |margin: &str, cells: &[String]| {
            let name = fitted(format!("{margin}{}", cells[0]), room);
            let figures = cells[1..].iter().zip(&widths).map(|(cell, width)| format!("{cell:>width$}"));
            format!("{name:<room$}{}", figures.collect::<String>()).trim_end().to_owned()
        };
        let margin =
            |row: &Row| format!("{}{}", if row.is_inner { "  " } else { "" }, if row.is_off { "[off] " } else { "" });
        let mut heading = self.heading.clone();
        heading[0] = heading[0].to_uppercase();
        [line("", &heading)].into_iter().chain(self.rows.iter().map(|row| line(&margin(row), &row.cells))).collect()
    }
}

/// A remark in brackets goes whole, if only a few letters of it would be left.
fn fitted(name: String, room: usize) -> String {
    if name.chars().count() <= room {
        return name;
    }
    // Files differ most at the end of their paths.
    if !name.contains(' ') && name.contains(".json") {
        return format!("…{}", name.chars().skip(name.chars().count() + 1 - room).collect::<String>());
    }
    let cut: String = name.chars().take(room - 1).collect();
    match cut.split_once(" (") {
        Some((before, remark)) if remark.chars().count() < 6 => before.into(),
        _ => cut.trim_end().to_owned() + "…",
    }
}

pub fn dollars(cost: Option<f64>) -> String {
    match cost {
        None => "unknown".into(),
        Some(cost) if cost >= 1.0 => format!("${cost:.2}"),
        Some(cost) if cost > 0.0 && cost < 0.000_05 => "<$0.0001".into(),
        Some(cost) => format!("${cost:.4}"),
    }
}
