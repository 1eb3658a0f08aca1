//! `lessons.json`: where the student is in each lesson. A step is kept by its title, which survives an edit.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use copydesk_platform::files;
use serde::{Deserialize, Serialize};

use super::Lesson;

const FILE: &str = "lessons.json";
const FORMAT: u32 = 1;

/// The step that each lesson was left at.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct LessonProgress {
    format: u32,
    #[serde(default)]
    lessons: BTreeMap<String, SavedStep>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct SavedStep {
    step: String,
    /// Tells apart steps with one title.
    index: usize,
    finished: bool,
}

impl LessonProgress {
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(FILE);
        let Some(text) = files::read_text(&path)? else { return Ok(Self::default()) };
        let unreadable = || format!("can't read {}; remove it to start afresh", path.display());
        let stored: serde_json::Value = serde_json::from_str(&text).with_context(unreadable)?;
        ensure!(
            stored["format"].as_u64().unwrap_or(0) <= FORMAT.into(),
            "{} was written by a newer copydesk; upgrade to use it",
            path.display()
        );
        serde_json::from_value(stored).with_context(unreadable)
    }

    /// Reads the file again first, since another copydesk may be giving another lesson.
    pub fn remember(folder: &Path, lesson: &Lesson, index: usize) -> Result<()> {
        let mut progress = Self { format: FORMAT, ..Self::read(folder)? };
        let place = progress.lessons.entry(lesson.id.clone()).or_default();
        let finished = place.finished || index + 1 == lesson.steps.len();
        *place = SavedStep { step: lesson.steps[index].title.clone(), index, finished };
        files::write_atomic(&folder.join(FILE), serde_json::to_vec_pretty(&progress)?)
    }

    /// The step to open on. A lesson that was left at its end starts again.
    pub fn step_in(&self, lesson: &Lesson) -> usize {
        let Some(place) = self.lessons.get(&lesson.id) else { return 0 };
        let same = (0..lesson.steps.len()).filter(|index| lesson.steps[*index].title == place.step);
        same.min_by_key(|index| index.abs_diff(place.index)).filter(|index| index + 1 < lesson.steps.len()).unwrap_or(0)
    }

    pub fn is_finished(&self, lesson: &Lesson) -> bool {
        self.lessons.get(&lesson.id).is_some_and(|place| place.finished)
    }

    pub fn in_words(&self, lesson: &Lesson) -> String {
        match (self.step_in(lesson), lesson.steps.len()) {
            (0, _) if self.is_finished(lesson) => "finished".into(),
            (0, steps) => format!("{steps} steps"),
            (index, steps) => format!("at step {} of {steps}", index + 1),
        }
    }
}
