//! Runs that are more than one plain conversation, and the files of coding agents and of OpenTelemetry.

use serde_json::{Value, json};

use super::{chat, lines, read, reply, requests, said, state_of, transcript_line};
use crate::audit::{Audit, Kind};
use crate::import::open_folder;
use crate::{Caller, TraceState};

fn long() -> String {
    "The tide turns at dawn. ".repeat(400)
}

fn tokens_of(audit: &Audit, kind: Kind) -> u64 {
    audit.findings.iter().filter(|finding| finding.kind == kind).map(|finding| finding.spend.tokens).sum()
}

/// Each request of a conversation whose calls all have one ID and the same arguments as another's, with its answer.
fn survey(system: &str, task: &str, turns: usize) -> Vec<Value> {
    let mut messages = vec![json!({"role": "system", "content": system}), said(task)];
    let exchange = |turn: usize| {
        let call = json!({"id": "call_1", "function": {"name": "survey", "arguments": format!("{{\"pile\":{turn}}}")}});
        let reply = json!({"role": "assistant", "content": "Noted.", "tool_calls": Vec::from_iter((turn < turns).then_some(call))});
        let exchange =
            json!({"request": {"model": "m", "messages": messages}, "response": {"choices": [{"message": reply}]}});
        messages.extend([
            reply,
            json!({"role": "tool", "tool_call_id": "call_1", "content": format!("{task} {}", long())}),
        ]);
        exchange
    };
    (0..=turns).map(exchange).collect()
}

fn callers(trace: &TraceState) -> Vec<Caller> {
    trace.model_calls().map(|call| call.caller).collect()
}

#[test]
fn conversations_that_take_turns_show_no_cache_break_or_repeated_call() {
    let each = ["North", "South", "South"].map(|task| survey("Survey.", task, 3));
    let answered: Vec<_> = (0..4).flat_map(|turn| each.iter().map(move |it| it[turn].clone())).collect();
    let bare: Vec<_> = (0..4).flat_map(|turn| each[..2].iter().map(move |it| it[turn]["request"].clone())).collect();
    for (log, conversations) in [(answered, 3), (bare, 2)] {
        let audit = Audit::of(read(lines(&log)).unwrap()).unwrap();
        let json = audit.to_json();
        assert_eq!(json["conversations"].as_array().unwrap().len(), conversations);
        assert_eq!(json["tool_calls"], 3 * conversations);
        assert!(audit.findings.iter().all(|it| ![Kind::CacheBreak, Kind::RepeatedCall].contains(&it.kind)));
    }
}

#[test]
fn a_conversation_is_a_sub_agents_only_if_a_call_waited_for_it() {
    let (outer, inner) = (survey("Route.", "A pier", 1), survey("Survey.", "North", 1));
    let [agent, sub_agent] = [Caller::Agent, Caller::SubAgent];
    assert_eq!(
        callers(&read(lines(&[&outer[..1], &inner, &outer[1..]].concat())).unwrap()),
        [agent, sub_agent, sub_agent, agent]
    );
    let never_answered = read(lines(&[&outer[..1], &inner].concat())).unwrap();
    assert_eq!((callers(&never_answered), never_answered.totals.tool_calls), (vec![agent; 3], 2));
    assert!(never_answered.totals.peak().total() > 2_000);
}

#[test]
fn what_the_provider_does_by_itself_is_counted() {
    let pass = |kind: &str, input: u32| json!({"type": kind, "input_tokens": input, "output_tokens": 5});
    let passes = [pass("compaction", 50_000), pass("message", 400), pass("message", 3_000)];
    let content = json!([
        {"type": "compaction", "content": "So far: tides."},
        {"type": "mcp_tool_use", "id": "t", "server_name": "sea", "name": "tides", "input": {}},
        {"type": "mcp_tool_result", "tool_use_id": "t", "content": long()},
    ]);
    let request = |messages: Value| json!({"model": "m", "system": "Hi", "tools": [{"type": "mcp_toolset", "mcp_server_name": "sea"}], "messages": messages});
    let usage = json!({"input_tokens": 3_400, "output_tokens": 10, "iterations": passes});
    let log = [
        json!({"request": request(json!([said("Old")])), "response": {"content": content, "usage": usage}}),
        request(json!([said("Old"), {"role": "assistant", "content": content}, said("And?")])),
    ];
    let audit = Audit::of(read(lines(&log)).unwrap()).unwrap();
    assert_eq!(requests(&audit.trace)[2], ["Hi", "So far: tides.", &long(), "And?"]);
    assert_eq!((audit.recorded.peak_context, audit.trace.totals.tool_calls), (3_000, 1));
    assert!(tokens_of(&audit, Kind::Provider) > 53_000 && tokens_of(&audit, Kind::Result) > 2_000);
    assert_eq!(tokens_of(&audit, Kind::UnusedTool), 0);
}

