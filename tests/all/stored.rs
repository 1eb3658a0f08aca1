//! What is on disk: every released format opens whole, a damaged index is rebuilt, and a database that is damaged
//! or too new is reported and left as it is.

use std::path::{Path, PathBuf};

use copydesk_context::trace_file;
use dom_query::Document;
use serde_json::{Value, json};

use crate::support::Home;

const USES: [(&str, &[&str]); 3] =
    [("archive.db", &["search", "lander"]), ("reader.db", &["discover"]), ("feeds.db", &["feeds", "list"])];

pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

/// A copy of the home that a version left.
fn home_of(version: &str) -> Home {
    let home = Home::new();
    let entries = std::fs::read_dir(fixtures().join(version)).unwrap().map(Result::unwrap);
    for file in entries.filter(|entry| entry.path().is_file()) {
        std::fs::copy(file.path(), home.folder.path().join(file.file_name())).unwrap();
    }
    home
}

fn json_in(home: &Home, name: &str) -> Value {
    serde_json::from_slice(&std::fs::read(home.path(name)).unwrap()).unwrap()
}

#[test]
fn a_stored_verdict_opens_with_its_fixes() {
    let stored: Value = serde_json::from_slice(&std::fs::read(fixtures().join("0.3.0/verdict.json")).unwrap()).unwrap();
    assert_eq!(json!(serde_json::from_value::<copydesk_memory::ReviewVerdict>(stored.clone()).unwrap()), stored);
}

#[test]
fn the_home_of_each_release_opens_whole() {
    for (version, preferences) in [("0.1.0", "1 preference"), ("0.2.0", "5 preferences"), ("0.3.0", "5 preferences")] {
        let home = home_of(version);
        let report = home.run(&["doctor"]).ok();
        for held in ["4 stories, 1 paper", &format!("2 interests, {preferences}"), "1 subscription"] {
            assert!(report.contains(held), "{version}: {report}");
        }
        let found = home.run(&["search", "--json", "lunar lander"]).json();
        assert_eq!(found[0]["title"], "Tilted Petrel lunar lander wakes up and drills into frost");
        assert_eq!(home.run(&["feeds", "list", "--json"]).json()[0]["title"], "Perilune");
        let reader = home.run_typing(&["chat"], "/interests\n/prefer\n").ok();
        assert!(reader.contains("space, security") && reader.contains("Keep mornings brief"), "{reader}");

        // On the day that it was made, the stored paper is today's, and is rendered again from the archive alone.
        let made = json_in(&home, "brief.json");
        let paper = home.run(&["brief", "--json", "--at", made["at"].as_str().unwrap()]).json();
        assert_eq!(paper["id"], made["id"]);
        for key in ["title", "url", "summary", "pull_quote"] {
            assert_eq!([0, 1].map(|at| &paper["stories"][at][key]), [0, 1].map(|at| &made["stories"][at][key]));
        }
        let db = rusqlite::Connection::open(home.path("archive.db")).unwrap();
        assert_eq!(db.query_row("SELECT count(*) FROM vectors", [], |row| row.get::<_, u32>(0)).unwrap(), 4);
    }
    let url = home_of("0.1.0").run(&["feeds", "list", "--json"]).json()[0]["url"].take();
    assert_eq!(url, "https://perilune.example/feed.xml");
}

#[test]
fn a_home_of_version_0_2_keeps_its_reading_list_and_its_wishes() {
    let home = home_of("0.2.0");
    let list = home.run(&["list", "--offline", "--json"]).json();
    assert_eq!(list, json_in(&home, "list.json"));
    assert_eq!([0, 1].map(|at| list[at]["unread"].as_u64()), [Some(4), Some(0)]);
    assert_eq!(list[1]["entries"][0]["title"], "A year of tide tables");

    let preferences = home.run_typing(&["chat"], "/prefer\n").ok();
    for words in ["Keep following the ferry strike", "Perilune is a must-read", "No golf", "[less] Startup raises"] {
        assert!(preferences.contains(words), "{preferences}");
    }
    let paper = home.run(&["brief", "--at", json_in(&home, "brief.json")["at"].as_str().unwrap()]).ok();
    assert!(paper.contains("Your preferences") && paper.contains("ferry strike"), "{paper}");
}

#[test]
fn a_feed_of_version_0_3_keeps_its_dropped_entry_and_its_former_link() {
    // This home has read the first entry, under the link that it had then.
    let home = home_of("0.2.0");
    std::fs::copy(fixtures().join("0.3.0/feeds-moved-on.db"), home.path("feeds.db")).unwrap();
    let entries = home.run(&["list", "--offline", "--json", "Perilune"]).json()[0]["entries"].take();
    let listed = [0, 1].map(|at| json!([entries[at]["url"], entries[at]["read"]]));
    let [moved, dropped] = ["2026/tides", "maps"].map(|path| format!("https://perilune.example/{path}"));
    assert_eq!(listed, [json!([moved, true]), json!([dropped, false])]);
}

