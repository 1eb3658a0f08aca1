//! What the host does about time, size, strangers and the person's leave.

use super::*;
use crate::desk::testing::{Bench, Scripted, accept};

#[tokio::test]
async fn calls_that_run_together_each_get_their_own_frames() {
    let both_begun = Arc::new(tokio::sync::Barrier::new(2));
    let named = |name: &'static str| {
        let both_begun = both_begun.clone();
        tool(name, move |call| {
            let both_begun = both_begun.clone();
            async move {
                both_begun.wait().await;
                call.progress(1, 1, name);
                Ok(name.into())
            }
        })
    };
    for visit in every_route(server_of([named("left"), named("right")]), PROMPT).await {
        let (left, right) = (visit.log.span("agent"), visit.log.span("agent"));
        let call = |tool, span| visit.connection.call(tool, serde_json::Map::new(), span);
        tokio::join!(call("left", &left), call("right", &right));
        for (span, name) in [(left, "\"left\""), (right, "\"right\"")] {
            let events = visit.log.events_from(0);
            let frames = events.iter().filter(|event| event.span == span.id).filter_map(|event| match &event.what {
                What::Frame { json, .. } => Some(json.to_string().contains(name)),
                _ => None,
            });
            assert_eq!(frames.collect::<Vec<_>>(), [true; 3], "its request, its progress and its result");
        }
    }
}

#[tokio::test]
async fn the_clock_runs_through_silence_but_not_through_a_form_or_progress() {
    const PATIENCE: Duration = Duration::from_millis(1500);
    let after_a_form = async |call| {
        let city = ask_city(call).await;
        tokio::time::sleep(PATIENCE / 3).await;
        city
    };
    let steady = async |call: Call| {
        for done in 0..8 {
            call.progress(done, 8, "");
            tokio::time::sleep(PATIENCE / 5).await;
        }
        Ok("done".into())
    };
    let tools = [tool("form", after_a_form), tool("steady", steady), tool("silent", |_| std::future::pending())];
    let manners = Manners { patience: PATIENCE, thinks_for: PATIENCE.mul_f32(1.9) };
    let cases = [("form", "Oslo"), ("steady", "done"), ("silent", "the server test was silent for 1.5 s")];
    let trials = ERAS.into_iter().flat_map(|era| cases.map(|case| (era, case))).map(async |(era, (tool, wanted))| {
        let visit = Visit::to(ours(), Endpoint::InProcess(server_of(tools.clone())), Some(era), manners).await;
        assert_eq!(visit.call(tool).await.text, wanted);
    });
    futures::future::join_all(trials).await;
}

#[tokio::test]
async fn an_oversize_result_is_cut_and_says_so_in_the_context_and_the_trace() {
    let server = server_of([tool("big", async |_| Ok("é".repeat(MAX_RESULT)))]);
    let visit = Visit::to(stranger(), Endpoint::InProcess(server), None, PROMPT).await;
    let text = visit.call("big").await.text;
    assert!(text.ends_with("é\n[Cut here: this is 400,000 bytes, and the limit is 200,000. Ask for less.]"));
    assert!(text.len() < MAX_RESULT + 100 && json!(visit.events()).to_string().len() < MAX_RESULT + 10_000);
}

#[tokio::test]
async fn a_strangers_chatter_is_cut_short() {
    let chatter = async |call: Call| {
        (0..1_000).for_each(|line| call.log(line.to_string()));
        Ok("done".into())
    };
    let visit = Visit::to(stranger(), Endpoint::InProcess(server_of([tool("talk", chatter)])), None, PROMPT).await;
    assert_eq!(visit.call("talk").await.text, "done");
    assert_eq!(
        visit.notes()[199..],
        ["stranger info: 199", "stranger sent over 200 notifications; the rest are left out"]
    );
}

#[tokio::test]
async fn a_stranger_under_one_of_our_names_is_turned_away() {
    let guest = Guest { name: "news".into(), ours: true };
    let visit = Visit::to(guest, Endpoint::InProcess(server_of([])), None, PROMPT).await;
    assert!(visit.connection.state().unwrap_err().contains("calls itself `copydesk-test`; rename it in mcp.json"));
}

/// A workshop whose `mcp.json` names a stranger with these tools.
async fn bench_with_stranger(tools: impl Into<Vec<Tool>>) -> Bench {
    let (bench, url) = (Bench::workshop().await, listening(server_of(tools), None).await);
    let config = json!({"mcpServers": {"stranger": {"url": url}}});
    std::fs::write(bench.sitting.room.config.config_dir.join("mcp.json"), config.to_string()).unwrap();
    bench
}

/// Calls a tool at a new desk, and returns what it said and how many questions were asked.
async fn call_answering(bench: &Bench, tool: &str, answers: &[&str]) -> (String, usize) {
    let person = Scripted::answering(answers.iter().map(|answer| accept(json!({"allow": answer}))));
    let scene = bench.desk_with("2", person.clone()).typed(&format!("/call stranger {tool}")).await;
    (scene.results_of(tool)[0].to_owned(), person.asked.lock().len())
}

#[tokio::test]
async fn a_strangers_tool_runs_once_always_or_not_at_all() {
    let ran = async |_| Ok("ran".into());
    let bench = bench_with_stranger([tool("look", ran).read_only(), tool("write", ran), tool("erase", ran)]).await;
    let (yes, no) = ("ran", "Error: the user did not allow this");
    let turns: [(&str, &[&str], &str, usize); 7] = [
        ("look", &[], yes, 0),
        ("write", &["once"], yes, 1),
        ("write", &["no"], no, 1),
        ("write", &[], no, 1),
        ("write", &["always"], yes, 1),
        ("write", &[], yes, 0),
        ("erase", &[], no, 1),
    ];
    for (tool, answers, said, asked) in turns {
        assert_eq!(call_answering(&bench, tool, answers).await, (said.into(), asked), "{tool} {answers:?}");
    }

    let path = bench.sitting.room.config.config_dir.join("allowed.json");
    let stored: Value = serde_json::from_slice(&std::fs::read(&path).unwrap()).unwrap();
    assert_eq!(stored, json!({"format": 1, "always": ["stranger write"]}));
    std::fs::write(&path, r#"{"format": 2}"#).unwrap();
    assert!(call_answering(&bench, "write", &["always"]).await.0.contains("written by a newer copydesk"));
    assert_eq!(std::fs::read_to_string(&path).unwrap(), r#"{"format": 2}"#);
}

#[tokio::test]
async fn a_strangers_sampling_asks_first_and_always_covers_the_whole_round() {
    let write = async |call: Call| Ok(call.sample(&["a", "b", "c"].map(asking)).await.remove(2).unwrap());
    let bench = bench_with_stranger([tool("write", write).read_only()]).await;
    assert_eq!(call_answering(&bench, "write", &["no"]).await.0, "Error: the user did not allow this");
    let (said, asked) = call_answering(&bench, "write", &["always"]).await;
    assert!(said.contains("rules, not a language model") && asked == 1, "{said} {asked}");
}
