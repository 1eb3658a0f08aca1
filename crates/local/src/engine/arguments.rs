//! The schema that a tool call's arguments are held to: the tool's own, made stricter.
//!
//! A small model makes up IDs. So an argument whose name ends in the word `id` or `ids` must be a word, or a quoted
//! text, that the model has been shown. It can't add arguments that the tool doesn't list, either.

use std::collections::BTreeSet;

use copydesk_context::{Message, Role, ToolSpec, names_an_id, plain_schema};
use serde_json::{Map, Value, json};

const MAX_ID_BYTES: usize = 200;

pub fn schema(tool: &ToolSpec, messages: &[Message]) -> Value {
    let texts = messages.iter().filter(|message| message.role != Role::Assistant).map(|message| &message.text);
    // A tool's own definition may name an ID, such as its default.
    let properties = tool.parameters["properties"].as_object().into_iter().flat_map(Map::values);
    let examples = properties.flat_map(|property| [&property["description"], &property["default"]]);
    let examples = examples.filter_map(Value::as_str).chain([tool.description.as_str()]);
    let shown = texts.map(String::as_str).chain(examples).flat_map(possible_ids).collect();
    let mut schema = plain_schema(tool.parameters.clone());
    if schema.get("additionalProperties").is_none() {
        schema["additionalProperties"] = json!(false);
    }
    tighten(&mut schema, false, &shown);
    schema
}

fn tighten(schema: &mut Value, is_id: bool, shown: &BTreeSet<&str>) {
    let Value::Object(schema) = schema else { return };
    let required = schema.get("required").and_then(Value::as_array).cloned().unwrap_or_default();
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.iter_mut().for_each(|(name, property)| tighten(property, names_an_id(name), shown));
        // The grammar takes arguments in the order listed, and a model starts with those that it must give.
        let (first, last): (Map<_, _>, Map<_, _>) =
            std::mem::take(properties).into_iter().partition(|(name, _)| required.contains(&json!(name)));
        properties.extend(first.into_iter().chain(last));
        if !properties.is_empty() {
            schema.entry("additionalProperties").or_insert(json!(false));
        }
    }
    if let Some(items) = schema.get_mut("items") {
        tighten(items, is_id, shown);
    }
    if let Some(Value::Array(branches)) = schema.get_mut("anyOf") {
        branches.iter_mut().for_each(|branch| tighten(branch, is_id, shown));
    }
    let ids: Value = match schema.get("type").and_then(Value::as_str) {
        _ if !is_id => return,
        Some("string") => shown.iter().copied().collect(),
        Some("integer" | "number") => shown.iter().filter_map(|word| word.parse::<i64>().ok()).collect(),
        _ => return,
    };
    schema.entry("enum").or_insert(ids);
}

/// False if the tool must be given an ID, and none of its type has been shown.
pub fn can_be_met(schema: &Value) -> bool {
    required(schema).all(|name| schema["properties"][name]["enum"] != json!([]))
}

pub fn required(schema: &Value) -> impl Iterator<Item = &str> {
    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str)
}

/// An ID may hold punctuation or stand next to it, so a text is cut in several ways.
fn possible_ids(text: &str) -> impl Iterator<Item = &str> {
    let quoted = ['"', '\'', '`'].into_iter().flat_map(|quote| text.split(quote).skip(1).step_by(2));
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'`,;()[]{}<>|\\".contains(letter));
    let trimmed = words.clone().map(|word| word.trim_end_matches(['.', ':', '!', '?', '*']).trim_start_matches('*'));
    let parts = trimmed.clone().flat_map(|word| word.split(['/', ':', '=', '#', '?', '&']));
    let names = text.split(|letter: char| !letter.is_alphanumeric() && !"_-".contains(letter));
    let all = quoted.chain(words).chain(trimmed).chain(parts).chain(names);
    all.filter(|id| id.len() <= MAX_ID_BYTES && id.contains(char::is_alphanumeric) && !id.contains('\n'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_found_however_it_is_set_in_its_text() {
        let text = "See ord_7. [A-12] id=x9, #41 (**k.2**) {\"id\":\"Blue Room\"} at /v1/u/77?x ann@example.org: YQ==";
        let found: BTreeSet<_> = possible_ids(text).collect();
        for id in ["ord_7", "A-12", "x9", "41", "k.2", "Blue Room", "77", "ann@example.org", "YQ=="] {
            assert!(found.contains(id), "{id}");
        }
        assert!(!found.contains("ord") && !found.contains("4"));
    }
}
