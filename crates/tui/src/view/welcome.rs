//! The first screen, in place of four empty panes: why to run an agent here, and what to do.

use copydesk_llm::ModelChoice;
use copydesk_memory::EmbedState;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::border::Border;
use super::slide::{centred, in_the_middle, large_letters};
use super::text::{markdown, wrapped};
use super::wrap::{Lines, indent};
use crate::state::{App, Pane};

const WHY: &str = "A model remembers nothing. On every turn an agent sends it the whole **context** again, and pays for \
    every token. Watch that happen, and change it.";
const PANES: &str = "Four panes then follow the run: Chat, Trace, Context and Paper.";
const STEPS: [(&str, &str); 5] = [
    ("/brief", "An agent makes a newspaper. Watch its context fill."),
    ("F2, /brief", "The same job with better tools. F4 then compares the bills."),
    ("PgUp, /fork", "Step back, change what a tool said, and see what follows."),
    ("/you", "Be the model: see what it sees, and choose each call."),
    ("/teach", "Lessons on real runs. No key is needed."),
];
const KEY_CELLS: usize = 13;

pub fn is_due(app: &App) -> bool {
    let is_empty = app.trace().chat.is_empty() && app.trace().nodes.is_empty() && !app.tab().busy;
    let is_first = app.tabs.iter().all(|tab| tab.player.trace.nodes.is_empty());
    is_empty && is_first && !app.replaying && !app.zoomed && app.focus == Pane::Chat
}

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let (border, theme) = (Border { theme: app.theme, focused: false }, &app.theme);
    let room = border.inner(area).as_size();
    let width = usize::from(room.width).clamp(1, 76);
    let step = |(keys, what): &(&str, &str)| {
        let (keys, margin) =
            (Span::styled(format!("{keys:KEY_CELLS$}"), theme.accent), Span::raw(" ".repeat(KEY_CELLS)));
        indent(keys, margin, width, |width| markdown(what, theme, width))
    };
    let session = &app.tab().session_config;
    let mut parts = vec![markdown(WHY, theme, width)];
    match session.welcome.is_none() && session.makes_paper() {
        true => parts.extend([
            STEPS.iter().flat_map(step).collect(),
            wrapped(PANES, theme.faint, width),
            markdown(
                &format!("This is Session **{}**: {}.{}", session.label(), session.idea, remarks(app)),
                theme,
                width,
            ),
        ]),
        false => parts.push(markdown(&invitation(app), theme, width)),
    }
    let body = centred(parts.join(&Line::default()), room.width.into());
    let title = [large_letters("copydesk", theme, usize::from(room.width).max(1)), vec![Line::default()]].concat();
    let title = if title.len() + body.len() <= room.height.into() { title } else { Lines::new() };
    let lines = in_the_middle([title, body].concat(), room);
    border.draw(frame, area, ("See what an agent's context costs", ""), "", lines);
}

/// What an empty chat says.
pub fn invitation(app: &App) -> String {
    let session = &app.tab().session_config;
    let what_to_type = match (&session.welcome, &session.brief) {
        (Some(welcome), _) => welcome,
        (None, Some(_)) => "Type `/brief` and watch its context fill. Then press F1, F2 or F3, and run it again.",
        (None, None) => "Type a message.",
    };
    format!("**{}.** {}\n\n{what_to_type}{}", session.label(), session.idea, remarks(app))
}

fn remarks(app: &App) -> String {
    let mut text = String::new();
    if app.status.model == app.status.fallback.shown()
        && let Some(ModelChoice { name, key_variable: Some(variable), .. }) =
            app.status.choices.iter().find(|it| it.has_key && it.key_variable.is_some())
    {
        text += &format!("\n\n{variable} is set. `/model {name}` would use it.");
    }
    if let EmbedState::Unavailable(why) = &app.embedding {
        text += &format!("\n\nRanking by keywords alone: {why}");
    }
    text
}
