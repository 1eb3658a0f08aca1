//! A lesson is a Markdown file that declares real runs, and steps that point at events in them.
//! It holds no figure and no step number, so it stays true on any wire and with any model.

mod anchor;
mod display;
mod finished_run;
mod frames;
mod page;
mod parse;
mod placeholders;
mod progress;
mod recording;
mod runs;
mod speaker_notes;
#[cfg(test)]
mod tests;

pub use anchor::Anchor;
pub use display::StepDisplay;
pub use finished_run::FinishedRun;
pub use page::{FinishedRuns, ModelKind, StepView};
pub use progress::LessonProgress;
pub use runs::{ForkSpec, RunSpec};
pub use speaker_notes::speaker_notes_file;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use copydesk_platform::{Shipped, files};

const FILE: &str = "lesson.md";

/// A parsed `lesson.md`.
pub struct Lesson {
    /// What `teach` is given: a shipped folder's name, or a file's whole path.
    pub id: String,
    pub title: String,
    /// The paragraph under the title.
    pub about: String,
    pub runs: BTreeMap<String, Arc<RunSpec>>,
    pub steps: Vec<Step>,
    file: PathBuf,
    shipped: Shipped,
}

/// One `##` heading of a lesson: one screen.
#[derive(Default)]
pub struct Step {
    pub title: String,
    pub line: usize,
    /// The runs displayed. The anchor is in the last, and the others are shown as they ended.
    runs: Vec<String>,
    anchor: Anchor,
    show: Option<StepDisplay>,
    /// The figure that settles a question: the choice nearest to it is the right one.
    answer: Template,
    narration: Template,
    slide: Template,
    notes: Template,
    /// Stands in for the narration of a step that needs a model, when there is none.
    without_model: Template,
}

/// Text with placeholders, the line of the file on which it starts, and the runs that it takes figures from.
#[derive(Default)]
struct Template {
    text: String,
    line: usize,
    runs: BTreeSet<String>,
}

impl Lesson {
    /// A shipped lesson by name, or a lecturer's own by the path of its file or folder.
    pub fn load(name: &str, shipped: Shipped) -> Result<Self> {
        let file = shipped.sessions.get_file(format!("{name}/{FILE}")).filter(|_| !name.contains(['/', '\\', '.']));
        if let Some(text) = file.and_then(|file| file.contents_utf8()) {
            return Self::parse(name, Path::new("sessions").join(name).join(FILE), text, shipped);
        }
        let given = Path::new(name);
        let file = if given.is_dir() { given.join(FILE) } else { given.into() };
        let text = files::read_text(&file)?.with_context(|| {
            let shipped = Self::shipped_names(shipped).join(", ");
            format!("there is no lesson at {}; use one of {shipped}, or the path of a lesson file", file.display())
        })?;
        let file = file.canonicalize()?;
        Self::parse(&file.to_string_lossy(), file.clone(), &text, shipped)
    }

    pub fn shipped_names(shipped: Shipped) -> Vec<String> {
        let folders = shipped.sessions.dirs().filter(|folder| folder.contains(folder.path().join(FILE)));
        folders.map(|folder| folder.path().display().to_string()).collect()
    }

    pub fn shipped(shipped: Shipped) -> Result<Vec<Self>> {
        Self::shipped_names(shipped).iter().map(|name| Self::load(name, shipped)).collect()
    }

    pub fn is_shipped(&self) -> bool {
        self.file.is_relative()
    }

    /// "Lesson 1: Tools" for a numbered lesson, and the title alone for any other.
    pub fn label(&self) -> String {
        match self.id.parse::<u8>() {
            Ok(number) => format!("Lesson {number}: {}", self.title),
            Err(_) => self.title.clone(),
        }
    }

    /// An error about one line of this lesson.
    pub fn error_at(&self, line: usize, message: impl Display) -> anyhow::Error {
        anyhow!("{}, line {line}: {message:#}", self.file.display())
    }
}
