//! A node of the call tree: one span, with all that is known about it so far. It is one row of the Trace pane.

use std::sync::Arc;

use copydesk_platform::text::{count, first_words, one_line, thousands};
use serde_json::{Value, json};

use crate::block_list::BlockList;
use crate::cache_use::CacheUse;
use crate::edit::ContextEdit;
use crate::elicitation::{Elicitation, ElicitationResult};
use crate::event::{Block, BlockContent, CallUsage, Caller, Event, Run, SpanId};
use crate::message::{Message, ToolSpec, join_messages};

/// A span or a note, and its place in the tree. Times are milliseconds since the log began.
#[derive(Clone, Debug)]
pub struct Node {
    pub span: SpanId,
    pub actor: Arc<str>,
    /// Indexes into [`crate::TraceState::nodes`].
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub status: NodeStatus,
    /// The latest step that touched it, counted from 1.
    pub step: usize,
    pub began: u64,
    pub ended: Option<u64>,
    /// The JSON-RPC frames that passed under this span.
    pub frames: Vec<Arc<Event>>,
    pub kind: NodeKind,
}

/// Whether a span is still open, and how it closed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeStatus {
    Running,
    Done,
    Failed,
}

/// What a node stands for.
#[derive(Clone, Debug)]
#[expect(clippy::large_enum_variant, reason = "most nodes are calls")]
pub enum NodeKind {
    Run(Run),
    Model(ModelCall),
    Tool(ToolUse),
    Elicitation { form: Elicitation, answer: Option<(ElicitationResult, String)> },
    Note(String),
    Edit(ContextEdit<Arc<Block>>),
}

/// One request to a model, and its reply or error once there is one.
#[derive(Clone, Debug)]
pub struct ModelCall {
    pub caller: Caller,
    /// The agent or server that made the call.
    pub actor: Arc<str>,
    pub model: String,
    /// The request, in the order that it was sent.
    pub blocks: BlockList,
    /// The node of the request before this one in the same conversation. Sampling has none: it starts from nothing.
    pub previous: Option<usize>,
    pub reply: Option<(Arc<Block>, CallUsage)>,
    /// Its cached and fresh tokens, once it is answered.
    pub cache: Option<CacheUse>,
    pub error: Option<String>,
}

/// One tool call, and its result once there is one.
#[derive(Clone, Debug)]
pub struct ToolUse {
    pub server: String,
    pub tool: String,
    pub arguments: String,
    pub metered: bool,
    /// The share that is done, if the server knows its total, and its latest message.
    pub progress: Option<(Option<f64>, String)>,
    pub result: Option<Arc<Block>>,
}

impl Node {
    pub fn model_call(&self) -> Option<&ModelCall> {
        if let NodeKind::Model(call) = &self.kind { Some(call) } else { None }
    }

    pub fn tool_use(&self) -> Option<&ToolUse> {
        if let NodeKind::Tool(tool) = &self.kind { Some(tool) } else { None }
    }

    /// The row's name and its detail, each on one line and safe to print. A tool call's detail leaves out the
    /// argument `omitted`, for one that is the same in every call.
    pub fn label(&self, omitted: &str) -> (String, String) {
        let (name, detail) = match &self.kind {
            NodeKind::Run(run) => (run.typed.clone(), String::new()),
            NodeKind::Model(call) => {
                let name = if call.caller == Caller::Sampling { "sampling" } else { &self.actor };
                (name.to_owned(), call.describe())
            }
            NodeKind::Tool(tool) => (tool.tool.clone(), tool.describe_arguments(omitted)),
            NodeKind::Elicitation { form, answer: None } => (format!("{} asks", self.actor), form.message.clone()),
            NodeKind::Elicitation { form, answer: Some((answer, by)) } => {
                let verb = match answer {
                    ElicitationResult::Accept { .. } => "accepted",
                    ElicitationResult::Decline => "declined",
                    ElicitationResult::Cancel => "cancelled",
                };
                (format!("{by} {verb}"), form.message.clone())
            }
            NodeKind::Note(text) => (String::new(), text.clone()),
            NodeKind::Edit(edit) => (format!("+{}", edit.technique), edit.what.clone()),
        };
        (one_line(&first_words(&name, 60)), one_line(&first_words(&detail, 60)))
    }

