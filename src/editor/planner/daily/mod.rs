//! The daily assistant's plain requests. All that a message asks for goes out in one turn, whichever servers
//! own the tools, and each result is then put into words.

mod diary;
mod phrase;
mod sky;
#[cfg(test)]
mod tests;
mod when;
mod wish;

use jiff::civil::Date;
use serde_json::json;

use super::intent::{Intent, find};
use super::script::{Ask, Done, Move, Script, Step};
use crate::types::Role;
use diary::Unwanted;
use phrase::Phrase;
use when::Reading;
use wish::Wish;

/// The tools that call for this route, and what each lets the reader say.
const EXAMPLES: [(&str, &str); 7] = [
    ("get_forecast", "What's the weather in Kathmandu this weekend? Should I pack an umbrella?"),
    ("get_alerts", "Any weather alerts in Texas?"),
    ("search_web", "Search the web for AI news"),
    ("get_news", "What are today's top headlines?"),
    ("list_events", "What's on my calendar tomorrow?"),
    ("add_event", "Schedule a one-hour meeting called Review tomorrow at 2 PM"),
    ("delete_event", "Cancel Review tomorrow"),
];

/// `None` leaves the message to the other routes. Beside a newspaper's tools, they keep all that they understand.
pub fn route(script: &mut Script, intent: &Intent) -> Option<Step<String>> {
    if !EXAMPLES.iter().any(|(tool, _)| script.offers(tool)) {
        return None;
    }
    let newspaper = ["add_content_cluster", "add_article_to_newspaper"].iter().any(|tool| script.offers(tool));
    let theirs = match intent {
        Intent::Summarise | Intent::AddInterests(_) | Intent::RemoveInterests(_) => true,
        Intent::Search(_) => newspaper && find(r"\b(web|internet|online)\b", script.task).is_none(),
        Intent::Other | Intent::Time => false,
        _ => newspaper,
    };
    let wishes = Wish::all_in(script.task);
    match wishes.is_empty() {
        _ if theirs => None,
        true => (!newspaper).then(|| Ok(what_i_can_do(script))),
        false => Some(grant(script, &wishes)),
    }
}

fn grant(script: &mut Script, wishes: &[(Wish, Phrase)]) -> Step<String> {
    let needs_date = wishes.iter().any(|(wish, _)| matches!(wish, Wish::Agenda | Wish::Add | Wish::Delete));
    let today = match told(script, r"^Today is \w+ (\d+-\d+-\d+)").and_then(|date| date.parse().ok()) {
        Some(today) => today,
        None if needs_date => ask_the_date(script)?,
        // A forecast brings its own dates.
        None => Date::ZERO,
    };
    let asks: Vec<_> = wishes.iter().map(|(wish, phrase)| ask_for(*wish, phrase, today, script)).collect();
    let calls: Vec<Ask> = asks.iter().flatten().cloned().collect();
    let mut results = if calls.is_empty() { Vec::new() } else { script.turn(|| calls)? }.into_iter();

    let mut answers = Vec::new();
    for ((wish, phrase), ask) in wishes.iter().zip(asks) {
        let result = ask.and_then(|_| outcome(results.next()));
        let answer = match (wish, result) {
            (Wish::Forecast, Ok(forecast)) => sky::answer(phrase, forecast),
            (Wish::Delete, Ok(listing)) => match Unwanted::of(phrase, today).and_then(|event| event.id_in(listing)) {
                Ok(id) => outcome(Some(script.call("delete_event", json!({"event_id": id}))?)).map(String::from),
                unclear => unclear,
            },
            (Wish::Agenda | Wish::Add, result) => result.map(diary::without_ids),
            (_, result) => result.map(String::from),
        };
        answers.push(answer.unwrap_or_else(|why| why));
    }
    Ok(super::script::statement(answers.join("\n\n")))
}

