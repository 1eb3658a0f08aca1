//! Reads the token counts that a provider reports, however it spells them.
//!
//! Names are compared without their case and punctuation, so `input_tokens`, `inputTokens` and `input.tokens` are one.

use std::collections::HashMap;

use serde_json::Value;

use crate::message::Usage;

/// More than any context window. A larger figure is damage, and would overflow the totals.
const MOST_TOKENS: u64 = 100_000_000;

/// Inputs that include their cached part: chat completions, Gemini and Ollama.
const WHOLE_INPUT: [&str; 3] = ["prompttokens", "prompttokencount", "promptevalcount"];
const OUTPUT: [&str; 4] = ["completiontokens", "outputtokens", "candidatestokencount", "evalcount"];
const TOTAL: [&str; 2] = ["totaltokens", "totaltokencount"];
/// Beside one of these names, the input includes the cached part.
const CACHED: [&str; 6] = [
    "cachedtokens",
    "cachedinputtokens",
    "numcachedtokens",
    "promptcachehittokens",
    "cachedcontenttokencount",
    "cachereadtokens",
];
const WRITTEN: [&str; 4] =
    ["cachewritetokens", "cachewriteinputtokens", "cachecreationinputtokens", "cachecreationtokens"];
/// Anthropic's and Bedrock's name. Beside it, `input_tokens` leaves out what was read from the cache or written to it.
const CACHED_APART: &str = "cachereadinputtokens";

/// A model call that the provider made by itself while it answered, and left out of the answer's totals.
#[derive(Clone, Debug)]
pub struct SideCall {
    /// Such as `compaction`.
    pub purpose: String,
    pub model: Option<String>,
    pub usage: Usage,
}

/// The usage in a response's `usage` object.
pub fn usage(json: &Value) -> Option<Usage> {
    let counts = Counts::of(json);
    let is_apart = !counts.has(&CACHED) && !counts.has(&WHOLE_INPUT);
    let is_apart = is_apart && counts.has(&[CACHED_APART, "cachecreationinputtokens"]);
    let mut usage = counts.usage(is_apart)?;
    // With the user's own upstream key, OpenRouter's `cost` is only its fee.
    let upstream = json["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| json["is_byok"] == true);
    usage.cost = json["cost"].as_f64().map(|cost| cost + upstream.unwrap_or(0.0)).filter(|cost| *cost >= 0.0);
    let last_pass = iterations(json).iter().rfind(|pass| is_own_pass(pass)).and_then(self::usage);
    usage.last_pass = last_pass.map(|pass| pass.input).filter(|input| *input < usage.input);
    Some(usage)
}

/// OpenTelemetry's input includes the cached part, whoever the provider is.
pub fn usage_with_cache_included(json: &Value) -> Option<Usage> {
    Counts::of(json).usage(false)
}

/// The entries of Anthropic's `usage.iterations` that the totals beside it leave out.
pub fn side_calls(json: &Value) -> Vec<SideCall> {
    let side_call = |pass: &Value| {
        let purpose = pass["type"].as_str()?.trim_end_matches("_message").into();
        Some(SideCall { purpose, model: pass["model"].as_str().map(String::from), usage: usage(pass)? })
    };
    iterations(json).iter().filter(|pass| !is_own_pass(pass)).filter_map(side_call).collect()
}

fn iterations(json: &Value) -> &[Value] {
    json["iterations"].as_array().map_or(&[], Vec::as_slice)
}

fn is_own_pass(pass: &Value) -> bool {
    pass["type"] == "message" || pass["type"] == "fallback_message"
}

/// A reported count of tokens, or 0 if there is none.
pub fn tokens(json: &Value) -> u32 {
    json.as_f64().filter(|tokens| *tokens <= MOST_TOKENS as f64).unwrap_or(0.0) as u32
}

/// No request has no input, so a report of 0 is a server that doesn't count.
pub fn reported(usage: Usage) -> Option<Usage> {
    (usage.input > 0).then_some(Usage { cached: usage.cached.min(usage.input), ..usage })
}

/// The numbers in a report and in its `details`, by name. An outer one wins.
struct Counts(HashMap<String, u32>);

impl Counts {
    fn of(json: &Value) -> Self {
        let outer = || json.as_object().into_iter().flatten();
        let inner = outer().filter_map(|(_, details)| details.as_object()).flatten();
        let plain = |name: &str| name.to_lowercase().replace(['_', '.'], "");
        let numbers = inner.chain(outer()).filter(|(_, count)| count.is_number());
        Self(numbers.map(|(name, count)| (plain(name), tokens(count))).collect())
    }

    fn has(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.0.contains_key(*name))
    }

    fn get(&self, names: &[&str]) -> u32 {
        names.iter().filter_map(|name| self.0.get(*name).copied()).max().unwrap_or(0)
    }

    fn usage(&self, is_cache_apart: bool) -> Option<Usage> {
        let (cached, cache_written) = (self.get(&CACHED).max(self.get(&[CACHED_APART])), self.get(&WRITTEN));
        let mut input = self.get(&WHOLE_INPUT).max(self.get(&["inputtokens"]));
        // A part can't be larger than the whole, so such a report keeps them apart, whatever its names.
        if is_cache_apart || cached + cache_written > input {
            input += cached + cache_written;
        }
        // Gemini bills its thinking as output, but shows it only in the total.
        let output = self.get(&OUTPUT).max(self.get(&TOTAL).saturating_sub(input));
        let cache_written_hour = self.get(&["ephemeral1hinputtokens"]);
        reported(Usage { input, cached, cache_written, cache_written_hour, output, ..Usage::default() })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_spelling_gives_the_same_usage() {
        for report in [
            json!({"prompt_tokens": 900, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 600}}),
            json!({"prompt_tokens": 900, "completion_tokens": 7, "prompt_cache_hit_tokens": 600}),
            json!({"prompt_tokens": 900.0, "completion_tokens": 7, "num_cached_tokens": 600}),
            json!({"prompt_tokens": 900, "completion_tokens": 7, "cache_read_input_tokens": 600}),
            json!({"prompt_tokens": 300, "completion_tokens": 7, "cache_read_input_tokens": 600}),
            json!({"input_tokens": 900, "output_tokens": 7, "input_tokens_details": {"cached_tokens": 600}}),
            json!({"input_tokens": 900, "output_tokens": 7, "cached_input_tokens": 600}),
            json!({"input_tokens": 300, "output_tokens": 7, "cache_read_input_tokens": 600}),
            json!({"inputTokens": 300, "outputTokens": 7, "cacheReadInputTokens": 600, "totalTokens": 907}),
            json!({"promptTokenCount": 900, "candidatesTokenCount": 2, "totalTokenCount": 907, "cachedContentTokenCount": 600}),
        ] {
            let usage = usage(&report).unwrap();
            assert_eq!((usage.input, usage.cached, usage.output), (900, 600, 7), "{report}");
        }
    }
}
