//! Commands that run something, or change the session, model or wire that runs it.

use std::sync::Arc;

use anyhow::{Result, ensure};
use copydesk_context::Log;
use copydesk_llm::ModelChoice;
use copydesk_session::{SessionConfig, UserCommand, WORKFLOWS};

use super::compare_job;
use crate::state::{App, Effect, PlayMode, Screen, Scroll, Task};

/// Runs what was typed in the tab's session.
pub fn in_session(app: &mut App, typed: &str) {
    let needs_smart_tools = |name: &str| WORKFLOWS.iter().any(|(_, prompt)| *prompt == name);
    let has_them =
        app.tab().session_config.servers.iter().any(|server| ["smart", "news"].contains(&server.get_ref().as_str()));
    match UserCommand::typed(typed) {
        Err(error) => app.notify(error),
        Ok(UserCommand::Prompt { name, .. }) if needs_smart_tools(&name) && !has_them => {
            app.notify("That needs the smart tools of Session 2 or 3. Press F2.")
        }
        Ok(command) if command.is_workflow() => app.start_in_new_context(typed, command),
        Ok(command) => app.start(typed, command),
    }
}

/// With `any_suffixes`, a tab counts as this session's whatever has been switched on in it.
pub fn session(app: &mut App, name: &str, any_suffixes: bool) {
    let tab_where = |fits: &dyn Fn(&SessionConfig) -> bool| {
        app.tabs.iter().map(|tab| tab.session_config.clone()).find(|config| config.is_shipped() && fits(config))
    };
    let open = tab_where(&|config| config.id == name).or(tab_where(&|config| any_suffixes && config.base_id() == name));
    match name {
        _ if !app.check_live() => {}
        "" => app.notify(format!(
            "Name a session ({}), or the folder of your own.",
            SessionConfig::shipped_names(app.shipped).join(", ")
        )),
        name => match open {
            Some(session_config) => app.show_session(session_config),
            None => app.queue(Task::LoadSession(name.into())),
        },
    }
}

/// Shows the comparison. It is run if there is none that is up to date, or if the user names what to run.
pub fn compare(app: &mut App, words: &str) {
    if !app.check_live() {
        return;
    }
    if words.is_empty() && matches!(app.screen, Screen::Comparison { .. }) {
        return app.screen = Screen::Panes;
    }
    if app.show_fork_beside_original(words) {
        return;
    }
    let shows_job =
        matches!(app.screen, Screen::Comparison { .. }) && app.comparison.as_ref().is_some_and(|old| old.job.is_some());
    if shows_job || !app.tab().session_config.makes_paper() {
        return compare_job::show_or_ask(app, words);
    }
    let own = app.tabs.iter().filter(|tab| tab.fork_of.is_none());
    let tabs: Vec<_> = own.map(|tab| tab.session_config.clone()).filter(|config| config.makes_paper()).collect();
    let session_configs = match sessions_to_compare(app, &tabs, words) {
        Ok(session_configs) => session_configs,
        Err(error) => return app.notify(error),
    };
    app.screen = Screen::Comparison { page: 0, scroll: Scroll::default() };
    let is_up_to_date = app.comparison.as_ref().is_some_and(|old| {
        let has_same_tabs = old.job.is_none() && !old.is_fork && old.is_for(&tabs);
        old.working.is_some() || (words.is_empty() && old.failure.is_none() && !old.is_stale && has_same_tabs)
    });
    if !is_up_to_date {
        app.start_comparison(session_configs, tabs, None);
    }
}

