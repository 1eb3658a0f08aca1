//! `teach`, from an empty folder.

use crate::support::Home;
use crate::terminal::Terminal;

const PAGE_DOWN: &str = "\x1b[6~";

#[test]
fn every_shipped_lesson_passes_its_check_with_the_embedding_model_and_without() {
    let mut home = Home::new();
    let by_keywords = home.run(&["teach", "--check"]).ok();
    assert_eq!(by_keywords.lines().filter(|line| line.starts_with("ok ")).count(), 8, "{by_keywords}");
    home.variables.remove("COPYDESK_EMBED");
    assert_eq!(home.run(&["teach", "--check"]).ok(), by_keywords);
}

#[test]
fn the_check_fails_on_an_anchor_that_never_fires_and_on_text_that_overflows() {
    let home = Home::new();
    let runs = "# Mine\n```toml\n[lean]\nsession = 'lean'\n```\n";
    let steps = format!("## Never\nrun: lean\nat: denial\n\nText.\n## Long\nrun: lean\n\n{}", "word ".repeat(120));
    home.write("mine.md", &format!("{runs}{steps}"));
    let stderr = home.run(&["teach", "--check", "mine.md"]).failure();
    assert!(stderr.contains("mine.md, line 6: the run `lean` has no `denial`"), "{stderr}");
    assert!(stderr.contains("mine.md, line 11: 80x24 has 6 rows for the narration, and this step needs 8"), "{stderr}");
}

#[test]
fn a_copied_session_races_the_shipped_one_and_is_never_overwritten() {
    let home = Home::new();
    home.run(&["teach", "lean", "--copy", "mine"]).ok();
    let runs = home.run(&["compare", "--sessions", "lean,./mine", "--json"]).json()["runs"].take();
    assert_eq!(runs[0]["total_input"], runs[1]["total_input"]);
    assert!(home.run(&["teach", "2", "--copy", "mine"]).failure().contains("already there"));
}

#[test]
fn a_lesson_opens_where_it_was_left() {
    let home = Home::new();
    let mut lesson = Terminal::open(&home, &["teach", "1"], (80, 24));
    lesson.wait_for("How this works");
    lesson.press(PAGE_DOWN);
    lesson.wait_for("I can't");
    lesson.press("\x03");
    assert!(lesson.child.wait().unwrap().success());

    assert!(home.run(&["teach", "--list"]).ok().contains("Tools (at step 2 of"));
    assert_eq!(home.run(&["teach"]).ok(), home.run(&["teach", "--list"]).ok());
    Terminal::open(&home, &["teach", "1"], (80, 24)).wait_for("A question with no tools");
}

#[test]
fn speaker_notes_are_printed_with_their_answers_and_follow_the_lesson_in_a_second_terminal() {
    let home = Home::new();
    let notes = home.run(&["teach", "1", "--notes"]).ok();
    assert!(notes.contains("The answer: The program around the model") && !notes.contains("{{"), "{notes}");

    let presenter = Terminal::open(&home, &["teach", "--presenter"], (100, 40));
    let mut lesson = Terminal::open(&home, &["teach", "1"], (80, 24));
    lesson.wait_for("How this works");
    presenter.wait_for("Next: A question with no tools");
    lesson.press(PAGE_DOWN);
    presenter.wait_for("Ask the room what else");
}
