//! The comparison screen. At 80x24, its first page answers "didn't you just move the tokens?", "doesn't caching make
//! this moot?" and "is the paper as good?".

use copydesk_context::{Table, UsageTotals, cache_figures, caveats, figures};
use copydesk_paper::{Difference, Race, RaceRun};
use copydesk_platform::percent::signed_change;
use copydesk_platform::text::thousands;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::border::Border;
use super::columns::{Group, columns};
use super::fork::beside_original;
use super::gauge::{Segment, bar, by_cache, by_caller, by_kind, legend, requests_by_cache, requests_by_kind};
use super::text::{clipped, padded, table_lines, wrapped};
use super::wrap::{Lines, RULE, across, cells, indent, side_by_side};
use crate::state::{App, COMPARISON_PAGES, Screen, Theme};

/// The fewest rows in which the growth chart is worth adding to another page.
const CHART_ROWS: usize = 10;
/// The narrowest column of headlines.
const HEADLINE_CELLS: usize = 34;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let border = Border::of_screen(app);
    let Screen::Comparison { page, scroll } = &mut app.screen else { return };
    let Some(comparison) = &app.comparison else { return };
    let race = Race::of(comparison.runs.iter().map(|(session_config, player)| (session_config.label(), &player.trace)))
        .judged_by(comparison.job.as_ref());
    let inner = border.inner(area);
    let pages = Pages { race: &race, theme: &app.theme, width: inner.width.into(), height: inner.height.into() };

    let mut lines = pages.text(&comparison.failure, app.theme.bad);
    lines.extend(match page {
        0 if comparison.is_fork => beside_original(&race, pages.theme, pages.width),
        0 => pages.totals(),
        1 => pages.growth(),
        2 => pages.cache(),
        _ if race.job.is_some() => pages.answers(),
        _ => pages.papers(),
    });
    let name = |(index, name): (usize, &str)| if index == *page { format!("[{name}]") } else { name.into() };
    let names = COMPARISON_PAGES.map(|name| if name == "Papers" && race.job.is_some() { "Answers" } else { name });
    let names = names.into_iter().enumerate().map(name).collect::<Vec<_>>().join(" ");
    let title = match &comparison.working {
        Some(word) => format!("Comparing: {word}…"),
        None if comparison.is_fork => "A run and its fork".into(),
        None if comparison.is_stale => "Out of date: r runs it again".into(),
        None if race.job.is_some() => "One task; r asks for another".into(),
        None => "One job, the same stories".into(),
    };
    border.scrolled(frame, area, (&title, &names), scroll, &lines);
}

/// Lays out each page of a race for the room that there is.
struct Pages<'a> {
    race: &'a Race<'a>,
    theme: &'a Theme,
    width: usize,
    height: usize,
}

