//! What a user says after a brief, and briefs whose tools are renamed or whose results are hidden.

use std::sync::Arc;

use async_trait::async_trait;
use copydesk_context::techniques::clear;
use copydesk_context::{Caller, Reply, Request, Role, Speaker};
use copydesk_llm::{Model, ModelError, ModelInfo, StreamCallback};
use copydesk_paper::{Edition, Placement};

use crate::runtime::harness::{Harness, TraceQueries};

fn titles(paper: &Edition) -> Vec<String> {
    paper.articles().map(|article| article.title.clone()).collect()
}

#[tokio::test]
async fn each_edit_publishes_a_revision_and_the_first_paper_stays_as_it_was() {
    let harness = Harness::workshop().await;
    for name in ["2", "3"] {
        let mut session = harness.session(name);
        let first = session.typed("/brief").await;
        let mut expected = titles(&first.paper());

        expected.remove(1);
        let trace = session.typed("drop the second story").await;
        assert_eq!(titles(&trace.paper()), expected);
        assert_eq!(trace.totals.sampling.calls, first.totals.sampling.calls);

        expected.rotate_right(1);
        let paper = session.typed("put the last one first, and call it Tide Tables").await.paper();
        assert_eq!((titles(&paper), &*paper.title), (expected.clone(), "Tide Tables"));
        assert_eq!(paper.sections[0].articles[0].placement, Placement::Lead);

        assert_eq!(titles(&session.typed("cut it to two stories").await.paper()), expected[..2]);
        let added = titles(&session.typed("include an article on chess").await.paper());
        assert!(added.len() == 3 && added[2].contains("chess"), "{added:?}");
        let archive = &session.connected.as_ref().unwrap().server_state.backend.archive;
        assert_eq!(archive.edition(&first.paper().id).unwrap(), Some(first.paper()));
    }
}

#[tokio::test]
async fn shortening_the_summaries_keeps_every_story() {
    let harness = Harness::workshop().await;
    let mut session = harness.session("2");
    session.typed("/brief 4").await;
    let length = |paper: &Edition| paper.articles().map(|article| article.summary.len()).sum::<usize>();
    let long = session.typed("more detail").await.paper();
    let short = session.typed("shorten the summaries").await.paper();
    assert_eq!(titles(&short), titles(&long));
    assert!(length(&short) < length(&long));
    let again = session.typed("shorten the summaries").await;
    assert_eq!(length(&again.paper()), length(&short));
    assert!(again.chat.iter().rev().take(2).any(|line| line.text.contains("unless it is already")));
    assert_eq!(titles(&session.typed("too long").await.paper()), titles(&long)[..3]);
}

#[tokio::test]
async fn answers_and_refusals_leave_the_paper_alone() {
    let harness = Harness::workshop().await;
    let mut session = harness.session("2");
    let paper = session.typed("/brief").await.paper();
    let third = paper.articles().nth(2).unwrap();
    for (said, answer) in [
        ("What is the third story about?", third.summary.lines().next().unwrap()),
        ("How were they chosen?", &third.reason),
        ("What did we read last week?", "child's rattle"),
        ("How big is the context?", "tokens"),
        ("Do not drop the first story", "changed nothing"),
        ("Should we drop the first story?", "changed nothing"),
        ("remove the zzyzx story", "changed nothing"),
        ("add something about zzyzx", "no new story about zzyzx"),
        ("Add that one", "Say yes or no."),
        ("Who owns the third story's website?", "can't answer"),
        ("Why is the sea salty?", "can't answer"),
        ("make a paper in Welsh", "I ignored \"Welsh\""),
    ] {
        let trace = session.typed(said).await;
        assert!(trace.last_message().contains(answer), "{said}: {}", trace.last_message());
        assert_eq!(trace.paper(), paper, "{said}");
    }
}

#[tokio::test]
async fn a_guess_is_shown_and_is_made_only_on_a_yes() {
    let harness = Harness::workshop().await;
    let mut session = harness.session("2");
    let paper = session.typed("/brief 3").await.paper();
    for other in ["no", "list the headlines"] {
        assert!(session.typed("call it a wrap").await.last_message().contains("call it \"a wrap\"?"));
        session.typed(other).await;
        assert_eq!(session.typed("yes").await.paper(), paper);
    }
    session.typed("call it a wrap").await;
    assert_eq!(session.typed("Yes, please.").await.paper().title, "a wrap");
}

#[tokio::test]
async fn a_session_that_lacks_the_tool_says_so_and_does_not_name_it() {
    let harness = Harness::workshop().await;
    for name in ["1", "lean"] {
        let mut session = harness.session(name);
        session.typed("/brief 2").await;
        let trace = session.typed("drop the second story").await;
        assert_eq!(trace.last_message(), "I can't do that with this session's tools.");
    }
}

#[tokio::test]
async fn a_typed_request_sets_the_count_and_a_paper_that_falls_short_says_so() {
    let harness = Harness::workshop().await;
    assert_eq!(titles(&harness.run("2", "Make a paper with three stories").await.paper()).len(), 3);
    assert!(harness.run("2", "/brief 50").await.last_message().contains("fewer than the 50 asked for"));
}

