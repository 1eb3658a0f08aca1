//! One run of a student's program: its limits of time and output, its marks, and its token budget.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use copydesk_context::{Caller, EventKind, Log, MAIN_AGENT, TraceState};
use copydesk_platform::text::thousands;
use serde::Serialize;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::draw::Draw;
use super::exercise::{Exercise, Submission};
use super::script::Script;
use crate::runtime::Runtime;

/// The time for a step. One that starts a program gets longer, since `uv` may have to install its packages.
pub(super) const STEP: Duration = Duration::from_secs(15);
pub(super) const START: Duration = Duration::from_secs(45);
const WITH_REAL_MODEL: Duration = Duration::from_secs(600);
/// The output limit of a server: every message that it sends is an event or more.
const MAX_EVENTS: usize = 5_000;

#[derive(Default, Serialize)]
pub struct Report {
    pub folder: PathBuf,
    pub exercise: String,
    pub passed: bool,
    pub checks: Vec<Check>,
    pub peak_context: u32,
    pub total_input: u32,
    /// The run with the first failure, and the step that went wrong or cost most.
    #[serde(skip)]
    pub trace: Option<(Log, usize)>,
    #[serde(skip)]
    pub is_ranked: bool,
}

#[derive(Serialize)]
pub struct Check {
    pub check: String,
    pub passed: bool,
    pub detail: String,
}

pub(super) struct Attempt<'a> {
    pub exercise: &'a Exercise,
    pub folder: &'a Path,
    pub submission: &'a Submission,
    pub draw: &'a Draw,
    pub runtime: Runtime,
    pub script: Script,
    pub log: Log,
    pub has_real_model: bool,
    flooded: CancellationToken,
    report: &'a mut Report,
}

impl<'a> Attempt<'a> {
    pub fn new(
        exercise: &'a Exercise,
        folder: &'a Path,
        submission: &'a Submission,
        draw: &'a Draw,
        runtime: Runtime,
        report: &'a mut Report,
    ) -> Self {
        let (log, flooded) = (Log::default(), CancellationToken::new());
        let script = Script::new(exercise, draw);
        runtime.fetched.lock().item_time = Duration::from_millis(exercise.item_ms.into());
        let (flood, facts, fetched, mut events) = (flooded.clone(), script.clone(), runtime.fetched.clone(), 0);
        log.forward(move |event| {
            events += usize::from(!matches!(event.kind, EventKind::TextDelta { .. }));
            if events > MAX_EVENTS {
                flood.cancel();
            } else if let EventKind::Progress { done, total, .. } = &event.kind {
                facts.add("progress", json!({"done": done, "total": total, "items_read": fetched.lock().items.len()}));
            }
        });
        Self { exercise, folder, submission, draw, runtime, script, log, has_real_model: false, flooded, report }
    }

    pub fn command_line(&self) -> Result<&str> {
        self.submission.run.as_deref().context("submission.toml needs `run`, the command line that starts your program")
    }

    /// Ends `work` with an error if the program takes too long, or sends too much.
    pub async fn within_limits<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Result<T> {
        let limit = if self.has_real_model { WITH_REAL_MODEL } else { limit };
        let ended = tokio::time::timeout(limit, self.flooded.run_until_cancelled(work)).await.ok().with_context(|| {
            format!(
                "It had not finished after {} s, and was stopped. Look for a loop with no end, or a wait for input. If \
                 it was still installing packages, check again.",
                limit.as_secs()
            )
        })?;
        ended.context(
            "It sent messages without end, and was stopped. Look for a loop that logs, reports or asks the model.",
        )
    }

    pub fn mark(&mut self, check: &str, failure: Option<String>) {
        let latest = self.steps().into_iter().rfind(|(_, size)| size.is_some());
        self.mark_at(check, failure.is_none(), failure.unwrap_or_default(), latest.map(|(step, _)| step));
    }

    fn mark_at(&mut self, check: &str, passed: bool, detail: String, step: Option<usize>) {
        if !passed && !self.steps().is_empty() {
            self.log.span(MAIN_AGENT).say(format!("Failed: {check}. {detail}"));
            let step = step.unwrap_or(self.steps().len());
            self.report.trace.get_or_insert((self.log.clone(), step));
        }
        let model = self.runtime.models.of(Caller::Agent);
        let check = if self.has_real_model { format!("With {}: {check}", model.info().name) } else { check.into() };
        self.report.checks.push(Check { check, passed, detail });
    }

    /// Each step's number, with its size if it is a tool's result.
    fn steps(&self) -> Vec<(usize, Option<u32>)> {
        let events = self.log.events_from(0);
        let size = |kind: &EventKind| match kind {
            EventKind::ToolResult { block, .. } => Some(self.log.block(block)?.tokens),
            _ => None,
        };
        (1..).zip(events.iter().filter(|event| event.kind.is_step()).map(|event| size(&event.kind))).collect()
    }

    /// A real model counts tokens in its own way and takes its own path, so only the scripted run has a budget.
    pub fn finish(&mut self, ran: Result<()>) {
        if let Err(error) = &ran {
            self.mark("It runs to the end", Some(format!("{error:#}")));
        }
        if self.has_real_model {
            return;
        }
        let totals = TraceState::of(&self.log.events_from(0)).totals;
        (self.report.peak_context, self.report.total_input) = (totals.peak().total(), totals.total_input());
        let dearest = self.steps().into_iter().filter(|(_, size)| size.is_some()).max_by_key(|(_, size)| *size);
        let budgets = [
            ("The context peaks within its budget", self.report.peak_context, self.exercise.max_peak),
            ("The total input is within its budget", self.report.total_input, self.exercise.max_total),
        ];
        for (check, used, most) in budgets {
            let Some(most) = most.filter(|_| ran.is_ok() && used > 0) else { continue };
            let advice = if used > most { &self.exercise.over_budget } else { "" };
            let detail = format!("{} tokens, of {}. {advice}", thousands(used), thousands(most));
            self.mark_at(check, used <= most, detail.trim().into(), dearest.map(|(step, _)| step));
        }
    }
}
