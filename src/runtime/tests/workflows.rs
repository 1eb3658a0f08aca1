use crate::runtime::harness::TraceQueries;
use copydesk_paper::{Edition, EditionKind, ElementKind, Layout, Placement, SummaryDepth, published};
use std::sync::Arc;

use copydesk_context::{Caller, ElicitationResult, Log, Outcome, Role, TraceState, trace_file};
use copydesk_mcp::ProtocolRevision;
use copydesk_news::sources::HnList;

use crate::runtime::harness::{Harness, ScriptedElicitor, yes};

fn titles(paper: &Edition) -> Vec<String> {
    paper.articles().map(|article| article.title.clone()).collect()
}

fn last_context(trace: &TraceState) -> String {
    let last = trace.model_calls().rfind(|call| call.caller == Caller::Agent).unwrap();
    last.blocks.iter().map(|block| block.text()).collect()
}

#[tokio::test]
async fn session_1_holds_every_article_whole_and_once_and_session_2_holds_none() {
    let harness = Harness::workshop().await;
    let basic = harness.run("1", "/brief").await;
    let smart = harness.run("2", "/brief").await;
    let full = last_context(&basic);
    let lean = last_context(&smart);
    let wire = &harness.runtime.backend.wire;
    for listing in wire.hn(HnList::Top, 20).await.unwrap().0 {
        let page = wire.page(&listing.url).await.unwrap();
        assert_eq!(full.matches(page.markdown.trim()).count(), 1, "{}", listing.title);
        assert!(!lean.contains(&page.text[..page.text.floor_char_boundary(80)]));
    }
    assert_eq!((titles(&basic.paper()).len(), titles(&smart.paper()).len()), (7, 7));
    assert_eq!((basic.totals.sampling.calls, smart.totals.sampling.calls), (0, 7));
    assert!(smart.totals.peak().total() <= 3_500 && smart.totals.total_input() * 3 < basic.totals.total_input());
}

#[tokio::test]
async fn a_brief_is_the_same_in_both_protocol_revisions() {
    let harness = Harness::workshop().await;
    let mut runs = Vec::new();
    for revision in [ProtocolRevision::Handshake, ProtocolRevision::Stateless] {
        let mut session = harness.session("3");
        Arc::make_mut(&mut session.session_config).protocol = Some(revision);
        let trace = session.typed("/brief").await;
        let asked_by_result = trace_file::to_text(&session.log.events_from(0)).contains("input_required");
        assert_eq!(asked_by_result, revision == ProtocolRevision::Stateless);
        runs.push((trace.paper(), trace.totals.total_input()));
    }
    assert_eq!(runs[0], runs[1]);
}

#[tokio::test]
async fn other_interests_give_another_paper_under_every_session() {
    let harness = Harness::workshop().await;
    let mut session = harness.session_with("1", ScriptedElicitor::answering([yes(), yes()]));
    session
        .typed("/interests remove AI agents, programming languages, space exploration, clean energy, computer security")
        .await;
    session.typed("/interests add ducks").await;
    assert_eq!(session.typed("/interests").await.last_message().lines().next(), Some("Topics: ducks  "));
    for session in ["1", "2", "3"] {
        let paper = harness.run(session, "/brief").await.paper();
        assert!(titles(&paper)[0].to_lowercase().contains("duck"), "session {session}: {:?}", titles(&paper));
    }
}

#[tokio::test]
async fn a_declined_or_cancelled_change_of_interests_changes_nothing() {
    let harness = Harness::workshop().await;
    let before = harness.runtime.backend.reader.interests().unwrap();
    let mut session =
        harness.session_with("2", ScriptedElicitor::answering([ElicitationResult::Decline, ElicitationResult::Cancel]));
    for line in ["add golf to my interests", "remove clean energy from my interests"] {
        assert_eq!(session.typed(line).await.last_message(), "Not confirmed, so nothing changed.");
    }
    assert_eq!(harness.runtime.backend.reader.interests().unwrap(), before);
}

#[tokio::test]
async fn a_changed_resource_is_appended_and_the_start_of_the_context_stays_as_it_was() {
    let harness = Harness::workshop().await;
    let mut session = harness.session_with("2", ScriptedElicitor::answering([yes()]));
    let before = session.typed("add golf to my interests").await.messages();
    let after = session.typed("what are my interests?").await.messages();
    assert_eq!(after[..before.len()], before);
    assert!(after[before.len()].role == Role::Resource && after[before.len()].text.contains("- golf"));
}

