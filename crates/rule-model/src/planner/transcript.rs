//! What a request shows: the task, the tools on offer, and the calls made so far.
//!
//! A workflow runs from its top on every request, and looks up each fact that it needs, in any order. A call that is
//! not there yet stops it, through `?`, and becomes the reply. A context technique may hide a result or a tool, so
//! workflows rely on their own arguments and notes where they can. [`Transcript::find`] is the one place that deals
//! with a hidden tool, and [`Transcript::call_since`] the one that gets a hidden result back.

use std::cell::RefCell;

use copydesk_context::techniques::search;
use copydesk_context::{Message, Request, Role, ToolCall};
use copydesk_memory::Embedder;
use copydesk_paper::Verdict;
use copydesk_platform::text::word_count;
use serde_json::{Value, json};

use super::call::{Call, PlannedCall, join_pages, without_nulls};
use super::slots::{find, unique};
use super::tools::usual_names;
use crate::technique_text;

/// After a question of ours, a message of more words than this is a new task.
const LONGEST_ANSWER: usize = 15;
/// How a request for confirmation ends. Any reply but a plain yes or no is a new task.
const CONFIRM: &str = "Say yes or no.";
const YES: &str = r"^(y|yes|yeah|yep|sure|ok|okay|do it|go ahead)(?:,? please)?\W*$";
const NO: &str = r"^(n|no|nope)(?:,? thanks)?\W*$";
/// How often one call is made before its result is given up as never visible.
const MAX_TRIES: usize = 3;

/// How a summary's lines begin: for a call that was made, a task, and the latest paper.
pub const DONE: &str = "Done: ";
pub const READER: &str = "Reader: ";
pub const NEWSPAPER: &str = "The newspaper is ";

/// A step of a workflow. `Err` is no failure: it stops the workflow with the reply to send.
pub type Step<T> = Result<T, NextAction>;

/// What the model does next.
pub enum NextAction {
    Call(Vec<PlannedCall>),
    Say(String),
    /// Says that the task is beyond it, which `compare --task` doesn't count as an answer.
    Decline(String),
    /// The question must end in a question mark, or in [`CONFIRM`].
    Ask(String),
    /// The reviewer's answer.
    Judge(Verdict),
}

/// So `?` on a reason for giving up ends the workflow by saying it.
impl<T: Into<String>> From<T> for NextAction {
    fn from(text: T) -> Self {
        Self::Say(text.into())
    }
}

pub fn say<T>(text: impl Into<String>) -> Step<T> {
    Err(text.into().into())
}

/// Runs workflows side by side, and joins their answers. Their calls share a turn, and one that gives up stops no other.
pub fn together(workflows: impl IntoIterator<Item = Step<String>>) -> NextAction {
    let (mut answers, mut questions, mut calls) = (Vec::new(), Vec::new(), Vec::new());
    let mut ending: fn(String) -> NextAction = NextAction::Say;
    for workflow in workflows {
        match workflow.map_or_else(|action| action, NextAction::Say) {
            NextAction::Say(text) => answers.push(text),
            NextAction::Decline(text) => {
                answers.push(text);
                ending = NextAction::Decline;
            }
            NextAction::Ask(text) => questions.push(text),
            NextAction::Call(more) => calls.extend(more),
            verdict @ NextAction::Judge(_) => return verdict,
        }
    }
    let ending = if questions.is_empty() { ending } else { NextAction::Ask };
    if calls.is_empty() {
        ending(unique([answers, questions].concat()).join("\n\n"))
    } else {
        NextAction::Call(unique(calls))
    }
}

/// One request, as the planner reads it. Its calls go by their tools' usual names.
pub struct Transcript<'a> {
    pub request: &'a Request,
    pub embedder: &'a Embedder,
    /// What the user asked for.
    pub task: &'a str,
    /// The messages and the calls before the task, and what a summary says of that time.
    pub earlier: &'a [Message],
    pub earlier_calls: Vec<Call>,
    pub summary_of_earlier: &'a str,
    /// The user's answers to our questions since, each with the number of calls made before it.
    pub answers: Vec<(&'a str, usize)>,
    pub calls: Vec<Call>,
    /// Each line that we have said, or that a summary holds, since the task.
    pub said: Vec<&'a str>,
    /// Results are being hidden, so what is learned must be noted at once.
    pub forgets: bool,
    /// The usual name of each tool on offer, and the name that it is offered under.
    tools: Vec<(&'a str, &'a str)>,
    saying: RefCell<Vec<String>>,
}