#[test]
fn an_unknown_shape_is_refused_by_name() {
    for (message, name) in [
        (json!({"role": "assistant", "content": [{"toolUse": {"name": "tides"}}]}), "`toolUse`"),
        (json!({"role": "model", "parts": [{"text": "Hi"}]}), "`model`"),
        (json!({"role": "assistant", "content": "", "toolCalls": [{}]}), "`toolCalls`"),
    ] {
        assert!(read(json!([said("Go"), message]).to_string()).unwrap_err().to_string().contains(name));
    }
}

#[test]
fn thinking_is_counted_and_kept_out_of_the_chat() {
    let trace =
        read(json!([said("When?"), {"role": "assistant", "content": "Hmm.</think>Noon."}, said("Ta")]).to_string());
    assert_eq!(trace.unwrap().chat[1].text, "Noon.");
}

#[test]
fn a_transcripts_prompt_tools_and_reminders_are_used_and_growth_is_attributed() {
    let call = json!({"type": "tool_use", "id": "a", "name": "Look", "input": {}});
    let image = json!([{"type": "tool_result", "tool_use_id": "a", "content": [{"type": "image"}]}]);
    let tools =
        json!([{"name": "Look", "input_schema": {}}, {"name": "Idle", "description": long(), "input_schema": {}}]);
    let log = [
        transcript_line("1", "", 0, said("Go")),
        json!({"type": "attachment", "uuid": "2", "parentUuid": "1", "rendered": [{"content": "It is May."}]}),
        json!({"type": "api-request-shape", "shapeHash": "s", "shape": {"system": [{"text": "Be brief."}], "tools": tools}}),
        json!({"type": "api-request", "id": "r", "shapeHash": "s"}),
        transcript_line("3", "2", 1, reply("same", 3_000, call)),
        transcript_line("4", "3", 2, json!({"role": "user", "content": image})),
        transcript_line("5", "4", 3, reply("same", 4_600, json!({"type": "text", "text": "A boat."}))),
    ];
    let audit = Audit::of(read(lines(&log)).unwrap()).unwrap();
    assert_eq!((audit.requests, &requests(&audit.trace)[0]), (2, &vec!["Be brief.", "Go", "It is May."]));
    assert!((1_580..1_600).contains(&tokens_of(&audit, Kind::Result)) && tokens_of(&audit, Kind::UnusedTool) > 4_000);
}

fn rollout(session: Value, items: &[(&str, Value)]) -> String {
    let all = [("session_meta", session)].into_iter().chain(items.iter().cloned()).enumerate();
    lines(&Vec::from_iter(all.map(|(at, (kind, payload))| json!({"ordinal": at, "type": kind, "payload": payload}))))
}

#[test]
fn a_rollout_counts_each_usage_once_and_its_sub_agents_copy_not_at_all() {
    let item = |item: Value| ("response_item", item);
    let usage = |input: u32, total: u32| {
        let info = json!({"last_token_usage": {"input_tokens": input}, "total_token_usage": {"input_tokens": total}});
        ("event_msg", json!({"type": "token_count", "info": info}))
    };
    let opening = [
        item(said("Go")),
        item(json!({"type": "reasoning", "summary": []})),
        item(json!({"type": "function_call", "call_id": "c", "name": "spawn_agent", "arguments": "{}"})),
        item(json!({"type": "function_call_output", "call_id": "c", "output": "Begun"})),
        usage(100, 100),
    ];
    let done = item(json!({"type": "message", "role": "assistant", "content": "Done"}));
    let compacted = ("compacted", json!({"replacement_history": [said("Summary")]}));
    let parent = [&opening[..], &[usage(100, 100), usage(150, 250), compacted, done.clone(), usage(40, 290)]].concat();
    let child = [&opening[..], &[done, usage(130, 130)]].concat();
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    write("rollout-1.jsonl", rollout(json!({"id": "p", "base_instructions": {"text": "Code."}}), &parent));
    write(
        "rollout-2.jsonl",
        rollout(json!({"id": "c", "parent_thread_id": "p", "subagent_history_start_ordinal": 6}), &child),
    );
    let trace = state_of(&folder.path().join("rollout-1.jsonl")).unwrap();
    assert_eq!(trace.model_calls().map(|call| call.input()).collect::<Vec<_>>(), [100, 150, 40, 130]);
    assert_eq!(requests(&trace)[2..], [vec!["Code.", "Summary"], vec!["Go", "", "Begun"]]);

    write("settings.json", "{}".into());
    let prices = super::no_prices();
    assert_eq!(open_folder(folder.path(), &prices).map(|(_, log)| log.is_ok()).collect::<Vec<_>>(), [true, false]);
}

