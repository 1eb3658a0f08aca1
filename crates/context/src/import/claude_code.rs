//! A Claude Code transcript: a line for each message, in Anthropic's format, linked by `uuid` and `parentUuid`.
//!
//! One reply is split over lines that share its `message.id` and repeat its usage, and tool results may stand between
//! them. A sub-agent's lines have `isSidechain`, and are in the same file or in one of their own. Later versions add each
//! reminder as it was `rendered`, and the system prompt and the tools: as the `shape` of requests, or as a snapshot.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::blocks::Blocks;
use super::content::{self, items, text_of};
use super::history::{Details, Setup};
use super::transcript::Line;
use super::usage::{side_calls, usage};
use super::{anthropic, folders};
use crate::message::{Message, Role, ToolSpec};

/// One line of the file.
#[derive(Default)]
pub struct Entry {
    line: Line,
    is_sidechain: bool,
    session: Option<String>,
    /// The sub-agent whose result this line holds.
    finished_agent: Option<String>,
    reply_id: Option<String>,
    /// A request's ID, on its own line and on its reply's.
    request: Option<String>,
    /// A shape's hash, on its own line and on those of the requests that had it.
    shape: Option<String>,
    /// On the line of a shape or a snapshot.
    setup: Option<Setup>,
    deferred: Vec<ToolSpec>,
    pub unknown_shape: Option<String>,
}

impl Entry {
    pub fn has_message(&self) -> bool {
        !self.line.messages.is_empty()
    }
}

pub fn entry(json: &Value, blocks: &Blocks) -> Option<Entry> {
    let (kind, message, attachment) = (json["type"].as_str()?, &json["message"], &json["attachment"]);
    let has_message = ["user", "assistant"].contains(&kind) && message.is_object();
    if !has_message && json.get("parentUuid").is_none() && json.get("shapeHash").is_none() {
        return None;
    }
    let text = |json: &Value| json.as_str().map(String::from);
    let reminder = |each: &Value| Message::new(Role::System, text_of(&each["content"]));
    let mut messages = if has_message {
        anthropic::messages(message)
    } else {
        items(&json["rendered"]).iter().map(reminder).collect()
    };
    let restarts = json["subtype"] == "compact_boundary";
    let mut note = restarts.then(|| "The conversation was compacted.".to_owned());
    // Claude Code writes a failure as a reply, though no model gave it.
    if message["model"] == "<synthetic>" {
        note = messages.pop().map(|message| message.text);
    }
    let is_added = json["isMeta"] == true || json["isCompactSummary"] == true;
    let snapshot_tools: Value = items(&attachment["tools"]).iter().map(|tool| tool["schema"].clone()).collect();
    let setup = match kind {
        "api-request-shape" => Some(setup(&json["shape"]["system"], Some(&json["shape"]["tools"]), blocks)),
        _ if attachment["type"] == "prompt_snapshot" => {
            Some(setup(&attachment["systemPrompt"], attachment.get("tools").and(Some(&snapshot_tools)), blocks))
        }
        _ => None,
    };
    let lists = [&json["shape"]["tools"], &attachment["entries"], &snapshot_tools];
    let line = Line {
        id: text(&json["uuid"]),
        parent: text(&json["parentUuid"]),
        millis: content::millis(&json["timestamp"]).unwrap_or(0),
        agent: text(&json["agentId"]),
        agent_kind: text(&json["attributionAgent"]),
        is_typed: !is_added && messages.first().is_some_and(|message| message.role == Role::User),
        restarts,
        details: Details {
            model: text(&message["model"]),
            usage: usage(&message["usage"]),
            side_calls: side_calls(&message["usage"]),
            ..Details::default()
        },
        messages,
        note,
        ..Line::default()
    };
    Some(Entry {
        // The lines of requests say it by their `agentId` alone.
        is_sidechain: json["isSidechain"].as_bool().unwrap_or(line.agent.is_some()),
        session: text(&json["sessionId"]),
        finished_agent: text(&json["toolUseResult"]["agentId"]),
        reply_id: text(&message["id"]).filter(|_| line.is_reply()),
        request: text(&json[if kind == "api-request" { "id" } else { "requestRef" }]),
        shape: text(&json["shapeHash"]),
        setup,
        deferred: lists.into_iter().flat_map(anthropic::deferred_tools).collect(),
        unknown_shape: has_message.then(|| anthropic::unknown_shape(message)).flatten(),
        line,
    })
}

fn setup(system: &Value, tools: Option<&Value>, blocks: &Blocks) -> Setup {
    let offered = |tools| -> Vec<_> {
        items(tools).iter().filter(|tool| !anthropic::is_deferred(tool)).map(anthropic::definition).collect()
    };
    let system = anthropic::system(system).map(|message| blocks.message(message));
    Setup { system, tools: tools.map(|tools| blocks.tools(&offered(tools))) }
}

/// The transcripts of a session's sub-agents: all in `SESSION/subagents/` and, from older versions, each
/// `agent-ID.jsonl` beside it that `entries` name or that names their session.
pub fn sub_agent_files(transcript: &Path, entries: &[Entry]) -> Vec<PathBuf> {
    let is_agents = |file: &PathBuf| folders::is_named(file, "agent-") && file.file_name() != transcript.file_name();
    let mut files = folders::files_under(&transcript.with_extension("").join("subagents"));
    files.retain(is_agents);
    let own = || entries.iter().filter(|entry| !entry.is_sidechain);
    let sessions: HashSet<_> = own().filter_map(|entry| entry.session.as_deref()).collect();
    let named: HashSet<_> =
        entries.iter().filter_map(|it| Some(format!("agent-{}", it.finished_agent.as_ref()?))).collect();
    let belongs = |file: &PathBuf| {
        named.contains(&*file.file_stem().unwrap_or_default().to_string_lossy())
            || folders::first_line(file)["sessionId"].as_str().is_some_and(|session| sessions.contains(session))
    };
    if !entries.is_empty() {
        files.extend(folders::files_beside(transcript).into_iter().filter(is_agents).filter(belongs));
    }
    files
}

