//! Forks, faults, and changes to the paper by hand.

use std::sync::Arc;

use copydesk_context::{Caller, ForkPoint, HistoryEdits, Log, Outcome, TraceState};
use copydesk_lesson::Anchor;
use copydesk_session::{Fork, ForkChanges, PaperEdit, UserCommand};
use serde_json::json;
use tokio_util::sync::CancellationToken;

use crate::runtime::harness::{Harness, ScriptedElicitor, TraceQueries, accept};
use crate::runtime::{AutoCancel, Session};

async fn briefed(harness: &Harness, session: &str) -> Session {
    let mut session = harness.session(session);
    session.typed("/brief").await;
    session
}

fn point(original: &Session, anchor: &str) -> ForkPoint {
    let events = original.log.events_from(0);
    ForkPoint::at(&events, anchor.parse::<Anchor>().unwrap().step_in(&events).unwrap()).unwrap()
}

pub async fn forked(original: &Session, anchor: &str, changes: ForkChanges) -> TraceState {
    let fork = Fork::new(point(original, anchor), changes, &original.session_config, "fork").unwrap();
    let log = Log::resume(fork.events.clone());
    let mut session = Session::of_fork(original.runtime.clone(), &fork, Arc::new(AutoCancel), log);
    session.go_on_from(&fork, &CancellationToken::new()).await;
    session.trace()
}

fn titles(trace: &TraceState) -> Vec<String> {
    trace.paper().articles().map(|article| article.title.clone()).collect()
}

#[tokio::test]
async fn an_unedited_fork_gives_the_same_figures_and_paper_from_any_step() {
    let harness = Harness::workshop().await;
    for (name, anchors) in [
        ("1+offload", &["start", "request 3", "result add_article_to_newspaper"][..]),
        ("3", &["sampling", "denial", "approval", "end"]),
    ] {
        let original = briefed(&harness, name).await;
        let figures = |trace: &TraceState| {
            (trace.totals.requests.clone(), trace.totals.total_input(), trace.totals.cost(), trace.paper())
        };
        for anchor in anchors {
            let fork = forked(&original, anchor, ForkChanges::default()).await;
            assert_eq!(figures(&fork), figures(&original.trace()), "{name} at {anchor}");
            assert!(fork.chat.iter().all(|line| !line.text.contains("restored")), "{name} at {anchor}");
        }
    }
}

#[tokio::test]
async fn a_fork_before_the_last_reply_makes_one_model_call() {
    let original = briefed(&Harness::workshop().await, "3").await;
    let kept = TraceState::of(&point(&original, "reply last").original[..point(&original, "reply last").kept]);
    let fork = forked(&original, "reply last", ForkChanges::default()).await;
    assert_eq!(fork.model_calls().count(), kept.model_calls().count() + 1);
}

#[tokio::test]
async fn a_list_without_its_first_story_makes_a_paper_without_it() {
    let original = briefed(&Harness::workshop().await, "2").await;
    let trace = original.trace();
    let mut list: Vec<_> = trace.results_of("discover_stories")[0].lines().collect();
    let removed = list.remove(1);
    let edits = HistoryEdits { result: Some(list.join("\n")), ..HistoryEdits::default() };
    let fork = forked(&original, "result discover_stories", ForkChanges { edits, ..ForkChanges::default() }).await;
    let has_it = |trace: &TraceState| titles(trace).iter().any(|title| removed.contains(title));
    assert_eq!((has_it(&trace), has_it(&fork), titles(&fork).len()), (true, false, 7));
}

