//! Finds the cache breakpoints that a request marks: with Anthropic's `cache_control`, or OpenAI's
//! `prompt_cache_breakpoint`.

use serde_json::{Value, json};

use super::body::Body;
use super::content::items;
use crate::event::Breakpoint;

/// `read` makes a body of a request, and `messages` is how many it found in this one.
pub fn of(json: &Value, messages: usize, read: impl Fn(&Value) -> Body) -> Vec<Breakpoint> {
    let mut found = Vec::new();
    let mut add = |messages, mark: &Value| found.push(Breakpoint { messages, for_an_hour: mark["ttl"] == "1h" });
    items(&json["tools"]).iter().filter_map(mark).for_each(|mark| add(0, mark));
    items(&json["system"]).iter().filter_map(mark).for_each(|mark| add(1, mark));
    for key in ["messages", "input"] {
        let list = items(&json[key]);
        for (at, item) in list.iter().enumerate() {
            // One item may become several messages, or a part of one.
            let later = || read(&json!({key: list[at + 1..]})).messages.len();
            let parts = items(&item["content"]).iter().chain([item]);
            parts.filter_map(mark).take(1).for_each(|mark| add(messages.saturating_sub(later()), mark));
        }
    }
    mark(json).into_iter().for_each(|mark| add(messages, mark));
    found
}

fn mark(json: &Value) -> Option<&Value> {
    [&json["cache_control"], &json["prompt_cache_breakpoint"]].into_iter().find(|mark| mark.is_object())
}

#[cfg(test)]
mod tests {
    use super::super::Api;
    use super::*;

    #[test]
    fn a_mark_counts_the_messages_up_to_it() {
        let result = |id| json!({"type": "tool_result", "tool_use_id": id, "content": "x", "cache_control": {}});
        let body = Api::AnthropicMessages.body(&json!({
            "system": [{"type": "text", "text": "Be brief.", "cache_control": {"ttl": "1h"}}],
            "messages": [{"role": "user", "content": [result("a"), result("b")]}, {"role": "user", "content": "And?"}],
        }));
        let marks: Vec<_> = body.breakpoints.iter().map(|at| (at.messages, at.for_an_hour)).collect();
        assert_eq!(marks, [(1, true), (3, false)]);
    }
}