/// The lines of each file. The first file is the session's own.
pub fn lines(mut files: Vec<Vec<Entry>>) -> Vec<Vec<Line>> {
    let mut deferred: Vec<_> = files.iter_mut().flatten().flat_map(|entry| entry.deferred.drain(..)).collect();
    deferred.sort_by(|a, b| a.name.cmp(&b.name));
    deferred.dedup_by(|a, b| a.name == b.name);
    // A resumed session repeats lines, and a sub-agent's may be in the session's file as well as its own.
    let mut seen = HashSet::new();
    let lines_of = |(number, mut entries): (usize, Vec<Entry>)| {
        entries.retain(|entry| entry.line.id.clone().is_none_or(|id| seen.insert((id, entry.is_sidechain))));
        name_agents(&mut entries, number);
        give_setups(&mut entries);
        let is_linked = entries.iter().any(|entry| entry.line.parent.is_some());
        let mut lines = join_replies(entries);
        for line in &mut lines {
            line.restarts |= line.is_typed && is_linked && line.parent.is_none();
            line.messages.iter_mut().for_each(|message| content::expand_references(message, &deferred));
        }
        lines
    };
    files.into_iter().enumerate().map(lines_of).collect()
}

/// Says whose each line is. The oldest versions give sub-agents no ID, so a chain of lines is named by its first.
fn name_agents(entries: &mut [Entry], file: usize) {
    let is_opened_alone = file == 0 && entries.iter().all(|entry| entry.is_sidechain);
    let mut by_line: HashMap<String, String> = HashMap::new();
    for Entry { line, is_sidechain, .. } in entries {
        let inherited = line.parent.as_ref().and_then(|parent| by_line.get(parent)).cloned();
        line.agent = match file {
            0 if is_opened_alone || !*is_sidechain => None,
            0 => Some(line.agent.take().or(inherited).or(line.id.clone()).unwrap_or_default()),
            _ => Some(line.agent.take().unwrap_or(format!("file {file}"))),
        };
        by_line.extend(line.id.clone().zip(line.agent.clone()));
    }
}

/// Gives each reply the shape of its request or else the latest snapshot. The tools are in a snapshot only after the
/// first reply, which is then given those too.
fn give_setups(entries: &mut [Entry]) {
    let (mut shapes, mut requests) = (HashMap::new(), HashMap::new());
    let mut latest: HashMap<Option<String>, Setup> = HashMap::new();
    for entry in entries.iter_mut() {
        let latest = latest.entry(entry.line.agent.clone()).or_default();
        match (entry.shape.take(), entry.setup.take()) {
            (Some(hash), Some(shape)) => drop(shapes.insert(hash, shape)),
            (Some(hash), None) => {
                *latest = shapes.get(&hash).unwrap_or(latest).clone();
                requests.extend(entry.request.clone().map(|id| (id, latest.clone())));
            }
            (None, Some(snapshot)) => *latest = Setup { tools: snapshot.tools.or(latest.tools.take()), ..snapshot },
            (None, None) => {}
        }
        entry.line.setup = entry.request.as_ref().and_then(|id| requests.get(id)).unwrap_or(latest).clone();
    }
    let mut next_tools = HashMap::new();
    for Entry { line, .. } in entries.iter_mut().rev() {
        let next = next_tools.entry(line.agent.clone()).or_insert(None);
        match &line.setup.tools {
            Some(tools) => *next = Some(tools.clone()),
            None if line.setup.system.is_some() => line.setup.tools.clone_from(next),
            None => {}
        }
    }
}

/// Puts each reply together on its first line. Some gateways give every reply one ID, so after another message a line
/// goes on with a reply only if it also repeats that reply's input.
fn join_replies(entries: Vec<Entry>) -> Vec<Line> {
    let mut lines: Vec<Line> = Vec::new();
    let mut first_lines = HashMap::new();
    // For each agent: the reply that its last message was a piece of, if it was one.
    let mut open_replies = HashMap::new();
    for Entry { mut line, reply_id, .. } in entries {
        let input = |line: &Line| line.details.usage.map(|usage| usage.input);
        let first = reply_id.map(|id| {
            let first = first_lines.entry((line.agent.clone(), id)).or_insert(lines.len());
            let repeats_input = input(&line).is_some() && lines.get(*first).and_then(input) == input(&line);
            if !repeats_input && open_replies.get(&line.agent) != Some(&Some(*first)) {
                *first = lines.len();
            }
            *first
        });
        if !line.messages.is_empty() {
            open_replies.insert(line.agent.clone(), first);
        }
        if let Some(first) = first.and_then(|at| lines.get_mut(at)) {
            if line.details.usage.is_some() {
                first.details = std::mem::take(&mut line.details);
            }
            let mut pieces = line.messages.drain(..);
            if let (Some(reply), Some(mut piece)) = (first.messages.first_mut(), pieces.next()) {
                piece.calls.retain(|call| !reply.calls.contains(call));
                content::join(reply, piece);
            }
            first.messages.extend(pieces);
        }
        lines.push(line);
    }
    lines
}
