//! What is changed for a provider, before it refuses or after, and that the log holds what was sent.

use copydesk_context::{Caller, Log, TraceState};
use futures::future::join_all;

use super::*;
use crate::MeteredModel;

fn with_pattern() -> Request {
    let mut request = question();
    request.tools[0].parameters = json!({"type": "object", "required": ["pattern"], "properties": {
        "pattern": {"type": "string", "pattern": "^[a-z]+$"},
        "sort": {"type": "string", "enum": ["new"]},
    }});
    request
}

/// One metered call: the bodies that the server received, and the trace.
async fn metered(name: &str, script: Vec<FakeReply>, request: &Request) -> (Vec<Value>, TraceState) {
    let fake = FakeProvider::start(script).await;
    let model = MeteredModel {
        model: connect_to(&fake, name).await,
        caller: Caller::Agent,
        cap: copydesk_context::Budget { dollars: 1.0, tokens: 100_000 },
    };
    let log = Log::default();
    model.call(request, &log.span("agent")).await.unwrap();
    (fake.requests().into_iter().map(|each| each.body).collect(), TraceState::of(&log.events_from(0)))
}

fn properties(body: &Value) -> &Value {
    &body["tools"][0]["function"]["parameters"]["properties"]
}

#[tokio::test]
async fn a_schema_is_changed_only_for_a_provider_that_needs_it() {
    let sent = async |name| properties(&metered(name, vec![FakeReply::text("Hi")], &with_pattern()).await.0[0]).clone();
    assert_eq!(sent("openai").await, with_pattern().tools[0].parameters["properties"]);
    assert_eq!(sent("gemini").await["pattern"], json!({"type": "string"}));
    let groq = sent("groq").await;
    assert_eq!(groq["pattern"], json!({"type": "string", "pattern": "^[a-z]+$"}));
    assert_eq!(groq["sort"], json!({"type": ["string", "null"], "enum": ["new", null]}));
}

#[tokio::test]
async fn the_log_holds_each_request_as_it_was_sent() {
    let mut request = with_pattern();
    let call = ToolCall { id: "a".into(), name: "web_search".into(), arguments: "{".into() };
    request.messages.insert(1, Message::resource("file://a", "Notes"));
    request.messages.push(Message { calls: vec![call.clone()], ..Message::new(Role::Assistant, "") });
    request.messages.extend([Message::error(&call, "bad"), Message::new(Role::User, "Again")]);
    let script = vec![FakeReply::error(400, "", "JSON schema conversion failed"), FakeReply::text("Hi")];
    let (bodies, trace) = metered("llamacpp", script, &request).await;

    let logged: Vec<_> = trace.model_calls().map(|call| call.to_openai()).collect();
    assert_eq!((logged.len(), bodies.len()), (2, 2));
    for (logged, body) in logged.iter().zip(&bodies) {
        assert_eq!((&logged["messages"], &logged["tools"]), (&body["messages"], &body["tools"]));
    }
    assert_eq!(bodies[1]["messages"][4]["content"], "I have the results.");
    assert_eq!(properties(&bodies[1])["pattern"], json!({"type": "string"}));
    let last = trace.model_calls().next_back().unwrap();
    assert_eq!(last.blocks.tokens().resources, copydesk_context::count_message(&request.messages[1]));
}

#[tokio::test]
async fn a_refused_option_is_left_out_and_unreadable_output_is_asked_for_again() {
    let script = vec![
        FakeReply::json(422, json!({"detail": [{"loc": ["body", "stream_options"], "msg": "Not permitted"}]})),
        FakeReply::error(400, "output_parse_failed", "Parsing failed"),
        FakeReply::text("Hi"),
    ];
    let (bodies, _) = metered("groq", script, &question()).await;
    assert!(bodies[0].get("stream_options").is_some() && bodies[1].get("stream_options").is_none());
    assert_eq!(bodies[1], bodies[2]);
}

#[tokio::test]
async fn thinking_is_in_the_trace_and_not_in_the_chat() {
    let (_, trace) = metered("ollama", vec![FakeReply::text("Hmm, so. </think> Noon.")], &question()).await;
    assert_eq!(trace.chat.iter().map(|line| &line.text).collect::<Vec<_>>(), ["Noon."]);
    assert!(trace.nodes.iter().any(|node| node.label("").1 == "Thinking: Hmm, so."));
}

#[tokio::test]
async fn geminis_finish_reasons_quota_and_empty_content_are_understood() {
    let ended = async |reason| outcome("gemini", FakeReply::deltas([], reason)).await;
    assert!(matches!(ended("function_call_filter: MALFORMED_FUNCTION_CALL").await, Err(ModelError::BadToolCall(_))));
    assert_says(ended("content_filter: RECITATION").await.unwrap_err(), &["content filter"]);
    assert!(ended("length: MAX_TOKENS").await.unwrap().truncated);

    let details = json!([{"violations": [{"quotaId": "GenerateRequestsPerDayPerProjectPerModel-FreeTier"}]}]);
    let quota = FakeReply::json(429, json!([{"error": {"message": "Please retry in 7s.", "details": details}}]));
    let fake = FakeProvider::start([FakeReply::calls(&[("web_search", "{}")]), quota]).await;
    let model = connect_to(&fake, "gemini").await;
    let request = after(question(), &ask(&*model, &question()).await);
    assert_says(complete_with_events(&*model, &request).await.0.unwrap_err(), &["daily quota", "tomorrow"]);
    assert_eq!(fake.requests().len(), 2);
    assert!(fake.requests()[1].body["messages"][2].get("content").is_none());
}

#[tokio::test]
async fn after_a_rate_limit_calls_go_one_at_a_time() {
    let limited = || FakeReply::error(429, "rate_limit_exceeded", "Slow down").header("retry-after-ms", "200");
    let held = FakeReply::events([]).ending(Ending::Silent(Arc::default()));
    let fake = FakeProvider::start([limited(), limited(), limited(), held, FakeReply::text("Hi")]).await;
    let model = connect_to(&fake, "groq").await;
    let request = question();
    let calls = join_all([(); 3].map(|()| complete_with_events(&*model, &request)));
    assert!(tokio::time::timeout(std::time::Duration::from_millis(1_500), calls).await.is_err());
    assert_eq!(fake.requests().len(), 4);
}

#[tokio::test]
async fn every_reply_has_a_cap_unless_the_server_has_no_room_for_one() {
    let message = "This model's maximum context length is 4096 tokens. However, you requested 4150 tokens.";
    let refusal = FakeReply::json(400, json!({"error": {"message": message}}));
    let (sent, _) = metered("compatible/m", vec![refusal, FakeReply::text("Hi")], &question()).await;
    assert_eq!([&sent[0]["max_tokens"], &sent[1]["max_tokens"]], [&json!(crate::USUAL_OUTPUT), &Value::Null]);
}

#[tokio::test]
async fn a_reply_that_loops_or_passes_its_cap_is_cut_short() {
    let calls = [("web_search", r#"{"q": "a"}"#), ("web_search", r#"{"q": "b"}"#)].repeat(50);
    let (_, trace) = metered("compatible/m", vec![FakeReply::calls(&calls)], &question()).await;
    let (reply, _) = trace.model_calls().next().unwrap().reply.clone().unwrap();
    assert_eq!(reply.message().unwrap().calls.len(), 2);

    let fake = FakeProvider::start([FakeReply::text(&"and then ".repeat(900))]).await;
    let reply = ask(&*connect_to(&fake, "compatible/m").await, &Request { max_output: Some(50), ..question() }).await;
    assert!(reply.truncated && reply.message.text.len() < 450);
}
