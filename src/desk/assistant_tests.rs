//! Whole conversations with the daily assistant and the chain, their servers in this process.

use serde_json::{Value, json};
use wiremock::matchers::path;
use wiremock::{Mock, ResponseTemplate};

use super::testing::{Bench, Scripted, accept, yes};
use super::{Desk, Sitting};
use crate::agent::Profile;
use crate::mcp::Era;
use crate::model::fake::{self, Fake};
use crate::trace::{Log, NodeKind, Purpose, Scene};
use crate::types::Answer;

const BOOKING: &str = "Schedule a one-hour meeting titled 'Project Review' tomorrow at 2 PM";
const PRIORITIZE: &str = "Prioritize work on my project";

async fn serve(bench: &Bench, route: &str, reply: ResponseTemplate) {
    Mock::given(path(route)).respond_with(reply).mount(&bench.server).await;
}

fn ok(body: Value) -> ResponseTemplate {
    ResponseTemplate::new(200).set_body_json(body)
}

/// Replies as long as real ones: a week's forecast, 10 search results and 40 headlines.
async fn serve_the_world(bench: &Bench) {
    let place = json!({"name": "Kathmandu", "latitude": 27.7, "longitude": 85.3, "country": "Nepal"});
    let daily = json!({
        "time": (10..17).map(|day| format!("2026-03-{day}")).collect::<Vec<_>>(),
        "weather_code": [0, 1, 2, 3, 63, 2, 0],
        "temperature_2m_max": vec![21.4; 7],
        "temperature_2m_min": vec![8.2; 7],
        "precipitation_probability_max": [0, 5, 10, 20, 85, null, 0],
    });
    serve(bench, "/v1/search", ok(json!({"results": [place]}))).await;
    serve(bench, "/v1/forecast", ok(json!({"daily": daily, "daily_units": {"temperature_2m_max": "°C"}}))).await;
    let title = "A laboratory says that its newest model reasons better, and its rivals are not convinced";
    let link = "https://news.example/technology/2026/03/10/laboratory-says-newest-model-reasons-better";
    let result = format!(
        "<div class=web-result><a class=result__a href={link}>{title}</a><p class=result__snippet>{}</p></div>",
        [title; 4].join(". ")
    );
    let item = format!("<item><title>{title}</title><link>{link}</link><source>The Example Post</source></item>");
    let page = |body: String| ResponseTemplate::new(200).set_body_string(body);
    serve(bench, "/html/", page(format!("<div id=links>{}</div>", result.repeat(10)))).await;
    serve(bench, "/rss", page(format!("<rss><channel>{}</channel></rss>", item.repeat(40)))).await;
}

/// Who asked each question, and who answered it.
fn questions(scene: &Scene) -> Vec<(&str, &str)> {
    let asked = scene.nodes.iter().filter_map(|node| match &node.kind {
        NodeKind::Form { answer: Some((_, by)), .. } => Some((&*node.actor, by.as_str())),
        _ => None,
    });
    asked.collect()
}

fn project(name: &str, count: usize) -> Answer {
    accept(json!({"project_name": name, "issue_count": count}))
}

#[tokio::test]
async fn the_built_in_editor_answers_from_the_services() {
    let bench = Bench::workshop().await;
    serve_the_world(&bench).await;
    let mut desk = bench.desk("assistant");
    let weather = desk.typed("What's the weather in Kathmandu this weekend? Should I pack an umbrella?").await;
    let said = "Weather in Kathmandu, Nepal:\n- Sat 2026-03-14: rain, high 21°C, low 8°C, 85% chance of precipitation\n\
        - Sun 2026-03-15: partly cloudy, high 21°C, low 8°C\n\nPack an umbrella: it may be wet on Sat (85%).";
    assert!(weather.last_words().starts_with(said), "{}", weather.last_words());
    assert_eq!(desk.typed("Search the web for AI news").await.last_words().matches("<https://").count(), 5);
    assert_eq!(desk.typed("What are today's top headlines?").await.last_words().matches("Example Post").count(), 8);
}

