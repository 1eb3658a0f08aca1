//! Commands that change only what is shown.

use std::time::Duration;

use copydesk_news::render::plain_text;
use copydesk_paper::DraftSnapshot;

use crate::state::{
    App, Effect, Inspector, PANES, Pane, PlayMode, Player, Screen, Scroll, Theme, TraceRow, trace_rows, turned,
};

const LONGEST_PACE: Duration = Duration::from_secs(600);

/// The player, with the panes set to follow it.
pub fn play(app: &mut App) -> &mut Player {
    app.screen = Screen::Panes;
    let tab = app.tab_mut();
    tab.view.selected = None;
    tab.view.chat = Scroll::following();
    &mut tab.player
}

pub fn play_or_pause(app: &mut App) {
    let busy = app.tab().busy;
    let player = play(app);
    player.mode = match player.mode {
        PlayMode::Paused if player.is_behind() || busy => PlayMode::Paced,
        _ if player.is_behind() || busy => PlayMode::Paused,
        // At the end there is nothing to pause, so it plays again from the start.
        _ => {
            player.seek(0);
            PlayMode::Paced
        }
    };
}

pub fn pace(app: &mut App, words: &str) {
    let typed = words.trim_end_matches('s').parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    match typed.or(words.is_empty().then_some(app.pace)) {
        Some(pace) => set_pace(app, pace),
        None => app.notify("/pace takes seconds, as in /pace 30."),
    }
}

pub fn set_pace(app: &mut App, pace: Duration) {
    app.pace = pace.min(LONGEST_PACE);
    app.notify(format!("A run is shown over about {:.0} seconds.", app.pace.as_secs_f32()));
}

/// Opens the inspector on the row under the trace's cursor or, without a cursor, the latest request to a model.
pub fn inspect(app: &mut App) {
    let tab = app.tab();
    let trace = app.trace();
    let chosen = tab.view.selected.or_else(|| {
        let (rows, at) = trace_rows(tab);
        at.map(|at| rows[at].0)
            .filter(|_| app.focus == Pane::Trace && !app.typing || tab.player.mode == PlayMode::Paused)
    });
    let node = match chosen {
        Some(TraceRow::Node(node)) => Some(node),
        Some(TraceRow::Samples(parent)) => trace
            .nodes
            .get(parent)
            .and_then(|node| node.children.iter().copied().find(|at| trace.nodes[*at].model_call().is_some())),
        None => None,
    };
    // A run's own row has little to show, so the question is answered with its last request.
    let node =
        node.filter(|at| trace.nodes.get(*at).is_some_and(|node| node.parent.is_some() || tab.view.selected.is_some()));
    match node.or_else(|| trace.nodes.iter().rposition(|node| node.model_call().is_some())) {
        Some(node) => app.screen = Screen::Inspector(Inspector::of(trace, node).into()),
        None => app.notify("No model has been asked anything yet. Try /brief."),
    }
}

/// The pane that `words` name, or else the one `by` further on.
pub fn pane(app: &mut App, words: &str, by: isize) {
    let shown: Vec<_> = PANES.into_iter().filter(|pane| *pane != Pane::Paper || app.has_paper()).collect();
    let at = shown.iter().position(|pane| *pane == app.focus).unwrap_or(0);
    let pane = match words {
        "" => Some(shown[turned(at, by, shown.len())]),
        name => PANES.into_iter().find(|pane| format!("{pane:?}").eq_ignore_ascii_case(name)),
    };
    app.screen = Screen::Panes;
    match pane {
        Some(pane) => app.focus_on(pane),
        None => app.notify("The panes are chat, trace, context and paper."),
    }
}

pub fn zoom(app: &mut App, words: &str) {
    app.zoomed = !app.zoomed || !words.is_empty();
    app.screen = Screen::Panes;
    if !words.is_empty() {
        pane(app, words, 0);
    }
}

pub fn copy(app: &mut App) {
    let trace = app.trace();
    let (rows, at) = trace_rows(app.tab());
    let text = match (app.focus, at.map(|at| rows[at].0)) {
        (Pane::Chat, _) => trace.chat.last().map(|line| line.text.clone()),
        (Pane::Paper, _) => DraftSnapshot::latest(trace).map(|snapshot| plain_text::render(&snapshot.edition)),
        (Pane::Context, _) => trace.model_calls().next_back().map(|call| call.to_openai().to_string()),
        (Pane::Trace, row) => row.map(|(TraceRow::Node(node) | TraceRow::Samples(node))| {
            let sections = trace.inspect(node).sections;
            sections.iter().map(|section| format!("# {}\n{}\n", section.name, section.text)).collect()
        }),
    };
    let label = match app.focus {
        Pane::Chat => "the last message",
        Pane::Trace => "this step",
        Pane::Context => "the last request",
        Pane::Paper => "the paper",
    };
    match text {
        Some(text) => app.effects.push(Effect::Copy { text, label: label.into() }),
        None => app.notify("There is nothing here to copy."),
    }
}

pub fn open(app: &mut App) {
    // A recording may come from anyone, so a path in one is never opened.
    let page = DraftSnapshot::latest(app.trace()).and_then(|snapshot| snapshot.page.clone()).filter(|_| !app.replaying);
    match page.and_then(|page| url::Url::from_file_path(page).ok()) {
        Some(page) => {
            app.notify(format!("Opening {page}"));
            app.effects.push(Effect::Open(page));
        }
        None => app.notify("No page has been published here yet."),
    }
}

pub fn mouse(app: &mut App) {
    app.mouse = !app.mouse;
    app.effects.push(Effect::CaptureMouse(app.mouse));
    app.notify(if app.mouse { "The mouse scrolls and picks panes." } else { "The mouse is free to select text." });
}

pub fn theme(app: &mut App, words: &str) {
    match serde_json::from_value(words.to_lowercase().into()) {
        Ok(name) => app.theme = Theme::named(name, app.background),
        Err(_) => app.notify("The themes are normal, dark, light, contrast and plain."),
    }
}

pub fn help(app: &mut App) {
    app.screen = if matches!(app.screen, Screen::Help(_)) { app.home() } else { Screen::Help(Scroll::default()) };
}
