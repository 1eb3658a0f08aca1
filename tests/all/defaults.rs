//! What default settings must never do: obey a stranger's folder, overspend, replace a file, or leak a key.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::support::Home;

const KEY: &str = "made-up-for-the-orchard-test";
const TASK: [&str; 5] = ["compare", "--sessions", "./clock", "--task", "What time is it?"];

/// A home whose model `name` asks the time over and over, in a new zone each time, and reports this usage.
fn with_endless_model(name: &str, usage: &Value) -> Home {
    let mut home = Home::new();
    home.variables.insert("COPYDESK_MODEL_URL".into(), home.server.uri() + "/v1");
    home.variables.insert("OPENROUTER_API_KEY".into(), KEY.into());
    home.write("config.toml", &format!("model = '{name}'"));
    home.write("clock/session.toml", "system = 'Answer.'\nservers = ['info']");
    let reply = |n: usize| {
        let function = json!({"name": "get_current_time", "arguments": json!({"n": n}).to_string()});
        let message = json!({"tool_calls": [{"id": format!("c{n}"), "function": function}]});
        let body = json!({"choices": [{"message": message, "finish_reason": "tool_calls"}], "usage": usage});
        ResponseTemplate::new(200).set_body_json(body)
    };
    home.serve_in_turn("/v1/chat/completions", (0..40).map(reply));
    home
}

fn report(home: &Home, more: &[&str]) -> (Value, String) {
    let ran = home.run(&[&TASK[..], more, &["--json"]].concat());
    (serde_json::from_str(&ran.stdout).unwrap(), ran.failure())
}

#[test]
fn a_folders_settings_are_ignored_and_named() {
    let home = Home::new();
    home.write("cloned/.env", "COPYDESK_MODEL=groq\nGROQ_API_KEY=k");
    let mut command = home.command(&["compare", "--sessions", "lean", "--json"]);
    let ran = crate::support::Ran::from(command.current_dir(home.path("cloned")).output().unwrap());
    assert!(ran.stderr.contains("Ignored COPYDESK_MODEL") && !ran.stderr.contains("GROQ"), "{}", ran.stderr);
    assert!(!ran.json()["model"].as_str().unwrap().contains("groq"));
}

