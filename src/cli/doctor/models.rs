//! Whether the models answer, and whether each session fits in the main one. A session's need is measured by
//! running it with the built-in editor, so it follows the session's prompt, its tools and the story count.

use std::collections::BTreeSet;

use super::problem::{Finding, Problem, Status};
use crate::desk::{Sitting, rehearsed_peak};
use crate::editor::LABEL;
use crate::model::{self, Catalog};
use crate::news::Newsroom;
use crate::types::text::thousands;

const WORKSHOP: [&str; 3] = ["1", "2", "3"];

pub async fn keys(sitting: &Sitting) -> Vec<Finding> {
    let Newsroom { config, net, .. } = &sitting.room;
    let settings = &config.settings;
    let names = [&settings.model].into_iter().chain(&settings.sampling_model).chain(&settings.review_model);
    let mut findings = Vec::new();
    for name in BTreeSet::from_iter(names) {
        findings.push(match name.eq_ignore_ascii_case("builtin") {
            true => Finding::ok("model", format!("{LABEL}{}", unused_keys(&sitting.room))),
            false => Problem::ModelRefused.unless("model", model::check(name, config, net).await),
        });
    }
    findings
}

/// A key that lies in the environment is named, and never tried unasked.
fn unused_keys(room: &Newsroom) -> String {
    let choices = Catalog::load(&room.config).map(|catalog| catalog.choices(&room.config.env)).unwrap_or_default();
    let found = choices.into_iter().find(|choice| choice.has_key);
    let hint = found
        .and_then(|choice| Some(format!("; {} is set: `--model {}` checks it", choice.key_variable?, choice.name)));
    hint.unwrap_or_default()
}

pub async fn fit(sitting: &Sitting) -> Vec<Finding> {
    let (settings, limits) = (&sitting.room.config.settings, Limits::of(&sitting.room).await);
    let own = Some(settings.session.as_str()).filter(|session| !WORKSHOP.contains(session));
    let mut findings = Vec::new();
    for session in WORKSHOP.into_iter().chain(own) {
        let mut finding = match rehearsed_peak(sitting, session).await {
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
    async fn of(Newsroom { config, net, .. }: &Newsroom) -> Option<Self> {
        let name = &config.settings.model;
        let window = model::connect(name, config, net).await.ok()?.info().window;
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
