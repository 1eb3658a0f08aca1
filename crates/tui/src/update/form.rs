//! What the keys do in a form.

use copydesk_context::ElicitationResult;

use crate::keys::Action;
use crate::state::{BUTTONS, OpenForm, turned};

impl OpenForm {
    /// Gives the answer, if the action ended the form.
    pub(super) fn perform(&mut self, action: Action) -> Option<ElicitationResult> {
        let stops = self.entries.len() + 1;
        match (action, self.entries.get_mut(self.at)) {
            (Action::Close, _) => return Some(ElicitationResult::Cancel),
            (Action::Decline, _) => return Some(ElicitationResult::Decline),
            (Action::Page(pages), _) => self.scroll.by(3 * pages),
            (Action::Scroll(by), _) => self.at = turned(self.at, by, stops),
            (Action::Select, Some(_)) if self.at + 2 < stops => self.at += 1,
            (Action::Select, Some(_)) | (Action::Accept, _) => return self.accept(),
            (Action::Select, None) => {
                return self.perform([Action::Accept, Action::Decline, Action::Close][self.button]);
            }
            (Action::Sideways(by), None) => self.button = turned(self.button, by, BUTTONS.len()),
            (Action::Sideways(by), Some(entry)) => entry.move_by(by),
            (Action::Toggle, Some(entry)) => {
                let must_have_one = entry.field.required && !entry.is_multiple();
                entry.tick(must_have_one || !entry.options[entry.cursor].2);
            }
            (Action::ClearLine, Some(entry)) => entry.typed.clear_line(),
            (Action::Type(key), Some(entry)) => entry.typed.edit(key),
            _ => {}
        }
        None
    }
}
