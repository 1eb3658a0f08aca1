//! A rule as the fields of a form. The form is only another way to write the exact syntax, and is checked by its parser.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::rule::Rule;
use super::syntax::{ACTIONS, CONDITIONS, SETTINGS, quoted};
use super::when::When;
use crate::text::words::quoted_tokens;

const SET: &str = "set";
const REMOVE: &str = "remove";

/// A form's values, by the names of its fields.
pub type Values = Map<String, Value>;

pub fn values(rule: &Rule) -> Values {
    let mut tokens = quoted_tokens(&Rule { when: When::ALWAYS, ..rule.clone() }.to_string()).into_iter().peekable();
    let action = tokens.next_if(|token| ACTIONS.contains(&token.as_str())).unwrap_or(SET.into());
    let count = tokens.next_if(|token| !token.contains(':')).unwrap_or("1".into());
    let first = tokens.next_if(|token| !token.starts_with('-')).unwrap_or_default();
    let (by, value) = first.split_once(':').unwrap_or((CONDITIONS[0], ""));
    let pair = |token: String| token.split_once(':').map(|(key, value)| format!("{key}:{}", quoted(value)));
    let also = tokens.filter_map(pair).collect::<Vec<_>>().join(" ");
    let fields = [("action", &*action), ("by", by), ("value", value), ("count", &count), ("also", &also)];
    fields
        .into_iter()
        .chain([("when", &*rule.when.to_string())])
        .map(|(name, text)| (name.into(), text.into()))
        .collect()
}

/// The JSON Schema of a form that starts with these values.
pub fn schema(values: &Values) -> Value {
    let mut times: Vec<_> = When::names().take(5).collect();
    times.extend(values.get("when").and_then(Value::as_str).filter(|when| !times.contains(when)));
    let mut fields = json!({
        "action": {"title": "Action", "enum": ([&ACTIONS[..], &[SET, REMOVE]].concat())},
        "by": {"title": "What", "enum": ([&CONDITIONS[..], &SETTINGS].concat())},
        "value": {"title": "Value", "description": "such as: C#, example.com, show-hn, de, <50, >3d, 4-8, brief"},
        "count": {"title": "How many", "description": "for at-most and at-least"},
        "also": {"title": "And also", "description": "such as: points:<100 -source:example.com"},
        "when": {"title": "When", "enum": times},
    });
    for (name, field) in fields.as_object_mut().into_iter().flatten() {
        field["type"] = "string".into();
        // A default would come back in place of a field that the reader has emptied.
        if let Some(value) = values.get(name).filter(|value| *value != "") {
            field["default"] = value.clone();
        }
    }
    json!({"type": "object", "properties": fields})
}

/// The rule that a filled form stands for, or `None` if it is to be removed.
pub fn rule(values: &Values) -> Result<Option<Rule>> {
    let field = |name: &str, usual| values.get(name).and_then(Value::as_str).unwrap_or(usual).trim();
    let action = match field("action", ACTIONS[0]) {
        REMOVE => return Ok(None),
        _ if SETTINGS.contains(&field("by", "")) => String::new(),
        counted @ ("at-most" | "at-least") => format!("{counted} {}", field("count", "1")),
        action => action.into(),
    };
    let first = Some(field("value", "")).filter(|value| !value.is_empty());
    let first = first.map(|value| format!("{}:{}", field("by", CONDITIONS[0]), quoted(value))).unwrap_or_default();
    format!("{action} {first} {} when:{}", field("also", ""), field("when", "always")).parse().map(Some)
}
