//! Exports the audits of one or more runs as a handout: one HTML file that needs no script and no network.

use anyhow::Result;
use copydesk_context::audit::{Report, Table};
use copydesk_news::render::html;
use copydesk_platform::Templates;
use minijinja::context;
use minijinja::value::Serde;
use serde_json::json;

/// Fills in `templates/audit.html`. `overview` is the table that stands before several runs.
pub fn audit_handout(reports: &[(String, Report)], overview: Option<Table>, templates: &Templates) -> Result<String> {
    let runs: Vec<_> = reports.iter().map(|(name, report)| json!({"name": name, "report": report})).collect();
    let variables = context! { runs => Serde(runs), side_by_side => Serde(overview) };
    html::fill(&html::environment(templates), "audit.html", variables, templates)
}
