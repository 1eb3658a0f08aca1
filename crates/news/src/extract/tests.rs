use std::time::Instant;

use anyhow::Result;
use copydesk_paper::TextAvailability;
use copydesk_platform::text::printable;
use copydesk_platform::{HttpClient, HttpSettings};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::{EXTRACTION_DEADLINE, ExtractedPage, PageBody, blocks, catching_panics};

const OPENING: &str = "The harbour authority reopened the north pier on Monday after two years of repairs, and said \
    that the ferry would return to its old berth within the month.";
const MIDDLE: &str = "Divers replaced forty timber piles with steel ones, working only at slack water, and found that \
    the oldest part of the pier had been built on the hull of a barge.";

fn html(body: &str) -> Result<ExtractedPage> {
    PageBody::Html(format!("<!doctype html><title>Pier reopens</title><body>{body}")).extract()
}

async fn served(response: ResponseTemplate) -> Result<ExtractedPage> {
    let server = MockServer::start().await;
    Mock::given(path("/")).respond_with(response).mount(&server).await;
    let http = HttpClient::new(HttpSettings::default());
    http.trust(&server.uri().parse().unwrap());
    PageBody::fetch(&http, &server.uri()).await?.0.read().await
}

#[test]
fn text_and_markdown_hold_the_same_article_without_boilerplate() {
    let page = html(&format!(
        "<nav><a href=/>Home</a><a href=/x>Sport</a></nav><article><h1>Pier reopens</h1><p>{OPENING}</p>\
         <p>Advertisement</p><h2>What changed</h2><img src=a.png><p>{MIDDLE} See <a href=/plan>the <b>pl</b>an</a>.</p>\
         <ul><li>New steel piles</li><li>A wider deck</li></ul></article><footer>All rights reserved</footer>"
    ))
    .unwrap();
    assert_eq!(page.title, "Pier reopens");
    assert_eq!(
        page.text,
        format!("{OPENING}\n\nWhat changed\n\n{MIDDLE} See the plan.\n\nNew steel piles\n\nA wider deck")
    );
    assert_eq!(
        page.markdown,
        format!("{OPENING}\n\n## What changed\n\n{MIDDLE} See the plan.\n\n- New steel piles\n- A wider deck")
    );
}

#[test]
fn a_short_article_keeps_its_paragraphs_and_loses_its_trailing_teasers() {
    let first = "The north pier reopened on Monday after two years of repairs.";
    let second = "The ferry returns to its berth in June.";
    let page = html(&format!("<article><p>{first}</p><p>{second}</p><p>Tickets are on sale.</p></article>")).unwrap();
    assert_eq!(page.text, format!("{first}\n\n{second}\n\nTickets are on sale."));
    let teasers = "<h3>From the archive</h3><p><a href=/old>The year that the pier burned down</a></p>";
    let page = html(&format!("<article><p>{OPENING}</p><p>{MIDDLE}</p>{teasers}</article>")).unwrap();
    assert_eq!(page.text, format!("{OPENING}\n\n{MIDDLE}"));
}

#[test]
fn a_tiny_page_reads_as_it_stands() {
    assert_eq!(html("<div>Closed today.</div>").unwrap().text, "Closed today.");
    assert_eq!(html("<p>Closed today.</p><p>Back on Monday.</p>").unwrap().text, "Closed today.\n\nBack on Monday.");
}

#[test]
fn each_barrier_is_named() {
    let paid = r#"<script type="application/ld+json">{"isAccessibleForFree": false}</script>"#;
    let cases = [
        (
            "<p>We use cookies to improve your visit. You can change your settings at any time.</p>".into(),
            "cookie wall",
        ),
        (
            "<div class=cookie-banner><p>We value your privacy</p><button>Accept all</button></div>".into(),
            "cookie wall",
        ),
        ("<h1>Just a moment</h1><p>Verify you are human by completing the action below.</p>".into(), "bot check"),
        ("<noscript>You need to enable JavaScript to run this app.</noscript><div id=app></div>".into(), "JavaScript"),
        (format!("<article><p>{OPENING}</p><p>Subscribe to continue reading.</p></article>"), "paywall"),
        (format!("<article><p>{OPENING}</p></article><aside>This article is for subscribers only.</aside>"), "paywall"),
        (format!("{paid}<article><p>{OPENING}</p></article>"), "paywall"),
    ];
    for (body, wall) in cases {
        let outcome = html(&body).map_err(|error| error.to_string());
        assert!(outcome.as_ref().is_err_and(|why| why.contains(wall)), "{body}: {outcome:?}");
    }
}

#[test]
fn a_short_page_and_a_report_on_cookie_walls_are_not_barriers() {
    let report = "The regulator fined a retailer whose cookie banner said “we use cookies” and offered no way to reject \
        all tracking. It ruled that consent to cookies must be as easy to refuse as to give, and gave the firm's \
        advertising partners a month to delete the data.";
    for text in ["The pier is open again.", report] {
        let banner = "<div class=cookie-banner>We use cookies. <button>Accept all</button></div>";
        assert_eq!(html(&format!("{banner}<article><p>{text}</p></article>")).unwrap().text, text);
    }
}

