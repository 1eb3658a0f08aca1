//! A whole agent in one file: a model, one tool, the loop and the meter. It needs no API key.
//!
//!     cargo run --release --example minimal_agent -- "Some words to count"

use std::sync::Arc;

use copydesk_context::{
    Budget, Caller, Log, MAIN_AGENT, Message, Reply, Request, Role, ToolCall, ToolSpec, TraceState,
};
use copydesk_llm::{MeteredModel, Model, ModelError, ModelInfo, StreamCallback};
use serde_json::{Value, json};

/// Stands in for an LLM. Like one, it sees only the request: it calls the tool, then reports the result.
struct ScriptedModel(ModelInfo);

#[async_trait::async_trait]
impl Model for ScriptedModel {
    fn info(&self) -> &ModelInfo {
        &self.0
    }

    async fn complete(&self, request: &Request, _: StreamCallback<'_>) -> Result<Reply, ModelError> {
        let last = &request.messages[request.messages.len() - 1];
        let mut message = Message::new(Role::Assistant, "");
        if last.role == Role::Tool {
            message.text = format!("Your message has {} words.", last.text);
        } else {
            let arguments = json!({"text": last.text}).to_string();
            message.calls.push(ToolCall { id: "call_1".into(), name: "count_words".into(), arguments });
        }
        Ok(Reply { message, ..Reply::default() })
    }
}

fn count_words(call: &ToolCall) -> Message {
    let arguments: Value = serde_json::from_str(&call.arguments).unwrap_or_default();
    match arguments["text"].as_str() {
        Some(text) => Message::result(call, text.split_whitespace().count().to_string()),
        None => Message::error(call, "`text` must be a string"),
    }
}

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let user_message = std::env::args().nth(1).unwrap_or("How many words are in this question?".into());
    let parameters = json!({"type": "object", "properties": {"text": {"type": "string"}}, "required": ["text"]});
    let tool = ToolSpec { name: "count_words".into(), description: "Count a text's words.".into(), parameters };
    let messages = vec![Message::new(Role::User, user_message)];
    let mut request = Request { tools: vec![tool], messages, ..Request::default() };

    let log = Log::default();
    // `cap` is the spending cap in dollars. This model has no price, so it never applies.
    let cap = Budget { dollars: 0.0, tokens: 10_000 };
    let model = MeteredModel { model: Arc::new(ScriptedModel(ModelInfo::default())), caller: Caller::Agent, cap };

    // The agent loop. Each request sends the tool definitions and the whole conversation again.
    let answer = loop {
        let reply = model.call(&request, &log.span(MAIN_AGENT)).await?.message;
        if reply.calls.is_empty() {
            break reply.text;
        }
        let results: Vec<Message> = reply.calls.iter().map(count_words).collect();
        request.messages.push(reply);
        request.messages.extend(results);
    };
    println!("{answer}");

    // The meter: every figure is read back from the event log.
    for (number, tokens) in (1..).zip(TraceState::of(&log.events_from(0)).totals.requests) {
        println!("Request {number}: {} input tokens", tokens.total());
    }
    Ok(())
}
