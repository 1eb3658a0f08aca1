//! What the screens show.

use std::sync::Arc;
use std::time::{Duration, Instant};

use copydesk_context::{Elicitation, Log};
use copydesk_session::UserCommand;
use copydesk_tui::keys::{COMMAND_GROUPS, READER};
use copydesk_tui::state::{App, Input, PlayMode, Player, Screen, Status, Task};
use copydesk_tui::view;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::style::Color;
use serde_json::json;

use super::{Drive, after_three_briefs, app, recorded, tasks};
use crate::runtime::harness::{Harness, TraceQueries};

async fn compare(app: &mut App, harness: &Harness) {
    app.keys("F4");
    for (session_config, player) in &mut app.comparison.as_mut().unwrap().runs {
        let log = Log::default();
        harness.runtime.unattended_run(session_config.clone(), None, log.clone(), &Default::default()).await;
        *player = Player::new(log, PlayMode::Live);
    }
    app.update(Input::Compared(Ok(())));
}

async fn list_servers(app: &mut App, harness: &Harness) {
    let mut session = harness.session(&app.tab().session_config.id);
    session.run("", UserCommand::Connect, &Default::default()).await;
    app.update(Input::Idle(app.tab().id, session.server_statuses().await));
}

fn ask(app: &mut App) {
    let properties = json!({
        "name": {"type": "string", "title": "Name", "description": "As it is printed"},
        "copies": {"type": "integer", "default": 2, "maximum": 9},
        "fold": {"type": "boolean"},
        "sections": {"type": "array", "items": {"enum": ["news", "arts", "sport"]}},
    });
    let form = Elicitation {
        message: "How shall it be printed?".into(),
        schema: json!({"properties": properties, "required": ["name"]}),
    };
    app.update(Input::Elicited(app.tab().id, app.trace().nodes[0].span, form));
}

#[tokio::test]
async fn the_first_screen_says_what_to_type() {
    let (mut app, _harness) = app().await;
    insta::assert_snapshot!("first_screen", app.screen_text(80, 24));
    app.type_text("/co");
    insta::assert_snapshot!("completions", app.screen_text(80, 24));
}

#[tokio::test]
async fn every_screen_reads_well_on_a_projector() {
    let (mut app, harness) = after_three_briefs().await;
    app.keys("F3");
    insta::assert_snapshot!("three_briefs", app.screen_text(80, 24));
    insta::assert_snapshot!("three_briefs_wide", app.screen_text(160, 48));
    insta::assert_snapshot!("three_briefs_narrow", app.screen_text(50, 20));
    app.keys("F2");
    app.enter("/inspect");
    insta::assert_snapshot!("inspector", app.screen_text(80, 24));
    compare(&mut app, &harness).await;
    insta::assert_snapshot!("comparison", app.screen_text(80, 24));
    app.keys("PageDown");
    insta::assert_snapshot!("comparison_growth", app.screen_text(80, 24));
    app.keys("PageDown");
    insta::assert_snapshot!("comparison_cache", app.screen_text(80, 24));
    app.keys("PageDown");
    insta::assert_snapshot!("comparison_papers", app.screen_text(80, 24));
    app.keys("F1");
    list_servers(&mut app, &harness).await;
    app.enter("/servers");
    insta::assert_snapshot!("servers", app.screen_text(80, 24));
    app.keys("Esc");
    ask(&mut app);
    insta::assert_snapshot!("form", app.screen_text(80, 24));
}

#[tokio::test]
async fn the_comparison_is_run_again_after_any_change_and_only_then() {
    let (mut app, _harness) = app().await;
    let other_model = Status { model: "lab/big".into(), ..app.status.clone() };
    let edited = Arc::new((*app.tabs[1].session_config).clone());
    let mut runs_after = |input| {
        app.update(input);
        let runs = tasks(app.keys("F4")).iter().any(|task| matches!(task, Task::Compare(..)));
        app.update(Input::Compared(Ok(())));
        app.keys("Esc");
        runs
    };
    assert!(runs_after(Input::Redraw));
    for change in [Input::ReaderChanged, Input::StatusChanged(other_model), Input::SessionLoaded(edited)] {
        assert!(!runs_after(Input::Redraw));
        assert!(runs_after(change));
    }
}

