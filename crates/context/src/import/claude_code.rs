//! A Claude Code transcript: a line for each message, in Anthropic's format, linked by `uuid` and `parentUuid`.
//!
//! One reply is split over lines that share its `message.id` and repeat its usage, and tool results may stand between
//! them. A sub-agent's lines have `isSidechain`, and are in the same file or in one of their own. The system prompt and
//! the tool definitions are in neither.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;
use serde_json::Value;

use super::history::{Details, History};
use super::writer::{MAIN, Writer};
use super::{anthropic, content};
use crate::block_list::BlockList;
use crate::event::{Block, Caller};
use crate::message::{Message, Role};

/// What is kept of one line. A line that holds no message is still a link in the chain.
#[derive(Default)]
pub struct Line {
    uuid: Option<String>,
    parent: Option<String>,
    millis: i64,
    is_sidechain: bool,
    agent_id: Option<String>,
    /// The sub-agent whose result this line holds.
    finished_agent: Option<String>,
    /// The user typed it. Claude Code adds user messages of its own too.
    is_typed: bool,
    is_compaction: bool,
    reply_id: Option<String>,
    details: Details,
    messages: Vec<Message>,
    blocks: Vec<Arc<Block>>,
    note: Option<String>,
}

pub fn recognises(json: &Value) -> bool {
    (json["type"] == "user" || json["type"] == "assistant") && json["message"].is_object()
}

pub fn line(json: &Value) -> Line {
    let text = |json: &Value| json.as_str().map(String::from);
    let message = &json["message"];
    let mut messages = if recognises(json) { anthropic::messages(message) } else { Vec::new() };
    let is_compaction = json["subtype"] == "compact_boundary";
    let mut note = is_compaction.then(|| "The conversation was compacted.".to_owned());
    // Claude Code writes a failure as a reply, though no model gave it.
    if message["model"] == "<synthetic>" {
        note = messages.pop().map(|message| message.text);
    }
    let is_added = json["isMeta"] == true || json["isCompactSummary"] == true;
    Line {
        uuid: text(&json["uuid"]),
        parent: text(&json["parentUuid"]),
        millis: content::millis(&json["timestamp"]).unwrap_or(0),
        is_sidechain: json["isSidechain"] == true,
        agent_id: text(&json["agentId"]),
        finished_agent: text(&json["toolUseResult"]["agentId"]),
        is_typed: !is_added && messages.first().is_some_and(|message| message.role == Role::User),
        is_compaction,
        reply_id: text(&message["id"]).filter(|_| json["type"] == "assistant" && !messages.is_empty()),
        details: Details {
            model: text(&message["model"]),
            usage: anthropic::usage(&message["usage"]),
            ..Details::default()
        },
        messages,
        blocks: Vec::new(),
        note,
    }
}

/// The transcripts of a session's sub-agents: `SESSION/subagents/**/agent-*.jsonl` or, from older versions, the
/// `agent-ID.jsonl` beside it that `lines` name.
pub fn sub_agent_files(transcript: &Path, lines: &[Line]) -> Vec<PathBuf> {
    let mut folders = vec![transcript.with_extension("").join("subagents")];
    let mut files = Vec::new();
    while let Some(folder) = folders.pop() {
        for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
            let name = entry.file_name().to_string_lossy().into_owned();
            if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                folders.push(entry.path());
            } else if name.starts_with("agent-") && name.ends_with(".jsonl") {
                files.push(entry.path());
            }
        }
    }
    // An ID comes from the file, so it must not be able to name another folder.
    let ids = lines.iter().filter_map(|line| line.finished_agent.as_ref());
    let ids = ids.filter(|id| id.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '-'));
    files.extend(ids.map(|id| transcript.with_file_name(format!("agent-{id}.jsonl"))));
    files.retain(|file| file.is_file());
    files.sort();
    files.dedup();
    files
}