#[test]
fn the_course_progress_and_the_sign_in_of_version_0_3_open() {
    let home = home_of("0.3.0");
    let listed = home.run(&["exercise", "list"]).ok();
    assert!(listed.lines().any(|line| line.starts_with("sampling") && line.contains("passed")), "{listed}");
    assert_eq!(home.run(&["exercise", "hint", "errors", "--json"]).json()["left"], 0);

    let url = home.server.uri();
    home.write("mcp.json", &json!({"mcpServers": {"tides": {"url": url}}}).to_string());
    let login = format!("logins/{}.json", &copydesk_platform::sha256::of(&url)[..24]);
    home.write(&login, &json_in(&home, "login.json").to_string());
    assert_eq!(home.run(&["mcp", "logout", "tides"]).ok().trim(), "Signed out of tides.");
}

#[test]
fn a_home_of_version_0_3_keeps_its_rules_what_they_left_out_and_its_entries_links() {
    let home = home_of("0.3.0/rules");
    let rules = home.run(&["rules", "--json"]).json();
    assert_eq!(rules, json!([{"number": 1, "words": "Mute the word moorings", "rules": "mute word:moorings"}]));
    assert_eq!(
        home.run(&["search", "--json", "--source", "Perilune", "gauge"]).json()[0]["title"],
        "Reading a tide gauge"
    );
    let archive = copydesk_memory::Archive::open(home.folder.path(), copydesk_memory::Embedder::off()).unwrap();
    let picks = archive.ranked(jiff::Timestamp::UNIX_EPOCH).unwrap();
    assert_eq!(picks.iter().filter(|pick| pick.left_out_by.is_some()).count(), 1);
    assert!(picks.iter().all(|pick| pick.story.markup.links[0].1 == "https://perilune.example/tables"));
}

#[test]
fn the_trace_of_each_release_replays_whole() {
    for version in ["0.1.0", "0.2.0", "0.3.0"] {
        let home = home_of(version);
        let run = json_in(&home, "compare.json")["runs"][0].take();
        home.run(&["replay", "trace.jsonl", "--export", "handout.html"]).ok();
        let page = Document::from(std::fs::read_to_string(home.path("handout.html")).unwrap());
        let figures: Vec<_> = page.select(".figures dd").iter().map(|figure| figure.text().replace(',', "")).collect();
        assert_eq!(figures[..3], ["peak_context", "total_input", "tool_calls"].map(|key| run[key].to_string()));
        assert_eq!(page.select(".paper .story").length(), 2);
        assert!(!page.select("header").text().contains("stops before"));

        let before = std::fs::read(home.path("trace.jsonl")).unwrap();
        assert!(home.run(&["replay", "trace.jsonl", "--export", "trace.jsonl"]).failure().contains("handout.html"));
        assert_eq!(std::fs::read(home.path("trace.jsonl")).unwrap(), before);
    }
}

#[test]
fn the_traces_of_formats_2_and_3_lose_no_field_and_keep_their_figures() {
    check_traces("0.2.0", &["compacted"]);
    check_traces("0.3.0", &["append", "memo", "replaced", "structured", "closed", "setup", "forked"]);
}

#[test]
fn a_fork_of_version_0_3_is_forked_again_with_its_own_settings() {
    let home = home_of("0.3.0");
    let runs = home.run(&["fork", "fork.jsonl", "--step", "reply last", "--json"]).json()["runs"].take();
    assert_eq!((&runs[1]["total_input"], &runs[1]["stories"]), (&runs[0]["total_input"], &json!(2)));
}

