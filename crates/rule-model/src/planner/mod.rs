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
use copydesk_llm::ModelInfo;
use copydesk_memory::Embedder;

use plan::Plan;
use router::{Clause, Intent, Router};
use slots::Phrase;
use transcript::{Step, Transcript, say, together};

/// The model's reply to this request.
pub fn next_message(request: &Request, embedder: &Embedder, info: &ModelInfo) -> Message {
    let transcript = Transcript::of(request, embedder);
    let reply = transcript.reply(respond(&transcript, info));
    // Marked, so that `compare --task` doesn't count a refusal as an answer.
    let refusals = ["I can't do that", "I can't answer that", "session doesn't offer"];
    Message { is_error: refusals.iter().any(|refusal| reply.text.contains(refusal)), ..reply }
}

/// Plays whichever agent the tools on offer belong to.
fn respond(transcript: &Transcript, info: &ModelInfo) -> Step<String> {
    if let Some(summary) = answers::conversation_summary(transcript) {
        return Ok(summary);
    }
    // What a paper is made with, and what marks the reviewer. One search for them all costs less than one for each.
    let main_tools = [&workflows::TOOLS[..], &["chat"], &basic::TOOLS, &["search_preferences"]].concat();
    transcript.find(main_tools.iter().copied())?;
    if !main_tools.iter().any(|tool| *tool != "chat" && transcript.sees(tool)) {
        transcript.find(assistant::TOOLS.into_iter().chain(chain::TOOLS))?;
    }
    if transcript.sees("search_preferences") {
        return reviewer::answer(transcript);
    }
    chain::route(transcript).unwrap_or_else(|| serve(transcript, info))
}

/// Does what each clause of the user's message asks, and names those that ask for nothing that it knows.
fn serve(transcript: &Transcript, info: &ModelInfo) -> Step<String> {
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
        return answers::answer(transcript, ignored.first().unwrap_or(&greeting), info);
    }
    if clauses.iter().any(|clause| clause.intent.edits_paper() || clause.intent.is_errand()) {
        clauses.retain(|clause| clause.intent != Intent::Hello);
    }
    // The edits make one revision, which is also the paper to mail.
    let edits = clauses.iter().any(|clause| clause.intent.edits_paper());
    let (changes, others): (Vec<_>, Vec<_>) =
        clauses.into_iter().partition(|clause| clause.intent.edits_paper() || edits && clause.intent == Intent::Mail);
    let revision = edits.then(|| edits::make(transcript, &changes));
    let answers = others.iter().map(|clause| answers::answer(transcript, clause, info));
    Ok(together(revision.into_iter().chain(answers))? + &ignoring(ignored.iter().map(|clause| &clause.text)))
}

fn make_paper(transcript: &Transcript, clause: &Clause) -> Step<String> {
    let is_basic = basic::is_on_offer(transcript) && !transcript.sees("add_content_cluster");
    let is_brief = matches!(clause.intent, Intent::Brief | Intent::Count);
    if !transcript.offers(if is_basic { "fetch_hn_stories" } else { "add_content_cluster" })? || is_basic && !is_brief {
        return say("This session doesn't offer the tools for that. `/session 2` does.");
    }
    let topic = Phrase::new(transcript.task).take_quoted().unwrap_or(clause.subject.clone());
    let plan = Plan { is_deep_dive: clause.intent == Intent::DeepDive, ..Plan::read(transcript.task) };
    let changes = edits::of_plan(&plan);
    // Stories are printed only once, so "a paper about space" after a brief means that paper, changed.
    let revises = is_brief && plan.listed.is_none() && paper::latest(transcript).is_some();
    let ending = match clause.intent {
        Intent::Follow => return workflows::follow(transcript, &topic),
        Intent::Research => return workflows::research(transcript, &topic),
        _ if revises && changes.is_empty() && !plan.ignored.is_empty() => say("I changed nothing."),
        _ if is_basic => basic::make(transcript, &plan),
        _ if revises && !changes.is_empty() => edits::make(transcript, &changes),
        _ => workflows::make(transcript, &plan),
    };
    Ok(together([ending])? + &ignoring(&plan.ignored))
}

fn ignoring<'a>(parts: impl IntoIterator<Item = &'a String>) -> String {
    parts.into_iter().map(|part| format!("\n\nI ignored \"{part}\": my rules don't cover it.")).collect()
}
