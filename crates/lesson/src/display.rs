//! Parses a step's `show:` setting: what is displayed above its narration.

use std::str::FromStr;

use anyhow::{Error, Result, bail};

use super::Step;

/// What a step displays.
#[derive(Clone, Debug, PartialEq)]
pub enum StepDisplay {
    /// One pane, large: its place among chat, trace, context and paper.
    Pane(usize),
    Panes,
    Slide,
    /// The anchor's form, as the user sees it.
    Form,
    /// The inspector on the anchor's node, opened at the first block whose name holds this.
    Inspector(Option<String>),
    /// The frames of the anchor's node, a line each.
    Frames,
    /// The first of them whose name holds this, in full.
    Frame(String),
    /// The comparison, on this page.
    Comparison(usize),
    /// Two runs side by side, from their first difference.
    Fork,
}

impl Step {
    pub fn is_slide(&self) -> bool {
        self.show() == StepDisplay::Slide
    }

    pub(super) fn show(&self) -> StepDisplay {
        self.show.clone().unwrap_or(if self.runs.is_empty() { StepDisplay::Slide } else { StepDisplay::Panes })
    }
}

impl FromStr for StepDisplay {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.to_lowercase();
        let (name, rest) = text.split_once(' ').map_or((text.as_str(), ""), |(name, rest)| (name, rest.trim()));
        Ok(match (name, rest) {
            ("chat", "") => Self::Pane(0),
            ("trace", "") => Self::Pane(1),
            ("context", "") => Self::Pane(2),
            ("paper", "") => Self::Pane(3),
            ("panes", "") => Self::Panes,
            ("slide", "") => Self::Slide,
            ("form", "") => Self::Form,
            ("frames", "") => Self::Frames,
            ("frame", name) if !name.is_empty() => Self::Frame(name.into()),
            ("inspector", block) => Self::Inspector((!block.is_empty()).then(|| block.into())),
            ("comparison", "" | "totals") => Self::Comparison(0),
            ("comparison", "growth") => Self::Comparison(1),
            ("comparison", "cache") => Self::Comparison(2),
            ("comparison", "papers") => Self::Comparison(3),
            ("fork", "") => Self::Fork,
            _ => bail!(
                "can't show `{text}`; use chat, trace, context, paper, panes, slide, form, inspector [BLOCK], \
                 frames, frame NAME, fork, or comparison [totals|growth|cache|papers]"
            ),
        })
    }
}