impl<'a> Transcript<'a> {
    pub fn of(request: &'a Request, embedder: &'a Embedder) -> Self {
        let messages = &request.messages[..];
        let is_summary = |message: &Message| technique_text::summary_in(message).is_some();
        let is_answer = |index: usize| {
            let before = messages[..index].iter().rfind(|message| message.role != Role::Resource);
            let (asked, said) =
                (before.filter(|it| it.role == Role::Assistant).map_or("", |it| &it.text), &messages[index].text);
            asked.ends_with('?') && word_count(said) <= LONGEST_ANSWER
                || asked.ends_with(CONFIRM) && find(YES, said).or(find(NO, said)).is_some()
        };
        let is_task = |at: &usize| messages[*at].role == Role::User && !is_summary(&messages[*at]) && !is_answer(*at);
        let start = (0..messages.len()).rfind(is_task).unwrap_or(messages.len());
        let calls_at = |at: usize| messages[at].calls.iter().filter_map(move |it| Call::answered(it, &messages[at..]));

        let mut earlier_calls: Vec<_> = (0..start).flat_map(calls_at).collect();
        let (mut answers, mut calls, mut said) = (Vec::new(), Vec::<Call>::new(), Vec::new());
        let mut summary_of_earlier = "";
        for (at, message) in messages.iter().enumerate().skip(start + 1) {
            if let Some(summary) = technique_text::summary_in(message) {
                let (before, since) = summary.split_at(summary.rfind(&format!("\n{READER}")).unwrap_or(0));
                summary_of_earlier = before;
                said.extend(since.lines().map(str::trim_end));
                calls.extend(since.lines().filter_map(|it| serde_json::from_str::<Call>(it.strip_prefix(DONE)?).ok()));
            } else if message.role == Role::Assistant {
                said.extend(message.text.lines().map(str::trim_end));
                calls.extend(calls_at(at));
            } else if message.role == Role::User {
                answers.push((message.text.trim(), calls.len()));
            }
        }
        join_pages(&mut earlier_calls);
        join_pages(&mut calls);
        let tools = usual_names(&request.tools);
        for call in earlier_calls.iter_mut().chain(&mut calls) {
            call.name.clone_from(&call.tool);
            if let Some((usual, _)) = tools.iter().find(|(_, offered)| *offered == call.tool) {
                call.tool = usual.to_string();
            }
        }
        Self {
            request,
            embedder,
            task: messages.get(start).map_or("", |message| &message.text),
            earlier: &messages[..start],
            earlier_calls,
            summary_of_earlier,
            answers,
            forgets: messages[start..].iter().any(is_summary) || calls.iter().any(Call::is_cleared),
            calls,
            said,
            tools,
            saying: RefCell::default(),
        }
    }

    /// Whether a tool is in this request. It tells which agent is being played.
    pub fn sees(&self, tool: &str) -> bool {
        self.tools.iter().any(|(usual, _)| *usual == tool)
    }

