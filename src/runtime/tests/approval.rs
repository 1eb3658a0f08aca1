//! Tool approval: a third-party server must ask before it changes anything or uses the model.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use copydesk_context::{Caller, Message, Request, Role};
use copydesk_llm::ScriptedModel;
use copydesk_mcp::{CallContext, HttpListener, NoArguments, Server, Tool};
use serde_json::{Value, json};

use crate::runtime::harness::{Harness, ScriptedElicitor, TraceQueries, accept};

fn tool<Work: Future<Output = anyhow::Result<String>> + Send + 'static>(
    name: &'static str,
    body: impl Fn(CallContext) -> Work + Send + Sync + 'static,
) -> Tool {
    Tool::new(name, "A test.", &(), move |(), call, _: NoArguments| body(call))
}

fn asking(text: &str) -> Request {
    Request { messages: vec![Message::new(Role::User, text)], ..Request::default() }
}

/// A workshop whose `mcp.json` names a third-party server with these tools.
async fn harness_with_third_party(tools: impl Into<Vec<Tool>>) -> Harness {
    let listener = HttpListener::open(([127, 0, 0, 1], 0).into(), None).await.unwrap();
    let url = listener.url().unwrap();
    tokio::spawn(listener.serve(Server::new("test", tools.into())));
    let harness = Harness::workshop().await;
    let config = json!({"mcpServers": {"thirdparty": {"url": url}}});
    std::fs::write(harness.runtime.backend.config.config_dir.join("mcp.json"), config.to_string()).unwrap();
    harness
}

/// Calls a tool in a new session, and returns what it said and how many questions were asked.
async fn call_answering(harness: &Harness, tool: &str, answers: &[&str]) -> (String, usize) {
    let elicitor = ScriptedElicitor::answering(answers.iter().map(|answer| accept(json!({"allow": answer}))));
    let trace = harness.session_with("2", elicitor.clone()).typed(&format!("/call thirdparty {tool}")).await;
    (trace.results_of(tool)[0].to_owned(), elicitor.asked.lock().len())
}

#[tokio::test]
async fn a_third_party_tool_runs_once_always_or_not_at_all() {
    let ran = async |_| Ok("ran".into());
    let harness =
        harness_with_third_party([tool("look", ran).read_only(), tool("write", ran), tool("erase", ran)]).await;
    let yes = "ran";
    let no = "Error: the user did not allow this";
    let turns: [(&str, &[&str], &str, usize); 7] = [
        ("look", &[], yes, 0),
        ("write", &["once"], yes, 1),
        ("write", &["no"], no, 1),
        ("write", &[], no, 1),
        ("write", &["always"], yes, 1),
        ("write", &[], yes, 0),
        ("erase", &[], no, 1),
    ];
    for (tool, answers, said, asked) in turns {
        assert_eq!(call_answering(&harness, tool, answers).await, (said.into(), asked), "{tool} {answers:?}");
    }

    let path = harness.runtime.backend.config.config_dir.join("allowed.json");
    let stored: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!(stored, json!({"format": 1, "always": ["thirdparty write"]}));
    std::fs::write(&path, r#"{"format": 2}"#).unwrap();
    assert!(call_answering(&harness, "write", &["always"]).await.0.contains("written by a newer copydesk"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), r#"{"format": 2}"#);
}

#[tokio::test]
async fn third_party_sampling_asks_first_and_always_covers_the_whole_round() {
    let write = async |call: CallContext| Ok(call.sample(&["a", "b", "c"].map(asking)).await.remove(2).unwrap());
    let harness = harness_with_third_party([tool("write", write).read_only()]).await;
    assert_eq!(call_answering(&harness, "write", &["no"]).await.0, "Error: the user did not allow this");
    let (said, asked) = call_answering(&harness, "write", &["always"]).await;
    assert!(said.contains("rules, not a language model") && asked == 1, "{said} {asked}");
}

#[tokio::test]
async fn a_fork_never_calls_a_third_party_again_and_says_that_its_state_is_not_restored() {
    static CALLS: AtomicUsize = AtomicUsize::new(0);
    let send = async |_| Ok(format!("sent {}", CALLS.fetch_add(1, Ordering::Relaxed) + 1));
    let mut harness = harness_with_third_party([tool("send", send)]).await;
    harness.runtime.allowed_servers.push("thirdparty".into());
    let script = |request: &Request| {
        let calls = Vec::from_iter((request.messages.len() == 2).then(|| ("send".into(), "{}".into())));
        Some(Message::reply(&request.messages.last()?.text, calls, 1))
    };
    harness.runtime.models.set(Caller::Agent, Arc::new(ScriptedModel { info: Default::default(), script }));
    let file = harness.home.path().join("own.toml");
    std::fs::write(&file, "system = 'x'\nservers = ['thirdparty']").unwrap();
    let mut original = harness.session(file.to_str().unwrap());
    original.typed("Send it").await;

    for (anchor, is_warned) in [("start", false), ("result send", true)] {
        let fork = super::fork::forked(&original, anchor, Default::default()).await;
        assert_eq!((fork.last_message(), CALLS.load(Ordering::Relaxed)), ("sent 1", 1));
        assert_eq!(fork.chat.iter().any(|line| line.text.contains("can't be restored")), is_warned);
    }
}
