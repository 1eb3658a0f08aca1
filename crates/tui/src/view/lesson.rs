//! A lesson's layout: one large area for the replay or slide, and the narration under it. What must fit at 80x24 is
//! measured here too.

use copydesk_lesson::{Step, StepDisplay, StepView};
use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Clear, Padding, Paragraph};

use super::border::Border;
use super::panes::draw_panes;
use super::slide::LONGEST_LINE;
use super::text::{clipped, markdown, padded, wrapped};
use super::wrap::{Lines, cells};
use super::{comparison, form, inspector, slide};
use crate::keys::{Binding, help_entries, lesson_help};
use crate::state::{
    App, FormOwner, LessonMenu, LessonScreen, LessonState, OpenForm, Overlay, Screen, Scroll, StepState, Theme,
};

/// What 80x24 leaves for text, once the bars and the borders are drawn.
const WIDTH: usize = 76;
const NARRATION_ROWS: usize = 6;
const SLIDE_ROWS: usize = 13;

pub fn draw(frame: &mut Frame, body: Rect, app: &mut App) {
    let theme = app.theme;
    match &mut app.screen {
        Screen::Lesson(LessonScreen::Menu(menu)) => draw_menu(frame, body, menu, &theme),
        Screen::Lesson(LessonScreen::Step(state)) => draw_lesson(frame, body, state, &theme),
        _ => {}
    }
}

fn draw_lesson(frame: &mut Frame, area: Rect, state: &mut LessonState, theme: &Theme) {
    let width = usize::from(area.width.saturating_sub(4)).clamp(1, LONGEST_LINE);
    let lines = match &state.step_state {
        StepState::Ready(page) => {
            narration(page, state.guesses.get(&state.step.wrapping_sub(1)).copied(), theme, width)
        }
        StepState::Waiting => wrapped("The agent is making the run that this step is about…", Style::new(), width),
        StepState::Failed(why) => failure(why, state, theme, width),
    };
    // The band keeps one height, so that the area above it doesn't jump. Only the comparison needs every spare row.
    let least = if matches!(state.replay.screen, Screen::Comparison { .. }) { 0 } else { NARRATION_ROWS };
    let rows = lines.len().max(least.min(usize::from(area.height) / 3)).min(usize::from(area.height)) as u16;
    let [above, band] = Layout::vertical([Fill(1), Length(rows + 1)]).areas(area);

    draw_replay(frame, above, state, theme);
    draw_overlay(frame, above, state, theme);
    let title = clipped(&state.lesson.steps[state.step].title, width);
    let margin = (area.width.saturating_sub(width as u16) / 2).max(2);
    let rule = Span::raw("─".repeat(usize::from(margin) - 1));
    let mut block = Block::new().borders(Borders::TOP).border_style(theme.border).padding(Padding::left(margin));
    block =
        block.title(Line::from_iter([rule, Span::styled(format!(" {title} "), Style::reset().patch(theme.selected))]));
    let recorded = state
        .page()
        .and_then(|page| page.recorded_by.as_ref())
        .map(|model| format!(" recorded: {} ", clipped(model, 40)));
    if let Some(remark) = recorded.or(state.page().filter(|page| page.lacks_model).map(|_| " needs a model ".into())) {
        block = block.title(Line::styled(remark, theme.warn.not_dim()).right_aligned());
    }
    frame.render_widget(Paragraph::new(lines).block(block), band);
}

fn draw_replay(frame: &mut Frame, area: Rect, state: &mut LessonState, theme: &Theme) {
    let border = Border { theme: *theme, focused: true };
    let inner = border.inner(area);
    let step = &state.lesson.steps[state.step];
    if matches!(state.step_state, StepState::Waiting) && !state.exploring && (step.is_slide() || step.is_question()) {
        let lines = slide::waiting(&step.title, theme, inner.as_size());
        return frame.render_widget(Paragraph::new(lines).block(border.block(area)), area);
    }
    match state.page().filter(|_| state.shows_slide()) {
        Some(StepView { form: Some(asked), .. }) => {
            let mut asked = OpenForm::new(asked, FormOwner::Server(0, 0));
            draw_panes(frame, area, &mut state.replay);
            form::draw(frame, area, &mut asked, theme);
        }
        Some(page) => {
            let lines = slide::placed(&step.title, page, theme, inner.as_size());
            let more = if lines.len() > inner.height.into() && state.has_run() { " i shows it all " } else { "" };
            if page.slide.title.is_empty() {
                frame.render_widget(border.block(area), area);
                frame.render_widget(Paragraph::new(lines), inner);
            } else {
                border.draw(frame, area, (&page.slide.title, page.slide.remark), more, lines);
            }
        }
        None => match state.replay.screen {
            Screen::Comparison { .. } => comparison::draw(frame, area, &mut state.replay),
            Screen::Inspector(_) => inspector::draw(frame, area, &mut state.replay),
            _ => draw_panes(frame, area, &mut state.replay),
        },
    }
}

