use anyhow::Result;
use copydesk_paper::FetchFailure;
use copydesk_test_support::services::{FakeServices, assert_fails, field, page, reply};
use jiff::tz::TimeZone;
use oauth2::{PkceCodeChallenge, PkceCodeVerifier};
use serde_json::{Value, json};
use url::Url;

use super::login::Login;
use super::token_store;
use super::token_store::log_out;
use crate::calendar::Calendar;
use crate::calendar::event::{CalendarEvent, EventLength, NewEvent};
use crate::calendar::tests::{at, meeting};

const PATH: &str = "/calendar/v3/calendars/primary/events";

fn tokens(access: &str, seconds: u32) -> Value {
    json!({"access_token": access, "expires_in": seconds, "token_type": "Bearer"})
}

fn first_tokens(seconds: u32) -> Value {
    let mut tokens = tokens("first", seconds);
    tokens["refresh_token"] = "lasting".into();
    tokens
}

fn api_error(status: u16, reason: &str) -> wiremock::ResponseTemplate {
    reply(status, json!({"error": {"code": status, "message": reason, "errors": [{"reason": reason}]}}))
}

fn asked(url: &Url, name: &str) -> String {
    url.query_pairs().find(|(key, _)| key == name).unwrap().1.into()
}

/// Plays the browser: two stray requests, then the return with `answer`. Gives the address that it was sent to.
async fn sign_in(fake: &FakeServices, answer: &str, tokens: Value) -> Result<Url> {
    let file = fake.home.path().join("client_secret.json");
    let base = fake.server.uri();
    let app = json!({"client_id": "id", "client_secret": "secret", "auth_uri": format!("{base}/auth"), "token_uri": format!("{base}/token")});
    std::fs::write(&file, json!({"installed": app}).to_string()).unwrap();
    if !tokens.is_null() {
        fake.once("/token", reply(200, tokens)).await;
    }
    let login = Login::start(&fake.config, &fake.http, &file).await?;
    let url = login.url.clone();
    let finished = tokio::spawn(login.finish());
    let back = asked(&url, "redirect_uri");
    let state = asked(&url, "state");
    for (visit, status) in
        [("favicon.ico", 404), ("?code=other&state=wrong", 400), (&format!("?{answer}&state={state}"), 200)]
    {
        assert_eq!(fake.http.client().get(format!("{back}{visit}")).send().await.unwrap().status(), status);
    }
    finished.await.unwrap().map(|()| url)
}

async fn signed_in(seconds: u32) -> (FakeServices, Calendar) {
    let fake = FakeServices::start(&[]).await;
    sign_in(&fake, "code=abc", first_tokens(seconds)).await.unwrap();
    let calendar = Calendar::open(&fake.config, &fake.http).unwrap();
    (fake, calendar)
}

async fn week(calendar: &Calendar) -> (Vec<CalendarEvent>, Vec<FetchFailure>) {
    calendar.list(&at("2026-03-23T00:00"), &at("2026-03-30T00:00")).await
}

#[tokio::test]
async fn signing_in_proves_the_code_and_keeps_the_tokens_private() {
    let fake = FakeServices::start(&[]).await;
    let url = sign_in(&fake, "code=abc", first_tokens(3600)).await.unwrap();
    let exchange = fake.requests().await.remove(0);
    let sent = |name| field(&exchange, name).unwrap();
    let challenge = PkceCodeChallenge::from_code_verifier_sha256(&PkceCodeVerifier::new(sent("code_verifier")));
    assert_eq!(asked(&url, "code_challenge"), challenge.as_str());
    assert_eq!(["code", "client_secret", "redirect_uri"].map(sent), ["abc", "secret", &asked(&url, "redirect_uri")]);
    assert_eq!(asked(&url, "access_type"), "offline");
    #[cfg(unix)]
    {
        use std::os::unix::fs::MetadataExt;
        assert_eq!(fake.home.path().join("google-token.json").metadata().unwrap().mode() & 0o777, 0o600);
    }
    let calendar = Calendar::open(&fake.config, &fake.http).unwrap();
    assert_eq!(calendar.destination(), "Google Calendar");
    log_out(&fake.config).unwrap();
    assert!(!calendar.is_set_up());
}

