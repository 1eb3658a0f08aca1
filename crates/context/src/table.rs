//! A table of figures with a row for each run. The command line, the app and the handout all print the same ones.

use serde::Serialize;

/// A name is cut to make room for the figures, but never to less than this.
const SHORTEST_NAME: usize = 9;

/// Column headings, and each row's name and cells.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Table {
    pub headings: Vec<&'static str>,
    pub rows: Vec<(String, Vec<String>)>,
}

impl Table {
    /// The headings, then each row, in aligned columns that fit `width` if they can. Where columns would stand a single
    /// space apart, a heading of several words takes two lines, so that it can be told from its neighbours.
    pub fn lines(&self, width: usize) -> Vec<String> {
        let (lines, gap) = self.aligned(std::slice::from_ref(&self.headings), width);
        let (upper, lower): (Vec<_>, Vec<_>) =
            self.headings.iter().map(|heading| heading.rsplit_once(' ').unwrap_or(("", heading))).unzip();
        if gap > 1 || upper.concat().is_empty() { lines } else { self.aligned(&[upper, lower], width).0 }
    }

    /// The lines, and the gap that there was room for between columns.
    fn aligned(&self, headings: &[Vec<&str>], width: usize) -> (Vec<String>, usize) {
        let body = self.rows.iter().map(|(name, cells)| (name.as_str(), cells.iter().map(String::as_str).collect()));
        let rows: Vec<_> = headings.iter().map(|line| ("", line.clone())).chain(body).collect();
        let widest = |column: usize| {
            rows.iter().filter_map(|(_, cells)| Some(cells.get(column)?.chars().count())).max().unwrap_or(0)
        };
        let widths: Vec<_> = (0..self.headings.len()).map(widest).collect();
        let name_width = rows.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let room = width.saturating_sub(widths.iter().sum());
        let gap = (room.saturating_sub(name_width) / widths.len().max(1)).clamp(1, 3);
        let name_width = name_width.min(room.saturating_sub(gap * widths.len()).max(SHORTEST_NAME));
        let line = |(name, cells): &(&str, Vec<&str>)| {
            let cells = cells.iter().zip(&widths).map(|(cell, width)| format!("{cell:>0$}", width + gap));
            format!("{name:<name_width$.name_width$}{}", cells.collect::<String>())
        };
        (rows.iter().map(line).collect(), gap)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_table_closes_its_gaps_and_then_cuts_names_but_never_figures() {
        let rows = vec![("a rather long name".into(), vec!["1,000,000".into(), "7".into()])];
        let table = Table { headings: vec!["in", "out"], rows };
        assert_eq!(table.lines(80)[1], "a rather long name   1,000,000     7");
        assert_eq!(table.lines(32)[1], "a rather long name 1,000,000   7");
        assert_eq!(table.lines(5), ["                 in out", "a rather  1,000,000   7"]);
    }

    #[test]
    fn crowded_headings_take_two_lines() {
        let rows = vec![("mine".into(), vec!["5".into(), "0".into()])];
        let table = Table { headings: vec!["stories", "habits broken"], rows };
        assert_eq!(table.lines(80)[0], "       stories   habits broken");
        assert_eq!(table.lines(26), ["                 habits", "       stories   broken", "mine         5        0"]);
    }
}
