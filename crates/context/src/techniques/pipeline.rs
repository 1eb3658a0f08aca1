//! Walks the list of techniques, to make a request of a history. An agent and a what-if differ only in their [`Situation`].

use anyhow::{Context, Result};
use copydesk_platform::text::count;
use serde_json::Value;

use super::Techniques;
use super::technique::{Host, Turn};
use crate::event::Block;
use crate::history::History;
use crate::message::{Request, ToolSpec};
use crate::tokens::count_tool;

/// What techniques need to know beside the history.
#[derive(Clone, Copy)]
pub struct Situation<'a> {
    /// The servers' tools, and the names of those servers.
    pub tools: &'a [ToolSpec],
    pub servers: &'a [&'a str],
    pub window: Option<u32>,
    pub host: &'a dyn Host,
}

impl Situation<'_> {
    pub(crate) const RECORDED: Situation<'static> = Situation { tools: &[], servers: &[], window: None, host: &() };

    fn turn<'a>(&'a self, name: &'static str, history: &'a mut History, tools: &'a [ToolSpec]) -> Turn<'a> {
        Turn { history, name, tools, window: self.window, is_asked_for: false, host: self.host }
    }
}

impl Techniques {
    /// The next request. A technique that fails changes nothing, and the trace says why.
    pub async fn request(&self, history: &mut History, situation: Situation<'_>) -> Request {
        let (tools, tool_edits) = self.tools(history, situation);
        self.edit(history, situation, &tools).await;
        for (name, wanted) in tool_edits {
            change_tools(history, name, wanted, &tools);
        }
        history.mark_sent();
        Request { tools, messages: history.messages(), ..Request::default() }
    }

    pub(crate) async fn edit(&self, history: &mut History, situation: Situation<'_>, tools: &[ToolSpec]) {
        self.all().filter(|(name, _)| !self.is_on(name)).for_each(|(name, _)| history.undo(name));
        for (name, technique) in self.on() {
            if let Err(error) = technique.edit(&mut situation.turn(name, history, tools)).await {
                history.note(format!("+{name} changed nothing: {error:#}"));
            }
        }
    }

    /// Makes one technique's edit because the user asked for it, whether it is on or not.
    pub async fn edit_now(&self, name: &str, history: &mut History, situation: Situation<'_>) -> Result<()> {
        let (name, technique) = self.all().find(|(known, _)| *known == name).context("there is no such technique")?;
        technique.edit(&mut Turn { is_asked_for: true, ..situation.turn(name, history, &[]) }).await
    }

    /// Answers a call of the tool that the technique `name` adds.
    pub async fn answer(
        &self,
        name: &str,
        arguments: Value,
        history: &mut History,
        at: Situation<'_>,
    ) -> Result<String> {
        let (name, technique) = self.all().find(|(known, _)| *known == name).context("there is no such technique")?;
        technique.answer(arguments, &mut at.turn(name, history, &[])).await
    }

    /// Whether the model is offered the server's tool of this name.
    pub(crate) fn offers(&self, history: &mut History) -> impl Fn(&str) -> bool + use<> {
        let offers = |(name, it): (_, &dyn super::Technique)| it.offers(&Situation::RECORDED.turn(name, history, &[]));
        let limits: Vec<_> = self.on().filter_map(offers).collect();
        move |tool| limits.iter().all(|offered| offered.contains(tool))
    }

    /// The definitions of the next request, and which of them each technique hides and adds.
    fn tools(&self, history: &mut History, at: Situation<'_>) -> (Vec<ToolSpec>, Vec<(&'static str, ToolEdit)>) {
        let (mut own, mut tools, mut edits) = (Vec::new(), at.tools.to_vec(), Vec::new());
        for (name, technique) in self.all() {
            let technique = self.is_on(name).then_some(technique);
            let offered = technique.and_then(|technique| technique.offers(&at.turn(name, history, &[])));
            let hidden = tools.extract_if(.., |tool| offered.as_ref().is_some_and(|it| !it.contains(&tool.name)));
            let added = Vec::from_iter(technique.and_then(|technique| technique.tool(at.servers)));
            own.extend(added.clone());
            edits.push((name, [hidden.collect(), added]));
        }
        ([own, tools].concat(), edits)
    }
}

impl History {
    /// Appends what a technique's own tool answered.
    pub fn push_answer(&mut self, technique: &str, result: &Block) {
        self.append(result, false, Some(technique));
    }
}

/// The tools that a technique hides, and those that it adds.
type ToolEdit = [Vec<ToolSpec>; 2];

/// Records how a technique's part of the list of tools differs from that in the last request.
fn change_tools(history: &mut History, name: &str, [hidden, added]: ToolEdit, offered: &[ToolSpec]) {
    let [was_hidden, was_added] = history.tool_edit(name);
    let only_in = |these: &[ToolSpec], others: &[ToolSpec]| -> Vec<ToolSpec> {
        these.iter().filter(|tool| !others.contains(tool)).cloned().collect()
    };
    let went = [only_in(&hidden, &was_hidden), only_in(&was_added, &added)].concat();
    let came = [only_in(&added, &was_added), only_in(&was_hidden, &hidden)].concat();
    let what = match (&went[..], &came[..]) {
        ([], []) => return,
        ([], [one]) => format!("added {}", one.name),
        ([], _) => format!("added {}", count(came.len(), "tool", "tools")),
        (_, []) => format!("hid {}", count(went.len(), "tool", "tools")),
        _ => format!("hid {}, added {}", count(went.len(), "tool", "tools"), came.len()),
    };
    history.log_tool_edit(name, what, [&went, &came], only_in(offered, &came).iter().map(count_tool).sum());
    history.edit_tools(name, went, came);
}