impl Pages<'_> {
    fn totals(&self) -> Lines {
        let theme = self.theme;
        let failures = self.race.runs.iter().filter_map(|run| Some(format!("{}: {}", run.name, run.failure.as_ref()?)));
        let blocks = vec![
            self.bars("PEAK CONTEXT", "the most that the main agent held", |totals| by_kind(totals.peak(), theme)),
            self.bars("TOTAL INPUT", "every token sent to any model", |totals| by_caller(totals, theme)),
            self.table(&self.race.delivered()),
            [self.text(self.race.findings(), theme.strong), self.text(failures, theme.bad)].concat(),
        ];
        let mut lines = self.spaced(blocks);
        // The notes are on other pages too, so they are left out where they would only add a scroll arrow.
        let notes = self.text(self.race.notes(), theme.faint);
        if lines.len() + notes.len() <= self.height {
            lines.extend(notes);
        }
        let spare = self.height.saturating_sub(lines.len() + 1);
        if spare >= CHART_ROWS {
            lines.push(Line::default());
            lines.extend(self.growth_chart(spare));
        }
        lines
    }

    fn growth(&self) -> Lines {
        let figures = self.table(&figures(&self.race.usage()));
        // A small run's columns need every row to show their parts, so where rows are few the table is scrolled to.
        if self.height <= figures.len() + CHART_ROWS + 3 {
            return [self.growth_chart(self.height), figures].concat();
        }
        self.above(figures, |rows| self.growth_chart(rows))
    }

    fn growth_chart(&self, rows: usize) -> Lines {
        let key = by_kind(Default::default(), self.theme);
        let heading = self.heading("EACH REQUEST", "the main agent's context, on one scale", &key);
        self.chart(heading, rows, |totals| requests_by_kind(totals, self.theme))
    }

    fn cache(&self) -> Lines {
        let usage = self.race.usage();
        let mut figures = self.table(&cache_figures(&usage));
        let room = self.height.saturating_sub(figures.len() + CHART_ROWS + 2).max(1);
        figures.extend(self.text(caveats(&usage).into_iter().take(room), self.theme.faint));
        let heading = self.heading("EACH REQUEST", "a repeated beginning is cheaper", &by_cache(0, 0, self.theme));
        self.above(figures, |rows| self.chart(heading, rows, |totals| requests_by_cache(totals, self.theme)))
    }

    /// A chart in whatever rows `figures` leave, with those under it.
    fn above(&self, figures: Lines, chart: impl FnOnce(usize) -> Lines) -> Lines {
        let gap = usize::from(self.height >= figures.len() + CHART_ROWS + 2);
        let rows = self.height.saturating_sub(figures.len() + gap).max(CHART_ROWS - 2);
        [chart(rows), vec![Line::default(); gap], figures].concat()
    }

    fn chart(&self, heading: Line<'static>, rows: usize, split: impl Fn(&UsageTotals) -> Vec<Vec<Segment>>) -> Lines {
        let groups: Vec<Group> =
            self.race.runs.iter().map(|run| (run.name.clone(), split(&run.trace.totals))).collect();
        [vec![heading], columns(&groups, self.width, rows.saturating_sub(1), self.theme)].concat()
    }

    /// A bar for each run, on one scale.
    fn bars(&self, name: &'static str, meaning: &'static str, split: impl Fn(&UsageTotals) -> Vec<Segment>) -> Lines {
        let theme = self.theme;
        let total = |run: &RaceRun| split(&run.trace.totals).iter().map(|segment| segment.tokens).sum::<u32>();
        let scale = self.race.runs.iter().map(total).max().unwrap_or(0);
        let names = self.race.runs.iter().map(|run| cells(&run.name)).max().unwrap_or(0).min(self.width / 4) + 1;
        let mut lines = vec![self.heading(name, meaning, &split(&UsageTotals::default()))];
        for run in &self.race.runs {
            let mut line = Line::from(Span::styled(padded(&run.name, names - 1) + " ", theme.strong));
            line.extend(bar(&split(&run.trace.totals), scale, self.width.saturating_sub(names + 15)));
            line.extend((total(run) > 0).then(|| Span::styled(format!(" {}", thousands(total(run))), theme.strong)));
            line.extend(run.failure.as_ref().map(|_| Span::styled(" failed", theme.bad)));
            line.extend(self.race.baseline_for(run).map(total).map(|base| {
                let style = if total(run) <= base { theme.good } else { theme.bad };
                Span::styled(format!(" {}", signed_change(base.into(), total(run).into())), style)
            }));
            lines.push(line);
        }
        lines
    }

    /// Each run's headlines, marked against the baseline's, and what is wrong with its paper.
    fn papers(&self) -> Lines {
        let theme = self.theme;
        let runs = &self.race.runs;
        let bands = runs.len().div_ceil(across(self.width, HEADLINE_CELLS)).max(1);
        let across = runs.len().div_ceil(bands).max(1);
        let width = ((self.width + cells(RULE)) / across).saturating_sub(cells(RULE)).max(1);
        let marked = |mark: &'static str, style: Style, text: &str| {
            indent(Span::styled(mark, style), Span::raw("  "), width, |width| match self.height >= 30 * bands {
                true => wrapped(text, style, width),
                false => vec![Span::styled(clipped(text, width), style).into()],
            })
        };
        let paper = |run: &RaceRun| {
            let mut lines = vec![Line::from(Span::styled(padded(&run.name, width), theme.selected))];
            lines.extend(self.race.headlines(run).iter().flat_map(|(difference, title)| match difference {
                Difference::Shared => marked("  ", Style::new(), title),
                Difference::Added => marked("+ ", theme.good, title),
                Difference::Dropped => marked("- ", theme.faint, title),
            }));
            let problems = run.quality.iter().flat_map(|quality| quality.shortcomings()).chain(run.failure.clone());
            lines.extend(problems.flat_map(|problem| marked("! ", theme.warn, &problem)));
            (lines, width)
        };
        let band = |runs: &[RaceRun]| side_by_side(runs.iter().map(paper).collect(), &Span::styled(RULE, theme.border));
        let key = self
            .race
            .baseline()
            .map(|baseline| format!("Against {}: + is added, - is dropped, ! is a shortcoming", baseline.name));
        [self.text(key, theme.strong), runs.chunks(across).flat_map(band).collect()].concat()
    }

    /// The task, and each run's answer or failure.
    fn answers(&self) -> Lines {
        let task = self.text(self.race.job.iter().flat_map(|job| &job.task), self.theme.strong);
        let answer = |run: &RaceRun| {
            let name = vec![Line::styled(padded(&run.name, self.width), self.theme.selected)];
            let said = self.text(run.answer.iter().flat_map(|answer| answer.lines()), Style::new());
            [name, said, self.text(&run.failure, self.theme.bad)].concat()
        };
        self.spaced([task].into_iter().chain(self.race.runs.iter().map(answer)).collect())
    }

    /// A title and its chart's legend on one row, with the title's meaning between them if that fits.
    fn heading(&self, name: &'static str, meaning: &'static str, key: &[Segment]) -> Line<'static> {
        let key = legend(key, usize::MAX, |_| Some(String::new())).pop().unwrap_or_default();
        let mut line = Line::from(Span::styled(format!("{name}  "), self.theme.accent));
        if line.width() + cells(meaning) + 2 + key.width() <= self.width {
            line.push_span(format!("{meaning}  "));
        }
        line.extend(key.spans);
        line
    }

    fn table(&self, table: &Table) -> Lines {
        table_lines(table, self.theme, self.width)
    }

    fn text(&self, paragraphs: impl IntoIterator<Item = impl AsRef<str>>, style: Style) -> Lines {
        paragraphs.into_iter().flat_map(|text| wrapped(text.as_ref(), style, self.width)).collect()
    }

    /// The blocks, with a blank row between them if there is room for that.
    fn spaced(&self, blocks: Vec<Lines>) -> Lines {
        let rows = blocks.iter().map(|block| block.len() + 1).sum::<usize>();
        if rows <= self.height + 1 { blocks.join(&Line::default()) } else { blocks.concat() }
    }
}
