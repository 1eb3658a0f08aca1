//! What a run delivered, to stand beside what it cost. Without it, the session that does least would win every race.

use copydesk_context::TraceState;
use serde::{Deserialize, Serialize};

/// A published paper, measured against the reader and the source articles. It is stored in the run's trace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Quality {
    /// The reader's interests that some story is about, and those that none is.
    pub interests_covered: Vec<String>,
    pub interests_missed: Vec<String>,
    /// Each broken habit in the reader's words, with the reason.
    pub habits_broken: Vec<String>,
    /// Each quote, figure, name or claim that its story's source does not support.
    pub grounding_faults: Vec<String>,
    /// The links of the wire's other reports of the events that it prints.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub other_reports: Vec<String>,
    /// How its number of stories differs from the one asked for, if it does and need not have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wrong_size: Option<String>,
}

impl Quality {
    /// The quality of a trace's paper, if it was measured.
    pub fn of(trace: &TraceState) -> Option<Self> {
        trace.assessment.as_ref()?.read()
    }

    pub fn interests(&self) -> usize {
        self.interests_covered.len() + self.interests_missed.len()
    }

    /// A line for each thing that is wrong with the paper.
    pub fn shortcomings(&self) -> Vec<String> {
        let missed = Some(self.interests_missed.join(", ")).filter(|missed| !missed.is_empty());
        let missed = missed.map(|missed| format!("Nothing on {missed}"));
        let broken = self.habits_broken.iter().map(|habit| format!("Breaks {habit}"));
        missed.into_iter().chain(broken).chain(self.grounding_faults.iter().cloned()).collect()
    }
}
