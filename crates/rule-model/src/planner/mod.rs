//! Decides the built-in editor's next message: tool calls or an answer. It picks a workflow from the user's words and
//! the available tools, never from a session's name, so it can drive a student's session too.
//!
//! Read `transcript` first, for how a workflow runs. `router` and `plan` then read the user's words, `workflows` and
//! `basic` make a paper, `edits` changes it, and `answers` does the rest.

mod answers;
mod assistant;
mod basic;
mod call;
mod chain;
mod draft;
mod edits;
mod paper;
mod plan;
mod reviewer;
mod router;
mod slots;
mod stories;
#[cfg(test)]
mod tests;
mod tools;
mod transcript;
mod workflows;

pub use stories::draft_id_in;
pub use transcript::{DONE, NEWSPAPER, READER};

use copydesk_context::{Message, Request};
use copydesk_memory::Embedder;

use plan::Plan;
use router::{Clause, Intent, Router};
use slots::Phrase;
use transcript::{Step, Transcript, say, together};

/// The model's reply to this request.
pub fn next_message(request: &Request, embedder: &Embedder) -> Message {
    let transcript = Transcript::of(request, embedder);
    transcript.reply(respond(&transcript))
}

/// Plays whichever agent the tools on offer belong to.
fn respond(transcript: &Transcript) -> Step<String> {
    // What a paper is made with, and what marks the reviewer. One search for them all costs less than one for each.
    let main_tools = [&workflows::TOOLS[..], &["chat"], &basic::TOOLS, &["search_preferences"]].concat();
    transcript.find(main_tools.iter().copied())?;
    if !main_tools.iter().any(|tool| *tool != "chat" && transcript.sees(tool)) {
        transcript.find(assistant::TOOLS.into_iter().chain(chain::TOOLS))?;
    }
    if transcript.sees("search_preferences") {
        return reviewer::answer(transcript);
    }
    chain::route(transcript).unwrap_or_else(|| serve(transcript))
}

/// Does what each clause of the user's message asks, and names those that ask for nothing that it knows.
fn serve(transcript: &Transcript) -> Step<String> {
    let assists = assistant::TOOLS.iter().any(|tool| transcript.sees(tool));
    let prints = transcript.sees("add_content_cluster") || basic::is_on_offer(transcript);
    let groups: &[&str] = match (assists, prints) {
        (true, true) => &["any", "paper", "assistant"],
        (true, false) => &["any", "assistant"],
        (false, _) => &["any", "paper"],
    };
    let mut clauses = Vec::new();
    for clause in Router::new(groups, transcript.embedder).clauses(transcript.task) {
        let counts = clause.intent == Intent::Count && paper::latest(transcript).is_none();
        if clause.intent.makes_paper() || counts && Plan::read(&clause.text).stories.is_some() {
            return make_paper(transcript, &clause);
        }
        clauses.push(clause);
    }
    let (ignored, mut clauses): (Vec<_>, Vec<_>) = assistant::joined(clauses)
        .into_iter()
        .partition(|clause| matches!(clause.intent, Intent::Unsupported | Intent::Unknown) && !clause.is_question);
    if clauses.is_empty() {
        // A message of polite words alone, such as "thanks", leaves no clause at all.
        let greeting = Clause { intent: Intent::Hello, ..Clause::default() };
        return answers::answer(transcript, ignored.first().unwrap_or(&greeting));
    }
    if clauses.iter().any(|clause| clause.intent.edits_paper() || clause.intent.is_errand()) {
        clauses.retain(|clause| clause.intent != Intent::Hello);
    }
    // The edits make one revision, which is also the paper to mail.
    let edits = clauses.iter().any(|clause| clause.intent.edits_paper());
    let (changes, others): (Vec<_>, Vec<_>) =
        clauses.into_iter().partition(|clause| clause.intent.edits_paper() || edits && clause.intent == Intent::Mail);
    let revision = edits.then(|| edits::make(transcript, &changes));
    let answers = others.iter().map(|clause| answers::answer(transcript, clause));
    Err(together(revision.into_iter().chain(answers).chain(ignored.iter().map(|clause| ignoring(&clause.text)))))
}

fn make_paper(transcript: &Transcript, clause: &Clause) -> Step<String> {
    let is_basic = basic::is_on_offer(transcript) && !transcript.sees("add_content_cluster");
    let is_brief = matches!(clause.intent, Intent::Brief | Intent::Count);
    transcript.needs(&[if is_basic && is_brief { "fetch_hn_stories" } else { "add_content_cluster" }])?;
    let topic = Phrase::new(transcript.task).take_quoted().unwrap_or(clause.subject.clone());
    let plan = Plan { is_deep_dive: clause.intent == Intent::DeepDive, ..Plan::read(transcript.task) };
    // Stories are printed only once, so "a paper about space" after a brief means that paper, changed.
    let replaces = plan.listed.is_none() && paper::latest(transcript).is_some();
    let changes = if replaces && is_brief { edits::of_plan(&plan) } else { Vec::new() };
    let ending = match clause.intent {
        Intent::Research => return workflows::research(transcript, &topic),
        _ if !changes.is_empty() && !is_basic => edits::make(transcript, &changes),
        _ if replaces && is_brief && changes.is_empty() && !plan.ignored.is_empty() => say("I changed nothing."),
        intent => {
            if replaces && clause.is_guess {
                transcript.confirm("put this paper aside, and make a new one")?;
            }
            match intent {
                Intent::Follow => return workflows::follow(transcript, &topic),
                _ if is_basic => basic::make(transcript, &plan),
                _ => workflows::make(transcript, &plan),
            }
        }
    };
    Err(together([ending].into_iter().chain(plan.ignored.iter().map(|part| ignoring(part)))))
}

fn ignoring(part: &str) -> Step<String> {
    Ok(format!("I ignored \"{part}\": my rules don't cover it."))
}