/// Writes the session's transcript, which is the first of `files`, and its sub-agents', in the order of their times.
pub fn write(writer: &mut Writer, mut files: Vec<Vec<Line>>) {
    let start = files.iter().flatten().map(|line| line.millis).filter(|millis| *millis > 0).min().unwrap_or(0);
    if let Some(opened) = files.first_mut().filter(|lines| lines.iter().all(|line| line.is_sidechain)) {
        opened.iter_mut().for_each(|line| line.is_sidechain = false);
    }
    for lines in &mut files {
        let mut latest = start;
        for line in lines {
            latest = latest.max(line.millis);
            line.millis = latest - start;
        }
    }
    let mut lines = join_replies(files.into_iter().flatten());
    lines.sort_by_key(|line| line.millis);
    lines.par_iter_mut().for_each(|line| line.blocks = line.messages.drain(..).map(Block::of_message).collect());

    let mut histories = vec![History::new(MAIN, None)];
    let mut by_agent_id = HashMap::new();
    // For each line, its conversation, and the messages as they stood after it.
    let mut after: HashMap<String, (usize, BlockList)> = HashMap::new();
    let is_linked = lines.iter().any(|line| line.parent.is_some());
    for line in lines {
        let parent = line.parent.as_ref().and_then(|uuid| after.get(uuid));
        let known = by_agent_id.get(&line.agent_id).copied().or(parent.map(|(id, _)| *id).filter(|id| *id != MAIN));
        let id = match known {
            _ if !line.is_sidechain => MAIN,
            Some(id) => id,
            None => {
                let id =
                    writer.start_conversation(Caller::SubAgent, line.blocks.first().map_or("", |task| task.text()));
                histories.push(History::new(id, None));
                by_agent_id.extend(line.agent_id.is_some().then(|| (line.agent_id.clone(), id)));
                id
            }
        };
        let history = &mut histories[id];
        if line.is_compaction || line.is_typed && is_linked && line.parent.is_none() {
            history.messages = BlockList::default();
        } else if let Some((_, earlier)) = parent.filter(|(of, _)| line.is_typed && *of == id) {
            go_back(history, earlier);
        }
        // A reply's line is written when the reply arrives. Its request went out after the line before.
        if line.reply_id.is_none() && !line.blocks.is_empty() {
            writer.advance_to(line.millis as u64);
        }
        line.note.into_iter().for_each(|note| writer.note(note));
        for block in line.blocks {
            if line.is_typed && id == MAIN {
                writer.user_said(block.text());
            }
            history.add(writer, block, &Details { ended: line.millis as u64, ..line.details.clone() });
        }
        after.extend(line.uuid.map(|uuid| (uuid, (id, history.messages.clone()))));
    }
}

/// Puts each reply together on its first line, and drops the lines that a resumed session repeats.
fn join_replies(all: impl Iterator<Item = Line>) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut seen = HashSet::new();
    let mut first_lines = HashMap::new();
    for mut line in all.filter(|line| line.uuid.clone().is_none_or(|uuid| seen.insert(uuid))) {
        let first = line.reply_id.clone().map(|id| *first_lines.entry(id).or_insert(lines.len()));
        if let Some(first) = first.and_then(|at| lines.get_mut(at)) {
            first.details.usage = line.details.usage.or(first.details.usage);
            if let (Some(reply), Some(mut piece)) = (first.messages.last_mut(), line.messages.pop()) {
                piece.calls.retain(|call| !reply.calls.contains(call));
                content::join(reply, piece);
            }
        }
        lines.push(line);
    }
    lines
}

/// The user went back and typed again from an earlier message. The results of calls made at once also branch, but they
/// are all sent, so a branch that only lacks results is no going back.
fn go_back(history: &mut History, earlier: &BlockList) {
    let mut dropped = history.messages.messages_after(history.messages.common_messages(earlier));
    if dropped.any(|block| block.message().is_some_and(|message| message.role != Role::Tool)) {
        drop(dropped);
        history.messages = earlier.clone();
    }
}
