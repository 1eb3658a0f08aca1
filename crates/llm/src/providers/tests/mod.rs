//! Every provider, against a fake that answers as that provider does.

mod adapting;
mod failures;
mod native;
mod requests;
mod setup;
mod streams;

use std::sync::Arc;

use copydesk_context::{Message, Reply, Request, Role, ToolCall, ToolSpec, Usage};
use copydesk_platform::HttpClient;
use copydesk_test_support::provider::{Ending, FakeProvider, FakeReply, KEY};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::model::{Model, ModelError, StreamEvent};

fn question() -> Request {
    let parameters = json!({"type": "object", "properties": {"q": {"type": "string"}}});
    let tools = vec![ToolSpec { name: "web_search".into(), description: "Searches".into(), parameters }];
    Request {
        tools,
        messages: vec![Message::new(Role::System, "Edit."), Message::new(Role::User, "News?")],
        ..Request::default()
    }
}

/// The conversation after `reply`, with each of its calls answered.
fn after(mut request: Request, reply: &Reply) -> Request {
    request.messages.push(reply.message.clone());
    request.messages.extend(reply.message.calls.iter().map(|call| Message::result(call, "Found.")));
    request
}

async fn complete_with_events(model: &dyn Model, request: &Request) -> (Result<Reply, ModelError>, Vec<StreamEvent>) {
    let events = Mutex::new(Vec::new());
    let outcome = model.complete(request, &|event| events.lock().push(event)).await;
    (outcome, events.into_inner())
}

async fn ask(model: &dyn Model, request: &Request) -> Reply {
    complete_with_events(model, request).await.0.unwrap()
}

/// The outcome of one request to the model `name`, whose server gives `answer`.
async fn outcome(name: &str, answer: FakeReply) -> Result<Reply, ModelError> {
    let fake = FakeProvider::start(vec![answer; 4]).await;
    complete_with_events(&*connect_to(&fake, name).await, &question()).await.0
}

fn calls(reply: &Reply) -> Vec<(&str, &str)> {
    reply.message.calls.iter().map(|call| (call.name.as_str(), call.arguments.as_str())).collect()
}

#[track_caller]
fn assert_says(message: impl ToString, parts: &[&str]) {
    let message = message.to_string();
    assert!(parts.iter().all(|part| message.contains(part)) && !message.contains(KEY), "{message}");
}

/// The model of this name, connected to a fake provider.
async fn connect_to(fake: &FakeProvider, name: &str) -> Arc<dyn Model> {
    let config = fake.config(name);
    super::connect(name, &config, &HttpClient::new(config.settings.http)).await.unwrap()
}
