//! `preference-agent`: a whole agent behind one tool, with a context of its own.
//! It reviews the stored draft, not the news agent's account of it, and only it can record a verdict.

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Bureau, Deputy};
use crate::editor::{Dossier, is_approval};
use crate::mcp::{Call, Server, Tool};
use crate::memory::{Verdict, draft_hash};

pub fn server(bureau: &Bureau, deputy: Deputy) -> Server {
    let description = "Ask the agent that keeps the reader's preferences. With an ID, it reviews that draft.";
    Server::new("preference-agent", vec![Tool::new("chat", description, &(bureau.clone(), deputy), chat)])
}

#[derive(Deserialize, JsonSchema)]
struct Chat {
    message: String,
    newspaper_id: Option<String>,
}

async fn chat((bureau, deputy): (Bureau, Deputy), call: Call, Chat { message, newspaper_id }: Chat) -> Result<String> {
    let now = bureau.room.clock.now();
    let Some(id) = newspaper_id.filter(|id| !id.trim().is_empty()) else {
        return deputy.work(&Dossier::about(&message, &now, None).to_string(), &call).await;
    };
    let draft = bureau.draft(&id)?;
    // It learns from the reader, never from a review: a draft is outside text, and its own verdicts prove nothing.
    let text = deputy.read_only().work(&Dossier::about(&message, &now, Some(&draft)).to_string(), &call).await?;
    let approved = is_approval(&text);
    bureau.room.archive.record_verdict(&id, &Verdict { hash: draft_hash(&draft), approved, text: text.clone() })?;
    Ok(if approved || text.contains("DENIED") { text } else { format!("DENIED, for want of a clear approval: {text}") })
}
