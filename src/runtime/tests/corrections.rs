//! A model that needs correcting, as the main agent and as the reviewer.

use copydesk_context::{Caller, Outcome};
use copydesk_test_support::provider::{FakeProvider, FakeReply};
use serde_json::json;

use super::models::{failure, under};
use crate::runtime::harness::{Harness, TraceQueries};

/// The last message of each request.
fn last_messages(fake: &FakeProvider) -> Vec<String> {
    let last = |body: serde_json::Value| body["messages"].as_array().unwrap().last().unwrap()["content"].to_string();
    fake.requests().into_iter().map(|request| last(request.body)).collect()
}

#[tokio::test]
async fn a_model_that_stops_early_is_told_the_next_step_twice_at_most() {
    let stop = || FakeReply::text("Shall I go on?");
    let create = FakeReply::calls(&[("create_newspaper", "{\"title\": \"Mine\"}")]);
    let (harness, fake) = under(Caller::Agent, [stop(), stop(), create, stop(), stop(), stop(), stop()]).await;
    assert_eq!(harness.run("lean", "/brief").await.last_message(), "Shall I go on?");
    let told = last_messages(&fake);
    assert_eq!(told.len(), 6);
    assert!(told[2].contains("call create_newspaper") && told[5].contains("is empty: call add_content_cluster"));
}

#[tokio::test]
async fn an_empty_reply_and_a_call_written_as_text_are_corrected_and_then_fail() {
    let as_text = "{\"name\": \"read_interests\", \"arguments\": {}}";
    for (reply, told, failed) in [("", "was empty", "answering nothing"), (as_text, "as text", "chat template")] {
        let (harness, fake) = under(Caller::Agent, vec![FakeReply::text(reply); 5]).await;
        assert!(failure(harness.run("2", "Go").await.outcome()).contains(failed));
        assert!(fake.requests().len() == 3 && last_messages(&fake)[1].contains(told));
    }
}

#[tokio::test]
async fn calls_that_only_repeat_are_stopped_early() {
    let turns = ["{\"query\": \"a\", \"limit\": 1}", "{\"limit\":1,\"query\":\"a\"}"];
    let script = turns.into_iter().cycle().take(9).map(|arguments| FakeReply::calls(&[("search_context", arguments)]));
    let (harness, fake) = under(Caller::Agent, script).await;
    let trace = harness.run("2", "Go").await;
    assert!(failure(trace.outcome()).contains("same call of search_context"));
    assert_eq!((fake.requests().len(), trace.totals.tool_calls), (5, 3));
}

#[tokio::test]
async fn a_corrected_call_resets_the_count_of_rejected_ones() {
    let round = |query: &str| {
        let corrected = FakeReply::calls(&[("search_context", &format!("{{\"query\": \"{query}\", \"limit\": 2.0}}"))]);
        [FakeReply::error(400, "tool_use_failed", "bad call"), corrected]
    };
    let script = ["a", "b", "c"].into_iter().flat_map(round).chain([FakeReply::text("Done.")]);
    let (harness, _fake) = under(Caller::Agent, script).await;
    let trace = harness.run("2", "Go").await;
    assert_eq!(*trace.outcome(), Outcome::Done);
    assert!(trace.results_of("search_context").iter().all(|result| !result.starts_with("Error")));
}

#[tokio::test]
async fn the_agent_is_told_the_verdict_that_is_stored() {
    let muddled = FakeReply::text("What I DENIED is fixed, so APPROVED");
    let plain = FakeReply::text("{\"approved\": true, \"reasons\": \"What I DENIED is fixed.\"}");
    for (script, told, approved) in [
        (vec![muddled.clone(), plain], "APPROVED. What I DENIED is fixed.", true),
        (vec![muddled; 3], "DENIED. The reviewer gave no clear verdict. Ask again.", false),
    ] {
        let (harness, _fake) = under(Caller::SubAgent, script).await;
        let mut session = harness.session("3");
        let (id, _) = session.drafted(5).await;
        let span = session.log.span("user");
        for message in ["Please review.", &format!("Is {id} any good?")] {
            let refused = session.call("preference-agent", "chat", &json!({"message": message}), &span).await.unwrap();
            assert!(refused.failed && refused.text.contains("`newspaper_id`") && refused.text.contains(&id));
        }
        let arguments = json!({"message": "Please review.", "newspaper_id": id});
        assert_eq!(session.call("preference-agent", "chat", &arguments, &span).await.unwrap().text, told);
        assert_eq!(session.tool("publish_newspaper", json!({"newspaper_id": id})).await.failed, !approved);
    }
}

#[tokio::test]
async fn a_denial_in_prose_stands_and_its_fixes_are_asked_for_as_json() {
    let fixes = FakeReply::text("{\"approved\": true, \"fixes\": [{\"cut_to\": 2}]}");
    let script = [FakeReply::text("DENIED. Far too long."), fixes, FakeReply::text("APPROVED.")];
    let (harness, _fake) = under(Caller::SubAgent, script).await;
    let trace = harness.run("3", "/brief").await;
    assert_eq!(trace.results_of("chat"), ["DENIED. Far too long.", "APPROVED."]);
    assert_eq!(trace.paper().articles().count(), 2);
}

#[tokio::test]
async fn a_reviewer_file_beside_a_session_is_used_and_its_mistakes_are_named() {
    let (harness, fake) = under(Caller::SubAgent, [FakeReply::text("APPROVED.")]).await;
    let run = async |harness: &Harness, reviewer: &str| {
        let folder = harness.home.path();
        std::fs::write(folder.join("session.toml"), include_str!("../../../sessions/3/session.toml")).unwrap();
        std::fs::write(folder.join("reviewer.toml"), reviewer).unwrap();
        harness.run(folder.to_str().unwrap(), "/brief").await
    };
    run(&harness, "system = 'Be kind.'").await.paper();
    assert_eq!(fake.requests()[0].body["messages"][0]["content"], "Be kind.");
    let endless = run(&harness, "system = 'x'\nservers = ['preference-agent']").await;
    assert!(failure(endless.outcome()).contains("reviewer.toml, line 2"));
}
