//! The reader screen: the topmost page at full width, under any notices.

mod blocks;
mod lists;
mod story;

use std::ops::Range;

use copydesk_context::{NodeStatus, TraceState};
use copydesk_paper::Edition;
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Scrollbar, ScrollbarOrientation, ScrollbarState};

use super::paper::lay_out;
use super::text::{clipped, wrapped};
use super::wrap::{Lines, indent};
use crate::state::{App, PageContent, ReaderPage, ReaderRows, ReaderState, StoryMarks, Theme};

/// The longest line of running text, with its margin.
const MAX_LINE_WIDTH: usize = 84;

pub fn draw(frame: &mut Frame, area: Rect, app: &mut App) {
    let inner = area.inner(Margin::new(u16::from(area.width >= 30) + u16::from(area.width >= 100), 0));
    let mut notices = notices(app, inner.width.into());
    notices.truncate(usize::from(inner.height / 2));
    let [above, below] = Layout::vertical([Length(notices.len() as u16), Fill(1)]).areas(inner);
    frame.render_widget(Paragraph::new(notices), above);

    let theme = app.theme;
    let trace = &app.tabs[app.current].player.trace;
    let reader = &mut app.reader;
    let selected = reader.page().story().map(|article| article.content_id.clone());
    let marks = StoryMarks { selected, ..reader.marks.clone() };
    let page = reader.page_mut();
    let wanted = (usize::from(below.width), theme, marks, page.cursor);
    if page.rows.made_for.as_ref() != Some(&wanted) || matches!(page.content, PageContent::Chat { .. }) {
        let (lines, item_rows) = lay_out_page(page, trace, &theme, &wanted.2, wanted.0);
        // A new width moves every story.
        page.moved |= page.rows.made_for.as_ref().is_some_and(|(width, ..)| *width != wanted.0);
        page.rows = ReaderRows { made_for: Some(wanted), lines, item_rows };
    }

    let rows = page.rows.lines.len();
    let height = usize::from(below.height);
    if let (true, Some(place)) = (std::mem::take(&mut page.moved), page.rows.item_rows.get(page.cursor)) {
        // The row above a story may be its section's heading, and the masthead belongs with the first.
        page.scroll.reveal(if page.cursor == 0 { 0 } else { place.start.saturating_sub(1) }, height);
        page.scroll.reveal(place.end.saturating_sub(1), height);
        page.scroll.reveal(place.start, height);
    }
    page.shown = page.scroll.window(rows, height);
    frame.render_widget(Paragraph::new(page.rows.lines[page.shown.clone()].to_vec()), below);
    if rows > height && inner.width < area.width && !below.is_empty() {
        let bar = Scrollbar::new(ScrollbarOrientation::VerticalRight).begin_symbol(None).end_symbol(None);
        let mut state =
            ScrollbarState::new(rows - height + 1).position(page.shown.start).viewport_content_length(height);
        let bar = bar.track_symbol(None).thumb_symbol("▐").thumb_style(theme.border);
        frame.render_stateful_widget(bar, Rect { x: area.x, width: area.width, ..below }, &mut state);
    }
}

fn lay_out_page(
    page: &ReaderPage,
    trace: &TraceState,
    theme: &Theme,
    marks: &StoryMarks,
    width: usize,
) -> (Lines, Vec<Range<usize>>) {
    let margin = Span::raw(" ".repeat(width.saturating_sub(MAX_LINE_WIDTH) / 2));
    let mut item_rows = Vec::new();
    let column = |width: usize| {
        let width = width.clamp(1, MAX_LINE_WIDTH);
        let heading = page.story().map(|article| story::heading(article, theme, marks, width)).unwrap_or_default();
        match &page.content {
            PageContent::Blank | PageContent::Paper(_) => Lines::new(),
            PageContent::List(empty) if page.items.is_empty() => {
                [vec![Line::default()], wrapped(empty, theme.faint, width)].concat()
            }
            PageContent::Unread | PageContent::LeftOut if page.items.is_empty() => {
                [vec![Line::default()], wrapped("There are none.", theme.faint, width)].concat()
            }
            PageContent::Unread => lists::entries(page, theme, marks, width, &mut item_rows),
            PageContent::List(_) | PageContent::LeftOut | PageContent::Rules => {
                lists::items(page, theme, marks, width, &mut item_rows)
            }
            PageContent::Feeds(feeds) => lists::feeds(feeds, theme, width),
            PageContent::Text(text) => [heading, story::text(text, theme, width)].concat(),
            PageContent::Comments(comments) => [heading, story::comments(comments, theme, width)].concat(),
            PageContent::Why => {
                [heading, page.story().map(|one| story::why(one, theme, width)).unwrap_or_default()].concat()
            }
            PageContent::Chat { from } => story::conversation(trace, *from, theme, width),
        }
    };
    match page.edition() {
        Some(edition) => paper(edition, theme, marks, width),
        None => (indent(margin.clone(), margin, width, column), item_rows),
    }
}

/// The paper names what is missing at its end, where a reader in a hurry would never see it.
fn paper(edition: &Edition, theme: &Theme, marks: &StoryMarks, width: usize) -> (Lines, Vec<Range<usize>>) {
    let missing = edition.missing.first().map(|first| {
        let text = format!("{} missing (End lists them): {}: {}", edition.missing.len(), first.what, first.why);
        Line::styled(clipped(&text, width), theme.faint)
    });
    let rendered = lay_out(edition, width as u16, theme, marks);
    let above = missing.iter().count();
    let item_rows = rendered.stories.iter().map(|(_, rows)| rows.start + above..rows.end + above).collect();
    (missing.into_iter().chain(rendered.lines).collect(), item_rows)
}

fn notices(app: &App, width: usize) -> Lines {
    let ReaderState { front, stack, is_current, printing, failure, remark, .. } = &app.reader;
    let theme = &app.theme;
    let mut lines = Lines::new();
    if stack.is_empty() {
        let dated = front.edition().filter(|_| !is_current).map(|_| format!("This is the paper of {}. ", front.title));
        let tab = app.tabs.iter().find(|tab| Some(tab.id) == *printing);
        let doing = tab.map(|tab| format!("Printing today's paper: {}", doing(&tab.player.trace)));
        let status: String = dated.into_iter().chain(doing).collect();
        lines.extend((!status.is_empty()).then(|| Line::styled(clipped(&status, width), theme.warn)));
        let alarm = Style { add_modifier: Default::default(), ..theme.bad };
        lines.extend(failure.iter().flat_map(|failure| wrapped(&format!("✗ {failure} [Esc dismisses]"), alarm, width)));
    }
    lines.extend(remark.iter().flat_map(|remark| wrapped(remark, theme.warn, width)));
    lines.extend((!lines.is_empty()).then(|| Line::styled("─".repeat(width), theme.border)));
    lines
}

fn doing(trace: &TraceState) -> String {
    let mut running =
        trace.nodes.iter().filter(|node| node.status == NodeStatus::Running).filter_map(|node| node.tool_use());
    match running.next_back().map(|call| (&call.progress, &call.tool)) {
        Some((Some((_, message)), _)) if !message.is_empty() => message.clone(),
        Some((_, tool)) => tool.replace('_', " "),
        None => "…".into(),
    }
}