#[tokio::test]
async fn a_sign_in_that_fails_stores_nothing() {
    let fake = FakeServices::start(&[]).await;
    let mut unticked = first_tokens(3600);
    unticked["scope"] = "openid".into();
    assert_fails(sign_in(&fake, "error=access_denied", Value::Null).await, "not granted (access_denied)");
    assert_fails(sign_in(&fake, "code=abc", unticked).await, "unticked");
    assert_fails(sign_in(&fake, "code=abc", tokens("first", 3600)).await, "no refresh token");
    let web = fake.home.path().join("web.json");
    std::fs::write(&web, r#"{"web": {}}"#).unwrap();
    assert_fails(Login::start(&fake.config, &fake.http, &web).await.map(drop), "Desktop app");
    assert!(!fake.home.path().join("google-token.json").exists());
}

#[tokio::test]
async fn listing_survives_a_stale_token_a_rate_limit_and_an_empty_page() {
    let (fake, calendar) = signed_in(3600).await;
    let items = json!([
        {"id": "a", "start": {"date": "2026-03-25"}, "end": {"date": "2026-03-26"}},
        {"id": "b", "summary": "Night shift", "start": {"dateTime": "2026-03-29T00:30:00Z"}, "end": {"dateTime": "2026-03-29T01:30:00Z"}},
        {"id": "c", "status": "cancelled"},
    ]);
    fake.once("/token", reply(200, tokens("second", 3600))).await;
    fake.once(PATH, api_error(401, "authError")).await;
    fake.once(PATH, api_error(403, "rateLimitExceeded")).await;
    fake.once(PATH, reply(200, json!({"items": [], "nextPageToken": "on"}))).await;
    fake.once(PATH, reply(200, json!({"items": items}))).await;
    let (events, missing) = tokio::spawn(async move { week(&calendar).await }).await.unwrap();
    let times: Vec<_> = events.iter().map(CalendarEvent::when).collect();
    assert_eq!(times, ["Wed 25 Mar 2026, all day", "Sun 29 Mar 2026 01:30-03:30 (Europe/Paris)"], "{missing:?}");
    let last = fake.requests().await.pop().unwrap();
    assert_eq!(last.headers["authorization"], "Bearer second");
    assert_eq!(["pageToken", "timeMin"].map(|name| field(&last, name).unwrap()), ["on", "2026-03-22T23:00:00Z"]);
}

#[tokio::test]
async fn the_refresh_token_is_kept_until_google_ends_it() {
    let (fake, calendar) = signed_in(60).await;
    fake.once("/token", reply(200, tokens("second", 60))).await;
    fake.on("/token", reply(400, json!({"error": "invalid_grant"}))).await;
    fake.on(PATH, reply(200, json!({}))).await;
    assert_eq!(week(&calendar).await, (vec![], vec![]));
    assert_eq!(week(&calendar).await.1[0].why, token_store::EXPIRED);
    let requests = fake.requests().await;
    assert_eq!((requests.len(), field(&requests[3], "refresh_token").unwrap().as_str()), (4, "lasting"));
}

#[tokio::test]
async fn a_retried_insert_makes_one_event() {
    let (fake, calendar) = signed_in(3600).await;
    fake.once(PATH, page(503, "")).await;
    fake.once(PATH, api_error(409, "duplicate")).await;
    fake.once(PATH, reply(200, json!({}))).await;
    fake.once(PATH, api_error(403, "accessNotConfigured")).await;
    let event = calendar.add(&meeting()).await.unwrap();
    calendar.add(&NewEvent { length: EventLength::Days(1), ..meeting() }).await.unwrap();
    assert_fails(calendar.add(&meeting()).await, "accessNotConfigured");
    let sent: Vec<Value> = fake.requests().await[1..].iter().map(|request| request.body_json().unwrap()).collect();
    assert_eq!((sent.len(), &sent[0], &sent[0]["id"]), (4, &sent[1], &json!(event.id)));
    assert_eq!(sent[0]["end"], json!({"dateTime": "2026-03-29T03:30:00+02:00", "timeZone": "Europe/Paris"}));
    assert_eq!(sent[0]["reminders"]["overrides"][0]["minutes"], 15);
    assert_eq!(sent[2]["end"], json!({"date": "2026-03-30"}));
}

#[tokio::test]
async fn an_event_already_gone_counts_as_deleted_and_an_unknown_one_does_not() {
    let (fake, calendar) = signed_in(3600).await;
    let path = format!("{PATH}/abc");
    fake.once(&path, reply(200, json!({"id": "abc", "summary": "Fair", "start": {"date": "2026-03-25"}}))).await;
    assert_eq!(calendar.find("abc", &TimeZone::UTC).await.unwrap().title, "Fair");
    for answer in [page(204, ""), api_error(410, "deleted")] {
        fake.once(&path, answer).await;
        calendar.delete("abc").await.unwrap();
    }
    for id in ["abc", "..", ""] {
        assert_fails(calendar.delete(id).await, "no event has the ID");
    }
    assert_eq!(fake.requests().await.len(), 5);
}

#[tokio::test]
async fn a_whole_series_is_never_offered_for_deletion() {
    let (fake, calendar) = signed_in(3600).await;
    let series = json!({"id": "abc", "start": {"date": "2026-03-25"}, "recurrence": ["RRULE:FREQ=WEEKLY"]});
    fake.once(&format!("{PATH}/abc"), reply(200, series)).await;
    assert_fails(calendar.find("abc", &TimeZone::UTC).await, "no event has the ID");
}

#[tokio::test]
async fn a_newer_token_file_is_refused_untouched() {
    let fake = FakeServices::start(&[]).await;
    let file = fake.home.path().join("google-token.json");
    std::fs::write(&file, r#"{"version": 2}"#).unwrap();
    assert_fails(sign_in(&fake, "code=abc", Value::Null).await, "upgrade copydesk");
    assert_eq!(std::fs::read_to_string(file).unwrap(), r#"{"version": 2}"#);
}
