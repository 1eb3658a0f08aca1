//! The context meter: a map of this session's context, its kinds, what the run has cost, and the other sessions' bars.

use copydesk_context::{Caller, MappedBlock, ModelCall, NodeKind, TraceState, UsageTotals};
use copydesk_paper::DRAFT_ID_ARGUMENT;
use copydesk_platform::percent::{self, signed_change};
use copydesk_platform::text::thousands;
use ratatui::Frame;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::border::Border;
use super::columns::{Group, columns};
use super::context_map;
use super::gauge::{SQUARE, Segment, bar, by_kind, requests_by_kind};
use super::text::{clipped, padded, wrapped};
use super::wrap::{Lines, cells, side_by_side};
use crate::state::{App, Tab, Theme};

/// The map stands for this many tokens, doubled as often as the run needs.
const SMALLEST_MAP: u32 = 4_000;
/// The narrowest that a kind and its tokens can be set.
const KIND_CELLS: usize = 14;
/// From this width the kinds and the figures stand side by side.
const WIDE: usize = 50;
const CHART_ROWS: usize = 8;

pub fn draw(frame: &mut Frame, area: Rect, border: Border, app: &mut App) {
    let inner = border.inner(area);
    let (width, height) = (usize::from(inner.width), usize::from(inner.height));
    let (trace, theme) = (app.trace(), &app.theme);
    let totals = &trace.totals;
    let blocks = trace.context_map();
    let selected = app.tab().selected_block(&blocks);
    let scale = map_scale(totals, &blocks);

    let gap = vec![Line::default(); usize::from(height >= 16)];
    let bars = bars(app, width);
    let room = height.saturating_sub(bars.len() + 2 * gap.len());
    let mut details = Vec::from_iter(selected.map(|at| block_line(trace, &blocks[at], width, theme)));
    details.extend(match blocks.is_empty() {
        true => wrapped("This fills with the tokens that the model must read on each request.", theme.faint, width),
        false => kinds_and_figures(trace, width, room, theme),
    });
    let spare = room.saturating_sub(details.len());
    let has_chart = spare > height / 4 + CHART_ROWS;
    let map_rows = if has_chart { height / 4 } else { spare.max(2.min(room)) };
    details.truncate(room.saturating_sub(map_rows));
    let map = context_map::cells(&blocks, scale, map_rows * width);
    let mut lines =
        [context_map::lines(&map, &blocks, selected, width, theme), gap.clone(), details, gap, bars].concat();
    if has_chart {
        lines.push(Line::default());
        lines.extend(columns(&groups(app), width, height - lines.len(), theme));
    }

    let mark = if totals.estimated { "~" } else { "" };
    let is_window = totals.window == Some(scale);
    let size = format!("{mark}{} tokens", thousands(totals.context.total()));
    let foot = format!(" {} {} ", if is_window { "the window is" } else { "the map holds" }, thousands(scale));
    border.draw(frame, area, ("Context", &size), if blocks.is_empty() { "" } else { &foot }, lines);
    let position = |at: usize| Position::new(inner.x + (at % width) as u16, inner.y + (at / width) as u16);
    app.map_cells = map.iter().enumerate().filter_map(|(at, block)| Some((position(at), (*block)?))).collect();
}

/// The model's window, if the run could come near it.
fn map_scale(totals: &UsageTotals, blocks: &[MappedBlock]) -> u32 {
    let most = totals.peak().total().max(blocks.iter().map(|block| block.tokens).sum());
    let scale = most.div_ceil(SMALLEST_MAP).next_power_of_two().saturating_mul(SMALLEST_MAP);
    totals.window.filter(|window| (most..=scale.saturating_mul(8)).contains(window)).unwrap_or(scale)
}

fn block_line(trace: &TraceState, block: &MappedBlock, width: usize, theme: &Theme) -> Line<'static> {
    let node = &trace.nodes[block.node];
    let kind = trace.totals.context.named()[block.kind].0;
    let name =
        if node.tool_use().is_some() { format!("{}'s result", node.label(DRAFT_ID_ARGUMENT).0) } else { kind.into() };
    aligned(&format!("▲ {name}"), &thousands(block.tokens), theme.accent, width).style(theme.accent)
}

