//! The draft as it travels from a tool to the panes. The event log and MCP carry it as an opaque [`Artifact`].

use std::path::PathBuf;

use anyhow::{Result, bail};
use copydesk_context::{Artifact, Outcome, Speaker, TraceState};
use serde::{Deserialize, Serialize};

use crate::edition::Edition;

/// The argument by which tools name a draft.
pub const DRAFT_ID_ARGUMENT: &str = "newspaper_id";

/// The paper as a tool left it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DraftSnapshot {
    pub edition: Edition,
    #[serde(default)]
    pub published: bool,
    /// Where its page was saved.
    #[serde(default)]
    pub page: Option<PathBuf>,
}

impl DraftSnapshot {
    /// The paper as it stands at this point of a trace.
    pub fn latest(trace: &TraceState) -> Option<Self> {
        trace.artifact.as_ref()?.read()
    }
}

/// The paper that a run published or, failing that, what went wrong.
pub fn published(trace: &TraceState) -> Result<DraftSnapshot> {
    let last_message = trace.chat.iter().rfind(|line| line.speaker != Speaker::User).map_or("", |line| &line.text);
    match (DraftSnapshot::latest(trace), &trace.run) {
        (Some(snapshot), _) if snapshot.published => Ok(snapshot),
        (_, Some((_, Some(Outcome::Failed(error))))) => bail!("{error}"),
        _ if last_message.is_empty() => bail!("no paper was published."),
        _ => bail!("no paper was published. The run ended with: {last_message}"),
    }
}

impl From<DraftSnapshot> for Artifact {
    fn from(snapshot: DraftSnapshot) -> Self {
        Self::new(&snapshot)
    }
}
