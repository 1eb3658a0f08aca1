//! Tool result clearing: results that the model has already seen are replaced by a short marker.
//!
//! They are cleared in batches, once they add up to a threshold, because each clearing changes the middle of the
//! request, and so breaks the provider's prompt cache from there on.

use anyhow::Result;
use async_trait::async_trait;
use copydesk_platform::text::count;
use serde::Deserialize;

use super::technique::{Technique, Turn};
use crate::history::Entry;
use crate::message::Role;

pub const MARKER: &str = "[This result was cleared to save context. Call the tool again if you need it.]";

/// A result this small saves little, and often holds an ID that the agent still needs.
const SMALL: u32 = 100;

/// `[context.clear]`
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Clear {
    /// Results are cleared once those that could be add up to more tokens than this.
    pub above: u32,
    /// How many of the newest results are kept, though the model has seen them.
    pub keep: usize,
}

impl Default for Clear {
    fn default() -> Self {
        Self { above: 4_000, keep: 2 }
    }
}

#[async_trait]
impl Technique for Clear {
    fn description(&self) -> &'static str {
        "Results that the model has seen become a short marker"
    }

    fn what_if(&self) -> Option<&'static str> {
        Some("old results are dropped")
    }

    async fn edit(&self, turn: &mut Turn<'_>) -> Result<()> {
        let seen = turn.history().seen();
        let is_seen_result = |entry: &&Entry| entry.index < seen && entry.message.role == Role::Tool;
        let mut results: Vec<_> = turn.history().shown().filter(is_seen_result).collect();
        results.truncate(results.len().saturating_sub(self.keep));
        results.retain(|entry| entry.tokens > SMALL);
        if results.iter().map(|entry| entry.tokens).sum::<u32>() > self.above {
            let markers: Vec<_> = results.iter().map(|entry| (entry.index, Some(entry.with_text(MARKER)))).collect();
            turn.replace(&format!("cleared {}", count(markers.len(), "result", "results")), markers);
        }
        Ok(())
    }
}
