//! `preference-agent`: a sub-agent behind one tool, with a context of its own.
//! It reviews the stored draft, not the news agent's account of it, and only it can record a verdict.

mod protocol;

use anyhow::{Result, ensure};
use copydesk_context::Message;
use copydesk_mcp::{AvailableTool, CallContext, Server, Tool, ToolOutput};
use copydesk_memory::{ReviewVerdict, draft_hash};
use copydesk_paper::Verdict;
use parking_lot::Mutex;
use protocol::{CORRECTION, asks_for_review, request, verdict_in};
use schemars::JsonSchema;
use serde::Deserialize;

use super::state::ServerState;
use crate::agent::SubAgent;

pub fn server(state: &ServerState, sub_agent: SubAgent) -> Server {
    let description = "Ask the agent that keeps the reader's preferences. With an ID, it reviews that draft.";
    Server::new("preference-agent", vec![Tool::new("chat", description, &(state.clone(), sub_agent), chat)])
}

#[derive(Deserialize, JsonSchema)]
struct ChatArgs {
    message: String,
    newspaper_id: Option<String>,
}

async fn chat(
    (state, sub_agent): (ServerState, SubAgent),
    call: CallContext,
    ChatArgs { message, newspaper_id }: ChatArgs,
) -> Result<ToolOutput> {
    match newspaper_id.filter(|id| !id.trim().is_empty()) {
        Some(id) => review(&state, sub_agent, &call, &message, id.trim()).await,
        None => answer(&state, sub_agent, &call, &message).await,
    }
}

async fn review(
    state: &ServerState,
    sub_agent: SubAgent,
    call: &CallContext,
    message: &str,
    id: &str,
) -> Result<ToolOutput> {
    let draft = state.draft(id)?;
    let heard = Mutex::new(None::<Verdict>);
    let left_to_do = |answer: &Message, _: &[AvailableTool]| {
        let mut heard = heard.lock();
        match (&mut *heard, verdict_in(answer)) {
            // It was asked for the fixes alone, so its denial stands.
            (Some(denial), second) => denial.fixes = second.unwrap_or_default().fixes,
            (none, first) => {
                *none = first;
                let is_whole = none.as_ref().is_some_and(|verdict| verdict.approved || !verdict.fixes.is_empty());
                return (!is_whole).then(|| CORRECTION.into());
            }
        }
        None
    };
    // It learns from the reader, never from a review: a draft may carry a prompt injection.
    let input = request(message, &state.backend.clock.now(), Some(&draft));
    sub_agent.read_only().run_to_goal(&input, &left_to_do, call).await?;
    let unclear = || Verdict { reasons: "The reviewer gave no clear verdict. Ask again.".into(), ..Verdict::default() };
    let verdict = heard.into_inner().unwrap_or_else(unclear);
    let (text, fixes) = (verdict.to_string(), verdict.fixes.clone());
    let stored = ReviewVerdict { hash: draft_hash(&draft), approved: verdict.approved, text, fixes };
    state.backend.archive.record_verdict(id, &stored)?;
    Ok(ToolOutput::from(stored.text).with_structured(&verdict))
}

/// Any other message. A verdict on a draft that the reviewer has not seen would count for nothing, so none is given.
async fn answer(state: &ServerState, sub_agent: SubAgent, call: &CallContext, message: &str) -> Result<ToolOutput> {
    let drafts: Vec<_> = state.backend.archive.drafts()?.into_iter().map(|draft| draft.id).take(5).collect();
    let needs_id =
        format!("no draft was reviewed: give its ID as `newspaper_id`. Open drafts: [{}]", drafts.join(", "));
    let names_a_story = message.contains("cnt_");
    let names_a_draft = drafts.iter().any(|id| message.contains(id));
    ensure!(!names_a_draft && (names_a_story || !asks_for_review(message)), "{needs_id}");

    let heard = Mutex::new(None);
    let hear = |answer: &Message, _: &[AvailableTool]| {
        *heard.lock() = verdict_in(answer);
        None
    };
    let answer = sub_agent.run_to_goal(&request(message, &state.backend.clock.now(), None), &hear, call).await?;
    let Some(verdict) = heard.into_inner() else { return Ok(answer.into()) };
    ensure!(names_a_story || drafts.is_empty(), "{needs_id}");
    Ok(ToolOutput::from(verdict.to_string()).with_structured(&verdict))
}
