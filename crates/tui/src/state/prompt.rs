//! The line that the user types in, with its history.

use copydesk_platform::text::printable;
use crossterm::event::{KeyCode, KeyEvent};
use ratatui::style::Style;
use tui_textarea::{CursorMove, TextArea, WrapMode};

/// A text input.
pub struct Prompt {
    pub area: TextArea<'static>,
    history: Vec<String>,
    /// How far back in the history the text is, and what had been typed before going there.
    recalled: Option<(usize, String)>,
    /// The highlighted completion.
    pub choice: usize,
}

impl Default for Prompt {
    fn default() -> Self {
        let mut area = TextArea::default();
        area.set_cursor_line_style(Style::new());
        area.set_selection_style(Style::new().reversed());
        area.set_wrap_mode(WrapMode::Glyph);
        Self { area, history: Vec::new(), recalled: None, choice: 0 }
    }
}

impl Prompt {
    pub fn text(&self) -> String {
        self.area.lines().join("\n")
    }

    pub fn set(&mut self, text: &str) {
        self.area.clear();
        self.paste(text);
    }

    /// A paste is one edit, whatever line breaks it holds.
    pub fn paste(&mut self, text: &str) {
        self.area.insert_str(printable(&text.replace("\r\n", "\n").replace('\r', "\n")));
        self.choice = 0;
    }

    pub fn edit(&mut self, key: KeyEvent) {
        // The text area ends a selection only if the cursor moves, which at the end of the text it can't.
        if key.code == KeyCode::Right && key.modifiers.is_empty() {
            self.area.cancel_selection();
        }
        if self.area.input(key) {
            self.choice = 0;
            self.recalled = None;
        }
    }

    pub fn clear_line(&mut self) {
        self.area.delete_line_by_head();
        self.choice = 0;
        self.recalled = None;
    }

    /// Deletes the whole line that the cursor is on, and its line break.
    pub fn delete_line(&mut self) {
        let (row, mut lines) = (self.area.cursor().0, self.area.lines().to_vec());
        lines.remove(row);
        self.set(&lines.join("\n"));
        self.area.move_cursor(CursorMove::Jump(row as u16, 0));
    }

    /// Empties the line into the history.
    pub fn take(&mut self) -> String {
        let text = self.text().trim().to_owned();
        if !text.is_empty() && self.history.last() != Some(&text) {
            self.history.push(text.clone());
        }
        self.recalled = None;
        self.set("");
        text
    }

    pub fn is_recalled(&self) -> bool {
        self.recalled.is_some()
    }

    /// Up a line of the text or, from its first, back through the history.
    pub fn up(&mut self) {
        if self.area.cursor().0 > 0 {
            return self.area.move_cursor(CursorMove::Up);
        }
        let (at, draft) = self.recalled.take().unwrap_or_else(|| (self.history.len(), self.text()));
        let at = at.saturating_sub(1);
        if let Some(text) = self.history.get(at).cloned() {
            self.set(&text);
            self.recalled = Some((at, draft));
        }
    }

    pub fn down(&mut self) {
        if self.area.cursor().0 + 1 < self.area.lines().len() {
            return self.area.move_cursor(CursorMove::Down);
        }
        let Some((at, draft)) = self.recalled.take() else { return };
        let next = self.history.get(at + 1).cloned();
        self.set(next.as_ref().unwrap_or(&draft));
        self.recalled = next.map(|_| (at + 1, draft));
    }
}
