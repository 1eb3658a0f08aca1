//! A history that fast-agent saved. Its messages hold MCP's own types: `tool_calls` and `tool_results` are maps by
//! call ID. Later versions add each reply's usage as a "channel". The system prompt and the tools are not in it.

use serde_json::Value;

use super::content::{self, items, millis, role_of, text_of};
use super::history::Details;
use super::usage::{reported, tokens};
use crate::message::{Message, Usage};

/// Plain text with none of these reads the same as chat completions.
pub fn recognises(json: &Value) -> bool {
    let is_its_own = |message: &Value| {
        ["tool_calls", "tool_results", "channels"].iter().any(|key| message[key].is_object())
            || message["stop_reason"] == "endTurn"
    };
    items(&json["messages"]).iter().any(is_its_own)
}

pub fn messages(json: &Value) -> Vec<(Message, Details)> {
    let mut all = Vec::new();
    let start = items(&json["messages"]).iter().find_map(|message| millis(&message["timestamp"])).unwrap_or(0);
    for json in items(&json["messages"]) {
        let ended = millis(&json["timestamp"]).map_or(0, |time| (time - start).max(0) as u64);
        let entries =
            |key: &str| json[key].as_object().into_iter().flatten().map(|(id, entry)| (id.as_str().into(), entry));
        let call =
            |(id, call): (Value, &Value)| content::call(&id, &call["params"]["name"], &call["params"]["arguments"]);
        let result =
            |(id, result): (Value, &Value)| content::result(&id, &result["content"], result["isError"] == true);
        all.extend(entries("tool_results").map(|entry| (result(entry), Details { ended, ..Details::default() })));
        let calls = entries("tool_calls").map(call).collect();
        let message = Message { calls, ..Message::new(role_of(json), text_of(&json["content"])) };
        if !message.text.is_empty() || entries("tool_results").next().is_none() {
            all.push((message, details(json, ended)));
        }
    }
    all
}

fn details(message: &Value, ended: u64) -> Details {
    let report = text_of(&message["channels"]["fast-agent-usage"][0]);
    let report: Value = serde_json::from_str(&report).unwrap_or_default();
    // The second version of the report lists each attempt, and the last is the one that was answered.
    let turn = items(&report["provider_attempts"]).last().unwrap_or(&report["turn"]);
    let cache = &turn["cache_usage"];
    let usage = match turn.get("prompt") {
        Some(prompt) => Usage {
            // The total is left out if the provider did not give every part of it.
            input: tokens(&prompt["total"])
                .max(["uncached", "cache_read", "cache_write"].iter().map(|part| tokens(&prompt[part])).sum()),
            cached: tokens(&prompt["cache_read"]),
            cache_written: tokens(&prompt["cache_write"]),
            output: tokens(&turn["completion"]["total"]),
            cost: turn["cost_usd"].as_f64(),
            ..Usage::default()
        },
        None => Usage {
            input: tokens(turn.get("display_input_tokens").unwrap_or(&turn["input_tokens"])),
            cached: tokens(&cache["cache_read_tokens"]) + tokens(&cache["cache_hit_tokens"]),
            cache_written: tokens(&cache["cache_write_tokens"]),
            output: tokens(&turn["output_tokens"]),
            ..Usage::default()
        },
    };
    // fast-agent's own test models report characters.
    let usage = reported(usage).filter(|_| turn["provider"] != "fast-agent");
    Details { model: turn["model"].as_str().map(String::from), usage, ended, ..Details::default() }
}
