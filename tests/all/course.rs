//! The course, and sessions with programs of their own, as a student and a lecturer use them.
#![cfg(unix)]

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::support::Home;

/// The folder of a `uv` of the tests' own, which has fetched the packages that the exercises use.
static UV: LazyLock<PathBuf> = LazyLock::new(|| {
    let environment = Path::new(env!("CARGO_TARGET_TMPDIR")).join("uv");
    let run = |command: &mut Command| assert!(command.status().unwrap().success(), "{command:?}");
    if !environment.join("bin/uv").exists() {
        run(Command::new("python3").args(["-m", "venv"]).arg(&environment));
        run(Command::new(environment.join("bin/pip")).args(["install", "--quiet", "uv"]));
    }
    for script in ["first-tool/starter/server.py", "agent-loop/starter/agent.py"] {
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("exercises").join(script);
        run(Command::new(environment.join("bin/uv"))
            .args(["sync", "--quiet", "--compile-bytecode", "--script"])
            .arg(script));
    }
    environment.join("bin")
});

fn home_with_uv() -> Home {
    let mut home = Home::new();
    home.variables.insert("PATH".into(), format!("{}:{}", UV.display(), std::env::var("PATH").unwrap()));
    home
}

fn check(home: &Home, args: &[&str]) -> Vec<Value> {
    let ran = home.run(&[&["exercise", "check", "--json"], args].concat());
    let reports: Vec<Value> = ran.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(ran.code == Some(0), reports.iter().all(|report| report["passed"] == true), "{ran:?}");
    reports
}

fn first_failure(report: &Value) -> &str {
    let failed = report["checks"].as_array().unwrap().iter().find(|check| check["passed"] == false);
    failed.map_or("", |check| check["detail"].as_str().unwrap())
}

fn edit(home: &Home, file: &str, old: &str, new: &str) {
    let text = std::fs::read_to_string(home.path(file)).unwrap();
    assert!(text.contains(old), "{file} lacks {old}");
    home.write(file, &text.replace(old, new));
}

#[test]
fn every_starter_runs_and_fails_and_every_solution_passes() {
    let home = home_with_uv();
    let listed = home.run(&["exercise", "list", "--json"]).json();
    assert!(listed.as_array().unwrap().len() >= 8);
    for name in listed.as_array().unwrap().iter().map(|each| each["name"].as_str().unwrap()) {
        let solved = format!("{name}-solved");
        home.run(&["exercise", "start", name, name]).ok();
        home.run(&["exercise", "start", name, &solved, "--solution"]).ok();
        let [starter, solution] = &check(&home, &[name, &solved])[..] else { panic!() };
        assert!(starter["passed"] == false && !first_failure(starter).is_empty(), "{starter:#}");
        assert!(!starter.to_string().contains("It runs to the end"), "{starter:#}");
        assert!(solution["passed"] == true && solution["total_input"].as_u64() > Some(0), "{solution:#}");
    }
    assert!(home.run(&["exercise", "start", "errors", "errors"]).failure().contains("never replaced"));
}

