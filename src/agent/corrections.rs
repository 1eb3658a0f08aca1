//! Recovers from the mistakes that real models make in an agent loop: an invalid call, an empty reply, a call written
//! as text, stopping before the job is done, and repeating a call. The model is told what to do instead, but only a few
//! times in a row, since every try costs a whole request.

use std::collections::HashMap;

use anyhow::{Result, bail, ensure};
use copydesk_context::{Message, Reply, ToolCall};
use copydesk_mcp::{AvailableTool, parse_arguments};

/// How often in a row a model is corrected.
const MAX_CORRECTIONS: usize = 2;
/// How often a call is run while the model tries nothing new.
const MAX_SAME_CALL: usize = 3;

/// Given the model's answer and its tools, says what is left to do, or `None` if the job is done.
pub type Goal<'a> = &'a (dyn Fn(&Message, &[AvailableTool]) -> Option<String> + Sync);

/// The mistakes of one run so far.
#[derive(Default)]
pub struct Corrections {
    rejected_calls: usize,
    early_stops: usize,
    /// Every call of the run, and how often it was made since the model last tried a new one.
    calls: HashMap<(String, String), usize>,
}

impl Corrections {
    /// Counts a call that the provider rejected, and says whether the model may try again.
    pub fn may_retry_rejected_call(&mut self) -> bool {
        self.rejected_calls += 1;
        self.rejected_calls <= MAX_CORRECTIONS
    }

    /// For a reply with no tool call: what to tell the model, or `None` if the reply ends the run.
    pub fn check_answer(&mut self, reply: &Message, available: &[AvailableTool], goal: Goal) -> Result<Option<String>> {
        let answer = &reply.text;
        self.early_stops += 1;
        let may_correct = self.early_stops <= MAX_CORRECTIONS;
        if let Some(tool) = available.iter().map(|tool| &tool.spec.name).find(|name| is_call_as_text(answer, name)) {
            ensure!(
                may_correct,
                "The model keeps writing its call of {tool} as text, so it was not run. Give its server a chat \
                 template with tool calling, or choose another model."
            );
            return Ok(Some(format!("You wrote your call of {tool} as text, so it was not run. Make it a tool call.")));
        }
        let left_to_do = goal(reply, available);
        if answer.trim().is_empty() {
            ensure!(may_correct, "The model keeps answering nothing. Try again, or choose another model.");
            return Ok(Some(left_to_do.unwrap_or("Your reply was empty. Call a tool, or answer in words.".into())));
        }
        Ok(left_to_do.filter(|_| may_correct))
    }

    /// For a reply with tool calls: why they must not run, or `None` if they may.
    pub fn check_calls(&mut self, reply: &Reply) -> Result<Option<&'static str>> {
        self.rejected_calls = 0;
        let mut calls: Vec<_> = reply.message.calls.iter().map(identity).collect();
        calls.sort();
        calls.dedup();
        if calls.iter().any(|call| !self.calls.contains_key(call)) {
            self.calls.values_mut().for_each(|times| *times = 0);
            self.early_stops = 0;
        }
        let mut fewest = usize::MAX;
        for call in calls {
            let times = self.calls.entry(call).or_default();
            *times += 1;
            fewest = fewest.min(*times);
        }
        match reply.message.calls.first() {
            Some(call) if fewest > MAX_SAME_CALL + 1 => bail!(
                "Stopped: the model keeps making the same call of {}. Tell it what to do next, or choose another model.",
                call.name
            ),
            _ if reply.truncated => Ok(Some("your reply was cut off, so this was not run; make fewer calls at once")),
            _ if fewest > MAX_SAME_CALL => Ok(Some(
                "you keep making this same call, so it was not run; use its last result, and take the next step",
            )),
            _ => Ok(None),
        }
    }
}

/// Two calls are the same whatever their spacing and the order of their arguments.
pub(super) fn identity(call: &ToolCall) -> (String, String) {
    let sorted = parse_arguments(&call.arguments).map(|mut arguments| {
        arguments.sort_keys();
        serde_json::Value::from(arguments).to_string()
    });
    (call.name.clone(), sorted.unwrap_or_else(|_| call.arguments.clone()))
}

/// Whether `text` holds a call of `tool` in one of the forms that models are trained on. A mere mention is none.
fn is_call_as_text(text: &str, tool: &str) -> bool {
    if !text.contains(tool) {
        return false;
    }
    let bare: String = text.chars().filter(|c| !c.is_whitespace() && !matches!(c, '"' | '\'' | '`')).collect();
    let has = |forms: &[String]| forms.iter().any(|form| bare.contains(form));
    let has_arguments = ["arguments:", "parameters:", "args:", "input:"].iter().any(|key| bare.contains(key));
    let as_json = has_arguments && has(&[format!(":{tool},"), format!(":{tool}}}")]);
    let as_markup = has(&[
        format!("<function={tool}"),
        format!("<invokename={tool}"),
        format!("<tool_call>{tool}"),
        format!("[TOOL_CALLS]{tool}"),
        format!("to=functions.{tool}"),
        format!("call:{tool}{{"),
    ]);
    let code = bare.trim_start_matches("tool_code").trim_start_matches("python").trim_start_matches('[');
    let as_code =
        code.strip_prefix(tool).is_some_and(|rest| rest.starts_with(['(', '{']) && rest.ends_with([')', '}', ']']));
    as_json || as_markup || as_code
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_written_as_text_is_told_from_a_mention_of_the_tool() {
        for call in [
            "<tool_call>\n{\"name\": \"get_rate\", \"arguments\": {\"of\": \"yen\"}}\n</tool_call>",
            "I'll look.\n```json\n{\"parameters\": {}, \"name\": \"get_rate\"}\n```",
            "<function=get_rate>{\"of\": \"yen\"}</function>",
            "[TOOL_CALLS]get_rate[ARGS]{}",
            "```tool_code\nget_rate(of=\"yen\")\n```",
            "[get_rate(of='yen')]",
        ] {
            assert!(is_call_as_text(call, "get_rate"), "{call}");
        }
        for answer in ["I used `get_rate(of)` for this.", "My tools: get_rate, get_time.", "get_rate gave 151 (today)"]
        {
            assert!(!is_call_as_text(answer, "get_rate"), "{answer}");
        }
    }
}
