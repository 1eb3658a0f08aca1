//! Context techniques in whole runs: with the built-in editor, and under a provider that a script plays.

use std::sync::Arc;

use copydesk_context::audit::Recount;
use copydesk_context::techniques::{NAMES, Techniques};
use copydesk_context::{Caller, Log, NodeKind, Outcome, TraceState, trace_file};
use copydesk_test_support::provider::FakeReply;

use super::models::{failure, under};
use crate::runtime::harness::{Harness, TraceQueries};

fn net(trace: &TraceState) -> i64 {
    trace.balances.iter().map(|(_, balance)| balance.net()).sum()
}

fn edits(trace: &TraceState) -> Vec<&str> {
    let edits = trace.nodes.iter().map(|node| if let NodeKind::Edit(edit) = &node.kind { &*edit.what } else { "" });
    edits.filter(|what| !what.is_empty()).collect()
}

#[tokio::test]
async fn each_session_prints_its_stories_under_each_technique_and_under_all() {
    let harness = Harness::workshop().await;
    for session in ["1", "2", "3"] {
        for suffix in NAMES.iter().copied().chain([&*NAMES.join("+")]) {
            let trace = harness.run(&format!("{session}+{suffix}"), "/brief").await;
            assert_eq!(trace.outcome(), &Outcome::Done, "{session}+{suffix}");
            assert_eq!(trace.paper().articles().count(), 7, "{session}+{suffix}");
        }
    }
}

#[tokio::test]
async fn session_1_overflows_a_window_and_three_techniques_rescue_it() {
    let mut harness = Harness::workshop().await;
    harness.runtime.models = harness.runtime.models.with_window(Some(16_000));
    for session in ["1", "1+clear"] {
        assert!(failure(harness.run(session, "/brief").await.outcome()).contains("too large for the context window"));
    }
    for session in ["1+offload", "1+delegate", "1+compact", "1+offload+compact"] {
        let trace = harness.run(session, "/brief").await;
        assert_eq!(trace.paper().articles().count(), 7, "{session}");
        assert!(trace.model_calls().all(|call| call.input() <= 16_000), "{session}");
    }
}

#[tokio::test]
async fn a_balance_and_a_recount_agree_with_running_the_session_both_ways() {
    let harness = Harness::workshop().await;
    let plain = harness.run("1", "/brief").await;
    let cleared = harness.run("1+clear", "/brief").await;
    let [before, after] = [&plain, &cleared].map(|trace| i64::from(trace.totals.total_input()));
    assert!(after * 10 <= before * 6, "{after} of {before}");
    assert_eq!(net(&cleared), before - after);
    let [with, without] = [&cleared, &plain].map(|trace| trace.totals.cost_with_cache().unwrap());
    let estimate = cleared.balances.iter().find_map(|(_, balance)| balance.dollars_with_cache()).unwrap();
    assert!((without - with - estimate).abs() < without / 100.0, "{estimate} against {}", without - with);
    assert_eq!(Recount::of(&plain, &Techniques::only(&["clear"])).total_input, after as u64);
    assert_eq!(Recount::of(&plain, &Techniques::default()).total_input, before as u64);

    let plain = harness.run("2", "/brief").await;
    let searched = harness.run("2+search", "/brief").await;
    assert_eq!(net(&searched), i64::from(plain.totals.total_input()) - i64::from(searched.totals.total_input()));
}

#[tokio::test]
async fn a_technique_with_nothing_to_save_is_called_a_loss() {
    let trace = Harness::workshop().await.run("lean+search", "/brief").await;
    let (_, balance) = trace.balances.iter().next().unwrap();
    assert!(balance.is_loss() && balance.in_words().ends_with("more than it saved"), "{balance:?}");
}

#[tokio::test]
async fn a_switch_takes_effect_in_the_next_request_and_a_resumed_conversation_has_the_whole_results() {
    let harness = Harness::workshop().await;
    let mut session = harness.session("1");
    let whole = session.typed("/brief").await.totals.context.total();
    session.typed("/context offload").await;
    let trace = session.typed("Hello").await;
    assert!(trace.totals.context.total() < whole / 3);
    assert_eq!(trace.run.as_ref().unwrap().0.session, "1+offload");

    let mut resumed = harness.session("1");
    resumed.log = Log::resume(session.log.events_from(0).iter().map(|event| (**event).clone()));
    assert!(resumed.typed("Hello").await.totals.context.total() > whole);

    session.typed("/context offload off").await;
    let trace = session.typed("Hello").await;
    assert!(trace.totals.context.total() > whole);
    assert_eq!(trace.balances.iter().map(|(_, balance)| balance.now).collect::<Vec<_>>(), [0]);
}

