//! What is left to do of a paper that the user asked for. The agent loop tells this to a model that stops early.

use copydesk_context::{EventKind, Log};
use copydesk_mcp::AvailableTool;
use copydesk_paper::DraftSnapshot;

/// The tools for each step, by their servers' names for them.
const FIND: [&str; 2] = ["discover_stories", "fetch_hn_stories"];
const CREATE: [&str; 2] = ["create_newspaper", "create_newspaper_draft"];
const FILL: [&str; 2] = ["add_content_cluster", "add_article_to_newspaper"];
const PUBLISH: [&str; 2] = ["publish_newspaper", "send_newspaper_email"];

/// The next step of the current run's paper. `None` if the paper is done, or the session has no tool for that step.
pub fn left_to_do(log: &Log, available: &[AvailableTool]) -> Option<String> {
    let name = |tools: [&str; 2]| {
        let found = available.iter().find(|tool| tool.connection.identity.builtin && tools.contains(&&*tool.tool));
        found.map(|tool| &tool.spec.name)
    };
    let publish = name(PUBLISH)?;
    let fill = || Some(format!("{} with stories from {}", name(FILL)?, name(FIND)?));
    let steps = match draft_of_this_run(log) {
        // A draft that has a page and is not published is one that the user chose not to publish.
        Some(draft) if draft.published || draft.page.is_some() => return None,
        Some(DraftSnapshot { edition, .. }) if edition.articles().next().is_some() => {
            format!("Finish the draft {}, then call {publish}", edition.id)
        }
        Some(DraftSnapshot { edition, .. }) => {
            format!("The draft {} is empty: call {}, then {publish}", edition.id, fill()?)
        }
        None => format!("There is no draft: call {}, then {}, then {publish}", name(CREATE)?, fill()?),
    };
    Some(format!("The paper is not published yet. {steps}. Go on without asking."))
}

pub fn draft_of_this_run(log: &Log) -> Option<DraftSnapshot> {
    let events = log.events_from(0);
    let mut this_run = events.iter().rev().take_while(|event| !matches!(event.kind, EventKind::RunStarted(_)));
    this_run.find_map(|event| match &event.kind {
        EventKind::ToolResult { artifact, .. } => artifact.as_ref()?.read(),
        _ => None,
    })
}
