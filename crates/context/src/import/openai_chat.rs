//! OpenAI's chat completions: `messages`, in which a tool's result has the role `tool`. Most other providers speak it.

use serde_json::Value;

use super::body::{Answer, Body};
use super::chat_stream::{ChatStream, usage};
use super::content::{self, items, role_of, text_of};
use crate::message::{Message, Role};

pub fn body(json: &Value) -> Body {
    let messages = items(&json["messages"]).iter().map(message).collect();
    let tool = |tool: &Value| vec![content::tool(inner(tool), "parameters")];
    // `purpose` is in our own requests.jsonl.
    Body { caller: serde_json::from_value(json["purpose"].clone()).ok(), ..Body::of(json, messages, tool) }
}

fn message(json: &Value) -> Message {
    let role = role_of(json);
    if role == Role::Tool {
        return content::result(json.get("tool_call_id").unwrap_or(&json["name"]), &json["content"], false);
    }
    let call = |call: &Value| {
        let function = inner(call);
        // The older `function_call` has no ID, and its result names the function.
        let id = call.get("id").unwrap_or(&function["name"]);
        content::call(id, &function["name"], function.get("arguments").unwrap_or(&function["input"]))
    };
    let older = Some(&json["function_call"]).filter(|call| call.is_object());
    let calls = items(&json["tool_calls"]).iter().chain(older).map(call).collect();
    let text = if json["content"].is_null() { &json["refusal"] } else { &json["content"] };
    Message { calls, ..Message::new(role, text_of(text)) }
}

/// A tool or a call is wrapped under the name of its type.
fn inner(json: &Value) -> &Value {
    json.get("function").or(json.get("custom")).unwrap_or(json)
}

pub fn answer(json: &Value) -> Answer {
    let reply = Some(&json["choices"][0]["message"]).filter(|reply| reply.is_object());
    let reply = reply.map(|reply| Message { role: Role::Assistant, ..message(reply) });
    Answer::of(json, reply, usage(&json["usage"]))
}

pub fn streamed_answer(chunks: &[Value]) -> Answer {
    let mut stream = ChatStream::default();
    for chunk in chunks {
        stream.add(chunk);
    }
    let error = chunks.iter().find_map(|chunk| Answer::of(chunk, None, None).error);
    let has_begun = chunks.iter().any(|chunk| !items(&chunk["choices"]).is_empty());
    // A later request repeats the message without the provider's own data, and must still match it.
    let message = has_begun.then(|| Message { provider_data: None, ..stream.message() });
    Answer { id: None, message, usage: stream.usage, is_cut: error.is_some() || stream.finish.is_none(), error }
}
