//! The user's turn in the model's place: the request that they must reply to, and the tool that they are choosing.

use copydesk_context::{Inspection, Request};

use super::inspector::Inspector;

pub struct Turn {
    pub request: Request,
    pub inspector: Inspector,
    /// A tool's index or, one past the last, the answer.
    pub choice: usize,
}

impl Turn {
    /// Everything is unfolded, and the view starts at what has come since the last reply, or else at the task.
    pub fn of(request: Request) -> Self {
        let inspection = Inspection { title: "What the model sees".into(), ..Inspection::of_request(&request, "you") };
        let sections = &inspection.sections;
        let has_replied = sections.iter().any(|section| !section.new);
        let start_at = sections.iter().position(|section| section.new).filter(|_| has_replied);
        let start_at = start_at.or(sections.len().checked_sub(1));
        let inspector =
            Inspector { unfolded: (0..sections.len()).collect(), start_at, inspection, ..Inspector::default() };
        Self { request, inspector, choice: 0 }
    }
}
