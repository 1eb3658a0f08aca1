//! Reads a reply that a person or a program wrote in a model's place: as lines, or as JSON.

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::message::{Message, Role, ToolCall, ToolSpec};

const SHAPES: &str = r#"write {"content": "an answer"}, or {"tool_calls": [{"name": "TOOL", "arguments": {}}]}"#;

impl Message {
    /// Each line is a tool's name and its JSON arguments, or else the whole text is an answer. `turn` makes the calls'
    /// IDs differ from those of other replies.
    pub fn typed_reply(text: &str, tools: &[ToolSpec], turn: usize) -> Result<Self> {
        let call = |line: &str| {
            let (name, arguments) = line.split_at(line.find([' ', '\t', '{']).unwrap_or(line.len()));
            let (is_offered, arguments) = (tools.iter().any(|tool| tool.name == name), arguments.trim());
            let is_call = !name.is_empty() && (arguments.starts_with('{') || is_offered && arguments.is_empty());
            is_call.then(|| (name.to_owned(), if arguments.is_empty() { "{}" } else { arguments }.to_owned()))
        };
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty());
        let calls: Vec<_> = lines.map(call).collect::<Option<_>>().unwrap_or_default();
        for (name, arguments) in &calls {
            serde_json::from_str::<Value>(arguments)
                .with_context(|| format!("the arguments of {name} are not JSON"))?;
        }
        Ok(Self::reply(if calls.is_empty() { text.trim() } else { "" }, calls, turn))
    }

    /// The same reply as [`Self::typed_reply`] reads it.
    pub fn as_typed(&self) -> String {
        let calls: Vec<_> = self.calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect();
        if calls.is_empty() { self.text.clone() } else { calls.join("\n") }
    }

    /// A chat-completions message, one call, a list of calls, or a string that is the answer.
    pub fn json_reply(json: &Value, turn: usize) -> Result<Self> {
        let field = |json: &'_ Value, names: &[&str]| names.iter().find_map(|name| json.get(name)).cloned();
        let call = |json: &Value| {
            let json = json.get("function").unwrap_or(json);
            let name = field(json, &["name", "tool"]).and_then(|name| name.as_str().map(String::from));
            let arguments = match &json["arguments"] {
                Value::Null => "{}".into(),
                Value::String(text) => text.clone(),
                other => other.to_string(),
            };
            Ok((name.with_context(|| format!("a call has no name; {SHAPES}"))?, arguments))
        };
        let text = field(json, &["content", "text", "answer"]).or(json.is_string().then(|| json.clone()));
        let calls = match field(json, &["tool_calls", "calls"]).unwrap_or_else(|| json.clone()) {
            Value::Array(calls) => calls.iter().map(call).collect::<Result<_>>()?,
            _ if text.is_some() => Vec::new(),
            one @ Value::Object(_) => vec![call(&one)?],
            _ => bail!("this is not a reply; {SHAPES}"),
        };
        let text = text.unwrap_or_default();
        ensure!(text.is_string() || text.is_null(), "an answer is a string; {SHAPES}");
        Ok(Self::reply(text.as_str().unwrap_or_default(), calls, turn))
    }

    /// A reply with these calls, each a tool's name and its arguments.
    pub fn reply(text: &str, calls: Vec<(String, String)>, turn: usize) -> Self {
        let call = |(at, (name, arguments))| ToolCall { id: format!("call_{turn}_{at}"), name, arguments };
        Self { calls: (1..).zip(calls).map(call).collect(), ..Self::new(Role::Assistant, text) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_line_is_a_call_only_if_it_is_plainly_one() {
        let tools = [ToolSpec { name: "tide".into(), description: String::new(), parameters: json!({}) }];
        let read = |text| Message::typed_reply(text, &tools, 1).map(|reply| (reply.calls.len(), reply.as_typed())).ok();
        assert_eq!(read(" tide "), Some((1, "tide {}".into())));
        assert_eq!(read("tide{\"a\":1}\nwind {}"), Some((2, "tide {\"a\":1}\nwind {}".into())));
        assert_eq!(read("tide is at six"), Some((0, "tide is at six".into())));
        assert_eq!(read("Done"), Some((0, "Done".into())));
        assert_eq!(read("tide {port"), None);
    }

    #[test]
    fn json_is_read_in_each_usual_shape_and_anything_else_is_refused() {
        let read = |json: Value| Message::json_reply(&json, 1).map(|reply| reply.as_typed()).ok();
        let function = json!({"function": {"name": "tide", "arguments": "{}"}});
        for call in
            [json!({"name": "tide"}), json!([{"tool": "tide"}]), json!({"content": null, "tool_calls": [function]})]
        {
            assert_eq!(read(call).as_deref(), Some("tide {}"));
        }
        assert_eq!([json!("Six."), json!({"content": "Six."})].map(read), [Some("Six.".into()), Some("Six.".into())]);
        assert_eq!([json!(6), json!({"say": "Six."}), json!({"content": 6})].map(read), [None, None, None]);
    }
}
