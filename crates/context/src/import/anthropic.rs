//! Anthropic's Messages API: `system` stands apart, and tool calls and their results are parts of a message's content.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::body::{Answer, Body, reported, tokens};
use super::content::{self, items, role_of, string, text_of};
use crate::message::{Message, Role, Usage};

/// Whether a body with `messages` is in this format. Plain text reads the same as chat completions.
pub fn recognises(json: &Value) -> bool {
    let mut parts = items(&json["messages"]).iter().flat_map(|message| items(&message["content"]));
    json.get("system").is_some()
        || items(&json["tools"]).iter().any(|tool| tool.get("input_schema").is_some())
        || parts.any(|part| part["type"] == "tool_use" || part["type"] == "tool_result")
}

pub fn body(json: &Value) -> Body {
    let system = Some(text_of(&json["system"])).filter(|text| !text.is_empty());
    let system = system.map(|text| Message::new(Role::System, text));
    let all = system.into_iter().chain(items(&json["messages"]).iter().flat_map(messages)).collect();
    // A deferred tool is sent, but stays out of the context until the model searches for it.
    let tool =
        |tool: &Value| Vec::from_iter((tool["defer_loading"] != true).then(|| content::tool(tool, "input_schema")));
    Body::of(json, all, tool)
}

/// Each tool result as a message of its own, and then whatever else the message holds.
pub fn messages(json: &Value) -> Vec<Message> {
    let mut results = Vec::new();
    let mut rest = Message::new(role_of(json), string(&json["content"]));
    for part in items(&json["content"]) {
        match part["type"].as_str() {
            Some("tool_use") => rest.calls.push(content::call(&part["id"], &part["name"], &part["input"])),
            Some("tool_result") => {
                results.push(content::result(&part["tool_use_id"], &part["content"], part["is_error"] == true))
            }
            _ => content::join(&mut rest, Message::new(Role::User, text_of(part))),
        }
    }
    if results.is_empty() || !rest.text.is_empty() {
        results.push(rest);
    }
    results
}

pub fn answer(json: &Value) -> Answer {
    let reply = json["content"].is_array().then(|| messages(json).pop()).flatten();
    Answer::of(json, reply.map(|reply| Message { role: Role::Assistant, ..reply }), usage(&json["usage"]))
}

/// Builds the message that a stream's events describe.
pub fn streamed_answer(events: &[Value]) -> Answer {
    let mut whole = json!({"usage": {}});
    let mut parts = BTreeMap::new();
    for event in events {
        let index = event["index"].as_u64();
        match event["type"].as_str().unwrap_or_default() {
            "message_start" | "message_delta" => {
                // Each count is the total so far, so the latest one stands.
                let counts = event.get("usage").unwrap_or(&event["message"]["usage"]).as_object();
                for (name, count) in counts.into_iter().flatten().filter(|(_, it)| tokens(it) > 0 || it.is_object()) {
                    whole["usage"][name] = count.clone();
                }
            }
            "content_block_start" if event["content_block"].is_object() => {
                parts.insert(index, (event["content_block"].clone(), String::new()));
            }
            "content_block_delta" => {
                if let Some((_, streamed)) = parts.get_mut(&index) {
                    streamed.extend(["text", "thinking", "partial_json"].map(|key| string(&event["delta"][key])));
                }
            }
            "error" => whole["error"] = event["error"].clone(),
            _ => {}
        }
    }
    let complete = |(mut part, streamed): (Value, String)| {
        match part["type"].as_str().map(String::from) {
            _ if streamed.is_empty() => {}
            Some(kind) if kind == "text" || kind == "thinking" => {
                part[&kind] = (string(&part[&kind]) + &streamed).into()
            }
            _ => part["input"] = serde_json::from_str(&streamed).unwrap_or(Value::String(streamed)),
        }
        part
    };
    if events.iter().any(|event| event["type"] == "message_start") {
        whole["content"] = parts.into_values().map(complete).collect();
    }
    Answer { is_cut: !events.iter().any(|event| event["type"] == "message_stop"), ..answer(&whole) }
}

/// Anthropic's `input_tokens` leaves out what was read from the cache or written to it.
pub fn usage(json: &Value) -> Option<Usage> {
    let cached = tokens(&json["cache_read_input_tokens"]);
    let cache_written = tokens(&json["cache_creation_input_tokens"]);
    let input = tokens(&json["input_tokens"]) + cached + cache_written;
    let cache_written_hour = tokens(&json["cache_creation"]["ephemeral_1h_input_tokens"]);
    let output = tokens(&json["output_tokens"]);
    reported(Usage { input, cached, cache_written, cache_written_hour, output, ..Usage::default() })
}
