use copydesk_context::{Message, Request, Role, ToolSpec};
use copydesk_memory::Embedder;
use serde_json::{Value, json};

use super::TOOLS;
use crate::planner::next_message;

const TODAY: &str = "<resource>\nToday is Tuesday 2026-03-10 (UTC).\nHome city: Leeds\n</resource>";

fn request(text: &str, others: &[&str]) -> Request {
    let names = TOOLS.into_iter().chain(["get_current_time"]).chain(others.iter().copied());
    let tools = names.map(|name| ToolSpec { name: name.into(), description: String::new(), parameters: json!({}) });
    let messages = vec![Message::new(Role::Resource, TODAY), Message::new(Role::User, text)];
    Request { tools: tools.collect(), messages, ..Request::default() }
}

/// The first turn's calls as `[name, arguments]`, or else what is said.
fn first_message(request: &Request) -> Value {
    let reply = next_message(request, &Embedder::off());
    let calls = reply.calls.iter().map(|call| json!([call.name, call.arguments.parse::<Value>().unwrap()]));
    if reply.calls.is_empty() { reply.text.into() } else { calls.collect() }
}

#[track_caller]
fn assert_calls(tool: &str, cases: impl IntoIterator<Item = (&'static str, Value)>) {
    let made = cases.into_iter().map(|(text, arguments)| (text, first_message(&request(text, &[])), arguments));
    let wrong = made.filter(|(_, made, arguments)| *made != json!([[tool, arguments]]));
    let wrong: Vec<_> = wrong.map(|(text, made, _)| format!("{text} -> {made}")).collect();
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// What is said once the first call has this result.
fn answer(text: &str, result: &str) -> Value {
    let mut request = request(text, &[]);
    let turn = next_message(&request, &Embedder::off());
    let result = Message::result(&turn.calls[0], result);
    request.messages.extend([turn, result]);
    first_message(&request)
}

#[test]
fn a_question_about_the_weather_gives_its_city_and_days() {
    let cases = [
        ("What's the weather in Kathmandu this weekend? Should I pack an umbrella?", "Kathmandu", 7),
        ("I'm traveling to São Paulo on Friday. Do I need an umbrella?", "São Paulo", 7),
        ("will it rain in new york tomorrow", "new york", 2),
        ("5-day forecast for Paris, Texas, please", "Paris, Texas", 5),
        ("Tokyo weather today", "Tokyo", 1),
        ("What's the weather today in Portland, ME?", "Portland, ME", 1),
        ("How cold will it be in St. Louis over the next three days?", "St. Louis", 3),
        ("Should I bring an umbrella for my trip to Rio de Janeiro?", "Rio de Janeiro", 3),
        ("What will the weather be like in Hot Springs and should I pack a raincoat?", "Hot Springs", 3),
        ("What's the weather like tomorrow?", "Leeds", 2),
    ];
    assert_calls("get_forecast", cases.map(|(text, city, days)| (text, json!({"city": city, "days": days}))));
    let cases = [("Any weather alerts in New Mexico?", "New Mexico"), ("are there flood warnings for Salem, OR", "OR")];
    assert_calls("get_alerts", cases.map(|(text, state)| (text, json!({"state": state}))));
}

#[test]
fn the_weekend_is_counted_from_the_forecasts_own_dates() {
    let forecast = "Weather in Lima\nNow: 20°C\nFri 2026-12-25: heavy rain\nSat 2026-12-26: clear, 5% chance of \
        precipitation\nSun 2026-12-27: overcast, 60% chance of precipitation\nMon 2026-12-28: no data\nCredit";
    let said = |when| answer(&format!("Do I need an umbrella in Lima {when}?"), forecast).to_string();
    let weekend = said("this weekend");
    assert!(weekend.contains("it may be wet on Sun (60%).") && !weekend.contains("Fri") && !weekend.contains("Now"));
    assert!(said("on Saturday").contains("should not need an umbrella"));
    assert!(said("on Monday").contains("can't say"));
    assert!(said("on 20 January").contains("runs only from Fri 25 Dec to Mon 28 Dec"));
}

#[test]
fn searches_and_headlines_keep_their_subject() {
    let cases = [
        ("Search the web for the latest AI news", "the latest AI news"),
        ("Can you look up weather balloons online?", "weather balloons"),
        ("Do a web search for Rust 1.95", "Rust 1.95"),
    ];
    assert_calls("search_web", cases.map(|(text, query)| (text, json!({"query": query}))));
    let cases = [
        ("What are today's top headlines?", json!({})),
        ("Show me the latest science news", json!({"topic": "science"})),
        ("any news about the weather satellite?", json!({"topic": "weather satellite"})),
    ];
    assert_calls("get_news", cases);
}

#[test]
fn days_are_read_as_people_say_them() {
    let cases = [
        ("What events do I have tomorrow?", "03-11", "03-11"),
        ("Show tomorrow's events", "03-11", "03-11"),
        ("what's on my calendar next week", "03-16", "03-22"),
        ("Am I free this weekend?", "03-14", "03-15"),
        ("my agenda for next Tuesday", "03-17", "03-17"),
        ("meetings on Friday next week", "03-20", "03-20"),
        ("What do I have on April 2nd?", "04-02", "04-02"),
        ("events from Thursday to Saturday", "03-12", "03-14"),
        ("What are my plans on Friday?", "03-13", "03-13"),
        ("my events in two weeks", "03-24", "03-24"),
        ("my agenda for the next few days", "03-10", "03-12"),
        ("What do I have this month?", "03-10", "03-31"),
        ("Show next month's events", "04-01", "04-30"),
        ("What's on the day after tomorrow?", "03-12", "03-12"),
    ];
    let range = |from, to| json!({"from": format!("2026-{from}"), "to": format!("2026-{to}")});
    assert_calls("list_events", cases.map(|(text, from, to)| (text, range(from, to))));
}

#[test]
fn a_new_event_gives_its_title_start_and_length() {
    let cases = [
        ("Schedule a one-hour meeting titled 'Project Review' tomorrow at 2 PM", "Project Review", "03-11T14:00", 60),
        ("Create a 1 hour meeting tomorrow at 2pm called Budget and plans.", "Budget and plans", "03-11T14:00", 60),
        (
            "Please book \"Weather at 9. What next?\" on Friday 9:30am for 45 min",
            "Weather at 9. What next?",
            "03-13T09:30",
            45,
        ),
        ("add lunch with Sam on 14 March at noon for an hour and a half", "Lunch with Sam", "03-14T12:00", 90),
        ("Put the dentist on my calendar Thursday from 11 to 1 pm", "Dentist", "03-12T11:00", 120),
        ("block 2-3:30pm on March 20 for writing", "Writing", "03-20T14:00", 90),
        ("Set up a half-hour call tonight at 8", "Call", "03-10T20:00", 30),
        ("schedule Dan's stand-up 2026-04-01 09:15 for 15 minutes", "Dan's stand-up", "04-01T09:15", 15),
        ("Add an all-day offsite next Monday", "Offsite", "03-16", 1440),
    ];
    let event =
        |title, start, minutes| json!({"title": title, "start": format!("2026-{start}"), "duration_minutes": minutes});
    assert_calls("add_event", cases.map(|(text, title, start, minutes)| (text, event(title, start, minutes))));
    let whole = json!({"title": "Review", "start": "2026-03-11T15:00", "location": "Room 4", "reminder_minutes": 10});
    assert_calls("add_event", [("Schedule Review in Room 4 tomorrow at 3 and remind me 10 minutes before", whole)]);
}

#[test]
fn what_rules_cannot_read_is_refused_with_a_reason() {
    let cases = [
        ("Schedule yoga every Monday at 7am", "repeats"),
        ("Book a call tomorrow at 2 PM EST", "time zones"),
        ("Add a review on 3/4 at 2pm", "two ways"),
        ("Add a review on 30 February at 2pm", "no such day"),
        ("Add a review tomorrow at 25:00", "no such time"),
        ("Schedule a review tomorrow", "a day and a time"),
        ("Move my review to Friday", "can't change"),
        ("What time is it in Tokyo?", "here and now"),
        ("Write a poem", "connect a real model"),
    ];
    for (text, reason) in cases {
        let said = first_message(&request(text, &[]));
        assert!(said.as_str().is_some_and(|said| said.contains(reason)), "{text} -> {said}");
    }
}

#[test]
fn only_an_event_that_alone_fits_is_deleted() {
    let listing =
        "2 events\n- Wed 11 Mar 2026 09:00-10:00: Design review [a]\n- Wed 11 Mar 2026 14:00-15:00: Code review [b]";
    assert_eq!(answer("Cancel my 2pm meeting tomorrow", listing), json!([["delete_event", {"event_id": "b"}]]));
    assert_eq!(answer("delete the design review", listing), json!([["delete_event", {"event_id": "a"}]]));
    assert!(answer("Cancel the review", listing).to_string().contains("Several events fit"));
    assert!(answer("Cancel lunch", listing).to_string().contains("No event fits"));
}

#[test]
fn several_requests_share_one_turn() {
    let made = first_message(&request("What time is it, and what's on my calendar today? Any news?", &[]));
    let today = json!({"from": "2026-03-10", "to": "2026-03-10"});
    assert_eq!(made, json!([["get_current_time", {}], ["list_events", today], ["get_news", {}]]));
}

#[test]
fn a_request_that_is_refused_stops_no_other_and_each_is_answered_in_its_place() {
    let said = answer("Book a call on 30 February at 2pm. What time is it? Which tools do you use?", "It is noon.");
    let parts: Vec<_> = said.as_str().unwrap().split("\n\n").collect();
    assert_eq!(parts[..2], ["There is no such day as 30 February.", "It is noon."]);
    assert!(parts[2].starts_with("I am offered 8 tools"), "{said}");
}

#[test]
fn a_request_about_interests_needs_their_tool_and_is_taken_for_nothing_else() {
    for (text, tool) in [("What are my interests?", "read_interests"), ("Add rowing to my interests", "add_interests")]
    {
        let refusal = "I can't do that with this session's tools.";
        assert_eq!(first_message(&request(text, &[])), refusal);
        assert_eq!(first_message(&request(text, &[tool]))[0][0], tool);
    }
}

#[test]
fn beside_a_newspapers_tools_the_newspaper_keeps_its_requests() {
    let tool = |text| {
        let paper =
            ["discover_stories", "create_newspaper", "add_content_cluster", "publish_newspaper", "search_context"];
        first_message(&request(text, &paper))[0][0].clone()
    };
    let texts = ["Give me today's news", "search for tides", "search the web for tides", "weather in Oslo"];
    assert_eq!(texts.map(tool), ["discover_stories", "search_context", "search_web", "get_forecast"]);
}
