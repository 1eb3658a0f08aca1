use anyhow::Result;
use copydesk_test_support::shipped;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::{FILE, Lesson, LessonProgress, ModelKind};

const OPENING: &str = "# A test\n\nAbout it.\n\n```toml\n[lean]\nsession = \"lean\"\n```\n\n";

fn lesson(steps: &str) -> Result<Lesson> {
    Lesson::parse("test", "/lesson.md".into(), &format!("{OPENING}{steps}"), shipped())
}

#[test]
fn every_shipped_lesson_has_notes_questions_and_an_exercise() {
    assert_eq!(Lesson::shipped_names(shipped()), ["1", "2", "3", "4", "5", "6", "assistant", "chain"]);
    for lesson in Lesson::shipped(shipped()).unwrap() {
        assert!(lesson.steps.iter().filter(|step| step.is_question()).count() >= 2, "{}", lesson.id);
        assert!(lesson.steps.iter().any(|step| !step.notes.is_empty()), "{}", lesson.id);
        assert_eq!(lesson.steps.last().unwrap().title, "Exercise");
    }
}

#[test]
fn rules_never_stand_in_for_a_model() {
    for lesson in Lesson::shipped(shipped()).unwrap() {
        let mut needed = (0..lesson.steps.len()).flat_map(|step| lesson.needs(step, ModelKind::BuiltIn));
        assert_eq!(needed.find(|run| lesson.runs[*run].needs_model && lesson.runs[*run].recording.is_none()), None);
    }
}

/// A slide's Rust opens with its file's path. It may break lines anew, and `…` stands for what it leaves out.
#[test]
fn each_numbered_lesson_quotes_the_source_as_it_is_now() {
    let bare = |code: &str| code.split_whitespace().collect::<String>().replace(",)", ")").replace(",}", "}");
    let repository = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    for lesson in Lesson::shipped(shipped()).unwrap().iter().filter(|lesson| lesson.id.parse::<u8>().is_ok()) {
        let slides = lesson.steps.iter().filter_map(|step| step.slide.text.split_once("```rust\n// "));
        let quotes: Vec<_> = slides.filter_map(|(_, rest)| rest.split_once("```")?.0.split_once('\n')).collect();
        assert!(!quotes.is_empty(), "lesson {} shows no source", lesson.id);
        for (file, quote) in quotes {
            let source = bare(&std::fs::read_to_string(repository.join(file)).unwrap());
            let mut rest = source.as_str();
            for piece in quote.split('…').map(bare) {
                let found = rest.split_once(&piece);
                rest = found.unwrap_or_else(|| panic!("lesson {} quotes {file}, which lacks `{piece}`", lesson.id)).1;
            }
        }
    }
}

#[test]
fn a_mistake_is_refused_with_its_line() {
    let cases = [
        ("## A\nrun: fat\n\nText.", "line 11: no run is called `fat`"),
        ("## A\nrun: lean\nat: lunch\n\nText.", "line 12: `lunch` is no event"),
        ("## A\nrun: lean\nshow: off\n\nText.", "line 12: can't show `off`"),
        ("## A\nruns: lean\n\nText.", "line 11: `runs` is no setting"),
        ("## A\nrun: lean\n\nText.\n### Note\n", "line 14: the parts of a `## Step`"),
        ("## A\nrun: lean\n", "line 10: this step has no narration"),
        ("## A\n\nText.", "line 10: this step shows nothing"),
        ("## A\nrun: lean\n\nText.\n{{ lean.peak", "line 14: syntax error"),
    ];
    for (steps, cause) in cases {
        let error = lesson(steps).err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_lesson_reads_the_same_however_it_was_typed_and_saved() {
    let folder = tempfile::tempdir().unwrap();
    let text = "\u{feff}# A test\n\n```toml\n[Mine]\nSession = 2\nTyped = 'Hello'\nNeeds_Model = 'False'\n```\n\n\
        ## A\n\nRun: Mine\nAt: Request 2\n\nText.\n";
    for ending in ["\n", "\r\n", "\r"] {
        std::fs::write(folder.path().join(FILE), text.replace('\n', ending)).unwrap();
        let read = Lesson::load(folder.path().to_str().unwrap(), shipped()).unwrap();
        let step = &read.steps[0];
        assert_eq!((&*read.title, &*step.runs[0], &*step.narration.text), ("A test", "mine", "\nText."));
        assert_eq!(step.anchor, "request 2".parse().unwrap());
        let run = &read.runs["mine"];
        assert_eq!((&*run.session_config.id, &*run.typed[0], run.needs_model, run.line), ("2", "Hello", false, 5));
    }
}

#[test]
fn progress_follows_a_step_that_moves_and_refuses_a_newer_file() {
    let folder = tempfile::tempdir().unwrap();
    let step = |title: &str| format!("## {title}\nrun: lean\n\nText.\n");
    let before = ["A", "B", "C"].map(step).concat();
    let after = ["New", "A", "B", "C"].map(step).concat();
    LessonProgress::remember(folder.path(), &lesson(&before).unwrap(), 1).unwrap();
    assert_eq!(LessonProgress::read(folder.path()).unwrap().step_in(&lesson(&after).unwrap()), 2);

    std::fs::write(folder.path().join("lessons.json"), r#"{"format": 2}"#).unwrap();
    let error = LessonProgress::remember(folder.path(), &lesson(&before).unwrap(), 0).unwrap_err();
    assert!(error.to_string().contains("newer copydesk"));
    assert_eq!(std::fs::read_to_string(folder.path().join("lessons.json")).unwrap(), r#"{"format": 2}"#);
}

const LINES: [&str; 16] = [
    "# T",
    "## É",
    "##",
    "### Slide",
    "### Notes",
    "run: lean",
    "at: result x 0",
    "at: 7",
    "show: frame",
    "answer: (",
    "```",
    "```toml",
    "{% if",
    "{{ lean.peak }}",
    "- [x] é",
    "",
];

proptest! {
    #![proptest_config(ProptestConfig { cases: 200, rng_seed: RngSeed::Fixed(5), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_is_a_lesson_or_an_error_with_a_line(lines in prop::collection::vec(prop::sample::select(&LINES[..]), 0..12)) {
        for text in [lines.join("\n"), format!("{OPENING}{}", lines.join("\n"))] {
            match Lesson::parse("test", "/lesson.md".into(), &text, shipped()) {
                Ok(lesson) => prop_assert!(!lesson.steps.is_empty()),
                Err(error) => prop_assert!(error.to_string().starts_with("/lesson.md, line "), "{error}"),
            }
        }
    }
}
