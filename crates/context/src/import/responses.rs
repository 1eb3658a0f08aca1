//! OpenAI's Responses API: `input` is a flat list of items, so one reply is a run of neighbouring items.

use serde_json::Value;

use super::body::{Answer, Body, Stored};
use super::content::{self, items, role_of, string, text_of};
use crate::message::{Message, Role, ToolSpec};

/// Items that hold no text for the model, or whose definitions go into the list of tools.
const WITHOUT_TEXT: [&str; 8] = [
    "additional_tools",
    "mcp_list_tools",
    "mcp_approval_request",
    "mcp_approval_response",
    "compaction_trigger",
    "configuration_update",
    "reasoning_deadline",
    "ghost_snapshot",
];

pub fn recognises(json: &Value) -> bool {
    let is_item = |item: &Value| item.get("role").is_some() || item.get("type").is_some();
    items(&json["input"]).first().is_some_and(is_item) || json["input"].is_string() && json["model"].is_string()
}

/// Whether this is an item that only this API has.
pub fn is_own_item(json: &Value) -> bool {
    let is_own_part = |part: &Value| part["type"] == "input_text" || part["type"] == "output_text";
    let has_own_type = json["type"].is_string() && json.get("role").is_none() && item(json).is_some();
    has_own_type || json["type"] == "additional_tools" || items(&json["content"]).iter().any(is_own_part)
}

pub fn body(json: &Value) -> Body {
    let input = items(&json["input"]);
    let instructions = json["instructions"].as_str().map(|text| Message::new(Role::System, text));
    let typed = json["input"].as_str().map(|text| Message::new(Role::User, text));
    let mut body = Body::of(json, instructions.into_iter().chain(typed).chain(messages(input)).collect(), tools);
    body.add_tools(input.iter().flat_map(tools_in_item));
    let conversation = json["conversation"].as_str().or(json["conversation"]["id"].as_str());
    let answer = json["previous_response_id"].as_str().map(|id| Stored::Answer(id.into()));
    let stored = answer.or(conversation.map(|id| Stored::Conversation(id.into())));
    Body { stored, unknown_shape: input.iter().find_map(unknown_shape), ..body }
}

pub fn unknown_shape(json: &Value) -> Option<String> {
    match json["type"].as_str().unwrap_or("message") {
        "message" => content::unknown_shape(json, |_| false),
        kind => item(json).is_none().then(|| format!("an item of the type `{kind}`")),
    }
}

fn tools(json: &Value) -> Vec<ToolSpec> {
    match json["tools"].as_array() {
        _ if json["defer_loading"] == true => Vec::new(),
        Some(namespace) => namespace.iter().flat_map(tools).collect(),
        None => vec![content::tool(json, "parameters")],
    }
}

/// Codex sends its definitions as an item, and the provider lists those of a remote MCP server in one.
pub fn tools_in_item(json: &Value) -> Vec<ToolSpec> {
    match json["type"].as_str() {
        Some("additional_tools") => items(&json["tools"]).iter().flat_map(tools).collect(),
        Some("mcp_list_tools") => content::hosted_tools(&json["server_label"], &json["tools"]).collect(),
        _ => Vec::new(),
    }
}

/// Joins the items of each reply. The results that the provider fetched on the way come after it.
fn messages(list: &[Value]) -> Vec<Message> {
    let mut messages: Vec<Message> = Vec::new();
    let (mut open_reply, mut has_reply) = (None, false);
    for json in list {
        for mut next in item_or_its_json(json) {
            // Before any reply it is the output of `/responses/compact`, which keeps the user's messages beside it.
            next.provider_data.take_if(|_| !has_reply);
            match open_reply.and_then(|at| messages.get_mut(at)) {
                Some(reply) if next.role == Role::Assistant => content::join(reply, next),
                _ => {
                    if next.role == Role::Assistant {
                        (open_reply, has_reply) = (Some(messages.len()), true);
                    } else if next.role != Role::Tool || !is_run_by_provider(json) {
                        open_reply = None;
                    }
                    messages.push(next);
                }
            }
        }
    }
    messages
}

fn is_run_by_provider(json: &Value) -> bool {
    !json["call_id"].is_string() || json["execution"] == "server" || json["type"] == "program_output"
}

pub fn item_or_its_json(json: &Value) -> Vec<Message> {
    item(json).unwrap_or_else(|| vec![Message::new(Role::Assistant, text_of(json))])
}

/// `None` if its type is not known.
fn item(json: &Value) -> Option<Vec<Message>> {
    let reply = |text| Message::new(Role::Assistant, text);
    let first = |keys: &[&str]| keys.iter().map(|key| &json[key]).find(|it| !it.is_null()).unwrap_or(&Value::Null);
    // A search that the provider ran has no call ID, and its output follows it.
    let search_id = Value::from("tool_search");
    let kind = json["type"].as_str().unwrap_or("message");
    let id = if kind.starts_with("tool_search") && json["call_id"].is_null() {
        &search_id
    } else {
        first(&["call_id", "id"])
    };
    Some(match kind {
        "message" => vec![Message::new(role_of(json), text_of(&json["content"]))],
        "agent_message" => vec![Message::new(Role::User, text_of(&json["content"]))],
        "current_time_reminder" => vec![Message::new(Role::System, text_of(json))],
        "reasoning" => vec![reply(content::thinking(&text_of(&json["summary"])))],
        "compaction" => {
            let mut summary = reply("[the provider's summary: not counted]".into());
            content::mark_compaction(&mut summary);
            vec![summary]
        }
        kind if WITHOUT_TEXT.contains(&kind) => Vec::new(),
        kind if kind.ends_with("_output") => vec![content::result(id, first(&["output", "result", "tools"]), false)],
        kind if kind.ends_with("_call") || kind == "program" => {
            let own_name = Value::from(kind.trim_end_matches("_call"));
            let name = content::hosted_name(&json["server_label"], json.get("name").unwrap_or(&own_name));
            let call =
                content::call(id, &name, first(&["arguments", "input", "action", "operation", "queries", "code"]));
            let mut messages = vec![Message { calls: vec![call], ..reply(String::new()) }];
            // Only a call that the agent must answer has a call ID. Any other holds its own result, if that is shown.
            if json["call_id"].is_null() && kind != "tool_search_call" {
                let output = first(&["output", "outputs", "results", "error"]);
                messages.push(content::result(id, output, !json["error"].is_null()));
            }
            messages
        }
        _ => return None,
    })
}

pub fn answer(json: &Value) -> Answer {
    let Some(output) = json["output"].as_array() else { return Answer::of(json, Vec::new()) };
    let (mut results, pieces): (Vec<_>, Vec<_>) =
        output.iter().flat_map(item_or_its_json).partition(|message| message.role == Role::Tool);
    let mut reply = Message::new(Role::Assistant, "");
    pieces.into_iter().for_each(|piece| content::join(&mut reply, piece));
    results.push(reply);
    Answer::of(json, results)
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
