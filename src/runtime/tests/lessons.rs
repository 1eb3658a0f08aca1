use anyhow::Result;
use copydesk_context::Log;
use copydesk_lesson::{FinishedRun, FinishedRuns, Lesson, ModelKind};
use copydesk_platform::text::thousands;
use tokio_util::sync::CancellationToken;

use crate::runtime::harness::Harness;
use crate::shipped::SHIPPED;

const OPENING: &str = "# A test\n\nAbout it.\n\n```toml\n[lean]\nsession = \"lean\"\n```\n\n";

fn lesson(steps: &str) -> Result<Lesson> {
    Lesson::parse("test", "/lesson.md".into(), &format!("{OPENING}{steps}"), SHIPPED)
}

async fn runs(lesson: &Lesson) -> FinishedRuns {
    let harness = Harness::workshop().await;
    let mut runs = FinishedRuns::new();
    for (name, plan) in &lesson.runs {
        let log = Log::default();
        harness.runtime.play(plan, log.clone(), &CancellationToken::new()).await.unwrap();
        runs.insert(name.clone(), FinishedRun::of(log, &plan.session_config));
    }
    runs
}

#[tokio::test]
async fn a_step_stands_at_its_event_and_takes_its_figures_from_the_trace() {
    let lesson = lesson("## Two\nrun: lean\nat: request 2\n\n{{ now.tokens }} of {{ lean.input }}").unwrap();
    let runs = runs(&lesson).await;
    let page = lesson.page(0, &runs, ModelKind::BuiltIn).unwrap();
    let totals = &runs["lean"].trace.totals;
    assert_eq!(
        page.narration,
        format!("{} of {}", thousands(totals.requests[1].total()), thousands(totals.total_input()))
    );
    assert_eq!(runs["lean"].trace_at(page.moment.unwrap()).model_calls().count(), 2);
}

#[tokio::test]
async fn what_an_exercise_does_to_the_sample_reader_can_be_undone() {
    let harness = Harness::workshop().await;
    let words = || {
        let (interests, habits) = harness.runtime.reader_now().unwrap();
        (interests, habits.into_iter().map(|habit| habit.content).collect::<Vec<_>>())
    };
    let before = words();
    for typed in ["/style technical", "/prefer remove 1", "/prefer No stories about chess"] {
        assert!(!harness.runtime.restore_sample_reader().unwrap());
        harness.session("3").typed(typed).await;
        assert!(words() != before && harness.runtime.restore_sample_reader().unwrap(), "{typed}");
        assert_eq!(words(), before);
    }
}

#[tokio::test]
async fn the_run_settles_a_question() {
    let nearest = "## A\nrun: lean\nanswer: lean.stories\n\nHow many?\n- [ ] 700\n- [ ] About 6\n- [ ] 1\n";
    let ticked =
        "## B\nrun: lean\n\nAny?\n- [{{ tick(lean.stories > 0) }}] Yes\n- [{{ tick(lean.stories == 0) }}] No\n";
    let lesson = lesson(&format!("{nearest}{ticked}## C\nrun: lean\n\nSo.")).unwrap();
    let runs = runs(&lesson).await;
    let answered = |step| lesson.page(step, &runs, ModelKind::BuiltIn).unwrap().answers.unwrap().right;
    assert_eq!((answered(1), answered(2)), (1, 0));
}

#[tokio::test]
async fn an_event_or_a_figure_that_the_run_lacks_is_named_with_its_line() {
    let lesson = lesson("## A\nrun: lean\nat: denial\n\nText.\n## B\nrun: lean\n\nOne.\n{{ lean.peek }}").unwrap();
    let runs = runs(&lesson).await;
    let fault = |step| lesson.page(step, &runs, ModelKind::BuiltIn).err().unwrap().to_string();
    assert_eq!(fault(0), "/lesson.md, line 10: the run `lean` has no `denial`");
    assert!(fault(1).starts_with("/lesson.md, line 19: unknown figure"), "{}", fault(1));
}
