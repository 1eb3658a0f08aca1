//! The events of the log. Their JSON is also the stored format of a trace, so the names in `serde` attributes never
//! change: see `trace_file` for the rules of versioning.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::artifact::Artifact;
use crate::edit::ContextEdit;
use crate::elicitation::{Elicitation, ElicitationResult};
use crate::message::{Message, Role, ToolSpec, Usage};
use crate::price::{self, Price};

/// The actor of the top-level agent's events. The meter shows this agent's context.
pub const MAIN_AGENT: &str = "agent";

/// Identifies a [`Span`](crate::Span) within its log.
pub type SpanId = u32;

/// One entry of the log: what happened, when, and in which span.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Event {
    /// Milliseconds since the log began.
    pub at: u64,
    /// Who acts: `agent`, `user`, or the name of a server.
    pub actor: Arc<str>,
    /// The run, model call, tool call or form that this event belongs to.
    pub span: SpanId,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub parent: Option<SpanId>,
    #[serde(flatten)]
    pub kind: EventKind,
}

impl Event {
    /// A sub-agent's history is logged under a tool call, and the main agent's under its run, which has no parent.
    pub(crate) fn is_of_main_history(&self) -> bool {
        self.parent.is_none()
    }
}

/// What happened. An event that opens a span is followed, in that span, by one that closes it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum EventKind {
    /// Opens everything that follows from one thing that the user typed.
    #[serde(rename = "run")]
    RunStarted(Run),
    #[serde(rename = "end")]
    RunEnded { outcome: Outcome },
    /// A message or a tool list, logged once. Requests refer to it by its ID.
    Block(Arc<Block>),
    /// Opens a model call.
    #[serde(rename = "request")]
    ModelRequest {
        #[serde(rename = "purpose")]
        caller: Caller,
        model: String,
        window: Option<u32>,
        #[serde(flatten)]
        blocks: BlockIds,
    },
    /// The next piece of a streamed reply.
    #[serde(rename = "text")]
    TextDelta { text: String },
    /// Thinking that came inside a reply's text. It is in the trace, and not in the chat or any later request.
    Thinking { text: String },
    /// Closes a model call.
    #[serde(rename = "reply")]
    ModelResponse {
        block: BlockId,
        #[serde(rename = "bill")]
        call_usage: CallUsage,
    },
    /// Closes a model call that got no reply.
    #[serde(rename = "failed")]
    ModelFailed { error: String },
    /// Opens a tool call. `metered` is false for a third-party server, whose own model use we can't see.
    #[serde(rename = "call")]
    ToolCall { server: String, tool: String, arguments: String, metered: bool },
    /// A tool's progress notification.
    Progress { done: f64, total: Option<f64>, message: String },
    /// One JSON-RPC message, sent to a server or received from it.
    #[serde(rename = "frame")]
    RpcFrame { server: String, sent: bool, json: Value },
    /// Closes a tool call. `galley` is the stored name of the artifact.
    #[serde(rename = "result")]
    ToolResult {
        block: BlockId,
        failed: bool,
        #[serde(rename = "galley", default, skip_serializing_if = "Option::is_none")]
        artifact: Option<Artifact>,
    },
    /// Opens a question.
    #[serde(rename = "form")]
    Elicitation(Elicitation),
    /// Closes a question. `by` is who answered it.
    #[serde(rename = "answer")]
    ElicitationResult { answer: ElicitationResult, by: String },
    /// A remark for the trace.
    Note { text: String },
    /// A line for the chat that comes from the app, not from a model.
    #[serde(rename = "say")]
    AppMessage { text: String },
    /// A message joined the actor's history. `technique` is set if that technique's tool wrote it.
    #[serde(rename = "append")]
    Appended {
        block: BlockId,
        #[serde(rename = "task", default, skip_serializing_if = "std::ops::Not::not")]
        is_task: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        technique: Option<String>,
    },
    /// What a technique keeps for its later turns.
    Memo { technique: String, memo: Value },
    /// Before format 3, the conversation was replaced by these blocks.
    #[serde(rename = "compacted")]
    ConversationReplaced {
        #[serde(flatten)]
        blocks: BlockIds,
    },
    /// The app's measure of what the run before it delivered. Only the app knows its shape.
    Assessment { assessment: Artifact },
    /// A context technique changed what the next request holds.
    #[serde(rename = "edit")]
    ContextEdited(ContextEdit<BlockId>),
    /// The events before this one were copied from another run, which was forked at `step`. Nobody paid for them again.
    Forked { step: usize, changes: Vec<String> },
    /// The last event of a proxy's recording. One that lacks it is not all there.
    Closed,
    /// Any event that a later version of copydesk has added.
    #[serde(other)]
    Unknown,
}

/// The settings of a run, which is all the work that follows from one user message.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub session: String,
    pub title: String,
    /// The app's name for the data source that the tools read. `wire` is a stored key.
    pub wire: String,
    pub model: String,
    /// The user's message or command.
    pub typed: String,
    /// Set for another agent's run. `wire` then names the format that it was read from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub imported: Option<Imported>,
    /// What the app needs to make this run again. Only the app knows its shape.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub setup: Value,
}

