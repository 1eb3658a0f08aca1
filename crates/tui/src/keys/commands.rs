//! The app's slash commands, and the keys that do the same wherever the screen has no use for them.

use crossterm::event::KeyCode::*;
use crossterm::event::KeyModifiers;

use super::action::Action::{self, *};
use super::binding::{Binding, Table, command, ctrl, key};

#[rustfmt::skip]
pub const COMMAND_GROUPS: &[(&str, Table)] = &[
    ("Make a paper", &[
        session_command("/brief [N]", "A morning brief of up to N stories"),
        session_command("/deep-dive [N]", "Themes in depth, with editorials"),
        session_command("/follow TOPIC", "What has changed in one story"),
        session_command("/research [TOPIC]", "Build a paper together, step by step"),
        command("/open", &[Char('o')], "Open the paper in the browser", Open),
    ]),
    ("Sessions", &[
        command("/session NAME|PATH", &[], "Switch architecture", Session),
        key(&[F(1), Char('1')], SessionTab("1"), ""),
        key(&[F(2), Char('2')], SessionTab("2"), ""),
        key(&[F(3), Char('3')], SessionTab("3"), ""),
        command("/tab", &[Char(']')], "The next tab, or the one before", NextTab(1)),
        key(&[Char('[')], NextTab(-1), ""),
        command("/compare [again|NAMES]", &[F(4), Char('c')], "Run them all on one frozen wire", Compare),
        command("/servers", &[Char('s')], "Servers and tools: cost, on or off, call by hand", Servers),
        command("/model [ROLE] [NAME]", &[], "Switch model; a role is agent, writer or reviewer", Model),
        session_command("/compact", "Shorten the conversation"),
        session_command("/context [NAME] [on|off]", "Context techniques: list them, or switch one"),
        command("/new", &[], "Start an empty conversation", New),
        command("/resume [N]", &[], "Continue an earlier conversation", Resume),
    ]),
    ("The reader", &[
        command("/init", &[], "Set up your daily paper", Init),
        session_command("/ask N QUESTION", "Ask about a story of the latest paper"),
        session_command("/interests [add|remove A, B]", "List or change interests"),
        session_command("/prefer [TEXT|remove N]", "List, add or remove reading habits"),
        session_command("/style brief|detailed|technical", "The length of summaries"),
        command("/wire sample|live|FOLDER", &[], "The workshop, on another wire", Wire),
        command("/workshop", &[Char('w')], "A scratch store and the sample reader", Workshop),
        command("/today", &[Char('t')], "Your own paper and archive", Today),
    ]),
    ("Step through a run", &[
        command("/teach [LESSON]", &[], "A lesson, or the list of them", Teach),
        command("/step", &[PageDown], "One step on", Step),
        command("/back", &[PageUp], "One step back", Back),
        command("/next", &[Char('n')], "On to the next point of interest", Next),
        command("/play", &[F(5), Char(' '), Char('.')], "Play or pause", Play),
        command("/rewind", &[Home], "Back to the start", Rewind),
        command("/skip", &[End], "On to the end (or Enter on an empty line)", Skip),
        command("/pace SECONDS", &[], "How long a run takes to show; 0 is at once", Pace),
        key(&[Char('+')], Faster, ""),
        key(&[Char('-')], Slower, ""),
        command("/inspect", &[Char('i')], "What did the model see?", Inspect),
        command("/audit", &[Char('a')], "Where the tokens went, and what to change", Audit),
    ]),
    ("Change a run", &[
        command("/fork", &[Char('f')], "Go on from this step in a new tab, with a change", Fork),
        command("/you", &[Char('b')], "Be the model, from this step on", BeModel),
        session_command("/fault TOOL KIND", "Make a tool fail: once, always, slow, inject or off"),
        session_command("/filter on|off", "The injection filter"),
    ]),
    ("The screen", &[
        command("/pane [NAME]", &[Tab], "The next pane, or the one named", NextPane(1)),
        key(&[BackTab], NextPane(-1), ""),
        command("/zoom [NAME]", &[Char('z')], "One pane, full screen", Zoom),
        command("/copy", &[Char('y')], "Copy the pane's content", Copy),
        command("/mouse", &[Char('m')], "Free the mouse for selecting text", Mouse),
        command("/theme NAME", &[], "Colours: normal, dark, light, contrast or plain", Theme),
        command("/private", &[], "Hide personal data from an audience", Private),
        command("/help", &[Char('?')], "This page", Help),
        command("/cancel", &[], "Cancel a run; when idle, the key quits", Cancel),
        ctrl(&[Char('c')], Interrupt),
        command("/suspend", &[Char('z')], "Back to the shell, until `fg`", Suspend).holding(KeyModifiers::CONTROL),
        command("/quit", &[Char('q')], "Quit", Quit),
    ]),
];

const fn session_command(usage: &'static str, help: &'static str) -> Binding {
    command(usage, &[], help, RunInSession)
}

pub fn all() -> Vec<Binding> {
    COMMAND_GROUPS.iter().flat_map(|(_, commands)| *commands).copied().collect()
}

/// Every command by name, and only these by key.
pub fn with_keys_for(actions: &[Action]) -> Vec<Binding> {
    all()
        .into_iter()
        .map(|row| if actions.contains(&row.action) { row } else { Binding { keys: &[], ..row } })
        .collect()
}