#[tokio::test]
async fn help_lists_every_command_and_scrolls_to_its_end() {
    let (mut app, _harness) = app().await;
    app.enter("/help");
    let whole = app.screen_text(120, 200);
    COMMAND_GROUPS
        .iter()
        .flat_map(|(_, commands)| *commands)
        .for_each(|command| assert!(whole.contains(command.usage), "{}", command.usage));
    app.screen_text(40, 12);
    app.keys("G");
    assert!(app.screen_text(40, 12).contains(READER.last().unwrap().usage));
}

#[tokio::test]
async fn a_paused_screen_depends_only_on_its_step() {
    let (mut app, _harness) = after_three_briefs().await;
    app.keys("F3 Esc Home");
    let mut seen = Vec::new();
    while app.tab().player.is_behind() {
        seen.push(app.screen_text(80, 24));
        app.keys("PageDown");
    }
    assert!(seen.len() > 40 && seen.windows(2).all(|pair| pair[0] != pair[1]));
    for screen in seen.iter().rev() {
        app.keys("PageUp");
        assert_eq!(&app.screen_text(80, 24), screen);
    }
}

#[tokio::test]
async fn a_run_is_revealed_over_about_the_pace_and_then_nothing_is_due() {
    let (mut app, harness) = app().await;
    app.tabs[0].player = Player::new(recorded(&harness, "1").await, PlayMode::Paced);
    let began = Instant::now();
    let mut sizes = Vec::new();
    let mut now = began;
    while let Some(due) = app.tick(now) {
        sizes.push(app.trace().totals.context.total());
        now = due;
    }
    assert!((now - began).abs_diff(app.pace) < Duration::from_secs(2), "{:?}", now - began);
    sizes.dedup();
    assert!(sizes.len() > 20 && sizes.is_sorted() && app.trace().paper().articles().count() == 7);
}

#[tokio::test]
async fn untrusted_text_is_only_text_and_never_shifts_a_border() {
    let (mut app, _harness) = app().await;
    app.update(Input::Notice("\u{1b}[2J&#27;[31m 新聞の見出しはとても長いです 👩‍👩‍👧‍👧👍🏽 and\ta\u{202e}tail https://example.org/a/very/long/address/that/cannot/break FINIS".into()));
    let screen = app.screen_text(80, 24);
    assert!(
        !screen.contains(|c: char| c.is_control() && c != '\n')
            && !screen.contains('\u{202e}')
            && screen.contains("FINIS")
    );
    assert!(screen.lines().skip(2).take(8).all(|row| row.matches('┃').count() == 2 && row.ends_with('│')), "{screen}");
}

#[tokio::test]
async fn no_color_means_no_colour() {
    let (mut app, _harness) = after_three_briefs().await;
    app.enter("/theme dark");
    app.enter("/theme plain");
    app.update(Input::Notice("# A heading\n`code` and [a link](https://example.org)".into()));
    for keys in ["F1", "F4"] {
        app.keys(keys);
        let mut terminal = Terminal::new(TestBackend::new(160, 48)).unwrap();
        terminal.draw(|frame| view::draw(frame, &mut app)).unwrap();
        assert!(
            terminal.backend().buffer().content.iter().all(|cell| (cell.fg, cell.bg) == (Color::Reset, Color::Reset))
        );
    }
}

#[tokio::test]
async fn any_keys_at_any_size_draw_without_a_panic() {
    let (mut app, harness) = after_three_briefs().await;
    list_servers(&mut app, &harness).await;
    compare(&mut app, &harness).await;
    let keys: Vec<_> = "F1 F2 F3 F4 F5 Esc Esc Esc Enter Enter Tab BackTab Up Down Left Right PageUp PageDown Home End Space Backspace \
        Ctrl+D Ctrl+U / z i s ? a n y g G + - 界"
        .split(' ')
        .collect();
    let size = prop_oneof![(1..12u16, 1..9u16), (1..110u16, 1..36u16)];
    let steps = prop::collection::vec((prop::sample::select(keys), size, 0..60u8), 1_500);
    let mut screens = std::collections::HashSet::new();
    for (key, (width, height), chance) in steps.new_tree(&mut TestRunner::deterministic()).unwrap().current() {
        app.keys(key);
        // Nothing runs behind this app, so a run that a key starts must be ended by hand.
        app.tabs.iter_mut().for_each(|tab| tab.busy = false);
        if chance == 0 && app.forms.is_empty() && !app.trace().nodes.is_empty() {
            ask(&mut app);
        }
        assert_eq!(app.screen_text(width, height).lines().count(), usize::from(height));
        screens.insert(std::mem::discriminant::<Screen>(&app.screen));
    }
    assert!(screens.len() >= 5);
}
