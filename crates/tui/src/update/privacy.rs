//! `/private`. The players redact their events, and `view/redact.rs` hides whatever else reaches the screen.

use anyhow::Result;

use crate::privacy::Redactor;
use crate::state::{App, Privacy, Screen};

impl App {
    pub(super) fn toggle_private(&mut self) {
        self.privacy = Privacy { enabled: !self.privacy.enabled, ..Privacy::default() };
        if matches!(self.screen, Screen::Inspector(_)) {
            self.screen = Screen::Panes;
        }
        self.notify(match self.privacy.enabled {
            true => "Private: your interests, habits, mail, city, agenda and home folder are hidden.",
            false => "Personal data is shown again.",
        });
    }

    /// Whether `set_redactors` must be called before the next frame, so that nothing private shows even once.
    pub fn needs_redactors(&self) -> bool {
        self.privacy.enabled && !self.privacy.current
    }

    /// `full` also hides the reader's interests and habits, and `of_settings` only what the settings hold.
    pub fn set_redactors(&mut self, full: Result<Redactor>, of_settings: Option<Redactor>) {
        self.privacy.current = true;
        self.privacy.in_lessons = of_settings;
        self.privacy.redactor = match full {
            Ok(redactor) => Some(redactor),
            Err(error) => {
                self.notify(format!("Your interests and habits are not hidden: {error:#}"));
                self.privacy.redactor.take().or(self.privacy.in_lessons.clone())
            }
        };
    }
}
