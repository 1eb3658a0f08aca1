use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use copydesk_memory::{Archive, Embedder};
use copydesk_news::sources::{Wire, feeds, summarize_failures};
use copydesk_paper::{
    Article, Edition, FetchFailure, Preference, PreferenceKind, RankedStory, Section, Story, TextAvailability,
};
use copydesk_platform::Source;
use copydesk_test_support::web::FakeWeb;
use serde_json::json;
use wiremock::matchers::query_param;
use wiremock::{Mock, ResponseTemplate};

use crate::backend::Backend;
use crate::discover::Discovery;
use crate::gather::DiscoverOptions;

const INTERESTS: &str = "## Topics\n- AI agents\n- programming languages\n- space exploration\n- clean energy\n\
    - computer security\n";

fn daily(web: &FakeWeb, interests: &str) -> Backend {
    std::fs::write(web.home.path().join("interests.md"), interests).unwrap();
    Backend::daily(web.config.clone()).unwrap()
}

/// A backend on the sample wire, with its earlier edition printed.
async fn sample_backend(web: &FakeWeb, embedder: Embedder) -> Backend {
    let wire = Wire::sample(copydesk_test_support::shipped()).unwrap();
    let archive = Archive::scratch(embedder.clone()).unwrap();
    let backend = Backend {
        clock: wire.clock(),
        wire,
        archive,
        embedder,
        policy: crate::Policy::WORKSHOP,
        ..daily(web, INTERESTS)
    };
    for edition in backend.wire.earlier().await.unwrap() {
        print(&backend, &backend.archive.store(edition.stories).unwrap(), edition.printed);
    }
    backend
}

fn print(backend: &Backend, stories: &[Story], at: jiff::Timestamp) {
    let article = |story: &Story| Article {
        content_id: story.content_id.clone(),
        title: story.title.clone(),
        url: story.url.clone(),
        ..Article::default()
    };
    let sections = vec![Section { articles: stories.iter().map(article).collect(), ..Section::default() }];
    let draft = backend.archive.create_draft(Edition { sections, created: at, ..Edition::default() }).unwrap();
    backend.archive.publish(&draft).unwrap();
}

async fn top(backend: &Backend, count: usize) -> Discovery {
    backend.discover(DiscoverOptions { count, ..DiscoverOptions::default() }, &|_, _, _| ()).await.unwrap()
}

async fn about(backend: &Backend, query: &str) -> Result<Discovery> {
    backend
        .discover(DiscoverOptions { query: Some(query.into()), count: 20, ..DiscoverOptions::default() }, &|_, _, _| ())
        .await
}

fn titles(picks: &[RankedStory]) -> Vec<&str> {
    picks.iter().map(|pick| pick.story.title.as_str()).collect()
}

fn position(found: &Discovery, word: &str) -> usize {
    titles(&found.picks).iter().position(|title| title.contains(word)).unwrap()
}

async fn with_and_without_the_model() -> [Embedder; 2] {
    [Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap(), Embedder::off()]
}

#[tokio::test]
async fn the_sample_is_merged_followed_up_and_ranked_by_interest() {
    for embedder in with_and_without_the_model().await {
        let web = FakeWeb::start().await;
        let backend = sample_backend(&web, embedder).await;
        let found = top(&backend, 40).await;
        let with =
            |has: fn(&RankedStory) -> bool| found.picks.iter().filter(|pick| has(pick)).cloned().collect::<Vec<_>>();
        let merged = with(|pick| !pick.also.is_empty());
        let followed = with(|pick| pick.follows.is_some());
        // The two reports of the bridge share too few words to be paired by keywords.
        let pairs = &["Skerrow", "rings", "bridge"][..if found.keywords_only { 2 } else { 3 }];
        for (picks, words) in [(&merged, pairs), (&followed, &["Petrel", "Quillpack", "Fenmouth"])] {
            let titles = titles(picks);
            assert!(
                titles.len() == words.len() && words.iter().all(|word| titles.concat().contains(word)),
                "{titles:?}"
            );
        }
        let first_eight: std::collections::BTreeSet<_> =
            found.picks[..8].iter().map(|pick| &pick.story.topics[0]).collect();
        let wanted = ["AI agents", "clean energy", "computer security", "programming languages", "space exploration"];
        // No story says "clean energy", so only the model can find that one.
        let wanted: Vec<_> =
            wanted.into_iter().filter(|topic| !found.keywords_only || *topic != "clean energy").collect();
        assert_eq!(Vec::from_iter(first_eight), wanted, "{:#?}", titles(&found.picks));
        assert!(found.picks[0].reason.starts_with("Matches your interest in "), "{}", found.picks[0].reason);
        assert!(found.picks.is_sorted_by(|a, b| a.score >= b.score));
        assert_eq!(top(&backend, 40).await.picks, found.picks);
    }
}

