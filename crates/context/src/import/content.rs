//! Turns a message's content, which is a string or a list of typed parts in every format, into the text that is counted.
//!
//! A provider does not count an image or a file as its base64 text, so each becomes a short marker.

use serde_json::Value;

use crate::message::{Message, Role, ToolCall, ToolSpec};

/// Keys whose values are encoded bytes, in parts of a type that is not known here.
const ENCODED: [&str; 5] = ["data", "blob", "signature", "encrypted_content", "encrypted_index"];

const TOOL_REFERENCE: &str = "Deferred tool: ";
const COMPACTION: &str = "compaction";

pub fn text_of(content: &Value) -> String {
    match content {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(parts) => {
            let texts: Vec<_> = parts.iter().map(text_of).filter(|text| !text.is_empty()).collect();
            texts.join("\n")
        }
        part => text_of_part(part),
    }
}

fn text_of_part(part: &Value) -> String {
    known_part(part).unwrap_or_else(|| without_encoded(part).to_string())
}

/// The text of a part, if its type is known.
fn known_part(part: &Value) -> Option<String> {
    let marker = |what: &str| format!("[{what}: not counted]");
    Some(match part["type"].as_str().unwrap_or_default() {
        _ if part["text"].is_string() => string(&part["text"]),
        "refusal" => string(&part["refusal"]),
        "thinking" => thinking(&text_of(&part["thinking"])),
        "redacted_thinking" | "encrypted_content" | "mcp_tool_listing" | "fallback" | "tool_removal" => String::new(),
        "compaction" | "search_result" => text_of(&part["content"]),
        "tool_reference" => format!("{TOOL_REFERENCE}{}", part["tool_name"].as_str().unwrap_or(&string(&part["name"]))),
        "tool_search_tool_search_result" => text_of(&part["tool_references"]),
        "tool_addition" => text_of(&part["tool"]),
        "resource" if part["resource"]["text"].is_string() => string(&part["resource"]["text"]),
        "document" if part["source"]["type"] == "text" => string(&part["source"]["data"]),
        "web_fetch_result" => text_of(&part["content"]),
        "document" | "file" | "input_file" | "resource" | "container_upload" => marker("file"),
        kind if kind.contains("image") || kind.contains("screenshot") => marker("image"),
        kind if kind.contains("audio") => marker("audio"),
        kind if kind.contains("video") => marker("video"),
        _ => return None,
    })
}

/// Names the first thing in a message that is not known here, and might hide a call or a result. `is_read` tells the
/// types of part that the format's own code reads.
pub fn unknown_shape(message: &Value, is_read: fn(&str) -> bool) -> Option<String> {
    let role = message["role"].as_str().unwrap_or_default();
    if !["system", "developer", "user", "assistant", "tool", "function"].contains(&role) {
        return Some(format!("a message with the role `{role}`"));
    }
    let hides_content = |key: &&str| !items(&message[key]).is_empty();
    if let Some(key) = ["parts", "contents", "toolCalls", "toolInvocations"].into_iter().find(hides_content) {
        return Some(format!("a message with `{key}`"));
    }
    let is_unknown =
        |part: &&Value| part.is_object() && !part["type"].as_str().is_some_and(is_read) && known_part(part).is_none();
    let part = items(&message["content"]).iter().find(is_unknown)?;
    let name = part["type"].as_str().or(part.as_object()?.keys().next().map(String::as_str))?;
    Some(format!("a part of the type `{name}`"))
}

/// Puts a deferred tool's definition in place of each reference to it, since that is where it enters the context.
pub fn expand_references(message: &mut Message, deferred: &[ToolSpec]) {
    if !message.text.contains(TOOL_REFERENCE) {
        return;
    }
    let definition = |line: &str| {
        let name = line.strip_prefix(TOOL_REFERENCE)?;
        Some(deferred.iter().find(|tool| tool.name == name)?.to_openai().to_string())
    };
    let lines: Vec<_> = message.text.lines().map(|line| definition(line).unwrap_or_else(|| line.into())).collect();
    message.text = lines.join("\n");
}

/// Marks a reply that holds the provider's summary of the conversation. The provider ignores all that came before it.
pub fn mark_compaction(reply: &mut Message) {
    reply.provider_data = Some(COMPACTION.into());
}

pub fn is_compaction(message: &Message) -> bool {
    message.provider_data.as_ref().is_some_and(|data| data == COMPACTION)
}

fn without_encoded(json: &Value) -> Value {
    match json {
        Value::Object(fields) => {
            let kept = fields.iter().filter(|(key, value)| !(value.is_string() && ENCODED.contains(&key.as_str())));
            kept.map(|(key, value)| (key.clone(), without_encoded(value))).collect()
        }
        Value::Array(items) => items.iter().map(without_encoded).collect(),
        other => other.clone(),
    }
}

pub fn thinking(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!("<thinking>{text}</thinking>") }
}

/// A JSON string's text, or nothing.
pub fn string(json: &Value) -> String {
    json.as_str().unwrap_or_default().to_owned()
}

/// A JSON array's items, or none.
pub fn items(json: &Value) -> &[Value] {
    json.as_array().map_or(&[], Vec::as_slice)
}

/// A time in RFC 3339, as milliseconds since 1970.
pub fn millis(json: &Value) -> Option<i64> {
    Some(json.as_str()?.parse::<jiff::Timestamp>().ok()?.as_millisecond())
}

pub fn role_of(message: &Value) -> Role {
    match message["role"].as_str() {
        Some("system" | "developer") => Role::System,
        Some("assistant") => Role::Assistant,
        Some("tool" | "function") => Role::Tool,
        _ => Role::User,
    }
}

/// A call whose arguments are JSON, or JSON as text.
pub fn call(id: &Value, name: &Value, arguments: &Value) -> ToolCall {
    let arguments = match arguments {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    ToolCall { id: string(id), name: string(name), arguments }
}

pub fn result(call_id: &Value, content: &Value, is_error: bool) -> Message {
    Message { call_id: Some(string(call_id)), is_error, ..Message::new(Role::Tool, text_of(content)) }
}

/// A tool's definition. One that the provider runs itself has only a type, which then names it.
pub fn tool(json: &Value, schema_key: &str) -> ToolSpec {
    let name = ["name", "server_label", "mcp_server_name", "type"].iter().find_map(|key| json[key].as_str());
    let name = name.unwrap_or_default();
    let parameters = json.get(schema_key).or(json.get("format")).cloned().unwrap_or_default();
    ToolSpec { name: name.into(), description: string(&json["description"]), parameters }
}

/// The name of a tool that the provider calls on a remote MCP server.
pub fn hosted_name(server: &Value, tool: &Value) -> Value {
    server.as_str().map_or_else(|| tool.clone(), |server| format!("mcp__{server}__{}", string(tool)).into())
}

/// The definitions that the provider fetched from such a server.
pub fn hosted_tools<'a>(server: &'a Value, listed: &'a Value) -> impl Iterator<Item = ToolSpec> + 'a {
    let named =
        |json: &Value| ToolSpec { name: string(&hosted_name(server, &json["name"])), ..tool(json, "input_schema") };
    items(listed).iter().map(named)
}

/// Adds the next piece of one reply, which several formats split up.
pub fn join(reply: &mut Message, piece: Message) {
    if !reply.text.is_empty() && !piece.text.is_empty() {
        reply.text.push('\n');
    }
    reply.text += &piece.text;
    reply.calls.extend(piece.calls);
    reply.provider_data = reply.provider_data.take().or(piece.provider_data);
}
