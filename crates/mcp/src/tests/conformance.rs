//! The client that the official conformance suite drives: our real host, using all that a server lists.
//! `tests/conformance/run` starts it, once for each scenario.

use super::*;
use crate::host::{Login, OAuthClient};

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the conformance suite's server; tests/conformance/run starts it"]
async fn run_as_the_conformance_client() {
    let setting = |name| std::env::var(name).ok();
    let url = setting("CONFORMANCE_URL").expect("set by tests/conformance/run");
    let revision = setting("MCP_CONFORMANCE_PROTOCOL_VERSION").and_then(|version| typed(version.into()).ok());
    let context: Value = serde_json::from_str(&setting("MCP_CONFORMANCE_CONTEXT").unwrap_or("{}".into())).unwrap();
    let given = |name: &str| context[name].as_str().map(String::from);
    let document = setting("MCP_CONFORMANCE_SCENARIO").filter(|scenario| scenario.ends_with("cimd"));
    let document = document.map(|_| "https://conformance-test.local/client-metadata.json".into());
    let (client_id, client_secret) = (given("client_id").or(document), given("client_secret"));
    let home = tempfile::tempdir().unwrap();
    let login = Login::new(&url, OAuthClient { client_id, client_secret, callback_port: 0 }, home.path());
    // As a user would: whenever the host says to sign in, do so and try again.
    for _ in 0..3 {
        let login_of = Some(login.clone());
        let endpoint =
            Endpoint::Http { url: url.clone(), headers: Default::default(), secrets: Env::default(), login: login_of };
        let client = TestClient::connect(third_party(), endpoint, revision, INSTANT).await;
        let said = match client.connection.state() {
            Ok(_) => use_everything(client, &context).await,
            Err(error) => error,
        };
        println!("{said}");
        if !said.contains("mcp login") {
            return;
        }
        let browser = reqwest::Client::builder().no_proxy().build().unwrap();
        login.sign_in(|address| drop(tokio::spawn(browser.get(address).send()))).await.unwrap();
    }
}

/// What the tools answered.
async fn use_everything(TestClient { connection, log }: TestClient, context: &Value) -> String {
    let lists = connection.lists();
    let span = || log.span("agent");
    let each_tool =
        || lists.tools.iter().map(|tool| json!({"name": tool["name"], "arguments": arguments(tool, &lists)}));
    let calls = context["toolCalls"].as_array().cloned().unwrap_or_else(|| each_tool().collect());
    let calls = calls.iter().map(async |call| {
        let arguments = call["arguments"].as_object().cloned().unwrap_or_default();
        connection.call(call["name"].as_str().unwrap(), arguments, &span()).await.text
    });
    let answers = futures::future::join_all(calls).await;
    for uri in &lists.resources {
        println!("{:?}", connection.read(uri, &span()).await);
    }
    for prompt in &lists.prompts {
        println!("{:?}", connection.prompt(&prompt.name, &PromptArguments::new(), &span()).await);
    }
    connection.close().await;
    answers.join("\n")
}

/// A value for each required argument. One scenario wants the first tool's schema back, as the host keeps it.
fn arguments(tool: &Value, lists: &Lists) -> Value {
    let schema = &tool["inputSchema"];
    let value = |name: &str| match schema["properties"][name]["type"].as_str() {
        Some("number" | "integer") => json!(2),
        Some("object") => lists.tools[0]["inputSchema"].clone(),
        _ => json!("text"),
    };
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    required.map(|name| (name, value(name))).collect()
}
