//! `doctor` finds what would fail in class, and only that.

use serde_json::{Value, json};
use wiremock::ResponseTemplate;

use crate::support::Home;
use crate::terminal::Terminal;

const KEY: &str = "gsk_0123456789abcdef";

/// The exit code, and each problem as "status problem: detail". The terminal's are left out.
fn problems(home: &Home) -> (Option<i32>, Vec<String>) {
    let ran = home.run(&["doctor", "--json"]);
    assert!(!format!("{ran:?}").contains(KEY), "{ran:?}");
    let report: Value = serde_json::from_str(&ran.stdout).unwrap();
    assert_eq!(report["ok"], ran.code == Some(0));
    let checks = report["checks"].as_array().unwrap().iter();
    let found = checks.filter(|check| check["problem"].is_string() && check["check"] != "terminal");
    let words = |check: &Value| {
        let [status, problem, detail] = ["status", "problem", "detail"].map(|key| check[key].as_str().unwrap());
        format!("{status} {problem}: {detail}")
    };
    (ran.code, found.map(words).filter(|line| !line.contains("switched off")).collect())
}

fn with_groq(models: ResponseTemplate) -> Home {
    let mut home = Home::new();
    let url = home.serve("/v1/models", models).replace("/models", "");
    let variables = [("COPYDESK_MODEL", "groq/small"), ("COPYDESK_MODEL_URL", &url), ("GROQ_API_KEY", KEY)];
    home.variables.extend(variables.map(|(name, value)| (name.into(), value.into())));
    home
}

#[test]
fn a_new_home_is_ready_and_a_small_terminal_is_only_a_warning() {
    let mut home = Home::new();
    home.variables.remove("COPYDESK_EMBED");
    home.variables.extend([("TERM", "xterm"), ("LC_ALL", "C.UTF-8")].map(|(name, value)| (name.into(), value.into())));
    let mut doctor = Terminal::open(&home, &["doctor"], (79, 60));
    let screen = doctor.wait_for("Ready, with 1 warning.");
    assert!(screen.contains("[small-terminal]") && screen.contains("all-MiniLM-L6-v2 loads"), "{screen}");
    assert!(doctor.child.wait().unwrap().success());
}

#[test]
fn a_session_that_the_model_cannot_hold_fails_a_class_and_only_warns_a_reader() {
    let home = with_groq(ResponseTemplate::new(200).set_body_json(json!({"data": [{"id": "small"}]})));
    home.write("prices.toml", "[models.\"groq/small\"]\nwindow = 100000\nper_minute = 8000");
    let (code, found) = problems(&home);
    assert_eq!((code, found.len()), (Some(1), 1), "{found:?}");
    assert!(found[0].starts_with("failure over-minute-limit: 1 peaks at") && found[0].contains("8,000"), "{found:?}");

    home.write("prices.toml", "[models.\"groq/small\"]\nwindow = 8000");
    home.write("config.toml", "daily = true");
    let (code, found) = problems(&home);
    assert_eq!((code, found.len()), (Some(0), 1), "{found:?}");
    assert!(found[0].starts_with("warning over-window: 1 peaks at"), "{found:?}");
}

#[test]
fn one_run_names_a_refused_key_a_dead_server_and_bad_mail_and_never_the_key() {
    let refusal = json!({"error": {"message": format!("Invalid key {KEY}")}});
    let mut home = with_groq(ResponseTemplate::new(401).set_body_json(refusal));
    home.variables.insert("MCP_SMTP_FROM_EMAIL".into(), "nobody".into());
    home.write("config.toml", "stories = 1");
    home.write("prices.toml", "[models.\"groq/small\"]\nwindow = 100000");
    let gone = json!({"command": home.path("no-such-program")});
    let servers = json!({"mcpServers": {"gone": gone, "resting": {"command": "none", "disabled": true}}});
    home.write("mcp.json", &servers.to_string());
    let (code, found) = problems(&home);
    let names: Vec<_> = found.iter().map(|line| line.split(':').next().unwrap()).collect();
    assert_eq!(names, ["failure model-refused", "failure server-down", "failure mail-refused"], "{found:?}");
    assert!(code == Some(1) && found[0].contains("GROQ_API_KEY"), "{found:?}");
}

#[test]
fn a_broken_file_is_named_with_its_line() {
    for (name, text) in [("config.toml", "\nstories = = 3"), ("prices.toml", "\n[models"), (".env", "\nstray")] {
        let home = Home::new();
        home.write(name, text);
        let (code, found) = problems(&home);
        assert!(code == Some(1) && found[0].starts_with("failure bad-file"), "{found:?}");
        assert!(found[0].contains(&format!("{name}, line 2")), "{found:?}");
    }
}
