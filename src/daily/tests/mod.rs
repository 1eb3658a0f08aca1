//! The daily brief, from a scheduled run to the mail server.

mod wishes;
mod year;

use std::collections::HashSet;
use std::sync::Arc;

use copydesk_context::ElicitationResult;
use copydesk_memory::{Archive, Mark, Query, canonical_url};
use copydesk_paper::{Preference, PreferenceKind, Story};
use copydesk_platform::{Config, Retention, Settings, Source};
use copydesk_session::SessionConfig;
use copydesk_test_support::smtp::{HANG_UP, SILENCE};
use serde_json::json;
use wiremock::matchers::path;
use wiremock::{Mock, ResponseTemplate};

use super::fixture::{DailyFixture, SUBJECTS};
use super::{BriefOptions, LAST_FAILURE, Unmailed};
use crate::mail::send_once::MaybeSent;
use crate::runtime::Runtime;
use crate::runtime::harness::{Harness, ScriptedElicitor, TraceQueries, yes};
use crate::shipped::SHIPPED;

fn changed(mut runtime: Runtime, change: impl FnOnce(&mut Settings)) -> Runtime {
    change(&mut Arc::make_mut(&mut runtime.backend.config).settings);
    runtime
}

fn stored(runtime: &Runtime) -> Vec<Story> {
    let hits = runtime.backend.archive.search(&Query { limit: 1_000, ..Query::default() }).unwrap();
    hits.into_iter().map(|hit| hit.story).collect()
}

fn last_failure(runtime: &Runtime) -> Option<String> {
    runtime.backend.archive.note(LAST_FAILURE).unwrap()
}

#[tokio::test]
async fn after_thirty_mornings_only_recent_printed_and_starred_stories_are_kept() {
    let fixture = DailyFixture::start(&[]).await;
    let mut printed = HashSet::new();
    let mut starred = Vec::new();
    for day in 0..30 {
        let runtime = fixture.on(day, 7);
        let paper = runtime.scheduled_run(BriefOptions::by_mail()).await.unwrap().edition;
        assert_eq!(paper.articles().count(), 2, "on day {day}");
        assert!(paper.articles().all(|article| printed.insert(canonical_url(&article.url))), "on day {day}");
        assert_eq!(fixture.on(day, 9).scheduled_run(BriefOptions::by_mail()).await.unwrap().edition, paper);
        assert_eq!(fixture.mails(), day + 1);
        if day % 10 == 0 {
            let story = runtime.backend.archive.unchosen(paper.created).unwrap().pop().unwrap().story;
            runtime.backend.archive.set_mark(&story.content_id, Mark::Starred, true).unwrap();
            starred.push(story.url);
        }
    }
    let runtime = fixture.on(29, 7);
    let week_ago = fixture.on(21, 7).backend.clock.now().timestamp();
    let (old, recent): (Vec<_>, Vec<_>) = stored(&runtime).into_iter().partition(|story| story.first_seen < week_ago);
    let (old_printed, old_unprinted): (Vec<_>, Vec<_>) =
        old.into_iter().map(|story| story.url).partition(|url| printed.contains(&canonical_url(url)));
    assert_eq!(HashSet::<String>::from_iter(old_unprinted), HashSet::from_iter(starred));
    assert_eq!((recent.len(), old_printed.len() >= 2 * 21), (9 * SUBJECTS.len(), true));
    assert_eq!(runtime.backend.archive.totals().unwrap().editions, 30);
}

#[tokio::test]
async fn a_period_has_one_paper_unless_another_is_asked_for() {
    let fixture = DailyFixture::start(&[]).await;
    let at = |hour| changed(fixture.on(1, hour), |settings| settings.evening_hour = Some(17));
    let first = at(7);
    let second = at(7);
    let (first, second) =
        tokio::join!(first.scheduled_run(BriefOptions::by_mail()), second.scheduled_run(BriefOptions::by_mail()));
    let first = first.unwrap();
    let second = second.unwrap();
    assert_eq!((&first.edition, first.is_new != second.is_new, fixture.mails()), (&second.edition, true, 1));

    let again = at(8).scheduled_run(BriefOptions { again: true, ..BriefOptions::by_mail() }).await.unwrap().edition;
    assert_eq!(at(16).scheduled_run(BriefOptions::by_mail()).await.unwrap().edition, again);
    let evening = at(17).scheduled_run(BriefOptions::by_mail()).await.unwrap().edition;
    assert_eq!((HashSet::from([first.edition.id, again.id, evening.id]).len(), fixture.mails()), (3, 3));
}

