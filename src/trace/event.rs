//! What can happen. This is also the stored format of a trace: add to it, and change nothing.

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::types::{Answer, Edition, Form, Message, ToolSpec, Usage};

pub type SpanId = u32;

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
    pub what: What,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum What {
    /// Opens everything that follows from one thing that the user typed.
    Run(Run),
    End {
        outcome: Outcome,
    },
    /// A message or a tool list, logged once. Requests refer to it by its ID.
    Block(Arc<Block>),
    /// Opens a model call.
    Request {
        purpose: Purpose,
        model: String,
        window: Option<u32>,
        blocks: Vec<BlockId>,
    },
    Text {
        text: String,
    },
    Reply {
        block: BlockId,
        bill: Bill,
    },
    /// Closes a model call that got no reply.
    Failed {
        error: String,
    },
    /// Opens a tool call. `metered` is false for an outside server, whose own model use we can't see.
    Call {
        server: String,
        tool: String,
        arguments: String,
        metered: bool,
    },
    Progress {
        done: f64,
        total: Option<f64>,
        message: String,
    },
    Frame {
        server: String,
        sent: bool,
        json: Value,
    },
    Result {
        block: BlockId,
        failed: bool,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        galley: Option<Arc<Galley>>,
    },
    /// Opens a question.
    Form(Form),
    Answer {
        answer: Answer,
        by: String,
    },
    /// A remark for the trace.
    Note {
        text: String,
    },
    /// A line for the chat that comes from the app, not from a model.
    Say {
        text: String,
    },
    /// The conversation was replaced by these blocks.
    Compacted {
        blocks: Vec<BlockId>,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub session: String,
    pub title: String,
    pub wire: String,
    pub model: String,
    pub typed: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Done,
    Cancelled,
    Failed(String),
}

/// Whose context a model call fills.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Agent,
    Sampling,
    /// An agent behind a tool, such as the reviewer.
    Review,
}

/// A hash of the content, so that the same block has the same ID in every process.
pub type BlockId = Arc<str>;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Block {
    pub id: BlockId,
    pub tokens: u32,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Message(Message),
    /// Each definition, with its tokens.
    Tools(Vec<(ToolSpec, u32)>),
}

impl Block {
    pub fn message(&self) -> Option<&Message> {
        match &self.content {
            Content::Message(message) => Some(message),
            Content::Tools(_) => None,
        }
    }

    pub fn text(&self) -> &str {
        self.message().map_or("", |message| &message.text)
    }
}

/// What one model call came to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bill {
    pub usage: Usage,
    pub basis: Counted,
    /// Nothing was charged: `usage.cost` is what it would cost on this model.
    pub priced_as: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Counted {
    /// The built-in editor, for which o200k is the definition.
    #[default]
    Exactly,
    ByProvider,
    /// A provider reported nothing, so o200k stands in for its tokenizer.
    Estimated,
}

/// The paper as a tool left it. It travels in the result's `_meta`, which no model sees.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Galley {
    pub edition: Edition,
    #[serde(default)]
    pub published: bool,
    /// Where its page was saved.
    #[serde(default)]
    pub page: Option<PathBuf>,
}

impl What {
    /// Whether stepping stops here. The other events only fill in detail.
    pub fn is_step(&self) -> bool {
        !matches!(self, Self::Block(_) | Self::Text { .. } | Self::Progress { .. } | Self::Frame { .. })
    }
}
