//! Identifiers: the words of a tool's result that a later call can only copy, such as `ord_7` or an address.
//! The rules go by a word's form and an argument's name, and know no particular tool.

use std::collections::HashSet;

use serde_json::{Value, json};

use crate::message::{Message, Role};
use crate::tokens::count_text;

/// More choices than this are slower to pick from than to type.
const MAX_CHOICES: usize = 60;

/// As in `id`, `order_id`, `order-ids`, `orderId` and `orderID`.
pub fn names_an_id(name: &str) -> bool {
    let name = name.strip_suffix('s').unwrap_or(name);
    let last_word = name.rsplit(['_', '-', '.', ' ']).next().unwrap_or(name);
    let in_camel_case = |ending| name.strip_suffix(ending).is_some_and(|rest| rest.ends_with(char::is_lowercase));
    last_word.eq_ignore_ascii_case("id") || in_camel_case("Id") || in_camel_case("ID")
}

/// The words of `text` that are neither language nor a small number, in order, with repeats.
pub fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    let words = text.split(|letter: char| letter.is_whitespace() || "\"'`,;()[]{}<>|\\".contains(letter));
    words.map(|word| word.trim_matches(['.', ':', '!', '?', '*'])).filter(|word| {
        let (has_letter, has_digit) =
            (word.contains(char::is_alphabetic), word.contains(|it: char| it.is_ascii_digit()));
        let is_joined = word.contains(['_', '@']) || word.contains("://") || is_path(word);
        (4..=200).contains(&word.len()) && (has_digit && (has_letter || word.len() > 4) || has_letter && is_joined)
    })
}

/// As in `src/main.rs` and `/etc/hosts`, and not in `and/or`.
fn is_path(word: &str) -> bool {
    word.split_once('/').is_some_and(|(_, rest)| rest.contains(['/', '.']))
}

/// As many of the identifiers of `text` as fit in `tokens`, each once, to stand for a result that is hidden. Codes and
/// addresses come before dates and figures, and the keys of JSON and whatever is in `shown` are left out.
pub(crate) fn identifiers_to_keep(text: &str, shown: &str, tokens: u32) -> String {
    let is_key = |word: &str| {
        let end = word.as_ptr() as usize - text.as_ptr() as usize + word.len();
        text[end..].trim_start_matches(['"', '\'', '\\']).starts_with(':')
            && !word.contains(|it: char| it.is_ascii_digit())
    };
    let mut seen: HashSet<_> = identifiers(shown).collect();
    let mut words: Vec<_> = identifiers(text).filter(|word| !is_key(word) && seen.insert(word)).collect();
    words.sort_by_key(|word| word.chars().filter(|letter| letter.is_alphabetic()).count() < 2);
    // About a quarter of its tokens at most, or a list of nothing but IDs would hardly shrink.
    let tokens = tokens.min((text.len() / 12) as u32);
    let mut left = tokens;
    let fits = |word: &&str| left.checked_sub(count_text(&format!(" {word}"))).inspect(|rest| left = *rest).is_some();
    words.into_iter().take(tokens as usize).filter(fits).collect::<Vec<_>>().join(" ")
}

/// A tool's schema in which each argument that takes an ID or an address offers those that the results have shown.
pub fn with_shown_ids(schema: &Value, messages: &[Message]) -> Value {
    let results = messages.iter().rev().filter(|message| matches!(message.role, Role::Tool | Role::Resource));
    let lines: Vec<_> = results.flat_map(|message| message.text.lines()).collect();
    let mut schema = schema.clone();
    for (name, property) in schema.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        let is_address = name.to_lowercase().ends_with("url");
        let value = if property["type"] == "array" { &mut property["items"] } else { property };
        if !(is_address || names_an_id(name)) || value["type"] != "string" || value.get("enum").is_some() {
            continue;
        }
        let mut shown: Vec<(&str, &str)> = Vec::new();
        for (id, line) in lines.iter().flat_map(|line| identifiers(line).map(move |id| (id, *line))) {
            if id.contains("://") == is_address && shown.iter().all(|(known, _)| *known != id) {
                shown.push((id, line));
            }
        }
        if shown.iter().any(|(id, _)| abbreviates(id, name)) {
            shown.retain(|(id, _)| abbreviates(id, name));
        }
        let choice =
            |(id, line): (&str, &str)| json!({"const": id, "title": if line.len() < 200 { line.trim() } else { id }});
        if (1..=MAX_CHOICES).contains(&shown.len()) {
            value["oneOf"] = shown.into_iter().map(choice).collect();
        }
    }
    schema
}

/// Whether an ID's prefix is short for the argument's name, as `ord_7` is for `order_id`.
fn abbreviates(id: &str, name: &str) -> bool {
    let Some((prefix, _)) = id.split_once(['_', '-']) else { return false };
    let (prefix, name) = (prefix.to_lowercase(), name.to_lowercase());
    let mut letters = name.chars();
    prefix.chars().next() == name.chars().next() && prefix.chars().all(|letter| letters.any(|own| own == letter))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_is_known_by_the_last_word_of_its_name() {
        for name in ["id", "ID", "ids", "order_id", "order-ids", "orderId", "orderIDs", "ORDER_ID"] {
            assert!(names_an_id(name), "{name}");
        }
        for name in ["paid", "VALID", "grids", "identity", "id_format"] {
            assert!(!names_an_id(name), "{name}");
        }
    }

    #[test]
    fn each_argument_is_offered_the_ids_that_suit_it() {
        let shown = [Message::new(Role::Tool, "ord_7 Kettle\nord_9 Teapot https://a.example/t\nFor cus_41, in 2026.")];
        let text = json!({"type": "string"});
        let properties =
            json!({"order_ids": {"type": "array", "items": text}, "customer_id": text, "url": text, "note": text});
        let offered = &with_shown_ids(&json!({"properties": properties}), &shown)["properties"];
        let ids =
            |value: &Value| value["oneOf"].as_array().map(|all| all.iter().map(|it| it["const"].clone()).collect());
        assert_eq!(ids(&offered["order_ids"]["items"]), Some(json!(["ord_7", "ord_9"])));
        assert_eq!(ids(&offered["customer_id"]), Some(json!(["cus_41"])));
        assert_eq!((ids(&offered["url"]), ids(&offered["note"])), (Some(json!(["https://a.example/t"])), None));
    }
}
