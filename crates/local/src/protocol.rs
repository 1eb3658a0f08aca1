//! What the app and the engine's process say to each other, one line of JSON at a time.

use copydesk_context::{Message, ReplyFormat, ToolSpec, Usage};
use serde::{Deserialize, Serialize};

/// To the engine. A job is known by its number.
#[derive(Serialize, Deserialize)]
pub enum Order {
    Start(u64, Job),
    Cancel(u64),
}

/// A request for one reply.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Job {
    pub tools: Vec<ToolSpec>,
    pub messages: Vec<Message>,
    pub max_output: Option<u32>,
    pub format: Option<ReplyFormat>,
}

/// From the engine, after the number of its job.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Report {
    Text(String),
    Note(String),
    /// The job's last report.
    End(Outcome),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Outcome {
    Replied { message: Box<Message>, usage: Usage, truncated: bool },
    TooLarge { tokens: u32, window: u32 },
    Failed(String),
}