fn kinds_and_figures(trace: &TraceState, width: usize, rows: usize, theme: &Theme) -> Lines {
    let is_unknown = |kind: &Segment| trace.imported().is_some_and(|file| file.lacks(kind.name));
    let mut kinds = by_kind(trace.totals.context, theme);
    kinds.retain(|kind| kind.tokens > 0 || is_unknown(kind));
    let kind_line = |kind: &Segment, width: usize| {
        let tokens = match (is_unknown(kind), kind.tokens) {
            (true, 0) => "unknown".into(),
            (true, tokens) => format!("~{}", thousands(tokens)),
            (false, tokens) => thousands(tokens),
        };
        let mut line = aligned(kind.name, &tokens, Style::new(), width.saturating_sub(2));
        line.spans.insert(0, Span::styled(format!("{} ", kind.drawn_as(SQUARE)), kind.style));
        line
    };
    let figures = |width: usize| -> Lines {
        figures(trace, width).iter().map(|(name, figure)| aligned(name, figure, theme.strong, width)).collect()
    };
    if width >= WIDE {
        let left = (width * 2 / 5).min(24);
        let right = (width - left - 3).min(48);
        let kinds = kinds.iter().map(|kind| kind_line(kind, left)).collect();
        return side_by_side(vec![(kinds, left), (figures(right), right)], &Span::styled(" │ ", theme.border));
    }
    // Where rows are few, the smallest kind gives way to the figures.
    if rows < 10 && kinds.len() == 5 {
        let smallest = kinds.iter().enumerate().min_by_key(|(_, kind)| kind.tokens).map_or(0, |(at, _)| at);
        kinds.remove(smallest);
    }
    let across = if width > 2 * KIND_CELLS { 2 } else { 1 };
    // Two columns share the width by what their longest rows need. Where that is too much, each row does.
    let left_of = |kinds: &[Segment]| {
        let need = |kind: &Segment| kind.name.len() + 3 + thousands(kind.tokens).len();
        let [left, right] = [0, 1].map(|column| kinds.iter().skip(column).step_by(2).map(need).max().unwrap_or(0));
        Some(left + width.checked_sub(left + right + 1)? / 2)
    };
    let row = |pair: &[Segment]| {
        let left = left_of(&kinds).or(left_of(pair)).unwrap_or(width / 2);
        let widths = if across == 2 { [left, width - left - 1] } else { [width; 2] };
        let columns = pair.iter().zip(widths).map(|(kind, width)| (vec![kind_line(kind, width)], width));
        side_by_side(columns.collect(), &Span::raw(" "))
    };
    kinds.chunks(across).flat_map(row).chain(figures(width)).collect()
}

/// A name at the left and its figure at the right.
fn aligned(name: &str, figure: &str, style: Style, width: usize) -> Line<'static> {
    let figure = clipped(figure, width);
    let margin = name.len() - name.trim_start().len();
    let name = padded(name, width.saturating_sub(cells(&figure) + margin + 1));
    let name = format!("{:margin$}{name}{}", "", if cells(&figure) < width { " " } else { "" });
    Line::from_iter([Span::raw(name), Span::styled(figure, style)])
}

