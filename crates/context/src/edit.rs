//! What the log records of one edit by a context technique.

use serde::{Deserialize, Serialize};

/// One edit to the agent's requests. `B` is a block's ID in the log, and the block itself in the call tree.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ContextEdit<B> {
    pub technique: String,
    /// What was done, such as "cleared 19 results".
    pub what: String,
    #[serde(default)]
    pub kind: EditKind,
    pub went: Vec<B>,
    pub came: Vec<B>,
    /// Each position of the history that changes, and the ID of the block that is shown there now, if any is.
    #[serde(default)]
    pub replaced: Vec<(usize, Option<std::sync::Arc<str>>)>,
    #[serde(flatten)]
    pub saving: Saving,
}

/// What an edit changes, and for how long.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EditKind {
    /// Messages, until the technique is switched off.
    Messages,
    /// Messages, for good, since the user asked for it.
    Asked,
    Undo,
    Tools,
    /// Before format 3, a trace did not say.
    #[default]
    Older,
}

/// What one edit does to the size and the price of the requests after it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Saving {
    /// How much smaller each of them is. It is negative for an edit that adds.
    #[serde(rename = "saved")]
    pub tokens: i64,
    /// The part of `tokens` that no request had held yet, so that no cache had it.
    pub never_sent: i64,
    /// Tokens after the edit that a prompt cache would have supplied, and that must now be read afresh, once.
    pub cache_broken: u32,
}
