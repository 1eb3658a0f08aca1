//! Audits of small runs whose right figures can be worked out by hand.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{Audit, Kind, Report};
use crate::import::{Prices, open};
use crate::{Message, Price, Role, TraceState, count_message};

fn page() -> String {
    "The tide turns at dawn. ".repeat(400)
}

/// A line for each of `turns + 1` requests. The agent reads the same page in each turn, and never calls `mail__send`.
fn requests(turns: usize, system: impl Fn(usize) -> String) -> Vec<Value> {
    let tool =
        |name| json!({"type": "function", "function": {"name": name, "description": "Does it", "parameters": {}}});
    let turn = |n: usize| {
        let call = json!({"id": n.to_string(), "function": {"name": "web__read", "arguments": "{\"page\": 1}"}});
        [
            json!({"role": "assistant", "tool_calls": [call]}),
            json!({"role": "tool", "tool_call_id": n.to_string(), "content": page()}),
        ]
    };
    let request = |sent: usize| {
        let start = [json!({"role": "system", "content": system(sent)}), json!({"role": "user", "content": "Tides?"})];
        let messages: Vec<_> = start.into_iter().chain((0..sent).flat_map(turn)).collect();
        json!({"model": "m", "tools": [tool("web__read"), tool("mail__send")], "messages": messages})
    };
    (0..=turns).map(request).collect()
}

/// A token costs a dollar, or a tenth of that from the cache.
fn audit(lines: &[Value]) -> Audit {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
    let prices: Prices = Arc::new(|_| Some(("m".into(), Price { input: 1e6, cached: Some(1e5), ..Price::default() })));
    Audit::of(TraceState::of(&open(file.path(), &prices).unwrap().events_from(0))).unwrap()
}

fn steady(turns: usize) -> Audit {
    audit(&requests(turns, |_| "Be brief.".into()))
}

fn of_kind(audit: &Audit, kind: Kind) -> Vec<(Option<&str>, u64)> {
    let found = audit.findings.iter().filter(|finding| finding.kind == kind);
    found.map(|finding| (finding.tool.as_deref(), finding.spend.tokens)).collect()
}

fn result_size() -> u64 {
    count_message(&Message::new(Role::Tool, page())).into()
}

#[test]
fn a_result_costs_its_size_times_the_requests_that_held_it() {
    let audit = steady(3);
    let read = |times| (Some("web__read"), times * result_size());
    assert_eq!(of_kind(&audit, Kind::Result), [read(3), read(2), read(1)]);
    assert_eq!(of_kind(&audit, Kind::RepeatedCall), [read(2 + 1)]);
    assert_eq!(of_kind(&audit, Kind::UnusedTool)[0].0, Some("mail__send"));
    assert_eq!(of_kind(&audit, Kind::CacheBreak), []);

    // The run, its first request, the reply, the call, and then the result.
    let first = &audit.findings[0];
    assert_eq!((first.step, first.spend.cost.map(f64::round)), (5, Some(first.spend.tokens as f64)));
    let servers: Vec<_> = audit.servers.iter().map(|server| (server.server.as_deref(), server.calls)).collect();
    assert_eq!(servers, [(Some("web"), 3), (Some("mail"), 0)]);
    assert!(Report::short(&audit).advice[0].starts_with("Make read return less"));
}

#[test]
fn the_findings_add_up_to_the_total_whatever_the_provider_counted() {
    for reported in [0, 700, 90_000] {
        let mut lines = requests(3, |_| "Be brief.".into());
        lines.iter_mut().for_each(|line| line["input_tokens"] = reported.into());
        let audit = audit(&lines);
        let parts = audit.findings.iter().filter(|finding| finding.kind < Kind::RepeatedCall);
        let sum: u64 = parts.map(|finding| finding.spend.tokens).sum();
        assert_eq!(audit.recorded.total_input, u64::from(audit.trace.totals.total_input()));
        assert!(sum.abs_diff(audit.recorded.total_input) <= 10, "{sum} with {reported}");
    }
}

