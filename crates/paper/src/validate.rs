//! Checks whether a draft may be published. Each problem names the tool call that fixes it, and none asks for padding.

use copydesk_platform::text::count;

use crate::edition::{Edition, EditionKind};
use crate::story::TextAvailability;
use crate::verdict::{Fix, Verdict};

/// The fewest stories, and minutes of reading, that a draft must have.
#[derive(Clone, Copy, Debug)]
pub struct Requirements {
    pub stories: usize,
    pub minutes: usize,
}

impl Requirements {
    /// The minimum for this kind of paper. `possible` is the most stories that it could rightly hold.
    pub fn of(kind: EditionKind, possible: usize) -> Self {
        let usual = match kind {
            EditionKind::MorningBrief => 5,
            EditionKind::DeepDive => 9,
            EditionKind::Thematic | EditionKind::FollowUp => 3,
        };
        Self { stories: usual.min(possible).max(1), minutes: 0 }
    }

    /// A caller can raise the minimum, never lower it.
    pub fn raised(self, stories: Option<usize>, minutes: Option<usize>) -> Self {
        Self { stories: self.stories.max(stories.unwrap_or(0)), minutes: self.minutes.max(minutes.unwrap_or(0)) }
    }

    pub fn check(self, draft: &Edition) -> Verdict {
        let mut problems = Vec::new();
        let held = draft.articles().count();
        if held < self.stories {
            let needed = count(self.stories, "story", "stories");
            problems.push(format!("It needs {needed} and has {held}: add discovered ones with add_content_cluster."));
        } else if draft.articles().all(|article| article.basis == TextAvailability::LinkOnly) {
            problems.push("It holds only links: add a story with text, with add_content_cluster.".into());
        }
        for section in draft.sections.iter().filter(|section| section.articles.is_empty() && held > 0) {
            problems.push(format!("\"{}\" is empty: fill it, or remove it, with add_content_cluster.", section.title));
        }
        if draft.full_minutes() < self.minutes {
            problems.push(format!(
                "Its full articles take {} min, not {}: choose longer stories with add_content_cluster, or ask for less.",
                draft.full_minutes(),
                self.minutes
            ));
        }
        let fixes = Vec::from_iter((held < self.stories).then_some(Fix::GrowTo(self.stories)));
        Verdict { approved: problems.is_empty(), reasons: problems.join(" "), fixes, ..Verdict::default() }
    }
}