/// `own` are the events and fields that only this version's traces have.
fn check_traces(version: &str, own: &[&str]) {
    let home = home_of(version);
    let mut all = String::new();
    for (name, counted) in json_in(&home, "audit.json").as_object().unwrap() {
        let text = std::fs::read_to_string(home.path(name)).unwrap();
        let events = trace_file::read(&home.path(name)).unwrap();
        assert_eq!(events.len(), text.lines().count() - 1, "{name}");
        for (event, line) in events.iter().zip(text.lines().skip(1)) {
            assert!(holds(&json!(event), &serde_json::from_str(line).unwrap()), "{name} lost part of {line}");
        }
        let audit = home.run(&["audit", "--json", name]).json();
        assert!(holds(&audit, counted), "{name}: {audit} lacks {counted}");
        home.run(&["replay", name, "--export", "handout.html"]).ok();
        all += &text;
    }
    let edits = ["search", "clear", "offload", "compact", "delegate"].map(|name| format!(r#""technique":"{name}""#));
    let others = [r#""assessment""#, r#""sub_agent""#, r#""imported""#, r#""cached":1024"#];
    let own: Vec<_> = own.iter().map(|name| format!("{name:?}")).collect();
    for field in edits.iter().chain(&own).map(String::as_str).chain(others) {
        assert!(all.contains(field), "no fixture has {field}");
    }
}

/// Whether `now` has all that `stored` has. A later version may add fields, and may round a cost differently.
fn holds(now: &Value, stored: &Value) -> bool {
    match (now, stored) {
        (_, Value::Object(fields)) => fields.iter().all(|(key, value)| holds(&now[key], value)),
        (Value::Array(now), Value::Array(stored)) => {
            now.len() == stored.len() && now.iter().zip(stored).all(|(now, stored)| holds(now, stored))
        }
        _ => now.as_f64().zip(stored.as_f64()).map_or(now == stored, |(now, stored)| (now - stored).abs() < 1e-9),
    }
}

#[test]
fn the_trace_and_the_handout_of_a_chat_grow_in_proportion_to_its_turns() {
    let sizes = |turns: usize| {
        let home = Home::new();
        let typed: String = (0..turns).map(|turn| format!("search for ferry route {turn}\n")).collect();
        home.run_typing(&["chat", "--wire", "sample"], &typed).ok();
        home.run(&["replay", "--export", "handout.html"]).ok();
        let handout = std::fs::read_to_string(home.path("handout.html")).unwrap();
        assert!(handout.contains(&format!("search for ferry route {}</pre>", turns - 1)));
        let trace = std::fs::read_dir(home.path("traces")).unwrap().next().unwrap().unwrap();
        [trace.metadata().unwrap().len(), handout.len() as u64]
    };
    for (short, long) in sizes(20).into_iter().zip(sizes(80)) {
        assert!(long < short * 42 / 10, "{short} bytes, then {long}");
    }
}

#[test]
fn a_damaged_or_missing_index_is_rebuilt() {
    let home = home_of("0.1.0");
    let search = || home.run(&["search", "--json", "flaw patch"]).json();
    let expected = search();
    let index = home.path("index-v2");
    assert!(expected[0]["title"].as_str().unwrap().contains("Quillpack"));
    let files = || std::fs::read_dir(index.join("keywords")).unwrap().map(|file| file.unwrap().path());
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.truncate(bytes.len() / 2),
        |bytes| bytes.iter_mut().take(40).for_each(|byte| *byte ^= 0x55),
        Vec::clear,
    ];
    for ending in ["json", "idx", "term", "fast", "fieldnorm", "store"] {
        for damage in damages {
            for file in files().filter(|file| file.extension().is_some_and(|end| end == ending)) {
                let mut bytes = std::fs::read(&file).unwrap();
                damage(&mut bytes);
                std::fs::write(file, bytes).unwrap();
            }
            assert_eq!(search(), expected, "{ending}");
        }
    }
    std::fs::remove_dir_all(&index).unwrap();
    assert_eq!(search(), expected);
    assert!(files().count() > 5);
}

#[test]
fn a_damaged_database_is_reported_and_left_as_it_is() {
    let damages: [fn(&mut Vec<u8>); 3] =
        [|bytes| bytes[..100].fill(7), |bytes| bytes[4_096..].fill(7), |bytes| bytes.truncate(5_000)];
    for (name, args) in [USES[0], ("reader.db", &["mcp", "call", "preference-tools", "get_memory_stats"]), USES[2]] {
        for damage in damages {
            let home = home_of("0.1.0");
            let mut bytes = std::fs::read(home.path(name)).unwrap();
            damage(&mut bytes);
            std::fs::write(home.path(name), &bytes).unwrap();
            let failure = home.run(args).failure();
            assert!(failure.contains(&format!("{name} is damaged")), "{failure}");
            assert!(std::fs::read(home.path(name)).unwrap() == bytes, "{name} was changed");
        }
    }
}

#[test]
fn a_newer_format_is_refused_and_left_as_it_is() {
    for (name, args) in USES {
        let home = home_of("0.1.0");
        rusqlite::Connection::open(home.path(name)).unwrap().pragma_update(None, "user_version", 999).unwrap();
        let before = std::fs::read(home.path(name)).unwrap();
        let failure = home.run(args).failure();
        assert!(failure.contains(name) && failure.contains("newer copydesk"), "{failure}");
        assert!(std::fs::read(home.path(name)).unwrap() == before, "{name} was changed");
    }
    let home = Home::new();
    home.write("trace.jsonl", "{\"copydesk_trace\":999}\n");
    assert!(home.run(&["replay", "trace.jsonl", "--export", "page.html"]).failure().contains("newer copydesk"));
    home.write("wire/wire.json", "{\"format\":999}");
    assert!(home.run(&["brief", "--wire", "wire"]).failure().contains("newer than this copydesk"));
}

#[test]
fn a_recording_of_version_0_2_no_longer_borrows_a_price() {
    assert_eq!(home_of("0.2.0").run(&["audit", "--json", "proxy.jsonl"]).json()["cost"], Value::Null);
}
