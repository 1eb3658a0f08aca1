//! Answers "what exactly did the model see?": lays out one node of the trace as text sections, for the inspector.

use std::collections::HashMap;
use std::sync::Arc;

use copydesk_platform::text::{count, label, thousands};
use serde_json::Value;

use crate::edit::ContextEdit;
use crate::event::{Block, BlockContent, Caller, EventKind, MAIN_AGENT, UsageSource};
use crate::log::Log;
use crate::message::{Request, Role};
use crate::node::{ModelCall, Node, NodeKind, ToolUse};
use crate::state::TraceState;

const UNKNOWN_TOOLS: &str = "The file does not hold the tool definitions. Any size given here is an estimate: what the \
    provider counted in the first request beyond the file's messages. It includes a system prompt that the file lacks.";

/// All that is known about one node.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inspection {
    pub title: String,
    pub summary: Vec<String>,
    pub sections: Vec<InspectorSection>,
    /// Set if `sections` leaves out the messages that a request repeats.
    pub repeated: Option<RepeatedMessages>,
}

/// The messages that a request begins with, and that the request before it had too.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct RepeatedMessages {
    pub count: usize,
    pub tokens: u32,
    /// The node of that earlier request.
    pub node: usize,
    /// Where in `sections` they would stand.
    pub position: usize,
}

/// One block of a request, the arguments or result of a tool call, or one JSON-RPC frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct InspectorSection {
    pub name: String,
    pub tokens: Option<u32>,
    /// It was not in this agent's previous request.
    pub new: bool,
    pub text: String,
}

impl Inspection {
    /// A request that has not been sent yet. What has come since the model's last reply is marked as new.
    pub fn of_request(request: &Request, model: &str) -> Self {
        let span = Log::default().span(MAIN_AGENT);
        let blocks = span.log_request(request).iter().map(|block| block.id.clone()).collect();
        span.emit(EventKind::ModelRequest { caller: Caller::Agent, model: model.into(), window: None, blocks });
        let mut inspection = TraceState::of(&span.log.events_from(0)).inspect(0);
        let new = request.messages.iter().rev().take_while(|message| message.role != Role::Assistant).count();
        let new = if new == request.messages.len() { usize::MAX } else { new };
        inspection.sections.iter_mut().rev().take(new).for_each(|section| section.new = true);
        inspection
    }
}

impl TraceState {
    /// Everything about the node at `index`: each block of a request, and each JSON-RPC frame.
    pub fn inspect(&self, index: usize) -> Inspection {
        let Some(node) = self.nodes.get(index) else { return Inspection::default() };
        let mut inspection = self.inspect_node(node, true);
        inspection.sections.extend(node.frames.iter().filter_map(|event| frame(&event.kind)));
        inspection
    }

    /// The same without frames, and without the messages that a request repeats. Over all nodes, this grows only as
    /// fast as the conversation.
    pub fn inspect_changes(&self, index: usize) -> Inspection {
        self.nodes.get(index).map(|node| self.inspect_node(node, false)).unwrap_or_default()
    }

    fn inspect_node(&self, node: &Node, with_repeated: bool) -> Inspection {
        match &node.kind {
            NodeKind::Model(call) => self.inspect_request(node, call, with_repeated),
            NodeKind::Tool(tool) => tool_use(tool),
            NodeKind::Run(run) if run.imported.is_some() => {
                plain(&run.typed, format!("{}, with {}. Format: {}.", run.title, run.model, run.wire))
            }
            NodeKind::Run(run) => {
                plain(&run.typed, format!("Session {}, with {}. Source: {}.", run.title, run.model, run.wire))
            }
            NodeKind::Edit(edit) => self.inspect_edit(node, edit),
            NodeKind::Note(text) => plain("A note", text.clone()),
            NodeKind::Elicitation { form, answer } => {
                let answer = answer.as_ref().map(|(answer, by)| section(format!("answer by {by}"), pretty(answer)));
                let sections = [section("schema", pretty(&form.schema))].into_iter().chain(answer).collect();
                Inspection { sections, ..plain(&format!("A question from {}", node.actor), form.message.clone()) }
            }
        }
    }