#[test]
fn a_clock_in_the_system_prompt_breaks_the_cache() {
    let audit = audit(&requests(3, |minute| format!("It is 09:0{minute}.")));
    let found = audit.findings.iter().find(|finding| finding.kind == Kind::CacheBreak).unwrap();
    // The first request is too small to be cached, so only the second and the third are lost.
    let lost: u32 = audit.trace.model_calls().skip(1).take(2).map(|call| call.input()).sum();
    assert_eq!((found.text.as_str(), found.spend.tokens), ("cache miss: the system prompt changed", lost.into()));
    assert!((found.spend.cost.unwrap() - 0.9 * f64::from(lost)).abs() < 0.01);
}

#[test]
fn what_is_switched_off_saves_what_its_finding_says() {
    let mut audit = steady(3);
    let unused = of_kind(&audit, Kind::UnusedTool)[0].1;
    let all_of_read = audit.servers[0].spend.tokens;
    // An emptied result keeps the 4 tokens that frame a message.
    for (name, saved) in [("send", unused), ("web", all_of_read), ("5", 3 * (result_size() - 4))] {
        audit.switch_off(audit.named(name).into_iter().collect());
        assert_eq!(audit.recorded.total_input - audit.what_if().last().unwrap().total_input, saved, "{name}");
    }
    assert_eq!(audit.named("6"), []);
}

#[test]
fn no_technique_saves_what_the_file_does_not_hold() {
    let reply = json!({"role": "assistant", "content": "Hi", "usage": {"input_tokens": 20_000}});
    let audit = audit(&[
        json!({"type": "user", "message": {"role": "user", "content": "Hello"}}),
        json!({"type": "assistant", "message": reply}),
    ]);
    assert_eq!(audit.findings[0].kind, Kind::Unknown);
    assert_eq!(
        audit.what_if().map(|each| each.technique).collect::<Vec<_>>(),
        ["offload", "clear", "clear_keeping_ids"]
    );
    assert!(audit.what_if().all(|each| each.total_input >= 20_000));
    assert_eq!(Report::full(&audit).what_if.rows[0].cells[1], "unknown");
}

/// The first result holds a code and a word, which the last call passes on beside a port that the user named.
fn booking() -> Audit {
    let turn = |n: usize, arguments: Value, result: String| {
        let call = json!({"id": n.to_string(), "function": {"name": "book", "arguments": arguments.to_string()}});
        [
            json!({"role": "assistant", "tool_calls": [call]}),
            json!({"role": "tool", "tool_call_id": n.to_string(), "content": result}),
        ]
    };
    let mut messages = vec![json!({"role": "user", "content": "Sail from Oban."})];
    messages.extend(turn(0, json!({}), format!("{} Berth BK42Q, aboard Puffin at Oban.", page())));
    messages.extend((1..5).flat_map(|n| turn(n, json!({"page": n}), page())));
    messages.extend(turn(5, json!({"port": "Oban", "boat": "Puffin", "note": "Hold BK42Q for me"}), "Held.".into()));
    audit(&[json!({"model": "m", "messages": messages})])
}

#[test]
fn a_what_if_counts_the_needed_values_that_it_hides() {
    let mut audit = booking();
    audit.switch_off(audit.named("5").into_iter().collect());
    let losses: Vec<_> = audit.what_if().map(|each| (each.technique, each.needed, each.lost)).collect();
    assert_eq!(losses, [("offload", 2, 1), ("clear", 2, 2), ("clear_keeping_ids", 2, 1), ("without", 2, 2)]);
    assert!(Report::short(&audit).advice[0].ends_with("needed values lost: 1 of 2."));
}

#[test]
fn clearing_saves_tokens_and_pays_for_the_cache_that_it_breaks() {
    let audit = booking();
    assert!((audit.recorded.cost_with_cache.unwrap() - audit.trace.totals.cost_with_cache().unwrap()).abs() < 0.01);
    let clear = audit.what_if().find(|each| each.technique == "clear").unwrap();
    assert!(clear.total_input < audit.recorded.total_input && clear.cost_with_cache > audit.recorded.cost_with_cache);
}
