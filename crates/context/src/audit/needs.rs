//! Finds what a run needed of its results: each value in a call's arguments that came only from an earlier result.
//!
//! A model could not have written such a value had a technique hidden every result that held it. A value that is also in
//! the prompt, a definition or anything said before is not needed, so each counts once. What a model takes from a result
//! for its reasoning or its answer leaves no such mark, and is not measured.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use aho_corasick::AhoCorasick;
use serde_json::Value;

use super::conversations::Conversations;
use crate::block_list::BlockList;
use crate::event::{Block, BlockContent, BlockId};
use crate::ids::identifiers;
use crate::message::{Role, ToolCall};
use crate::node::ModelCall;
use crate::state::TraceState;

/// A shorter value is in most texts by chance. A longer one is prose or code, whose identifiers are looked for instead.
const VALUE_BYTES: std::ops::RangeInclusive<usize> = 3..=200;

/// One value that a reply took from results.
pub struct Need {
    pub value: String,
    /// The tool that it was passed to.
    pub tool: String,
    /// The positions of the results that held it, among the request's messages.
    pub held_at: Vec<usize>,
}

/// The needs of each reply, by the node of its request.
pub type Needs = HashMap<usize, Vec<Need>>;

/// Where the values have been in one conversation's latest request.
#[derive(Default)]
struct Seen {
    last: BlockList,
    in_results: HashMap<usize, Vec<usize>>,
    elsewhere: HashSet<usize>,
}

pub fn of(trace: &TraceState, conversations: &Conversations) -> Needs {
    let all_values = trace.model_calls().flat_map(calls_of).flat_map(values_of);
    let all_values = all_values.flat_map(|value| [parts_of(&value), vec![value]].concat());
    let values = Vec::from_iter(all_values.filter(|value| VALUE_BYTES.contains(&value.len())).collect::<BTreeSet<_>>());
    let Ok(searcher) = AhoCorasick::new(&values) else { return Needs::new() };
    let mut scanned: HashMap<BlockId, Arc<[usize]>> = HashMap::new();
    let mut values_in =
        |block: &Block| scanned.entry(block.id.clone()).or_insert_with(|| scan(&searcher, block).into()).clone();

    let mut needs = Needs::new();
    let mut all_seen: Vec<_> = conversations.totals.iter().map(|_| Seen::default()).collect();
    for (node, conversation, call) in conversations.requests(trace) {
        let seen = &mut all_seen[conversation];
        if call.blocks.common_messages(&seen.last) < seen.last.message_count() {
            *seen = Seen::default();
        }
        if let Some(tools) =
            call.blocks.tools().filter(|tools| seen.last.tools().is_none_or(|last| last.id != tools.id))
        {
            seen.elsewhere.extend(values_in(tools).iter());
        }
        let known = seen.last.message_count();
        for (block, position) in call.blocks.messages_after(known).zip(known..) {
            for value in values_in(block).iter() {
                if block.has_role(Role::Tool) {
                    seen.in_results.entry(*value).or_default().push(position);
                } else {
                    seen.elsewhere.insert(*value);
                }
            }
        }
        seen.last = call.blocks.clone();
        for call in calls_of(call) {
            let mut need = |value: String| {
                let id = values.binary_search(&value).ok()?;
                let held_at = seen.in_results.remove(&id).filter(|_| seen.elsewhere.insert(id))?;
                Some(Need { value, tool: call.name.clone(), held_at })
            };
            for value in values_of(call) {
                let parts = parts_of(&value);
                let found =
                    need(value).map_or_else(|| parts.into_iter().filter_map(&mut need).collect(), |it| vec![it]);
                needs.entry(node).or_default().extend(found);
            }
        }
    }
    needs
}

fn calls_of(call: &ModelCall) -> impl Iterator<Item = &ToolCall> {
    call.reply.iter().filter_map(|(reply, _)| reply.message()).flat_map(|reply| &reply.calls)
}

/// The strings and numbers in a call's arguments, at any depth.
fn values_of(call: &ToolCall) -> Vec<String> {
    let mut waiting = vec![serde_json::from_str(&call.arguments).unwrap_or_else(|_| Value::from(&*call.arguments))];
    let mut values = Vec::new();
    while let Some(json) = waiting.pop() {
        match json {
            Value::Object(fields) => waiting.extend(fields.into_values()),
            Value::Array(items) => waiting.extend(items),
            Value::String(text) => values.push(text.trim().into()),
            Value::Number(number) => values.push(number.to_string()),
            Value::Bool(_) | Value::Null => {}
        }
    }
    values
}

fn parts_of(value: &str) -> Vec<String> {
    identifiers(value).filter(|part| *part != value).map(String::from).collect()
}

/// The values that a block holds as whole words, each once.
fn scan(searcher: &AhoCorasick, block: &Block) -> Vec<usize> {
    let definitions;
    let texts: Vec<&str> = match &block.content {
        BlockContent::Message(message) => {
            message.calls.iter().map(|it| &*it.arguments).chain([&*message.text]).collect()
        }
        BlockContent::Tools(tools) => {
            definitions = serde_json::to_string(tools).unwrap_or_default();
            vec![&definitions]
        }
    };
    let mut found = BTreeSet::new();
    for text in texts {
        let matches = searcher.find_overlapping_iter(text).filter(|it| stands_alone(text, it.start(), it.end()));
        found.extend(matches.map(|it| it.pattern().as_usize()));
    }
    found.into_iter().collect()
}

/// Whether `text` holds `value` as a whole word.
pub fn holds(text: &str, value: &str) -> bool {
    text.match_indices(value).any(|(start, _)| stands_alone(text, start, start + value.len()))
}

fn stands_alone(text: &str, start: usize, end: usize) -> bool {
    let in_word = |letter: char| letter.is_ascii_alphanumeric();
    // In JSON text, a line begins after the letter of an escape.
    let follows_escape = ["\\n", "\\t"].iter().any(|escape| text[..start].ends_with(escape));
    (follows_escape || !text[..start].ends_with(in_word)) && !text[end..].starts_with(in_word)
}
