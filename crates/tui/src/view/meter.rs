//! The context meter: every session's bar on one scale, then what this one's context and total are made of.

use copydesk_context::{Caller, ModelCall, TraceState, change};
use copydesk_platform::text::thousands;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::border::Border;
use super::columns::{Group, columns};
use super::gauge::{bar, by_kind, legend, progress, requests_by_kind};
use super::text::{clipped, padded, wrapped};
use super::wrap::{Lines, cells};
use crate::state::{App, Tab};

/// The scale is at least this, so that a bar is seen to fill as a first run grows.
const MIN_SCALE: u32 = 25_000;

pub fn draw(frame: &mut Frame, area: Rect, border: Border, app: &App) {
    let inner = border.inner(area);
    let totals = &app.trace().totals;
    let width = usize::from(inner.width);
    let roomy = inner.height >= 16;
    let gap = || roomy.then(Line::default);

    let mut lines = bars(app, width);
    if totals.context.total() == 0 {
        lines.extend(gap());
        lines.extend(wrapped("The tokens that the agent's model must read on each request.", app.theme.faint, width));
    } else {
        lines.extend(gap());
        lines.extend(legend(&by_kind(totals.context, &app.theme), width, |part| {
            match (app.trace().imported().is_some_and(|file| file.lacks(part.name)), part.tokens) {
                (true, 0) => Some("unknown".into()),
                (true, tokens) => Some(format!("unknown, ~{}", thousands(tokens))),
                (false, tokens) => (tokens > 0).then(|| thousands(tokens)),
            }
        }));
        lines.extend(gap());
        lines.extend(total_lines(app.trace(), width).iter().map(|text| Line::raw(clipped(text, width))));
    }
    let tabs = app.tabs.iter().enumerate().filter(|(index, _)| app.has_paper() || *index == app.current);
    let group = |(_, tab): (usize, &Tab)| {
        let mut requests = requests_by_kind(&tab.player.trace.totals, &app.theme);
        requests.extend(unanswered(&tab.player.trace).map(|call| by_kind(call.blocks.tokens(), &app.theme)));
        (tab.session_config.label(), requests)
    };
    let groups: Vec<Group> = tabs.map(group).collect();
    lines.extend(columns(&groups, width, usize::from(inner.height).saturating_sub(lines.len()), &app.theme));
    border.draw(frame, area, ("Context", if totals.estimated { "estimated" } else { "tokens" }), "", lines);
}

/// The main agent's request that is under way, or was refused. The bar shows it, but no total holds it.
fn unanswered(trace: &TraceState) -> Option<&ModelCall> {
    trace.model_calls().rfind(|call| call.caller == Caller::Agent).filter(|call| call.reply.is_none())
}

fn bars(app: &App, width: usize) -> Lines {
    let usage: Vec<_> = app.tabs.iter().map(|tab| &tab.player.trace.totals).collect();
    let scale = usage.iter().map(|totals| totals.context.total().max(totals.peak().total())).fold(MIN_SCALE, u32::max);
    let name = |index: usize| {
        if width >= 48 { app.tabs[index].session_config.label() } else { app.tabs[index].session_config.id.clone() }
    };
    let name_width = (0..usage.len()).map(|index| cells(&name(index))).max().unwrap_or(0).min(width / 4);
    let base = app
        .tabs
        .first()
        .filter(|tab| !tab.player.trace.is_running())
        .map_or(0, |tab| tab.player.trace.totals.context.total());

    let line = |index: usize| {
        let context = usage[index].context;
        let style = if index == app.current { app.theme.strong } else { Style::new() };
        let mut line = Line::from(Span::styled(
            padded(&name(index), name_width),
            if index == app.current { app.theme.selected } else { style },
        ));
        line.push_span(" ");
        if context.total() == 0 {
            line.push_span(Span::styled("not run yet", app.theme.faint));
            return line;
        }
        line.extend(bar(
            &by_kind(context, &app.theme),
            scale,
            width.saturating_sub(name_width + 2 + cells(&thousands(scale))),
        ));
        line.push_span(Span::styled(format!(" {}", thousands(context.total())), style));
        let saving = format!(" {}", change(base, context.total()));
        if index > 0 && base > 0 && app.tabs[index].session_config.makes_paper() && line.width() + saving.len() <= width
        {
            line.push_span(Span::styled(saving, if context.total() < base { app.theme.good } else { app.theme.bad }));
        }
        line
    };
    // A session that makes no paper does another job, so it is not compared with the rest.
    (0..usage.len()).filter(|index| app.has_paper() || *index == app.current).map(line).collect()
}

