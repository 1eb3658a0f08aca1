//! `copydesk chat`: the same agent, line by line. Answers go to stdout, and the trace to stderr.

use std::sync::Arc;

use anyhow::{Result, ensure};
use copydesk_backend::Policy;
use copydesk_context::{EventKind, Log, MAIN_AGENT, NodeKind, Outcome, Speaker, TraceState};
use copydesk_paper::{DRAFT_ID_ARGUMENT, DraftSnapshot};
use copydesk_platform::Config;
use copydesk_platform::text::{count, thousands};
use copydesk_session::UserCommand;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::allow::Allow;
use super::console::Console;
use super::setup::Setup;
use super::{output, progress, setup};
use crate::runtime::{Session, draft_of_this_run, stop_signal};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    setup: Setup,
    /// 1, 2, 3, another shipped name, or the folder of your own
    #[arg(long)]
    session: Option<String>,
    #[command(flatten)]
    allow: Allow,
    /// Print a line of JSON for each message: the answer, the token counts and the paper
    #[arg(long)]
    json: bool,
}

const HELP: &str = "Type a message, or /brief, /deep-dive, /follow TOPIC, /research, /interests, /prefer, /style, \
    /ask STORY QUESTION, /call SERVER TOOL JSON, /compact, /context NAME, /fault TOOL KIND, /filter on|off, /model NAME, a server's prompt by name, or /quit.";

pub async fn run(args: Args, config: Config) -> Result<()> {
    let session_config = setup::session(args.session.as_deref(), &config)?;
    let mut runtime = args.setup.ready(config, Policy::DAILY).await?;
    args.allow.apply(&mut runtime, std::slice::from_ref(&session_config))?;
    let log = Log::default();
    let console = Arc::new(Console::default());
    let stop = stop_signal();
    runtime.record(&log, &session_config.id);
    let trace = Arc::new(Mutex::new(TraceState::default()));
    narrate(&log, trace.clone(), args.json);

    let mut session = Session::new(runtime, session_config, console.clone(), log);
    let mut failures = 0;
    let mut paper: Option<DraftSnapshot> = None;
    while let Some(Some(line)) = stop.run_until_cancelled(console.ask(">")).await {
        let before = Mark::of(&trace.lock());
        let remark = match line.split_once(' ').unwrap_or((&line, "")) {
            ("", _) => continue,
            ("/quit", _) => break,
            ("/help", _) => Some(HELP.into()),
            ("/model", words) => match session.runtime.models.switch(words, &session.runtime.backend).await {
                Ok(()) => Some(format!("The model is now: {}.", session.runtime.models.label())),
                Err(error) => Some(format!("{error:#}")),
            },
            _ => match UserCommand::typed(&line) {
                Ok(command) => {
                    let is_brief = matches!(command, UserCommand::Brief { .. }) && session.session_config.makes_paper();
                    let is_done = session.run(&line, command, &stop).await == Outcome::Done;
                    let fault = if is_done && is_brief { brief_fault(&session).await } else { None };
                    failures += usize::from(!is_done || fault.is_some());
                    fault
                }
                Err(error) => Some(error.to_string()),
            },
        };
        let trace = trace.lock();
        // A draft that came to nothing leaves the published paper standing.
        let stands = paper.as_ref().is_some_and(|paper| paper.published);
        paper = DraftSnapshot::latest(&trace).filter(|latest| latest.published || !stands).or(paper);
        match remark {
            _ if args.json => output::json(&report(&trace, before, remark, paper.as_ref()))?,
            Some(remark) => output::note(remark),
            None => output::note(format!("  Context: {} tokens", thousands(trace.totals.context.total()))),
        }
    }
    session.close().await;
    ensure!(failures == 0, "{} failed", count(failures, "command", "commands"));
    Ok(())
}

/// What is wrong with a brief that has run to its end. A draft with a page is one that the user chose not to publish.
async fn brief_fault(session: &Session) -> Option<String> {
    let Some(paper) = draft_of_this_run(&session.log).filter(|draft| draft.page.is_some()) else {
        return Some("The brief failed: no paper was published.".into());
    };
    // Wording that has no place for the number never asked for it.
    session.session_config.brief.as_ref().filter(|brief| brief.contains("{stories}") || !brief.contains(' '))?;
    Some(format!("The brief failed: {}", session.wrong_size(&paper.edition).await?))
}

/// How far the conversation had come when a message was typed.
#[derive(Clone, Copy)]
struct Mark {
    chat: usize,
    tool_calls: u32,
}

impl Mark {
    fn of(trace: &TraceState) -> Self {
        Self { chat: trace.chat.len(), tool_calls: trace.totals.tool_calls }
    }
}

/// One message's answer and tool calls, with the token counts and the paper of the conversation so far.
fn report(trace: &TraceState, before: Mark, remark: Option<String>, paper: Option<&DraftSnapshot>) -> Value {
    let said = trace.chat.iter().skip(before.chat).filter(|said| said.speaker != Speaker::User);
    let answer: Vec<_> = said.map(|said| said.text.trim()).chain(remark.as_deref()).collect();
    let paper = paper.map(|DraftSnapshot { edition, published, page }| {
        let stories: Vec<_> = edition.articles().collect();
        json!({"id": edition.id, "title": edition.title, "stories": stories, "published": published, "page": page})
    });
    json!({
        "answer": answer.join("\n\n"),
        "tool_calls": trace.totals.tool_calls - before.tool_calls,
        "peak_context": trace.totals.peak().total(),
        "total_input": trace.totals.total_input(),
        "paper": paper,
    })
}

/// Keeps `trace` up to date. Prints each call as it ends and, unless the output is JSON, each answer.
fn narrate(log: &Log, trace: Arc<Mutex<TraceState>>, is_json: bool) {
    let mut told = 0;
    log.forward(move |event| {
        let mut trace = trace.lock();
        trace.apply(&Arc::new(event.clone()));
        let node = trace.latest.map(|at| &trace.nodes[at]);
        match (&event.kind, node) {
            // An answer is printed once it is whole.
            (EventKind::TextDelta { .. } | EventKind::Block(_), _) => return,
            // An agent further down passes its progress up, so only the last hop's is printed.
            (EventKind::Progress { done, total, message }, _) if matches!(&*event.actor, MAIN_AGENT | "user") => {
                output::note(format!("    {}", progress::in_words(*done, *total, message)))
            }
            (
                EventKind::ToolResult { .. }
                | EventKind::ElicitationResult { .. }
                | EventKind::Note { .. }
                | EventKind::ContextEdited(_),
                Some(node),
            ) => {
                let (name, detail) = node.label(DRAFT_ID_ARGUMENT);
                let by = if let NodeKind::Tool(_) = node.kind { format!("{}: ", node.actor) } else { String::new() };
                output::note(format!("  {by}{name} {detail} {}", node.tokens_in_words()).trim_end());
            }
            _ => {}
        }
        if let EventKind::ToolResult { artifact: Some(artifact), .. } = &event.kind
            && let Some(DraftSnapshot { page: Some(page), .. }) = artifact.read()
        {
            output::note(format!("  The page: {}", page.display()));
        }
        for said in trace.chat.iter().skip(told) {
            match said.speaker {
                Speaker::Error => output::note(&said.text),
                _ if is_json => {}
                Speaker::User => {}
                Speaker::Agent | Speaker::App => drop(output::prose(&said.text)),
            }
        }
        told = trace.chat.len();
    });
}
