//! The keys of a lesson. A clicker sends PageDown, PageUp, F5, Esc, a full stop and `b`: the first two always turn the
//! page, and none of the others can lose the place.

use crossterm::event::KeyCode::{self, *};

use super::action::Action::*;
use super::action::LessonAction as L;
use super::binding::{Binding, Table, hint, key};
use super::panes::{SCROLLING, TRACE};
use super::screens::own_table;
use crate::state::{App, LessonState, Overlay, Pane, Screen, StepState};

static DIGITS: [KeyCode; 9] =
    [Char('1'), Char('2'), Char('3'), Char('4'), Char('5'), Char('6'), Char('7'), Char('8'), Char('9')];

const TURNING: Table = &[
    key(&[PageDown, Char(' ')], Lesson(L::Next), "").help("The next step. At a question, it shows the answer"),
    key(&[PageUp, Backspace], Lesson(L::Move(-1)), "").help("The step before"),
];

/// While the student explores, the replay has these keys.
const ARROWS: Table = &[
    key(&[Right], Lesson(L::Next), "").help("The same, until you look into the run"),
    key(&[Left], Lesson(L::Move(-1)), ""),
];

const STEP: Table = &[
    key(&[Char('t')], Lesson(L::Contents), "").help("The table of steps; the first step; the last"),
    key(&[Home], Lesson(L::Move(isize::MIN)), ""),
    key(&[End], Lesson(L::Move(isize::MAX)), ""),
    key(&[Char('s')], Lesson(L::Notes), "").help("Notes (or use `teach --presenter`); these keys"),
    key(&[Char('?')], Lesson(L::Keys), ""),
    key(&[Esc], Lesson(L::Return), "").help("Back to what the step shows"),
    key(&[Char('f')], Lesson(L::FallBack), "").help("To the sample wire and the built-in editor, or back"),
    key(&[Char('l')], Lesson(L::List), "").help("The list of lessons; the app, where /teach comes back"),
];

/// These work in the list of lessons too.
const ANYWHERE: Table = &[
    key(&[Char('q')], Lesson(L::Leave), ""),
    key(&[Char('c')], Lesson(L::Contrast), "").help("High contrast; hide personal data"),
    key(&[Char('p')], Private, ""),
];

/// The app's actions that only change the view. The others would start runs, or quit.
const REPLAY: Table = &[
    key(&[Char('i')], Inspect, "").help("Inspect: what did the model see?"),
    key(&[Tab], NextPane(1), "").help("Another pane; all four panes; scroll"),
    key(&[BackTab], NextPane(-1), ""),
    key(&[Char('z')], Zoom, ""),
    key(&[Up], Scroll(-1), ""),
    key(&[Down], Scroll(1), ""),
    key(&[Char(']')], Step, "").help("The next event; the one before; the next of interest"),
    key(&[Char('[')], Back, ""),
    key(&[Char('n')], Next, ""),
];

const CONTENTS: Table = &[
    key(&[Up, Char('k')], Scroll(-1), "choose"),
    key(&[Down, Char('j')], Scroll(1), "choose"),
    key(&[Enter], Select, "go"),
    key(&[Esc, Char('t')], Close, "close"),
];

const MENU: Table = &[
    key(&[PageDown, Enter, Char(' '), Right], Select, "start"),
    key(&[Up, Char('k')], Scroll(-1), "choose"),
    key(&[Down, Char('j')], Scroll(1), "choose"),
];

/// The keys that `?` lists.
pub fn lesson_help() -> Vec<Binding> {
    let mut guesses = numbers(4, "");
    guesses[0].help = "Answer a question";
    [TURNING, ARROWS, &guesses, STEP, ANYWHERE, REPLAY].concat()
}

pub fn of_menu(app: &App) -> Vec<Binding> {
    let back = match app.suspended_lesson {
        Some(_) => key(&[PageUp, Esc], Close, "back to the lesson"),
        None => key(&[PageUp], Scroll(-1), ""),
    };
    let footer = [back, hint(Lesson(L::Leave), "the app"), hint(Interrupt, "quit")];
    [MENU, &footer, &numbers(DIGITS.len(), ""), ANYWHERE].concat()
}

pub fn of_step(state: &LessonState) -> Vec<Binding> {
    let replay = &state.replay;
    let in_trace = matches!(replay.screen, Screen::Panes) && replay.focus == Pane::Trace && !state.shows_slide();
    let shown = if in_trace { TRACE } else { own_table(&replay.screen) };
    let shown: Vec<_> =
        shown.iter().filter(|row| row.action != CompareAgain).map(|row| Binding { hint: "", ..*row }).collect();
    let first = match state.overlay {
        Overlay::Contents(_) => CONTENTS.into(),
        Overlay::Keys => vec![key(&[Esc], Close, "close")],
        _ if state.is_searching() => own_table(&replay.screen).into(),
        _ => footer(state),
    };
    let guesses = numbers(state.choices(), "");
    let arrows = if state.exploring { &[] } else { ARROWS };
    [&first, TURNING, arrows, &guesses, STEP, ANYWHERE, &shown, REPLAY, SCROLLING].concat()
}

fn footer(state: &LessonState) -> Vec<Binding> {
    let next = |words| hint(Lesson(L::Next), words);
    let (back, home) = (hint(Lesson(L::Move(-1)), "back"), hint(Lesson(L::Return), "back to the step"));
    let (notes, keys) = (hint(Lesson(L::Notes), "notes"), hint(Lesson(L::Keys), "keys"));
    let (pane, inspect, unfold) = (hint(NextPane(1), "pane"), hint(Inspect, "inspect"), hint(Select, "unfold"));
    let is_inspector = matches!(state.replay.screen, Screen::Inspector(_));
    match state.step_state {
        _ if state.exploring && is_inspector => {
            let rows = [hint(Sideways(-1), "other rows"), hint(Sideways(1), "other rows")];
            [&[home, unfold][..], &rows, &[hint(Search, "search"), hint(Copy, "copy"), next("next")]].concat()
        }
        _ if state.exploring => {
            vec![home, pane, hint(Zoom, "zoom"), hint(Back, "events"), hint(Step, "events"), inspect, next("next")]
        }
        StepState::Waiting | StepState::Failed(_) if state.can_fall_back() => {
            vec![hint(Lesson(L::FallBack), "go on with the sample wire and the built-in editor"), back, keys]
        }
        _ if state.choices() > 0 => {
            [numbers(state.choices(), "your guess"), vec![next("shows the answer"), back, notes, keys]].concat()
        }
        _ => {
            let is_last = state.step + 1 == state.lesson.steps.len();
            let look: &[Binding] = match state.has_run() {
                true if is_inspector => &[hint(Scroll(-1), "move"), hint(Scroll(1), "move"), unfold],
                true => &[inspect, pane],
                false => &[],
            };
            let turning = [next(if is_last { "lessons" } else { "next" }), back];
            [&turning, look, &[notes, keys, hint(Lesson(L::Leave), "leave")]].concat()
        }
    }
}

fn numbers(count: usize, hint: &'static str) -> Vec<Binding> {
    DIGITS.chunks(1).take(count).enumerate().map(|(index, digit)| key(digit, Pick(index), hint)).collect()
}
