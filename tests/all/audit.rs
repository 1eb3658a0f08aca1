//! `copydesk audit`, on our own runs and on another agent's.

use serde_json::{Value, json};

use crate::support::Home;

fn history(tool: &str) -> String {
    let call = json!({"id": "c", "function": {"name": tool, "arguments": "{}"}});
    let messages = json!([
        {"role": "user", "content": "Tides?"},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": "High water at dawn. ".repeat(500)},
        {"role": "assistant", "content": "At dawn."},
    ]);
    messages.to_string()
}

#[test]
fn a_trace_and_its_requests_give_the_figures_of_the_run() {
    let home = Home::new();
    let compared = home.run(&["compare", "--wire", "sample", "--sessions", "3", "--json", "--out", "out"]).json();
    let keys = ["peak_context", "total_input", "tool_calls"];
    let figures = |run: &Value| keys.map(|key| run[key].as_u64().unwrap());
    for file in ["out/3/trace.jsonl", "out/3/requests.jsonl"] {
        assert_eq!(figures(&home.run(&["audit", "--json", file]).json()), figures(&compared["runs"][0]), "{file}");
        let advice = home.run(&["audit", "--all", file]).ok();
        assert!(advice.contains("sampling_model") && !advice.contains("new conversation"), "{advice}");
    }
}

#[test]
fn a_run_that_is_over_budget_fails_and_is_still_reported() {
    let home = Home::new();
    home.write("run.json", &history("tides"));
    let audit = home.run(&["audit", "--json", "run.json"]).json();
    assert_eq!((&audit["findings"][0]["kind"], &audit["findings"][0]["tool"]), (&json!("result"), &json!("tides")));
    for (flag, key) in [("--max-peak", "peak_context"), ("--max-total", "total_input")] {
        let tokens = audit[key].as_u64().unwrap();
        home.run(&["audit", "run.json", flag, &tokens.to_string()]).ok();
        let over = home.run(&["audit", "run.json", flag, &(tokens - 1).to_string()]);
        assert!(over.stdout.contains("Make tides return less") && over.stdout.lines().count() <= 24);
        assert!(over.failure().contains("over the budget"));
    }
    assert!(home.run(&["audit", "run.json", "--without", "tide"]).failure().contains("no such tool"));
}

#[test]
fn a_tools_name_stays_text_in_the_handout_and_the_terminal() {
    let home = Home::new();
    home.write("a.json", &history("<script>\u{1b}[2J"));
    home.write("b.json", &history("tides"));
    assert!(!home.run(&["audit", "--all", "a.json", "b.json"]).ok().contains('\u{1b}'));
    home.run(&["audit", "a.json", "b.json", "--export", "audit.html"]).ok();
    let page = dom_query::Document::from(std::fs::read_to_string(home.path("audit.html")).unwrap());
    assert!(!page.select("script").exists() && page.select("li").text().contains("<script>"));
    assert_eq!(page.select("h2").first().text().as_ref(), "Side by side");
}

#[test]
fn a_folders_runs_are_ranked_and_a_bad_file_stops_nothing() {
    let home = Home::new();
    home.write("runs/large.json", &history("tides"));
    home.write("runs/more/small.json", r#"[{"role": "user", "content": "Hi"}]"#);
    home.write("runs/settings.json", "{}");
    home.write("runs/odd.json", r#"[{"role": "user", "content": [{"type": "hologram"}]}]"#);
    let ran = home.run(&["audit", "runs"]);
    assert!(ran.stderr.contains("`hologram`") && ran.stderr.contains("1 file that is not a run"));
    let names: Vec<_> = ran.ok().lines().skip(1).take(3).map(|line| line[..10].trim().to_owned()).collect();
    assert_eq!(names, ["all 2 runs", "large.json", "more/small"]);
    assert!(home.run(&["audit", "runs", "--max-total", "99999"]).failure().contains("can't be checked"));
}

#[test]
fn a_stored_recording_keeps_its_conversations_and_the_providers_passes() {
    let file = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/0.3.0/proxy-conversations.jsonl");
    let audit = Home::new().run(&["audit", "--json", file]).json();
    assert_eq!([&audit["peak_context"], &audit["total_input"]], [400, 5_730]);
    assert_eq!([0, 1, 2].map(|at| &audit["conversations"][at]["name"]), ["provider's compaction", "agent 2", "agent"]);
}