    /// A request's size, or what a result or an edit does to the size of the context.
    pub fn tokens_in_words(&self) -> String {
        match &self.kind {
            NodeKind::Model(call) => format!("{} in", thousands(call.input())),
            NodeKind::Tool(ToolUse { result: Some(result), .. }) => format!("+{}", thousands(result.tokens)),
            NodeKind::Edit(edit) => {
                let sign = if edit.saving.tokens < 0 { '+' } else { '-' };
                format!("{sign}{}", thousands(edit.saving.tokens.unsigned_abs()))
            }
            _ => String::new(),
        }
    }
}

/// The model's name, where a person gave the reply.
pub const YOU: &str = "you";

impl ModelCall {
    /// The provider's count once there is one, else ours.
    pub fn input(&self) -> u32 {
        self.reply.as_ref().map_or_else(|| self.blocks.tokens().total(), |(_, call_usage)| call_usage.usage.input)
    }

    pub fn tools(&self) -> Vec<ToolSpec> {
        match self.blocks.tools().map(|block| &block.content) {
            Some(BlockContent::Tools(tools)) => tools.iter().map(|(spec, _)| spec.clone()).collect(),
            _ => Vec::new(),
        }
    }

    /// The request's messages, as they travelled.
    pub fn messages(&self) -> Vec<Message> {
        join_messages(self.blocks.iter().filter_map(|block| block.message().cloned()))
    }

    fn describe(&self) -> String {
        let calls = self.reply.as_ref().and_then(|(reply, _)| reply.message()).map(|reply| reply.calls.len());
        let by = if self.model == YOU { ", by hand" } else { "" };
        match (&self.error, calls) {
            (Some(error), _) => error.clone(),
            _ if self.caller == Caller::Sampling => "outside the context".into(),
            (_, None) => "reads its context".into(),
            (_, Some(0)) => format!("answers{by}"),
            (_, Some(calls)) => format!("calls {}{by}", count(calls, "tool", "tools")),
        }
    }

    /// The request in the chat-completions shape, so that anyone can recount it.
    pub fn to_openai(&self) -> Value {
        let messages: Vec<_> = self.messages().iter().map(Message::to_openai).collect();
        let tools: Vec<_> = self.tools().iter().map(ToolSpec::to_openai).collect();
        let purpose = match (self.caller, &*self.actor) {
            // Scripts know the reviewer's requests by this word.
            (Caller::SubAgent, "reviewer") => json!("review"),
            (Caller::SubAgent, name) => json!(name),
            (caller, _) => json!(caller),
        };
        json!({"purpose": purpose, "model": self.model, "input_tokens": self.input(), "messages": messages, "tools": tools})
    }
}

impl ToolUse {
    /// The arguments that tell one call from the next.
    fn describe_arguments(&self, omitted: &str) -> String {
        let Ok(Value::Object(arguments)) = serde_json::from_str(&self.arguments) else {
            return self.arguments.clone();
        };
        let word = |(name, value): (&String, &Value)| match value {
            _ if name == omitted => None,
            Value::Array(items) if name.ends_with("_ids") => Some(count(items.len(), "id", "ids")),
            Value::String(text) if name == "url" => text.rsplit('/').find(|part| !part.is_empty()).map(String::from),
            Value::String(text) => Some(text.clone()).filter(|text| !text.is_empty()),
            other => Some(format!("{name}={other}")),
        };
        arguments.iter().filter_map(word).collect::<Vec<_>>().join(", ")
    }
}