#[tokio::test]
async fn a_blocked_search_and_an_unread_calendar_never_pass_for_empty_ones() {
    let bench = Bench::with(&[], |mut config| {
        config.settings.calendar.subscriptions = vec!["gone.ics".into()];
        Sitting::daily(config)
    })
    .await;
    serve(&bench, "/html/", ResponseTemplate::new(202)).await;
    assert!(bench.run("assistant", "search for tides").await.last_words().contains("the search was blocked"));
    assert!(bench.run("assistant", "today's events").await.last_words().contains("but there may be some"));
}

#[tokio::test]
async fn a_change_is_confirmed_with_its_date_and_zone_and_a_refusal_changes_nothing() {
    let eve_of_summer_time = "2026-03-28T09:00[Europe/Paris]".parse().ok();
    let bench = Bench::with(&[], |config| Ok(Sitting::daily(config)?.at(eve_of_summer_time))).await;
    let person = Scripted::answering([Answer::Decline, yes(), Answer::Cancel, yes()]);
    let (mut desk, file) = (bench.desk_with("assistant", person.clone()), bench.home.path().join("calendar.ics"));
    let stored = || std::fs::read_to_string(&file).is_ok_and(|text| text.contains("DTSTART:20260329T120000Z"));
    for (typed, is_there) in
        [(BOOKING, false), (BOOKING, true), ("Cancel the review", true), ("Cancel the review", false)]
    {
        desk.typed(typed).await;
        assert_eq!(stored(), is_there, "{typed}");
    }
    for form in person.asked.lock().iter() {
        assert!(form.message.contains("\"Project Review\", Sun 29 Mar 2026 14:00-15:00 (Europe/Paris)"), "{form:?}");
    }
}

#[tokio::test]
async fn the_workshops_calendar_lasts_for_the_conversation_and_is_not_the_readers() {
    let bench = Bench::workshop().await;
    let own = "BEGIN:VCALENDAR\nBEGIN:VEVENT\nDTSTART:20260311T090000Z\nSUMMARY:Private\nEND:VEVENT\nEND:VCALENDAR\n";
    std::fs::write(bench.home.path().join("calendar.ics"), own).unwrap();
    let mut desk = bench.desk_with("assistant", Scripted::answering([yes()]));
    desk.typed(BOOKING).await;
    assert_eq!(
        desk.typed("What events do I have tomorrow?").await.last_words(),
        "1 event on Wed 11 Mar 2026 (UTC), in the workshop's scratch calendar\n- Wed 11 Mar 2026 14:00-15:00: Project Review"
    );
    assert!(bench.run("assistant", "tomorrow's events").await.last_words().starts_with("0 events"));
    assert_eq!(std::fs::read_to_string(bench.home.path().join("calendar.ics")).unwrap(), own);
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
    let answer = fake::Answer::text(&"Here is what I found for you today. ".repeat(8));
    let script =
        turns.iter().flat_map(|(_, tool, arguments)| [fake::Answer::calls(&[(tool, arguments)]), answer.clone()]);
    let (bench, groq) = (Bench::workshop().await, Fake::start(script).await);
    serve_the_world(&bench).await;
    bench.sitting.models.set(Purpose::Agent, groq.model("groq").await);

    let (mut desk, mut costs) = (bench.desk_with("assistant", Scripted::answering([yes()])), Vec::new());
    for (typed, tool, _) in turns {
        let scene = desk.typed(typed).await;
        assert!(!scene.results_of(tool)[0].starts_with("Error"), "{:?}", scene.results_of(tool));
        costs.push(scene.ledger.total_input() + scene.ledger.total_output() - costs.iter().sum::<u32>());
    }
    println!("tokens for each request: {costs:?}; peak context {}", desk.scene().ledger.peak().total());
    assert!(costs.iter().all(|cost| *cost < 4_000), "{costs:?}");
    assert!(groq.requests()[0].body.to_string().contains("Today is Tuesday 2026-03-10 (UTC)."));
}

