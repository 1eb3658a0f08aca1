//! A Codex rollout: a line for each item of the Responses API, among lines for settings, usage and compactions.
//!
//! A reply's usage is on a line of its own, near its items. A sub-agent has its own rollout, which names its parent's
//! and may begin with a copy of it. Only later versions record the tools.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::blocks::Blocks;
use super::body::Body;
use super::content::{self, items, string};
use super::history::{Details, Setup};
use super::transcript::Line;
use super::usage::{tokens, usage};
use super::{folders, responses};
use crate::message::{Message, Role, ToolSpec, Usage};

/// One line of the file.
pub struct Entry {
    millis: i64,
    ordinal: Option<u64>,
    kind: Kind,
    pub unknown_shape: Option<String>,
}

enum Kind {
    /// `own_from` is the ordinal of the first line that is not a copy.
    Session {
        id: String,
        instructions: String,
        own_from: Option<u64>,
        role: Option<String>,
    },
    Model(String),
    Item(Vec<Message>, Vec<ToolSpec>),
    /// Each reply's usage is written once or more, and in two kinds of line. The thread's total tells them apart.
    Usage {
        usage: Usage,
        thread_total: (u64, u32),
    },
    /// What the conversation was replaced by.
    Compacted(Vec<Message>),
    /// So many of the user's turns were taken back.
    RolledBack(usize),
    Other,
}

pub fn entry(json: &Value) -> Option<Entry> {
    let payload = json.get("payload").filter(|payload| payload.is_object())?;
    let usage_of = |last: &Value, total: &Value| {
        let thread_total = (total["input_tokens"].as_u64().unwrap_or(0), tokens(&last["input_tokens"]));
        usage(last).map_or(Kind::Other, |usage| Kind::Usage { usage, thread_total })
    };
    let kind = match json["type"].as_str()? {
        "session_meta" => Kind::Session {
            id: string(&payload["id"]),
            instructions: string(&payload["base_instructions"]["text"]),
            own_from: payload["subagent_history_start_ordinal"].as_u64(),
            role: payload["agent_role"].as_str().or(payload["agent_path"].as_str()).map(String::from),
        },
        "turn_context" => Kind::Model(string(&payload["model"])),
        "response_item" => Kind::Item(responses::item_or_its_json(payload), responses::tools_in_item(payload)),
        "token_usage_record" => usage_of(&payload["usage"], &payload["thread_token_usage"]),
        "compacted" => Kind::Compacted(match items(&payload["replacement_history"]) {
            [] => vec![Message::new(Role::User, string(&payload["message"]))],
            history => history.iter().flat_map(responses::item_or_its_json).collect(),
        }),
        "event_msg" if payload["type"] == "token_count" => {
            usage_of(&payload["info"]["last_token_usage"], &payload["info"]["total_token_usage"])
        }
        "event_msg" if payload["type"] == "thread_rolled_back" => {
            Kind::RolledBack(tokens(&payload["num_turns"]) as usize)
        }
        _ => return None,
    };
    let unknown_shape = matches!(kind, Kind::Item(..)).then(|| responses::unknown_shape(payload)).flatten();
    let millis = content::millis(&json["timestamp"]).unwrap_or(0);
    Some(Entry { millis, ordinal: json["ordinal"].as_u64(), kind, unknown_shape })
}

/// The rollouts of the sub-agents that descend from this one. Codex keeps a folder for each day, and names a rollout by
/// the time at which it began, so a parent comes before its children.
pub fn sub_agent_files(rollout: &Path, entries: &[Entry]) -> Vec<PathBuf> {
    let id = |entry: &Entry| if let Kind::Session { id, .. } = &entry.kind { Some(id.clone()) } else { None };
    let mut family: HashSet<_> = entries.iter().find_map(id).into_iter().collect();
    let spawns = |entry: &Entry| match &entry.kind {
        Kind::Item(messages, _) => {
            messages.iter().flat_map(|it| &it.calls).any(|call| call.name.contains("spawn_agent"))
        }
        _ => false,
    };
    let all_days = rollout.ancestors().nth(4).filter(|root| root.ends_with("sessions") && entries.iter().any(spawns));
    let mut files = all_days.map_or_else(|| folders::files_beside(rollout), folders::files_under);
    files.retain(|file| {
        if !folders::is_named(file, "rollout-") || file.file_name() == rollout.file_name() {
            return false;
        }
        let session = &folders::first_line(file)["payload"];
        let spawned_by = &session["source"]["subagent"]["thread_spawn"]["parent_thread_id"];
        let parent = session["parent_thread_id"].as_str().or(spawned_by.as_str());
        parent.is_some_and(|parent| family.contains(parent)) && family.insert(string(&session["id"]))
    });
    files
}

