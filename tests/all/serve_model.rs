//! `serve model`, and the local model's command line. The served model is a provider that the test plays.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::support::Home;

struct Served {
    child: Child,
    url: String,
    runtime: tokio::runtime::Runtime,
}

impl Served {
    /// The model says a few words, and then calls a tool.
    fn start(home: &mut Home) -> Self {
        let call = json!({"index": 0, "id": "c1", "function": {"name": "tide", "arguments": "{\"port\":\"Hull\"}"}});
        let usage =
            json!({"prompt_tokens": 40, "completion_tokens": 9, "prompt_tokens_details": {"cached_tokens": 32}});
        let chunks = [
            json!({"choices": [{"delta": {"content": "Let me "}}]}),
            json!({"choices": [{"delta": {"content": "look."}}]}),
            json!({"choices": [{"delta": {"tool_calls": [call]}, "finish_reason": "tool_calls"}], "usage": usage}),
        ];
        let stream = chunks.map(|chunk| format!("data: {chunk}\n\n")).concat() + "data: [DONE]\n\n";
        home.serve("/v1/chat/completions", ResponseTemplate::new(200).set_body_raw(stream, "text/event-stream"));
        home.variables.insert("COPYDESK_MODEL_URL".into(), format!("{}/v1", home.server.uri()));
        let mut command = home.command(&["serve", "model", "--model", "compatible/tides"]);
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
        let url = lines.next().unwrap().unwrap().split_once("OPENAI_BASE_URL=").unwrap().1.into();
        Self { child, url, runtime: tokio::runtime::Runtime::new().unwrap() }
    }

    fn post(&self, more: Value, header: (&str, &str)) -> (u16, String) {
        let mut body = json!({"model": "any", "messages": [{"role": "user", "content": "When is high water?"}],
            "tools": [{"type": "function", "function": {"name": "tide", "parameters": {"type": "object"}}}]});
        body.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        self.runtime.block_on(async {
            let client = reqwest::Client::builder().no_proxy().build().unwrap();
            let request = client.post(format!("{}/chat/completions", self.url)).header(header.0, header.1);
            let response = request.json(&body).send().await.unwrap();
            (response.status().as_u16(), response.text().await.unwrap())
        })
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        self.child.kill().and_then(|()| self.child.wait()).unwrap();
    }
}

const KEY: (&str, &str) = ("authorization", "Bearer harbour-key");

#[test]
fn a_reply_comes_whole_or_streamed_and_is_recorded() {
    let mut home = Home::new();
    let served = Served::start(&mut home);
    let whole: Value = serde_json::from_str(&served.post(json!({"temperature": 0.5}), KEY).1).unwrap();
    let choice = &whole["choices"][0];
    assert_eq!([&choice["message"]["content"], &choice["finish_reason"]], ["Let me look.", "tool_calls"]);
    assert_eq!(choice["message"]["tool_calls"][0]["function"]["arguments"], "{\"port\":\"Hull\"}");
    assert_eq!([&whole["usage"]["total_tokens"], &whole["usage"]["prompt_tokens_details"]["cached_tokens"]], [49, 32]);

    let (_, stream) = served.post(json!({"stream": true, "stream_options": {"include_usage": true}}), KEY);
    let data = stream.strip_suffix("data: [DONE]\n\n").unwrap().split("data: ").skip(1);
    let chunks: Vec<Value> = data.map(|chunk| serde_json::from_str(chunk).unwrap()).collect();
    let deltas: Vec<_> = chunks.iter().map(|chunk| &chunk["choices"][0]["delta"]).collect();
    assert_eq!(deltas.iter().filter_map(|delta| delta["content"].as_str()).collect::<String>(), "Let me look.");
    assert!(deltas.iter().any(|delta| delta["tool_calls"][0]["function"]["name"] == "tide"));
    assert_eq!(chunks.last().unwrap()["usage"], whole["usage"]);

    let trace = std::fs::read_dir(home.path("traces")).unwrap().next().unwrap().unwrap().path();
    let is_whole = |_| {
        std::thread::sleep(std::time::Duration::from_millis(20));
        let text = std::fs::read_to_string(&trace).unwrap();
        text.contains("When is high water?") && text.contains("Hull") && text.contains("has no effect here")
    };
    assert!((0..500).any(is_whole));
}

#[test]
fn what_cannot_be_honoured_is_refused_and_reaches_no_model() {
    let mut home = Home::new();
    home.variables.insert("COPYDESK_SERVE_TOKEN".into(), "harbour-key".into());
    let served = Served::start(&mut home);
    let picture = json!([{"role": "user", "content": [{"type": "image_url", "image_url": {"url": "data:,"}}]}]);
    for (more, header, status, cause) in [
        (json!({}), ("authorization", "Bearer other"), 401, "COPYDESK_SERVE_TOKEN"),
        (json!({}), ("origin", "https://example.org"), 403, "browser"),
        (json!({"messages": []}), KEY, 400, "at least one"),
        (json!({"messages": picture}), KEY, 400, "only text"),
        (json!({"n": 2}), KEY, 400, "must be 1"),
        (json!({"max_tokens": -1}), KEY, 400, "1 or more"),
        (json!({"tool_choice": "required"}), KEY, 400, "tool_choice"),
        (json!({"response_format": {"type": "json_object"}}), KEY, 400, "--model local"),
    ] {
        let (found, body) = served.post(more, header);
        assert!(found == status && body.contains(cause), "{found}: {body}");
    }
    let requests = served.runtime.block_on(home.server.received_requests()).unwrap();
    assert!(requests.iter().all(|request| !request.url.path().ends_with("/chat/completions")));
}

#[test]
fn the_local_model_is_fetched_only_when_chosen_with_its_size_said_first() {
    let mut home = Home::new();
    home.variables.insert("COPYDESK_LOCAL_URL".into(), home.server.uri());
    home.variables.insert("COPYDESK_LOCAL_DIR".into(), home.path("weights").display().to_string());
    home.write("note.txt", "The harbour was dredged in May.");
    home.run(&["read", "--summary", "note.txt"]).ok();
    assert!(!home.path("weights").exists());

    let failure = home.run(&["read", "--summary", "--model", "local", "note.txt"]).failure();
    assert!(failure.starts_with("Downloading the local model (1.9 GB)") && failure.contains("HTTP 404"), "{failure}");
    let failure = home.run(&["read", "--summary", "--model", "local/note.txt", "note.txt"]).failure();
    assert!(failure.contains("note.txt: it is not a GGUF"), "{failure}");
}
