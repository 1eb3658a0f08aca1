//! The title bar: where you are, and then the wire and the model, so that the built-in editor is never taken for an LLM.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use super::text::clipped;
use super::wrap::cells;
use crate::state::{App, LessonScreen, LessonState, Screen, Tab};

const NAME: &str = " copydesk ";

/// The left side, and the ways to word the right side, longest first.
type Title = (Vec<Span<'static>>, Vec<String>);

pub fn draw(frame: &mut Frame, area: Rect, app: &App) {
    let width = usize::from(area.width).saturating_sub(NAME.len() + 2);
    let (place, wordings) = match &app.screen {
        Screen::Reader => of_reader(app, width),
        Screen::Lesson(LessonScreen::Step(state)) => of_lesson(app, state),
        Screen::Lesson(LessonScreen::Menu(_)) => Title::default(),
        _ => of_tabs(app, width),
    };
    let room = width.saturating_sub(place.iter().map(Span::width).sum());
    if let Some(right) = wordings.iter().find(|wording| cells(wording) <= room).or(wordings.last()) {
        frame.render_widget(Line::raw(clipped(right, room) + " ").right_aligned(), area);
    }
    frame.render_widget(Line::from([vec![Span::styled(NAME, app.theme.accent)], place].concat()), area);
}

fn of_tabs(app: &App, width: usize) -> Title {
    let (mode, wire, model) = (app.status.policy.name, clipped(&app.status.wire, 24), &app.status.model);
    let has_program = app.tab().session_config.model.is_some() && !model.starts_with("you");
    let model = if has_program { "the session's own program" } else { model };
    let short = app.status.shortened(model);
    let wordings = vec![
        format!("{mode} · {wire}{} · {model}", if app.trace().imported().is_some() { "" } else { " wire" }),
        format!("{mode} · {wire} · {short}"),
        format!("{mode} · {short}"),
    ];
    let tabs = |in_full: bool| {
        let span = |tab: &Tab| match tab.id == app.tab().id {
            true => Span::styled(format!("[{}]", clipped(&tab.session_config.label(), 20)), app.theme.selected),
            false if in_full => Span::raw(format!(" {} ", clipped(&tab.session_config.label(), 20))),
            false => Span::raw(format!(" {} ", clipped(&tab.session_config.id, 20))),
        };
        app.tabs.iter().map(span).collect::<Vec<_>>()
    };
    let has_room = tabs(true).iter().map(Span::width).sum::<usize>() + cells(&wordings[1]) <= width;
    (tabs(has_room), wordings)
}

fn of_reader(app: &App, width: usize) -> Title {
    let page = app.reader.page();
    let mut place = vec![Span::styled(format!(" {}", clipped(&page.title, width / 2 + 6)), app.theme.strong)];
    if page.content.is_list() && !page.items.is_empty() {
        place.push(format!(" · {} of {}", page.cursor + 1, page.items.len()).into());
    }
    let models = [app.status.model.clone(), app.status.shortened(&app.status.model)];
    (place, models.map(|model| format!("{} · {model}", app.status.policy.name)).into())
}

fn of_lesson(app: &App, state: &LessonState) -> Title {
    let name = Span::styled(format!(" {}", clipped(&state.lesson.label(), 32)), app.theme.strong);
    let step = format!("  {} of {}", state.step + 1, state.lesson.steps.len());
    let recorded_by = state.page().and_then(|page| page.recorded_by.as_ref());
    let wire_of_recording = state.replay.trace().run.as_ref().map(|(run, _)| run.wire.as_str());
    let (wire, model) = wire_of_recording.zip(recorded_by.map(String::as_str)).unwrap_or(state.setting());
    let short = app.status.shortened(model);
    (vec![name, step.into()], vec![format!("{wire} wire · {model}"), format!("{wire} wire · {short}"), short])
}
