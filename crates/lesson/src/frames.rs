//! Shortens JSON-RPC frames to fit a slide. The inspector shows them whole.

use copydesk_context::InspectorSection;
use copydesk_platform::text::one_line;
use serde_json::Value;

/// The widest that a line grows before its value is spread over several, or cut.
const WIDTH: usize = 74;

/// The frames among a node's inspector sections, in order, with each run of identical lines counted.
pub fn sequence(sections: &[InspectorSection]) -> Option<String> {
    let frames: Vec<_> = sections.iter().filter_map(direction).collect();
    let line = |alike: &[(&str, &str)]| {
        let repeats = if alike.len() > 1 { format!("  x{}", alike.len()) } else { String::new() };
        format!("{}   {}{repeats}", alike[0].0, alike[0].1)
    };
    (!frames.is_empty()).then(|| frames.chunk_by(|a, b| a == b).map(line).collect::<Vec<_>>().join("\n"))
}

/// The first frame whose name holds `wanted`.
pub fn single(sections: &[InspectorSection], wanted: &str) -> Option<String> {
    let named =
        |section: &&InspectorSection| direction(section).is_some_and(|(_, name)| name.to_lowercase().contains(wanted));
    let section = sections.iter().find(named)?;
    let mut lines = vec![direction(section)?.0.to_owned(), String::new()];
    spread("", &without_meta(serde_json::from_str(&section.text).ok()?), 0, &mut lines);
    Some(lines.join("\n"))
}

fn direction(section: &InspectorSection) -> Option<(&'static str, &str)> {
    match section.name.split_once(' ')? {
        ("->", name) => Some(("client ───> server", name)),
        ("<-", name) => Some(("client <─── server", name)),
        _ => None,
    }
}

fn without_meta(value: Value) -> Value {
    match value {
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(key, _)| key != "_meta")
            .map(|(key, value)| (key, without_meta(value)))
            .collect(),
        Value::Array(items) => items.into_iter().map(without_meta).collect(),
        other => other,
    }
}

fn spread(key: &str, value: &Value, depth: usize, lines: &mut Vec<String>) {
    let margin = "  ".repeat(depth);
    let whole = format!("{margin}{key}{}", one_line(&value.to_string()));
    let (brackets, parts): (_, Vec<_>) = match value {
        _ if whole.chars().count() <= WIDTH => return lines.push(whole),
        Value::Object(fields) => {
            (['{', '}'], fields.iter().map(|(key, part)| (format!("\"{key}\": "), part)).collect())
        }
        Value::Array(items) => (['[', ']'], items.iter().map(|part| (String::new(), part)).collect()),
        _ => return lines.push(whole.chars().take(WIDTH - 2).chain(['…', '"']).collect()),
    };
    lines.push(format!("{margin}{key}{}", brackets[0]));
    for (index, (key, part)) in parts.iter().enumerate() {
        spread(key, part, depth + 1, lines);
        lines.last_mut().filter(|_| index + 1 < parts.len()).into_iter().for_each(|line| line.push(','));
    }
    lines.push(format!("{margin}{}", brackets[1]));
}
