//! Plays the three agents of the chain: the app's, and the assistant and analyst sub-agents. Each knows its role by
//! the tools that it has.

use copydesk_context::{ToolSpec, techniques};
use serde_json::json;

use super::router::{Intent, Router};
use super::slots::{find, rows};
use super::transcript::{NextAction, Step, Transcript};

/// The tools that show which of the three is being played.
pub const TOOLS: [&str; 3] = ["rank_issues", "analyze_issues", "ask_user"];

/// `None` leaves the message to the other routes.
pub fn route(transcript: &Transcript) -> Option<Step<String>> {
    // The reviewer's `chat` takes a draft's ID. One that takes only a message is an assistant's.
    let takes_id = |tool: &ToolSpec| tool.parameters["properties"]["newspaper_id"].is_object();
    let about_issues = || {
        let router = Router::new(&["any", "issues"], transcript.embedder);
        repository(transcript.task).is_some() || router.clauses(transcript.task).any(|it| it.intent == Intent::Triage)
    };
    let tools = &transcript.request.tools;
    let own_tools = tools.iter().filter(|tool| techniques::of_tool(&tool.name).is_none());
    if transcript.sees("rank_issues") {
        Some(next_steps(transcript))
    } else if transcript.sees("analyze_issues") && about_issues() {
        Some(prioritise(transcript))
    } else if transcript.sees("ask_user") {
        Some(Err(NextAction::Decline(
            "I am the built-in editor: rules, not a language model, so I can't answer that. Say \"Prioritize work on \
            my project\" or \"Triage 30 issues of owner/repo\", or connect a real model with `/model`."
                .into(),
        )))
    } else if transcript.sees("chat") && !tools.iter().any(takes_id) && (own_tools.count() == 1 || about_issues()) {
        Some(transcript.read("chat", json!({"message": transcript.task})).map(String::from))
    } else {
        None
    }
}

fn prioritise(transcript: &Transcript) -> Step<String> {
    let file = find(r#"([^\s"']+\.json)\b"#, transcript.task);
    let named =
        repository(transcript.task).or_else(|| find(r"\b(sample)\b", transcript.task)).filter(|_| file.is_none());
    let count = find(r"\b(\d+) (?:\w+ )?issues\b", transcript.task).and_then(|count| count.parse::<u64>().ok());
    let arguments = match named.or(file.clone().filter(|_| !transcript.sees("ask_user"))) {
        Some(project) => json!({"project": project, "issue_count": count}),
        None if !transcript.sees("ask_user") => {
            return Ok("Name the project: owner/repo, a .json export, or sample.".into());
        }
        None => {
            let answer = transcript.read("ask_user", json!({"suggest": file}))?;
            let Ok(form) = serde_json::from_str::<serde_json::Value>(answer) else { return Ok(answer.into()) };
            json!({"project": form["project_name"], "issue_count": form["issue_count"]})
        }
    };
    transcript.read("analyze_issues", arguments).map(String::from)
}

fn repository(text: &str) -> Option<String> {
    let found = find(r"(?:^|\s|github\.com/)([a-z0-9][a-z0-9-]*/[a-z0-9_.-]+)(?:/issues)?/?(?:$|[\s,;?!])", text);
    found.filter(|name| !["and/or", "open/closed", "bugs/features"].contains(&name.to_lowercase().as_str()))
}

/// A step for each finding that has something in it.
fn next_steps(transcript: &Transcript) -> Step<String> {
    let tools = ["rank_issues", "find_duplicates", "find_loose_ends"];
    let calls = transcript.run(tools.map(|tool| (tool, json!({}))).into())?;
    let mut steps = Vec::new();
    let ranked: Vec<_> = rows(r"^\d+\. (#\d+)", calls[0].required()?).take(3).map(|[issue]| issue).collect();
    match &ranked[..] {
        [] => {}
        [only] => steps.push(format!("Start on {only}.")),
        [first, next @ ..] => steps.push(format!("Start on {first}, then {}.", next.join(" and "))),
    }
    let (mut merge, mut recheck) = (Vec::new(), Vec::new());
    for [newer, state, older, other] in rows(r"^- (#\d+) \((\w+)\) is like (#\d+) \((\w+)\)", calls[1].required()?) {
        match (&*state, &*other) {
            ("open", "open") => merge.push(format!("{newer} into {older}")),
            ("open", _) => recheck.push(format!("{newer} against {older}")),
            _ => recheck.push(format!("{older} against {newer}")),
        }
    }
    if !merge.is_empty() {
        steps.push(format!("If they are the same, merge {}.", merge.join(", ")));
    }
    if !recheck.is_empty() {
        steps.push(format!("Check {}: what was closed may answer it, or have come back.", recheck.join(", ")));
    }
    steps.extend(rows(r"^- (.*?): (.*)", calls[2].required()?).map(|[finding, issues]| match &*finding {
        "Urgent, with no owner" => format!("Find an owner for the urgent {issues}."),
        "No priority" => format!("Give a priority to {issues}."),
        _ => format!("Close or revive {issues}: {}.", finding.to_lowercase()),
    }));
    let numbered: Vec<_> = steps.iter().zip(1..).map(|(step, place)| format!("{place}. {step}")).collect();
    Ok(if numbered.is_empty() { "No open issue is waiting for work.".into() } else { numbered.join("\n") })
}