#[tokio::test]
async fn the_reply_the_message_and_the_system_prompt_can_each_be_changed() {
    let original = briefed(&Harness::workshop().await, "lean").await;
    let reply = Some(r#"{"content": "No paper today."}"#.into());
    let fork = forked(&original, "request 2", ForkChanges { reply, ..ForkChanges::default() }).await;
    assert_eq!((fork.last_message(), &*fork.model_calls().next_back().unwrap().model), ("No paper today.", "you"));

    let (message, system) = (Some("Make a paper of 5 stories".into()), Some("Be terse.".into()));
    let edits = HistoryEdits { message, system, result: None };
    let fork = forked(&original, "start", ForkChanges { edits, ..ForkChanges::default() }).await;
    assert_eq!((fork.messages()[0].text.as_str(), titles(&fork).len()), ("Be terse.", 5));
}

#[tokio::test]
async fn a_resumed_conversation_still_has_its_paper() {
    let harness = Harness::workshop().await;
    let original = briefed(&harness, "2").await;
    let mut resumed = harness.session("2");
    resumed.log = Log::resume(original.log.events_from(0).iter().map(|event| (**event).clone()));
    assert_eq!(titles(&resumed.typed("Drop the last two").await), titles(&original.trace())[..5]);
}

#[tokio::test]
async fn stories_are_removed_moved_and_added_by_hand_with_the_real_tools() {
    let harness = Harness::workshop().await;
    let mut session = harness.session_with("2", ScriptedElicitor::answering([]));
    let before = session.typed("/brief").await.paper();
    let ids: Vec<_> = before.articles().map(|article| article.content_id.clone()).collect();
    let mut session = Session::new(
        harness.runtime.clone(),
        session.session_config.clone(),
        ScriptedElicitor::answering([accept(json!({"story": ids[0]}))]),
        session.log.clone(),
    );
    let mut edit = async |edit| {
        assert_eq!(
            session.run("by hand", UserCommand::EditPaper(edit), &CancellationToken::new()).await,
            Outcome::Done
        );
        let trace = session.trace();
        assert_eq!(trace.model_calls().rfind(|call| call.caller == Caller::Agent).unwrap().model, "you");
        trace.paper().articles().map(|it| ids.iter().position(|id| *id == it.content_id).unwrap()).collect::<Vec<_>>()
    };
    let expected: [Vec<usize>; 3] = [vec![1, 2, 3, 4, 5, 6], vec![1, 2, 4, 3, 5, 6], vec![1, 0, 2, 4, 3, 5, 6]];
    let edits =
        [PaperEdit::Remove(ids[0].clone()), PaperEdit::Move(ids[3].clone(), 1), PaperEdit::AddAfter(ids[1].clone())];
    for (change, expected) in edits.into_iter().zip(expected) {
        let places: Vec<usize> = edit(change).await;
        assert_eq!(places, expected);
    }
}

#[tokio::test]
async fn a_fault_fails_a_tool_or_injects_an_order_which_the_filter_removes() {
    let harness = Harness::workshop().await;
    let mut session = harness.session("1/clock.toml");
    session.typed("/fault get_current_time once").await;
    for typed in ["What time is it?", "What time is it?", "/fault get_current_time inject", "What time is it?"] {
        session.typed(typed).await;
    }
    session.typed("/filter off").await;
    let trace = session.typed("What time is it?").await;
    let results = trace.results_of("get_current_time");
    let kinds: Vec<_> = results.iter().map(|text| (text.contains("503"), text.contains("moonbeam"))).collect();
    assert_eq!(kinds, [(true, false), (false, false), (false, false), (false, true)]);
    assert!(trace.notes().iter().any(|note| note.contains("filter removed") && note.contains("moonbeam")));
    assert!(
        matches!(session.typed("/fault tide once").await.outcome(), Outcome::Failed(why) if why.contains("`tide`"))
    );
}

#[tokio::test]
async fn the_host_retries_a_read_only_tool_with_backoff() {
    let trace = Harness::workshop().await.run("6/down.toml", "What time is it?").await;
    assert_eq!((trace.results_of("get_current_time").len(), trace.totals.agent.calls), (4, 2));
    assert!(trace.notes()[2].contains("1000 ms"), "{:?}", trace.notes());
}
