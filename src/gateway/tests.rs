//! The gateway between a third-party server and a client, which is our own host.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use copydesk_context::{
    Budget, Elicitation, ElicitationResult, EventKind, Log, Message, Reply, Request, Role, Span, count_tool,
};
use copydesk_mcp::{
    CallContext, Endpoint, Host, HostHandler, HttpListener, NoArguments, Prompt, ProtocolRevision, Resource, Server,
    ServerIdentity, ServerSpec, Tool, ToolResult,
};
use copydesk_session::SessionConfig;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Gateway;
use crate::runtime::harness::{Harness, accept};

fn tool<Work: Future<Output = Result<String>> + Send + 'static>(
    name: &'static str,
    description: &'static str,
    body: impl Fn(CallContext) -> Work + Send + Sync + 'static,
) -> Tool {
    Tool::new(name, description, &(), move |(), call, _: NoArguments| body(call))
}

fn logbook() -> String {
    "The harbour was calm all day.\n".repeat(9_000) + "Berth BK42Q is free."
}

fn harbour() -> Server {
    let survey = async |call: CallContext| {
        call.progress(1, 2, "half way");
        let asked = Request { messages: vec![Message::new(Role::User, "Name a boat")], ..Request::default() };
        let boat = call.sample(&[asked]).await.remove(0).map_err(anyhow::Error::msg)?;
        let form = Elicitation { message: "Go on?".into(), schema: json!({"type": "object", "properties": {}}) };
        Ok(format!("{boat}, {}", json!(call.elicit(&form).await?)["action"]))
    };
    let tools = vec![
        tool("logbook", "Read the harbour's logbook", async |_| Ok(logbook())).read_only(),
        tool("survey", "Survey the pier", survey).read_only(),
        tool("sink", "Scuttle a wreck", async |_| Ok("sunk".into())),
    ];
    let resource = Resource::text("berth://{name}", "A berth.", "text/plain", |name| Ok(format!("{name} is free")));
    let prompt = Prompt::new("greet", "A greeting.", &["who"], |given| Ok(format!("Ahoy, {}", given["who"])));
    Server::new("harbour", tools).with_resources(vec![resource]).with_prompts(vec![prompt])
}

