use std::sync::Arc;

use crate::desk::testing::{Bench, Scripted, yes};
use crate::mcp::Era;
use crate::trace::{Log, Outcome, Purpose, Scene, file};
use crate::types::{Answer, Edition, ElementKind, Kind, Layout, Placement, Role, Treatment};

fn titles(paper: &Edition) -> Vec<String> {
    paper.articles().map(|article| article.title.clone()).collect()
}

fn last_context(scene: &Scene) -> String {
    let last = scene.model_calls().rfind(|call| call.purpose == Purpose::Agent).unwrap();
    last.blocks.iter().map(|block| block.text()).collect()
}

#[tokio::test]
async fn session_1_holds_every_article_whole_and_once_and_session_2_holds_none() {
    let bench = Bench::workshop().await;
    let (basic, smart) = (bench.run("1", "/brief").await, bench.run("2", "/brief").await);
    let (full, lean, wire) = (last_context(&basic), last_context(&smart), &bench.sitting.room.wire);
    for listing in wire.hn(crate::news::HnList::Top, 20).await.unwrap().0 {
        let page = wire.page(&listing.url).await.unwrap();
        assert_eq!(full.matches(page.markdown.trim()).count(), 1, "{}", listing.title);
        assert!(!lean.contains(&page.text[..page.text.floor_char_boundary(80)]));
    }
    assert_eq!((titles(&basic.paper()).len(), titles(&smart.paper()).len()), (7, 7));
    assert_eq!((basic.ledger.sampling.calls, smart.ledger.sampling.calls), (0, 7));
    assert!(smart.ledger.peak().total() <= 3_500 && smart.ledger.total_input() * 3 < basic.ledger.total_input());
}

#[tokio::test]
async fn a_brief_is_the_same_in_both_protocol_eras() {
    let (bench, mut runs) = (Bench::workshop().await, Vec::new());
    for era in [Era::Handshake, Era::Stateless] {
        let mut desk = bench.desk("3");
        Arc::make_mut(&mut desk.profile).protocol = Some(era);
        let scene = desk.typed("/brief").await;
        let asked_by_result = file::to_text(&desk.log.events_from(0)).contains("input_required");
        assert_eq!(asked_by_result, era == Era::Stateless);
        runs.push((scene.paper(), scene.ledger.total_input()));
    }
    assert_eq!(runs[0], runs[1]);
}

#[tokio::test]
async fn other_interests_give_another_paper_under_every_session() {
    let bench = Bench::workshop().await;
    let mut desk = bench.desk_with("1", Scripted::answering([yes(), yes()]));
    desk.typed(
        "/interests remove AI agents, programming languages, space exploration, clean energy, computer security",
    )
    .await;
    desk.typed("/interests add ducks").await;
    assert_eq!(desk.typed("/interests").await.last_words().lines().next(), Some("Topics: ducks  "));
    for session in ["1", "2", "3"] {
        let paper = bench.run(session, "/brief").await.paper();
        assert!(titles(&paper)[0].to_lowercase().contains("duck"), "session {session}: {:?}", titles(&paper));
    }
}

#[tokio::test]
async fn a_declined_or_cancelled_change_of_interests_changes_nothing() {
    let bench = Bench::workshop().await;
    let before = bench.sitting.room.reader.interests().unwrap();
    let mut desk = bench.desk_with("2", Scripted::answering([Answer::Decline, Answer::Cancel]));
    for line in ["add golf to my interests", "remove clean energy from my interests"] {
        assert_eq!(desk.typed(line).await.last_words(), "Not confirmed, so nothing changed.");
    }
    assert_eq!(bench.sitting.room.reader.interests().unwrap(), before);
}

#[tokio::test]
async fn a_changed_resource_is_appended_and_the_start_of_the_context_stays_as_it_was() {
    let bench = Bench::workshop().await;
    let mut desk = bench.desk_with("2", Scripted::answering([yes()]));
    let before = desk.typed("add golf to my interests").await.messages();
    let after = desk.typed("what are my interests?").await.messages();
    assert_eq!(after[..before.len()], before);
    assert!(after[before.len()].role == Role::Resource && after[before.len()].text.contains("- golf"));
}

#[tokio::test]
async fn a_deep_dive_has_themes_each_with_an_editorial_and_a_resource_box() {
    let bench = Bench::workshop().await;
    for session in ["2", "3"] {
        let paper = bench.run(session, "/deep-dive").await.paper();
        let count = |kind| paper.elements.iter().filter(|element| element.kind == kind).count();
        assert!(paper.kind == Kind::DeepDive && (9..=12).contains(&titles(&paper).len()), "{:?}", titles(&paper));
        assert!(count(ElementKind::Editorial) >= 3 && count(ElementKind::ResourceBox) == count(ElementKind::Editorial));
        assert_eq!(count(ElementKind::ThemeHighlight), 1);
        assert!(paper.articles().filter(|article| !article.related.is_empty()).count() >= 6);
    }
}

