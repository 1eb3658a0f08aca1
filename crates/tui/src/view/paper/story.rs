//! Renders one story or one panel, at any width.

use copydesk_news::render::view::{LinkView, PanelView, StoryView};
use copydesk_paper::{ElementKind, Placement};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use crate::state::{StoryMarks, Theme};
use crate::view::wrap::{Lines, RULE, across, cells, flow, flush_right, indent, share, side_by_side, wrap};

/// Renders stories in one theme, with the reader's marks.
pub struct StoryRenderer<'a> {
    pub theme: &'a Theme,
    pub marks: &'a StoryMarks,
}

impl StoryRenderer<'_> {
    /// With room, the quote and key points stand beside the summary.
    pub fn render(&self, item: &StoryView, width: usize) -> Lines {
        let rule = self.theme.border;
        let has_both = !item.paragraphs.is_empty() && (item.pull_quote.is_some() || !item.key_points.is_empty());
        self.with_heading(item, width, |width| {
            if !has_both || across(width, 44) == 1 {
                return flow(width, rule, |width| self.body(item, width));
            }
            let summary = |width| self.summary(item, width);
            let weights = [summary(44).len(), self.extras(item, 44).len()];
            let widths = share(width, &weights, 32);
            let columns = [flow(widths[0], rule, summary), self.extras(item, widths[1])];
            side_by_side(columns.into_iter().zip(widths).collect(), &Span::styled(RULE, rule))
        })
    }

    /// A story whose text keeps to one column, however wide.
    pub fn render_in_one_column(&self, item: &StoryView, width: usize) -> Lines {
        self.with_heading(item, width, |width| self.body(item, width))
    }

    fn with_heading(&self, item: &StoryView, width: usize, body: impl Fn(usize) -> Lines) -> Lines {
        let whole = |width| {
            [aligned(item, [self.headline(item, width), self.byline(item, width)].concat(), width), body(width)]
                .concat()
        };
        match item.placement {
            Placement::Sidebar => barred("░ ", self.theme.border, width, whole),
            _ => whole(width),
        }
    }

    fn headline(&self, item: &StoryView, width: usize) -> Lines {
        let style = match item.placement {
            _ if self.marks.selected.as_ref() == Some(&item.content_id) => self.theme.selected,
            _ if self.marks.read.contains(&item.content_id) => Style::new(),
            Placement::Lead => self.theme.accent,
            _ => self.theme.strong,
        };
        let badge = item.badge.iter().map(|badge| Span::styled(format!("{} ", badge.to_uppercase()), self.theme.bad));
        wrap(&badge.chain([Span::styled(&item.title, style)]).collect::<Vec<_>>(), width)
    }

    fn byline(&self, item: &StoryView, width: usize) -> Lines {
        let star = self.marks.starred.contains(&item.content_id).then(|| Span::styled("★ ", self.theme.warn));
        let read = self.marks.read.contains(&item.content_id).then(|| Span::styled("✓ ", self.theme.good));
        let parts: Vec<_> = item.byline.iter().chain(&item.date).map(String::as_str).collect();
        let text = parts.join(" · ");
        // The reading time isn't worth a second row. Room is kept for the marks, so that setting one moves nothing.
        let longer =
            item.length.as_ref().map(|length| format!("{text} · {length}")).filter(|it| cells(it) + 4 <= width);
        let text = Span::styled(longer.unwrap_or(text), self.theme.faint);
        wrap(&star.into_iter().chain(read).chain([text]).collect::<Vec<_>>(), width)
    }

    fn body(&self, item: &StoryView, width: usize) -> Lines {
        [self.summary(item, width), self.extras(item, width)].concat()
    }

    fn summary(&self, item: &StoryView, width: usize) -> Lines {
        let note = text(item.note.unwrap_or_default(), self.theme.faint.patch(self.theme.quote), width);
        [aligned(item, paragraphs(&item.paragraphs, Style::new(), width), width), note].concat()
    }

    fn extras(&self, item: &StoryView, width: usize) -> Lines {
        let theme = self.theme;
        let mut lines = Lines::new();
        if let Some(quote) = &item.pull_quote {
            lines.extend(barred("┃ ", theme.accent, width, |width| {
                aligned(item, text(quote, theme.quote, width), width)
            }));
        }
        let points = item.key_points.iter().flat_map(|point| self.bullet(&[Span::raw(point)], width));
        lines.extend(aligned(item, points.collect(), width));
        for group in &item.references {
            let links: Vec<_> = group.links.iter().map(|link| link.text.as_str()).collect();
            let label = Span::styled(format!("{}: ", group.label), theme.faint);
            lines.extend(wrap(&[label, Span::raw(links.join("; "))], width));
        }
        let tags = item.tags.iter().map(|tag| Span::styled(format!("#{tag} "), theme.faint));
        let discussion = item.discussion.iter().map(|_| Span::styled("discussion", theme.link));
        lines.extend(wrap(&tags.chain(discussion).collect::<Vec<_>>(), width));
        lines
    }

    pub fn panel(&self, panel: &PanelView, width: usize) -> Lines {
        let theme = self.theme;
        let label = Span::styled(format!("{} ", panel.label.to_uppercase()), theme.accent);
        let heading = [label, Span::styled(panel.title.as_deref().unwrap_or_default(), theme.strong)];
        let body = |width| {
            let mut lines = match panel.kind {
                ElementKind::StatsCallout => {
                    panel.paragraphs.iter().flat_map(|figure| self.figure(figure, width)).collect()
                }
                ElementKind::EditorsNote => paragraphs(&panel.paragraphs, theme.quote, width),
                _ => paragraphs(&panel.paragraphs, Style::new(), width),
            };
            lines.extend(panel.links.iter().flat_map(|link| self.link(link, width)));
            lines
        };
        barred("▌ ", theme.border, width, |width| [wrap(&heading, width), flow(width, theme.border, body)].concat())
    }

    fn figure(&self, line: &str, width: usize) -> Lines {
        let style = |word: &str| if word.contains(char::is_numeric) { self.theme.strong } else { Style::new() };
        self.bullet(&line.split_inclusive(' ').map(|word| Span::styled(word, style(word))).collect::<Vec<_>>(), width)
    }

    fn link(&self, link: &LinkView, width: usize) -> Lines {
        let outlet = link.outlet.iter().map(|outlet| Span::styled(format!("({outlet})"), self.theme.faint));
        let title: Vec<_> = [Span::raw(format!("{} ", link.text))].into_iter().chain(outlet).collect();
        let address = |width| text(link.url.as_deref().unwrap_or_default(), self.theme.link, width);
        [self.bullet(&title, width), barred("  ", Style::new(), width, address)].concat()
    }

    pub fn bullet(&self, spans: &[Span], width: usize) -> Lines {
        indent(Span::styled("• ", self.theme.accent), Span::raw("  "), width, |width| wrap(spans, width))
    }
}

pub fn text(text: &str, style: Style, width: usize) -> Lines {
    wrap(&[Span::styled(text, style)], width)
}

fn aligned(item: &StoryView, lines: Lines, width: usize) -> Lines {
    if item.direction == "rtl" { flush_right(lines, width) } else { lines }
}

fn paragraphs(all: &[String], style: Style, width: usize) -> Lines {
    all.iter().map(|paragraph| text(paragraph, style, width)).collect::<Vec<_>>().join(&Line::default())
}

fn barred(bar: &'static str, style: Style, width: usize, draw: impl FnOnce(usize) -> Lines) -> Lines {
    indent(Span::styled(bar, style), Span::styled(bar, style), width, draw)
}
