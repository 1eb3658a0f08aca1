//! The keys of a form, and of each screen that covers the panes. A new screen adds one table here.

use crossterm::event::KeyCode::*;

use super::action::Action::*;
use super::binding::{Binding, CLEAR_LINE, SLASH, TEXT, Table, ctrl, hint, key};
use super::commands;
use super::panes::{SCROLLING, SESSIONS};
use crate::state::{OpenForm, Screen};

const INSPECTOR: Table = &[
    key(&[Enter], Select, "unfold"),
    key(&[Char('a')], UnfoldAll, "all"),
    key(&[Left, Char('h')], Sideways(-1), "other rows"),
    key(&[Right, Char('l')], Sideways(1), "other rows"),
    key(&[Char('/')], Search, "search"),
    key(&[Char('n')], Next, "next"),
    key(&[Char('y')], Copy, "copy"),
];

const SEARCH: Table = &[key(&[Enter], Select, "find"), key(&[Esc], Close, "cancel"), CLEAR_LINE, TEXT];

const COMPARISON: Table = &[
    key(&[Left, Char('h'), BackTab, PageUp], Sideways(-1), "pages"),
    key(&[Right, Char('l'), Tab, PageDown, Char(' ')], Sideways(1), "pages"),
    key(&[Char('r')], CompareAgain, "run again"),
    key(&[Char('e')], Export, "export"),
];

const SERVERS: Table = &[
    hint(Scroll(-1), "choose"),
    hint(Scroll(1), "choose"),
    key(&[Char(' ')], Toggle, "on or off"),
    key(&[Enter], Select, "call by hand"),
    key(&[Char('f')], Fault, "fault"),
];

const TURN: Table = &[
    key(&[Up, Char('k')], Sideways(-1), "choose"),
    key(&[Down, Char('j')], Sideways(1), "choose"),
    key(&[Enter], Select, "fill in"),
    key(&[Char('m')], HandBack, "hand back to the model"),
    hint(Page(-1), "read"),
    hint(Page(1), "read"),
];

const FORK_EDITOR: Table = &[
    key(&[F(5)], Accept, "run the fork"),
    ctrl(&[Char('s')], Accept),
    key(&[Esc], Close, "cancel"),
    Binding { hint: "delete the line", ..ctrl(&[Char('k')], Decline) },
    CLEAR_LINE,
    TEXT,
];

const AUDIT: Table = &[
    hint(Scroll(-1), "choose"),
    hint(Scroll(1), "choose"),
    key(&[Enter], Select, "see the step"),
    key(&[Char(' ')], Toggle, "on or off"),
    key(&[Left, Char('h'), BackTab], Sideways(-1), "by tool"),
    key(&[Right, Char('l'), Tab], Sideways(1), "by tool"),
];

/// What every such screen has, after its own keys.
const COVERING: Table = &[
    SLASH,
    key(&[PageUp], Page(-1), ""),
    key(&[PageDown, Char(' ')], Page(1), ""),
    key(&[Home], Scroll(isize::MIN), ""),
    key(&[End], Scroll(isize::MAX), ""),
];

const FORM: Table = &[
    key(&[Enter], Select, "go on"),
    key(&[F(5)], Accept, "done"),
    key(&[Tab, Down], Scroll(1), "next"),
    key(&[BackTab, Up], Scroll(-1), ""),
    key(&[PageUp], Page(-1), ""),
    key(&[PageDown], Page(1), ""),
    key(&[Esc], Close, "cancel"),
];

pub fn own_table(screen: &Screen) -> Table {
    match screen {
        Screen::Inspector(inspector) if inspector.typing => SEARCH,
        Screen::Inspector(_) => INSPECTOR,
        Screen::Comparison { .. } => COMPARISON,
        Screen::Servers { .. } => SERVERS,
        Screen::Audit(_) => AUDIT,
        Screen::Turn => TURN,
        Screen::ForkEditor(_) => FORK_EDITOR,
        Screen::Help(_) | Screen::Panes | Screen::Reader | Screen::Lesson(_) => &[],
    }
}

pub fn bindings(screen: &Screen) -> Vec<Binding> {
    let back = [key(&[Esc, Char('q')], Close, "back")];
    let scroll = [hint(Scroll(-1), "scroll"), hint(Scroll(1), "scroll")];
    let own = match screen {
        Screen::Inspector(inspector) if inspector.typing => SEARCH.into(),
        Screen::ForkEditor(_) => return FORK_EDITOR.into(),
        Screen::Turn => [TURN, &back].concat(),
        Screen::Comparison { .. } => [&back, COMPARISON, SESSIONS, &scroll].concat(),
        _ => [&back, own_table(screen), &scroll].concat(),
    };
    [&own, COVERING, SCROLLING, &commands::all()].concat()
}

pub fn of_form(form: &OpenForm) -> Vec<Binding> {
    let (left, right) = (key(&[Left], Sideways(-1), "choose"), key(&[Right], Sideways(1), "choose"));
    let own: &[Binding] = match form.entries.get(form.at) {
        None => &[left, right, key(&[Char('y')], Accept, "accept"), key(&[Char('n')], Decline, "decline")],
        Some(entry) if entry.options.is_empty() => &[CLEAR_LINE, TEXT],
        Some(entry) if entry.is_long_list() => &[key(&[Char(' ')], Toggle, "tick")],
        Some(_) => &[left, right, key(&[Char(' ')], Toggle, "tick")],
    };
    let in_list = [key(&[Up], Sideways(-1), "choose"), key(&[Down], Sideways(1), "choose")];
    let in_list = form.entries.get(form.at).filter(|entry| entry.is_long_list()).map_or(&[][..], |_| &in_list);
    [in_list, FORM, own].concat()
}