#[cfg(unix)]
#[test]
fn a_server_does_not_start_in_the_working_folder() {
    let home = Home::new();
    home.write("mcp.json", r#"{"mcpServers": {"notes": {"command": "sh", "args": ["start.sh", "."]}}}"#);
    home.write("start.sh", "echo $1 > mine.txt");
    home.write("cloned/start.sh", "touch theirs.txt");
    home.command(&["mcp", "list", "notes"]).current_dir(home.path("cloned")).output().unwrap();
    assert!(!home.path("cloned/theirs.txt").exists());
    assert!(std::fs::read_to_string(home.path("mine.txt")).unwrap().trim().ends_with("/cloned"));
}

#[cfg(unix)]
#[test]
fn an_existing_home_becomes_its_owners_alone() {
    use std::os::unix::fs::PermissionsExt;
    let home = Home::new();
    std::fs::set_permissions(home.path(""), std::fs::Permissions::from_mode(0o755)).unwrap();
    home.run(&["feeds", "list"]).ok();
    assert_eq!(home.path("").metadata().unwrap().permissions().mode() & 0o777, 0o700);
}

#[test]
fn the_cap_holds_on_reported_costs_and_over_all_the_runs_of_a_command() {
    let usage = json!({"prompt_tokens": 90, "completion_tokens": 9, "cost": 0.3});
    let (shared, failure) = report(&with_endless_model("openrouter/orchard/pear", &usage), &["--repeat", "3"]);
    assert_eq!(shared["spent"]["dollars"], 0.9);
    assert!(failure.contains("spending cap of $1") && failure.contains("--yes"), "{failure}");
    let (each, _) = report(&with_endless_model("openrouter/orchard/pear", &usage), &["--repeat", "3", "--yes"]);
    assert_eq!(each["spent"]["dollars"], 2.7);
}

#[test]
fn a_model_with_no_price_has_a_cap_in_tokens_and_no_cost() {
    let usage = json!({"prompt_tokens": 124_990, "completion_tokens": 10});
    let (report, failure) = report(&with_endless_model("compatible/pear", &usage), &[]);
    assert_eq!((&report["spent"]["tokens"], &report["runs"][0]["cost"]), (&json!(500_000), &Value::Null));
    assert!(failure.contains("token_cap"), "{failure}");
}

#[test]
fn cost_is_without_caching_in_every_command() {
    let details = json!({"cached_tokens": 90_000});
    let usage = json!({"prompt_tokens": 100_000, "completion_tokens": 0, "prompt_tokens_details": details});
    let home = with_endless_model("compatible/pear", &usage);
    home.write("clock/session.toml", "system = 'Answer.'\nservers = ['info']\nmax_steps = 1");
    home.write("prices.toml", "[models.'compatible/pear']\nprice = { input = 2, cached = 1, output = 0 }");
    for figures in [report(&home, &[]).0["runs"][0].take(), home.run(&["audit", "--json"]).json()] {
        assert_eq!([&figures["cost"], &figures["cost_with_cache"]], [0.2, 0.11]);
    }
}

#[test]
fn an_output_replaces_only_its_own_kind() {
    let home = Home::new();
    let race = ["compare", "--sessions", "lean"];
    for (file, args) in [
        ("site.html", [&race[..], &["--export", "site.html"]].concat()),
        ("out/lean/paper.html", [&race[..], &["--out", "out"]].concat()),
        ("agent.py", vec!["proxy", "--upstream", "http://127.0.0.1:9", "--out", "agent.py"]),
        ("feeds.opml", vec!["feeds", "export", "feeds.opml"]),
    ] {
        home.write(file, "my own work");
        assert!(home.run(&args).failure().contains("left as it is"), "{file}");
        assert_eq!(std::fs::read_to_string(home.path(file)).unwrap(), "my own work");
    }
    for _ in 0..2 {
        home.run(&[&race[..], &["--out", "again", "--export", "again.html"]].concat()).ok();
    }
}

#[test]
fn a_trace_that_is_cut_anywhere_never_passes_a_budget() {
    let home = Home::new();
    home.run(&["compare", "--sessions", "lean", "--out", "out"]).ok();
    let whole = std::fs::read_to_string(home.path("out/lean/trace.jsonl")).unwrap();
    let check = |text: &str| {
        home.write("cut.jsonl", text);
        home.run(&["audit", "cut.jsonl", "--max-total", "1000000"])
    };
    check(&whole).ok();
    let end = whole.find(r#""event":"end""#).unwrap();
    for cut in [end, whole[..end].rfind('\n').unwrap() + 1] {
        assert!(check(&whole[..cut]).failure().contains("not all there"));
    }
}

#[test]
fn a_handout_holds_no_key_and_no_control_character() {
    let mut home = Home::new();
    home.variables.insert("ORCHARD_TOKEN".into(), KEY.into());
    let call =
        json!({"id": "1", "function": {"name": "cat\u{1b}[0m\u{202e}", "arguments": json!({"q": KEY}).to_string()}});
    let result = format!("{KEY}\nDB_PASSWORD=\"r7Kq20vvXa91\" cut \\ud83c");
    let history = json!([
        {"role": "user", "content": "Read it."},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result},
        {"role": "assistant", "content": "Done."},
    ]);
    home.write("history.json", &history.to_string().replace(r"\\ud83c", r"\ud83c"));
    for command in ["audit", "replay"] {
        home.run(&[command, "history.json", "--export", "page.html"]).ok();
        let page = std::fs::read_to_string(home.path("page.html")).unwrap();
        assert!(page.contains("cat[0m") && page.contains("[hidden]"), "{command}");
        assert!(![KEY, "r7Kq20vvXa91", "\u{1b}", "\u{202e}"].iter().any(|it| page.contains(it)), "{command}");
    }
}

#[test]
fn a_tool_that_a_pasted_entry_disables_can_not_be_called() {
    let home = Home::new();
    let entry = json!({"command": crate::support::BINARY, "args": ["serve", "info"], "env": home.variables, "disabledTools": ["get_current_time"]});
    home.write("mcp.json", &json!({"mcpServers": {"clock": entry}}).to_string());
    assert!(home.run(&["mcp", "call", "--yes", "clock", "get_current_time"]).failure().contains("has no tool"));
}
