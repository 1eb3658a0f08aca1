//! One small run, written in each format, must give the same requests.

mod agents;

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::{Api, MAX_BYTES, Prices, open};
use crate::{Caller, NodeKind, Role, TraceState};

fn no_prices() -> Prices {
    Arc::new(|_| None)
}

fn state_of(path: &Path) -> anyhow::Result<TraceState> {
    Ok(TraceState::of(&open(path, &no_prices())?.events_from(0)))
}

fn read(bytes: impl AsRef<[u8]>) -> anyhow::Result<TraceState> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    state_of(file.path())
}

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

/// The text of each request's messages.
fn requests(trace: &TraceState) -> Vec<Vec<&str>> {
    let messages = trace.model_calls().map(|call| call.blocks.iter().filter_map(|block| block.message()));
    messages.map(|messages| messages.map(|message| message.text.as_str()).collect()).collect()
}

fn chat() -> Vec<Value> {
    let call =
        json!({"id": "c1", "type": "function", "function": {"name": "tides", "arguments": "{\"port\":\"Oban\"}"}});
    vec![
        json!({"role": "user", "content": "When is high tide?"}),
        json!({"role": "assistant", "content": "Looking.", "tool_calls": [call]}),
        json!({"role": "tool", "tool_call_id": "c1", "content": "06:42"}),
        json!({"role": "assistant", "content": "At 06:42."}),
    ]
}

fn anthropic() -> Vec<Value> {
    let call = json!({"type": "tool_use", "id": "c1", "name": "tides", "input": {"port": "Oban"}});
    vec![
        json!({"role": "user", "content": "When is high tide?"}),
        json!({"role": "assistant", "content": [{"type": "text", "text": "Looking."}, call]}),
        json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "c1", "content": "06:42"}]}),
        json!({"role": "assistant", "content": [{"type": "text", "text": "At 06:42."}]}),
    ]
}

fn every_format() -> Vec<String> {
    let text = |text| json!([{"type": "text", "text": text}]);
    let call = json!({"c1": {"method": "tools/call", "params": {"name": "tides", "arguments": {"port": "Oban"}}}});
    let fast_agent = json!({"messages": [
        {"role": "user", "content": text("When is high tide?")},
        {"role": "assistant", "content": text("Looking."), "tool_calls": call},
        {"role": "user", "content": [], "tool_results": {"c1": {"content": text("06:42"), "isError": false}}},
        {"role": "assistant", "content": text("At 06:42.")},
    ]});
    let responses = json!({"model": "m", "input": [
        {"role": "user", "content": [{"type": "input_text", "text": "When is high tide?"}]},
        {"type": "reasoning", "summary": [], "encrypted_content": "AAAA"},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking."}]},
        {"type": "function_call", "call_id": "c1", "name": "tides", "arguments": "{\"port\":\"Oban\"}"},
        {"type": "function_call_output", "call_id": "c1", "output": "06:42"},
    ]});
    let each_request = |all: Vec<Value>| lines(&[1, 3].map(|sent| json!({"model": "m", "messages": all[..sent]})));
    let transcript: Vec<_> = anthropic().iter().map(|said| json!({"type": said["role"], "message": said})).collect();
    vec![
        format!("{:#}", json!(chat())),
        lines(&chat()),
        json!({"model": "m", "messages": chat()[..3]}).to_string(),
        each_request(chat()),
        json!({"model": "m", "messages": anthropic()}).to_string(),
        each_request(anthropic()),
        format!("{fast_agent:#}"),
        responses.to_string(),
        lines(&transcript),
    ]
}

#[test]
fn every_format_gives_the_same_run_however_it_was_saved() {
    let expected = read(json!(chat()).to_string()).unwrap().totals.total_input();
    for text in every_format() {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf_16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.clone().into_bytes(), windows.into_bytes(), utf_16] {
            let trace = read(bytes).unwrap();
            let asked = "When is high tide?";
            assert_eq!(requests(&trace), [vec![asked], vec![asked, "Looking.", "06:42"]], "{text}");
            assert_eq!((trace.totals.total_input(), trace.totals.tool_calls), (expected, 1), "{text}");
            let call = trace.nodes.iter().find_map(|node| node.tool_use()).unwrap();
            assert_eq!(call.result.as_ref().unwrap().text(), "06:42");
            assert!(!trace.imported().unwrap().has_tools && !trace.is_running());
            assert_eq!(trace.inspect(1).sections[0].name, "tools: unknown");
        }
    }
}

#[test]
fn a_file_cut_at_any_byte_opens_up_to_the_cut() {
    for text in every_format() {
        let first_message_ends = text.find("Looking").unwrap();
        for cut in first_message_ends..text.len() {
            let trace = read(&text[..cut]).unwrap_or_else(|error| panic!("{error}\n{}", &text[..cut]));
            assert_eq!(trace.chat[0].text, "When is high tide?");
            assert!(trace.model_calls().count() <= 2);
        }
    }
    let cut = read(&lines(&chat())[..lines(&chat()).len() - 9]).unwrap();
    assert!(matches!(&cut.nodes.last().unwrap().kind, NodeKind::Note(text) if text.contains("cut short")));
}

