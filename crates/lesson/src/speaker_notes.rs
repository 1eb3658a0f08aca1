//! What the lecturer reads and the room doesn't: a step's words, its answer, its notes and what comes next.
//! The app writes the current step's to a file, so that a second terminal, away from the projector, can follow it.

use std::path::{Path, PathBuf};

use super::Lesson;
use super::page::StepView;

/// Where the notes of the step on the screen are kept.
pub fn speaker_notes_file(data_dir: &Path) -> PathBuf {
    data_dir.join("speaker-notes.txt")
}

impl Lesson {
    /// A step's notes as plain text, with a line for each paragraph. There is no `page` while its runs are being made.
    pub fn speaker_notes(&self, index: usize, page: Option<&StepView>) -> String {
        let mut parts =
            vec![format!("{} of {}. {}", index + 1, self.steps.len(), self.steps[index].title.to_uppercase())];
        if let Some(page) = page {
            parts.push(format!("On screen: {}", unwrapped(&page.narration)));
            parts.extend(page.question.iter().map(|asked| format!("The answer: {}", asked.choices[asked.right])));
            parts.extend((!page.notes.is_empty()).then(|| format!("Notes:\n{}", unwrapped(&page.notes))));
        }
        parts.join("\n\n")
    }
}

/// Markdown without its emphasis, and with each paragraph or list item on one line.
fn unwrapped(markdown: &str) -> String {
    let starts_item = |line: &str| {
        line.starts_with("- ") || line.split_once(". ").is_some_and(|(number, _)| number.parse::<u8>().is_ok())
    };
    let paragraph = |text: &str| {
        let lines = text.lines().map(|line| format!("{}{}", if starts_item(line) { '\n' } else { ' ' }, line.trim()));
        lines.collect::<String>().trim().to_owned()
    };
    markdown.trim().replace("**", "").split("\n\n").map(paragraph).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn paragraphs_are_joined_and_list_items_stay_apart() {
        assert_eq!(super::unwrapped("A **b**\nc.\n\n1. One\n   more\n2. Two"), "A b c.\n1. One more\n2. Two");
    }
}