#[tokio::test]
async fn in_both_eras_the_user_names_the_project_and_the_assistant_says_proceed() {
    for era in [Era::Handshake, Era::Stateless] {
        let (bench, person) = (Bench::workshop().await, Scripted::answering([project("sample", 20)]));
        let mut profile = Profile::load("chain").unwrap();
        profile.protocol = Some(era);
        let scene =
            Desk::new(bench.sitting.clone(), profile.into(), person.clone(), Log::default()).typed(PRIORITIZE).await;

        let fields: Vec<_> =
            person.asked.lock().iter().flat_map(|form| form.fields()).map(|field| field.name).collect();
        assert_eq!(fields, ["project_name", "issue_count"]);
        assert_eq!(questions(&scene), [("assistant", "user"), ("analyst", "assistant")]);
        let hops: Vec<_> =
            scene.nodes.iter().filter_map(|node| Some((&*node.actor, &*node.tool_use()?.tool))).collect();
        let first =
            [("agent", "chat"), ("assistant", "ask_user"), ("assistant", "analyze_issues"), ("analyst", "rank_issues")];
        assert_eq!(hops[..4], first);
        let progress = scene.nodes.iter().find_map(|node| node.tool_use()?.progress.clone());
        assert_eq!(progress, Some((Some(1.0), "Analysis done".into())));
        assert_eq!((scene.ledger.agent.calls, scene.ledger.review.calls, scene.ledger.unmetered), (2, 5, false));
        for line in
            ["20 issues: 14 open, 6 closed", "critical 2 (2 open)", "It has more", "1. #137 Edits", "Start on #137"]
        {
            assert!(scene.last_words().contains(line), "{line} is not in {}", scene.last_words());
        }
    }
}

#[tokio::test]
async fn a_declined_form_analyses_nothing_and_a_named_repository_needs_none() {
    let bench = Bench::workshop().await;
    let declined = bench.desk_with("chain", Scripted::answering([Answer::Decline])).typed(PRIORITIZE).await;
    assert_eq!(declined.last_words(), "The user chose no project, so nothing was analysed.");

    let pull = json!({"number": 3, "title": "A fix", "state": "open", "pull_request": {}});
    serve(&bench, "/repos/some/tool/issues", ok(json!([pull, {"number": 2, "title": "Slow", "state": "open"}]))).await;
    let named = bench.run("chain", "Triage 10 issues of some/tool.").await;
    assert_eq!(questions(&named), [("analyst", "assistant")]);
    assert!(named.last_words().contains("1 issue: 1 open, 0 closed"), "{}", named.last_words());
}

#[tokio::test]
async fn a_file_is_read_when_the_user_names_it_and_not_when_a_model_does() {
    let bench = Bench::workshop().await;
    let file = bench.home.path().join("my issues.json").display().to_string();
    std::fs::write(&file, r#"[{"number": 7, "title": "Private", "state": "OPEN"}]"#).unwrap();
    let typed = bench.desk_with("chain", Scripted::answering([project(&file, 5)])).typed(PRIORITIZE).await;
    assert!(typed.last_words().contains("1. #7 Private"), "{}", typed.last_words());

    let call = fake::Answer::calls(&[("analyze_issues", &json!({"project": file}).to_string())]);
    let model = Fake::start([call, fake::Answer::text("I could not.")]).await;
    bench.sitting.models.set(Purpose::Review, model.model("groq").await);
    let guessed = bench.run("chain", PRIORITIZE).await;
    assert!(guessed.results_of("analyze_issues")[0].starts_with("Error: only the user can name a file"));
}

#[tokio::test]
async fn a_server_that_cannot_be_a_process_is_named_with_its_line() {
    let bench = Bench::workshop().await;
    let file = bench.home.path().join("mine.toml");
    std::fs::write(&file, "system = 'x'\nservers = ['smart']\nprocesses = ['smart']").unwrap();
    let scene = bench.run(file.to_str().unwrap(), "hello").await;
    assert!(scene.last_words().contains("line 3: `processes` takes info"), "{}", scene.last_words());
}
