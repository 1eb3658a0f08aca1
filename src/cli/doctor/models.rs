//! Whether the models answer, and whether each session fits in the main one. A session's need is measured by
//! running it with the built-in editor, so it follows the session's prompt, its tools and the story count.

use std::collections::BTreeSet;

use copydesk_backend::Backend;
use copydesk_llm::Catalog;
use copydesk_platform::text::thousands;

use super::problem::{Finding, Problem, Status};
use crate::runtime::{Models, Runtime, dry_run_peak};

const WORKSHOP: [&str; 3] = ["1", "2", "3"];

pub async fn keys(runtime: &Runtime) -> Vec<Finding> {
    let Backend { config, http, .. } = &runtime.backend;
    let settings = &config.settings;
    let names = [&settings.model].into_iter().chain(&settings.sampling_model).chain(&settings.review_model);
    let mut findings = Vec::new();
    for name in BTreeSet::from_iter(names) {
        findings.push(match (runtime.models.keyless(name), Models::local_file(name, config)) {
            (Some(model), _) => {
                Finding::ok("model", format!("{}{}", model.info().shown(), unused_keys(&runtime.backend)))
            }
            (_, Some(file)) => {
                Problem::ModelRefused.unless("model", runtime.models.try_local(file, &runtime.backend).await)
            }
            _ => Problem::ModelRefused.unless("model", copydesk_llm::check(name, config, http).await),
        });
    }
    findings
}

/// An API key in the environment that no setting uses is named, and never tried.
fn unused_keys(backend: &Backend) -> String {
    let choices =
        Catalog::load(&backend.config).map(|catalog| catalog.choices(&backend.config.env)).unwrap_or_default();
    let found = choices.into_iter().find(|choice| choice.has_key);
    let hint = found
        .and_then(|choice| Some(format!("; {} is set: `--model {}` checks it", choice.key_variable?, choice.name)));
    hint.unwrap_or_default()
}

pub async fn fit(runtime: &Runtime) -> Vec<Finding> {
    let settings = &runtime.backend.config.settings;
    let limits = Limits::of(runtime).await;
    let own = Some(settings.session.as_str()).filter(|session| !WORKSHOP.contains(session));
    let mut findings = Vec::new();
    for session in WORKSHOP.into_iter().chain(own) {
        let mut finding = match dry_run_peak(runtime, session).await {
            Ok(peak) => limits.unwrap_or_default().judge(session, peak),
            Err(error) => Problem::SessionFails.in_check("session", format!("{session}: {error:#}")),
        };
        // A daily reader runs one session, and a class runs them all.
        if finding.status == Status::Failure && settings.daily && session != settings.session {
            finding.status = Status::Warning;
        }
        findings.push(finding);
    }
    if limits.is_some_and(|limits| limits.window.is_none()) {
        let cause = format!("the window of {} is not known, so the sessions can't be held to it", settings.model);
        findings.push(Problem::WindowUnknown.in_check("model", cause));
    }
    findings
}

/// In tokens.
#[derive(Clone, Copy, Default)]
struct Limits {
    window: Option<u32>,
    per_minute: Option<u32>,
}

impl Limits {
    /// `None` for the built-in editor, and for a model that is already reported as unusable.
    async fn of(Runtime { backend, models, .. }: &Runtime) -> Option<Self> {
        let (config, name) = (&backend.config, &backend.config.settings.model);
        if models.keyless(name).is_some() || Models::local_file(name, config).is_some_and(|file| file.needs_download())
        {
            return None;
        }
        let window = models.connect(name, backend).await.ok()?.info().window;
        Some(Self { window, per_minute: Catalog::load(config).ok()?.per_minute(name) })
    }

    fn judge(self, session: &str, peak: u32) -> Finding {
        let need = format!("{session} peaks at {} tokens on the sample wire", thousands(peak));
        let over = |limit: Option<u32>| limit.filter(|limit| peak > *limit).map(thousands);
        match (over(self.window), over(self.per_minute), self.window.map(thousands)) {
            (Some(window), ..) => Problem::OverWindow.in_check("session", format!("{need}; the window is {window}")),
            (_, Some(limit), _) => {
                Problem::OverMinuteLimit.in_check("session", format!("{need}; the limit is {limit} a minute"))
            }
            (.., Some(window)) => Finding::ok("session", format!("{need}, of {window}")),
            (.., None) => Finding::ok("session", need),
        }
    }
}
