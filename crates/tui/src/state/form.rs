//! An elicitation form that is being filled in: its fields, then the buttons Accept, Decline and Cancel.

use anyhow::Result;
use std::sync::Arc;

use copydesk_context::{Elicitation, ElicitationResult, Field, FieldKind, ForkPoint, SpanId};
use copydesk_session::SessionConfig;
use serde_json::{Map, Value, json};

use super::prompt::Prompt;
use super::scroll::{Scroll, turned};
use super::tab::TabId;

pub const BUTTONS: [&str; 3] = ["Accept", "Decline", "Cancel"];
const MASK: char = '•';
const LONG_LIST: usize = 6;

/// A form on the screen, and what has been entered so far.
pub struct OpenForm {
    pub message: String,
    pub owner: FormOwner,
    pub entries: Vec<FormField>,
    /// A field's index, or one past the last for the buttons.
    pub at: usize,
    pub button: usize,
    pub error: Option<String>,
    /// Scrolls the message, which may be longer than the screen.
    pub scroll: Scroll,
}

/// Who gets the answer.
pub enum FormOwner {
    Server(TabId, SpanId),
    /// The user, about to call this server's tool by hand.
    Manual {
        server: String,
        tool: String,
    },
    /// The user, about to race these sessions on a task.
    Race(Vec<Arc<SessionConfig>>),
    /// The user in the model's place, about to call this tool or else to answer.
    Reply(TabId, Option<String>),
    Fork(Box<ForkPoint>),
}

/// One field, and its value so far.
pub struct FormField {
    pub field: Field,
    pub typed: Prompt,
    /// For a choice: its options, which are ticked, and the one under the cursor.
    pub options: Vec<(Value, String, bool)>,
    pub cursor: usize,
}

impl OpenForm {
    pub fn new(form: &Elicitation, owner: FormOwner) -> Self {
        let entries = form.fields().into_iter().map(FormField::new).collect();
        Self { message: form.message.clone(), owner, entries, at: 0, button: 0, error: None, scroll: Scroll::default() }
    }

    pub fn paste(&mut self, text: &str) {
        self.entries.get_mut(self.at).into_iter().for_each(|entry| entry.typed.paste(&text.replace(['\r', '\n'], " ")));
    }

    /// The answer or, if a field is wrong, nothing: the cursor goes to that field.
    pub fn accept(&mut self) -> Option<ElicitationResult> {
        let mut content = Map::new();
        for (index, entry) in self.entries.iter().enumerate() {
            match entry.value() {
                Ok(value) => content.extend(value.map(|value| (entry.field.name.clone(), value))),
                Err(error) => {
                    self.at = index;
                    self.error = Some(format!("{} {error}.", entry.field.title));
                    return None;
                }
            }
        }
        Some(ElicitationResult::Accept { content })
    }
}

impl FormField {
    fn new(field: Field) -> Self {
        let options = match &field.kind {
            FieldKind::YesNo => vec![(json!(true), "yes".into()), (json!(false), "no".into())],
            FieldKind::OneOf(all) | FieldKind::AnyOf(all) => {
                all.iter().map(|(value, title)| (json!(value), title.clone())).collect()
            }
            _ => Vec::new(),
        };
        let default = field.default.clone().unwrap_or_default();
        let is_forced = field.required && options.len() == 1 && matches!(field.kind, FieldKind::OneOf(_));
        let ticked =
            |value: &Value| is_forced || default == *value || default.as_array().is_some_and(|all| all.contains(value));
        let options: Vec<_> =
            options.into_iter().map(|(value, title)| (value.clone(), title, ticked(&value))).collect();
        let mut typed = Prompt::default();
        typed.area.set_wrap_mode(tui_textarea::WrapMode::None);
        if field.is_secret() {
            typed.area.set_mask_char(MASK);
        }
        if options.is_empty() && !default.is_null() {
            typed.set(&default.as_str().map_or_else(|| default.to_string(), String::from));
            // As in a browser, typing replaces a default, and an arrow key keeps it for editing.
            typed.area.select_all();
        }
        Self { cursor: options.iter().position(|option| option.2).unwrap_or(0), field, typed, options }
    }

    /// What was typed, as far as it may be shown.
    pub fn shown(&self) -> String {
        self.typed.text().chars().map(|letter| if self.field.is_secret() { MASK } else { letter }).collect()
    }

    /// A long list has a row for each option.
    pub fn is_long_list(&self) -> bool {
        self.options.len() > LONG_LIST
    }

    pub fn is_multiple(&self) -> bool {
        matches!(self.field.kind, FieldKind::AnyOf(_))
    }

    /// Where only one option can be ticked, the tick follows the cursor.
    pub fn move_by(&mut self, by: isize) {
        self.cursor = turned(self.cursor, by, self.options.len());
        if !self.is_multiple() {
            self.tick(true);
        }
    }

    pub fn tick(&mut self, is_ticked: bool) {
        if !self.is_multiple() {
            self.options.iter_mut().for_each(|option| option.2 = false);
        }
        self.options[self.cursor].2 = is_ticked;
    }

    fn value(&self) -> Result<Option<Value>, String> {
        let mut ticked = self.options.iter().filter(|option| option.2).map(|option| option.0.clone()).peekable();
        match ticked.peek() {
            None if self.is_multiple() && self.field.default.is_some() => {
                self.field.check(&json!([])).map(|()| Some(json!([])))
            }
            None => self.field.read(&self.typed.text()),
            Some(_) if self.is_multiple() => {
                let all = ticked.collect();
                self.field.check(&all).map(|()| Some(all))
            }
            Some(_) => Ok(ticked.next()),
        }
    }
}
