//! Servers that misbehave as child processes, each a few lines of `sh`.

use super::*;

/// Starts a helper that would outlive it, answers the handshake and the list, and then runs `$ON_CALL`.
const SCRIPT: &str = r#"
sleep 600 & echo $! > helper
DISCOVERED='{}'
eval "$ON_START"
while read -r line; do
  id=${line#*\"id\":}; id=${id%%,*}
  reply() { echo "{\"jsonrpc\":\"2.0\",\"id\":$id,\"result\":$1}"; }
  case $line in
    *'"initialize"'*) reply '{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"server/discover"'*) reply "$DISCOVERED" ;;
    *'"tools/list"'*) reply '{"tools":[{"name":"go","inputSchema":{"type":"object"}}]'"$MORE}" ;;
    *'"tools/call"'*) eval "$ON_CALL" ;;
  esac
done"#;

struct Script(tempfile::TempDir);

impl Script {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    async fn connect(&self, on_start: &str, on_call: &str, handler: FakeHandler) -> TestClient {
        let variables = [("ON_START", on_start), ("ON_CALL", on_call), ("MY_KEY", "open-sesame")];
        let command = ChildCommand {
            command: "sh".into(),
            args: vec!["-c".into(), SCRIPT.into()],
            variables: variables.map(|(name, value)| (name.into(), value.into())).into(),
            folder: Some(self.0.path().into()),
            secrets: Env::from_iter(variables),
        };
        TestClient::connect(third_party(), Endpoint::Child(command), None, handler).await
    }

    fn helper_runs(&self) -> bool {
        let id = std::fs::read_to_string(self.0.path().join("helper")).unwrap_or_default();
        let state = std::process::Command::new("ps").args(["-o", "stat=", "-p", id.trim()]).output().unwrap().stdout;
        !matches!(state.trim_ascii().first(), None | Some(b'Z'))
    }

    async fn helper_ends(&self) {
        soon("the helper ends", || !self.helper_runs()).await;
    }
}

#[tokio::test]
async fn a_noisy_server_works_keeps_its_key_out_of_the_trace_and_leaves_nothing_behind() {
    let script = Script::new();
    let noise = r#"echo Starting up; echo "key $MY_KEY" >&2; seq 5000 >&2"#;
    let client =
        script.connect(noise, r#"reply "{\"content\":[{\"type\":\"text\",\"text\":\"key $MY_KEY\"}]}""#, INSTANT).await;
    assert_eq!(client.call("go").await.text, "key [hidden]");
    assert!(script.helper_runs());
    client.connection.close().await;
    script.helper_ends().await;

    assert_eq!((client.notes()[0].as_str(), client.notes().len()), ("other stderr: key [hidden]", 200));
    assert_eq!(client.connection.stderr().last().unwrap(), "5000");
    assert!(!json!(client.events()).to_string().contains("sesame"));
}

#[tokio::test]
async fn a_crash_is_noticed_at_once_with_the_last_line_of_stderr() {
    let script = Script::new();
    let crash = "echo out of memory >&2; exit 1";
    let hung_up = "it hung up without answering (it last said: out of memory)";
    assert_eq!(script.connect(crash, "", INSTANT).await.connection.state().unwrap_err(), hung_up);
    script.helper_ends().await;

    let client = script.connect("", crash, INSTANT).await;
    assert_eq!(client.call("go").await.text, format!("the server other failed: {hung_up}"));
    script.helper_ends().await;
    assert!(client.call("go").await.failed);
}

#[tokio::test]
async fn a_silent_server_is_killed_after_a_timeout_or_a_cancellation() {
    let script = Script::new();
    tokio::select! {
        _ = script.connect("sleep 600", "", INSTANT) => unreachable!(),
        () = soon("the helper starts", || script.helper_runs()) => {}
    }
    script.helper_ends().await;

    let client =
        script.connect("sleep 600", "", FakeHandler { idle_timeout: Duration::from_millis(300), ..INSTANT }).await;
    assert_eq!(client.connection.state().unwrap_err(), "no answer within 0.3 s");
    script.helper_ends().await;
}

#[tokio::test]
async fn a_form_is_withdrawn_when_its_server_dies() {
    let params = json!({"message": "Sure?", "requestedSchema": {"type": "object", "properties": {}}});
    let form = json!({"jsonrpc": "2.0", "id": "q", "method": "elicitation/create", "params": params});
    let script = Script::new();
    let handler = FakeHandler { answer_delay: Duration::from_secs(600), ..INSTANT };
    let client = script.connect("", &format!("echo '{form}'; sleep 0.3; exit 1"), handler).await;
    assert!(client.call("go").await.failed);
    let withdrawn = EventKind::ElicitationResult { answer: ElicitationResult::Cancel, by: "other".into() };
    soon("the form is withdrawn", || client.events().contains(&withdrawn)).await;
}

#[tokio::test]
async fn an_answer_that_cant_be_parsed_fails_its_call_and_the_next_call_works() {
    let bad_answers = [
        (
            r#"printf '{"jsonrpc":"2.0","id":%s,"result":{"content":[{"type":"text","text":"\\udcxx"}]}}\n' $id"#,
            "can't be parsed",
        ),
        (
            r#"printf '{"result":{"content":[{"type":"text","text":"caf\351"}]},"jsonrpc":"2.0","id":%s}\n' $id"#,
            "can't be parsed",
        ),
        (r#"echo '{"result":{"content":[{"type":"te'"#, "can't be parsed"),
        (r#"reply '{"content":"text"}'"#, "does not have the shape"),
        (r#"echo '{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"Parse error"}}'"#, "Parse error"),
        (r#"printf '{"result":"'; head -c 17000000 /dev/zero | tr '\0' x; echo '"}'"#, "over the limit of 16 MB"),
    ];
    for (bad_answer, expected) in bad_answers {
        // The second answer comes after a log line that quotes it.
        let good = r#"printf 'sending '; reply '{"content":[]}'; reply '{"content":[]}'"#;
        let on_call = format!("if [ -z \"$called\" ]; then called=1; {bad_answer}; else {good}; fi");
        let script = Script::new();
        let client = script.connect("", &on_call, INSTANT).await;
        let result = client.call("go").await;
        assert!(result.failed && result.text.contains(expected), "{bad_answer}: {}", result.text);
        assert!(!client.call("go").await.failed, "{bad_answer}");
    }
}

#[tokio::test]
async fn a_list_ends_at_a_cursor_that_leads_nowhere() {
    for cursor in ["", "again"] {
        let script = Script::new();
        let client = script.connect(&format!(r#"MORE=',"nextCursor":"{cursor}"'"#), "", INSTANT).await;
        assert_eq!(client.connection.lists().tools.len(), 1, "{:?}", client.connection.state());
    }
}

#[tokio::test]
async fn a_server_is_started_once_and_a_slow_one_keeps_the_newer_revision() {
    let discovered = json!({
        "resultType": "complete", "supportedVersions": ["2026-07-28"], "capabilities": {"tools": {}},
        "ttlMs": 0, "cacheScope": "private",
    });
    let slow = format!("sleep 11; DISCOVERED='{discovered}'");
    for (on_start, revision) in [("", "2025-06-18"), (slow.as_str(), "2026-07-28")] {
        let script = Script::new();
        let client = script.connect(&format!("echo >> starts; {on_start}"), r#"reply '{"content":[]}'"#, INSTANT).await;
        assert_eq!(client.connection.state().unwrap(), revision);
        assert!(!client.call("go").await.failed);
        assert_eq!(std::fs::read_to_string(script.0.path().join("starts")).unwrap(), "\n");
    }
}
