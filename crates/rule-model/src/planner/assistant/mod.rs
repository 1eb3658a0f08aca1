//! Handles the assistant session's requests: weather, search, news and the calendar. Each is a small workflow, and
//! those of one message share their turns, whichever servers own the tools.

mod calendar;
mod datetime;
#[cfg(test)]
mod tests;
mod weather;

use copydesk_context::Role;
use jiff::civil::Date;
use serde_json::json;

use super::router::{Clause, Intent};
use super::slots::{GAP, Phrase, find};
use super::transcript::{Step, Transcript, say};

/// The tools that make an agent an assistant.
pub const TOOLS: [&str; 7] =
    ["get_forecast", "get_alerts", "search_web", "get_news", "list_events", "add_event", "delete_event"];

/// The clauses, with each that only adds a detail joined to its request: "Should I pack an umbrella?" after a question
/// about the weather, a reminder after an event, or words that nothing else claims.
pub fn joined(clauses: Vec<Clause>) -> Vec<Clause> {
    let mut requests = Vec::<Clause>::new();
    for mut clause in clauses {
        let phrase = Phrase::new(&clause.text);
        let continues = |last: Intent| match (last, clause.intent) {
            (_, Intent::Unknown) => true,
            (Intent::Forecast, Intent::Forecast) => !phrase.matches(r"\b(?:weather|forecast) (?:in|for)\b"),
            (Intent::AddEvent, _) => phrase.matches(r"^(?:remind me \S+ (?:min|hour|day)|(?:set|add) an? .*reminder)"),
            _ => false,
        };
        match requests.iter_mut().rfind(|request| request.intent.is_errand()) {
            Some(last) if continues(last.intent) => last.text += &format!(" {GAP} {}", clause.text),
            // In "I fly to Lima on Friday. Will it rain?", what comes first says where and when.
            None if clause.intent == Intent::Forecast => {
                clause.text.insert_str(0, &requests.drain(..).map(|opening| opening.text + ". ").collect::<String>());
                requests.push(clause);
            }
            _ => requests.push(clause),
        }
    }
    requests
}

pub fn answer(transcript: &Transcript, clause: &Clause) -> Step<String> {
    let phrase = Phrase::new(&clause.text);
    let read = |tool, arguments| transcript.read(tool, arguments).map(String::from);
    let stated = from_resources(transcript, r"^Today is \w+ (\d+-\d+-\d+)").and_then(|date| date.parse().ok());
    let today = || stated.map_or_else(|| ask_the_date(transcript), Ok);
    match clause.intent {
        Intent::Forecast => {
            let city = weather::place(&phrase).or_else(|| from_resources(transcript, r"^Home city: (.+)"));
            let city = city.ok_or("Name a city, as in \"the weather in Oslo\", or set `city` in config.toml.")?;
            // A forecast brings its own dates, so today's is not asked for.
            let days = weather::days_wanted(&phrase, stated.unwrap_or(Date::ZERO))?;
            Ok(weather::answer(&phrase, &read("get_forecast", json!({"city": city, "days": days}))?)?)
        }
        Intent::Alerts => {
            let place = weather::place(&phrase).ok_or("Name a US state, as in \"weather alerts in Texas\".")?;
            read("get_alerts", json!({"state": place.rsplit(',').next().map(str::trim)}))
        }
        Intent::WebSearch => read("search_web", json!({"query": query(phrase).ok_or("Say what to search for.")?})),
        Intent::Headlines => read("get_news", json!({"topic": topic(phrase)})),
        Intent::Time if phrase.matches(r"\b(?:in|until|was|will)\b") => say("I can only tell the time here and now."),
        Intent::Time => read("get_current_time", json!({})),
        Intent::Agenda => calendar::agenda(transcript, phrase, today()?),
        Intent::AddEvent => calendar::add(transcript, phrase, today()?),
        Intent::DeleteEvent => calendar::delete(transcript, phrase, today()?),
        _ => say("I can't change an event. Cancel it, and schedule it anew."),
    }
}

/// A fact from the latest resource that gives it.
fn from_resources(transcript: &Transcript, pattern: &str) -> Option<String> {
    let resources = transcript.request.messages.iter().rev().filter(|message| message.role == Role::Resource);
    resources.filter_map(|resource| find(&format!("(?m){pattern}"), &resource.text)).next()
}

fn ask_the_date(transcript: &Transcript) -> Step<Date> {
    let now = transcript.read("get_current_time", json!({}))?;
    let date = find(r"(\d{4}-\d\d-\d\d)", now).and_then(|date| date.parse().ok());
    Ok(date.ok_or("I was given no date to count from.")?)
}

fn query(mut phrase: Phrase) -> Option<String> {
    phrase.cut(r"^(?:(?:do |run )?an? )?(?:web |internet |online )?(?:search|google|look up|find)\b(?: (?:on )?(?:the )?(?:web|internet|online)\b)?");
    phrase.cut(r"\b(?:on the (?:web|internet)|online)\W*$");
    Some(phrase.rest("for about on please")).filter(|query| !query.is_empty())
}

fn topic(mut phrase: Phrase) -> Option<String> {
    const FILLER: &str = "what what's whats are is the me my show give get tell read list any some top latest recent main \
        big biggest breaking current today today's todays this morning morning's in of for about on regarding there \
        please right now happening new day check see";
    phrase.replace(r"\b(?:news|headlines?|stories)\b", GAP);
    Some(phrase.rest(FILLER)).filter(|topic| !topic.is_empty())
}