/// The answer to "didn't you just move the tokens?", most telling first.
fn figures(trace: &TraceState, width: usize) -> Vec<(String, String)> {
    let totals = &trace.totals;
    let mut rows: Vec<(String, String)> = Vec::new();
    let mut add = |name: &str, figure: String| rows.push((name.into(), figure));
    if let Some(window) = totals.window {
        let share = percent::share(totals.context.total().into(), window.into());
        add("window", format!("{share} of {}", thousands(window)));
    }
    for (technique, balance) in trace.balances.iter() {
        let short = match balance.net() {
            ..0 => format!("lost {}", thousands(balance.net().unsigned_abs())),
            _ if balance.is_loss() => "loses if cached".into(),
            _ => balance.in_words(),
        };
        let fits = technique.len() + 2 + cells(&balance.in_words()) <= width;
        add(&format!("+{technique}"), if fits { balance.in_words() } else { short });
    }
    add(if unanswered(trace).is_some() { "input until now" } else { "total input" }, thousands(totals.total_input()));
    let per_thousand = |cost: Option<f64>| cost.map_or("unknown".into(), |cost| format!("${:.2}", 1_000.0 * cost));
    add(
        if totals.priced_as().is_some() { "1,000 runs would cost" } else { "1,000 runs cost" },
        per_thousand(totals.cost()),
    );
    if totals.cached > 0 && totals.cost_with_cache().is_some() {
        add("  with caching", format!("{}{}", totals.cache_mark(), per_thousand(totals.cost_with_cache())));
    }
    totals
        .priced_as()
        .into_iter()
        .for_each(|model| add("  priced as", model.rsplit('/').next().unwrap_or(&model).into()));
    // The totals count all sub-agents together, and in the chain session none of them is a reviewer.
    let has_reviewer = trace.nodes.iter().any(|node| &*node.actor == "reviewer");
    let others =
        [("sampling", totals.sampling), (if has_reviewer { "the reviewer" } else { "other agents" }, totals.review)];
    for (name, total) in others.into_iter().filter(|(_, total)| total.calls > 0) {
        add(&format!("input to {name}"), thousands(total.input));
    }
    add("total output", thousands(totals.total_output()));
    if let Some((cached, _)) = totals.cached_and_fresh().last().filter(|_| totals.cached > 0) {
        add("cached in last request", format!("{}{}", totals.cache_mark(), thousands(cached)));
    }
    if totals.unmetered {
        add("servers' own models", "not seen".into());
    }
    rows
}

/// The main agent's request that is under way, or was refused. The map shows it, but no total holds it.
fn unanswered(trace: &TraceState) -> Option<&ModelCall> {
    trace.model_calls().rfind(|call| call.caller == Caller::Agent).filter(|call| call.reply.is_none())
}

/// The tabs that were given the same job as this one. A percentage between different jobs would mean nothing.
fn same_job(app: &App) -> Vec<&Tab> {
    let job = |tab: &Tab| {
        let trace = &tab.player.trace;
        let asked =
            trace.nodes.iter().filter(|node| node.children.iter().any(|at| trace.nodes[*at].model_call().is_some()));
        asked
            .filter_map(|node| if let NodeKind::Run(run) = &node.kind { Some(run.typed.clone()) } else { None })
            .collect()
    };
    let own: Vec<String> = job(app.tab());
    app.tabs.iter().filter(|tab| !own.is_empty() && job(tab) == own).collect()
}

fn groups(app: &App) -> Vec<Group> {
    let group = |tab: &Tab| {
        let mut requests = requests_by_kind(&tab.player.trace.totals, &app.theme);
        requests.extend(unanswered(&tab.player.trace).map(|call| by_kind(call.blocks.tokens(), &app.theme)));
        (tab.session_config.label(), requests)
    };
    same_job(app).into_iter().map(group).collect()
}

/// Their contexts on one scale, if there are several.
fn bars(app: &App, width: usize) -> Lines {
    let tabs = same_job(app);
    let [first, _, ..] = tabs[..] else { return Lines::new() };
    let size = |tab: &Tab| tab.player.trace.totals.context.total();
    let scale = tabs.iter().map(|tab| size(tab)).max().unwrap_or(0);
    let name = |tab: &Tab| if width >= WIDE { tab.session_config.label() } else { tab.session_config.id.clone() };
    let names = tabs.iter().map(|tab| cells(&name(tab))).max().unwrap_or(0).min(width / 4);
    let digits = cells(&thousands(scale));
    let length = width.saturating_sub(names + digits + 7);
    let line = |tab: &&Tab| {
        let style = if tab.id == app.tab().id { app.theme.selected } else { Style::new() };
        let mut line = Line::from_iter([Span::styled(padded(&name(tab), names), style), Span::raw(" ")]);
        line.extend(bar(&by_kind(tab.player.trace.totals.context, &app.theme), scale, length));
        let rest = (names + length + digits + 2).saturating_sub(line.width());
        line.push_span(Span::styled(format!("{:>rest$}", thousands(size(tab))), app.theme.strong));
        if tab.id != first.id && [first, tab].iter().all(|tab| !tab.player.trace.is_running()) {
            let style = if size(tab) <= size(first) { app.theme.good } else { app.theme.bad };
            line.push_span(Span::styled(format!("{:>5}", signed_change(size(first).into(), size(tab).into())), style));
        }
        line
    };
    tabs.iter().map(line).collect()
}
