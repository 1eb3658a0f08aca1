use std::collections::HashSet;

use serde_json::json;
use wiremock::matchers::path;
use wiremock::{Mock, ResponseTemplate};

use super::town::{SUBJECTS, Town};
use super::*;
use crate::desk::testing::{Scripted, yes};
use crate::memory::{Mark, Query, canonical_url};
use crate::paper::mail::test_server::HANG_UP;
use crate::paper::post::MaybeSent;
use crate::types::{Answer, Preference, PreferenceKind, Source, Story};

fn changed(mut sitting: Sitting, change: impl FnOnce(&mut crate::config::Settings)) -> Sitting {
    change(&mut Arc::make_mut(&mut sitting.room.config).settings);
    sitting
}

fn stored(sitting: &Sitting) -> Vec<Story> {
    let hits = sitting.room.archive.search(&Query { limit: 1_000, ..Query::default() }).unwrap();
    hits.into_iter().map(|hit| hit.story).collect()
}

fn last_failure(sitting: &Sitting) -> Option<String> {
    sitting.room.archive.note(LAST_FAILURE).unwrap()
}

#[tokio::test]
async fn thirty_mornings_repeat_nothing_mail_once_each_and_keep_only_what_matters() {
    let town = Town::start(&[]).await;
    let (mut printed, mut starred) = (HashSet::new(), Vec::new());
    for day in 0..30 {
        let sitting = town.on(day, 7);
        let paper = sitting.round(Order::by_mail()).await.unwrap().edition;
        assert_eq!(paper.articles().count(), 2, "on day {day}");
        assert!(paper.articles().all(|article| printed.insert(canonical_url(&article.url))), "on day {day}");
        assert_eq!(town.on(day, 9).round(Order::by_mail()).await.unwrap().edition, paper);
        assert_eq!(town.mails(), day + 1);
        if day % 10 == 0 {
            let story = sitting.room.archive.unchosen(paper.created).unwrap().pop().unwrap().story;
            sitting.room.archive.set_mark(&story.content_id, Mark::Starred, true).unwrap();
            starred.push(story.url);
        }
    }
    let (sitting, week_ago) = (town.on(29, 7), town.on(22, 7).room.clock.now().timestamp());
    let (old, recent): (Vec<_>, Vec<_>) = stored(&sitting).into_iter().partition(|story| story.first_seen < week_ago);
    let (old_printed, old_unprinted): (Vec<_>, Vec<_>) =
        old.into_iter().map(|story| story.url).partition(|url| printed.contains(&canonical_url(url)));
    assert_eq!(HashSet::<String>::from_iter(old_unprinted), HashSet::from_iter(starred));
    assert_eq!((recent.len(), old_printed.len() >= 2 * 22), (8 * SUBJECTS.len(), true));
    assert_eq!(sitting.room.archive.totals().unwrap().editions, 30);
}

#[tokio::test]
async fn a_period_has_one_paper_unless_another_is_asked_for() {
    let town = Town::start(&[]).await;
    let at = |hour| changed(town.on(1, hour), |settings| settings.evening_hour = Some(17));
    let (first, second) = (at(7), at(7));
    let (first, second) = tokio::join!(first.round(Order::by_mail()), second.round(Order::by_mail()));
    let (first, second) = (first.unwrap(), second.unwrap());
    assert_eq!((&first.edition, first.is_new != second.is_new, town.mails()), (&second.edition, true, 1));

    let again = at(8).round(Order { again: true, ..Order::by_mail() }).await.unwrap().edition;
    assert_eq!(at(16).round(Order::by_mail()).await.unwrap().edition, again);
    let evening = at(17).round(Order::by_mail()).await.unwrap().edition;
    assert_eq!((HashSet::from([first.edition.id, again.id, evening.id]).len(), town.mails()), (3, 3));
}

#[tokio::test]
async fn a_refused_mail_keeps_the_paper_and_is_sent_by_the_next_round() {
    let town = Town::start(&[("RCPT", "550 no such user")]).await;
    let sitting = town.on(0, 7);
    let refused = sitting.round(Order::by_mail()).await.unwrap();
    assert!(refused.page.is_file() && refused.mail.unwrap().unwrap_err().is::<Unmailed>());
    sitting.round(Order { email: false, ..Order::by_mail() }).await.unwrap();
    let failure = last_failure(&sitting).unwrap();
    assert!(failure.starts_with("Mon 16 Mar, 07:00: the paper is saved") && failure.contains("550"), "{failure}");

    assert_eq!(sitting.round(Order::by_mail()).await.unwrap().edition, refused.edition);
    assert_eq!((town.mails(), last_failure(&sitting)), (1, None));
}

