//! `analyst`: the end of the chain. Every figure in its report is counted by code and printed as counted.
//! Only the next steps are an agent's, which it writes as a client of the `backlog` tools.

mod backlog;
mod duplicates;
#[cfg(test)]
mod tests;
mod triage;

use std::path::Path;

use anyhow::{Result, bail, ensure};
use backlog::Backlog;
use copydesk_backend::Backend;
use copydesk_mcp::{CallContext, Server, Tool};
use copydesk_platform::text::{count, one_line};
use copydesk_services::github;
use copydesk_services::github::{Issues, MAX_ISSUES};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::state::{ServerState, bounded, confirm};
use crate::agent::SubAgent;

/// The project that needs no network.
pub const SAMPLE: &str = "sample";
pub const USUAL_ISSUES: usize = 50;
const SAMPLE_EXPORT: &str = include_str!("../../../data/sample/issues.json");

pub fn server(state: &ServerState, sub_agent: SubAgent) -> Server {
    let description = "Report on a project's issues: totals, what to do first, duplicates, next steps.";
    let tool = Tool::new("analyze_issues", description, &(state.backend.clone(), sub_agent), analyze);
    Server::new("analyst", vec![tool.read_only()])
}

/// Whether analysing this project would read from the disk.
pub fn is_file(project: &str) -> bool {
    !is_sample(project) && !github::is_repository(project)
}

fn is_sample(project: &str) -> bool {
    project.trim_matches([' ', '"', '\'']).eq_ignore_ascii_case(SAMPLE)
}

#[derive(Deserialize, JsonSchema)]
struct AnalyzeArgs {
    /// owner/repo, a file of issues, or "sample"
    project: String,
    issue_count: Option<usize>,
}

async fn analyze((backend, sub_agent): (Backend, SubAgent), call: CallContext, asked: AnalyzeArgs) -> Result<String> {
    let project = asked.project.trim();
    let wanted = bounded(asked.issue_count, USUAL_ISSUES, MAX_ISSUES)?;
    let name = one_line(project);
    let by_hand = ("analyst", "analyze_issues", json!({"project": project, "issue_count": wanted}));
    // The question shows the user which file a model has named. Where it can't be asked, no file is opened.
    if is_file(project) && !call.can_elicit {
        confirm(&call, String::new(), by_hand.clone()).await?;
    }
    call.progress(0, 100, &format!("Fetching the issues of {name}"));
    let Issues { issues, more } = fetch(&backend, project, wanted).await?;
    ensure!(!issues.is_empty(), "{name} has no issues to analyse");
    let found = count(issues.len(), "issue", "issues");
    if call.can_elicit && !confirm(&call, format!("{found} found, proceed? ({name})"), by_hand).await? {
        bail!("not confirmed, so nothing was analysed");
    }

    let duplicates = duplicates::find(&issues, &backend, |done| {
        call.progress(10 + 70 * done / issues.len(), 100, &format!("Comparing issues: {done} of {}", issues.len()));
    });
    let backlog = Backlog::new(duplicates.await?, issues);
    call.progress(80, 100, "Drawing up next steps");
    let task = format!("Give the next steps for these {found}.");
    let steps = match sub_agent.with_server(backlog.server()).run(&task, &call).await {
        Ok(steps) if !steps.trim().is_empty() => steps,
        Ok(_) => "The model wrote none.".into(),
        // The figures need no model, and are worth having without one.
        Err(error) => format!("The model could not write them: {}", backend.config.env.redact(&format!("{error:#}"))),
    };
    call.progress(100, 100, "Analysis done");

    let fiction = if is_sample(project) { " (model-written fiction)" } else { "" };
    let scope = if more { " It has more, which these figures leave out." } else { "" };
    Ok(format!(
        "Issues of {name}{fiction}.{scope}\n\n{}\n\nTop open issues:\n{}\n\nLikely duplicates, by {}:\n{}\n\n\
         Next steps:\n{}",
        backlog.totals(),
        backlog.top(),
        backlog.compared_by(),
        backlog.duplicates(),
        steps.trim()
    ))
}

async fn fetch(backend: &Backend, project: &str, wanted: usize) -> Result<Issues> {
    if is_sample(project) {
        return Ok(github::first(wanted, github::parse_export(SAMPLE_EXPORT)?));
    }
    // No shell stands between a form and us to expand `~`.
    let project = match (Path::new(project).strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) if is_file(project) => home.join(rest).display().to_string(),
        _ => project.into(),
    };
    github::issues(&backend.config, &backend.http, &project, wanted).await
}
