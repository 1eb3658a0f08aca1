//! Writes the transcript of a coding agent: a file for the session and one for each sub-agent, with a line for each
//! message. `claude_code` and `codex` read their own lines into the form that is here.

use std::collections::HashMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::history::{Details, History, Setup};
use super::writer::{MAIN, Writer};
use crate::block_list::BlockList;
use crate::event::{Block, Caller};
use crate::message::{Message, Role};

/// What is kept of one line. A line that holds no message is still a link in the chain.
#[derive(Default)]
pub struct Line {
    pub id: Option<String>,
    /// The line that it follows. If that is not the one before it, the user may have gone back.
    pub parent: Option<String>,
    pub millis: i64,
    /// The ID of the sub-agent whose line it is, and that sub-agent's kind if the line gives it.
    pub agent: Option<String>,
    pub agent_kind: Option<String>,
    /// The user typed it. Agents add user messages of their own too.
    pub is_typed: bool,
    /// The conversation starts afresh with it, as after a compaction.
    pub restarts: bool,
    /// Its messages were copied from another conversation, so a reply among them stands for no request.
    pub is_copy: bool,
    pub messages: Vec<Message>,
    pub details: Details,
    /// For a reply: what its request began with.
    pub setup: Setup,
    pub note: Option<String>,
}

impl Line {
    pub fn is_reply(&self) -> bool {
        self.messages.first().is_some_and(|message| message.role == Role::Assistant)
    }
}

/// Writes the lines of all the files in the order of their times.
pub fn write(writer: &mut Writer, mut files: Vec<Vec<Line>>) {
    let start = files.iter().flatten().map(|line| line.millis).filter(|millis| *millis > 0).min().unwrap_or(0);
    for lines in &mut files {
        let mut latest = start;
        for line in lines {
            latest = latest.max(line.millis);
            line.millis = latest - start;
        }
    }
    let mut lines: Vec<_> = files.into_iter().flatten().collect();
    lines.sort_by_key(|line| line.millis);
    let kinds: HashMap<_, _> =
        lines.iter().filter_map(|line| line.agent.clone().zip(line.agent_kind.clone())).collect();
    let count = |line: &mut Line| line.messages.drain(..).map(Block::of_message).collect();
    let blocks: Vec<Vec<Arc<Block>>> = lines.par_iter_mut().map(count).collect();

    let mut histories = HashMap::from([(None, History::new(MAIN, Setup::default()))]);
    // For each line, its conversation, and the messages as they stood after it.
    let mut after: HashMap<String, (usize, BlockList)> = HashMap::new();
    for (line, blocks) in lines.into_iter().zip(blocks) {
        if blocks.is_empty() && !histories.contains_key(&line.agent) {
            continue;
        }
        let history = histories.entry(line.agent).or_insert_with_key(|agent| {
            let kind = agent.as_ref().and_then(|agent| kinds.get(agent)).map(String::as_str);
            let task = blocks.first().map_or("", |task| task.text());
            History::new(writer.start_conversation(Caller::SubAgent, task, kind), Setup::default())
        });
        let parent = line.parent.and_then(|id| after.get(&id)).filter(|(of, _)| line.is_typed && *of == history.id);
        if line.restarts {
            history.messages = BlockList::default();
        } else if let Some((_, earlier)) = parent {
            go_back(history, earlier);
        }
        match blocks.first() {
            Some(first) if first.has_role(Role::Assistant) => history.setup = line.setup,
            // A reply's line is written when the reply arrives. Its request went out after the line before.
            Some(_) => writer.advance_to(line.millis as u64),
            None => {}
        }
        line.note.into_iter().for_each(|note| writer.note(note));
        let details = Details { ended: line.millis as u64, ..line.details };
        for block in blocks {
            if line.is_copy {
                history.messages.push(block);
                continue;
            }
            if line.is_typed && history.id == MAIN {
                writer.user_said(block.text());
            }
            history.add(writer, block, &details);
        }
        after.extend(line.id.map(|id| (id, (history.id, history.messages.clone()))));
    }
}

/// The user went back and typed again from an earlier message. The results of calls made at once also branch, but they
/// are all sent, so a branch that only lacks results and reminders is no going back.
fn go_back(history: &mut History, earlier: &BlockList) {
    let mut dropped = history.messages.messages_after(history.messages.common_messages(earlier));
    if dropped.any(|block| block.has_role(Role::User) || block.has_role(Role::Assistant)) {
        drop(dropped);
        history.messages = earlier.clone();
    }
}