/// What the record of another agent's run holds, beside its messages. The rest is shown as unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Imported {
    pub has_system: bool,
    pub has_tools: bool,
    pub has_times: bool,
}

impl Imported {
    /// Whether this kind of token, as [`TokenBreakdown::named`](crate::TokenBreakdown::named) names it, is unknown.
    pub fn lacks(self, kind: &str) -> bool {
        kind == "system" && !self.has_system || kind == "tools" && !self.has_tools
    }
}

impl Run {
    pub fn imported(name: &str, format: &str, imported: Imported) -> Self {
        Self {
            session: name.into(),
            title: name.into(),
            wire: format.into(),
            imported: Some(imported),
            ..Self::default()
        }
    }
}

/// How a run ended.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Cancelled,
    Failed(String),
}

/// Whose context a model call fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caller {
    /// The main agent. In another agent's run it may have several conversations, each with an actor of its own.
    Agent,
    /// A server's request for a model call, which starts from an empty context.
    Sampling,
    /// An agent that runs inside a tool call. The event's actor is its name.
    #[serde(alias = "review")]
    SubAgent,
}

/// A hash of the content, so that the same block has the same ID in every process.
pub type BlockId = Arc<str>;

/// The blocks of a request. Most of a request repeats the one before it, so the log stores only the difference.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct BlockIds {
    /// The messages begin with this many of the last list that has the same actor and [`Caller`].
    #[serde(default)]
    pub kept: usize,
    /// The tool list, if there is one, and the messages after those that are kept.
    #[serde(rename = "blocks")]
    pub listed: Vec<BlockId>,
}

impl FromIterator<BlockId> for BlockIds {
    fn from_iter<I: IntoIterator<Item = BlockId>>(ids: I) -> Self {
        Self { kept: 0, listed: ids.into_iter().collect() }
    }
}

/// Identifies a conversation within a log: its actor, and the kind of model call that it is sent in.
pub(crate) type ConversationKey = (Arc<str>, Caller);

/// One part of a request, with its size in tokens.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub id: BlockId,
    pub tokens: u32,
    pub content: BlockContent,
}

/// What a block holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[expect(clippy::large_enum_variant, reason = "nearly every block is a message")]
pub enum BlockContent {
    Message(Message),
    /// Each definition, with its tokens.
    Tools(Vec<(ToolSpec, u32)>),
}

impl Block {
    pub fn message(&self) -> Option<&Message> {
        match &self.content {
            BlockContent::Message(message) => Some(message),
            BlockContent::Tools(_) => None,
        }
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.message().is_some_and(|message| message.role == role)
    }

    pub fn text(&self) -> &str {
        self.message().map_or("", |message| &message.text)
    }
}

/// The tokens and cost of one model call.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct CallUsage {
    pub usage: Usage,
    #[serde(rename = "basis")]
    pub source: UsageSource,
    /// Nothing was charged: `usage.cost` is what it would cost on this model.
    pub priced_as: Option<String>,
    /// The list price at the time, so that the call can be costed again with and without prompt caching.
    #[serde(default, deserialize_with = "price::recorded", skip_serializing_if = "Option::is_none")]
    pub price: Option<Price>,
    /// The cache breakpoints that another agent's request marked. Unless they are known, the request's end is one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub breakpoints: Option<Vec<Breakpoint>>,
}

impl CallUsage {
    /// Prices another agent's call. Unless its provider `reported` a cost, that is only what it is at a list price.
    pub(crate) fn price_at(&mut self, listed: Option<(String, Price)>, reported: Option<f64>) {
        (self.priced_as, self.price) = listed.unzip();
        self.priced_as.take_if(|_| reported.is_some());
        self.usage.cost = reported.or(self.price.map(|price| price.of(&self.usage)));
    }
}

/// A place up to which a request asks to be cached: after its tools and this many messages.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakpoint {
    pub messages: usize,
    pub for_an_hour: bool,
}

/// Where the token counts of a call come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum UsageSource {
    /// Counted by copydesk, for a model whose tokens are o200k by definition.
    #[default]
    #[serde(rename = "exactly")]
    Counted,
    ByProvider,
    /// A provider reported nothing, so o200k stands in for its tokenizer.
    Estimated,
}

impl EventKind {
    /// Whether stepping through a trace stops at this event. The other events only fill in detail.
    pub fn is_step(&self) -> bool {
        !matches!(
            self,
            Self::Unknown
                | Self::Closed
                | Self::Appended { .. }
                | Self::Memo { .. }
                | Self::Assessment { .. }
                | Self::Block(_)
                | Self::Thinking { .. }
                | Self::TextDelta { .. }
                | Self::Progress { .. }
                | Self::RpcFrame { .. }
        )
    }
}