/// The lines of each file. The first file is the session's own.
pub fn lines(files: Vec<Vec<Entry>>, blocks: &Blocks) -> Vec<Vec<Line>> {
    let lines_of = |(number, entries): (usize, Vec<Entry>)| {
        let mut rollout = Rollout { number, ..Rollout::default() };
        let mut counted = HashSet::new();
        for entry in entries {
            match &entry.kind {
                Kind::Usage { thread_total, .. } if !counted.insert(*thread_total) => {}
                _ => rollout.add(entry, blocks),
            }
        }
        rollout.lines
    };
    files.into_iter().enumerate().map(lines_of).collect()
}

/// One file, as far as it has been read.
#[derive(Default)]
struct Rollout {
    number: usize,
    lines: Vec<Line>,
    has_session: bool,
    own_from: Option<u64>,
    role: Option<String>,
    model: Option<String>,
    offered: Body,
    setup: Setup,
    /// The line of the latest reply.
    reply: Option<usize>,
    /// Usage that came before its reply.
    waiting: Option<Usage>,
    /// The lines that the user typed, and has not taken back.
    turns: Vec<usize>,
    /// The line that the next typed one follows, after some were taken back.
    back_to: Option<usize>,
}

impl Rollout {
    fn add(&mut self, Entry { millis, ordinal, kind, .. }: Entry, blocks: &Blocks) {
        let is_copy = ordinal.zip(self.own_from).is_some_and(|(ordinal, own_from)| ordinal < own_from);
        match kind {
            Kind::Session { instructions, own_from, role, .. } if !self.has_session => {
                let system =
                    (!instructions.is_empty()).then(|| blocks.message(Message::new(Role::System, instructions)));
                (self.has_session, self.own_from, self.role, self.setup.system) = (true, own_from, role, system);
            }
            Kind::Model(model) => self.model = Some(model).filter(|model| !model.is_empty()),
            Kind::Item(messages, tools) => {
                if !tools.is_empty() {
                    self.offered.add_tools(tools);
                    self.setup.tools = self.offered.tools.as_deref().map(|tools| blocks.tools(tools));
                }
                messages.into_iter().for_each(|message| self.add_message(message, millis, is_copy));
            }
            Kind::Usage { usage, .. } if !is_copy => match self.reply.map(|at| &mut self.lines[at]) {
                Some(reply) if reply.details.usage.is_none() && !reply.is_copy => reply.details.usage = Some(usage),
                _ => {
                    self.add_unrecorded_reply(millis);
                    self.waiting = Some(usage);
                }
            },
            Kind::Compacted(mut messages) => {
                self.add_unrecorded_reply(millis);
                messages.retain(|message| !self.is_instructions(message));
                let note = Some("The conversation was compacted.".into());
                self.push(Line { millis, messages, restarts: true, is_copy: true, note, ..Line::default() });
            }
            Kind::RolledBack(turns) => {
                let first_dropped = self.turns.drain(self.turns.len().saturating_sub(turns)..).next();
                self.back_to = first_dropped.map(|at| at.saturating_sub(1)).or(self.back_to);
            }
            Kind::Session { .. } | Kind::Usage { .. } | Kind::Other => {}
        }
    }

    fn add_message(&mut self, message: Message, millis: i64, is_copy: bool) {
        if self.is_instructions(&message) {
            return;
        }
        if message.role != Role::Assistant {
            // Codex wraps what it adds itself in tags, or heads it with a file's name.
            let is_typed = message.role == Role::User
                && !message.text.starts_with('<')
                && !message.text.starts_with("# AGENTS.md");
            self.turns.extend(is_typed.then_some(self.lines.len()));
            let parent = self.back_to.take_if(|_| is_typed).map(|at| self.line_id(at));
            return self.push(Line { millis, is_typed, is_copy, parent, messages: vec![message], ..Line::default() });
        }
        let is_open = |line: &&mut Line| line.is_reply() && line.is_copy == is_copy && !line.restarts;
        match self.lines.last_mut().filter(is_open).filter(|_| self.waiting.is_none()) {
            Some(line) => content::join(&mut line.messages[0], message),
            None => {
                let details = Details { model: self.model.clone(), usage: self.waiting.take(), ..Details::default() };
                self.reply = Some(self.lines.len());
                let setup = self.setup.clone();
                self.push(Line { millis, is_copy, details, setup, messages: vec![message], ..Line::default() });
            }
        }
    }

    /// A request was paid for, and its reply is not among the items: the summary of a compaction, say.
    fn add_unrecorded_reply(&mut self, millis: i64) {
        if self.waiting.is_some() {
            self.add_message(Message::new(Role::Assistant, ""), millis, false);
        }
    }

    /// Later versions write the instructions both in the first line and as an item.
    fn is_instructions(&self, message: &Message) -> bool {
        self.setup.system.as_ref().is_some_and(|system| system.message() == Some(message))
    }

    fn line_id(&self, at: usize) -> String {
        format!("{} {at}", self.number)
    }

    fn push(&mut self, line: Line) {
        let agent = (self.number > 0).then(|| self.number.to_string());
        self.lines.push(Line {
            id: Some(self.line_id(self.lines.len())),
            agent,
            agent_kind: self.role.clone(),
            ..line
        });
    }
}