#[tokio::test]
async fn a_printed_event_does_not_come_back_from_another_outlet() {
    for embedder in with_and_without_the_model().await {
        let web = FakeWeb::start().await;
        let backend = sample_backend(&web, embedder).await;
        let before = top(&backend, 40).await;
        print(&backend, &[before.picks[position(&before, "Skerrow")].story.clone()], backend.clock.now().timestamp());
        let after = top(&backend, 40).await;
        assert_eq!((after.already_printed, titles(&after.picks).concat().contains("Skerrow")), (2, false));
    }
}

#[tokio::test]
async fn more_and_less_move_the_ranking_and_a_habit_does_not() {
    for embedder in with_and_without_the_model().await {
        let web = FakeWeb::start().await;
        let backend = sample_backend(&web, embedder).await;
        let prefer = |kind, content: &str| {
            backend
                .reader
                .add_preference(Preference { kind, content: content.into(), ..Preference::default() })
                .unwrap()
        };
        let before = top(&backend, 40).await;
        prefer(PreferenceKind::Habit, "No stories about AI agents in the morning");
        assert_eq!(top(&backend, 40).await.picks, before.picks);
        prefer(PreferenceKind::More, "Two chess players finish a game by post");
        prefer(PreferenceKind::Less, "AI agents startup raises a funding round");
        let after = top(&backend, 40).await;
        assert!(position(&after, "chess") + 5 < position(&before, "chess"));
        assert!(position(&after, "Tallowmere") > position(&before, "Tallowmere") + 5);
    }
}

#[tokio::test]
async fn a_query_on_a_frozen_wire_keeps_only_what_answers_it() {
    for embedder in with_and_without_the_model().await {
        let web = FakeWeb::start().await;
        let backend = sample_backend(&web, embedder).await;
        let found = about(&backend, "Petrel lunar lander").await.unwrap();
        assert!(found.picks.len() <= 3 && position(&found, "Petrel") == 0, "{:?}", titles(&found.picks));
        let why = about(&backend, "sumo wrestling").await.unwrap_err().to_string();
        assert!(why.starts_with("no new story is about \"sumo wrestling\""), "{why}");
    }
}

#[tokio::test]
async fn the_front_page_is_read_once_and_printed_stories_are_made_up_for() {
    let web = FakeWeb::start().await;
    web.list_unrelated(40).await;
    let backend = daily(&web, "");
    let steps = AtomicUsize::new(0);
    let progress = |done, total, _: &str| assert_eq!((done, total), (steps.fetch_add(1, Ordering::Relaxed) + 1, 30));
    let first = backend.discover(DiscoverOptions { count: 20, ..DiscoverOptions::default() }, &progress).await.unwrap();
    assert_eq!((first.picks.len(), first.keywords_only, web.requests("/").await), (20, true, 61));

    let printed: Vec<_> = first.picks[..3].iter().map(|pick| pick.story.clone()).collect();
    print(&backend, &printed, jiff::Timestamp::now());
    let second = top(&backend, 20).await;
    assert_eq!((second.picks.len(), second.already_printed, web.requests("/page").await), (20, 3, 33));
}