/// The answer to "didn't you just move the tokens?", most telling line first.
fn total_lines(trace: &TraceState, width: usize) -> Vec<String> {
    let totals = &trace.totals;
    // The totals count all sub-agents together, and in the chain session none of them is a reviewer.
    let sub_agents =
        if trace.nodes.iter().any(|node| &*node.actor == "reviewer") { "reviewer" } else { "other agents" };
    let input = thousands(totals.total_input());
    let output = thousands(totals.total_output());
    let callers = [("agent", totals.agent), ("sampling", totals.sampling), (sub_agents, totals.review)];
    let callers = callers
        .iter()
        .filter(|(_, total)| total.calls > 0)
        .map(|(name, total)| format!("{name} {}", thousands(total.input)));
    let fitted = |long: String, short: String| if cells(&long) <= width { long } else { short };
    let callers: Vec<_> = callers.collect();
    let cost = totals.cost_in_words();

    let mut lines = Vec::new();
    lines.extend(totals.window.map(|window| {
        let share = f64::from(totals.context.total()) / f64::from(window.max(1));
        let words = format!("{:.0}% of {}", share * 100.0, thousands(window));
        format!("window {} {words}", progress(share, width.saturating_sub(8 + words.len()).min(20)))
    }));
    lines.extend(trace.balances.iter().map(|(technique, balance)| {
        let short = match balance.net() {
            ..0 => format!("lost {}", thousands(balance.net().unsigned_abs())),
            _ if balance.is_loss() => "loses if cached".into(),
            _ => balance.in_words(),
        };
        fitted(format!("+{technique} {}", balance.in_words()), format!("+{technique} {short}"))
    }));
    let before = if unanswered(trace).is_some() { "until now" } else { "total" };
    lines.push(format!("{before} in {input}, out {output}"));
    if callers.len() > 1 {
        let apart = [totals.sampling, totals.review].map(|total| thousands(total.input));
        let short = if totals.review.calls > 0 {
            format!("sampling {}, review {}", apart[0], apart[1])
        } else {
            format!("of which sampling {}", apart[0])
        };
        lines.push(fitted(callers.join(", "), short));
    }
    match totals.costs_in_figures() {
        [without, with] if totals.cached > 0 && totals.cost().is_some() => {
            let verb = if totals.priced_as().is_some() { "would cost" } else { "cost" };
            let long = format!("{verb} {with} with caching, {without} without");
            lines.push(fitted(long, format!("{without}, cached {with}")));
            lines.extend(totals.priced_as().map(|model| format!("at {model} prices")));
        }
        _ => lines.push(fitted(cost.clone(), cost.split(" on ").next().unwrap_or_default().into())),
    }
    lines.extend(totals.cached_and_fresh().last().filter(|_| totals.cached > 0).map(|(cached, fresh)| {
        let [cached, fresh] = [cached, fresh].map(|tokens| format!("{}{}", totals.cache_mark(), thousands(tokens)));
        fitted(format!("last request: {cached} cached, {fresh} fresh"), format!("{cached} cached, {fresh} fresh"))
    }));
    lines.extend(totals.unmetered.then(|| {
        fitted("a third-party server's own model use is not seen".into(), "servers' own models: not seen".into())
    }));
    lines
}
