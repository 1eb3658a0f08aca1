//! Keys, commands and forms.

use copydesk_context::{Elicitation, ElicitationResult};
use copydesk_session::UserCommand;
use copydesk_tui::keys::{Binding, COMMAND_GROUPS, READER, lesson_help};
use copydesk_tui::state::{App, Effect, Input, NO_TAB, Task};
use ratatui::crossterm::event::Event as TerminalEvent;
use serde_json::json;

use super::{Drive, after_three_briefs, app, tasks};
use crate::runtime::harness::accept;

fn command(effects: Vec<Effect>) -> Option<UserCommand> {
    tasks(effects).into_iter().find_map(|task| if let Task::Run(request) = task { Some(request.command) } else { None })
}

fn quits(effects: Vec<Effect>) -> bool {
    effects.iter().any(|effect| matches!(effect, Effect::Quit))
}

#[tokio::test]
async fn a_paste_is_one_edit() {
    let (mut app, _harness) = app().await;
    assert!(app.update(Input::Terminal(TerminalEvent::Paste("one\r\ntwo\u{1b}\r".into()))).is_empty());
    assert_eq!(command(app.keys("Enter")), Some(UserCommand::Say("one\ntwo".into())));
}

#[tokio::test]
async fn commands_complete_and_the_history_keeps_what_was_being_typed() {
    let (mut app, _harness) = app().await;
    assert_eq!(command(app.enter("/br")), Some(UserCommand::Brief { stories: None }));
    app.type_text("/sty");
    app.keys("Tab Down Tab");
    assert_eq!(app.prompt.text(), "/style detailed ");
    app.keys("Up");
    assert_eq!(app.prompt.text(), "/brief");
    app.keys("Down");
    assert_eq!(app.prompt.text(), "/style detailed ");
}

#[tokio::test]
async fn ctrl_u_clears_the_line_and_never_brings_text_back() {
    let (mut app, _harness) = app().await;
    app.type_text("an unsent line");
    app.keys("Ctrl+U Ctrl+U");
    assert_eq!(app.prompt.text(), "");
}

#[tokio::test]
async fn ctrl_c_cancels_a_run_and_quits_only_when_idle() {
    let (mut app, _harness) = app().await;
    app.enter("/brief");
    assert!(command(app.enter("And this")).is_none() && app.prompt.text() == "And this");
    assert!(matches!(tasks(app.keys("Ctrl+C"))[..], [Task::Cancel(_)]));
    app.update(Input::Idle(app.tab().id, Vec::new()));
    assert!(!quits(app.keys("Ctrl+C")) && app.prompt.text().is_empty());
    assert!(quits(app.keys("Ctrl+C")));
}

#[tokio::test]
async fn ctrl_z_suspends_from_the_prompt_a_screen_and_a_form() {
    let (mut app, _harness) = app().await;
    let suspends = |app: &mut App| matches!(app.keys("Ctrl+Z")[..], [Effect::Suspend]);
    app.type_text("/help");
    assert!(suspends(&mut app) && app.prompt.text() == "/help");
    app.keys("Enter");
    assert!(suspends(&mut app));
    app.update(Input::Elicited(NO_TAB, 0, Elicitation::confirm("Sure?".to_owned())));
    assert!(suspends(&mut app) && app.forms.len() == 1);
}

#[tokio::test]
async fn a_clickers_keys_never_quit_or_start_anything() {
    let (mut app, _harness) = after_three_briefs().await;
    assert!(app.keys("PageDown PageUp F5 . Esc Esc Esc . F5 PageDown Esc").is_empty());
}

#[test]
fn no_key_and_no_name_has_two_meanings_in_one_table() {
    let commands: Vec<Binding> = COMMAND_GROUPS.iter().flat_map(|(_, commands)| *commands).copied().collect();
    for table in [&commands[..], READER, &lesson_help()] {
        let keys = table.iter().flat_map(Binding::presses).map(|key| format!("{key:?}"));
        let mut all: Vec<_> = keys.chain(table.iter().map(|row| row.name().into())).collect();
        all.sort_unstable();
        assert_eq!(all.windows(2).find(|pair| pair[0] == pair[1] && !pair[0].is_empty()), None);
    }
}