#[tokio::test]
async fn a_bad_link_fails_only_its_story_and_a_missing_key_only_its_source() {
    let web = FakeWeb::start().await;
    let pdf = web.serve("/pdf", ResponseTemplate::new(200).set_body_raw("%PDF-1.7", "application/pdf")).await;
    let wall = web.article("/wall", "", "We use cookies. Accept all to go on.").await;
    web.list(&[
        json!({ "title": "Paper", "url": pdf, "score": 900 }),
        json!({ "title": "Gone", "url": web.serve("/gone", ResponseTemplate::new(404)).await }),
        json!({ "title": "Walled", "url": wall, "text": "Its author describes it." }),
        json!({ "title": "Script", "url": "javascript:alert(1)" }),
        json!({ "title": "Sound", "url": web.article("/sound", "", "The pier is open.").await }),
    ])
    .await;
    let options =
        DiscoverOptions { count: 20, sources: Some(vec![Source::Hn, Source::Web]), ..DiscoverOptions::default() };
    let found = daily(&web, "## Topics\n- knitting\n").discover(options, &|_, _, _| ()).await.unwrap();
    let bases: Vec<_> = found.picks.iter().map(|pick| (pick.story.title.as_str(), pick.story.basis)).collect();
    assert_eq!(
        bases,
        [("Sound", TextAvailability::Full), ("Walled", TextAvailability::Blurb), ("Paper", TextAvailability::LinkOnly)]
    );
    let missing: Vec<_> = found.missing.iter().map(|one| format!("{}: {}", one.what, one.why)).collect();
    assert_eq!(missing.len(), 3, "{missing:?}");
    for (line, cause) in missing.iter().zip(["Script: its link is not http", "BRAVE_API_KEY", "/gone): HTTP 404"]) {
        assert!(line.contains(cause), "{line}");
    }
}

#[tokio::test]
async fn no_story_at_all_is_an_error_that_names_the_cause() {
    let web = FakeWeb::start().await;
    let why = daily(&web, "")
        .discover(DiscoverOptions { count: 5, ..DiscoverOptions::default() }, &|_, _, _| ())
        .await
        .unwrap_err();
    assert!(why.to_string().starts_with("no stories (Hacker News: HTTP 404 Not Found)"), "{why}");
}

#[tokio::test]
async fn a_query_on_the_live_wire_is_sent_as_text_and_limited_to_recent_stories() {
    let web = FakeWeb::start().await;
    let hit = json!({ "objectID": "7", "title": "Ask HN: Tides & tags=x?", "url": null, "story_text": "Any good ones?", "points": 3 });
    let reply = ResponseTemplate::new(200).set_body_json(json!({ "hits": [hit] }));
    Mock::given(query_param("query", "tides & tags=x")).respond_with(reply).mount(&web.server).await;
    let story = &about(&daily(&web, ""), "tides & tags=x").await.unwrap().picks[0].story;
    assert_eq!((story.text.as_str(), story.points), ("Any good ones?", Some(3)));

    let asked = web.server.received_requests().await.unwrap().remove(0).url;
    let filter = asked.query_pairs().find(|(name, _)| name == "numericFilters").unwrap().1;
    let since: i64 = filter.strip_prefix("created_at_i>").unwrap().parse().unwrap();
    assert_eq!((jiff::Timestamp::now().as_second() - since) / 86_400, 30);
}

#[tokio::test]
async fn among_many_headlines_the_wanted_ones_are_chosen_before_fetching() {
    let web = FakeWeb::start().await;
    let backend = daily(&web, "## Topics\n- beekeeping\n\n## Preferred Sources\n- feed 3\n");
    for feed in 0..20 {
        let mut items = Vec::new();
        for n in feed * 5..feed * 5 + 5 {
            let url = web.article(&format!("/page/{n}"), "", &format!("Alpha{n} beta{n}.")).await;
            items.push(json!({ "id": url, "url": url, "title": if n == 99 { "Beekeeping".into() } else { format!("Story{n}") } }));
        }
        let body =
            json!({ "version": "https://jsonfeed.org/version/1.1", "title": format!("Feed {feed}"), "items": items });
        let url = web.serve(&format!("/feed/{feed}"), ResponseTemplate::new(200).set_body_json(body)).await;
        feeds::Feeds::open(&web.config, &web.http).unwrap().add(&url).await.unwrap();
    }
    let options = DiscoverOptions { count: 5, sources: Some(vec![Source::Feeds]), ..DiscoverOptions::default() };
    let found = backend.discover(options, &|_, _, _| ()).await.unwrap();
    assert_eq!((found.picks.len(), titles(&found.picks)[0], web.requests("/page").await), (5, "Beekeeping", 25));
    assert_eq!(found.picks[1].reason, "From feed 3, a source that you prefer");
}

