//! Checks one folder: runs the student's program through the exercise's steps, and holds it to the token budget.
//!
//! The run is a real one, on the same host and meter as any session's, so a failure can be opened like any trace. It
//! passes only if every check does: being cheap is worth nothing to a program that does less.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use copydesk_context::{Caller, Spending};
use copydesk_llm::Model;
use copydesk_news::sources::Wire;
use copydesk_platform::Config;

use super::attempt::{Attempt, Check, Report};
use super::draw::Draw;
use super::exercise::{Builds, Course, Submission};
use super::{agent_check, paper_check, server_check};
use crate::runtime::{OWN_PROGRAMS, Runtime};

/// One draw, which every folder of a command is checked on, so that their figures can be compared.
pub struct Checker<'a> {
    course: &'a Course,
    config: &'a Config,
    /// With `--model`, each folder is run a second time with this one.
    real_model: Option<Arc<dyn Model>>,
    spending: Spending,
    draw: Draw,
    wire: Wire,
}

impl<'a> Checker<'a> {
    pub fn new(course: &'a Course, config: &'a Config, real_model: Option<Arc<dyn Model>>) -> Result<Self> {
        // Else a student's program could read this process's keys from /proc.
        #[cfg(target_os = "linux")]
        rustix::process::set_dumpable_behavior(rustix::process::DumpableBehavior::NotDumpable)?;
        let draw = Draw::new(fastrand::Rng::new())?;
        let wire = draw.wire(&tempfile::tempdir()?.path().join("drawn"), config)?;
        Ok(Self { course, config, real_model, spending: Spending::default(), draw, wire })
    }

    /// A folder that can't be checked has failed, and stops no other.
    pub async fn check(&self, folder: &Path) -> Report {
        let mut report = Report { folder: folder.into(), ..Report::default() };
        if let Err(error) = self.run(folder, &mut report).await {
            report.checks.push(Check { check: "It runs".into(), passed: false, detail: format!("{error:#}") });
        }
        report.checks.iter_mut().for_each(|check| check.detail = self.config.env.redact(&check.detail));
        Report { passed: report.checks.iter().all(|check| check.passed), ..report }
    }

    async fn run(&self, folder: &Path, report: &mut Report) -> Result<()> {
        let submission = Submission::of(folder)?;
        report.exercise.clone_from(&submission.exercise);
        let exercise = self.course.find(&submission.exercise)?;
        (report.exercise, report.is_ranked) = (exercise.name.clone(), exercise.builds == Builds::Session);
        let folder = folder.canonicalize()?;
        for model in [None].into_iter().chain(self.real_model.as_ref().map(Some)) {
            let home = tempfile::tempdir()?;
            let mut runtime = Runtime::for_exercise(self.config, self.wire.clone(), &self.draw.interests, home.path())?;
            (runtime.allowed_servers, runtime.shared_spending) =
                (vec![OWN_PROGRAMS.into()], Some(self.spending.clone()));
            for (model, caller) in model.iter().flat_map(|model| [(model, Caller::Agent), (model, Caller::Sampling)]) {
                runtime.models.set(caller, Arc::clone(model));
            }
            let mut attempt = Attempt::new(exercise, &folder, &submission, &self.draw, runtime, report);
            attempt.has_real_model = model.is_some();
            attempt.script.set("scripted", model.is_none().into());
            let ran = match exercise.builds {
                Builds::Server => server_check::run(&mut attempt).await,
                Builds::Agent => agent_check::run(&mut attempt).await,
                Builds::Session => paper_check::run(&mut attempt).await,
            };
            attempt.finish(ran);
            if report.checks.iter().any(|check| !check.passed) {
                break;
            }
        }
        Ok(())
    }
}