#[test]
fn an_unknown_file_gets_the_list_of_formats_and_a_huge_one_is_not_read() {
    for text in ["", "hello", "[]", "[1, 2]", "{\"messages\": []}", "{\"a\": 1}\n{\"a\": 2}", &"[".repeat(9_999)] {
        assert!(read(text).unwrap_err().to_string().contains("a Claude Code transcript"), "{text}");
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(MAX_BYTES + 1).unwrap();
    assert!(state_of(file.path()).unwrap_err().to_string().contains("limit of 8 GB"));
}

#[test]
fn an_image_is_marked_and_its_bytes_are_not_counted() {
    let data = "QUJD".repeat(9_999);
    for image in [
        json!({"type": "image_url", "image_url": {"url": format!("data:image/png;base64,{data}")}}),
        json!({"type": "image", "source": {"type": "base64", "data": data}}),
        json!({"type": "input_image", "image_url": data}),
        json!({"type": "image", "data": data, "mimeType": "image/png"}),
    ] {
        let trace = read(json!([{"role": "user", "content": [image]}]).to_string()).unwrap();
        assert_eq!(requests(&trace), [["[image: not counted]"]]);
    }
}

fn transcript_line(uuid: &str, parent: &str, second: u32, message: Value) -> Value {
    let (parent, time) = (Some(parent).filter(|id| !id.is_empty()), format!("2026-03-01T09:00:{second:02}Z"));
    json!({"type": message["role"], "uuid": uuid, "parentUuid": parent, "timestamp": time, "message": message})
}

fn reply(id: &str, input: u32, part: Value) -> Value {
    let usage = json!({"input_tokens": 3, "cache_read_input_tokens": input - 3, "output_tokens": 9});
    json!({"role": "assistant", "id": id, "model": "claude", "usage": usage, "content": [part]})
}

fn said(text: &str) -> Value {
    json!({"role": "user", "content": text})
}

#[test]
fn a_transcripts_split_reply_counts_once_and_its_sub_agent_runs_in_its_call() {
    let call =
        |id: &str| json!({"type": "tool_use", "id": id, "name": "Task", "input": {"prompt": format!("Do {id}")}});
    let result = |id| json!({"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": id}]});
    let text = |text| json!({"type": "text", "text": text});
    let main = [
        json!({"type": "summary", "summary": "Tides"}),
        transcript_line("1", "", 0, said("Go")),
        transcript_line("2", "1", 1, reply("m1", 9_000, call("a"))),
        transcript_line("3", "2", 1, reply("m1", 9_000, call("b"))),
        transcript_line("4", "2", 5, result("a")),
        transcript_line("5", "3", 6, result("b")),
        transcript_line("6", "4", 7, reply("m2", 9_100, text("Done"))),
    ];
    let mut sub =
        [transcript_line("s1", "", 2, said("Do a")), transcript_line("s2", "s1", 3, reply("m3", 500, text("a")))];
    sub.iter_mut().for_each(|line| line["isSidechain"] = true.into());
    let folder = tempfile::tempdir().unwrap();
    std::fs::create_dir_all(folder.path().join("s/subagents")).unwrap();
    std::fs::write(folder.path().join("s/subagents/agent-1.jsonl"), lines(&sub)).unwrap();
    std::fs::write(folder.path().join("s.jsonl"), lines(&main)).unwrap();
    let inline = lines(&[&main[..4], &sub, &main[4..]].concat());
    for trace in [state_of(&folder.path().join("s.jsonl")).unwrap(), read(inline).unwrap()] {
        assert_eq!(requests(&trace), [vec!["Go"], vec!["Do a"], vec!["Go", "", "a", "b"]]);
        let totals = &trace.totals;
        assert_eq!(
            (totals.agent.input, totals.review.input, totals.tool_calls, totals.elapsed),
            (18_100, 500, 2, 7_000)
        );
        // What the file lacks is not passed off as chat.
        assert!(totals.peak().chat < 100);
        let inner =
            trace.nodes.iter().find(|node| node.model_call().is_some_and(|call| call.caller == Caller::SubAgent));
        assert!(trace.nodes[inner.unwrap().parent.unwrap()].tool_use().unwrap().arguments.contains("Do a"));
    }
}

#[test]
fn a_transcript_follows_a_rewind_and_a_compaction() {
    let answer = |text: &str| reply(text, 900, json!({"type": "text", "text": text}));
    let mut summary = transcript_line("8", "7", 8, said("Summary"));
    summary["isCompactSummary"] = true.into();
    let trace = read(lines(&[
        transcript_line("1", "", 1, said("One")),
        transcript_line("2", "1", 2, answer("A")),
        transcript_line("3", "2", 3, said("Two")),
        transcript_line("4", "3", 4, answer("B")),
        transcript_line("5", "2", 5, said("Two again")),
        transcript_line("6", "5", 6, answer("C")),
        json!({"type": "system", "subtype": "compact_boundary", "uuid": "7", "parentUuid": null}),
        summary,
        transcript_line("9", "8", 9, answer("D")),
    ]));
    let expected = [vec!["One"], vec!["One", "A", "Two"], vec!["One", "A", "Two again"], vec!["Summary"]];
    assert_eq!(requests(&trace.unwrap()), expected);
}

