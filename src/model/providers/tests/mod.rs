//! Every provider, against a fake that answers as that provider does.

mod failures;
mod native;
mod requests;
mod setup;
mod streams;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::fake::{Answer, Ending, Fake, KEY};
use crate::model::{Live, Model, ModelError};
use crate::types::{Message, Reply, Request, Role, ToolCall, ToolSpec, Usage};

fn question() -> Request {
    let parameters = json!({"type": "object", "properties": {"q": {"type": "string"}}});
    let tools = vec![ToolSpec { name: "web_search".into(), description: "Searches".into(), parameters }];
    Request {
        tools,
        messages: vec![Message::new(Role::System, "Edit."), Message::new(Role::User, "News?")],
        max_output: None,
    }
}

/// The conversation after `reply`, with each of its calls answered.
fn after(mut request: Request, reply: &Reply) -> Request {
    request.messages.push(reply.message.clone());
    request.messages.extend(reply.message.calls.iter().map(|call| Message::result(call, "Found.")));
    request
}

async fn hear(model: &dyn Model, request: &Request) -> (Result<Reply, ModelError>, Vec<Live>) {
    let heard = Mutex::new(Vec::new());
    let outcome = model.complete(request, &|event| heard.lock().push(event)).await;
    (outcome, heard.into_inner())
}

async fn ask(model: &dyn Model, request: &Request) -> Reply {
    hear(model, request).await.0.unwrap()
}

/// What one question to `name` comes to, if the server answers so.
async fn outcome(name: &str, answer: Answer) -> Result<Reply, ModelError> {
    let fake = Fake::start(vec![answer; 4]).await;
    hear(&*fake.model(name).await, &question()).await.0
}

fn calls(reply: &Reply) -> Vec<(&str, &str)> {
    reply.message.calls.iter().map(|call| (call.name.as_str(), call.arguments.as_str())).collect()
}

#[track_caller]
fn assert_says(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    assert!(parts.iter().all(|part| message.contains(part)) && !message.contains(KEY), "{message}");
}
