//! The title bar, which says where you are, and the footer, which says what you can do there.

use copydesk_memory::EmbedState;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::gauge::progress;
use super::reader;
use super::text::clipped;
use super::wrap::cells;
use crate::keys::hints;
use crate::state::{App, Screen};

pub fn title(frame: &mut Frame, area: Rect, app: &App) {
    if app.is_reading() {
        return reader::title(frame, area, app);
    }
    let tabs = |label: &dyn Fn(usize) -> String| {
        let tab = |index: usize| match index == app.current {
            true => Span::styled(format!("[{}]", clipped(&label(index), 20)), app.theme.selected),
            false => Span::raw(format!(" {} ", clipped(&label(index), 20))),
        };
        Line::from_iter([Span::styled(" copydesk ", app.theme.accent)].into_iter().chain((0..app.tabs.len()).map(tab)))
    };
    let full = tabs(&|index| app.tabs[index].session_config.label());
    let short = tabs(&|index| {
        if index == app.current { app.tab().session_config.label() } else { app.tabs[index].session_config.id.clone() }
    });
    let mode = app.status.policy.name;
    let wire = clipped(&app.status.wire, 24);
    let model = &app.status.model;
    let brief_model = app.status.shortened(model);
    let forms = [
        format!("{mode} · {wire}{} · {model}", if app.trace().imported().is_some() { "" } else { " wire" }),
        format!("{mode} · {wire} · {brief_model}"),
        format!("{mode} · {brief_model}"),
    ];

    let fits = |left: &Line, right: &String| left.width() + cells(right) + 2 <= area.width.into();
    let left = if fits(&full, &forms[1]) { full } else { short };
    let right = forms.iter().find(|form| fits(&left, form)).unwrap_or(&forms[2]);
    let right = clipped(right, usize::from(area.width).saturating_sub(left.width() + 2));
    frame.render_widget(Line::raw(right + " ").right_aligned(), area);
    frame.render_widget(left, area);
}

pub fn footer(frame: &mut Frame, area: Rect, app: &App) {
    let width = usize::from(area.width);
    if let Some(toast) = &app.toast {
        return frame.render_widget(
            Line::styled(format!(" {}", clipped(toast, width.saturating_sub(1))), app.theme.warn),
            area,
        );
    }
    let state = match &app.embedding {
        _ if matches!(app.screen, Screen::Lesson(_)) => String::new(),
        EmbedState::Downloading { done, total } => {
            format!("keywords until the model is here {} ", progress(*done as f64 / (*total).max(1) as f64, 8))
        }
        EmbedState::Indexing { done, total } => format!("embedding the archive, {done} of {total} "),
        EmbedState::Unavailable(_) => "keyword ranking ".into(),
        EmbedState::Loading | EmbedState::Ready => String::new(),
    };
    let mut line = Line::default();
    for (key, meaning) in hints(app) {
        if line.width() + cells(&key) + cells(meaning) + cells(&state) + 3 <= width {
            line.extend([Span::styled(format!(" {key}"), app.theme.accent), Span::raw(format!(" {meaning} "))]);
        }
    }
    frame.render_widget(line, area);
    frame.render_widget(Line::styled(state, app.theme.warn).right_aligned(), area);
}
