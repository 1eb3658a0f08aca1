//! The figures that a lesson's `{{ placeholders }}` can quote, and the template engine that fills them in.
//! Each is measured on a finished run, and an unknown name is an error.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use copydesk_context::{BlockContent, Caller, MAIN_AGENT, Node, TokenBreakdown, ToolSpec, TraceState};
use copydesk_paper::{DraftSnapshot, Quality};
use copydesk_platform::percent;
use copydesk_platform::text::{count, one_line, thousands};
use copydesk_session::SessionConfig;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior, escape_formatter};
use serde_json::{Map, Value, json};

use super::anchor::{EventIndex, verdict};

/// The name of the figures of a step's own event.
pub const NOW: &str = "now";

/// The figures of a whole run.
pub fn of_run(trace: &TraceState, session_config: &SessionConfig) -> Value {
    let totals = &trace.totals;
    let requests = || trace.model_calls().filter(|call| call.caller == Caller::Agent);
    let tools = tools(trace);
    let first = totals.requests.first().copied().unwrap_or_default();
    let last_reply = requests().filter_map(|call| call.reply.as_ref()).next_back();
    let verdicts = |approved| trace.nodes.iter().filter(|node| verdict(node) == Some(approved)).count();
    let draft = DraftSnapshot::latest(trace);
    let articles = draft.iter().flat_map(|snapshot| snapshot.edition.articles());
    let headlines: Vec<_> = articles.map(|article| one_line(&article.title)).collect();
    let by_name: Map<_, _> =
        tools.iter().filter_map(|tool| Some((tool["name"].as_str()?.into(), tool.clone()))).collect();
    let settings = session_config.text().lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let quality = Quality::of(trace).unwrap_or_default();
    let unanswered = requests().next_back().filter(|call| call.reply.is_none());
    json!({
        "peak": totals.peak().total(),
        "at_peak": by_kind(totals.peak()),
        "first": first.total(),
        "at_first": by_kind(first),
        "requests": totals.requests.iter().map(TokenBreakdown::total).collect::<Vec<_>>(),
        "agent": totals.agent,
        "sampling": totals.sampling,
        "review": totals.review,
        "input": totals.total_input(),
        "output": totals.total_output(),
        "cost": totals.cost_in_words(),
        "cached": totals.cached,
        "with_cache": totals.cost_with_cache().unwrap_or(UNKNOWN_COST),
        "without_cache": totals.cost().unwrap_or(UNKNOWN_COST),
        "window": totals.window.unwrap_or(0),
        "refused": unanswered.map_or(0, |call| call.input()),
        "interests": quality.interests(),
        "interests_covered": quality.interests_covered.len(),
        "habits_broken": quality.habits_broken.len(),
        "grounding_faults": quality.grounding_faults.len(),
        "tool_calls": totals.tool_calls,
        "tools": tools,
        "tool": by_name,
        "denials": verdicts(false),
        "approvals": verdicts(true),
        "stories": headlines.len(),
        "headlines": headlines,
        "said": last_reply.map(|(reply, _)| one_line(reply.text())).unwrap_or_default(),
        "system": one_line(&session_config.system),
        "file": settings.collect::<Vec<_>>().join("\n"),
    })
}

/// Each tool of the main agent's first request: what its definition costs, and what its calls brought back.
fn tools(trace: &TraceState) -> Vec<Value> {
    let blocks =
        trace.model_calls().find(|call| call.caller == Caller::Agent).into_iter().flat_map(|call| &call.blocks);
    let specs =
        blocks.filter_map(|block| if let BlockContent::Tools(specs) = &block.content { Some(specs) } else { None });
    let figures = |(spec, tokens): &(ToolSpec, u32)| {
        let own = trace.nodes.iter().filter(|node| &*node.actor == MAIN_AGENT).filter_map(Node::tool_use);
        let calls: Vec<_> = own.filter(|call| call.tool == spec.name).collect();
        let results: u32 = calls.iter().filter_map(|call| Some(call.result.as_ref()?.tokens)).sum();
        let description = one_line(&spec.description);
        json!({"name": spec.name, "description": description, "tokens": tokens, "calls": calls.len(), "results": results})
    };
    specs.flatten().map(figures).collect()
}

fn by_kind(parts: TokenBreakdown) -> Value {
    parts.named().into_iter().collect()
}

/// The size of the context at an event, and of the request or result that the event belongs to.
pub fn of_event(trace: &TraceState, moment: EventIndex) -> Value {
    let node = &trace.nodes[moment.node];
    let result = node.tool_use().and_then(|tool| tool.result.as_ref());
    let tokens = node.model_call().map(|call| call.input()).or(result.map(|result| result.tokens));
    json!({"context": trace.totals.context.total(), "tokens": tokens.unwrap_or(0)})
}

pub fn fill(template: &str, figures: &Map<String, Value>) -> Result<String, Error> {
    ENVIRONMENT.render_str(template, Serde(figures))
}

/// The names in a template that must be runs.
pub fn runs_named(template: &str) -> Result<BTreeSet<String>, Error> {
    let names = ENVIRONMENT.template_from_str(template)?.undeclared_variables(false);
    Ok(names.into_iter().filter(|name| !is_taken(name)).collect())
}

pub fn is_free_name(name: &str) -> bool {
    let is_word = name.starts_with(|first: char| first.is_ascii_lowercase())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_');
    is_word && !is_taken(name)
}

fn is_taken(name: &str) -> bool {
    name == NOW || ENVIRONMENT.globals().any(|(global, _)| global == name)
}

/// A number, so that a lesson's arithmetic still runs on a model with no price. It is printed as unknown.
const UNKNOWN_COST: f64 = -1.0;

fn ratio(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

static ENVIRONMENT: LazyLock<Environment> = LazyLock::new(|| {
    let mut environment = Environment::new();
    environment.set_syntax(SyntaxConfig::builder().lstrip_blocks(true).build().expect("the default delimiters"));
    environment.set_undefined_behavior(UndefinedBehavior::Strict);
    environment.set_formatter(|out, state, value| match value.as_usize().filter(|_| value.is_integer()) {
        _ if value.is_undefined() => Err(ErrorKind::UndefinedError.into()),
        Some(number) => escape_formatter(out, state, &thousands(number as u64).into()),
        None => escape_formatter(out, state, value),
    });
    environment.add_function("percent", percent::share);
    environment.add_function("times", |value: f64, base: f64| format!("{:.1} times", ratio(value, base)));
    environment.add_function("dollars", |cost: f64| {
        if cost == UNKNOWN_COST { "an unknown amount".into() } else { format!("${cost:.5}") }
    });
    // The direction is measured too, so that a sentence can't claim a saving that a run didn't make.
    environment.add_function("change", |base: f64, value: f64| match [base, value].contains(&UNKNOWN_COST) {
        true => "an unknown amount".into(),
        false => percent::change_in_words(base, value, ["less", "the same", "more"]),
    });
    environment.add_function("count", |number: usize, noun: &str| count(number, noun, &format!("{noun}s")));
    environment.add_function("tick", |is_right: bool| if is_right { "x" } else { " " });
    environment.add_function("bar", |value: f64, most: f64, width: u8| {
        let cells = (ratio(value, most).min(1.0) * f64::from(width)).ceil();
        "█".repeat(cells as usize)
    });
    environment.add_filter("left", |text: &str, width: u8| match text.chars().count() > width.into() {
        true => format!("{text:.0$}…", width.saturating_sub(1).into()),
        false => format!("{text:<0$}", width.into()),
    });
    environment.add_filter("right", |number: u64, width: u8| format!("{:>1$}", thousands(number), width.into()));
    environment
});
