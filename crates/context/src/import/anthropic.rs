//! Anthropic's Messages API: `system` stands apart, and tool calls and their results are parts of a message's content.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::body::{Answer, Body};
use super::content::{self, items, role_of, string, text_of};
use super::usage::tokens;
use crate::message::{Message, Role, ToolSpec};

/// Claude Code opens its system prompt with such a line. It changes with every request, and no model sees it.
const BILLING_LINE: &str = "x-anthropic-billing-header:";

/// Whether a body with `messages` is in this format. Plain text reads the same as chat completions.
pub fn recognises(json: &Value) -> bool {
    let mut parts = items(&json["messages"]).iter().flat_map(|message| items(&message["content"]));
    json.get("system").is_some()
        || items(&json["tools"]).iter().any(|tool| tool.get("input_schema").is_some())
        || parts.any(|part| part["type"].as_str().is_some_and(|kind| is_call_or_result(kind) || kind == "compaction"))
}

/// The provider's own tools have types such as `server_tool_use` and `web_search_tool_result`.
fn is_call_or_result(kind: &str) -> bool {
    kind.ends_with("tool_use") || kind.ends_with("tool_result")
}

pub fn body(json: &Value) -> Body {
    let list = items(&json["messages"]);
    let all = system(&json["system"]).into_iter().chain(list.iter().flat_map(messages)).collect();
    let mut body = Body::of(json, all, |tool| Vec::from_iter((!is_deferred(tool)).then(|| definition(tool))));
    let deferred = deferred_tools(&json["tools"]);
    body.messages.iter_mut().for_each(|message| content::expand_references(message, &deferred));
    let parts = list.iter().flat_map(|message| items(&message["content"]));
    let listings = parts.filter(|part| part["type"] == "mcp_tool_listing").chain(items(&json["tools"]));
    body.add_tools(listings.flat_map(|listing| content::hosted_tools(&listing["mcp_server_name"], &listing["tools"])));
    Body { unknown_shape: list.iter().find_map(unknown_shape), ..body }
}

pub fn unknown_shape(message: &Value) -> Option<String> {
    content::unknown_shape(message, is_call_or_result)
}

pub fn system(json: &Value) -> Option<Message> {
    let text = text_of(json);
    let after_billing = || text.split_once('\n').map_or("", |(_, rest)| rest);
    let text = if text.starts_with(BILLING_LINE) { after_billing() } else { &text };
    (!text.is_empty()).then(|| Message::new(Role::System, text))
}

pub fn definition(tool: &Value) -> ToolSpec {
    content::tool(tool, "input_schema")
}

/// A deferred tool is sent, but stays out of the context until the model searches for it.
pub fn is_deferred(tool: &Value) -> bool {
    tool["defer_loading"] == true
}

pub fn deferred_tools(tools: &Value) -> Vec<ToolSpec> {
    items(tools).iter().filter(|tool| is_deferred(tool)).map(definition).collect()
}

/// Each tool result as a message of its own, and whatever else the message holds as one more. Results come before a
/// user's words, and after a reply, which holds those of the tools that the provider ran.
pub fn messages(json: &Value) -> Vec<Message> {
    let mut results = Vec::new();
    let mut rest = Message::new(role_of(json), string(&json["content"]));
    for part in items(&json["content"]) {
        match part["type"].as_str().unwrap_or_default() {
            kind if kind.ends_with("tool_use") => {
                let name = content::hosted_name(&part["server_name"], &part["name"]);
                rest.calls.push(content::call(&part["id"], &name, &part["input"]))
            }
            kind if kind.ends_with("tool_result") => {
                results.push(content::result(&part["tool_use_id"], &part["content"], part["is_error"] == true))
            }
            kind => {
                // One with no content has failed, and changes nothing.
                if kind == "compaction" && part["content"].is_string() {
                    content::mark_compaction(&mut rest);
                }
                content::join(&mut rest, Message::new(Role::User, text_of(part)))
            }
        }
    }
    if rest.role == Role::Assistant {
        results.insert(0, rest);
    } else if results.is_empty() || !rest.text.is_empty() {
        results.push(rest);
    }
    results
}

pub fn answer(json: &Value) -> Answer {
    let reply = json["content"].is_array().then(|| messages(&json!({"role": "assistant", "content": json["content"]})));
    Answer::of(json, reply.unwrap_or_default())
}

/// Builds the message that a stream's events describe.
pub fn streamed_answer(events: &[Value]) -> Answer {
    let mut whole = json!({"usage": {}});
    let mut parts = BTreeMap::new();
    let is_given = |count: &Value| tokens(count) > 0 || count.is_object() || !items(count).is_empty();
    for event in events {
        let index = event["index"].as_u64();
        match event["type"].as_str().unwrap_or_default() {
            "message_start" | "message_delta" => {
                // Each count is the total so far, so the latest one stands.
                let counts = event.get("usage").unwrap_or(&event["message"]["usage"]).as_object();
                for (name, count) in counts.into_iter().flatten().filter(|(_, it)| is_given(it)) {
                    whole["usage"][name] = count.clone();
                }
            }
            "content_block_start" if event["content_block"].is_object() => {
                parts.insert(index, (event["content_block"].clone(), String::new()));
            }
            "content_block_delta" => {
                if let Some((_, streamed)) = parts.get_mut(&index) {
                    let keys = ["text", "thinking", "partial_json", "content"];
                    streamed.extend(keys.map(|key| string(&event["delta"][key])));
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
            Some(kind) if kind == "compaction" => part["content"] = streamed.into(),
            _ => part["input"] = serde_json::from_str(&streamed).unwrap_or(Value::String(streamed)),
        }
        part
    };
    if events.iter().any(|event| event["type"] == "message_start") {
        whole["content"] = parts.into_values().map(complete).collect();
    }
    Answer { is_cut: !events.iter().any(|event| event["type"] == "message_stop"), ..answer(&whole) }
}