#[test]
fn each_export_of_spans_gives_the_same_run_and_a_nested_call_counts_once() {
    let text = |text: &str| json!([{"type": "text", "content": text}]);
    let asked = json!({"role": "user", "parts": text("When is high tide?")});
    let call =
        json!({"role": "assistant", "parts": [{"type": "tool_call", "id": "c1", "name": "tides", "arguments": {}}]});
    let result = json!({"role": "tool", "parts": [{"type": "tool_call_response", "id": "c1", "response": "06:42"}]});
    let chat_span = |input: u32| vec![("operation.name", json!("chat")), ("usage.input_tokens", json!(input))];
    let with = |span: Vec<_>, sent: Value, reply: &Value| {
        [
            span,
            vec![("input.messages", sent.to_string().into()), ("output.messages", json!([reply]).to_string().into())],
        ]
        .concat()
    };
    let spans = [
        ("a", "", with(chat_span(50), json!([asked]), &call)),
        ("b", "a", chat_span(50)),
        ("c", "", vec![("operation.name", json!("execute_tool")), ("tool.name", json!("tides"))]),
        (
            "d",
            "",
            with(chat_span(80), json!([asked, call, result]), &json!({"role": "assistant", "parts": text("Soon.")})),
        ),
    ];
    for has_content in [true, false] {
        let (mut otlp, mut jaeger) = (Vec::new(), Vec::new());
        for (time, (id, parent, attributes)) in (1..).zip(&spans) {
            let pairs = |wrap: fn(&Value) -> Value| -> Vec<_> {
                let kept = attributes.iter().filter(|(key, _)| has_content || !key.ends_with("messages"));
                kept.map(|(key, value)| json!({"key": format!("gen_ai.{key}"), "value": wrap(value)})).collect()
            };
            let typed = |it: &Value| {
                if it.is_string() { json!({"stringValue": it}) } else { json!({"intValue": it.to_string()}) }
            };
            let nanos = format!("{time}000000");
            otlp.push(json!({"traceId": "t", "spanId": id, "parentSpanId": parent, "startTimeUnixNano": nanos, "attributes": pairs(typed)}));
            jaeger.push(json!({"traceID": "t", "spanID": id, "references": [{"spanID": parent}], "startTime": time * 1_000, "tags": pairs(Value::clone)}));
        }
        let scopes = json!([{"scopeSpans": [{"spans": otlp}]}]);
        for export in
            [json!({"resourceSpans": scopes}), json!({"batches": scopes}), json!({"data": [{"spans": jaeger}]})]
        {
            let trace = read(export.to_string()).unwrap();
            assert_eq!((trace.totals.agent.calls, trace.totals.total_input(), trace.totals.tool_calls), (2, 130, 1));
            assert_eq!(requests(&trace)[1].contains(&"06:42"), has_content);
        }
    }
}

#[test]
fn a_list_of_responses_items_opens_whatever_it_begins_with() {
    let items = [
        json!({"type": "function_call", "call_id": "c", "name": "tides", "arguments": "{}"}),
        json!({"type": "function_call_output", "call_id": "c", "output": "06:42"}),
        chat()[3].clone(),
    ];
    for text in [json!(items).to_string(), lines(&items), json!({"object": "list", "data": items}).to_string()] {
        assert_eq!(requests(&read(text).unwrap()), [vec![], vec!["", "06:42"]]);
    }
}
