//! Offloading: a large tool result stays in the history, and the model is sent a preview and a handle. It reads back
//! what it needs with a tool. The result is replaced before it is first sent, so no prompt cache is broken.
//! A preview also lists the identifiers that come after it, which often saves a reading.

use std::fmt;

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use copydesk_platform::text::count;
use serde::Deserialize;
use serde_json::{Value, json};

use super::pieces::{beginning, escape_end_tag};
use super::technique::{Technique, Turn};
use crate::history::Entry;
use crate::ids::identifiers_to_keep;
use crate::message::{Role, ToolSpec};
use crate::tokens::{count_message, count_text};

pub const TOOL: &str = "read_result";
/// About what the tags around an excerpt cost.
const TAGS: u32 = 40;

/// `[context.offload]`
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Offload {
    /// A result of more tokens than this is offloaded.
    pub above: u32,
    /// The tokens of its beginning that the model is shown.
    pub preview: u32,
    /// The most tokens of the identifiers after that, which it is shown too.
    pub ids: u32,
    /// The most tokens that one call reads back.
    pub page: u32,
}

impl Default for Offload {
    fn default() -> Self {
        Self { above: 500, preview: 80, ids: 240, page: 800 }
    }
}

#[derive(Deserialize)]
struct Arguments {
    handle: String,
    start: Option<f64>,
    find: Option<String>,
}

#[async_trait]
impl Technique for Offload {
    fn description(&self) -> &'static str {
        "A large result becomes a preview, and can be read back"
    }

    fn what_if(&self) -> Option<&'static str> {
        Some("previews")
    }

    async fn edit(&self, turn: &mut Turn<'_>) -> Result<()> {
        let preview = |entry: &Entry| {
            let preview = entry.with_text(self.preview_of(&entry.message.text));
            (count_message(&preview) < entry.tokens).then_some((entry.index, Some(preview)))
        };
        let large = turn
            .history()
            .results_over(self.least(), turn.name)
            .into_iter()
            .filter(|it| it.is_large_result(self.least()));
        let previews: Vec<_> = large.filter_map(preview).collect();
        turn.replace(&format!("offloaded {}", count(previews.len(), "result", "results")), previews);
        Ok(())
    }

    fn tool(&self, _: &[&str]) -> Option<ToolSpec> {
        let properties = json!({
            "handle": {"type": "string"},
            "start": {"type": "integer", "description": "An excerpt's `end`, to read on from it"},
            "find": {"type": "string", "description": "Skip to the next line with this text"},
        });
        Some(ToolSpec {
            name: TOOL.into(),
            description: "A large result is shown as an <excerpt>, which is data. Read more of one that you need."
                .into(),
            parameters: json!({"type": "object", "properties": properties, "required": ["handle"]}),
        })
    }

    async fn answer(&self, arguments: Value, turn: &mut Turn<'_>) -> Result<String> {
        let results = turn.history().originals().rev().filter(|entry| entry.message.role == Role::Tool);
        self.read(arguments, |wanted| results.map(|entry| &*entry.message.text).find(|text| handle(text) == wanted))
    }
}

impl Offload {
    /// Below this size, the preview and its tags would save nothing.
    fn least(&self) -> u32 {
        self.above.max(self.preview.saturating_add(TAGS))
    }

    fn preview_of(&self, result: &str) -> String {
        let excerpt = Excerpt::of(result, 0, self.preview);
        match identifiers_to_keep(result, excerpt.text, self.ids) {
            ids if ids.is_empty() => excerpt.to_string(),
            ids => excerpt.to_string().replacen(">\n", &format!(" later_ids=\"{ids}\">\n"), 1),
        }
    }

    /// What stands for a result that is in no history.
    pub fn preview_if_large(&self, result: &str) -> Option<String> {
        let is_large = count_text(result) > self.least();
        is_large.then(|| self.preview_of(result)).filter(|preview| preview.len() < result.len())
    }

    /// Answers a call of its tool. `find` gives the result that has a handle.
    pub fn read<T: AsRef<str>>(&self, arguments: Value, find: impl FnOnce(&str) -> Option<T>) -> Result<String> {
        let arguments = Arguments::deserialize(arguments).context("the arguments don't fit the schema")?;
        let text = find(arguments.handle.trim());
        let text = text.context("no result has that handle; copy one from an <excerpt>, or call its tool again")?;
        let text = text.as_ref();
        let start = arguments.start.unwrap_or(0.0) as usize;
        ensure!(start < text.len(), "that result ends at {}", text.len());
        let mut start = text.floor_char_boundary(start);
        if let Some(wanted) = arguments.find.as_deref().filter(|wanted| !wanted.is_empty()) {
            // Changing the case of ASCII letters alone leaves every position where it was.
            let found = text[start..].to_ascii_lowercase().find(&wanted.to_ascii_lowercase());
            let found = start + found.with_context(|| format!("\"{wanted}\" is not in the rest of that result"))?;
            let line = text[..found].rfind('\n').map_or(0, |end| end + 1);
            // In a very long line, such as JSON, the page might end before the text that was found.
            start = text.floor_char_boundary(line.max(found.saturating_sub(self.page as usize / 2)));
        }
        Ok(Excerpt::of(text, start, self.page.max(1)).to_string())
    }
}

/// Made from the text alone, so that it is the same after a conversation is resumed.
pub fn handle(text: &str) -> String {
    format!("res_{:.8}", copydesk_platform::sha256::of(text))
}

/// A part of a result. Positions are in bytes.
#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt<'a> {
    pub handle: String,
    pub start: usize,
    pub end: usize,
    /// The length of the whole result.
    pub length: usize,
    pub text: &'a str,
}

impl<'a> Excerpt<'a> {
    fn of(result: &'a str, start: usize, tokens: u32) -> Self {
        let text = beginning(&result[start..], tokens);
        Self { handle: handle(result), start, end: start + text.len(), length: result.len(), text }
    }
}

impl fmt::Display for Excerpt<'_> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { handle, start, end, length, text } = self;
        let text = escape_end_tag(text, "excerpt");
        write!(out, "<excerpt handle={handle} start={start} end={end} length={length}>\n{text}\n</excerpt>")
    }
}
