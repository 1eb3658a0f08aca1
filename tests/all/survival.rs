//! Kills, full disks and several processes on one home. Nothing that was reported as done is lost, and the next
//! start works.

use std::io::{BufRead, BufReader, Write};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::support::Home;
use crate::terminal::Terminal;

const BRIEF: [&str; 5] = ["brief", "--json", "--again", "--stories", "1"];

fn home_with_stories(stories: usize) -> Home {
    let home = Home::new();
    home.list(&home.sample_items(stories));
    home
}

/// Shares from 0 to 1, the same on every run. Steps of the golden ratio leave no large gap.
fn moments(count: u32) -> impl Iterator<Item = f64> {
    (1..=count).map(|step| (f64::from(step) * 0.618_034).fract())
}

/// The published papers, oldest first, once the archive is checked and each paper's page whole.
fn papers(home: &Home) -> Vec<String> {
    let db = rusqlite::Connection::open(home.path("archive.db")).unwrap();
    assert_eq!(db.query_row("PRAGMA integrity_check", [], |row| row.get::<_, String>(0)).unwrap(), "ok");
    let mut query = db.prepare("SELECT id FROM editions WHERE published NOT NULL ORDER BY published").unwrap();
    let ids: Vec<String> = query.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect();
    for id in &ids {
        assert!(std::fs::read_to_string(home.path(&format!("papers/{id}.html"))).unwrap().contains("</html>"), "{id}");
    }
    ids
}

/// The reader's interests and preferences, as the next start lists them.
fn remembered(home: &Home) -> String {
    home.run_typing(&["chat"], "/interests\n/prefer\n").ok()
}

#[test]
fn a_brief_killed_at_any_moment_loses_no_paper() {
    let home = home_with_stories(14);
    let began = Instant::now();
    home.run(&BRIEF).ok();
    let whole = began.elapsed();
    let mut kept = papers(&home);
    for moment in moments(10) {
        let mut brief = home.command(&BRIEF).spawn().unwrap();
        std::thread::sleep(whole.mul_f64(moment));
        brief.kill().unwrap();
        let printed = serde_json::from_slice::<Value>(&brief.wait_with_output().unwrap().stdout);
        let now = papers(&home);
        assert!(now.starts_with(&kept), "killed at {moment}: {kept:?} became {now:?}");
        assert!(printed.iter().all(|paper| paper["id"] == *now.last().unwrap()));
        kept = now;
    }
    let paper = home.run(&BRIEF).json();
    assert_eq!(papers(&home), [kept, vec![paper["id"].as_str().unwrap().into()]].concat());
    let title = &paper["stories"][0]["title"];
    assert_eq!(&home.run(&["search", "--json", title.as_str().unwrap()]).json()[0]["title"], title);
}

#[test]
fn a_first_start_killed_at_any_moment_leaves_a_home_that_works() {
    for moment in moments(12) {
        let home = Home::new();
        let mut first = home.command(&["discover"]).spawn().unwrap();
        while !home.path("archive.db").exists() && first.try_wait().unwrap().is_none() {
            std::thread::sleep(Duration::from_millis(1));
        }
        std::thread::sleep(Duration::from_millis(40).mul_f64(moment));
        first.kill().unwrap();
        first.wait().unwrap();
        home.list(&[json!({"title": "Ask: tides", "text": "Which almanac do you trust?"})]);
        let found = home.run(&["discover"]);
        assert!(found.stdout.contains("Ask: tides") && !found.stderr.contains("Missing"), "{found:?}");
    }
}

#[test]
fn a_change_that_was_confirmed_outlives_a_kill() {
    let home = Home::new();
    let mut confirmed = Vec::new();
    home.write("interests.md", "# Interests\n\n## Topics\n- tides\n\n## Notes\n- written by hand\n");
    for (round, moment) in moments(8).enumerate() {
        let mut chat = home.command(&["chat"]).spawn().unwrap();
        let change = |step| format!("/interests add item{round}x{step}a\nyes\n/prefer no item{round}x{step}b\n");
        chat.stdin.take().unwrap().write_all((0..50).map(change).collect::<String>().as_bytes()).unwrap();
        let mut lines = BufReader::new(chat.stdout.take().unwrap()).lines().map(Result::unwrap);
        let first: Vec<_> = lines.by_ref().take(2).collect();
        std::thread::sleep(Duration::from_millis(60).mul_f64(moment));
        chat.kill().unwrap();
        chat.wait().unwrap();
        let item = |line: String| Some(line.split([' ', '.']).find(|word| word.starts_with("item"))?.to_owned());
        confirmed.extend(first.into_iter().chain(lines).filter_map(item));
    }
    let remembered = remembered(&home);
    assert!(confirmed.len() >= 16 && remembered.contains("tides") && remembered.contains("written by hand"));
    confirmed.iter().for_each(|item| assert!(remembered.contains(item), "{item} is not in {remembered}"));
}

