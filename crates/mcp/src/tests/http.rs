//! Access control and size limits of the HTTP transport.

use super::*;

async fn status(url: &str, headers: &[(&str, &str)], padding: usize) -> u16 {
    let client_info = json!({"name": "x".repeat(padding), "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client_info});
    let request = reqwest::Client::builder().no_proxy().build().unwrap().post(url);
    let request = request.json(&json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}));
    let accept = [("accept", "application/json, text/event-stream")];
    let request = headers.iter().chain(&accept).fold(request, |request, (name, value)| request.header(*name, *value));
    request.send().await.unwrap().status().as_u16()
}

#[tokio::test]
async fn a_foreign_origin_or_host_is_refused() {
    let url = listening(server_of([]), None).await;
    let own = url.trim_end_matches("/mcp");
    let cases = [
        ("origin", own, 200),
        ("origin", "https://example.org", 403),
        ("origin", "null", 403),
        ("host", "example.org", 403),
    ];
    for (header, value, wanted) in cases {
        assert_eq!(status(&url, &[(header, value)], 0).await, wanted, "{header}: {value}");
    }
}

#[tokio::test]
async fn a_token_is_needed_once_it_is_set_and_for_any_address_but_loopback() {
    let url = listening(server_of([tool("city", ask_city)]), Some("open-sesame")).await;
    assert_eq!(status(&url, &[], 0).await, 401);
    assert_eq!(status(&url, &[("authorization", "Bearer open")], 0).await, 401);

    let refused = TestClient::connect(builtin(), at(&url), None, INSTANT).await.connection.state().unwrap_err();
    assert!(refused.contains("\"Authorization\": \"Bearer …\""), "{refused}");
    let headers = [("Authorization".into(), "Bearer open-sesame".into())].into();
    let client = TestClient::connect(
        builtin(),
        Endpoint::Http { url, headers, secrets: Env::default(), login: None },
        None,
        INSTANT,
    )
    .await;
    assert_eq!(client.call("city").await.text, "Oslo");
    assert!(!json!(client.events()).to_string().contains("sesame"));

    let error = HttpListener::open(([0, 0, 0, 0], 0).into(), None).await.err().unwrap();
    assert!(error.to_string().contains("set COPYDESK_SERVE_TOKEN"));
}

#[tokio::test]
async fn an_oversize_request_is_refused_and_the_connection_lives() {
    for client in every_transport(server_of([tool("city", ask_city)]), INSTANT).await {
        let arguments = [("padding".to_owned(), json!("x".repeat(MAX_REQUEST)))].into_iter().collect();
        let result = client.connection.call("city", arguments, &client.log.span("agent")).await;
        assert!(result.failed && !result.text.contains("no argument"), "{}", result.text);
        assert_eq!(client.call("city").await.text, "Oslo");
    }
}

#[tokio::test]
async fn a_server_that_is_not_running_is_reported_without_its_address() {
    // Bound, so that nothing else can take the port, but not listening.
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let url = format!("http://{}/mcp?apiKey=open-sesame", socket.local_addr().unwrap());
    let error = TestClient::connect(third_party(), at(&url), None, INSTANT).await.connection.state().unwrap_err();
    assert!(error.ends_with("is it running, at the address in mcp.json?") && !error.contains("sesame"), "{error}");
}

/// A server of the older revision whose one tool answers with `body`, in which `ID` stands for the request's.
async fn answering(media_type: &'static str, body: Vec<u8>) -> TestClient {
    let answer = move |axum::Json(request): axum::Json<Value>| async move {
        let result = match request["method"].as_str() {
            Some("initialize") => {
                json!({"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": {"name": "raw", "version": "1"}})
            }
            Some("tools/call") => {
                let body = regex::bytes::Regex::new("ID").unwrap().replace(&body, request["id"].to_string().as_bytes());
                return ([("content-type", media_type)], body.into_owned());
            }
            _ => json!({}),
        };
        let response = json!({"jsonrpc": "2.0", "id": request["id"], "result": result});
        ([("content-type", "application/json")], response.to_string().into_bytes())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, axum::Router::new().route("/", axum::routing::post(answer))).into_future());
    TestClient::connect(third_party(), at(&url), None, INSTANT).await
}

/// The result of a call that is answered with `result`: as a JSON body, and as a resumable event.
async fn results_of(result: &[u8]) -> [ToolResult; 2] {
    let message = [br#"{"jsonrpc":"2.0","id":ID,"result":"#, result, b"}"].concat();
    let event = [b"id: 1\ndata:\n\nid: 2\ndata: ", &*message, b"\n\n"].concat();
    [
        answering("application/json", message).await.call("go").await,
        answering("text/event-stream", event).await.call("go").await,
    ]
}

#[tokio::test]
async fn an_answer_that_cant_be_parsed_fails_its_call() {
    let too_large = format!("\"{}\"", "x".repeat(17 << 20));
    let cases: [(&[u8], &str); 6] = [
        (br#"{"content":[{"type":"text","text":"\udcxx"}]}"#, "can't be parsed"),
        (b"{\"content\":[{\"type\":\"text\",\"text\":\"caf\xe9\"}]}", "can't be parsed"),
        (br#"{"structuredContent":{"mean":NaN}}"#, "can't be parsed"),
        (b"[]", "not an object"),
        (b"null", "does not have the shape"),
        (too_large.as_bytes(), "over the limit of 16 MB"),
    ];
    for (answer, expected) in cases {
        for result in results_of(answer).await {
            assert!(result.failed && result.text.contains(expected), "{expected}: {}", result.text);
        }
    }
}

#[tokio::test]
async fn large_structured_content_is_truncated_for_the_model_and_whole_as_json() {
    let rows = json!({"rows": (0..30_000).map(|row| json!({"n": row, "é": true})).collect::<Value>()});
    let spaced = rows.to_string().replace(':', ": ").replace('é', "\\u00e9");
    for result in results_of(format!(r#"{{"content":[],"structuredContent":{spaced}}}"#).as_bytes()).await {
        assert!(result.text.starts_with(r#"{"rows":[{"n":0,"é":true},"#) && result.text.ends_with("Ask for less.]"));
        let whole: Value = serde_json::from_str(&serde_json::to_string(&result).unwrap()).unwrap();
        assert!(whole["structuredContent"] == rows);
    }
}