#[test]
fn a_page_past_a_limit_is_refused_quickly() {
    let start = Instant::now();
    for (body, limit) in [
        ("<div>".repeat(200_000), "nested deeper than the limit of 512"),
        ("<span><div></span>".repeat(2_000), "nested deeper than the limit of 512"),
        ("<br>".repeat(100_001), "limit of 100000 HTML elements"),
        ("x".repeat(11 << 20), "limit of 10 MiB"),
    ] {
        let why = html(&body).unwrap_err().to_string();
        assert!(why.contains(limit), "{why}");
    }
    assert!(start.elapsed() < EXTRACTION_DEADLINE);
}

#[tokio::test]
async fn a_page_just_within_the_nesting_limit_reads() {
    let page = PageBody::Html(format!("{}<p>{OPENING}</p>", "<div>".repeat(500))).read().await.unwrap();
    assert_eq!(page.text, OPENING);
}

#[tokio::test]
async fn the_charset_comes_from_the_header_or_else_from_the_page() {
    for (kind, head) in
        [("text/html; charset=ISO-8859-1", "<meta charset=utf-8>"), ("text/html", "<meta charset=latin1>")]
    {
        let body = [head.as_bytes(), b"<article><p>Un caf\xe9 sur le port.</p></article>"].concat();
        let page = served(ResponseTemplate::new(200).set_body_raw(body, kind)).await.unwrap();
        assert_eq!(page.text, "Un café sur le port.", "{kind}");
    }
}

#[tokio::test]
async fn a_pdf_is_a_link_and_a_challenge_is_named() {
    let pdf = served(ResponseTemplate::new(200).set_body_raw("%PDF-1.7", "application/octet-stream")).await.unwrap();
    assert_eq!((pdf.basis, pdf.text.as_str()), (TextAvailability::LinkOnly, ""));
    let challenge = ResponseTemplate::new(403).set_body_raw("<title>Just a moment...</title>", "text/html");
    assert_eq!(
        served(challenge).await.unwrap_err().to_string(),
        "a bot check stands in place of the article (HTTP 403)"
    );
}

#[test]
fn a_markdown_file_reads_the_same_as_windows_saves_it() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("NOTES.MD");
    let text =
        "\u{feff}# Pier\r\n\r\nIt is *open*,\r\nsays [the port](https://port.example).\r\n\r\n* one\r\n* two\r\n";
    for bytes in [text.into(), text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()] {
        std::fs::write(&file, bytes).unwrap();
        let page = PageBody::of_file(&file).unwrap().extract().unwrap();
        assert_eq!((page.title.as_str(), page.text.as_str()), ("Pier", "It is open, says the port.\n\none\n\ntwo"));
    }
}

#[test]
fn lists_tables_and_code_keep_their_shape_and_links_their_place() {
    let mut page = blocks::of_fragment(
        "<ol start=3><li>See <a href='/plan'>the  plan </a>first<ul><li><a href='javascript:go()'>Piles</a></ul><li>Dig</ol>\
         <table><tr><th><th>Cost<tr><td><p>Steel</p><td><a href='/plan'>9</a></table><pre>a\n\n  b</pre>\
         <a href='https://b.example/'><p>More</p></a>",
    );
    page.markup.resolve_links("https://a.example/pier/");
    let expected = "3. See the plan[1] first\n   - Piles\n4. Dig\n\n| | Cost\n| Steel | 9[1]\n\n    a\n    \n      b\n\n\
        More[2]\n\n[1]: https://a.example/plan\n[2]: https://b.example/";
    assert_eq!(blocks::with_numbered_links(&page), expected);
    assert_eq!(page.markup.show(&page.text, &mut Vec::new()).last().unwrap().paragraph, 8);
}

#[test]
fn an_opening_paragraph_in_a_container_of_its_own_is_kept() {
    let rest: String = (1..6).map(|day| format!("<p>On day {day}: {MIDDLE}</p>")).collect();
    let page = format!(
        "<div class=top><h1>Pier reopens</h1><div class=intro><p>{OPENING}</div></div><div class=post-content>{rest}</div>"
    );
    assert!(html(&page).unwrap().text.starts_with(OPENING));
}

#[test]
fn a_panic_in_the_extractor_is_an_error() {
    assert_eq!(
        catching_panics::<()>(|| panic!("odd page")).unwrap_err().to_string(),
        "the extractor failed on this page"
    );
}

proptest! {
    #![proptest_config(Config { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn any_tag_soup_gives_printable_paragraphs(soup in r"(</?(p|li|pre|td|b|br|h1)>|&#27;|&lt;|[a-c \n\x1b<é]){0,40}") {
        let text = blocks::of_fragment(&soup).text;
        prop_assert_eq!(&text, &printable(&text));
    }
}

