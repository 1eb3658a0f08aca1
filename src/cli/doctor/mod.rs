//! `copydesk doctor`: the check for the night before a class. It tries each thing for real, spends no token and
//! sends no mail, and goes on past a failure so that one run shows them all.

mod files;
mod models;
mod problem;
mod terminal;

use std::sync::Arc;

use anyhow::{Error, Result, anyhow};
use copydesk_context::Log;
use copydesk_mcp::ServerStatus;
use copydesk_memory::EmbedState;
use copydesk_platform::text::{count, label, one_line};
use copydesk_platform::{Config, Env};
use copydesk_session::SessionConfig;
use problem::{Finding, Problem, Status};
use serde_json::json;

use super::{output, progress};
use crate::mail::Mailer;
use crate::runtime::{AutoCancel, Runtime, Session, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    /// Print JSON
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let mut report = Report { args: &args, env: config.env.clone(), findings: Vec::new() };
    stop_signal().run_until_cancelled(examine(config, &mut report)).await.ok_or(anyhow!("cancelled"))??;
    report.close()
}

/// Nothing else can be checked while the settings can't be read. Returns the error to exit with.
pub fn without_settings(args: &Args, error: Error) -> Error {
    let mut report = Report { args, env: Env::of_process(), findings: Vec::new() };
    let printed = report.add([Problem::BadFile.in_check("settings", &error)]);
    printed.and_then(|()| report.close()).err().unwrap_or(error)
}

async fn examine(config: Config, report: &mut Report<'_>) -> Result<()> {
    report.add(files::edited(&config))?;
    // Every run reads those files, so an error in one would be reported again by each check that makes a run.
    let runtime = match report.count(Status::Failure) {
        0 => {
            Runtime::workshop(config.clone(), "sample").map_err(|error| Problem::Unwritable.in_check("workshop", error))
        }
        _ => Err(Problem::Skipped.in_check("runs", "the embedding model, the models and the servers were not checked")),
    };
    report.add(files::stored(&config))?;
    match runtime {
        Ok(runtime) => {
            report.add([embedding(&runtime).await])?;
            report.add(models::keys(&runtime).await)?;
            report.add(models::fit(&runtime).await)?;
            report.add(servers(runtime).await)?;
        }
        Err(finding) => report.add([finding])?,
    }
    report.add([mail(&config).await])?;
    report.add(terminal::check(&config.env))
}

async fn embedding(runtime: &Runtime) -> Finding {
    let embedder = &runtime.backend.embedder;
    let folder = runtime.backend.config.embed_dir.display();
    if matches!(*embedder.state().borrow(), EmbedState::Downloading { .. }) {
        progress::embedding_model(embedder).await;
    }
    embedder.settled().await;
    match embedder.state().borrow().clone() {
        EmbedState::Unavailable(why) => Problem::NoEmbeddingModel.in_check("embedding", why),
        _ => match runtime.backend.config.settings.embed_model.as_deref().filter(|name| !name.trim().is_empty()) {
            Some(name) => Finding::ok("embedding", format!("{name} loads, and fits the thresholds")),
            None => Finding::ok("embedding", format!("all-MiniLM-L6-v2 loads from {folder}")),
        },
    }
}

async fn servers(runtime: Runtime) -> Vec<Finding> {
    let mut session =
        Session::new(runtime, SessionConfig::bare("doctor", "Doctor").into(), Arc::new(AutoCancel), Log::default());
    let statuses = session.survey(&[], &session.log.span("user")).await;
    session.close().await;
    let judge = |card: &ServerStatus| match &card.state {
        Ok(_) => Finding::ok("server", format!("{}: {}", card.name, count(card.tools.len(), "tool", "tools"))),
        Err(why) if why.ends_with("\"disabled\"") => Finding::ok("server", format!("{}: disabled", card.name)),
        Err(why) => Problem::ServerDown.in_check("server", format!("{}: {why}", card.name)),
    };
    match statuses {
        Ok(statuses) => statuses.iter().map(judge).collect(),
        Err(error) => vec![Problem::ServerDown.in_check("server", error)],
    }
}

async fn mail(config: &Config) -> Finding {
    let check = async {
        let Some(mailer) = Mailer::from_config(config)? else { return Ok("not set up, so none is sent".into()) };
        mailer.check().await.map(|()| format!("the server accepts us; papers go to {}", mailer.recipient()))
    };
    Problem::MailRefused.unless("mail", check.await)
}

/// Prints each finding as it comes, since some checks take seconds. JSON waits for the end.
struct Report<'a> {
    args: &'a Args,
    env: Env,
    findings: Vec<Finding>,
}

impl Report<'_> {
    fn add(&mut self, findings: impl IntoIterator<Item = Finding>) -> Result<()> {
        for finding in findings {
            let finding = Finding { detail: one_line(&self.env.redact(&finding.detail)), ..finding };
            if !self.args.json {
                output::line(lines(&finding))?;
            }
            self.findings.push(finding);
        }
        Ok(())
    }

    fn count(&self, status: Status) -> usize {
        self.findings.iter().filter(|finding| finding.status == status).count()
    }

    fn close(self) -> Result<()> {
        let failures = self.count(Status::Failure);
        if self.args.json {
            output::json(&json!({"ok": failures == 0, "checks": self.findings}))?;
        } else if failures == 0 {
            output::line(format!("\nReady, with {}.", count(self.count(Status::Warning), "warning", "warnings")))?;
        }
        anyhow::ensure!(failures == 0, "{} failed; docs/install.md has more", count(failures, "check", "checks"));
        Ok(())
    }
}

fn lines(finding: &Finding) -> String {
    let mark = ["ok", "warn", "FAIL"][finding.status as usize];
    let mut text = finding.detail.clone();
    text.extend(finding.problem.map(|problem| format!("\n[{}] {}", label(problem), problem.remedy())));
    let lead = format!("{mark:<5}{:<11}", finding.check);
    let indent = " ".repeat(16);
    textwrap::fill(&text, output::at_spaces(79).initial_indent(&lead).subsequent_indent(&indent))
}
