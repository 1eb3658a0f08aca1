//! Horizontal bars and their legends. Each kind has its own colour or, where there is none, its own pattern.

use copydesk_context::{TokenBreakdown, UsageTotals};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::wrap::{Lines, cells};
use crate::state::Theme;

const SOLID: &str = "█";
pub const SQUARE: &str = "■";

/// One stretch of a stacked bar.
pub struct Segment {
    pub name: &'static str,
    pub tokens: u32,
    pub glyph: &'static str,
    pub style: Style,
}

impl Segment {
    fn new(name: &'static str, tokens: u32, pattern: &'static str, kind: usize, theme: &Theme) -> Self {
        Self { name, tokens, glyph: if theme.has_patterns { pattern } else { SOLID }, style: theme.parts[kind] }
    }

    /// In colour, `solid` stands in for its glyph: one that stops short of the cell's edges keeps neighbours apart.
    pub fn drawn_as(&self, solid: &'static str) -> &'static str {
        if self.style.fg.is_some() { solid } else { self.glyph }
    }
}

pub fn by_kind(parts: TokenBreakdown, theme: &Theme) -> Vec<Segment> {
    let segment = |(at, (name, tokens))| Segment::new(name, tokens, ["▚", "░", "▓", "▒", SOLID][at], at, theme);
    parts.named().into_iter().enumerate().map(segment).collect()
}

pub fn by_caller(totals: &UsageTotals, theme: &Theme) -> Vec<Segment> {
    let callers = [
        ("agent", totals.agent, SOLID, 3),
        ("sampling", totals.sampling, "▒", 0),
        ("sub-agents", totals.review, "░", 1),
    ];
    callers.map(|(name, total, pattern, kind)| Segment::new(name, total.input, pattern, kind, theme)).into()
}

pub fn by_cache(cached: u32, fresh: u32, theme: &Theme) -> Vec<Segment> {
    vec![Segment::new("cached", cached, "░", 1, theme), Segment::new("fresh", fresh, SOLID, 4, theme)]
}

pub fn requests_by_kind(totals: &UsageTotals, theme: &Theme) -> Vec<Vec<Segment>> {
    totals.requests.iter().map(|parts| by_kind(*parts, theme)).collect()
}

pub fn requests_by_cache(totals: &UsageTotals, theme: &Theme) -> Vec<Vec<Segment>> {
    totals.cached_and_fresh().map(|(cached, fresh)| by_cache(cached, fresh, theme)).collect()
}

/// A bar on which `width` cells stand for `scale` tokens. Anything at all gets a cell.
pub fn bar(segments: &[Segment], scale: u32, width: usize) -> Vec<Span<'static>> {
    let total: u32 = segments.iter().map(|segment| segment.tokens).sum();
    let length = (f64::from(total) / f64::from(scale.max(1)) * width as f64)
        .round()
        .max(f64::from(total.min(1)))
        .min(width as f64);
    let mut seen = 0;
    let mut drawn = 0;
    let span = |segment: &Segment| {
        seen += segment.tokens;
        let end = (f64::from(seen) / f64::from(total.max(1)) * length).round() as usize;
        Span::styled(segment.drawn_as("▆").repeat(end - std::mem::replace(&mut drawn, end)), segment.style)
    };
    segments.iter().map(span).collect()
}

/// The glyph and name of each segment, with `figure` after it, on as few rows as `width` allows.
pub fn legend(segments: &[Segment], width: usize, figure: impl Fn(&Segment) -> Option<String>) -> Lines {
    let mut lines: Lines = Vec::new();
    for segment in segments {
        let Some(figure) = figure(segment) else { continue };
        let words = format!(" {} {figure}", segment.name).trim_end().to_owned();
        match lines.last_mut() {
            Some(line) if line.width() + 2 + cells(&words) <= width => line.push_span(" "),
            _ => lines.push(Line::default()),
        }
        lines.last_mut().into_iter().for_each(|line| {
            line.extend([Span::styled(segment.drawn_as(SQUARE), segment.style), Span::raw(words.clone())])
        });
    }
    lines
}

pub fn progress(share: f64, width: usize) -> String {
    let done = ((share * width as f64).round() as usize).min(width);
    "█".repeat(done) + &"░".repeat(width - done)
}
