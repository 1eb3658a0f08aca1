//! `fork` and `chat --model you`, from a shell.

use serde_json::Value;

use crate::support::Home;

#[test]
fn a_run_is_forked_with_the_settings_that_it_was_made_with() {
    let home = Home::new();
    home.run(&["compare", "--sessions", "lean+clear", "--stories", "5", "--at", "19:00", "--out", "runs"]).ok();
    let fork = |more: &[&str]| home.run(&[&["fork", "runs/lean+clear/trace.jsonl"], more].concat());
    let same = fork(&["--step", "request 2", "--json", "--out", "both", "--export", "both.html"]).json();
    let figures =
        |run: &Value| ["peak_context", "total_input", "cost", "stories", "answer"].map(|key| run[key].clone());
    assert_eq!(figures(&same["runs"][0]), figures(&same["runs"][1]));
    assert_eq!(same["runs"][1]["stories"], 5);
    assert!(home.path("both/fork/paper.json").exists() && home.path("both/original/requests.jsonl").exists());
    assert!(std::fs::read_to_string(home.path("both.html")).unwrap().contains("The runs are the same"));

    home.write("result.txt", "Error: the wire is down\r\n");
    assert!(fork(&["--step", "result discover_stories", "--result", "result.txt"]).failure().contains("no paper"));
    assert!(fork(&["--step", "1", "--result", "result.txt"]).failure().contains("no result to replace"));
    assert!(fork(&["--step", "9999"]).failure().contains("steps 1 to"));
}

#[test]
fn in_chat_a_person_replies_a_line_at_a_time_and_may_hand_back() {
    let home = Home::new();
    let chat = |typed| home.run_typing(&["chat", "--wire=sample", "--session=lean", "--model=you", "--json"], typed);
    let by_hand =
        chat("Any news?\ndiscover_stories {\"count\"\ndiscover_stories {\"count\": 3}\nThree stories.\n").json();
    assert_eq!((&by_hand["answer"], &by_hand["tool_calls"]), (&"Three stories.".into(), &1.into()));
    assert_eq!(chat("/brief\ncreate_newspaper\n/model\n").json()["paper"]["published"], true);
    assert!(home.run(&["compare", "--sessions=lean", "--model=you"]).failure().contains("needs a person"));
}
