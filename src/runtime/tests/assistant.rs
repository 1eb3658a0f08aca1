//! Whole conversations with the daily assistant and the chain, their servers in this process.

use crate::runtime::harness::TraceQueries;
use crate::runtime::harness::connect_to;
use copydesk_context::{Caller, ElicitationResult, Log, NodeKind, TraceState};
use copydesk_mcp::ProtocolRevision;
use copydesk_session::SessionConfig;
use copydesk_test_support::provider;
use copydesk_test_support::provider::FakeProvider;
use serde_json::{Value, json};
use wiremock::matchers::path;
use wiremock::{Mock, ResponseTemplate};

use crate::runtime::harness::{Harness, ScriptedElicitor, accept, yes};
use crate::runtime::session::Session;
use crate::runtime::shared::Runtime;
use crate::shipped::SHIPPED;

const BOOKING: &str = "Schedule a one-hour meeting titled 'Project Review' tomorrow at 2 PM";
const PRIORITIZE: &str = "Prioritize work on my project";

async fn serve(harness: &Harness, route: &str, reply: ResponseTemplate) {
    Mock::given(path(route)).respond_with(reply).mount(&harness.server).await;
}

fn ok(body: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

/// Replies as long as real ones: a week's forecast, 10 search results and 40 headlines.
async fn serve_services(harness: &Harness) {
    let place = json!({"name": "Kathmandu", "latitude": 27.7, "longitude": 85.3, "country": "Nepal"});
    let daily = json!({
        "time": (10..17).map(|day| format!("2026-03-{day}")).collect::<Vec<_>>(),
        "weather_code": [0, 1, 2, 3, 63, 2, 0],
        "temperature_2m_max": vec![21.4; 7],
        "temperature_2m_min": vec![8.2; 7],
        "precipitation_probability_max": [0, 5, 10, 20, 85, null, 0],
    });
    serve(harness, "/v1/search", ok(json!({"results": [place]}))).await;
    serve(harness, "/v1/forecast", ok(json!({"daily": daily, "daily_units": {"temperature_2m_max": "°C"}}))).await;
    let title = "A laboratory says that its newest model reasons better, and its rivals are not convinced";
    let link = "https://news.example/technology/2026/03/10/laboratory-says-newest-model-reasons-better";
    let result = format!(
        "<div class=web-result><a class=result__a href={link}>{title}</a><p class=result__snippet>{}</p></div>",
        [title; 4].join(". ")
    );
    let item = format!("<item><title>{title}</title><link>{link}</link><source>The Example Post</source></item>");
    let page = |body: String| ResponseTemplate::new(200).set_body_string(body);
    serve(harness, "/html/", page(format!("<div id=links>{}</div>", result.repeat(10)))).await;
    serve(harness, "/rss", page(format!("<rss><channel>{}</channel></rss>", item.repeat(40)))).await;
}

/// Who asked each question, and who answered it.
fn questions(trace: &TraceState) -> Vec<(&str, &str)> {
    let asked = trace.nodes.iter().filter_map(|node| match &node.kind {
        NodeKind::Elicitation { answer: Some((_, by)), .. } => Some((&*node.actor, by.as_str())),
        _ => None,
    });
    asked.collect()
}

fn project(name: &str, count: usize) -> ElicitationResult {
    accept(json!({"project_name": name, "issue_count": count}))
}

#[tokio::test]
async fn the_built_in_editor_answers_from_the_services() {
    let harness = Harness::workshop().await;
    serve_services(&harness).await;
    let mut session = harness.session("assistant");
    let weather = session.typed("What's the weather in Kathmandu this weekend? Should I pack an umbrella?").await;
    let said = "Weather in Kathmandu, Nepal:\n- Sat 2026-03-14: rain, high 21°C, low 8°C, 85% chance of precipitation\n\
        - Sun 2026-03-15: partly cloudy, high 21°C, low 8°C\n\nPack an umbrella: it may be wet on Sat (85%).";
    assert!(weather.last_message().starts_with(said), "{}", weather.last_message());
    assert_eq!(session.typed("Search the web for AI news").await.last_message().matches("<https://").count(), 5);
    assert_eq!(
        session.typed("What are today's top headlines?").await.last_message().matches("Example Post").count(),
        8
    );
}

#[tokio::test]
async fn a_blocked_search_and_an_unread_calendar_never_pass_for_empty_ones() {
    let harness = Harness::with(&[], |mut config| {
        config.settings.calendar.subscriptions = vec!["gone.ics".into()];
        Runtime::daily(config)
    })
    .await;
    serve(&harness, "/html/", ResponseTemplate::new(202)).await;
    assert!(harness.run("assistant", "search for tides").await.last_message().contains("the search was blocked"));
    assert!(harness.run("assistant", "today's events").await.last_message().contains("but there may be some"));
}

#[tokio::test]
async fn a_change_is_confirmed_with_its_date_and_zone_and_a_refusal_changes_nothing() {
    let eve_of_summer_time = "2026-03-28T09:00[Europe/Paris]".parse().ok();
    let harness = Harness::with(&[], |config| Ok(Runtime::daily(config)?.at(eve_of_summer_time))).await;
    let elicitor = ScriptedElicitor::answering([ElicitationResult::Decline, yes(), ElicitationResult::Cancel, yes()]);
    let mut session = harness.session_with("assistant", elicitor.clone());
    let file = harness.home.path().join("calendar.ics");
    let stored = || std::fs::read_to_string(&file).is_ok_and(|text| text.contains("DTSTART:20260329T120000Z"));
    for (typed, is_there) in
        [(BOOKING, false), (BOOKING, true), ("Cancel the review", true), ("Cancel the review", false)]
    {
        session.typed(typed).await;
        assert_eq!(stored(), is_there, "{typed}");
    }
    for form in elicitor.asked.lock().iter() {
        assert!(form.message.contains("\"Project Review\", Sun 29 Mar 2026 14:00-15:00 (Europe/Paris)"), "{form:?}");
    }
}

#[tokio::test]
async fn the_workshops_calendar_lasts_for_the_conversation_and_is_not_the_readers() {
    let harness = Harness::workshop().await;
    let own = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20260311T090000Z\nSUMMARY:Private\nEND:VEVENT\nEND:VCALENDAR\n";
    std::fs::write(harness.home.path().join("calendar.ics"), own).unwrap();
    let mut session = harness.session_with("assistant", ScriptedElicitor::answering([yes()]));
    session.typed(BOOKING).await;
    assert_eq!(
        session.typed("What events do I have tomorrow?").await.last_message(),
        "1 event on Wed 11 Mar 2026 (UTC), in the workshop's scratch calendar\n- Wed 11 Mar 2026 14:00-15:00: Project Review"
    );
    assert!(harness.run("assistant", "tomorrow's events").await.last_message().starts_with("0 events"));
    assert_eq!(std::fs::read_to_string(harness.home.path().join("calendar.ics")).unwrap(), own);
}

#[tokio::test]
async fn a_forecast_is_for_the_dates_that_are_named() {
    let ask = |dates| {
        provider::FakeReply::calls(&[("get_forecast", &json!({"city": "Kathmandu", "dates": dates}).to_string())])
    };
    let script =
        [ask(["2026-03-15", "2026-03-14"]), ask(["2026-03-14", "2026-03-17"]), provider::FakeReply::text("Done.")];
    let (harness, groq) = (Harness::workshop().await, FakeProvider::start(script).await);
    serve_services(&harness).await;
    harness.runtime.models.set(Caller::Agent, connect_to(&groq, "groq").await);
    let trace = harness.run("assistant", "Weather this weekend?").await;
    let results: Vec<_> =
        trace.nodes.iter().filter_map(|node| Some(node.tool_use()?.result.as_ref()?.text())).collect();
    let days: Vec<_> = results[0].lines().filter_map(|line| Some(line.split_once(": ")?.0)).collect();
    assert_eq!(days, ["Sat 2026-03-14", "Sun 2026-03-15"]);
    assert!(results[1].contains("there is no forecast for 2026-03-17"), "{}", results[1]);
}

#[tokio::test]
async fn each_request_on_a_model_uses_under_half_of_groqs_minute() {
    let turns = [
        ("Weather in Kathmandu this weekend?", "get_forecast", r#"{"city":"Kathmandu","days":7}"#),
        ("Search the web for AI news", "search_web", r#"{"query":"AI news"}"#),
        ("What are today's top headlines?", "get_news", "{}"),
        (BOOKING, "add_event", r#"{"title":"Project Review","start":"2026-03-11T14:00","duration_minutes":60}"#),
        ("What events do I have tomorrow?", "list_events", r#"{"from":"2026-03-11"}"#),
    ];
    let answer = provider::FakeReply::text(&"Here is what I found for you today. ".repeat(8));
    let script = turns
        .iter()
        .flat_map(|(_, tool, arguments)| [provider::FakeReply::calls(&[(tool, arguments)]), answer.clone()]);
    let harness = Harness::workshop().await;
    let groq = FakeProvider::start(script).await;
    serve_services(&harness).await;
    harness.runtime.models.set(Caller::Agent, connect_to(&groq, "groq").await);

    let mut session = harness.session_with("assistant", ScriptedElicitor::answering([yes()]));
    let mut costs = Vec::new();
    for (typed, tool, _) in turns {
        let trace = session.typed(typed).await;
        assert!(!trace.results_of(tool)[0].starts_with("Error"), "{:?}", trace.results_of(tool));
        costs.push(trace.totals.total_input() + trace.totals.total_output() - costs.iter().sum::<u32>());
    }
    println!("tokens for each request: {costs:?}; peak context {}", session.trace().totals.peak().total());
    assert!(costs.iter().all(|cost| *cost < 4_000), "{costs:?}");
    assert!(groq.requests()[0].body.to_string().contains("Today is Tuesday 2026-03-10 (UTC)."));
}

#[tokio::test]
async fn in_both_protocol_revisions_the_user_names_the_project_and_the_assistant_says_proceed() {
    for revision in [ProtocolRevision::Handshake, ProtocolRevision::Stateless] {
        let harness = Harness::workshop().await;
        let elicitor = ScriptedElicitor::answering([project("sample", 20)]);
        let mut session_config = SessionConfig::load("chain", SHIPPED).unwrap();
        session_config.protocol = Some(revision);
        let trace = Session::new(harness.runtime.clone(), session_config.into(), elicitor.clone(), Log::default())
            .typed(PRIORITIZE)
            .await;

        let fields: Vec<_> =
            elicitor.asked.lock().iter().flat_map(|form| form.fields()).map(|field| field.name).collect();
        assert_eq!(fields, ["project_name", "issue_count"]);
        assert_eq!(questions(&trace), [("assistant", "user"), ("analyst", "assistant")]);
        let hops: Vec<_> =
            trace.nodes.iter().filter_map(|node| Some((&*node.actor, &*node.tool_use()?.tool))).collect();
        let first =
            [("agent", "chat"), ("assistant", "ask_user"), ("assistant", "analyze_issues"), ("analyst", "rank_issues")];
        assert_eq!(hops[..4], first);
        let progress = trace.nodes.iter().find_map(|node| node.tool_use()?.progress.clone());
        assert_eq!(progress, Some((Some(1.0), "Analysis done".into())));
        assert_eq!((trace.totals.agent.calls, trace.totals.review.calls, trace.totals.unmetered), (2, 5, false));
        for line in
            ["20 issues: 14 open, 6 closed", "critical 2 (2 open)", "It has more", "1. #137 Edits", "Start on #137"]
        {
            assert!(trace.last_message().contains(line), "{line} is not in {}", trace.last_message());
        }
    }
}

#[tokio::test]
async fn a_declined_form_analyses_nothing_and_a_named_repository_needs_none() {
    let harness = Harness::workshop().await;
    let declined = harness
        .session_with("chain", ScriptedElicitor::answering([ElicitationResult::Decline]))
        .typed(PRIORITIZE)
        .await;
    assert_eq!(declined.last_message(), "The user chose no project, so nothing was analysed.");

    let pull = json!({"number": 3, "title": "A fix", "state": "open", "pull_request": {}});
    serve(&harness, "/repos/some/tool/issues", ok(json!([pull, {"number": 2, "title": "Slow", "state": "open"}])))
        .await;
    let named = harness.run("chain", "Triage 10 issues of some/tool.").await;
    assert_eq!(questions(&named), [("analyst", "assistant")]);
    assert!(named.last_message().contains("1 issue: 1 open, 0 closed"), "{}", named.last_message());
}

#[tokio::test]
async fn a_file_is_read_when_the_user_names_it_and_not_when_a_model_does() {
    let harness = Harness::workshop().await;
    let file = harness.home.path().join("my issues.json").display().to_string();
    std::fs::write(&file, r#"[{"number": 7, "title": "Private", "state": "OPEN"}]"#).unwrap();
    let typed = harness.session_with("chain", ScriptedElicitor::answering([project(&file, 5)])).typed(PRIORITIZE).await;
    assert!(typed.last_message().contains("1. #7 Private"), "{}", typed.last_message());

    let call = provider::FakeReply::calls(&[("analyze_issues", &json!({"project": file}).to_string())]);
    let model = FakeProvider::start([call, provider::FakeReply::text("I could not.")]).await;
    harness.runtime.models.set(Caller::SubAgent, connect_to(&model, "groq").await);
    let guessed = harness.run("chain", PRIORITIZE).await;
    assert!(guessed.results_of("analyze_issues")[0].starts_with("Error: only the user can name a file"));
}

#[tokio::test]
async fn a_server_that_cannot_be_a_process_is_named_with_its_line() {
    let harness = Harness::workshop().await;
    let file = harness.home.path().join("mine.toml");
    std::fs::write(&file, "system = 'x'\nservers = ['smart']\nprocesses = ['smart']").unwrap();
    let trace = harness.run(file.to_str().unwrap(), "hello").await;
    assert!(trace.last_message().contains("line 3: `processes` takes info"), "{}", trace.last_message());
}
