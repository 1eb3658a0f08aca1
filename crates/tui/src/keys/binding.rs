//! One row of a key table: its keys, its action, and the words that the footer and the help show for it.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::action::Action;

pub type Table = &'static [Binding];

/// An action, and the ways to ask for it. Any text may be empty.
#[derive(Clone, Copy)]
pub struct Binding {
    pub keys: &'static [KeyCode],
    pub held: KeyModifiers,
    pub action: Action,
    /// The slash command's name, and then its arguments as help shows them.
    pub usage: &'static str,
    /// The footer's words. Neighbours with the same words are shown as one, as in `↑↓ scroll`.
    pub hint: &'static str,
    /// The help's words. A row that has none adds its keys to the row above.
    pub help: &'static str,
}

/// Takes every key that edits text, unless an earlier row has it.
pub const TEXT: Binding = key(&[], Action::Type(KeyEvent::new(KeyCode::Null, KeyModifiers::NONE)), "");
pub const CLEAR_LINE: Binding = ctrl(&[KeyCode::Char('u')], Action::ClearLine).help("Clear the line, up to the cursor");
pub const SLASH: Binding = key(&[KeyCode::Char('/')], Action::StartCommand, "");
pub const HELP: Binding = hint(Action::Help, "help");

pub const fn key(keys: &'static [KeyCode], action: Action, hint: &'static str) -> Binding {
    Binding { keys, held: KeyModifiers::NONE, action, usage: "", hint, help: "" }
}

pub const fn ctrl(keys: &'static [KeyCode], action: Action) -> Binding {
    key(keys, action, "").holding(KeyModifiers::CONTROL)
}

pub const fn command(usage: &'static str, keys: &'static [KeyCode], help: &'static str, action: Action) -> Binding {
    Binding { usage, help, ..key(keys, action, "") }
}

/// Puts an action in the footer, with whichever key another row gives it.
pub const fn hint(action: Action, hint: &'static str) -> Binding {
    key(&[], action, hint)
}

impl Binding {
    pub const fn help(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    pub const fn holding(self, held: KeyModifiers) -> Self {
        Self { held, ..self }
    }

    /// The slash command without its arguments.
    pub fn name(&self) -> &'static str {
        self.usage.split(' ').next().unwrap_or_default()
    }

    pub fn presses(&self) -> impl Iterator<Item = KeyEvent> {
        self.keys.iter().map(|code| KeyEvent::new(*code, self.held))
    }

    /// What this row does for a key press, if it is one of its keys.
    pub fn action_for(&self, key: KeyEvent) -> Option<Action> {
        use KeyCode::{BackTab, Char, F, PageDown, PageUp, Tab};
        let both = KeyModifiers::CONTROL | KeyModifiers::ALT;
        let (code, held) = match (key.code, key.modifiers & both) {
            // AltGr arrives as both, and types an ordinary character.
            (Char(letter), held) if held == both => (Char(letter), KeyModifiers::NONE),
            (Char(letter), KeyModifiers::CONTROL) => (Char(letter.to_ascii_lowercase()), KeyModifiers::CONTROL),
            other => other,
        };
        match self.action {
            Action::Type(_) if matches!(code, F(_) | Tab | BackTab | PageUp | PageDown) => None,
            Action::Type(_) => Some(Action::Type(key)),
            action => (self.keys.contains(&code) && self.held == held).then_some(action),
        }
    }
}

/// A key as the footer and the help spell it.
pub fn name_of(key: KeyEvent) -> String {
    let name = match key.code {
        KeyCode::Char(' ') => "Space".into(),
        KeyCode::Char(letter) if key.modifiers == KeyModifiers::CONTROL => {
            return format!("Ctrl+{}", letter.to_uppercase());
        }
        KeyCode::Char(_) | KeyCode::F(_) => key.code.to_string(),
        KeyCode::Up => "↑".into(),
        KeyCode::Down => "↓".into(),
        KeyCode::Left => "←".into(),
        KeyCode::Right => "→".into(),
        KeyCode::PageUp => "PgUp".into(),
        KeyCode::PageDown => "PgDn".into(),
        KeyCode::BackTab => "Shift+Tab".into(),
        other => format!("{other:?}"),
    };
    if key.modifiers == KeyModifiers::ALT { format!("Alt+{name}") } else { name }
}