#[tokio::test]
async fn discovery_can_run_in_a_spawned_task() {
    let web = FakeWeb::start().await;
    web.list_unrelated(2).await;
    let backend = daily(&web, "");
    let task = tokio::spawn(async move {
        let wire = backend.wire.freeze(2, &|_, _, _| ()).await.unwrap();
        let counts = (wire.earlier().await.unwrap().len(), wire.inventory().await.0);
        let comments = backend.wire.comments("https://news.ycombinator.com/item?id=1", 3).await.unwrap();
        (counts, comments.len(), top(&Backend { wire, ..backend }, 2).await.picks.len())
    });
    assert_eq!(task.await.unwrap(), ((0, 2), 0, 2));
}

#[tokio::test]
async fn entries_that_share_a_link_are_stories_with_their_own_text() {
    let web = FakeWeb::start().await;
    let link = web.article("/show", "The show", "A weekly programme.").await;
    let backend = daily(&web, "");
    let episodes = async |count: usize| {
        let item = |n| {
            let words = format!("<title>Episode{n}</title><description>Alpha{n} beta{n}.</description>");
            format!("<item><guid>{n}</guid><link>{link}</link>{words}</item>")
        };
        let rss = format!("<rss><channel>{}</channel></rss>", (0..count).map(item).collect::<String>());
        let feed = web.serve(&format!("/feed/{count}"), ResponseTemplate::new(200).set_body_string(rss)).await;
        let options = DiscoverOptions { count: 9, feeds: vec![feed], ..DiscoverOptions::default() };
        let found = backend.discover(options, &|_, _, _| ()).await.unwrap();
        let stories: Vec<Story> = found.picks.into_iter().map(|pick| pick.story).collect();
        print(&backend, &stories, jiff::Timestamp::now());
        stories.into_iter().map(|story| story.text).collect::<std::collections::BTreeSet<_>>()
    };
    // The first is printed under the bare link, as release 0.1.0 printed every story.
    assert_eq!(Vec::from_iter(episodes(1).await), ["A weekly programme."]);
    assert_eq!(Vec::from_iter(episodes(3).await), ["Alpha1 beta1.", "Alpha2 beta2."]);
    assert_eq!(Vec::from_iter(episodes(4).await), ["Alpha3 beta3."]);
}

#[tokio::test]
async fn what_arrives_before_the_deadline_makes_the_paper() {
    let mut web = FakeWeb::start().await;
    web.config.settings.http.gather_seconds = Some(3.0);
    let silent = FakeWeb::start().await;
    let never = ResponseTemplate::new(200).set_delay(std::time::Duration::from_secs(60));
    let hanging = silent.serve("/hang", never).await;
    let sound = web.article("/sound", "", "The pier is open.").await;
    web.list(&[json!({ "title": "Slow", "url": hanging }), json!({ "title": "Sound", "url": sound })]).await;
    let outlines: String = (0..60).map(|n| format!("<outline text='F{n}' xmlUrl='{hanging}?{n}'/>")).collect();
    let file = web.home.path().join("feeds.opml");
    std::fs::write(&file, format!("<opml>{outlines}</opml>")).unwrap();
    let feeds = feeds::Feeds::open(&web.config, &web.http).unwrap();
    feeds.import(&file).unwrap();

    let found = top(&daily(&web, ""), 5).await;
    assert_eq!(titles(&found.picks), ["Sound"]);
    assert!(found.missing.len() == 2 && found.missing.iter().all(|it| it.why.contains("ran out")), "{found:?}");
    let blamed = feeds.list().unwrap().iter().filter(|feed| feed.health.failures > 0).count();
    assert_eq!(blamed, web.config.settings.http.requests_per_host, "the others were never asked");
}

#[test]
fn a_thousand_failures_take_a_few_lines_and_a_failed_source_keeps_its_own() {
    let failure = |n: usize| FetchFailure::new(format!("feed {n}"), format!("cause {}", n.saturating_sub(899)));
    let lines =
        summarize_failures((0..1000).map(failure).chain([FetchFailure::new("Brave Search", "no key")]).collect());
    assert_eq!((lines.len(), lines[0].why.as_str()), (7, "no key"));
    assert_eq!(lines[1], FetchFailure::new("900 feeds or stories, such as feed 0", "cause 0"));
    assert!(lines[6].what.starts_with("96 feeds"), "{lines:?}");
}