#[tokio::test]
async fn following_a_story_sets_what_is_new_against_what_was_printed() {
    let bench = Bench::workshop().await;
    let paper = bench.run("2", "/follow Petrel lander").await.paper();
    let sections: Vec<_> = paper.sections.iter().map(|section| (section.title.as_str(), section.layout)).collect();
    assert_eq!(sections, [("What Changed", Layout::Timeline), ("Deep Analysis", Layout::SingleColumn)]);
    let [new, old] = [0, 1].map(|index| &paper.sections[index].articles[0]);
    assert!(new.title.contains("Petrel") && old.title.contains("Petrel") && old.date < new.date);
    assert_eq!(paper.elements[0].title, "What to watch");

    let nothing = bench.run("2", "/follow zzyzx").await;
    assert!(
        nothing.last_words().starts_with("I found nothing new on \"zzyzx\"")
            && crate::desk::published(&nothing).is_err()
    );
}

#[tokio::test]
async fn research_asks_builds_turns_and_publishes_when_told() {
    let (bench, mut asked) = (Bench::workshop().await, Vec::new());
    let mut desk = bench.desk("2");
    for line in ["/research", "compilers", "technical", "turn to tidal power"] {
        asked.push(desk.typed(line).await.last_words().to_owned());
    }
    assert!(asked.iter().all(|question| question.ends_with('?')) && asked[1].contains("How deep"), "{asked:#?}");
    let paper = desk.typed("publish").await.paper();
    assert_eq!(paper.sections.iter().map(|section| &section.title).collect::<Vec<_>>(), ["Compilers", "Tidal power"]);
    assert!(paper.articles().all(|article| article.treatment == Treatment::Technical));
}

#[tokio::test]
async fn session_1s_other_prompts_run_by_name() {
    let bench = Bench::workshop().await;
    let quick = bench.run("1", "/create_quick_newspaper").await;
    assert_eq!((titles(&quick.paper()).len(), quick.results_of("fetch_article_content").len()), (3, 3));
    let paper = bench.run("1", "/create_comprehensive_newspaper").await.paper();
    assert!(titles(&paper).len() == 10 && paper.sections.len() > 1);
    assert_eq!(paper.articles().filter(|article| article.placement == Placement::Lead).count(), 1);
}

#[tokio::test]
async fn the_summary_style_lengthens_the_next_paper() {
    let bench = Bench::workshop().await;
    let words =
        |paper: Edition| paper.articles().map(|article| article.summary.split_whitespace().count()).sum::<usize>();
    let before = [words(bench.run("1", "/brief 2").await.paper()), words(bench.run("2", "/brief 2").await.paper())];
    bench.run("2", "/style detailed").await;
    let after = [words(bench.run("1", "/brief 2").await.paper()), words(bench.run("2", "/brief 2").await.paper())];
    assert!(after[0] > 2 * before[0] && after[1] > 2 * before[1], "{before:?} {after:?}");
}

#[tokio::test]
async fn what_rules_cannot_do_is_said_and_a_mistyped_command_is_named() {
    let bench = Bench::workshop().await;
    assert!(bench.run("2", "Write a poem").await.last_words().contains("connect a real model"));
    assert!(bench.run("2", "search for lunar lander").await.last_words().contains("Petrel"));
    assert!(
        matches!(bench.run("2", "/breif").await.outcome(), Outcome::Failed(why) if why.starts_with("/breif is no command"))
    );
}

#[tokio::test]
async fn compacting_shrinks_the_context_and_a_recording_resumes_from_there() {
    let bench = Bench::workshop().await;
    let mut desk = bench.desk("1");
    let full = desk.typed("/brief").await.ledger.context.total();
    let compacted = desk.typed("/compact").await.ledger;
    assert!(compacted.context.total() < full / 20 && compacted.compacted > full * 9 / 10, "{compacted:?}");

    let path = bench.home.path().join("trace.jsonl");
    file::write(&path, &desk.log.events_from(0)).unwrap();
    let mut resumed = bench.desk("1");
    resumed.log = Log::resume(file::read(&path).unwrap());
    assert_eq!(resumed.scene().ledger.peak(), compacted.peak());
    let messages = resumed.typed("Hello").await.messages();
    assert!(messages[1].text.contains("Published") && messages.len() == 5, "{messages:#?}");
}