#[tokio::test]
async fn every_shipped_brief_is_understood_whole_and_its_plan_is_shown() {
    let harness = Harness::workshop().await;
    for (name, typed, plan) in [
        ("1", "/brief 2", "list 20, read 20, print 2"),
        ("1", "/create_quick_newspaper", "list 10, read 3, print 3"),
        ("1", "/create_comprehensive_newspaper", "list 20, read 20, print 10"),
        ("2", "/brief 2", "list 20, print 2"),
        ("2", "/deep-dive 2", "list 30, print 2"),
        ("lean", "/brief 2", "list 20, print 2"),
        ("ask-each", "/brief 2", "list 20, print 2"),
    ] {
        let trace = harness.run(name, typed).await;
        let said: Vec<_> =
            trace.chat.iter().filter(|line| line.speaker == Speaker::Agent).map(|line| &line.text).collect();
        assert!(*said[0] == format!("Plan: {plan}.") && !said[1].contains("ignored"), "{name} {typed}: {said:?}");
    }
}

#[tokio::test]
async fn a_brief_is_the_same_with_every_tool_renamed() {
    let harness = Harness::workshop().await;
    for name in ["1", "3"] {
        let mut session = harness.session(name);
        let usual = session.typed("/brief").await;
        let used = usual.nodes.iter().filter_map(|node| node.tool_use()).enumerate();
        let mut renamed = harness.session(name);
        Arc::make_mut(&mut renamed.session_config).names =
            used.map(|(at, call)| (call.tool.clone(), format!("op_{at}"))).collect();
        assert_eq!(renamed.typed("/brief").await.paper(), usual.paper());
    }
}

#[tokio::test]
async fn a_renamed_tools_earlier_result_is_used_again() {
    let harness = Harness::workshop().await;
    let mut session = harness.session("2");
    Arc::make_mut(&mut session.session_config).names = [("preview_newspaper".into(), "op_7".into())].into();
    let brief = session.typed("/brief 2").await;
    for _ in 0..2 {
        let trace = session.typed("list the headlines").await;
        assert!(trace.last_message().contains(&titles(&brief.paper())[1]));
        assert_eq!(trace.totals.tool_calls, brief.totals.tool_calls + 1);
    }
}

#[tokio::test]
async fn an_edit_and_a_request_for_mail_send_the_revision_alone() {
    let harness = Harness::workshop().await;
    let mut session = harness.session("2");
    session.typed("/brief").await;
    let trace = session.typed("drop the second story and mail it").await;
    let published = trace.results_of("publish_newspaper");
    assert!(published.len() == 2 && published[1].contains("6 stories"), "{published:?}");
    assert!(published[1].to_lowercase().contains("mail"), "{published:?}");
}

/// The built-in editor, shown only the long results of its latest turn.
struct Forgetful(Arc<dyn Model>);

#[async_trait]
impl Model for Forgetful {
    fn info(&self) -> &ModelInfo {
        self.0.info()
    }

    async fn complete(&self, request: &Request, on_event: StreamCallback<'_>) -> Result<Reply, ModelError> {
        let mut request = request.clone();
        let seen = request.messages.iter().rposition(|message| message.role == Role::Assistant).unwrap_or(0);
        for message in request.messages[..seen].iter_mut().filter(|it| it.role == Role::Tool && it.text.len() > 400) {
            message.text = clear::MARKER.into();
        }
        self.0.complete(&request, on_event).await
    }
}

#[tokio::test]
async fn a_brief_is_the_same_when_results_are_cleared_and_session_1_can_read_in_batches() {
    let harness = Harness::workshop().await;
    let forgetful = Harness::workshop().await;
    forgetful.runtime.models.set(Caller::Agent, Arc::new(Forgetful(forgetful.runtime.models.of(Caller::Agent))));
    for name in ["1", "2", "3"] {
        assert_eq!(forgetful.run(name, "/brief").await.paper(), harness.run(name, "/brief").await.paper());
    }
    let batched = forgetful.run("1", "Make my morning brief. List 12 stories, and read them 4 at a time.").await;
    assert_eq!((batched.results_of("fetch_article_content").len(), titles(&batched.paper()).len()), (12, 7));
    assert_eq!(batched.totals.agent.calls, 7);
}

#[tokio::test]
async fn setting_a_section_says_which_stories_it_moved_or_took_out() {
    let harness = Harness::workshop().await;
    let mut session = harness.session("2");
    let (id, found) = session.drafted(3).await;
    let cluster =
        |section, at: usize| serde_json::json!({"newspaper_id": id, "section": section, "content_ids": [found[at]]});
    assert_eq!(session.tool("add_content_cluster", cluster("More", 0)).await.text, "More: 1 story. 1 moved from News.");
    let told = session.tool("add_content_cluster", cluster("News", 1)).await.text;
    assert_eq!(told, format!("News: 1 story. No longer in the paper: {}.", found[2]));
}
