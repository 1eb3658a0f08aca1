//! Brings a workshop's servers back to the state that a log left them in, so that a fork or a resumed conversation can
//! go on. The calls to the newspaper's servers are made again in a fresh store, with the recorded replies of models and
//! answers of the user, which costs nothing. No other server is ever called again.

use std::collections::BTreeSet;
use std::sync::Arc;

use copydesk_context::{
    Caller, Log, MAIN_AGENT, Message, Node, NodeKind, NodeStatus, Request, Span, ToolCall, TraceState,
};
use copydesk_llm::{Model, ModelInfo, ScriptedModel};
use copydesk_mcp::AvailableTool;
use copydesk_session::UserCommand;

use super::session::Session;
use crate::agent::{UNAVAILABLE, call_tool};

/// The servers that work only on the workshop's own stores.
const RESTORABLE: [&str; 5] = ["basic", "smart", "news", "preference-tools", "preference-agent"];

impl Session {
    /// Returns a sentence for each thing that could not be restored.
    pub(super) async fn restore(&mut self, trace: &TraceState) -> BTreeSet<String> {
        let (models, recording) = (self.runtime.models.clone(), recording(trace, self.runtime.models.fallback()));
        let callers = [Caller::Sampling, Caller::SubAgent];
        let own = callers.map(|caller| models.set_own(caller, Some(recording.clone())));
        let answers = trace.nodes.iter().filter(|node| &*node.actor != "host").filter_map(|node| match &node.kind {
            NodeKind::Elicitation { answer, .. } => answer.clone().map(|(answer, _)| answer),
            _ => None,
        });
        *self.recorded_answers.lock() = Some(answers.collect());
        // This also runs if the user cancels halfway.
        let recorded_answers = self.recorded_answers.clone();
        let _live_again = OnDrop(move || {
            *recorded_answers.lock() = None;
            callers.into_iter().zip(&own).for_each(|(caller, model)| drop(models.set_own(caller, model.clone())));
        });

        let span = Log::default().span(MAIN_AGENT);
        let mut problems = BTreeSet::new();
        for node in &trace.nodes {
            match &node.kind {
                // A prompt tells its server how many stories were asked for.
                NodeKind::Run(run) if node.children.iter().any(|child| trace.nodes[*child].model_call().is_some()) => {
                    if let Ok(command) = UserCommand::typed(&run.typed) {
                        Box::pin(self.message_for(&command, false, &span)).await.ok();
                    }
                }
                NodeKind::Tool(_) if is_main(node, trace) => problems.extend(self.call_again(node, &span).await),
                _ => {}
            }
        }
        problems
    }

    async fn call_again(&mut self, node: &Node, span: &Span) -> Option<String> {
        let (used, toolbox) = (node.tool_use()?, &self.connected.as_ref()?.agent.toolbox);
        let recorded = used.result.as_ref()?.text();
        if recorded.contains(UNAVAILABLE) {
            toolbox.failed_once.lock().insert(used.tool.clone());
        }
        let answered = answer_of(node)?;
        let tools = toolbox.all(&self.session_config).await;
        let is_it = |tool: &&AvailableTool| tool.spec.name == used.tool && tool.connection.identity.name == used.server;
        let tool = tools.iter().find(is_it);
        if !RESTORABLE.contains(&&*used.server) {
            let has_changed = node.status == NodeStatus::Done && tool.is_none_or(|tool| !tool.read_only);
            let problem =
                format!("The state of `{}` can't be restored: its earlier calls are not made again.", used.server);
            return has_changed.then_some(problem);
        }
        let call = ToolCall { id: "again".into(), name: used.tool.clone(), arguments: used.arguments.clone() };
        let text = match tool {
            Some(_) => call_tool(&call, tool, span.child()).await.1.text,
            None => {
                let arguments = serde_json::from_str(&used.arguments).ok()?;
                Box::pin(self.call(&used.server, &used.tool, &arguments, span)).await.ok()?.text
            }
        };
        (text != answered)
            .then(|| format!("The state of `{}` can't be restored: {} now answers otherwise.", used.server, used.tool))
    }
}

/// The calls of the main agent that reached outside the workshop's stores, with their results.
pub(super) fn outside_calls(trace: &TraceState) -> Vec<(ToolCall, Message)> {
    let reached = trace.nodes.iter().filter(|node| is_main(node, trace) && !node.frames.is_empty());
    let outside = reached.filter_map(Node::tool_use).filter(|used| !RESTORABLE.contains(&&*used.server));
    let with_result = outside.map(|used| {
        let call = ToolCall { id: String::new(), name: used.tool.clone(), arguments: used.arguments.clone() };
        let unanswered =
            Message::error(&call, "the original made this call and got no answer, so it is not made again");
        (call, used.result.as_ref().and_then(|block| block.message().cloned()).unwrap_or(unanswered))
    });
    with_result.collect()
}

fn is_main(node: &Node, trace: &TraceState) -> bool {
    node.parent.is_some_and(|parent| trace.nodes[parent].parent.is_none())
}

/// What the server itself answered, before any fault, filter or edit. `None` if the call never reached it.
fn answer_of(node: &Node) -> Option<&str> {
    node.frames.iter().rev().find_map(|frame| match &frame.kind {
        copydesk_context::EventKind::RpcFrame { sent: false, json, .. } => {
            json["result"]["content"][0]["text"].as_str()
        }
        _ => None,
    })
}

/// A model that gives the recorded reply to each of the servers' requests.
fn recording(trace: &TraceState, fallback: &ModelInfo) -> Arc<dyn Model> {
    let texts = |messages: &[Message]| messages.iter().map(|message| message.text.trim()).collect::<String>();
    let answered = trace.model_calls().filter(|call| call.caller != Caller::Agent);
    let replies: Vec<_> = answered
        .filter_map(|call| Some((texts(&call.messages()), call.reply.as_ref()?.0.message()?.clone())))
        .collect();
    let script = move |request: &Request| {
        let asked = texts(&request.messages);
        replies.iter().find(|(recorded, _)| *recorded == asked).map(|(_, reply)| reply.clone())
    };
    Arc::new(ScriptedModel { info: ModelInfo { holds_formats: true, ..fallback.clone() }, script })
}

struct OnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}
