//! Carries out an action, whether a key or a slash command asked for it.

pub(super) mod compare_job;
mod reader;
mod run;
mod triage;
mod view;

use std::time::Duration;

use crate::keys::{Action, Binding, READER, commands_by_name};
use crate::state::{App, Effect, ReaderTask, Screen, Task};

/// A name that isn't in the table may be a server's prompt, so it goes to the session.
pub fn by_name(app: &mut App, typed: &str) {
    let (name, words) = typed.split_once(char::is_whitespace).unwrap_or((typed, ""));
    let is_named = |command: &Binding| command.name().eq_ignore_ascii_case(name);
    match commands_by_name(app).into_iter().find(is_named).map(|command| command.action) {
        None if READER.iter().any(is_named) => app.notify("That is for your paper. /today opens it."),
        None | Some(Action::RunInSession) => perform(app, Action::RunInSession, typed),
        Some(action) => perform(app, action, words.trim()),
    }
}

/// `words` are a slash command's arguments.
pub fn perform(app: &mut App, action: Action, words: &str) {
    let is_taken = match app.screen {
        Screen::Panes => app.perform_in_panes(action),
        Screen::Reader => reader::perform(app, action, words),
        Screen::Inspector(_) => app.perform_in_inspector(action),
        Screen::Comparison { .. } => app.perform_in_comparison(action),
        Screen::Servers { .. } => app.perform_in_servers(action),
        Screen::Audit(_) => app.perform_in_audit(action),
        Screen::Turn => app.perform_in_turn(action),
        Screen::ForkEditor(_) => app.perform_in_fork_editor(action),
        Screen::Help(_) | Screen::Lesson(_) => false,
    };
    if !is_taken {
        perform_anywhere(app, action, words);
    }
}

fn perform_anywhere(app: &mut App, action: Action, words: &str) {
    match action {
        Action::RunInSession => run::in_session(app, words),
        Action::Close => app.screen = app.home(),
        Action::Scroll(rows) => app.scroll(app.focus, rows),
        Action::Page(pages) => app.scroll(app.focus, pages * app.page_rows()),
        Action::StartCommand => {
            app.screen = app.home();
            app.begin_typing("/");
        }
        Action::Open => view::open(app),
        Action::Session => run::session(app, words, false),
        Action::SessionTab(name) => run::session(app, name, true),
        Action::NextTab(by) => app.next_tab(by),
        Action::Fork => app.ask_about_fork(),
        Action::BeModel => app.be_the_model(),
        Action::Compare => run::compare(app, words),
        Action::CompareAgain => run::compare(app, "again"),
        Action::Servers => run::servers(app),
        Action::Model => run::model(app, words),
        Action::New => run::new(app),
        Action::Resume => run::queue_if_live(app, Task::Resume(words.parse().ok())),
        Action::Init => run::queue_if_live(app, Task::Reader(ReaderTask::Init)),
        Action::Wire => run::wire(app, words),
        Action::Workshop => run::queue_if_live(app, Task::Workshop(None)),
        Action::Today => run::today(app),
        Action::Teach => app.teach(words),
        Action::Step => view::play(app).step(),
        Action::Back => view::play(app).step_back(),
        Action::Next => view::play(app).next_point(),
        Action::Play => view::play_or_pause(app),
        Action::Rewind => view::play(app).rewind(),
        Action::Skip => view::play(app).skip_to_end(),
        Action::Pace => view::pace(app, words),
        Action::Faster => view::set_pace(app, app.pace / 2),
        Action::Slower => view::set_pace(app, (app.pace * 2).max(Duration::from_secs(2))),
        Action::Inspect => view::inspect(app),
        Action::Audit => app.open_audit(),
        Action::NextPane(by) => view::pane(app, words, by),
        Action::Zoom => view::zoom(app, words),
        Action::Copy => view::copy(app),
        Action::Mouse => view::mouse(app),
        Action::Theme => view::theme(app, words),
        Action::Private => app.toggle_private(),
        Action::Help => view::help(app),
        Action::Cancel => run::cancel(app, false),
        Action::Interrupt => run::cancel(app, true),
        Action::Suspend => app.effects.push(Effect::Suspend),
        Action::Quit => app.effects.push(Effect::Quit),
        // These mean something only on the screen, or in the form, whose table has them.
        Action::Select
        | Action::Toggle
        | Action::Sideways(_)
        | Action::Pick(_)
        | Action::Search
        | Action::UnfoldAll => {}
        Action::Type(_) | Action::ClearLine | Action::NewLine | Action::Complete | Action::Accept | Action::Decline => {
        }
        Action::HandBack | Action::Fault | Action::Export => {}
        Action::RemoveStory | Action::MoveStory(_) | Action::AddStory => {}
        Action::Reader(_) | Action::Lesson(_) => {}
    }
}