    fn inspect_edit(&self, node: &Node, edit: &ContextEdit<Arc<Block>>) -> Inspection {
        let tokens = thousands(edit.saving.tokens.unsigned_abs());
        let size = if edit.saving.tokens < 0 { "larger" } else { "smaller" };
        let mut summary = vec![format!("Each later request is {tokens} tokens {size}.")];
        summary.push(match edit.saving.cache_broken {
            0 => "It breaks no prompt cache.".into(),
            broken => format!("It breaks the prompt cache: {} tokens must be read afresh, once.", thousands(broken)),
        });
        let balance = self.balances.iter().find(|(technique, _)| *technique == edit.technique.as_str());
        summary.extend(balance.filter(|_| &*node.actor == MAIN_AGENT).map(|(technique, balance)| {
            let when = if self.is_running() { "Until now, with requests still to come" } else { "Over the whole run" };
            format!("{when}, and with its extra calls, +{technique} {}.", balance.in_words())
        }));

        let results = self
            .nodes
            .iter()
            .take_while(|earlier| !std::ptr::eq(*earlier, node))
            .filter_map(Node::tool_use)
            .filter_map(|tool| Some((tool.result.as_ref()?.message()?.call_id.as_deref()?, tool.tool.as_str())));
        let tool_names = results.collect();
        let block_section = |verb: &str, block: &Arc<Block>| InspectorSection {
            name: format!("{verb}: {}", block_name(block, &tool_names)),
            tokens: Some(block.tokens),
            new: verb == "came",
            text: block_text(block),
        };
        // Each replacement stands next to what it replaced.
        let pair = |at: usize| [("went", edit.went.get(at)), ("came", edit.came.get(at))];
        let blocks = (0..edit.went.len().max(edit.came.len())).flat_map(pair);
        let sections = blocks.filter_map(|(verb, block)| Some(block_section(verb, block?))).collect();
        Inspection { title: format!("+{} {}", edit.technique, edit.what), summary, sections, repeated: None }
    }

    fn inspect_request(&self, node: &Node, call: &ModelCall, with_repeated: bool) -> Inspection {
        let title = match call.caller {
            Caller::Agent => "The main agent's request".into(),
            Caller::Sampling => "A sampling request, outside the agent's context".into(),
            Caller::SubAgent => format!("The {}'s own context", node.actor),
        };
        let previous = call.previous.and_then(|index| self.nodes[index].model_call());
        let common = previous.map_or(0, |previous| call.blocks.common_messages(&previous.blocks));
        let left_out = if with_repeated { 0 } else { common };

        let messages: Vec<_> = call.blocks.messages_after(left_out).collect();
        let tool_names = tool_names(call, messages.len());
        let block_section = |block: &Arc<Block>, new: bool| InspectorSection {
            name: block_name(block, &tool_names),
            tokens: Some(block.tokens).filter(|tokens| *tokens > 0),
            new: new && previous.is_some(),
            text: block_text(block),
        };
        let old_tools = previous.and_then(|previous| previous.blocks.tools()).map(|tools| &tools.id);
        let tools = call.blocks.tools().map(|tools| block_section(tools, old_tools != Some(&tools.id)));
        let repeated = call.previous.filter(|_| left_out > 0).map(|node| RepeatedMessages {
            count: left_out,
            tokens: call.blocks.first_messages(left_out).tokens().total(),
            node,
            position: tools.iter().len(),
        });
        let mut sections = Vec::from_iter(tools);
        sections.extend((left_out..).zip(messages).map(|(position, block)| block_section(block, position >= common)));

        let mut summary = vec![request_size(call)];
        if let Some(previous) = previous {
            let new = count(sections.iter().filter(|section| section.new).count(), "new block", "new blocks");
            let sign = if call.input() < previous.input() { '-' } else { '+' };
            let change = thousands(call.input().abs_diff(previous.input()));
            summary.push(format!("Since the last request: {new}, {sign}{change} tokens. The rest is sent again."));
        }
        summary.extend(call.cache.map(|cache| cache.in_words()));
        summary.extend(call.error.clone());
        sections.extend(call.reply.iter().map(|(reply, call_usage)| InspectorSection {
            tokens: Some(call_usage.usage.output).filter(|tokens| *tokens > 0),
            ..section("its reply", block_text(reply))
        }));
        Inspection { title, summary, sections, repeated }
    }
}