#[cfg(unix)]
#[test]
fn on_a_full_disk_a_command_works_or_names_the_file_and_nothing_is_lost() {
    let home = home_with_stories(8);
    home.run(&BRIEF).ok();
    home.run_typing(&["chat"], "/interests add tides\nyes\n/prefer no golf\n").ok();
    let mut kept = papers(&home);
    let mut refusals = 0;
    for blocks in [0, 16, 64, 128, 256] {
        // With the signal ignored, a write past the limit fails as it would on a full disk.
        let limit = format!("trap '' XFSZ; ulimit -f {blocks}");
        let add =
            ["mcp", "call", "--yes", "smart", "add_interests", &json!({"topics": [blocks.to_string()]}).to_string()];
        for args in [&BRIEF[..], &add, &["search", "flaw"]] {
            let ran = home.run_after(&limit, args);
            if ran.code != Some(0) {
                let failure = ran.failure();
                assert!(failure.contains(home.folder.path().to_str().unwrap()), "{blocks}, {args:?}: {failure}");
                refusals += 1;
            }
        }
        assert!(papers(&home).starts_with(&kept));
        kept = papers(&home);
    }
    home.run(&BRIEF).ok();
    assert!(refusals >= 3 && papers(&home).len() == kept.len() + 1);
    let remembered = remembered(&home);
    assert!(remembered.contains("tides") && remembered.contains("no golf"), "{remembered}");
}

#[test]
fn the_app_two_briefs_and_a_server_share_a_new_home_and_make_one_paper() {
    let home = home_with_stories(6);
    home.write("config.toml", "daily = true\nstories = 2");
    let mut server = home.command(&["serve", "preference-tools"]).spawn().unwrap();
    let briefs = [(); 2].map(|()| home.command(&["brief", "--json"]).spawn().unwrap());
    let mut app = Terminal::open(&home, &[], (120, 40));

    let mut requests = server.stdin.take().unwrap();
    let mut replies = BufReader::new(server.stdout.take().unwrap()).lines();
    let mut ask = |id: u32, method: &str, params: Value| {
        writeln!(requests, "{}", json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})).unwrap();
        replies.next().unwrap().unwrap()
    };
    let client = json!({"name": "test", "version": "1"});
    ask(0, "initialize", json!({"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}));
    for id in 1..=20 {
        let store = json!({"name": "store_preference", "arguments": {"content": format!("no served{id}x")}});
        let reply = ask(id, "tools/call", store);
        assert!(reply.contains("Stored"), "{reply}");
    }

    let printed = briefs.map(|brief| crate::support::Ran::from(brief.wait_with_output().unwrap()).json());
    app.wait_for("2 stories");
    app.press("/prefer no typed1x\r");
    app.wait_for("Decline");
    app.press("y");
    app.wait_for("Your rules");
    drop(requests);
    assert!(server.wait().unwrap().success());

    assert_eq!(printed[0]["id"], printed[1]["id"]);
    assert_eq!(papers(&home), [printed[0]["id"].as_str().unwrap()]);
    let remembered = remembered(&home);
    assert!(remembered.contains("typed1x") && remembered.matches("no served").count() == 20, "{remembered}");
}

/// A home whose commands make their temporary files in its `tmp`.
fn home_with_tmp() -> Home {
    let mut home = Home::new();
    std::fs::create_dir(home.path("tmp")).unwrap();
    home.variables.extend(["TMPDIR", "TMP"].map(|name| (name.into(), home.path("tmp").display().to_string())));
    home
}

fn temporary_files(home: &Home) -> usize {
    std::fs::read_dir(home.path("tmp")).unwrap().count()
}

#[test]
fn an_exit_leaves_no_temporary_store() {
    let home = home_with_tmp();
    for command in ["compare --stories 1 --sessions 3", "chat --wire sample", "serve calendar --wire sample"] {
        home.run(&command.split(' ').collect::<Vec<_>>()).ok();
        assert_eq!(temporary_files(&home), 0, "{command}");
    }
    let mut app = Terminal::open(&home, &[], (80, 24));
    app.wait_for("Type /brief");
    app.press("/brief\r");
    app.wait_for("> /brief");
    assert_eq!(temporary_files(&home), 1);
    app.press("/quit\r");
    assert!(app.child.wait().unwrap().success());
    assert_eq!(temporary_files(&home), 0);
}

#[cfg(unix)]
#[test]
fn ctrl_c_during_the_models_download_leaves_no_temporary_store() {
    let mut home = home_with_tmp();
    let silent_hub = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    home.variables.remove("COPYDESK_EMBED");
    home.variables.insert("COPYDESK_EMBED_DIR".into(), home.path("model").display().to_string());
    home.variables.insert("COPYDESK_EMBED_URL".into(), format!("http://{}", silent_hub.local_addr().unwrap()));
    let mut compare = home.command(&["compare"]).spawn().unwrap();
    let mut remarks = BufReader::new(compare.stderr.take().unwrap()).lines();
    assert!(remarks.any(|line| line.unwrap().contains("Downloading")));
    assert_eq!(temporary_files(&home), 1);
    let kill = std::process::Command::new("sh").args(["-c", "kill -INT $0", &compare.id().to_string()]).status();
    assert!(kill.unwrap().success());
    assert_eq!(compare.wait().unwrap().code(), Some(130));
    assert_eq!(temporary_files(&home), 0);
}
