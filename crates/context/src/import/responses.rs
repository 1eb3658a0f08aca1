//! OpenAI's Responses API: `input` is a flat list of items, so one reply is a run of neighbouring items.

use serde_json::Value;

use super::body::{Answer, Body, reported, tokens};
use super::content::{self, items, role_of, string, text_of};
use crate::message::{Message, Role, ToolSpec, Usage};

pub fn recognises(json: &Value) -> bool {
    let is_item = |item: &Value| item.get("role").is_some() || item.get("type").is_some();
    items(&json["input"]).first().is_some_and(is_item) || json["input"].is_string() && json["model"].is_string()
}

pub fn body(json: &Value) -> Body {
    let instructions = json["instructions"].as_str().map(|text| Message::new(Role::System, text));
    let typed = json["input"].as_str().map(|text| Message::new(Role::User, text));
    let all = instructions.into_iter().chain(typed).chain(messages(&json["input"])).collect();
    Body { continues: json["previous_response_id"].as_str().map(String::from), ..Body::of(json, all, tools) }
}

fn tools(json: &Value) -> Vec<ToolSpec> {
    match json["tools"].as_array() {
        _ if json["defer_loading"] == true => Vec::new(),
        Some(namespace) => namespace.iter().flat_map(tools).collect(),
        None => vec![content::tool(json, "parameters")],
    }
}

fn messages(list: &Value) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    for next in items(list).iter().map(item) {
        match messages.last_mut() {
            Some(reply) if reply.role == Role::Assistant && next.role == Role::Assistant => content::join(reply, next),
            _ => messages.push(next),
        }
    }
    messages
}

fn item(json: &Value) -> Message {
    let reply = |text| Message::new(Role::Assistant, text);
    match json["type"].as_str().unwrap_or("message") {
        "message" => Message::new(role_of(json), text_of(&json["content"])),
        "reasoning" => reply(content::thinking(&text_of(&json["summary"]))),
        kind if kind.ends_with("_output") => content::result(&json["call_id"], &json["output"], false),
        _ if json["call_id"].is_string() => {
            let arguments = ["arguments", "input", "action", "operation"].iter().find_map(|key| json.get(key));
            let name = json.get("name").unwrap_or(&json["type"]);
            let call = content::call(&json["call_id"], name, arguments.unwrap_or(&Value::Null));
            Message { calls: vec![call], ..reply(String::new()) }
        }
        // What the provider did by itself, such as a web search.
        _ => reply(text_of(json)),
    }
}

pub fn answer(json: &Value) -> Answer {
    let reply = json["output"].as_array().map(|output| {
        let mut reply = Message::new(Role::Assistant, "");
        output.iter().for_each(|piece| content::join(&mut reply, item(piece)));
        reply
    });
    Answer::of(json, reply, usage(&json["usage"]))
}

/// A stream's last `response` is the whole answer. If the stream was cut, the items that were finished stand in.
pub fn streamed_answer(events: &[Value]) -> Answer {
    let last = events.iter().rev().find(|event| event["response"].is_object());
    let mut whole = last.map(|event| event["response"].clone()).unwrap_or_default();
    if last.is_some() && items(&whole["output"]).is_empty() {
        let finished = events.iter().filter(|event| event["type"] == "response.output_item.done");
        whole["output"] = finished.map(|event| event["item"].clone()).collect();
    }
    if let Some(error) = events.iter().find(|event| event["type"] == "error") {
        whole["error"] = error.get("error").cloned().unwrap_or_else(|| string(&error["message"]).into());
    }
    let is_last = |event: &Value| matches!(event["type"].as_str(), Some("response.completed" | "response.incomplete"));
    Answer { is_cut: !events.iter().any(is_last), ..answer(&whole) }
}

fn usage(json: &Value) -> Option<Usage> {
    let details = &json["input_tokens_details"];
    reported(Usage {
        input: tokens(&json["input_tokens"]),
        cached: tokens(&details["cached_tokens"]),
        cache_written: tokens(&details["cache_write_tokens"]),
        output: tokens(&json["output_tokens"]),
        cost: json["cost"].as_f64(),
        ..Usage::default()
    })
}