#[tokio::test]
async fn a_refused_mail_keeps_the_paper_and_is_sent_by_the_next_run() {
    let fixture = DailyFixture::start(&[("RCPT", "550 no such user")]).await;
    let runtime = fixture.on(0, 7);
    let refused = runtime.scheduled_run(BriefOptions::by_mail()).await.unwrap();
    assert!(refused.page.is_file() && refused.mail.unwrap().unwrap_err().is::<Unmailed>());
    runtime.scheduled_run(BriefOptions { email: false, ..BriefOptions::by_mail() }).await.unwrap();
    let failure = last_failure(&runtime).unwrap();
    assert!(failure.starts_with("Mon 16 Mar, 07:00: the paper is saved") && failure.contains("550"), "{failure}");

    assert_eq!(runtime.scheduled_run(BriefOptions::by_mail()).await.unwrap().edition, refused.edition);
    assert_eq!((fixture.mails(), last_failure(&runtime)), (1, None));
}

#[tokio::test]
async fn a_mail_that_may_have_gone_is_not_sent_again() {
    let fixture = DailyFixture::start(&[(".", HANG_UP)]).await;
    for hour in [7, 8] {
        assert!(
            fixture
                .on(0, hour)
                .scheduled_run(BriefOptions::by_mail())
                .await
                .unwrap()
                .mail
                .unwrap()
                .unwrap_err()
                .is::<MaybeSent>()
        );
    }
    assert_eq!(fixture.mails(), 1);
}

#[tokio::test]
async fn a_run_that_is_stopped_leaves_its_mail_to_the_next_unless_the_data_was_in_flight() {
    for (silent_at, is_sent_later) in [("EHLO", true), ("RCPT", true), ("DATA", true), (".", false)] {
        let fixture = DailyFixture::start(&[(silent_at, SILENCE)]).await;
        let runtime = fixture.on(0, 7);
        let has_reached_silence = || match silent_at {
            "." => fixture.mails() == 1,
            verb => fixture.smtp.heard.lock().in_clear.iter().any(|line| line.starts_with(verb)),
        };
        let silence = async {
            while !has_reached_silence() {
                tokio::time::sleep(std::time::Duration::from_millis(5)).await;
            }
        };
        tokio::select! {
            _ = runtime.scheduled_run(BriefOptions::by_mail()) => panic!("the server should be silent"),
            () = silence => {}
        }
        let mail = runtime.scheduled_run(BriefOptions::by_mail()).await.unwrap().mail.unwrap();
        assert_eq!((mail.is_ok(), fixture.mails()), (is_sent_later, 1), "stopped at {silent_at}");
    }
}

#[tokio::test]
async fn a_new_archive_never_overwrites_a_saved_page() {
    let fixture = DailyFixture::start(&[]).await;
    let mut runtime = fixture.on(0, 7);
    let first = runtime.scheduled_run(BriefOptions::by_mail()).await.unwrap();
    std::fs::write(&first.page, "the first page").unwrap();
    runtime.backend.archive = Archive::scratch(runtime.backend.embedder.clone()).unwrap();
    let second = runtime.scheduled_run(BriefOptions::by_mail()).await.unwrap();
    assert!(second.is_new && second.page.is_file());
    assert_eq!(std::fs::read_to_string(&first.page).unwrap(), "the first page");
}

#[tokio::test]
async fn a_broken_template_or_mcp_json_is_named_in_a_paper_that_is_still_mailed() {
    let fixture = DailyFixture::start(&[]).await;
    let runtime = fixture.on(0, 7);
    for name in ["templates/page.html", "templates/mail.html", "mcp.json"] {
        copydesk_platform::files::write_atomic(&runtime.backend.config.config_dir.join(name), "{% if").unwrap();
    }
    let page = runtime.scheduled_run(BriefOptions::by_mail()).await.unwrap().page;
    let page = std::fs::read_to_string(page).unwrap();
    assert!(page.contains("page.html, line 1") && page.contains("mcp.json") && fixture.mails() == 1);
}

#[tokio::test]
async fn the_workshop_ignores_the_readers_sources_and_daily_mode_gets_them_back() {
    let open = |mut config: Config| {
        config.settings.sources = vec![Source::Web];
        config.settings.retention = Retention { days: 0, articles: 0 };
        Runtime::workshop(config, "sample")
    };
    let harness = Harness::with(&[], open).await;
    assert_eq!(harness.run("2", "/brief").await.paper().articles().count(), 7);
    assert_eq!(harness.runtime.today().unwrap().backend.config.settings.sources, [Source::Web]);
}