fn with_article(extra: &str) -> String {
    html(&format!("<article><p>{OPENING}</p>{extra}<p>{MIDDLE}</p></article>")).unwrap().text
}

#[test]
fn a_sentence_keeps_every_word_that_is_shown_and_no_other() {
    for (markup, shown) in [
        ("<a class=share-widget href=/x>old</a>", "old"),
        ("old<sup><a href=#note-4>[4]</a></sup>", "old"),
        ("o&shy;ld<span hidden>, unseen,</span>", "old"),
        ("<span class=katex><math><mn>9</mn><mi>m</mi></math><span aria-hidden=true>9m</span></span>", "9 m"),
    ] {
        let text = with_article(&format!("<p>Anglers may use the {markup} jetty until the end of the season.</p>"));
        assert!(text.contains(&format!("\nAnglers may use the {shown} jetty until")), "{markup}: {text}");
    }
}

#[test]
fn code_keeps_its_lines_and_a_section_is_kept_whatever_its_heading() {
    let code = "for tide in tides:\n    print(tide)  # metres";
    assert!(with_article(&format!("<pre>{}</pre>", code.replace('\n', "<br>"))).contains(code));
    assert!(blocks::of_plain(code).text.contains(code));
    let berths = "Two trawlers will share the eastern berth until the dredging is done.";
    let section = format!("<div id=sharing-berths><h2>Sharing berths</h2><p>{berths}</p></div>");
    assert!(with_article(&section).contains(berths));
}

#[test]
fn a_headline_is_whole_and_an_author_is_right_or_left_out() {
    let page = |head: &str, top: &str| {
        PageBody::Html(format!("{head}<article>{top}<p>{OPENING}</p><p>{MIDDLE}</p></article>")).extract().unwrap()
    };
    let blog = page("<title>Piles: steel - or timber? | Quay</title>", "<h1>Piles: steel - or timber?</h1>");
    assert_eq!((blog.title.as_str(), blog.author), ("Piles: steel - or timber?", None));
    assert_eq!(page("<title>Piles | Quay</title>", "<h2 class=author-guide>Writing Guides</h2>").author, None);
    assert_eq!(page("<meta name=author content='Ada Venn'>", "").author.unwrap(), "Ada Venn");
}

#[test]
fn the_description_is_the_authors_own_and_about_this_page() {
    let described = |title: &str, meta: &str, body: &str| {
        let head = format!("<title>{title} | Quay</title><meta name=description content='{meta}'>");
        let page = PageBody::Html(format!("{head}<article><p>{OPENING}</p>{body}<p>{MIDDLE}</p></article>"));
        page.extract().unwrap().description
    };
    let own = "Steel piles have replaced timber ones, and the ferry returns this month.";
    assert_eq!(described("Pier reopens", own, "").unwrap(), own);
    assert_eq!(described("Pier reopens", "", &format!("<p>TL;DR: {own}</p>")).unwrap(), own);
    for other in [
        &OPENING[..90],
        &format!("Staff Report {}", &OPENING[..88]),
        "Quay has all the harbour and ferry repairs of the month.",
        "Buy cheap boots online now, at the lowest prices ever.",
    ] {
        assert_eq!(described("Pier reopens", other, ""), None, "{other}");
    }
    let items = ["Check the tide", "Wear good boots", "Tell a friend"];
    let list: String = (1..)
        .zip(items)
        .map(|(n, item)| format!("<h2>{n}. {item}</h2><p>{item}, as every walker on the mud flats is taught to.</p>"))
        .collect();
    assert_eq!(described("3 rules for mud", "", &list).unwrap(), "Check the tide. Wear good boots. Tell a friend.");
}

#[test]
fn a_talkative_bot_check_and_a_redirect_stub_are_not_articles() {
    let wall = format!("<title>Checking your browser</title><p>{OPENING}</p><p>{MIDDLE}</p>");
    let stub = "<meta http-equiv=Refresh content='0;URL=/new'><p>This page has moved.</p>";
    for (page, why) in [(wall.as_str(), "bot check"), (stub, "redirects")] {
        assert!(PageBody::Html(page.into()).extract().unwrap_err().to_string().contains(why));
    }
}

#[test]
fn an_article_inside_an_unclosed_menu_reads_like_one_beside_a_menu() {
    let article = format!("<article><h1>Pier reopens</h1><p>{OPENING}</p><p>{MIDDLE}</p></article>");
    let kept = |menu: &str| super::prepare::without_menus(&dom_query::Document::from(format!("{menu}{article}")));
    let closed = kept("<nav><a href=/sport>Sport</a></nav>");
    assert!(closed.contains(&article) && !closed.contains("Sport"), "{closed}");
    assert!(kept("<nav><a href=/sport>Sport</a>").contains(&article));
}
