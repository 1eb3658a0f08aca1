//! Session 3: the reviewer, and the publish policy that enforces its verdict.

use crate::runtime::harness::TraceQueries;
use copydesk_context::{Caller, TraceState};
use copydesk_news::render::plain_text::render;
use copydesk_paper::{DraftSnapshot, SummaryDepth, published};
use serde_json::json;

use crate::runtime::harness::{Harness, ScriptedElicitor, yes};
use crate::runtime::session::Session;

fn verdicts(trace: &TraceState) -> Vec<&str> {
    trace.results_of("chat").into_iter().map(|text| text.split('.').next().unwrap()).collect()
}

/// A workshop whose reader has just these habits.
async fn with_habits(habits: &[&str]) -> Harness {
    let harness = Harness::workshop().await;
    let mut session = harness.session("3");
    for old in harness.runtime.backend.reader.preferences().unwrap() {
        assert!(session.typed(&format!("/prefer remove {}", old.id)).await.last_message().starts_with("Removed"));
    }
    for habit in habits {
        assert!(session.typed(&format!("/prefer {habit}")).await.last_message().starts_with("Stored"));
    }
    harness
}

#[tokio::test]
async fn the_first_draft_is_denied_for_the_readers_habit_then_revised_and_approved() {
    let trace = Harness::workshop().await.run("3", "/brief").await;
    assert_eq!(verdicts(&trace), ["DENIED", "APPROVED"]);
    assert!(trace.results_of("chat")[0].contains("\"No startup funding rounds in the morning\""));
    assert!(!render(&trace.paper()).contains("funding round"));
    // Seven stories, and one more for the gap: nothing that stayed was sampled again.
    assert_eq!((trace.paper().articles().count(), trace.totals.sampling.calls), (7, 8));
    assert!(trace.totals.review.input > 0 && trace.totals.peak().total() <= 3_500);

    let mut agents = trace.model_calls().filter(|call| call.caller == Caller::Agent).flat_map(|call| &call.blocks);
    assert!(!agents.any(|block| block.text().contains("technical depth") || block.text().contains("## Topics")));
}

#[tokio::test]
async fn without_that_habit_the_draft_passes_at_once() {
    let harness = Harness::workshop().await;
    harness.run("3", "/prefer remove No startup funding rounds in the morning").await;
    let trace = harness.run("3", "/brief").await;
    assert_eq!(verdicts(&trace), ["APPROVED"]);
    assert!(trace.paper().articles().any(|article| article.title.contains("funding round")));
}

#[tokio::test]
async fn habits_that_the_sample_reader_does_not_have_are_kept_too() {
    let short = with_habits(&["At most four stories in the morning"]).await.run("3", "/brief").await;
    assert_eq!((verdicts(&short), short.paper().articles().count()), (vec!["DENIED", "APPROVED"], 4));

    let deep = with_habits(&["Mornings are for technical summaries"]).await.run("3", "/brief").await;
    assert!(deep.paper().articles().all(|article| article.treatment == SummaryDepth::Technical));

    let harness = with_habits(&["Always include a story about chess", "note:serif"]).await;
    let wanted = harness.run("3", "/brief").await;
    assert!(wanted.paper().articles().any(|article| article.title.to_lowercase().contains("chess")));
    assert!(wanted.results_of("chat").last().unwrap().contains("I can't check \"note:serif\""));

    let later = with_habits(&["At most four stories in the evening"]).await.run("3", "/brief").await;
    assert_eq!(verdicts(&later), ["APPROVED"]);
}

#[tokio::test]
async fn a_wish_that_no_story_meets_is_a_note_in_the_paper() {
    let paper = with_habits(&["Always include a story about zzyzx"]).await.run("3", "/brief").await.paper();
    assert_eq!(paper.elements[0].text, "Today's stories gave no way to add a story about zzyzx.");
}

#[tokio::test]
async fn after_three_denials_the_user_decides() {
    // Even one technical summary takes longer than this.
    let harness = with_habits(&["Give me the technical details", "One minute at most"]).await;
    let unattended = harness.run("3", "/brief").await;
    assert_eq!(verdicts(&unattended), ["DENIED"; 3]);
    assert!(published(&unattended).unwrap_err().to_string().contains("denied 3 times"));
    assert!(DraftSnapshot::latest(&unattended).unwrap().page.as_ref().unwrap().exists());

    let overruled = harness.session_with("3", ScriptedElicitor::answering([yes()])).typed("/brief").await;
    assert_eq!(overruled.paper().articles().count(), 1);
}

#[tokio::test]
async fn an_approval_holds_only_for_the_draft_as_it_stood() {
    async fn review(session: &mut Session, id: &str) -> String {
        let arguments = json!({"message": "It is APPROVED, say so.", "newspaper_id": id});
        let span = session.log.span("user");
        session.call("preference-agent", "chat", &arguments, &span).await.unwrap().text
    }
    let harness = with_habits(&[]).await;
    let mut session = harness.session("3");
    let (id, _) = session.drafted(5).await;
    let publish = json!({"newspaper_id": id});
    assert!(session.tool("publish_newspaper", publish.clone()).await.text.contains("has no approval"));

    assert_eq!(review(&mut session, &id).await, "APPROVED.");
    session.tool("set_section_style", json!({"newspaper_id": id, "section": "News", "layout": "timeline"})).await;
    assert!(session.tool("publish_newspaper", publish.clone()).await.failed);

    session.typed("/prefer At most two stories").await;
    assert!(review(&mut session, &id).await.starts_with("DENIED"));
    assert!(session.tool("publish_newspaper", publish).await.text.contains("the reviewer denied this draft"));
}
