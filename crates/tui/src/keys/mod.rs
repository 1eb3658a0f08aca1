//! Key tables: each row gives the keys, a typed `Action`, and the words for the footer and the help.
//!
//! A key press and the footer read the same list of rows, so the footer can't show a key that does something else.

mod action;
mod binding;
mod commands;
mod completion;
mod lesson;
mod panes;
mod reader;
mod screens;

pub use action::{Action, LessonAction, ReaderAction};
pub use binding::Binding;
pub use commands::COMMAND_GROUPS;
pub use completion::{Completion, commands_by_name, completions};
pub use lesson::lesson_help;
pub use reader::READER;

use crossterm::event::KeyEvent;

use crate::state::{App, LessonScreen, Screen};
use binding::{Table, hint, name_of};

/// What a key does now.
pub fn action_for(app: &App, key: KeyEvent) -> Option<Action> {
    first_match(&bindings(app), key)
}

/// The footer's entries, as keys and their meaning. An action whose keys are all taken is shown as its command.
pub fn hints(app: &App) -> Vec<(String, &'static str)> {
    let rows = bindings(app);
    let mut shown: Vec<(String, &str)> = Vec::new();
    let mut seen = Vec::new();
    for Binding { action, hint, .. } in rows.iter().filter(|row| !row.hint.is_empty()) {
        if seen.contains(&action) {
            continue;
        }
        seen.push(action);
        let mut ways = rows.iter().filter(|row| row.action == *action);
        let key = ways.clone().flat_map(Binding::presses).find(|key| first_match(&rows, *key) == Some(*action));
        match (key.map(name_of), shown.last_mut()) {
            (Some(name), Some((keys, words))) if words == hint => {
                *keys += &if name.is_ascii() { format!(" {name}") } else { name };
            }
            (Some(name), _) => shown.push((name, hint)),
            (None, _) => {
                let name = ways.find_map(|row| row.name().strip_prefix('/'));
                shown.extend(name.map(|name| (format!("/{name}"), if name == *hint { "" } else { *hint })));
            }
        }
    }
    shown
}

/// The groups of the help screen. Over the paper, its keys come first.
pub fn help_groups(over_paper: bool) -> Vec<(&'static str, Table)> {
    let mut groups = [
        &[("The prompt", panes::PROMPT)],
        COMMAND_GROUPS,
        &[("In a pane", panes::SCROLLING), ("In the Paper pane", panes::PAPER)],
    ]
    .concat();
    groups.insert(if over_paper { 0 } else { groups.len() }, ("Reading your paper", READER));
    groups
}

/// Each row that has help, with its own keys and those of the rows under it that have none.
pub fn help_entries(table: &[Binding]) -> impl Iterator<Item = (&Binding, String)> {
    let keys = |rows: &[Binding]| rows.iter().flat_map(Binding::presses).map(name_of).collect::<Vec<_>>().join(" ");
    table.chunk_by(|_, next| next.help.is_empty()).map(move |rows| (&rows[0], keys(rows)))
}

/// The rows in force. Of those that share a key, the first wins.
fn bindings(app: &App) -> Vec<Binding> {
    let own = match (&app.screen, app.form_index()) {
        (Screen::Lesson(LessonScreen::Menu(_)), _) => lesson::of_menu(app),
        (Screen::Lesson(LessonScreen::Step(state)), _) => lesson::of_step(state),
        (_, Some(index)) => screens::of_form(&app.forms[index]),
        (Screen::Reader, _) if app.typing => {
            panes::prompt(app, &[hint(Action::Select, "send"), hint(Action::Close, "cancel")])
        }
        (Screen::Reader, _) => reader::bindings(app),
        (Screen::Panes, _) => panes::bindings(app),
        (screen, _) => screens::bindings(screen),
    };
    let everywhere =
        commands::all().into_iter().filter(|row| matches!(row.action, Action::Interrupt | Action::Suspend));
    everywhere.chain(own).collect()
}

fn first_match(rows: &[Binding], key: KeyEvent) -> Option<Action> {
    rows.iter().find_map(|row| row.action_for(key))
}
