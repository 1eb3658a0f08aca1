//! Everything that `doctor` can report. `docs/install.md` has a section for each, and a test holds it to that.

use std::fmt::Display;

use anyhow::Result;
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Problem {
    BadFile,
    Skipped,
    Unwritable,
    BadDatabase,
    LastBriefFailed,
    NoEmbeddingModel,
    ModelRefused,
    SessionFails,
    OverWindow,
    OverMinuteLimit,
    WindowUnknown,
    ServerDown,
    MailRefused,
    NoTerminal,
    SmallTerminal,
    NotUtf8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ok,
    /// It works, but less well, or only something that is not in use would fail.
    Warning,
    Failure,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub check: &'static str,
    pub status: Status,
    pub detail: String,
    pub problem: Option<Problem>,
    pub remedy: Option<&'static str>,
}

impl Finding {
    pub fn ok(check: &'static str, detail: impl Into<String>) -> Self {
        Self { check, status: Status::Ok, detail: detail.into(), problem: None, remedy: None }
    }
}

impl Problem {
    pub fn in_check(self, check: &'static str, cause: impl Display) -> Finding {
        let (status, remedy) = self.advice();
        Finding { check, status, detail: format!("{cause:#}"), problem: Some(self), remedy: Some(remedy) }
    }

    /// This problem, unless the check succeeded.
    pub fn unless(self, check: &'static str, outcome: Result<String>) -> Finding {
        outcome.map_or_else(|error| self.in_check(check, error), |detail| Finding::ok(check, detail))
    }

    pub fn remedy(self) -> &'static str {
        self.advice().1
    }

    fn advice(self) -> (Status, &'static str) {
        match self {
            Self::BadFile => (Status::Failure, "Fix the file or setting that is named."),
            Self::Skipped => (Status::Warning, "Fix the failure above, and run doctor again."),
            Self::Unwritable => (Status::Failure, "Free some space, or give yourself the right to write there."),
            Self::BadDatabase => (Status::Failure, "The file was left as it is. The workshop runs without it."),
            Self::LastBriefFailed => (Status::Warning, "Run `copydesk brief` by hand; one that succeeds clears this."),
            Self::NoEmbeddingModel => (
                Status::Warning,
                "Ranking goes by keywords. Run doctor with a network, or set COPYDESK_EMBED_DIR to a copy.",
            ),
            Self::ModelRefused => (Status::Failure, "`--model builtin` needs no key and no network."),
            Self::SessionFails => {
                (Status::Failure, "`copydesk compare --sessions NAME`, then `copydesk replay`, shows where.")
            }
            Self::OverWindow => {
                (Status::Failure, "Use a model with a larger window, a later session, or fewer --stories.")
            }
            Self::OverMinuteLimit => (
                Status::Failure,
                "Use a later session or fewer --stories. On a paid plan, raise per_minute in prices.toml.",
            ),
            Self::WindowUnknown => (Status::Warning, "Give the model a window in prices.toml."),
            Self::ServerDown => (Status::Failure, "Fix its entry in mcp.json, or mark it \"disabled\": true."),
            Self::MailRefused => {
                (Status::Failure, "Check MCP_SMTP_FROM_EMAIL, MCP_SMTP_PASSWORD and COPYDESK_SMTP_URL.")
            }
            Self::NoTerminal => (Status::Warning, "Run doctor in the terminal that you will present from."),
            Self::SmallTerminal => (Status::Warning, "Enlarge the window, or make the font smaller, to 80x24 or more."),
            Self::NotUtf8 => (Status::Warning, "Set LANG to a UTF-8 locale, such as en_US.UTF-8."),
        }
    }
}

#[cfg(test)]
mod tests {
    use clap::ValueEnum;

    use super::*;
    use copydesk_platform::text::{label, one_line};

    #[test]
    fn the_manual_has_each_problem_with_its_weight_and_remedy_and_no_other() {
        let sections: Vec<_> = include_str!("../../../docs/install.md").split("\n### ").skip(1).collect();
        assert_eq!(sections.len(), Problem::value_variants().len());
        for (problem, section) in Problem::value_variants().iter().zip(sections) {
            let (status, remedy) = problem.advice();
            assert_eq!(section.lines().next().unwrap(), format!("`{}` ({})", label(problem), label(status)));
            assert!(one_line(&section.replace('`', "")).contains(&remedy.replace('`', "")), "{problem:?}: {remedy}");
        }
    }
}