#[tokio::test]
async fn the_footer_shows_a_command_where_its_key_would_be_typed() {
    let (mut app, _harness) = after_three_briefs().await;
    let mut footer_after = |keys| {
        app.keys(keys);
        app.screen_text(120, 24).lines().last().unwrap().to_owned()
    };
    assert!(footer_after("PageUp").contains("/inspect   Enter to the end"));
    assert!(footer_after("x").contains("/inspect   /skip to the end"));
    assert!(footer_after("Esc").contains("i inspect  End to the end"));
}

#[tokio::test]
async fn each_session_keeps_its_panes_when_the_user_switches_away() {
    let (mut app, _harness) = after_three_briefs().await;
    let first = app.screen_text(80, 24);
    app.keys("F2");
    app.enter("/session 3");
    assert!(app.screen_text(80, 24).contains("The reviewer sent it back"));
    app.keys("F1");
    assert_eq!(app.screen_text(80, 24), first);
}

#[tokio::test]
async fn the_trace_folds_and_the_inspector_searches_and_copies() {
    let (mut app, _harness) = after_three_briefs().await;
    app.keys("F2 Tab z g");
    assert!(app.screen_text(100, 40).contains("▸ sampling x3"));
    app.keys("Left");
    assert!(!app.screen_text(100, 40).contains("discover_stories"));
    app.keys("Left Down Enter / t o p i c s Enter");
    assert!(app.screen_text(100, 40).contains("topics: "));
    let copied = app
        .keys("y")
        .into_iter()
        .find_map(|effect| if let Effect::Copy { text, .. } = effect { Some(text) } else { None });
    assert!(copied.unwrap().starts_with("discover_stories, "));
}

#[tokio::test]
async fn a_form_is_accepted_only_when_it_is_right_and_can_be_declined_or_cancelled() {
    let (mut app, _harness) = after_three_briefs().await;
    let properties = json!({"n": {"type": "integer"}, "ok": {"type": "boolean"}, "tags": {"type": "array", "items": {"enum": ["a", "b"]}}});
    let form = Elicitation { message: "Well?".into(), schema: json!({"properties": properties, "required": ["n"]}) };
    let mut answer = |keys: &str| {
        app.update(Input::Elicited(app.tab().id, app.trace().nodes[0].span, form.clone()));
        tasks(app.keys(keys))
            .into_iter()
            .find_map(|task| if let Task::Answer(.., answer) = task { Some(answer) } else { None })
    };
    let corrected = "x Enter Enter Enter Backspace 7 Enter Right Enter Right Space Enter";
    assert_eq!(answer(corrected), Some(accept(json!({"n": 7, "ok": false, "tags": ["b"]}))));
    assert_eq!(answer("Up Right Enter"), Some(ElicitationResult::Decline));
    assert_eq!(answer("Esc"), Some(ElicitationResult::Cancel));
}

#[tokio::test]
async fn typing_replaces_a_default_and_an_arrow_key_keeps_it() {
    let (mut app, _harness) = app().await;
    let schema = json!({"properties": {"n": {"type": "integer", "default": 50}}});
    let form = Elicitation { message: "Well?".into(), schema };
    let cases = [("", 50), ("3 1 ", 31), ("Right 3 ", 503), ("End 3 ", 503), ("Left 3 ", 530), ("End Ctrl+U 8 ", 8)];
    for (keys, expected) in cases {
        app.update(Input::Elicited(NO_TAB, 0, form.clone()));
        let Some(Task::Answer(.., answer)) = tasks(app.keys(&format!("{keys}Enter"))).pop() else { panic!("{keys}") };
        assert_eq!(answer, accept(json!({"n": expected})), "{keys}");
    }
}
