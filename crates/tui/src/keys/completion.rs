//! Completes the prompt's text from the command table and the servers' prompts.

use copydesk_context::techniques;
use copydesk_lesson::Lesson;
use copydesk_session::SessionConfig;

use super::binding::Binding;
use super::commands;
use super::reader::READER;
use crate::state::App;

/// One entry of the completion list.
pub struct Completion {
    pub text: String,
    pub usage: String,
    pub help: String,
}

/// The commands that can be typed now. On the reader screen, its own replace the app's of the same name.
pub fn commands_by_name(app: &App) -> Vec<Binding> {
    let own = if app.is_reading() { READER } else { &[] };
    let is_free = |row: &Binding| !row.usage.is_empty() && own.iter().all(|first| first.name() != row.name());
    own.iter().copied().chain(commands::all().into_iter().filter(is_free)).collect()
}

/// What the text in the prompt could become.
pub fn completions(app: &App) -> Vec<Completion> {
    let typed = app.prompt.text();
    if !typed.starts_with('/') || !app.typing || app.prompt.is_recalled() {
        return Vec::new();
    }
    let mut offered: Vec<_> = match typed.split_once(' ') {
        Some((name, _)) => {
            let argument =
                |word: String| Completion { text: format!("{name} {word}"), usage: word, help: String::new() };
            arguments(app, name).into_iter().map(argument).collect()
        }
        None => {
            let ours = commands_by_name(app).into_iter().map(|each| Completion {
                text: each.name().into(),
                usage: each.usage.into(),
                help: each.help.into(),
            });
            let prompts = app.tab().servers.iter().flat_map(|server| &server.prompts).map(|prompt| {
                let usage = prompt
                    .arguments
                    .iter()
                    .fold(format!("/{}", prompt.name), |usage, (name, _)| format!("{usage} {name}="));
                Completion { text: format!("/{}", prompt.name), usage, help: prompt.description.clone() }
            });
            ours.chain(prompts).collect()
        }
    };
    offered.retain(|completion| completion.text.starts_with(&typed));
    offered.sort_by_key(|completion| completion.text != typed);
    offered
}

fn arguments(app: &App, name: &str) -> Vec<String> {
    let words = match name {
        "/model" => {
            return [app.status.fallback.name.clone()]
                .into_iter()
                .chain(app.status.choices.iter().map(|choice| choice.name.clone()))
                .collect();
        }
        "/session" => return SessionConfig::shipped_names(app.shipped),
        "/context" => return techniques::NAMES.iter().map(|name| name.to_string()).collect(),
        "/fault" => {
            let tools = app.tab().servers.iter().flat_map(|server| &server.tools);
            return tools.map(|tool| tool.spec.name.clone()).collect();
        }
        "/teach" => return Lesson::shipped_names(app.shipped),
        "/style" => "brief detailed technical",
        "/theme" => "normal dark light contrast plain",
        "/filter" => "on off",
        "/wire" => "sample live",
        "/interests" => "add remove",
        "/pane" | "/zoom" => "chat trace context paper",
        _ => "",
    };
    words.split_whitespace().map(String::from).collect()
}