fn ask_for(wish: Wish, phrase: &Phrase, today: Date, script: &Script) -> Reading<Ask> {
    let ask = match wish {
        Wish::Forecast => {
            let city = sky::place(phrase).or_else(|| told(script, r"^Home city: (.+)"));
            let city = city.ok_or("Name a city, as in \"the weather in Oslo\", or set `city` in config.toml.")?;
            ("get_forecast", json!({"city": city, "days": sky::days_wanted(phrase, today)?}))
        }
        Wish::Alerts => {
            let place = sky::place(phrase).ok_or("Name a US state, as in \"weather alerts in Texas\".")?;
            ("get_alerts", json!({"state": place.rsplit(',').next().map(str::trim)}))
        }
        Wish::Search => ("search_web", json!({"query": query(phrase)?})),
        Wish::News => ("get_news", json!({"topic": topic(phrase)})),
        Wish::Time if phrase.says(r"\b(?:in|until|was|will)\b") => {
            return Err("I can only tell the time here and now.".into());
        }
        Wish::Time => ("get_current_time", json!({})),
        Wish::Agenda => ("list_events", diary::agenda(phrase, today)?),
        Wish::Add => ("add_event", diary::booking(phrase, today)?),
        Wish::Delete => ("list_events", Unwanted::of(phrase, today)?.range),
        Wish::Change => return Err("I can't change an event. Cancel it, and schedule it anew.".into()),
    };
    if script.offers(ask.0) {
        Ok(ask)
    } else {
        Err(format!("I need the tool `{}` for that, and it isn't on offer.", ask.0))
    }
}

fn outcome<'a>(done: Option<Done<'a>>) -> Reading<&'a str> {
    let done = done.ok_or("I can't pick this up halfway. Please ask for it afresh.")?;
    done.result.map_err(|error| format!("`{}` failed: {error}", done.tool))
}

/// A fact from the latest resource that gives it.
fn told(script: &Script, pattern: &str) -> Option<String> {
    let resources = script.request.messages.iter().rev().filter(|message| message.role == Role::Resource);
    resources.filter_map(|resource| find(&format!("(?m){pattern}"), &resource.text)).next()
}

fn ask_the_date(script: &mut Script) -> Step<Date> {
    let now = script.call("get_current_time", json!({}))?.needed()?;
    let date = find(r"(\d{4}-\d\d-\d\d)", now).and_then(|date| date.parse().ok());
    date.ok_or_else(|| Move::Say("`get_current_time` gave me no date to count from.".into()))
}

fn query(phrase: &Phrase) -> Reading<String> {
    let mut phrase = phrase.clone();
    phrase.cut(r"^(?:(?:do |run )?an? )?(?:web |internet |online )?(?:search|google|look up|find)\b(?: (?:on )?(?:the )?(?:web|internet|online)\b)?");
    phrase.cut(r"\b(?:on the (?:web|internet)|online)\W*$");
    Some(phrase.rest("for about on please")).filter(|query| !query.is_empty()).ok_or("Say what to search for.".into())
}

fn topic(phrase: &Phrase) -> Option<String> {
    const FILLER: &str = "what what's whats are is the me my show give get tell read list any some top latest recent main \
        big biggest breaking current today today's todays this morning morning's in of for about on regarding there \
        please right now happening new day check see";
    let mut phrase = phrase.clone();
    phrase.replace(r"\b(?:news|headlines?|stories)\b", phrase::GAP);
    Some(phrase.rest(FILLER)).filter(|topic| !topic.is_empty())
}

fn what_i_can_do(script: &Script) -> String {
    let examples: Vec<_> =
        EXAMPLES.iter().filter(|(tool, _)| script.offers(tool)).map(|(_, example)| format!("- {example}")).collect();
    format!(
        "I am the built-in editor: rules, not a language model, so I can't answer that. I understand requests like these:\n\
         {}\n\nFor anything else, connect a real model with `/model`.",
        examples.join("\n")
    )
}