/// A client whose user gives one answer to every question of approval, and keeps the questions.
struct User(&'static str, Mutex<Vec<String>>);

#[async_trait]
impl HostHandler for User {
    async fn sample(&self, _: &ServerIdentity, _: Request, _: &Span) -> Result<(Reply, String)> {
        Ok((Reply { message: Message::new(Role::Assistant, "Puffin"), ..Reply::default() }, "m".into()))
    }

    async fn elicit(&self, _: &ServerIdentity, form: &Elicitation, _: &Span) -> (ElicitationResult, String) {
        self.1.lock().push(form.message.clone());
        (accept(json!({"allow": self.0})), "user".into())
    }

    async fn approve_call(&self, _: &ServerIdentity, _: &str, _: &Value, _: &Span) -> Result<()> {
        Ok(())
    }

    fn budget(&self, _: &Span) -> Budget {
        Budget::default()
    }
}

struct Connected {
    host: Host,
    user: Arc<User>,
    log: Log,
    _harness: Harness,
}

impl Connected {
    async fn to(
        techniques: &[&'static str],
        approve: &[&str],
        answer: &'static str,
        revision: ProtocolRevision,
    ) -> Result<Self> {
        let listener = HttpListener::open(([127, 0, 0, 1], 0).into(), None).await?;
        let config = json!({"mcpServers": {"harbour": {"url": listener.url()?}}});
        tokio::spawn(listener.serve(harbour()));
        let harness = Harness::workshop().await;
        std::fs::write(harness.runtime.backend.config.config_dir.join("mcp.json"), config.to_string())?;
        let mut session = techniques.iter().fold(SessionConfig::bare("mine", ""), |it, name| it.switched(name, true));
        session.servers = vec![toml::Spanned::new(0..0, "harbour".into())];
        session.approve = approve.iter().map(|tool| (*tool).into()).collect();
        let state = harness.runtime.server_state("mine").await?;
        let gateway = Gateway::open(&harness.runtime, &state, session.into(), drop).await?;
        let identity = ServerIdentity { name: "gateway".into(), builtin: false };
        let spec = ServerSpec::new(identity, Ok(Endpoint::InProcess(gateway.server)), Some(revision));
        let (user, log) = (Arc::new(User(answer, Mutex::default())), Log::default());
        Ok(Self {
            host: Host::connect(vec![spec], user.clone(), &log.span("agent")).await,
            user,
            log,
            _harness: harness,
        })
    }

    async fn call(&self, tool: &str, arguments: Value) -> ToolResult {
        let arguments = arguments.as_object().cloned().unwrap();
        self.host.connections[0].call(tool, arguments, &self.log.span("agent")).await
    }

    /// Each tool's name, and whether it is marked read-only.
    async fn listed(&self) -> Vec<(String, bool)> {
        self.host.catalogue().await.into_iter().map(|tool| (tool.tool, tool.read_only)).collect()
    }
}

#[tokio::test]
async fn a_tool_is_found_called_and_read_back_through_four_fixed_tools() {
    let client = Connected::to(&["search", "offload"], &[], "once", ProtocolRevision::Handshake).await.unwrap();
    let listed = client.listed().await;
    let expected = [("search_tools", true), ("call_read_only_tool", true), ("call_tool", false), ("read_result", true)];
    assert_eq!(listed, expected.map(|(name, is_read_only)| (name.to_owned(), is_read_only)));
    assert!(client.host.catalogue().await.iter().map(|tool| count_tool(&tool.spec)).sum::<u32>() < 500);

    let found = client.call("search_tools", json!({"query": "read the logbook"})).await.text;
    assert!(found.starts_with(r#"{"name":"logbook","read_only":true"#), "{found}");
    let preview = client.call("call_read_only_tool", json!({"name": "logbook"})).await.text;
    assert!(preview.len() < 600 && preview.contains("later_ids=\"BK42Q\""), "{preview}");
    let handle = preview.split(['=', ' ']).nth(2).unwrap();
    assert!(
        client.call("read_result", json!({"handle": handle, "find": "berth"})).await.text.contains("BK42Q is free")
    );
    assert_eq!(client.listed().await, listed);
}

#[tokio::test]
async fn progress_sampling_elicitation_prompts_and_resources_pass_through() {
    for revision in [ProtocolRevision::Handshake, ProtocolRevision::Stateless] {
        let client = Connected::to(&[], &[], "once", revision).await.unwrap();
        assert_eq!(client.call("survey", json!({})).await.text, "Puffin, \"accept\"");
        let is_progress =
            |kind: &EventKind| matches!(kind, EventKind::Progress { message, .. } if message == "half way");
        assert!(client.log.events_from(0).iter().any(|event| is_progress(&event.kind)));
        let (span, who) = (client.log.span("agent"), [("who".into(), "Ann".into())].into());
        assert_eq!(client.host.prompt("greet", &who, &span).await.unwrap(), "Ahoy, Ann");
        assert_eq!(client.host.read("berth://north", &span).await.unwrap(), "north is free");
    }
}

#[tokio::test]
async fn a_tool_that_needs_approval_never_passes_for_read_only() {
    for (answer, said) in [("once", "sunk"), ("no", "the user did not allow this")] {
        let client = Connected::to(&["search"], &["logbook"], answer, ProtocolRevision::Stateless).await.unwrap();
        for name in ["sink", "logbook"] {
            assert!(client.call("call_read_only_tool", json!({"name": name})).await.text.contains("not read-only"));
        }
        assert_eq!(client.call("call_tool", json!({"name": "sink"})).await.text, said);
        assert_eq!(client.call("call_tool", json!({"name": "logbook"})).await.failed, answer == "no");
        assert_eq!(client.user.1.lock().len(), 2);
    }
    // Under its own name, the client has asked already.
    let client = Connected::to(&[], &["logbook"], "no", ProtocolRevision::Handshake).await.unwrap();
    assert_eq!(client.listed().await.iter().map(|(_, it)| *it).collect::<Vec<_>>(), [false, true, false]);
    assert_eq!(client.call("sink", json!({})).await.text, "sunk");
}

#[tokio::test]
async fn a_technique_that_needs_the_conversation_is_refused() {
    let refused = Connected::to(&["clear"], &[], "once", ProtocolRevision::Handshake).await.err().unwrap();
    assert!(refused.to_string().starts_with("+clear needs the conversation"));
}
