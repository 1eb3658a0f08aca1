//! Being the model, forking, and choosing in the meter and the paper.

use copydesk_context::{Caller, ForkPoint, Request};
use copydesk_session::{PaperEdit, UserCommand};
use copydesk_tui::state::{App, Input, Task};

use super::{Drive, after_three_briefs, app, tasks};

async fn after_a_brief() -> App {
    let (mut app, harness) = app().await;
    let mut session = harness.session("2");
    session.typed("/brief").await;
    app.keys("F2");
    app.tab_mut().show(session.log);
    app.screen_text(80, 24);
    app
}

#[tokio::test]
async fn a_person_sees_the_request_and_picks_a_tool_and_its_ids() {
    let mut app = after_a_brief().await;
    let call = app.trace().model_calls().filter(|call| call.caller == Caller::Agent).nth(1).unwrap().clone();
    let request = Request { tools: call.tools(), messages: call.messages(), ..Request::default() };
    app.update(Input::YourTurn(app.tab().id, request.into()));
    insta::assert_snapshot!("your_turn", app.screen_text(80, 24));

    app.keys("Down Down Down Enter Enter");
    app.type_text("News");
    let sent = tasks(app.keys("Enter Down Space Down Space F5"));
    let [Task::Reply(_, Some(reply))] = &sent[..] else { panic!("{}", app.screen_text(80, 24)) };
    let arguments: serde_json::Value = serde_json::from_str(&reply.calls[0].arguments).unwrap();
    let listed: Vec<_> = call.messages().iter().flat_map(|it| it.text.split_whitespace().map(String::from)).collect();
    let listed: Vec<_> = listed.iter().filter(|word| word.starts_with("cnt_")).collect();
    assert_eq!(arguments["content_ids"], serde_json::json!(listed[1..3]));
    assert!(arguments["newspaper_id"].as_str().unwrap().starts_with("np_"));
}

#[tokio::test]
async fn a_result_is_edited_and_the_fork_opens_in_a_new_tab() {
    let mut app = after_a_brief().await;
    let events = app.tab().player.log.events_from(0);
    let step = "result discover_stories".parse::<copydesk_lesson::Anchor>().unwrap().step_in(&events).unwrap();
    let list = ForkPoint::at(&events, step).unwrap().result.unwrap().text;
    app.tab_mut().player.go_to_step(step);
    app.keys("Esc f Enter Enter Enter Enter Down Ctrl+K");
    let sent = tasks(app.keys("F5"));
    assert!(matches!(&sent[..], [Task::Fork(..)]) && app.tabs.len() == 4 && app.tab().busy);
    let trace = app.trace();
    let edited = trace.nodes.iter().find_map(|node| node.tool_use()?.result.clone()).unwrap();
    assert!(edited.text().lines().eq(list.lines().take(1).chain(list.lines().skip(2))));
    app.keys("F4");
    let both = app.screen_text(80, 24);
    let removed = list.lines().nth(1).unwrap().split(' ').next().unwrap();
    assert!(both.contains("the tool's result is edited") && both.contains(&format!("┃ {removed}")), "{both}");
}

#[tokio::test]
async fn a_block_of_the_map_selects_its_row_and_a_story_is_removed_by_key() {
    let (mut app, _harness) = after_three_briefs().await;
    app.keys("F2 Tab Tab Left");
    let screen = app.screen_text(160, 45);
    assert!(screen.contains("▲ publish_newspaper"), "{screen}");
    app.keys("i");
    assert!(app.screen_text(80, 24).contains("publish_newspaper, on the server smart"));

    app.keys("Esc Tab");
    app.screen_text(80, 24);
    let sent = tasks(app.keys("Right x"));
    assert!(
        matches!(&sent[..], [Task::Run(run)] if matches!(run.command, UserCommand::EditPaper(PaperEdit::Remove(_))))
    );
}
