//! OpenAI's chat completions: `messages`, in which a tool's result has the role `tool`. Most other providers speak it.

use serde_json::Value;

use super::body::{Answer, Body};
use super::chat_stream::ChatStream;
use super::content::{self, items, role_of, text_of};
use crate::event::Caller;
use crate::message::{Message, Role};

pub fn body(json: &Value) -> Body {
    let messages = items(&json["messages"]).iter().map(message).collect();
    let tool = |tool: &Value| vec![content::tool(inner(tool), "parameters")];
    // `purpose` is in our own requests.jsonl, where a sub-agent goes by its name.
    let caller = json["purpose"].as_str().map(|name| serde_json::from_value(name.into()).unwrap_or(Caller::SubAgent));
    let unknown_shape = items(&json["messages"]).iter().find_map(|it| content::unknown_shape(it, |_| false));
    Body { caller, unknown_shape, ..Body::of(json, messages, tool) }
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
    // Ollama's own API has no `choices`.
    let reply = [&json["choices"][0]["message"], &json["message"]].into_iter().find(|reply| reply.is_object());
    Answer::of(json, Vec::from_iter(reply.map(message)))
}

pub fn streamed_answer(chunks: &[Value]) -> Answer {
    let mut stream = ChatStream::default();
    for chunk in chunks {
        stream.add(chunk);
    }
    let error = chunks.iter().find_map(|chunk| chunk.get("error").and_then(|_| Answer::of(chunk, Vec::new()).error));
    let has_begun = chunks.iter().any(|chunk| !items(&chunk["choices"]).is_empty());
    // A later request repeats the message without the provider's own data, and must still match it.
    let message = has_begun.then(|| Message { provider_data: None, ..stream.message() });
    let is_cut = error.is_some() || stream.finish.is_none();
    Answer { message, usage: stream.usage, is_cut, error, ..Answer::default() }
}