#[tokio::test]
async fn a_deep_dive_has_themes_each_with_an_editorial_and_a_resource_box() {
    let harness = Harness::workshop().await;
    for session in ["2", "3"] {
        let paper = harness.run(session, "/deep-dive").await.paper();
        let count = |kind| paper.elements.iter().filter(|element| element.kind == kind).count();
        assert!(
            paper.kind == EditionKind::DeepDive && (9..=12).contains(&titles(&paper).len()),
            "{:?}",
            titles(&paper)
        );
        assert!(count(ElementKind::Editorial) >= 3 && count(ElementKind::ResourceBox) == count(ElementKind::Editorial));
        assert_eq!(count(ElementKind::ThemeHighlight), 1);
        assert!(paper.articles().filter(|article| !article.related.is_empty()).count() >= 6);
    }
}

#[tokio::test]
async fn following_a_story_sets_what_is_new_against_what_was_printed() {
    let harness = Harness::workshop().await;
    let paper = harness.run("2", "/follow Petrel lander").await.paper();
    let sections: Vec<_> = paper.sections.iter().map(|section| (section.title.as_str(), section.layout)).collect();
    assert_eq!(sections, [("What Changed", Layout::Timeline), ("Deep Analysis", Layout::SingleColumn)]);
    let [new, old] = [0, 1].map(|index| &paper.sections[index].articles[0]);
    assert!(new.title.contains("Petrel") && old.title.contains("Petrel") && old.date < new.date);
    assert_eq!(paper.elements[0].title, "What to watch");

    let nothing = harness.run("2", "/follow zzyzx").await;
    assert!(nothing.last_message().starts_with("I found nothing new on \"zzyzx\"") && published(&nothing).is_err());
}

#[tokio::test]
async fn research_asks_builds_turns_and_publishes_when_told() {
    let harness = Harness::workshop().await;
    let mut asked = Vec::new();
    let mut session = harness.session("2");
    for line in ["/research", "compilers", "technical", "turn to tidal power"] {
        asked.push(session.typed(line).await.last_message().to_owned());
    }
    assert!(asked.iter().all(|question| question.ends_with('?')) && asked[1].contains("How deep"), "{asked:#?}");
    let paper = session.typed("publish").await.paper();
    assert_eq!(paper.sections.iter().map(|section| &section.title).collect::<Vec<_>>(), ["Compilers", "Tidal power"]);
    assert!(paper.articles().all(|article| article.treatment == SummaryDepth::Technical));
}

#[tokio::test]
async fn session_1s_other_prompts_run_by_name() {
    let harness = Harness::workshop().await;
    let quick = harness.run("1", "/create_quick_newspaper").await;
    assert_eq!((titles(&quick.paper()).len(), quick.results_of("fetch_article_content").len()), (3, 3));
    let paper = harness.run("1", "/create_comprehensive_newspaper").await.paper();
    assert!(titles(&paper).len() == 10 && paper.sections.len() > 1);
    assert_eq!(paper.articles().filter(|article| article.placement == Placement::Lead).count(), 1);
}

#[tokio::test]
async fn the_summary_style_lengthens_the_next_paper() {
    let harness = Harness::workshop().await;
    let words =
        |paper: Edition| paper.articles().map(|article| article.summary.split_whitespace().count()).sum::<usize>();
    let before = [words(harness.run("1", "/brief 2").await.paper()), words(harness.run("2", "/brief 2").await.paper())];
    harness.run("2", "/style detailed").await;
    let after = [words(harness.run("1", "/brief 2").await.paper()), words(harness.run("2", "/brief 2").await.paper())];
    assert!(after[0] > 2 * before[0] && after[1] > 2 * before[1], "{before:?} {after:?}");
}

#[tokio::test]
async fn what_rules_cannot_do_is_said_and_a_mistyped_command_is_named() {
    let harness = Harness::workshop().await;
    assert!(harness.run("2", "Write a poem").await.last_message().contains("connect a real model"));
    assert!(harness.run("2", "search for lunar lander").await.last_message().contains("Petrel"));
    assert!(
        matches!(harness.run("2", "/breif").await.outcome(), Outcome::Failed(why) if why.starts_with("/breif is no command"))
    );
}

#[tokio::test]
async fn compacting_shrinks_the_context_and_a_recording_resumes_from_there() {
    let harness = Harness::workshop().await;
    let mut session = harness.session("1");
    let full = session.typed("/brief").await.totals.context.total();
    let compacted = session.typed("/compact").await.totals;
    assert!(compacted.context.total() < full / 20, "{compacted:?}");

    let path = harness.home.path().join("trace.jsonl");
    std::fs::write(&path, trace_file::to_text(&session.log.events_from(0))).unwrap();
    let mut resumed = harness.session("1");
    resumed.log = Log::resume(trace_file::read(&path).unwrap());
    assert_eq!(resumed.trace().totals.peak(), compacted.peak());
    let messages = resumed.typed("Hello").await.messages();
    assert!(messages[2].text.contains("Published") && messages.len() == 5, "{messages:#?}");
}