#[tokio::test]
async fn a_provider_is_sent_only_the_tools_that_it_has_found() {
    let script = [
        FakeReply::calls(&[("search_tools", "{}"), ("search_tools", r#"{"query": "read interests", "names": null}"#)]),
        FakeReply::calls(&[("read_interests", "{}"), ("read_result", r#"{"handle": "res_0"}"#)]),
        FakeReply::text("Done."),
    ];
    let (harness, fake) = under(Caller::Agent, script).await;
    let mut session = harness.session("2+search+offload");
    Arc::make_mut(&mut session.session_config).context.search.settings.limit = 2;
    let trace = session.typed("What do I like?").await;
    let offered: Vec<_> = fake.requests().iter().map(|sent| sent.body["tools"].as_array().unwrap().len()).collect();
    assert_eq!(offered, [2, 4, 4]);
    let searches = trace.results_of("search_tools");
    assert!(searches[0].contains("give a query") && searches[1].starts_with("You can now call: read_interests"));
    assert!(trace.results_of("read_result")[0].contains("no result has that handle"));
    assert_eq!(edits(&trace)[1..], ["added read_result", "added 2 tools"]);

    let loaded = trace.nodes.iter().rposition(|node| matches!(node.kind, NodeKind::Edit(_))).unwrap();
    let inspection = trace.inspect(loaded);
    assert!(inspection.summary[1].contains("breaks the prompt cache"), "{inspection:?}");
    assert_eq!(inspection.sections[0].name, "came: 2 tools");
}

#[tokio::test]
async fn an_overflow_teaches_compaction_the_window() {
    let message = "This model's maximum context length is 300 tokens.";
    let script = [
        FakeReply::text(&"The pump ran all night. ".repeat(60)),
        FakeReply::error(400, "context_length_exceeded", message),
    ];
    let summaries = std::iter::repeat_n(FakeReply::text("It ran."), 12);
    let (harness, _fake) = under(Caller::Agent, script.into_iter().chain(summaries)).await;
    let mut session = harness.session("lean+compact");
    session.typed("Did the pump run?").await;
    let trace = session.typed("And now?").await;
    assert_eq!((trace.outcome(), edits(&trace)), (&Outcome::Done, vec!["summarised 2 messages"]));
}

#[tokio::test]
async fn the_loop_goes_on_from_any_step_and_repeats_no_finished_call() {
    let script = [FakeReply::calls(&[("read_interests", "{}")]), FakeReply::text("Done.")];
    let (harness, _fake) = under(Caller::Agent, script.clone()).await;
    let mut first = harness.session("2");
    let whole = first.typed("What do I like?").await;
    let events = first.log.events_from(0);
    let is_append = |at: &usize| matches!(events[*at].kind, copydesk_context::EventKind::Appended { .. });
    let appends: Vec<_> = (0..events.len()).filter(is_append).collect();
    // After the user's message, the reply that calls, and the call's result.
    for (cut, replies_used) in appends[appends.len() - 4..].iter().zip([0, 1, 1]) {
        let (harness, fake) = under(Caller::Agent, script[replies_used..].to_vec()).await;
        let mut session = harness.session("2");
        session.log = Log::resume(events[..=*cut].iter().map(|event| (**event).clone()));
        let (span, model) = (session.log.span("agent"), harness.runtime.metered_model(Caller::Agent));
        let agent = &mut session.ensure_connected(&span).await.unwrap().agent;
        assert_eq!(agent.go_on(&|_, _| None, &model, &span).await.unwrap(), "Done.");
        assert_eq!((session.trace().totals.tool_calls, fake.requests().len()), (1, 2 - replies_used));
        assert_eq!(session.trace().totals.total_input(), whole.totals.total_input());
    }
}

#[tokio::test]
async fn a_trace_of_format_2_resumes_with_its_results_whole() {
    let path = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.2.0/trace.jsonl");
    let harness = Harness::workshop().await;
    let mut session = harness.session("3");
    session.log = Log::resume(trace_file::read(&path).unwrap());
    let trace = session.typed("Hello").await;
    let results: Vec<_> = trace.messages().into_iter().filter(|message| message.call_id.is_some()).collect();
    assert!(results.len() == 12 && results.iter().all(|it| !it.text.starts_with("[This result was cleared")));
    assert!(trace.balances.iter().all(|(_, balance)| balance.now == 0));
}
