//! A lesson's title bar and footer. The title names the wire and the model, so that the built-in editor is never taken
//! for an LLM.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::text::clipped;
use super::wrap::cells;
use crate::state::{App, LessonScreen, LessonState, Overlay, Screen, StepState};

pub fn draw(frame: &mut Frame, title: Rect, footer: Rect, app: &App) {
    let theme = &app.theme;
    let width = usize::from(title.width);
    let state = if let Screen::Lesson(LessonScreen::Step(state)) = &app.screen { Some(&**state) } else { None };

    let mut left = Line::from(Span::styled(" copydesk ", theme.accent));
    if let Some(state) = state {
        left.push_span(Span::styled(format!(" {}", clipped(&state.lesson.label(), 32)), theme.strong));
        left.push_span(format!("  {} of {}", state.step + 1, state.lesson.steps.len()));
        let (wire, model) = state.setting();
        let room = width.saturating_sub(left.width() + 2);
        let short = state.own.0.shortened(model);
        let forms = [format!("{wire} wire · {model}"), format!("{wire} wire · {short}"), short];
        let right = forms.iter().find(|form| cells(form) <= room).unwrap_or(&forms[2]);
        frame.render_widget(Line::raw(clipped(right, room) + " ").right_aligned(), title);
    }
    frame.render_widget(left, title);

    if let Some(toast) = &app.toast {
        return frame
            .render_widget(Line::styled(format!(" {}", clipped(toast, width.saturating_sub(1))), theme.warn), footer);
    }
    let mut line = Line::default();
    for (key, meaning) in state.map_or_else(|| menu_hints(app), hints) {
        if line.width() + cells(key) + cells(meaning) + 3 <= width {
            line.extend([Span::styled(format!(" {key}"), theme.accent), Span::raw(format!(" {meaning} "))]);
        }
    }
    frame.render_widget(line, footer);
}

type Hints = Vec<(&'static str, &'static str)>;

fn menu_hints(app: &App) -> Hints {
    let back = app.suspended_lesson.is_some().then_some(("PgUp", "back to the lesson"));
    [("PgDn", "start"), ("↑↓", "choose")]
        .into_iter()
        .chain(back)
        .chain([("q", "the app"), ("Ctrl+C", "quit")])
        .collect()
}

fn hints(state: &LessonState) -> Hints {
    let next = ("PgDn", "next");
    let back = ("PgUp", "back");
    let keys = ("?", "keys");
    let home = ("Esc", "back to the step");
    let is_inspector = matches!(state.replay.screen, Screen::Inspector(_));
    match &state.step_state {
        _ if matches!(state.overlay, Overlay::Contents(_)) => vec![("↑↓", "choose"), ("Enter", "go"), ("Esc", "close")],
        _ if state.overlay == Overlay::Keys => vec![("Esc", "close")],
        _ if state.is_searching() => vec![("Enter", "find"), ("Esc", "cancel")],
        _ if state.exploring && is_inspector => {
            vec![home, ("Enter", "unfold"), ("←→", "other rows"), ("/", "search"), ("y", "copy"), next]
        }
        _ if state.exploring => vec![home, ("Tab", "pane"), ("z", "zoom"), ("[ ]", "events"), ("i", "inspect"), next],
        StepState::Waiting | StepState::Failed(_) if state.can_fall_back() => {
            vec![("f", "go on with the sample wire and the built-in editor"), back, keys]
        }
        StepState::Ready(page) if page.question.is_some() => {
            vec![("A number", "is your guess"), ("PgDn", "shows the answer"), back, ("s", "notes"), keys]
        }
        _ => {
            let next = if state.step + 1 == state.lesson.steps.len() { ("PgDn", "lessons") } else { next };
            let look = if is_inspector {
                [("↑↓", "move"), ("Enter", "unfold")]
            } else {
                [("i", "inspect"), ("Tab", "pane")]
            };
            let look = look.into_iter().filter(|_| state.has_run());
            [next, back].into_iter().chain(look).chain([("s", "notes"), keys, ("q", "leave")]).collect()
        }
    }
}
