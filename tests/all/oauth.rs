//! Signing in to a remote server, against a fake that is both the server and its authorization server.

use std::io::{BufRead, BufReader};

use serde_json::{Value, json};
use wiremock::{Mock, Request, ResponseTemplate};

use crate::support::Home;

/// The first token has been revoked by the time that it is used, so only a refreshed one works.
fn answer(request: &Request, origin: &str) -> ResponseTemplate {
    let ok = |body: Value| ResponseTemplate::new(200).set_body_json(body);
    let sent: Value = request.body_json().unwrap_or_default();
    let result = |result: Value| ok(json!({"jsonrpc": "2.0", "id": sent["id"], "result": result}));
    let token = |token: &str| ok(json!({"access_token": token, "token_type": "Bearer", "refresh_token": "again"}));
    let has_token = request.headers.get("authorization").is_some_and(|value| value == "Bearer second-token");
    match (request.url.path(), sent["method"].as_str()) {
        ("/about", _) => ok(json!({"resource": format!("{origin}/mcp"), "authorization_servers": [origin]})),
        ("/.well-known/oauth-authorization-server", _) => ok(json!({
            "issuer": origin,
            "authorization_endpoint": format!("{origin}/authorize"),
            "token_endpoint": format!("{origin}/token"),
            "registration_endpoint": format!("{origin}/register"),
            "response_types_supported": ["code"],
            "code_challenge_methods_supported": ["S256"],
        })),
        ("/register", _) => ok(json!({"client_id": "registered", "redirect_uris": sent["redirect_uris"]})),
        ("/token", _) if String::from_utf8_lossy(&request.body).contains("refresh_token=again") => {
            token("second-token")
        }
        ("/token", _) => token("first-token"),
        ("/mcp", _) if !has_token => ResponseTemplate::new(401)
            .insert_header("www-authenticate", format!("Bearer resource_metadata=\"{origin}/about\"")),
        ("/mcp", Some("initialize")) => result(json!({
            "protocolVersion": "2025-11-25", "capabilities": {"tools": {}}, "serverInfo": {"name": "tides", "version": "1"},
        })),
        ("/mcp", Some("tools/list")) => result(json!({"tools": [{"name": "tide", "inputSchema": {"type": "object"}}]})),
        ("/mcp", Some("tools/call")) => result(json!({"content": [{"type": "text", "text": "High at noon."}]})),
        ("/mcp", Some(_)) => ResponseTemplate::new(202),
        _ => ResponseTemplate::new(404),
    }
}

#[test]
fn a_sign_in_is_kept_refreshed_and_forgotten() {
    let home = Home::new();
    let (origin, runtime) = (home.server.uri(), tokio::runtime::Runtime::new().unwrap());
    home.write(
        "mcp.json",
        &json!({"mcpServers": {"tides": {"url": format!("{origin}/mcp"), "protocol": "2025-11-25"}}}).to_string(),
    );
    let fake = Mock::given(wiremock::matchers::any()).respond_with(move |request: &Request| answer(request, &origin));
    runtime.block_on(fake.mount(&home.server));
    let call = || home.run(&["mcp", "call", "tides", "tide", "--yes"]);
    assert!(call().failure().contains("copydesk mcp login"));

    let mut login = home.command(&["mcp", "login", "tides"]).spawn().unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines().map(Result::unwrap);
    let address: url::Url = lines.find(|line| line.contains("/authorize")).unwrap().parse().unwrap();
    let field = |name: &str| address.query_pairs().find(|(each, _)| each == name).unwrap().1;
    let browser = copydesk_platform::client_builder().no_proxy().build().unwrap();
    for state in ["forged".into(), field("state")] {
        runtime.block_on(async {
            browser.get(format!("{}?code=c&state={state}", field("redirect_uri"))).send().await.ok()
        });
    }
    assert!(login.wait().unwrap().success());
    assert_eq!(call().ok().trim(), "High at noon.");

    home.run(&["mcp", "logout", "tides"]).ok();
    assert!(call().failure().contains("copydesk mcp login"));
}
