//! Writes this version's stored files to `tests/fixtures/VERSION` with the real binary. `stored.rs` opens them.

use serde_json::{Map, Value, json};
use wiremock::ResponseTemplate;

use crate::stored::fixtures;
use crate::support::Home;

const CONFIG: &str = "daily = true\nsession = 2\nstories = 2\nsources = [\"hn\"]\n\n[retention]\ndays = 36500\n";
const FEED: &str = "<rss version='2.0'><channel><title>Perilune</title><item><guid>tides</guid>\
    <title>A year of tide tables</title><link>https://perilune.example/tides</link></item></channel></rss>";
const HABITS: [&str; 4] =
    ["Keep mornings brief", "No golf", "Perilune is a must-read", "Keep following the ferry strike"];

// The thresholds are low, so that every technique acts on a small run.
const HIDING: &str = "\n[context]\nsearch = true\noffload = { above = 400 }\nclear = { above = 200, keep = 1 }\n";
const CONDENSING: &str = "system = 'You edit a newspaper.'\nservers = ['basic']\n\
    brief = 'Make my morning brief: list 2, print 1.'\n[context]\ndelegate = true\ncompact = { above = 900 }\n";
const CLOCK: &str = "system = 'Answer in one sentence.'\nservers = ['info']\ntools = ['get_current_time']\n";

const TRACES: [&str; 4] = ["trace.jsonl", "chat.jsonl", "proxy.jsonl", "fork.jsonl"];
const TEXTS: [&str; 6] = ["config.toml", "interests.md", "brief.json", "list.json", "compare.json", "audit.json"];

#[test]
#[ignore = "writes tests/fixtures/VERSION; run it once for each release"]
fn make_fixtures() {
    let folder = fixtures().join(env!("CARGO_PKG_VERSION"));
    assert!(
        !folder.join("trace.jsonl").exists(),
        "{} is made, and a released version's files never change",
        folder.display()
    );
    let mut home = Home::new();
    home.variables.remove("COPYDESK_EMBED");
    home.write("config.toml", CONFIG);
    record_workshop_runs(&home);
    record_through_the_proxy(&home);
    read_a_paper(&home);
    let counted = |name: &str| {
        let audit = home.run(&["audit", "--json", name]).json();
        let keys = ["requests", "tool_calls", "peak_context", "total_input"];
        (name.to_owned(), Value::Object(keys.map(|key| (key.to_owned(), audit[key].clone())).into_iter().collect()))
    };
    home.write("audit.json", &Value::Object(Map::from_iter(TRACES.map(counted))).to_string());

    std::fs::create_dir_all(&folder).unwrap();
    for name in TEXTS.into_iter().chain(TRACES) {
        let text = std::fs::read_to_string(home.path(name)).unwrap();
        std::fs::write(folder.join(name), text.replace(home.folder.path().to_str().unwrap(), "home")).unwrap();
    }
    for name in ["archive.db", "reader.db", "feeds.db"] {
        // Closing the last connection folds the write-ahead log into the file.
        rusqlite::Connection::open(home.path(name)).unwrap().execute_batch("VACUUM").unwrap();
        std::fs::copy(home.path(name), folder.join(name)).unwrap();
    }
}

fn record_workshop_runs(home: &Home) {
    home.write("condensing/session.toml", CONDENSING);
    let chat = ["chat", "--wire", "sample", "--stories", "1", "--session", "./condensing"];
    home.run_typing(&chat, "/brief\n/compact\nList the headlines\n").ok();
    let recording = std::fs::read_dir(home.path("traces")).unwrap().next().unwrap().unwrap();
    std::fs::rename(recording.path(), home.path("chat.jsonl")).unwrap();

    home.run(&["teach", "3", "--copy", "hiding"]).ok();
    home.write("hiding/session.toml", &(std::fs::read_to_string(home.path("hiding/session.toml")).unwrap() + HIDING));
    home.write("compare.json", &home.run(&["compare", "--json", "--sessions", "./hiding", "--out", "out"]).ok());
    std::fs::rename(home.path("out/hiding/trace.jsonl"), home.path("trace.jsonl")).unwrap();

    home.run(&["compare", "--sessions", "lean", "--stories", "2", "--out", "out"]).ok();
    home.run(&["fork", "out/lean/trace.jsonl", "--step", "request 2", "--system", "Be terse.", "--out", "out"]).ok();
    std::fs::rename(home.path("out/fork/trace.jsonl"), home.path("fork.jsonl")).unwrap();
}

/// The agent is `copydesk chat`, and its provider a fake that reports cached tokens.
fn record_through_the_proxy(home: &Home) {
    let reply = |delta: Value, finish: &str, input: u32, cached: u32| {
        let choice = json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]});
        let details = json!({"cached_tokens": cached});
        let usage = json!({"prompt_tokens": input, "completion_tokens": 12, "prompt_tokens_details": details});
        let usage = json!({"choices": [], "usage": usage});
        let stream = format!("data: {choice}\n\ndata: {usage}\n\ndata: [DONE]\n\n");
        ResponseTemplate::new(200).set_body_raw(stream, "text/event-stream")
    };
    let function = json!({"name": "get_current_time", "arguments": "{}"});
    let call = json!({"tool_calls": [{"index": 0, "id": "call_1", "type": "function", "function": function}]});
    let answer = json!({"content": "It is eight."});
    home.serve_in_turn("/v1/chat/completions", [reply(call, "tool_calls", 1100, 0), reply(answer, "stop", 1150, 1024)]);
    home.write("clock/session.toml", CLOCK);
    let agent =
        "COPYDESK_MODEL_URL=$OPENAI_BASE_URL \"$0\" chat --wire sample --session ./clock --model compatible/fake";
    let proxy = ["proxy", "--upstream", &home.server.uri(), "--out", "proxy.jsonl", "--"].map(String::from);
    let command: Vec<_> = proxy.iter().map(String::as_str).chain(["sh", "-c", agent, crate::support::BINARY]).collect();
    home.run_typing(&command, "What time is it?\n").ok();
}

fn read_a_paper(home: &Home) {
    home.list(&home.sample_items(4));
    home.serve("/api/v1/search", ResponseTemplate::new(200).set_body_json(json!({"hits": []})));
    let call = |server, tool, arguments: Value| {
        home.run(&["mcp", "call", "--yes", server, tool, &arguments.to_string()]).ok();
    };
    call("smart", "add_interests", json!({"topics": ["space", "security"]}));
    let habits = HABITS.map(|habit| json!({"content": habit}));
    let reaction = json!({"content": "Startup raises a new round", "metadata": {"type": "less"}});
    for preference in habits.into_iter().chain([reaction]) {
        call("preference-tools", "store_preference", preference);
    }
    let at = jiff::Timestamp::now().to_string();
    let mut paper = home.run(&["brief", "--json", "--at", &at]).json();
    paper["at"] = at.into();
    home.write("brief.json", &paper.to_string());

    let feed = home.serve("/feed.xml", ResponseTemplate::new(200).set_body_raw(FEED, "application/rss+xml"));
    home.run(&["feeds", "add", &feed]).ok();
    home.run(&["list"]).ok();
    home.run(&["list", "--mark-read", "Perilune"]).ok();
    home.write("list.json", &home.run(&["list", "--offline", "--json"]).ok());
}
