//! The trace pane: every model call and tool call as a foldable tree, with its tokens and its time.

use copydesk_context::{NodeKind, NodeStatus, without_server};
use copydesk_paper::DRAFT_ID_ARGUMENT;
use copydesk_platform::text::thousands;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::border::Border;
use super::gauge::progress;
use super::text::{clipped, padded, seconds, wrapped};
use super::wrap::cells;
use crate::state::{App, PlayMode, Tab, Theme, TraceRow, is_open, is_sample, trace_rows};

pub fn draw(frame: &mut Frame, area: Rect, border: Border, app: &mut App) {
    let inner = border.inner(area);
    let theme = app.theme;
    let has_keys = border.focused && !app.typing;
    let tab = app.tab_mut();
    let width = usize::from(inner.width);
    let (rows, cursor) = trace_rows(tab);
    if rows.is_empty() {
        let hint = "Each request to the model and each tool call will show here, with its tokens and its time.";
        return border.draw(frame, area, ("Trace", ""), "", wrapped(hint, theme.faint, width));
    }
    // Rows below the cursor are shown too where they fit, such as the sampling under a call that has just ended.
    let below = if tab.view.selected.is_none() { rows.len() - 1 } else { 0 };
    [below]
        .into_iter()
        .chain(cursor)
        .filter(|row| *row > 0 || cursor == Some(0))
        .for_each(|row| tab.view.trace.reveal(row, inner.height.into()));
    let window = tab.view.trace.window(rows.len(), inner.height.into());
    let paused = tab.player.mode == PlayMode::Paused;
    let line = |at: usize| {
        let line = describe(tab, rows[at].0, &theme).line(rows[at].1, width, &theme);
        if cursor == Some(at) && (has_keys || paused || tab.view.selected.is_some()) {
            Line::styled(line.to_string(), theme.selected)
        } else {
            line
        }
    };
    let remark = match tab.player.position() {
        (step, steps) if paused => format!("paused · step {step} of {steps}"),
        (step, steps) if tab.player.is_behind() => format!("step {step} of {steps}"),
        _ => String::new(),
    };
    border.draw(frame, area, ("Trace", &remark), tab.view.trace.more(), window.map(line).collect());
}

/// A row's columns.
struct Columns {
    mark: Span<'static>,
    name: Span<'static>,
    detail: String,
    tokens: String,
    time: String,
}

fn describe(tab: &Tab, row: TraceRow, theme: &Theme) -> Columns {
    let trace = &tab.player.trace;
    let (TraceRow::Node(at) | TraceRow::Samples(at)) = row;
    let node = &trace.nodes[at];
    let fold = if is_open(tab, row) { "▾" } else { "▸" };
    let time =
        |began: u64, ended: Option<u64>| ended.map_or("…".into(), |ended| seconds(ended.saturating_sub(began)));
    if row == TraceRow::Samples(at) {
        let samples: Vec<_> =
            node.children.iter().map(|child| &trace.nodes[*child]).filter(|child| is_sample(child)).collect();
        let input: u32 = samples.iter().filter_map(|sample| sample.model_call()).map(|call| call.input()).sum();
        let failed = samples.iter().any(|sample| sample.status == NodeStatus::Failed);
        return Columns {
            mark: if failed { Span::styled("✗", theme.bad) } else { Span::raw(fold) },
            name: Span::styled(format!("sampling x{}", samples.len()), theme.warn),
            detail: "outside the context".into(),
            tokens: format!("{} in", thousands(input)),
            time: time(
                samples.first().map_or(0, |first| first.began),
                samples.iter().try_fold(0, |last, each| Some(each.ended?.max(last))),
            ),
        };
    }
    let mark = match (&node.kind, node.status) {
        (_, NodeStatus::Failed) => Span::styled("✗", theme.bad),
        _ if !node.children.is_empty() => Span::raw(fold),
        (NodeKind::Note(_), _) => Span::styled("!", theme.warn),
        (NodeKind::Edit(_), _) => Span::styled("~", theme.accent),
        (NodeKind::Elicitation { .. }, _) => Span::styled("?", theme.warn),
        (NodeKind::Model(_), _) => Span::styled("◆", theme.link),
        (_, NodeStatus::Running) => Span::raw("·"),
        (_, NodeStatus::Done) => Span::styled("✓", theme.good),
    };
    let (name, mut detail) = node.label(DRAFT_ID_ARGUMENT);
    // Other hosts put the server first, where it would crowd out the tool's own name.
    let name = if node.tool_use().and(trace.imported()).is_some() { without_server(&name).into() } else { name };
    let style = match node.kind {
        NodeKind::Run(_) | NodeKind::Edit(_) => theme.accent,
        NodeKind::Model(_) => theme.link,
        _ => Style::new(),
    };
    let mut time = match &node.kind {
        NodeKind::Note(_) => String::new(),
        NodeKind::Edit(edit) => {
            if edit.saving.cache_broken > 0 {
                detail += &format!("; {} of cache broken", thousands(edit.saving.cache_broken));
            }
            " ".into()
        }
        _ => time(node.began, node.ended),
    };
    if let Some(tool) = node.tool_use() {
        match (&tool.progress, &tool.result) {
            (Some((share, word)), None) if node.status == NodeStatus::Running => {
                detail = word.clone();
                time = share.map_or(time, |share| progress(share, 6));
            }
            (_, Some(result)) if node.status == NodeStatus::Failed => {
                detail = result.message().and_then(|message| message.tool_outcome().err()).unwrap_or_default().into()
            }
            // Another agent's answer is the point of the call.
            (_, Some(result)) if tool.tool == "chat" => detail = result.text().into(),
            _ => {}
        }
    }
    if !time.is_empty() && trace.imported().is_some_and(|file| !file.has_times) {
        time = "?".into();
    }
    Columns { mark, name: Span::styled(name, style), detail, tokens: node.tokens_in_words(), time }
}

impl Columns {
    fn line(self, depth: usize, width: usize, theme: &Theme) -> Line<'static> {
        let figures = match width {
            _ if self.time.is_empty() => String::new(),
            0..24 => String::new(),
            24..40 => format!(" {}", self.tokens),
            _ => format!(" {} {:>6}", self.tokens, self.time),
        };
        let margin = " ".repeat((depth * if width < 60 { 1 } else { 2 }).min(width / 4));
        let room = width.saturating_sub(margin.len() + 2 + cells(&figures));
        let name = clipped(&self.name.content, room);
        let gap = if name.is_empty() || cells(&name) == room { "" } else { " " };
        let left = room - cells(&name) - gap.len();
        let detail = padded(if left < 5 { "" } else { &self.detail }, left);
        let detail_style = if name.is_empty() { theme.warn } else { theme.faint };
        let name = Span::styled(name, self.name.style);
        let detail = Span::styled(format!("{gap}{detail}"), detail_style);
        Line::from_iter([Span::raw(margin), self.mark, Span::raw(" "), name, detail, Span::raw(figures)])
    }
}
