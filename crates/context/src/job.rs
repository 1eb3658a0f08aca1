//! A job of the user's own, to race sessions on, and what counts as having done it.

use copydesk_platform::text::{first_words, one_line};

use crate::elicitation::ElicitationResult;
use crate::event::{Caller, Outcome};
use crate::node::{Node, NodeKind, NodeStatus};
use crate::state::TraceState;

/// What every session of a race is asked, and what its answer must hold.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Job {
    /// With none, each session is sent its own `brief`.
    pub task: Option<String>,
    pub expect: Option<String>,
}

impl Job {
    /// The answer of a run that has ended, or why it failed and what to do about that.
    pub fn judge(&self, trace: &TraceState) -> Result<String, String> {
        match trace.run.as_ref().and_then(|(_, outcome)| outcome.as_ref()) {
            Some(Outcome::Done) => {}
            Some(Outcome::Failed(error)) => return Err(missing_approval(trace).unwrap_or(error.clone())),
            _ => return Err("it was cancelled.".into()),
        }
        let last_call = trace.model_calls().rfind(|call| call.caller == Caller::Agent);
        let reply = last_call.and_then(|call| call.reply.as_ref()?.0.message()).cloned().unwrap_or_default();
        let plain = |text: &str| first_words(&text.replace(['*', '`'], "").to_lowercase(), usize::MAX);
        let said = one_line(&first_words(&reply.text, 60));
        let is_expected = self.expect.as_ref().map(|expect| plain(&reply.text).contains(&plain(expect)));
        let is_done_call = |node: &Node| node.tool_use().is_some() && node.status == NodeStatus::Done;
        match (is_expected, missing_approval(trace)) {
            _ if reply.is_error => Err(format!("the model declined the task: {said}")),
            (Some(true), _) => Ok(reply.text),
            (_, Some(remedy)) => Err(remedy),
            (None, None) if reply.text.trim().is_empty() => Err("it ended with no answer.".into()),
            (None, None) if self.task.is_none() && !trace.nodes.iter().any(is_done_call) => {
                Err(format!("no tool call succeeded, so its brief made nothing: {said}"))
            }
            (None, None) => Ok(reply.text),
            (Some(false), None) => {
                Err(format!("its answer lacks \"{}\": {said}", one_line(self.expect.as_deref().unwrap_or_default())))
            }
        }
    }
}

/// If a tool call needed an approval that nobody was there to give: which, and how to give it.
pub fn missing_approval(trace: &TraceState) -> Option<String> {
    let is_unanswered = |node: &&Node| {
        let cancelled =
            matches!(&node.kind, NodeKind::Elicitation { answer: Some((ElicitationResult::Cancel, _)), .. });
        cancelled && &*node.actor == "host"
    };
    let call = trace.nodes.iter().filter(is_unanswered).find_map(|node| trace.nodes[node.parent?].tool_use())?;
    Some(one_line(&format!(
        "{} needs your approval. Give `compare` the flag `--allow {}`, or answer \"always\" when its session asks in the app.",
        call.tool, call.server
    )))
}