fn request_size(call: &ModelCall) -> String {
    let parts = call.blocks.tokens().scaled_to(call.input()).named().into_iter().filter(|(_, tokens)| *tokens > 0);
    let parts: Vec<_> = parts.map(|(name, tokens)| format!("{name} {}", thousands(tokens))).collect();
    let source = match call.reply.as_ref().map(|(_, call_usage)| call_usage.source) {
        Some(UsageSource::ByProvider) => " (the provider's total; each block below is in o200k)",
        Some(UsageSource::Estimated) => " (an o200k estimate)",
        _ => "",
    };
    format!("{} tokens to {}{source}: {}.", thousands(call.input()), call.model, parts.join(", "))
}

/// The tool that each call ID names, for the results among the request's `last` messages.
fn tool_names(call: &ModelCall, last: usize) -> HashMap<&str, &str> {
    let mut names = HashMap::new();
    for (back, message) in call.blocks.messages_backwards().filter_map(|block| block.message()).enumerate() {
        names.extend(message.calls.iter().map(|made| (made.id.as_str(), made.name.as_str())));
        // A result follows the reply that called for it, so there is no need to look further back than that.
        if back >= last && message.role == Role::Assistant {
            break;
        }
    }
    names
}

fn tool_use(tool: &ToolUse) -> Inspection {
    let mut summary = vec![match &tool.result {
        Some(result) => format!("Its result adds {} tokens to its caller's context.", thousands(result.tokens)),
        None => "It has not answered.".into(),
    }];
    if !tool.metered {
        summary.push("This is a third-party server: any model that it uses by itself is not metered.".into());
    }
    let arguments =
        serde_json::from_str::<Value>(&tool.arguments).map_or_else(|_| tool.arguments.clone(), |json| pretty(&json));
    let result = tool
        .result
        .iter()
        .map(|result| InspectorSection { tokens: Some(result.tokens), ..section("result", result.text()) });
    let sections = [section("arguments", arguments)].into_iter().chain(result).collect();
    let server = if tool.server.is_empty() { String::new() } else { format!(", on the server {}", tool.server) };
    Inspection { title: format!("{}{server}", tool.tool), summary, sections, repeated: None }
}

fn frame(kind: &EventKind) -> Option<InspectorSection> {
    let EventKind::RpcFrame { sent, json, .. } = kind else { return None };
    let kind = match (json["method"].as_str(), json["result"]["resultType"].as_str()) {
        (Some(method), _) => method,
        (None, Some("input_required")) => "input required",
        (None, _) if json.get("error").is_some() => "error",
        (None, _) => "result",
    };
    Some(section(format!("{} {kind}", if *sent { "->" } else { "<-" }), pretty(json)))
}

fn block_name(block: &Block, tool_names: &HashMap<&str, &str>) -> String {
    match &block.content {
        _ if block.is_unknown_tools() => "tools: unknown".into(),
        BlockContent::Tools(tools) => count(tools.len(), "tool", "tools"),
        BlockContent::Message(message) if message.role == Role::Tool => {
            message.call_id.as_deref().and_then(|id| tool_names.get(id).copied()).unwrap_or("result").into()
        }
        BlockContent::Message(message) => label(message.role),
    }
}

fn block_text(block: &Block) -> String {
    let lines: Vec<_> = match &block.content {
        _ if block.is_unknown_tools() => vec![UNKNOWN_TOOLS.into()],
        BlockContent::Tools(tools) => tools
            .iter()
            .map(|(tool, tokens)| format!("{}, {tokens} tokens\n{}\n", tool.name, tool.to_openai()))
            .collect(),
        BlockContent::Message(message) => {
            let calls = message.calls.iter().map(|call| format!("{} {}", call.name, call.arguments));
            Some(message.text.clone()).filter(|text| !text.is_empty()).into_iter().chain(calls).collect()
        }
    };
    lines.join("\n")
}

fn plain(title: &str, summary: String) -> Inspection {
    Inspection { title: title.into(), summary: vec![summary], ..Inspection::default() }
}

fn section(name: impl Into<String>, text: impl Into<String>) -> InspectorSection {
    InspectorSection { name: name.into(), text: text.into(), ..InspectorSection::default() }
}

fn pretty(value: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(value).unwrap_or_default()
}
