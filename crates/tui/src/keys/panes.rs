//! The keys of the four panes, and of the prompt under them.

use crossterm::event::KeyCode::*;
use crossterm::event::KeyModifiers;

use super::action::Action::*;
use super::binding::{Binding, CLEAR_LINE, HELP, SLASH, TEXT, Table, ctrl, hint, key};
use super::commands;
use super::completion::completions;
use crate::state::{App, Pane, PlayMode};

pub const SESSIONS: Table =
    &[hint(SessionTab("1"), "session"), hint(SessionTab("2"), "session"), hint(SessionTab("3"), "session")];

pub const PROMPT: Table = &[
    key(&[Enter], Select, "").help("Send the line; from a pane, go back to the prompt"),
    key(&[Esc], Close, "").help("Leave the prompt, so that single keys work"),
    key(&[Enter], NewLine, "").holding(KeyModifiers::ALT).help("Start a new line"),
    ctrl(&[Char('j')], NewLine),
    key(&[Up], Scroll(-1), "").help("Earlier lines, and later ones"),
    key(&[Down], Scroll(1), ""),
    CLEAR_LINE,
    TEXT,
];

pub const SCROLLING: Table = &[
    key(&[Up, Char('k')], Scroll(-1), "").help("Scroll"),
    key(&[Down, Char('j')], Scroll(1), ""),
    ctrl(&[Char('u')], Page(-1)).help("A page up, or down"),
    ctrl(&[Char('d')], Page(1)),
    key(&[Char('g')], Scroll(isize::MIN), "").help("To the top, or the bottom"),
    key(&[Char('G')], Scroll(isize::MAX), ""),
];

pub const TRACE: Table = &[
    key(&[Enter], Inspect, "inspect"),
    hint(Fork, "fork"),
    key(&[Left, Char('h')], Sideways(-1), "fold"),
    key(&[Right, Char('l')], Sideways(1), "fold"),
];

pub const PAPER: Table = &[
    key(&[Left, Char('h')], Sideways(-1), "story").help("Choose a story"),
    key(&[Right, Char('l')], Sideways(1), "story"),
    key(&[Char('x'), Delete], RemoveStory, "remove").help("Remove it"),
    key(&[Char('K')], MoveStory(-1), "move").help("Move it up, or down"),
    key(&[Char('J')], MoveStory(1), "move"),
    key(&[Char('A')], AddStory, "add").help("Add one that was left out"),
    hint(Open, "browser"),
];

const CONTEXT: Table = &[
    key(&[Left, Char('h')], Sideways(-1), "block"),
    key(&[Right, Char('l')], Sideways(1), "block"),
    hint(Select, "type"),
    hint(Inspect, "inspect"),
];

pub fn bindings(app: &App) -> Vec<Binding> {
    let player = &app.tab().player;
    let (pane, compare, inspect) = (hint(NextPane(1), "pane"), hint(Compare, "compare"), hint(Inspect, "inspect"));
    let (step, back, play) = (hint(Step, "step"), hint(Back, "back"), hint(Play, "play"));
    let skip = hint(Skip, "to the end");
    let playing: &[Binding] = match player.mode {
        _ if app.tab().turn.is_some() => &[hint(BeModel, "your turn"), hint(Interrupt, "cancel")],
        PlayMode::Paused if app.replaying => &[step, back, play, inspect, skip, HELP],
        PlayMode::Paused => &[step, back, hint(Fork, "fork"), hint(BeModel, "be the model"), inspect, skip, play, HELP],
        _ if app.tab().busy || player.is_behind() => {
            &[hint(Skip, "skip"), hint(Play, "pause"), step, hint(Interrupt, "cancel"), pane, HELP]
        }
        _ => &[],
    };
    if app.typing {
        return prompt(
            app,
            &[playing, &[pane], SESSIONS, &[compare, HELP, hint(Back, "step back"), hint(Close, "keys")]].concat(),
        );
    }
    // The audit is what another agent's run is opened for.
    let audit = app.trace().imported().map(|_| hint(Audit, "audit"));
    let own: &[Binding] = match app.focus {
        Pane::Trace => TRACE,
        Pane::Paper => PAPER,
        Pane::Context => CONTEXT,
        Pane::Chat => &[hint(Select, "type"), inspect],
    };
    let first = [pane, hint(Zoom, "zoom"), HELP];
    let last = [compare, hint(StartCommand, "command"), hint(Quit, "quit")];
    let keys = [SLASH, key(&[Enter], Select, ""), key(&[Esc], Close, "")];
    [audit.as_slice(), playing, &first, own, &last, &keys, SCROLLING, &commands::all()].concat()
}

/// The keys while the user is typing, under the screen's own `footer`.
pub fn prompt(app: &App, footer: &[Binding]) -> Vec<Binding> {
    let completing = [key(&[Tab], Complete, "complete"), hint(Scroll(-1), "choose"), hint(Scroll(1), "choose")];
    let first = match app.prompt.text().trim() {
        "" => [&[key(&[Enter], Skip, "")], footer].concat(),
        _ if completions(app).is_empty() => footer.into(),
        _ => [&completing[..], &[hint(Select, "run")]].concat(),
    };
    [&first, PROMPT, &commands::all()].concat()
}