fn draw_overlay(frame: &mut Frame, above: Rect, state: &LessonState, theme: &Theme) {
    let border = Border { theme: *theme, focused: true };
    let mut scroll = Scroll::default();
    let inner = border.inner(above);
    let width = usize::from(inner.width).max(1);
    let (title, lines) = match state.overlay {
        Overlay::None => return,
        Overlay::Notes => {
            let notes = state.page().map(|page| page.notes.as_str()).filter(|notes| !notes.is_empty());
            ("Speaker notes", prose(notes.unwrap_or("This step has none."), theme, width))
        }
        Overlay::Keys => {
            let line = |(row, keys): (&Binding, String)| {
                Line::from_iter([Span::styled(format!("{keys:<21}"), theme.accent), Span::raw(row.help)])
            };
            ("Keys", help_entries(&lesson_help()).map(line).collect())
        }
        Overlay::Contents(cursor) => {
            scroll.put_at_top(cursor.saturating_sub(usize::from(inner.height) / 2));
            let line = |(index, step): (usize, &Step)| {
                let style = if index == cursor { theme.selected } else { Style::new() };
                Line::styled(padded(&format!("{}. {}", index + 1, step.title), width), style)
            };
            ("Steps", state.lesson.steps.iter().enumerate().map(line).collect())
        }
    };
    let height = (lines.len().min(inner.height.into()) as u16 + 2).min(above.height);
    let area = Rect { y: above.bottom() - height, height, ..above };
    frame.render_widget(Clear, area);
    border.scrolled(frame, area, (title, ""), &mut scroll, &lines);
}

fn draw_menu(frame: &mut Frame, area: Rect, menu: &LessonMenu, theme: &Theme) {
    let border = Border { theme: *theme, focused: true };
    let mut scroll = Scroll::default();
    let inner = border.inner(area);
    let width = usize::from(inner.width).clamp(1, LONGEST_LINE);
    let mut lines = Lines::new();
    for (index, (lesson, progress)) in menu.lessons.iter().enumerate() {
        let style = if index == menu.cursor { theme.selected } else { theme.strong };
        let name = padded(&lesson.label(), width.saturating_sub(cells(progress)));
        lines.push(Line::styled(format!("{name}{progress}"), style));
        lines.extend(prose(&lesson.about, theme, width));
        if index == menu.cursor {
            scroll.reveal(lines.len() - 1, inner.height.into());
        }
        lines.push(Line::default());
    }
    border.scrolled(frame, area, ("Lessons", "each steps through real runs of an agent"), &mut scroll, &lines);
}

/// The answer to the question before, the step's own words, and its choices.
fn narration(page: &StepView, guess: Option<usize>, theme: &Theme, width: usize) -> Lines {
    let mut lines = Lines::new();
    if let Some(question) = &page.answers {
        let (verdict, style) = match guess {
            Some(guess) if guess == question.right => ("✓ You were right:".into(), theme.good),
            Some(guess) => (format!("✗ Not {}, but {}:", guess + 1, question.right + 1), theme.bad),
            None => ("The answer:".to_owned(), theme.accent),
        };
        lines.extend(wrapped(&format!("{verdict} {}", question.choices[question.right]), style.bold(), width));
    }
    lines.extend(prose(&page.narration, theme, width));
    for (index, choice) in page.question.iter().flat_map(|question| &question.choices).enumerate() {
        let mut rows = prose(choice, theme, width.saturating_sub(5).max(1));
        for (row, line) in rows.iter_mut().enumerate() {
            let number = if row == 0 { format!("  {}  ", index + 1) } else { " ".repeat(5) };
            line.spans.insert(0, Span::styled(number, theme.accent));
        }
        lines.extend(rows);
    }
    lines
}

fn failure(why: &str, state: &LessonState, theme: &Theme, width: usize) -> Lines {
    let advice = match state.can_fall_back() {
        true => "Press PgDn or f to go on from here with the sample wire and the built-in editor.",
        false => "Press PgDn to go on to the next step.",
    };
    let mut lines = wrapped(why, theme.warn, width);
    lines.truncate(SLIDE_ROWS - 2);
    lines.extend(wrapped(advice, theme.strong, width));
    lines
}

/// Markdown with no gaps between its paragraphs, since rows are few.
fn prose(text: &str, theme: &Theme, width: usize) -> Lines {
    markdown(text, theme, width).into_iter().filter(|line| line.width() > 0).collect()
}

/// What of a step's own text would not fit at 80x24.
pub fn overflows(title: &str, page: &StepView) -> Vec<String> {
    let theme = Theme::no_color();
    let guesses = [None, Some(0), Some(1)].map(|guess| narration(page, guess, &theme, WIDTH).len());
    let slide_rows = if page.show == StepDisplay::Slide { slide::body(page, &theme, WIDTH).len() } else { 0 };
    let sizes = [
        ("title", cells(title), WIDTH - 16, "columns"),
        ("narration", guesses.into_iter().max().unwrap_or(0), NARRATION_ROWS, "rows"),
        ("slide", slide_rows, SLIDE_ROWS, "rows"),
        ("notes", prose(&page.notes, &theme, WIDTH).len(), SLIDE_ROWS, "rows"),
    ];
    let over = sizes.into_iter().filter(|(_, size, most, _)| size > most);
    over.map(|(what, size, most, unit)| format!("80x24 has {most} {unit} for the {what}, and this step needs {size}"))
        .collect()
}
