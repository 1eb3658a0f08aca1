//! The reader's habits, from `/prefer` to the next paper.

use copydesk_paper::Edition;
use copydesk_session::SessionConfig;
use serde_json::json;
use wiremock::matchers::path;
use wiremock::{Mock, ResponseTemplate};

use crate::daily::BriefOptions;
use crate::daily::fixture::DailyFixture;
use crate::runtime::harness::TraceQueries;
use crate::shipped::SHIPPED;

async fn paper(fixture: &DailyFixture, session: &str, habits: &[&str]) -> Edition {
    for habit in habits {
        fixture.harness.run("2", &format!("/prefer {habit}")).await;
    }
    let session_config = SessionConfig::load(session, SHIPPED).unwrap().into();
    fixture.on(0, 7).scheduled_run(BriefOptions { session_config, again: true, email: false }).await.unwrap().edition
}

fn holds(paper: &Edition, words: &str) -> bool {
    paper.articles().any(|article| article.title.contains(words))
}

fn notes(paper: &Edition) -> &str {
    &paper.elements[0].text
}

#[tokio::test]
async fn a_mute_and_a_wish_bind_under_every_session_and_an_unmet_wish_is_a_note() {
    for session in ["1", "2", "3", "lean"] {
        let usual = paper(&DailyFixture::start(&[]).await, session, &[]).await;
        assert!(holds(&usual, "Postal") && !holds(&usual, "Harbour"), "{session}");
        let habits = ["Mute postal trains", "More harbour cranes", "Always include something about yodelling"];
        let wished = paper(&DailyFixture::start(&[]).await, session, &habits).await;
        assert!(!holds(&wished, "Postal") && holds(&wished, "Harbour") && wished.articles().count() == 2, "{session}");
        assert!(notes(&wished).contains("“Mute postal trains” left out 1 story."), "{}", notes(&wished));
        assert!(notes(&wished).contains("Nothing new was found for “Always include something about yodelling”."));
    }
}

#[tokio::test]
async fn a_must_read_feed_and_a_standing_follow_are_printed_however_they_rank() {
    let fixture = DailyFixture::start(&[]).await;
    let server = &fixture.harness.server;
    let text = "The allotment has new gates, which were hung on Sunday by six of the members.";
    let item = json!({"id": "1", "url": "https://plots.example/gates", "title": "New gates", "content_text": text});
    let feed = json!({"version": "https://jsonfeed.org/version/1.1", "title": "Plot News", "items": [item]});
    Mock::given(path("/feed")).respond_with(ResponseTemplate::new(200).set_body_json(feed)).mount(server).await;
    let hits =
        json!({"hits": [{"objectID": "7", "title": "Ask HN: Sundials?", "story_text": "Who still makes sundials?"}]});
    Mock::given(path("/api/v1/search"))
        .respond_with(ResponseTemplate::new(200).set_body_json(hits))
        .mount(server)
        .await;
    let backend = &fixture.harness.runtime.backend;
    let feeds = copydesk_news::sources::feeds::Feeds::open(&backend.config, &backend.http).unwrap();
    feeds.add(&format!("{}/feed", server.uri())).await.unwrap();

    let first = paper(&fixture, "2", &["Plot News is a must-read"]).await;
    assert!(holds(&first, "New gates") && first.articles().count() == 3);
    assert!(holds(&paper(&fixture, "2", &["Keep following sundials"]).await, "Sundials"));
}

#[tokio::test]
async fn prefer_says_what_it_understood_and_what_would_change_or_that_it_cannot_act() {
    let fixture = DailyFixture::start(&[]).await;
    paper(&fixture, "2", &[]).await;
    let mut session = fixture.harness.session("2");
    session.runtime = fixture.on(0, 8);
    let answer = session.typed("/prefer No glacier radar").await.last_message().to_owned();
    assert!(answer.contains("→ mute topic:\"glacier radar\""), "{answer}");
    assert!(answer.contains("it would leave out:") && answer.contains("“Glacier radar and the"), "{answer}");
    for refused in ["/prefer Use a friendly tone", "/prefer Unmute glacier radar"] {
        assert!(session.typed(refused).await.last_message().contains("nothing was stored"));
    }
    assert_eq!(session.runtime.backend.reader.preferences().unwrap().len(), 1);
}

#[tokio::test]
async fn a_paper_ends_with_the_other_headlines_and_a_muted_story_is_listed_and_can_be_brought_back() {
    let fixture = DailyFixture::start(&[]).await;
    let first = paper(&fixture, "2", &["mute word:Violin"]).await;
    let others = &first.elements.last().unwrap().links;
    assert!(
        others.len() == 2 && others.iter().all(|link| !link.title.contains("Violin") && !holds(&first, &link.title))
    );

    let backend = fixture.on(0, 7).backend;
    let [muted] = &backend.left_out().unwrap()[..] else { panic!("one story was left out") };
    assert_eq!(muted.left_out_by.as_deref(), Some("mute word:Violin"));
    backend.restore(&muted.story.content_id).unwrap();
    let second = paper(&fixture, "2", &[]).await;
    assert!(holds(&second, "Violin") && second.articles().count() == 3 && backend.left_out().unwrap().is_empty());
}
