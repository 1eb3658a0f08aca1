//! The three interest tools, shared by `smart` and `preference-tools`. The reader confirms every change.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::{Bureau, confirm};
use crate::mcp::{Call, NoArguments, Tool};
use crate::types::text::{label, one_line};

pub fn tools(bureau: &Bureau) -> Vec<Tool> {
    vec![
        Tool::new("read_interests", "The reader's interests.", bureau, read).read_only(),
        Tool::new("add_interests", "Add interests; the reader confirms.", bureau, add),
        Tool::new("remove_interests", "Remove interests; the reader confirms.", bureau, remove).destructive(),
    ]
}

async fn read(bureau: Bureau, _: Call, _: NoArguments) -> Result<String> {
    let interests = bureau.room.reader.interests()?;
    let topics = if interests.topics.is_empty() { "none yet".into() } else { interests.topics.join(", ") };
    let style = interests.style.map(label).unwrap_or_default();
    let lines = [
        ("Topics", topics),
        ("Sources", interests.sources.join(", ")),
        ("Style", style),
        ("Notes", interests.notes.join("; ")),
    ];
    let said = lines.iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| format!("{name}: {text}"));
    Ok(said.collect::<Vec<_>>().join("\n"))
}

#[derive(Deserialize, JsonSchema)]
struct Topics {
    topics: Vec<String>,
}

impl Topics {
    /// Those that the reader has, and those that they don't.
    fn split(&self, bureau: &Bureau) -> Result<(Vec<String>, Vec<String>)> {
        let topics: Vec<_> =
            self.topics.iter().map(|topic| one_line(topic)).filter(|topic| !topic.is_empty()).collect();
        ensure!(!topics.is_empty(), "give at least one topic");
        let held = bureau.room.reader.interests()?.topics;
        Ok(topics.into_iter().partition(|topic| held.iter().any(|held| held.to_lowercase() == topic.to_lowercase())))
    }
}

async fn add(bureau: Bureau, call: Call, topics: Topics) -> Result<String> {
    let (held, new) = topics.split(&bureau)?;
    if new.is_empty() {
        return Ok(format!("Already there: {}.", held.join(", ")));
    }
    let question = format!("Add to your interests: {}?", new.join(", "));
    if !confirm(&call, question, ("smart", "add_interests", json!({"topics": new}))).await? {
        return Ok("Not confirmed, so nothing changed.".into());
    }
    Ok(format!("Added: {}.", bureau.room.reader.add_topics(&new)?.join(", ")))
}

async fn remove(bureau: Bureau, call: Call, topics: Topics) -> Result<String> {
    let (held, unknown) = topics.split(&bureau)?;
    let all = bureau.room.reader.interests()?.topics.join(", ");
    ensure!(!held.is_empty(), "no interest is exactly \"{}\"; they are: {all}", unknown.join("\" or \""));
    let question = format!("Remove from your interests: {}?", held.join(", "));
    if !confirm(&call, question, ("smart", "remove_interests", json!({"topics": held}))).await? {
        return Ok("Not confirmed, so nothing changed.".into());
    }
    let not_found = if unknown.is_empty() { String::new() } else { format!(" Not found: {}.", unknown.join(", ")) };
    Ok(format!("Removed: {}.{not_found}", bureau.room.reader.remove_topics(&held)?.join(", ")))
}