    /// Searches, in one turn, for those of these tools that may be hidden and have not been searched for.
    pub fn find<'t>(&self, tools: impl IntoIterator<Item = &'t str>) -> Step<()> {
        let searches = self.earlier_calls.iter().chain(&self.calls).filter(|call| call.tool == search::TOOL);
        let searched: Vec<_> = searches.flat_map(|call| call.list("names")).collect();
        let names = unique(tools.into_iter().filter(|tool| !self.sees(tool) && !searched.contains(tool)));
        let search = vec![(search::TOOL, json!({"names": names}))];
        if self.sees(search::TOOL) && !names.is_empty() { Err(NextAction::Call(search)) } else { Ok(()) }
    }

    /// Whether a tool that the task wants can be called. It is a step, since finding that out may take a turn.
    pub fn offers(&self, tool: &str) -> Step<bool> {
        self.find([tool]).map(|()| self.sees(tool))
    }

    /// Stops unless all these tools can be called, so that no job is left half done.
    pub fn needs(&self, tools: &[&str]) -> Step<()> {
        self.find(tools.iter().copied())?;
        // The missing tool goes unnamed: no model could know of a tool that it is not shown.
        let refusal = || NextAction::Decline("I can't do that with this session's tools.".into());
        tools.iter().all(|tool| self.sees(tool)).then_some(()).ok_or_else(refusal)
    }

    /// Shows what it would do on a guess, and stops until the user says yes.
    pub fn confirm(&self, plan: &str) -> Step<()> {
        match self.answers.last() {
            Some((answer, _)) if find(YES, answer).is_some() => Ok(()),
            Some(_) => say("Understood: I changed nothing."),
            None => Err(NextAction::Ask(format!("I'm not sure what you mean. Shall I {plan}? {CONFIRM}"))),
        }
    }

    /// Those of the calls whose tools are on offer.
    pub fn possible(&self, calls: Vec<PlannedCall>) -> Step<Vec<PlannedCall>> {
        self.find(calls.iter().map(|(tool, _)| *tool))?;
        Ok(calls.into_iter().filter(|(tool, _)| self.sees(tool)).collect())
    }

    pub fn made(&self, tool: &str) -> impl DoubleEndedIterator<Item = &Call> {
        self.calls.iter().filter(move |call| call.tool == tool)
    }

    /// Whether a call whose result keeps being hidden is worth making again.
    pub fn may_try(&self, planned: &PlannedCall) -> bool {
        self.calls.iter().filter(|made| made.is(planned)).count() < MAX_TRIES
    }

    /// Makes, in one turn, those of the calls that are not among `self.calls[from..]`. Their results may be hidden.
    pub fn run_since(&self, from: usize, mut calls: Vec<PlannedCall>) -> Step<Vec<&Call>> {
        let find = |planned: &PlannedCall| self.calls[from..].iter().rfind(|call| call.is(planned));
        if let Some(all) = calls.iter().map(find).collect() {
            return Ok(all);
        }
        calls.retain(|planned| find(planned).is_none());
        self.needs(&calls.iter().map(|(tool, _)| *tool).collect::<Vec<_>>())?;
        Err(NextAction::Call(calls))
    }

    pub fn run(&self, calls: Vec<PlannedCall>) -> Step<Vec<&Call>> {
        self.run_since(0, calls)
    }

    /// One call whose whole result is needed now. An offloaded one is read back, and a cleared one is asked for again.
    pub fn call_since(&self, from: usize, tool: &'static str, arguments: Value) -> Step<&Call> {
        let call = self.run_since(from, vec![(tool, arguments.clone())])?[0];
        match call.next_page.clone().unwrap_or((tool, arguments)) {
            _ if call.is_whole() => Ok(call),
            again if self.may_try(&again) => Err(NextAction::Call(vec![again])),
            _ => say(format!("I stopped, because I am never shown the whole result of `{}`.", call.name)),
        }
    }

    /// The result of a call that must succeed.
    pub fn read(&self, tool: &'static str, arguments: Value) -> Step<&str> {
        Ok(self.call_since(0, tool, arguments)?.required()?)
    }

    /// The same for what never changes: a published paper or stored stories. An earlier task's result serves too.
    pub fn look(&self, tool: &'static str, arguments: Value) -> Step<&str> {
        let planned = (tool, arguments);
        let known = self.earlier_calls.iter().rfind(|call| call.is(&planned) && call.result.is_ok() && call.is_whole());
        known.map_or_else(|| self.read(tool, planned.1), |call| Ok(call.text()))
    }

    /// Calls a tool, and gives its result as the answer. Markdown keeps a line break only after two spaces.
    pub fn relay(&self, tool: &'static str, arguments: Value) -> Step<String> {
        Ok(self.read(tool, arguments)?.replace('\n', "  \n"))
    }

    /// Says a line beside the next calls, once. Unlike a result, it is never cleared.
    pub fn note(&self, line: String) {
        if !self.said.contains(&&*line) {
            self.saying.borrow_mut().push(line);
        }
    }

    pub fn reply(&self, ending: Step<String>) -> Message {
        let made: usize = self.request.messages.iter().map(|message| message.calls.len()).sum();
        let call = |((tool, arguments), number): (PlannedCall, usize)| ToolCall {
            id: format!("call_{number}"),
            name: self.tools.iter().find(|(usual, _)| *usual == tool).map_or(tool, |(_, offered)| offered).into(),
            arguments: without_nulls(&arguments).to_string(),
        };
        match ending {
            // After a final "?", such as a headline's, the next message would be taken for an answer.
            Ok(text) | Err(NextAction::Say(text)) if text.ends_with('?') => Message::new(Role::Assistant, text + " "),
            Ok(text) | Err(NextAction::Say(text) | NextAction::Ask(text)) => Message::new(Role::Assistant, text),
            Err(NextAction::Decline(text)) => Message { is_error: true, ..self.reply(say(text)) },
            Err(NextAction::Judge(verdict)) => {
                Message { structured: Some(json!(verdict)), ..Message::new(Role::Assistant, verdict.to_string()) }
            }
            Err(NextAction::Call(calls)) => Message {
                calls: calls.into_iter().zip(made + 1..).map(call).collect(),
                ..Message::new(Role::Assistant, self.saying.take().join("  \n"))
            },
        }
    }
}