#[test]
fn requests_on_the_side_stay_out_of_the_main_agents_context() {
    let tools = json!([{"type": "function", "function": {"name": "tides", "description": "", "parameters": {}}}]);
    let main = |sent: usize| json!({"model": "m", "tools": tools, "messages": chat()[..sent]});
    let title = json!({"model": "m", "messages": [said(&"Give this a title. ".repeat(99))]});
    let totals = read(lines(&[main(1), title, main(3)])).unwrap().totals;
    assert_eq!((totals.agent.calls, totals.review.calls, totals.tool_calls), (2, 1, 1));
    assert!(totals.peak().total() < 100 && totals.peak().tools > 0);
}

#[test]
fn a_request_that_is_sent_again_repeats_no_tool_call() {
    let request = |messages: &[Value]| json!({"model": "m", "messages": messages});
    let nudged = [&chat()[..3], &[said("Go on")]].concat();
    let all = [request(&chat()[..1]), request(&chat()[..3]), request(&chat()[..3]), request(&nudged)];
    let totals = read(lines(&all)).unwrap().totals;
    assert_eq!((totals.agent.calls, totals.tool_calls), (4, 1));
}

#[test]
fn a_fast_agent_historys_reported_usage_wins() {
    let prompt = json!({"total": null, "uncached": 300, "cache_read": 700});
    for report in [
        json!({"provider_attempts": [{"model": "m", "prompt": prompt, "completion": {"total": 5}}]}),
        json!({"turn": {"model": "m", "display_input_tokens": 1_000, "cache_usage": {"cache_read_tokens": 700}}}),
    ] {
        let channels = json!({"fast-agent-usage": [{"type": "text", "text": report.to_string()}]});
        let reply = json!({"role": "assistant", "content": [{"type": "text", "text": "Hi"}], "channels": channels});
        let totals = read(json!({"messages": [said("Hello"), reply]}).to_string()).unwrap().totals;
        assert_eq!((totals.agent.input, totals.cached, totals.estimated), (1_000, 700, false));
    }
}

#[test]
fn a_response_that_goes_on_from_a_stored_one_holds_its_messages() {
    let output = json!([{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Hi"}]}]);
    let first = json!({"model": "m", "instructions": "Old", "input": "Hello"});
    let second = json!({"model": "m", "instructions": "New", "input": "More", "previous_response_id": "r1"});
    let trace = read(lines(&[json!({"request": first, "response": {"id": "r1", "output": output}}), second])).unwrap();
    assert_eq!(requests(&trace)[1], ["New", "Hello", "Hi", "More"]);
}

#[test]
fn each_apis_stream_gives_its_reply_and_usage() {
    let delta = |delta| json!({"choices": [{"index": 0, "delta": delta}]});
    let chat = [
        delta(json!({"content": "Look"})),
        delta(json!({"content": "ing", "tool_calls": [{"index": 0, "id": "c1", "function": {"name": "tides"}}]})),
        delta(json!({"tool_calls": [{"index": 0, "function": {"arguments": "{\"n\":1}"}}]})),
        json!({"choices": [], "usage": {"prompt_tokens": 50, "completion_tokens": 7}}),
    ];
    let piece = |index: u32, delta| json!({"type": "content_block_delta", "index": index, "delta": delta});
    let start = |index: u32, part| json!({"type": "content_block_start", "index": index, "content_block": part});
    let anthropic = [
        json!({"type": "message_start", "message": {"usage": {"input_tokens": 20, "cache_read_input_tokens": 30}}}),
        start(0, json!({"type": "text", "text": ""})),
        piece(0, json!({"text": "Looking"})),
        start(1, json!({"type": "tool_use", "id": "c1", "name": "tides", "input": {}})),
        piece(1, json!({"partial_json": "{\"n\""})),
        piece(1, json!({"partial_json": ": 1}"})),
        json!({"type": "message_delta", "usage": {"output_tokens": 7}}),
    ];
    let done = |item| json!({"type": "response.output_item.done", "item": item});
    let responses = [
        done(json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Looking"}]})),
        done(json!({"type": "function_call", "call_id": "c1", "name": "tides", "arguments": "{\"n\":1}"})),
        json!({"type": "response.completed", "response": {"usage": {"input_tokens": 50, "output_tokens": 7}}}),
    ];
    for (api, events) in
        [(Api::ChatCompletions, &chat[..]), (Api::AnthropicMessages, &anthropic), (Api::Responses, &responses)]
    {
        let answer = api.streamed_answer(events);
        let (reply, usage) = (answer.message.unwrap(), answer.usage.unwrap());
        assert_eq!((reply.role, reply.text.as_str(), usage.input, usage.output), (Role::Assistant, "Looking", 50, 7));
        assert_eq!(json!(reply.calls), json!([{"id": "c1", "name": "tides", "arguments": "{\"n\":1}"}]));
    }
}