/// The sessions that `words` name, open or shipped. With none named, the open ones, and `skim` after Session 1.
fn sessions_to_compare(app: &App, tabs: &[Arc<SessionConfig>], words: &str) -> Result<Vec<Arc<SessionConfig>>> {
    let named = |name: &str| match tabs.iter().find(|session_config| session_config.id == name) {
        Some(open) => Ok(open.clone()),
        None => {
            let base = name.split('+').next().unwrap_or(name);
            let is_shipped = SessionConfig::shipped_names(app.shipped).iter().any(|shipped| shipped == base);
            ensure!(is_shipped, "Open {name} first, with /session.");
            let session_config = SessionConfig::load(name, app.shipped)?;
            ensure!(session_config.makes_paper(), "The session {name} makes no paper.");
            Ok(Arc::new(session_config))
        }
    };
    let mut names: Vec<_> = words.split([',', ' ']).filter(|name| !["", "again"].contains(name)).collect();
    if let Some(old) = app.comparison.as_ref().filter(|old| words == "again" && old.job.is_none()) {
        names.extend(old.runs.iter().map(|(session_config, _)| session_config.id.as_str()));
    }
    if !names.is_empty() {
        return names.into_iter().map(named).collect();
    }
    let mut session_configs = tabs.to_vec();
    if tabs.first().is_some_and(|first| first.id.split('+').next() == Some("1"))
        && tabs.iter().all(|tab| tab.id != "skim")
    {
        session_configs.insert(1, named("skim")?);
    }
    Ok(session_configs)
}

pub fn servers(app: &mut App) {
    if app.tab().servers.is_empty() && !app.tab().busy {
        app.start("/servers", UserCommand::Connect);
    }
    app.screen = Screen::Servers { cursor: 0, scroll: Scroll::default() };
}

pub fn model(app: &mut App, words: &str) {
    if !words.is_empty() {
        return queue_if_live(app, Task::SwitchModel(words.into()));
    }
    let line = |ModelChoice { name, key_variable, has_key }: &ModelChoice| match key_variable {
        Some(variable) if *has_key => format!("\n- `{name}`: **{variable} is set**"),
        Some(variable) => format!("\n- `{name}`: needs {variable}"),
        None => format!("\n- `{name}`"),
    };
    let provider = |name: &str| name.split('/').next().map(String::from);
    let mut choices = app.status.choices.clone();
    choices.dedup_by_key(|choice| provider(&choice.name));
    let choices: String = choices.iter().map(line).collect();
    app.post_notice(&format!(
        "The model is: {}.\n{choices}\n\n`/model NAME` switches. `/model writer NAME` lets the built-in editor plan, and a small model write.",
        app.status.model
    ));
}

pub fn new(app: &mut App) {
    if app.check_idle() {
        app.tab_mut().show(Log::default());
    }
}

pub fn wire(app: &mut App, words: &str) {
    match words {
        "" => app.notify(format!(
            "The wire is {}. Name another: sample, live, or a folder from `copydesk wire save`.",
            app.status.wire
        )),
        name => queue_if_live(app, Task::Workshop(Some(name.into()))),
    }
}

pub fn today(app: &mut App) {
    if app.status.policy.opens_on_paper { app.open_paper() } else { queue_if_live(app, Task::Today) }
}

pub fn queue_if_live(app: &mut App, task: Task) {
    if app.check_live() {
        app.queue(task);
    }
}

/// Stops the nearest thing that is going on.
pub fn cancel(app: &mut App, may_quit: bool) {
    let comparing = app.comparison.as_ref().is_some_and(|comparison| comparison.working.is_some());
    let working: Vec<_> =
        app.tabs.iter().chain(&app.other_mode_tabs).filter(|tab| tab.busy).map(|tab| tab.id).collect();
    let tab = app.tab_mut();
    let id = tab.id;
    let busy = tab.busy;
    let revealing = tab.player.mode == PlayMode::Paced && tab.player.is_behind();
    if busy || revealing {
        tab.player.skip_to_end();
    }
    match () {
        () if busy => app.queue(Task::Cancel(id)),
        () if revealing => app.notify("That run had already finished, so here is its end."),
        () if comparing => app.queue(Task::CancelComparison),
        () if !working.is_empty() => working.into_iter().for_each(|id| app.queue(Task::Cancel(id))),
        () if !app.prompt.text().is_empty() => app.prompt.set(""),
        () if may_quit => app.effects.push(Effect::Quit),
        () => app.notify("Nothing is running."),
    }
}
