//! Tool result clearing: results that the model has already seen are replaced by a short marker.
//!
//! They are cleared in batches, once they add up to a threshold, because each clearing changes the middle of the
//! request, and so breaks the provider's prompt cache from there on. A marker keeps its result's identifiers, which are
//! what a later call is likeliest to need.

use anyhow::Result;
use async_trait::async_trait;
use copydesk_platform::text::count;
use serde::Deserialize;

use super::technique::{Technique, Turn};
use crate::history::Entry;
use crate::ids::identifiers_to_keep;
use crate::message::Role;

/// How every marker begins.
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
    /// The most tokens of a result's identifiers that its marker keeps.
    pub ids: u32,
}

impl Default for Clear {
    fn default() -> Self {
        Self { above: 4_000, keep: 2, ids: 240 }
    }
}

#[async_trait]
impl Technique for Clear {
    fn description(&self) -> &'static str {
        "Results that the model has seen become a short marker"
    }

    fn what_if(&self) -> Option<&'static str> {
        Some("old results go")
    }

    async fn edit(&self, turn: &mut Turn<'_>) -> Result<()> {
        let history = turn.history();
        let mut results = history.results_over(SMALL, turn.name);
        let are_enough = |results: &[&Entry]| results.iter().map(|entry| entry.tokens).sum::<u32>() > self.above;
        if !are_enough(&results) {
            return Ok(());
        }
        let seen = history.seen();
        let mut seen_results = history.shown().rev().filter(|it| it.index < seen && it.message.role == Role::Tool);
        let newest_old = seen_results.nth(self.keep).map(|entry| entry.index);
        drop(seen_results);
        results.retain(|entry| Some(entry.index) <= newest_old);
        if are_enough(&results) {
            let markers: Vec<_> = results.iter().map(|it| (it.index, Some(it.with_text(self.marker(it))))).collect();
            turn.replace(&format!("cleared {}", count(markers.len(), "result", "results")), markers);
        }
        Ok(())
    }
}

impl Clear {
    /// The call's own arguments stay in the conversation, so what they hold need not be kept.
    fn marker(&self, result: &Entry) -> String {
        let arguments = result.call.as_ref().map_or("", |call| &call.arguments);
        match identifiers_to_keep(&result.message.text, arguments, self.ids) {
            ids if ids.is_empty() => MARKER.into(),
            ids => format!("{MARKER} It named: {ids}"),
        }
    }
}