#[tokio::test]
async fn a_source_or_a_model_that_is_down_is_named_in_a_paper_that_still_comes() {
    let fixture = DailyFixture::start(&[]).await;
    let chatter = json!({"choices": [{"message": {"role": "assistant", "content": "No."}, "finish_reason": "stop"}]});
    let reply = ResponseTemplate::new(200).set_body_json(chatter);
    Mock::given(path("/idle/chat/completions")).respond_with(reply).mount(&fixture.harness.server).await;
    for (day, (model, route)) in
        [("groq", "down"), ("compatible/x", "down"), ("compatible/x", "idle")].iter().enumerate()
    {
        let runtime = changed(fixture.on(day, 7), |settings| {
            settings.model_url = Some(format!("{}/{route}", fixture.harness.server.uri()));
            (settings.model, settings.sources) = ((*model).into(), vec![Source::Hn, Source::Perplexity]);
        });
        let paper = runtime.with_models().await.scheduled_run(BriefOptions::by_mail()).await.unwrap().edition;
        let named = |what| paper.missing.iter().any(|missing| missing.what.contains(what));
        assert!(named("The model") && named("Perplexity") && paper.articles().count() == 2, "{:?}", paper.missing);
    }
}

#[tokio::test]
async fn with_no_story_at_all_nothing_is_mailed_and_the_failure_is_kept_for_the_app() {
    let fixture = DailyFixture::start(&[]).await;
    fixture.harness.server.reset().await;
    let runtime = fixture.on(0, 7);
    assert!(runtime.scheduled_run(BriefOptions::by_mail()).await.is_err());
    assert!(last_failure(&runtime).unwrap().contains("Hacker News") && fixture.mails() == 0);
}

#[tokio::test]
async fn an_agent_mails_only_after_a_yes_and_only_to_the_configured_address() {
    let fixture = DailyFixture::start(&[]).await;
    let paper =
        fixture.on(0, 7).scheduled_run(BriefOptions { email: false, ..BriefOptions::by_mail() }).await.unwrap().edition;
    let elicitor = ScriptedElicitor::answering([ElicitationResult::Decline, ElicitationResult::Cancel, yes()]);
    let mut session = fixture.harness.session_with("2", elicitor.clone());
    for mails in [0, 0, 1] {
        session.tool("publish_newspaper", json!({"newspaper_id": paper.id, "delivery_method": "email"})).await;
        assert_eq!(fixture.mails(), mails);
    }
    assert!(elicitor.asked.lock()[0].message.ends_with("to me@example.org?"));
    assert!(fixture.smtp.heard.lock().in_clear.contains(&"RCPT TO:<me@example.org>".into()));
}

#[tokio::test]
async fn more_and_less_like_this_change_the_next_paper_under_sessions_2_and_3() {
    for session in ["2", "3"] {
        let next_paper = async |reactions: &[(PreferenceKind, &str)]| {
            let options = || BriefOptions {
                session_config: SessionConfig::load(session, SHIPPED).unwrap().into(),
                again: false,
                email: false,
            };
            let fixture = DailyFixture::start(&[]).await;
            let runtime = fixture.on(0, 7);
            runtime.scheduled_run(options()).await.unwrap();
            for (kind, subject) in reactions {
                let content = stored(&runtime).into_iter().find(|story| story.title.contains(subject)).unwrap().title;
                runtime
                    .backend
                    .reader
                    .add_preference(Preference { content, kind: *kind, ..Preference::default() })
                    .unwrap();
            }
            let paper = fixture.on(2, 7).scheduled_run(options()).await.unwrap().edition;
            let subject = |title: &str| SUBJECTS.into_iter().find(|subject| title.contains(subject)).unwrap();
            paper.articles().map(|article| subject(&article.title)).collect::<Vec<_>>()
        };
        let usual = next_paper(&[]).await;
        let overlooked = SUBJECTS.into_iter().find(|subject| !usual.contains(subject)).unwrap();
        assert!(next_paper(&[(PreferenceKind::More, overlooked)]).await.contains(&overlooked), "in {session}");
        assert!(!next_paper(&[(PreferenceKind::Less, usual[0])]).await.contains(&usual[0]), "in {session}");
    }
}
