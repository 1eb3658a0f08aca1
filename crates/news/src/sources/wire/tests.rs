use copydesk_paper::{Headline, TextAvailability};
use copydesk_platform::text::word_count;
use copydesk_test_support::web::FakeWeb;
use serde_json::json;
use wiremock::ResponseTemplate;

use super::Wire;
use crate::sources::hn::HnList;

fn live(web: &FakeWeb) -> Wire {
    Wire::live(&web.config, &web.http).unwrap()
}

fn titles(headlines: &[Headline]) -> Vec<&str> {
    headlines.iter().map(|headline| headline.title.as_str()).collect()
}

#[tokio::test]
async fn null_dead_and_deleted_items_are_made_up_for_and_no_more_is_asked() {
    let web = FakeWeb::start().await;
    let link = |title: &str| json!({ "title": title, "url": "https://site.example/a" });
    web.list(&[
        json!(null),
        json!({ "title": "Dead", "dead": true }),
        json!({ "deleted": true }),
        link("Vec<T> &amp; friends"),
        json!({ "title": "Ask HN: Why?", "url": "", "text": "It&#x27;s <i>odd</i>.<p>Is it?", "by": "ann" }),
        link("Third"),
        link("Never asked for"),
    ])
    .await;
    let (headlines, missing) = live(&web).hn(HnList::Top, 3).await.unwrap();
    assert_eq!((titles(&headlines), missing), (vec!["Vec<T> & friends", "Ask HN: Why?", "Third"], vec![]));
    assert_eq!(web.requests("/v0/item").await, 6);

    let post = live(&web).page(&headlines[1].url).await.unwrap();
    assert_eq!((post.text.as_str(), post.author.as_deref()), ("It's odd.\n\nIs it?", Some("ann")));
}

#[tokio::test]
async fn comments_come_in_rank_order_without_the_removed_ones() {
    let web = FakeWeb::start().await;
    let comment = |text: &str| json!({ "by": "ann", "text": text });
    let story = json!({ "title": "Story", "kids": [4, 3, 2, 5] });
    web.list(&[story, comment("Second"), comment("[flagged]"), comment("First &amp; best"), comment("Third")]).await;
    let comments = live(&web).comments("https://news.ycombinator.com/item?id=1", 2).await.unwrap();
    assert_eq!(comments.iter().map(|comment| comment.text.as_str()).collect::<Vec<_>>(), ["First & best", "Second"]);
}

#[tokio::test]
async fn a_story_cannot_lead_to_another_private_server() {
    let web = FakeWeb::start().await;
    let other = FakeWeb::start().await;
    let url = other.article("/private", "Private", "Nobody should read this.").await;
    assert!(live(&web).page(&url).await.unwrap_err().to_string().contains("private address"));
    assert_eq!(other.requests("/").await, 0);
}

#[tokio::test]
async fn a_saved_wire_gives_the_same_pages_and_errors_with_no_network() {
    let web = FakeWeb::start().await;
    let urls = [
        web.article("/pier", "Pier", "The café on the pier is open.").await,
        web.serve("/gone", ResponseTemplate::new(404)).await,
        web.serve("/paper", ResponseTemplate::new(200).set_body_raw("%PDF-1.7", "application/pdf")).await,
    ];
    let mut items: Vec<_> = urls.iter().map(|url| json!({ "title": "Story", "url": url })).collect();
    items.push(json!({ "title": "Ask HN: Tea?", "text": "Or coffee?" }));
    items.push(json!({ "title": "An old server", "url": "gopher://old.example/1" }));
    web.list(&items).await;
    let frozen = live(&web).freeze(20, &|_, _, _| ()).await.unwrap();
    let dir = web.home.path().join("monday");
    frozen.save(&dir).unwrap();
    let asked = web.requests("/").await;

    let saved = Wire::named(dir.to_str().unwrap(), &web.config, &web.http).unwrap();
    assert_eq!((saved.name(), saved.clock().now()), ("monday", frozen.clock().now()));
    for wire in [frozen, saved] {
        let (headlines, _) = wire.hn(HnList::Top, 20).await.unwrap();
        assert_eq!(wire.page(&urls[0]).await.unwrap().text, "The café on the pier is open.");
        assert_eq!(wire.page(&urls[1]).await.unwrap_err().to_string(), "HTTP 404 Not Found");
        assert_eq!(wire.page(&urls[2]).await.unwrap().basis, TextAvailability::LinkOnly);
        assert_eq!(wire.page(&headlines[3].url).await.unwrap().text, "Or coffee?");
        assert_eq!(wire.inventory().await.1[0].why, "its link is not http or https");
        assert!(wire.save(&dir).unwrap_err().to_string().contains("already in use"));
    }
    assert_eq!(web.requests("/").await, asked);
}

#[tokio::test]
async fn a_folder_is_held_to_its_format_and_to_its_own_files() {
    let web = FakeWeb::start().await;
    let dir = web.home.path().join("wire");
    std::fs::create_dir(&dir).unwrap();
    let outside = web.home.path().join("outside.txt");
    std::fs::write(&outside, "Not part of the wire.").unwrap();
    let open = |index: String| {
        std::fs::write(dir.join("wire.json"), index).unwrap();
        Wire::named(dir.to_str().unwrap(), &web.config, &web.http)
    };
    for page in ["../outside.txt", outside.to_str().unwrap()] {
        let story = json!({ "title": "T", "url": "https://site.example/a", "page": page });
        let index = json!({ "format": 1, "clock": "2026-03-10T08:00:00+00:00[UTC]", "stories": [story] });
        let why = open(index.to_string()).unwrap().page("https://site.example/a").await.unwrap_err();
        assert!(why.to_string().contains("outside the wire's folder"), "{why}");
    }
    let refusal = |index: &str| open(index.into()).err().unwrap().to_string();
    assert!(refusal(r#"{"format": 2}"#).contains("newer than this copydesk reads"));
    assert!(refusal("{\n\"format\": 1,\n}").contains("wire.json: trailing comma at line 3"));
}

#[tokio::test]
async fn every_page_of_the_sample_reads_whole() {
    let wire = Wire::sample(copydesk_test_support::shipped()).unwrap();
    let (headlines, _) = wire.hn(HnList::Top, 500).await.unwrap();
    for headline in headlines.iter().filter(|headline| headline.text.is_none()) {
        let text = wire.page(&headline.url).await.unwrap().text;
        assert!(word_count(&text) >= 600 && !text.contains("cookies"), "{}: {text}", headline.url);
    }
    assert_eq!(wire.earlier().await.unwrap()[0].stories.len(), 4);
}

#[tokio::test]
async fn a_prefetched_request_answers_one_later_request() {
    let web = FakeWeb::start().await;
    web.list(&["Ferry", "Pier", "Tide"].map(|title| json!({ "title": title, "url": "https://site.example/a" }))).await;
    let wire = live(&web);
    wire.prefetch(HnList::Top, 2);
    for requests in [4, 8] {
        assert_eq!(titles(&wire.hn(HnList::Top, 3).await.unwrap().0), ["Ferry", "Pier", "Tide"]);
        assert_eq!(web.requests("/v0").await, requests);
    }
}