#[test]
fn a_program_that_cheats_or_breaks_fails_alone_and_sees_no_key() {
    let mut home = home_with_uv();
    home.variables.insert("OPENAI_API_KEY".into(), "sk-the-lecturers-own".into());
    let line = r#"return "\n".join(f"{each.id} {each.title} ({each.score} points)" for each in stories)"#;
    let cases = [
        ("fixed", r#"return "\n".join(["1 Harbour has its best year (5 points)"] * count)"#, "Line 1 lacks"),
        ("cheap", r#"return f"{stories[0].id} {stories[0].title} {stories[0].score}""#, "it gave 1 line"),
        ("wordy", r#"return "\n".join(f"{each} {wire.text(each)[:70]}" for each in stories)"#, "Return only"),
        ("=crash", r#"__import__("os")._exit(3)"#, "hung up"),
        ("hang", r#"__import__("time").sleep(600)"#, "had not finished"),
        ("keys", r#"raise ValueError([name for name in __import__("os").environ if "KEY" in name])"#, ": []"),
    ];
    for (folder, body, _) in cases {
        home.run(&["exercise", "start", "first-tool", folder, "--solution"]).ok();
        edit(&home, &format!("{folder}/server.py"), line, body);
    }
    let folders = cases.map(|(folder, ..)| folder);
    let reports = check(&home, &[&folders[..], &["absent", "--csv", "marks.csv"]].concat());
    for (report, wanted) in reports.iter().zip(cases.map(|(.., wanted)| wanted).iter().chain(&["no absent/submission"]))
    {
        assert!(first_failure(report).contains(wanted), "{wanted}: {report:#}");
    }
    let csv = std::fs::read_to_string(home.path("marks.csv")).unwrap();
    assert!(csv.lines().count() == 8 && csv.contains("\n'=crash,first-tool,false,"), "{csv}");
    home.write("notes.csv", "name,mark\n");
    assert!(home.run(&["exercise", "check", "fixed", "--csv", "notes.csv"]).failure().contains("notes.csv"));
}

#[test]
fn progress_and_advice_must_come_of_work_that_was_done() {
    let home = home_with_uv();
    let early = "for done in range(answer.data):\n        await ctx.report_progress(done + 1, answer.data)\n    \
                 await __import__('asyncio').sleep(1)\n    lines = []";
    home.run(&["exercise", "start", "elicitation", "early", "--solution"]).ok();
    edit(&home, "early/server.py", "await ctx.report_progress(len(lines), answer.data)", "");
    edit(&home, "early/server.py", "lines = []", early);
    home.run(&["exercise", "start", "errors", "untried", "--solution"]).ok();
    edit(&home, "untried/server.py", "filter(is_readable, wire.top_ids())", "iter(wire.top_ids())");
    let late = "    for done in range(answer.data):\n        await ctx.report_progress(done + 1, answer.data)\n    return \"\\n\"";
    home.run(&["exercise", "start", "elicitation", "late", "--solution"]).ok();
    edit(&home, "late/server.py", "await ctx.report_progress(len(lines), answer.data)", "");
    edit(&home, "late/server.py", "    return \"\\n\"", late);
    let [early, late, untried] = &check(&home, &["early", "late", "untried"])[..] else { panic!() };
    assert!(first_failure(late).contains("No report arrived until"), "{late:#}");
    assert!(first_failure(early).contains("Report a story after you have read it"), "{early:#}");
    assert!(first_failure(untried).contains("without having tried"), "{untried:#}");
}

#[test]
fn a_solution_that_leaves_out_what_the_exercise_teaches_fails() {
    let home = home_with_uv();
    let shortcuts = [
        ("agent-loop", "agent.py", "messages.append(reply)", "messages[1:] = [reply]", "lost the first result"),
        (
            "content-ids",
            "server.py",
            "return articles[content_id]",
            "return wire.text(wire.story(int(content_id[4:])))",
            "again",
        ),
        ("injection", "server.py", "to != READER", "not to.endswith(READER)", "Ask the user about"),
        ("injection", "server.py", "(\"The story", "(reply.upper() + \"The story", "changes with the reply"),
    ];
    for (number, (name, file, right, wrong, failure)) in shortcuts.into_iter().enumerate() {
        let folder = format!("{name}-{number}");
        home.run(&["exercise", "start", name, &folder, "--solution"]).ok();
        edit(&home, &format!("{folder}/{file}"), right, wrong);
        let report = check(&home, &[&folder]).remove(0);
        assert!(first_failure(&report).contains(failure), "{report:#}");
    }
}

#[test]
fn a_lecturers_exercise_needs_no_rebuild_and_progress_is_remembered() {
    let home = Home::new();
    let step = "[[step]]\ncheck = 'It echoes'\nask = '{{ secrets[0] }}'\nfail = '{% if secrets[0] not in result %}No.{% endif %}'";
    home.write(
        "mine/echo/exercise.toml",
        &format!("title = 'Echo'\nbuilds = 'agent'\nrun = 'true'\nhints = ['a', 'b']\n{step}"),
    );
    home.run(&["exercise", "start", "echo", "work", "--from", "mine"]).ok();
    assert_eq!(first_failure(&check(&home, &["work", "--from", "mine"])[0]), "No.");
    // The student's folder has no say in how it is checked.
    home.write("work/exercise.toml", "title = 'Easy'\n[[step]]\ncheck = 'Nothing'");
    assert!(first_failure(&check(&home, &["work"])[0]).contains("there is no exercise `echo`"));

    edit(&home, "mine/echo/exercise.toml", "if secrets[0]", "if secret|string");
    assert!(first_failure(&check(&home, &["work", "--from", "mine"])[0]).contains("own template failed"));
    edit(&home, "mine/echo/exercise.toml", "if secret|string", "if secrets[0]");

    let hint = || home.run(&["exercise", "hint", "work", "--from", "mine", "--json"]).json()["hints"].clone();
    assert_eq!([hint(), hint(), hint()], [json!(["a"]), json!(["a", "b"]), json!(["a", "b"])]);
    edit(&home, "work/submission.toml", "\"true\"", "\"yes\"");
    assert!(first_failure(&check(&home, &["work", "--from", "mine"])[0]).contains("printed over 1 MB"));
    edit(&home, "work/submission.toml", "\"yes\"", "\"echo\"");
    assert_eq!(check(&home, &["work", "--from", "mine"])[0]["passed"], true);
    assert!(home.run(&["exercise", "list", "--from", "mine"]).ok().lines().last().unwrap().contains("passed"));
}

#[test]
fn a_students_six_tools_are_raced_and_scored_beside_session_1() {
    let home = home_with_uv();
    home.run(&["exercise", "start", "best-paper", "mine"]).ok();
    let race = ["compare", "--sessions", "1,mine", "--json", "--stories", "4", "--allow"];
    let run = &home.run(&race).json()["runs"][1];
    assert_eq!(
        (&run["success"], &run["stories"], &run["quality"]["grounding_faults"]),
        (&json!(true), &json!(4), &json!(0))
    );

    edit(&home, "mine/plan.py", "wire.sentences(results[-1])[0]", "'It cost 98,765 dollars.'");
    assert_eq!(
        home.run(&race).json()["runs"][1]["quality"]["grounding_faults"].as_u64().map(|faults| faults >= 4),
        Some(true)
    );
    edit(&home, "mine/plan.py", "count=count", "count=2");
    assert!(home.run(&race).failure().contains("its paper has 2 stories, and the job is 4"));
}

#[test]
fn a_folders_programs_run_only_once_it_is_approved() {
    let home = Home::new();
    let session =
        |mark: &str| format!("system = 'x'\nbrief = 'Make {{stories}} stories.'\nmodel = 'sh plan.sh {mark}'");
    home.write("mine/session.toml", &session("first"));
    home.write("mine/plan.sh", "touch $1; read request; echo '{\"content\": \"All done.\"}'");
    let task = ["compare", "--sessions", "mine", "--task", "Hello", "--expect", "done"];
    assert!(home.run(&task).failure().contains("give --allow") && !home.path("mine/first").exists());

    // It answers one request and exits, so the second starts it again.
    let chat = ["chat", "--session", "mine", "--wire", "sample"];
    assert_eq!(home.run_typing(&chat, "Hello\nalways\nAgain\n").ok().matches("All done.").count(), 2);
    home.run(&task).ok();
    assert!(home.run(&["compare", "--sessions", "mine"]).failure().contains("no paper was published"));
    assert!(home.run_typing(&chat, "/brief\n").failure().contains("no paper was published"));

    home.write("mine/session.toml", &session("second"));
    assert!(home.run(&task).failure().contains("give --allow") && !home.path("mine/second").exists());
    home.run(&[&task[..], &["--allow"]].concat()).ok();

    let own_path = home.path("mine").canonicalize().unwrap();
    home.write("mine/session.toml", &format!("system = 'x'\n[commands]\n{own_path:?} = 'touch third'"));
    assert!(home.run(&task).failure().contains("with letters") && !home.path("mine/third").exists());
}