#[tokio::test]
async fn a_mail_that_may_have_gone_is_not_sent_again() {
    let town = Town::start(&[(".", HANG_UP)]).await;
    for hour in [7, 8] {
        assert!(town.on(0, hour).round(Order::by_mail()).await.unwrap().mail.unwrap().unwrap_err().is::<MaybeSent>());
    }
    assert_eq!(town.mails(), 1);
}

#[tokio::test]
async fn a_source_or_a_model_that_is_down_is_named_in_a_paper_that_still_comes() {
    let town = Town::start(&[]).await;
    let chatter = json!({"choices": [{"message": {"role": "assistant", "content": "No."}, "finish_reason": "stop"}]});
    let reply = ResponseTemplate::new(200).set_body_json(chatter);
    Mock::given(path("/idle/chat/completions")).respond_with(reply).mount(&town.bench.server).await;
    for (day, (model, route)) in
        [("groq", "down"), ("compatible/x", "down"), ("compatible/x", "idle")].iter().enumerate()
    {
        let sitting = changed(town.on(day, 7), |settings| {
            settings.model_url = Some(format!("{}/{route}", town.bench.server.uri()));
            (settings.model, settings.sources) = ((*model).into(), vec![Source::Hn, Source::Perplexity]);
        });
        let paper = sitting.with_models().await.round(Order::by_mail()).await.unwrap().edition;
        let named = |what| paper.missing.iter().any(|missing| missing.what.contains(what));
        assert!(named("The model") && named("Perplexity") && paper.articles().count() == 2, "{:?}", paper.missing);
    }
}

#[tokio::test]
async fn with_no_story_at_all_nothing_is_mailed_and_the_failure_is_kept_for_the_app() {
    let town = Town::start(&[]).await;
    town.bench.server.reset().await;
    let sitting = town.on(0, 7);
    assert!(sitting.round(Order::by_mail()).await.is_err());
    assert!(last_failure(&sitting).unwrap().contains("Hacker News") && town.mails() == 0);
}

#[tokio::test]
async fn an_agent_mails_only_after_a_yes_and_only_to_the_configured_address() {
    let town = Town::start(&[]).await;
    let paper = town.on(0, 7).round(Order { email: false, ..Order::by_mail() }).await.unwrap().edition;
    let person = Scripted::answering([Answer::Decline, Answer::Cancel, yes()]);
    let mut desk = town.bench.desk_with("2", person.clone());
    for mails in [0, 0, 1] {
        desk.tool("publish_newspaper", json!({"newspaper_id": paper.id, "delivery_method": "email"})).await;
        assert_eq!(town.mails(), mails);
    }
    assert!(person.asked.lock()[0].message.ends_with("to me@example.org?"));
    assert!(town.smtp.heard.lock().in_clear.contains(&"RCPT TO:<me@example.org>".into()));
}

#[tokio::test]
async fn more_and_less_like_this_change_the_next_paper_under_sessions_2_and_3() {
    for session in ["2", "3"] {
        let next_paper = async |reactions: &[(PreferenceKind, &str)]| {
            let order = || Order { profile: Profile::load(session).unwrap().into(), again: false, email: false };
            let town = Town::start(&[]).await;
            let sitting = town.on(0, 7);
            sitting.round(order()).await.unwrap();
            for (kind, subject) in reactions {
                let content = stored(&sitting).into_iter().find(|story| story.title.contains(subject)).unwrap().title;
                sitting
                    .room
                    .reader
                    .add_preference(Preference { content, kind: *kind, ..Preference::default() })
                    .unwrap();
            }
            let paper = town.on(2, 7).round(order()).await.unwrap().edition;
            let subject = |title: &str| SUBJECTS.into_iter().find(|subject| title.contains(subject)).unwrap();
            paper.articles().map(|article| subject(&article.title)).collect::<Vec<_>>()
        };
        let usual = next_paper(&[]).await;
        let overlooked = SUBJECTS.into_iter().find(|subject| !usual.contains(subject)).unwrap();
        assert!(next_paper(&[(PreferenceKind::More, overlooked)]).await.contains(&overlooked), "in {session}");
        assert!(!next_paper(&[(PreferenceKind::Less, usual[0])]).await.contains(&usual[0]), "in {session}");
    }
}