#[tokio::test]
async fn the_list_holds_what_no_paper_did_and_an_entry_can_be_found_opened_and_marked() {
    let web = FakeWeb::start().await;
    web.list_unrelated(35).await;
    let backend = daily(&web, "");
    assert_eq!(backend.refresh_reading_list().await.unwrap(), []);
    let front_page = || backend.reading_list().unwrap().remove(0);
    assert_eq!((front_page().unread(), web.requests("/page").await), (30, 0));

    let hits = backend.search_everything(&copydesk_memory::Query { text: "story29".into(), ..Default::default() });
    let url = hits.unwrap().remove(0).story.url;
    assert_eq!(backend.open_entry(&url).await.unwrap().text, "Alpha29 beta29 gamma29.");
    backend.archive.set_read(&front_page().links(), true).unwrap();
    backend.archive.set_read(&[url], false).unwrap();
    assert_eq!(front_page().unread(), 1);
}

#[tokio::test]
async fn an_entry_is_listed_until_it_is_read_and_its_mark_follows_it_to_a_new_link() {
    let web = FakeWeb::start().await;
    let backend = daily(&web, "");
    let carry = async |entries: &[(&str, &str)]| {
        let item = |(title, link): &(&str, &str)| {
            format!("<item><guid>{title}</guid><title>{title}</title><link>{link}</link></item>")
        };
        let rss = format!("<rss><channel>{}</channel></rss>", entries.iter().map(item).collect::<String>());
        web.server.reset().await;
        let url = web.serve("/feed", ResponseTemplate::new(200).set_body_string(rss)).await;
        feeds::Feeds::open(&web.config, &web.http).unwrap().add(&url).await.unwrap();
    };
    let feed = || backend.reading_list().unwrap().remove(0);
    let counts = || (feed().entries.len(), feed().unread());
    carry(&[("Fog", "/fog"), ("Gales", "/gales")]).await;
    backend.set_read(&feed().links()[..1], true).unwrap();
    carry(&[("Fog", "/2026/fog")]).await;
    assert_eq!(counts(), (2, 1));

    let [fog, gales] = feed().links().try_into().unwrap();
    assert!(fog.ends_with("/2026/fog"));
    backend.set_read(&[fog], false).unwrap();
    assert_eq!(counts(), (2, 2));
    backend.set_read(std::slice::from_ref(&gales), true).unwrap();
    assert_eq!((counts(), backend.open_entry(&gales).await.unwrap().title.as_str()), ((1, 1), "Gales"));
}

#[tokio::test]
async fn a_must_read_feed_gives_the_entries_that_it_has_dropped_too() {
    let web = FakeWeb::start().await;
    let backend = daily(&web, "");
    for title in ["Gates", "Compost"] {
        let item =
            json!({"id": title, "title": title, "content_text": title, "date_published": jiff::Timestamp::now()});
        let feed = json!({"version": "https://jsonfeed.org/version/1.1", "title": "Plot News", "items": [item]});
        web.server.reset().await;
        let url = web.serve("/feed", ResponseTemplate::new(200).set_body_json(feed)).await;
        feeds::Feeds::open(&web.config, &web.http).unwrap().add(&url).await.unwrap();
    }
    assert_eq!(titles(&top(&backend, 5).await.picks), ["Compost"]);
    let habit = Preference { content: "Plot News is a must-read".into(), ..Default::default() };
    backend.reader.add_preference(habit).unwrap();
    let options = DiscoverOptions { count: 5, ..DiscoverOptions::default() };
    assert_eq!(backend.discover(options, &|_, _, _| ()).await.unwrap().picks.len(), 2);
}

#[tokio::test]
async fn a_comment_comes_with_its_best_replies_and_a_count_of_the_rest() {
    let web = FakeWeb::start().await;
    let comment = |text: &str, kids: &[u64]| json!({"by": "ada", "text": text, "kids": kids});
    let replies = ["a", "b", "c", "d"].map(|text| comment(text, &[]));
    web.list(&[&[json!({"title": "Pier", "kids": [2]}), comment("Top", &[3, 4, 5, 6])], &replies[..]].concat()).await;
    let top = Wire::live(&web.config, &web.http)
        .unwrap()
        .comments("https://news.ycombinator.com/item?id=1", 5)
        .await
        .unwrap()
        .remove(0);
    let replies: Vec<_> = top.replies.iter().map(|reply| reply.text.as_str()).collect();
    assert_eq!((replies, top.more_replies), (vec!["a", "b", "c"], 1));
}
