use std::collections::HashSet;

use anyhow::Result;
use copydesk_memory::canonical_url;
use copydesk_paper::{FetchFailure, Headline};
use copydesk_platform::HttpClient;
use jiff::{SignedDuration, Timestamp};
use serde_json::json;
use tempfile::TempDir;
use wiremock::matchers::{basic_auth, header, path};
use wiremock::{Mock, MockServer, ResponseTemplate};

use super::{Feed, FeedEntry, Feeds, Imported, Subscription, entry, history, parse};

fn rss(items: &str) -> String {
    let content = "xmlns:content=\"http://purl.org/rss/1.0/modules/content/\"";
    format!("<rss version=\"2.0\" {content}><channel><title>Harbour News</title>{items}</channel></rss>")
}

fn item(title: &str, day: u8) -> String {
    format!("<item><title>{title}</title><link>/{day}</link><pubDate>{day} Mar 2026 08:00 GMT</pubDate></item>")
}

fn read(document: impl AsRef<str>) -> Result<Feed> {
    let url = "https://harbour.example/news/feed?key=private".parse().unwrap();
    parse::parse(document.as_ref(), &url, &url)
}

fn only_entry(fields: &str) -> Headline {
    read(rss(&format!("<item>{fields}</item>"))).unwrap().entries.remove(0).headline
}

fn open(home: &TempDir) -> Result<Feeds> {
    let config = copydesk_test_support::config(home.path(), &[]);
    Feeds::open(&config, &HttpClient::new(config.settings.http))
}

async fn serve(server: &MockServer, at: &str, body: String, media_type: &str) {
    let response = ResponseTemplate::new(200).set_body_raw(body, media_type).insert_header("etag", "\"1\"");
    Mock::given(path(at)).respond_with(response).mount(server).await;
}

fn import(feeds: &Feeds, home: &TempDir, urls: &[String]) -> Result<Imported> {
    let outlines: String = urls.iter().map(|url| format!("<outline xmlUrl=\"{url}\"/>\n")).collect();
    std::fs::write(home.path().join("in.opml"), format!("<opml><body>{outlines}</body></opml>")).unwrap();
    feeds.import(&home.path().join("in.opml"))
}

#[test]
fn titles_are_plain_text_and_links_are_absolute() {
    let cases = [
        ("&lt;b&gt;Fish&lt;/b&gt; &amp;amp; chips", "Fish & chips"),
        ("Vec&lt;T&gt; &amp;#8211; explained", "Vec<T> – explained"),
        ("AT&amp;T\n wins", "AT&T wins"),
    ];
    for (written, title) in cases {
        let entry = only_entry(&format!("<title>{written}</title><link>tides</link>"));
        assert_eq!((entry.title.as_str(), entry.url.as_str()), (title, "https://harbour.example/news/tides"));
        assert_eq!(entry.outlet.unwrap(), "Harbour News");
    }
}

#[test]
fn whole_articles_are_text_and_teasers_are_blurbs() {
    let long = "The tide rose. ".repeat(50);
    let with =
        |html: &str| only_entry(&format!("<link>/a</link><content:encoded><![CDATA[{html}]]></content:encoded>"));
    let whole = with(&format!(
        "<h2>Tides</h2><script>x()</script><p>{long}</p>It <i>fell</i>.<p>The post A appeared first on B."
    ));
    assert_eq!(whole.text.unwrap(), format!("Tides\n\n{}\n\nIt fell.", long.trim()));
    for teaser in [format!("{long} [&hellip;]"), format!("{long}<a>Continue reading Tides</a>"), "Short.".into()] {
        let entry = with(&teaser);
        assert!(entry.text.is_none() && entry.blurb.is_some(), "{teaser}");
    }
    let described = only_entry(&format!("<link>/a</link><description>{long}</description>"));
    assert_eq!((described.text, described.blurb.as_deref()), (None, Some(long.trim())));
}

#[test]
fn a_feeds_other_dates_show_whether_its_days_come_first() {
    for (other, month) in [("03/25/2026", "04"), ("25/03/2026", "05")] {
        let dated = |date| format!("<item><title>Tides</title><pubDate>{date} 12:00</pubDate></item>");
        let first = read(rss(&(dated("04/05/2026") + &dated(other)))).unwrap().entries.remove(0);
        assert_eq!(first.headline.published.unwrap().strftime("%m").to_string(), month);
    }
}

#[test]
fn json_feed_text_is_kept_however_short() {
    let items = [json!({"id": "1", "url": "/a", "content_text": "a <b> &amp; c\nMore..."})];
    let feed = json!({"version": "https://jsonfeed.org/version/1.1", "title": "Wire", "items": items});
    assert_eq!(read(feed.to_string()).unwrap().entries[0].headline.text.as_deref(), Some("a <b> &amp; c\n\nMore..."));
}

#[test]
fn entries_without_a_web_link_get_addresses_of_their_own() {
    let note = |text: &str| only_entry(&format!("<link>javascript:x()</link><description>{text}</description>"));
    let [one, two] = ["Gate shut.", "Gate open."].map(note).map(entry::with_title);
    assert_eq!((one.title.as_str(), one.text.as_deref()), ("Gate shut.", Some("Gate shut.")));
    assert!(one.url.starts_with("https://harbour.example/?entry=") && one.url != two.url, "{}", one.url);
}

#[test]
fn unreadable_items_are_an_error_and_a_quiet_feed_is_not() {
    let atom = |namespace| format!("<feed xmlns=\"{namespace}\"><entry><title>Tides</title></entry></feed>");
    assert!(read(atom("urn:unknown")).unwrap_err().to_string().contains("has items"));
    assert_eq!(read(atom("http://purl.org/atom/ns#")).unwrap().entries[0].headline.title, "Tides");
    assert_eq!(read(rss("")).unwrap().entries, []);
    for version in ["", " version='0.94'"] {
        let feed = format!("<?xml version=\"1.0\"?>\n{}", rss(&item("Tides", 11)).replace(" version=\"2.0\"", version));
        assert_eq!(read(feed).unwrap().entries[0].headline.title, "Tides");
    }
    assert!(read("<!DOCTYPE html><p>Hello").unwrap_err().to_string().contains("web page"));
}

#[tokio::test]
async fn an_unchanged_feed_gives_its_last_entries_and_a_broken_one_is_named() {
    let server = MockServer::start().await;
    let home = TempDir::new().unwrap();
    Mock::given(header("if-none-match", "\"1\""))
        .respond_with(ResponseTemplate::new(304))
        .expect(1)
        .mount(&server)
        .await;
    serve(&server, "/feed", rss(&[item("Old", 11), item("New", 13), item("Middle", 12)].concat()), "text/xml").await;
    import(&open(&home).unwrap(), &home, &["/feed", "/gone"].map(|end| server.uri() + end)).unwrap();
    assert_eq!(server.received_requests().await.unwrap().len(), 0);

    for _morning in 0..2 {
        let (headlines, missing) = open(&home).unwrap().headlines(2).await;
        assert_eq!(headlines.iter().map(|entry| &entry.title).collect::<Vec<_>>(), ["New", "Middle"]);
        assert_eq!(missing, [FetchFailure::new("feed 127.0.0.1", "HTTP 404 Not Found")]);
    }
    let list = open(&home).unwrap().list().unwrap();
    assert_eq!((list[0].title.as_str(), list[0].health.failures, list[1].health.failures), ("Harbour News", 0, 2));
    assert_eq!(list[0].health.newest_entry, "2026-03-13T08:00:00Z".parse().ok());
}

#[tokio::test]
async fn a_feed_is_found_from_its_site_and_removed_by_title() {
    let server = MockServer::start().await;
    let home = TempDir::new().unwrap();
    let link = |href| format!("<link rel=\"Alternate\" type=\"application/rss+xml\" href=\"{href}\">");
    serve(&server, "/", link("/comments") + &link("/posts"), "text/html").await;
    serve(&server, "/quiet/", "<p>No links".into(), "text/html").await;
    for at in ["/comments", "/posts", "/quiet/index.xml"] {
        serve(&server, at, rss(&item("Tides", 11)), "text/xml").await;
    }
    let feeds = open(&home).unwrap();
    for (site, feed) in [("", "/posts"), ("/", "/posts"), ("/quiet/", "/quiet/index.xml")] {
        assert_eq!(feeds.add(&(server.uri() + site)).await.unwrap().url, server.uri() + feed);
    }
    assert!(feeds.remove("harbour news").unwrap_err().to_string().contains("several"));
    feeds.remove(&(server.uri() + "/posts")).unwrap();
    feeds.remove("harbour news").unwrap();
    assert_eq!(feeds.list().unwrap(), []);
}

#[tokio::test]
async fn a_page_cannot_subscribe_the_reader_to_another_private_server() {
    let site = MockServer::start().await;
    let hidden = MockServer::start().await;
    let home = TempDir::new().unwrap();
    serve(&site, "/", format!("<link rel=alternate type=application/rss+xml href={}>", hidden.uri()), "text/html")
        .await;
    let error = open(&home).unwrap().add(&site.uri()).await.unwrap_err();
    assert!(error.to_string().contains("private address"), "{error}");
    assert_eq!(hidden.received_requests().await.unwrap().len(), 0);
}

#[test]
fn an_import_is_whole_or_nothing() {
    let home = TempDir::new().unwrap();
    let feeds = open(&home).unwrap();
    let good = String::from("https://a.example/feed");
    let error = import(&feeds, &home, &[good.clone(), "ftp://b.example".into()]).unwrap_err();
    assert!(error.to_string().contains("in.opml, line 2"), "{error}");
    assert_eq!(import(&feeds, &home, &[good.clone(), good]).unwrap(), Imported { added: 1, already_subscribed: 1 });
}

#[test]
fn an_export_replaces_only_an_earlier_one_and_never_with_nothing() {
    let home = TempDir::new().unwrap();
    let feeds = open(&home).unwrap();
    import(&feeds, &home, &["https://a.example/feed".into()]).unwrap();
    assert!(feeds.export_to(&home.path().join("in.opml")).unwrap_err().to_string().contains("not an earlier export"));
    let backup = home.path().join("backup.opml");
    feeds.export_to(&backup).and_then(|()| feeds.export_to(&backup)).unwrap();
    feeds.remove("a.example").unwrap();
    assert!(feeds.export_to(&backup).is_err());
    assert_eq!(feeds.import(&backup).unwrap().added, 1);
}

#[test]
fn writers_that_start_together_lose_nothing() {
    let home = TempDir::new().unwrap();
    std::thread::scope(|scope| {
        for n in 0..6 {
            let home = &home;
            let feed = Subscription { url: n.to_string(), ..Subscription::default() };
            scope.spawn(move || open(home).unwrap().store.insert(&[feed]).unwrap());
        }
    });
    assert_eq!(open(&home).unwrap().list().unwrap().len(), 6);
}

#[test]
fn a_newer_store_is_refused_untouched() {
    let home = TempDir::new().unwrap();
    let path = home.path().join("feeds.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 99).unwrap();
    let before = std::fs::read(&path).unwrap();
    assert!(format!("{:#}", open(&home).err().unwrap()).contains("upgrade copydesk"));
    assert_eq!(std::fs::read(&path).unwrap(), before);
}

#[test]
fn sloppy_xml_reads_like_clean_xml() {
    for (written, title) in [
        ("Q&A on salt & vinegar; part 2", "Q&A on salt & vinegar; part 2"),
        ("Caf&eacute;&nbsp;&mdash; it&#146;s &madeup;", "Café — it’s &madeup;"),
        ("Tide\u{c}s &#x1B;turn&#8;", "Tides turn"),
        ("Swell < 2 m, wind <5 knots", "Swell < 2 m, wind <5 knots"),
        ("<![CDATA[Rock & roll < jazz]]>", "Rock & roll < jazz"),
    ] {
        let entry = only_entry(&format!("<title>{written}</title><link>/a?x=1&reg=2</link>"));
        assert_eq!((entry.title.as_str(), entry.url.as_str()), (title, "https://harbour.example/a?x=1&reg=2"));
    }
}

#[tokio::test]
async fn a_feed_larger_than_any_page_is_read_in_the_charset_of_its_header() {
    let server = MockServer::start().await;
    let xml = rss(&format!("<!--{}-->{}", " ".repeat(11 << 20), item("5 @", 11)));
    let bytes: Vec<u8> = xml.bytes().map(|byte| if byte == b'@' { 0xa4 } else { byte }).collect();
    let response = ResponseTemplate::new(200).set_body_raw(bytes, "text/xml; charset=iso-8859-15");
    Mock::given(path("/")).respond_with(response).mount(&server).await;
    let (_, feed) = super::find_feed(&HttpClient::new(Default::default()), &server.uri()).await.unwrap();
    assert_eq!(feed.entries[0].headline.title, "5 €");
}

/// An entry from `ID|LINK|TITLE|TEXT|DAY`.
fn entry_of(fields: &str) -> FeedEntry {
    let tags = ["guid", "link", "title", "description", "pubDate"].into_iter().zip(fields.split('|'));
    let element = |(tag, value): (&str, &str)| match tag {
        "pubDate" => format!("<{tag}>{value} Mar 2026 08:00 GMT</{tag}>"),
        _ => format!("<{tag}>{value}</{tag}>"),
    };
    let elements: String = tags.filter(|(_, value)| !value.is_empty()).map(element).collect();
    read(rss(&format!("<item>{elements}</item>"))).unwrap().entries.remove(0)
}

/// The titles left unread if all of the first response is read, and the others then arrive.
fn unread_after(responses: &[&[&str]]) -> Vec<String> {
    let merge = |known, listed: &&[&str]| {
        history::merge(listed.iter().copied().map(entry_of).collect(), known, 100, Timestamp::UNIX_EPOCH)
    };
    let first = merge(Vec::new(), &responses[0]);
    let read: Vec<_> = first.iter().map(|entry| canonical_url(&entry.headline.url)).collect();
    let last = responses[1..].iter().fold(first, merge);
    let urls: HashSet<_> = last.iter().map(|entry| canonical_url(&entry.headline.url)).collect();
    assert_eq!(urls.len(), last.len(), "{last:?}");
    let unread = last.into_iter().filter(|entry| !entry.urls().any(|url| read.contains(&canonical_url(url))));
    unread.map(|entry| entry.headline.title).collect()
}

#[test]
fn an_edited_entry_stays_read() {
    for (before, after) in [
        ("1|/a|Gales|Force 8.|1", "1|/a|Gales ease|Force 6.|3"),
        ("1|/a|Gales||1", "1|/b|Gales ease||1"),
        ("1|/a|Gales|Force 8.|1", "2|/a|Gales|Force 8.|3"),
        ("|/a|Gails|Force 8.|", "|/a|Gales|Force 8.|"),
        ("|/a|Gales|Force 8.|1", "|/a?utm_source=x|Gales|Force 9.|1"),
        ("|/a|Gales||1", "|https://moved.example/a|Gales||1"),
        ("|/a|Gales|Force 8.|", "|/b|Gales|Force 8.|"),
        ("/gails|/gails|Gails|Force 8.|1", "/gales|/gales|Gales|Force 8.|1"),
        ("1||Gails||", "1||Gales||"),
    ] {
        assert_eq!(unread_after(&[&[before], &[after]]), [""; 0], "{after}");
        assert_eq!(unread_after(&[&[before], &[], &[after], &[before, before]]), [""; 0], "{after}");
    }
}

#[test]
fn a_new_entry_is_unread_whatever_it_shares_with_a_read_one() {
    for (old, new) in [
        ("1|/a|Gales|Force 8.|1", "2|/a|Fog|Until noon.|1"),
        ("1|/a|Fog|Until ten.|1", "2|/a|Fog|Until noon.|1"),
        ("1|/a|Gales|Force 8.|1", "1|/b|Fog|Until noon.|1"),
        ("|/a|Fog|Until ten.|1", "|/a|Fog|Until noon.|2"),
        ("|/a#1|Gales||", "|/a#2|Fog||"),
        ("|/a|Fog||1", "|/b|Fog||8"),
        ("||Gales||", "||Fog||"),
    ] {
        assert_eq!(unread_after(&[&[old], &[new, old], &[new], &[]]), ["Fog"], "{new}");
        assert_eq!(unread_after(&[&[old], &[new], &[old]]), ["Fog"], "{new}");
    }
    let newest_has_the_front_page = ["2|/latest|Fog|Until noon.|2", "1|/1|Gales|Force 8.|1"];
    assert_eq!(unread_after(&[&["1|/latest|Gales|Force 8.|1"], &newest_has_the_front_page]), ["Fog"]);
    let series = ["|/a|Fog||3", "|/a|Fog||2", "|/a|Fog||1"];
    assert_eq!(unread_after(&[&series[1..], &series[..2]]), ["Fog"]);
}

#[test]
fn a_first_read_takes_the_newest_and_later_ones_take_all_that_is_new() {
    let merge = |known, newest: u8| {
        let listed = (1..=newest).map(|day| entry_of(&format!("|/{day}|Day {day}||{day}"))).collect();
        history::merge(listed, known, 3, Timestamp::UNIX_EPOCH)
    };
    let entries = merge(merge(Vec::new(), 10), 20);
    assert_eq!((entries.len(), entries[12].headline.title.as_str()), (13, "Day 8"));
}

#[test]
fn an_undated_feed_is_listed_newest_first_whichever_end_it_grows_at() {
    for is_oldest_first in [true, false] {
        let merge = |known, posts: std::ops::RangeInclusive<u8>| {
            let mut listed: Vec<_> = posts.map(|post| entry_of(&format!("|/{post}|{post}||"))).collect();
            if !is_oldest_first {
                listed.reverse();
            }
            history::merge(listed, known, 3, Timestamp::UNIX_EPOCH)
        };
        let mut entries = merge(Vec::new(), 1..=5);
        assert_eq!(entries.len(), 5);
        for (posts, wanted) in [(1..=7, "7654321"), (1..=7, "7654321"), (3..=9, "987654321")] {
            entries = merge(entries, posts);
            assert_eq!(entries.iter().map(|entry| entry.headline.title.as_str()).collect::<String>(), wanted);
        }
    }
}

#[test]
fn the_rest_of_a_feed_that_was_stored_in_part_is_not_taken_for_its_newest() {
    let listed: Vec<_> = (1..=5).map(|post| entry_of(&format!("|/{post}|{post}||"))).collect();
    assert_eq!(history::merge(listed.clone(), listed[..3].to_vec(), 3, Timestamp::UNIX_EPOCH), listed);
}

#[test]
fn an_undated_entry_is_kept_beside_a_long_dated_backlog() {
    let dated = (1..=6).map(|day| entry_of(&format!("|/{day}|{day}||{day}")));
    let listed: Vec<_> = dated.chain([entry_of("|/u|u||")]).collect();
    let merge = |known| history::merge(listed.clone(), known, 3, Timestamp::UNIX_EPOCH);
    assert_eq!(merge(merge(Vec::new())).iter().map(|entry| entry.headline.title.as_str()).collect::<String>(), "654u");
}

#[tokio::test]
async fn a_dropped_entry_is_kept_out_of_papers_and_ages_out_only_while_its_feed_answers() {
    let server = MockServer::start().await;
    let home = TempDir::new().unwrap();
    let feeds = open(&home).unwrap();
    let impatient = Feeds { retention: SignedDuration::ZERO, ..feeds.clone() };
    import(&feeds, &home, &[server.uri()]).unwrap();
    let counts = async |feeds: &Feeds, response: ResponseTemplate| {
        let _mounted = Mock::given(path("/")).respond_with(response).mount_as_scoped(&server).await;
        (feeds.headlines(9).await.0.len(), feeds.cached().unwrap()[0].1.len())
    };
    let with = |items: &str| ResponseTemplate::new(200).set_body_string(rss(items)).insert_header("etag", "\"1\"");
    assert_eq!(counts(&feeds, with(&item("Tides", 11))).await, (1, 1));
    assert_eq!(counts(&feeds, with("")).await, (0, 1));
    assert_eq!(counts(&feeds, with(&item("Fog", 12))).await, (1, 2));
    assert_eq!(counts(&impatient, ResponseTemplate::new(404)).await, (0, 2));
    assert_eq!(counts(&impatient, ResponseTemplate::new(304)).await, (1, 1));
}

#[tokio::test]
async fn a_private_feed_is_read_and_exported_but_its_secrets_are_never_shown() {
    let server = MockServer::start().await;
    let home = TempDir::new().unwrap();
    let items = "<item><title>One</title><link>one</link></item>\
        <item><title>Two</title><link>/two?auth=damson</link><comments>#talk</comments></item>";
    let private = Mock::given(path("/7c1e94ab03/rss")).and(basic_auth("kim", "quince"));
    private.respond_with(ResponseTemplate::new(200).set_body_string(rss(items))).mount(&server).await;
    let site = server.uri().replace("//", "//kim:quince@");
    let urls = ["rss", "gone"].map(|name| format!("{site}/7c1e94ab03/{name}?auth=damson"));
    let feeds = open(&home).unwrap();
    import(&feeds, &home, &urls).unwrap();

    let (headlines, missing) = feeds.headlines(5).await;
    assert_eq!((headlines.len(), missing.len()), (2, 1));
    assert_eq!(headlines[1].url, server.uri() + "/two");
    assert!(urls.iter().all(|url| feeds.export().unwrap().contains(&format!("xmlUrl=\"{url}\""))));
    let listed = feeds.list().unwrap();
    let shown = [
        format!("{headlines:?} {missing:?} {listed:?}"),
        format!("{:?}", feeds.add(&urls[0]).await.unwrap()),
        format!("{:#}", feeds.add(&urls[1]).await.unwrap_err()),
        format!("{:#}", feeds.add(&urls[1].replace("http", "ftp")).await.unwrap_err()),
        format!("{:#}", feeds.remove(&site).unwrap_err()),
        format!("{:?}", feeds.remove(&listed[1].url).unwrap()),
    ];
    for text in shown {
        assert!(["quince", "damson", "7c1e94ab03"].iter().all(|secret| !text.contains(secret)), "{text}");
    }
}

#[test]
fn an_entrys_own_text_keeps_its_code_and_its_links_without_the_feeds_key() {
    let html = format!("<p>{}<a href='x?key=private'>More</a><pre>cd pier\n  make</pre>", "The tide rose. ".repeat(50));
    let entry = only_entry(&format!("<link>/a/</link><content:encoded><![CDATA[{html}]]></content:encoded>"));
    assert!(entry.text.unwrap().ends_with("More\n\ncd pier\n  make"));
    assert_eq!(entry.markup.links[0].1, "https://harbour.example/a/x");
}

#[tokio::test]
async fn a_feed_that_asks_for_a_pause_is_left_alone_by_later_runs() {
    let (server, home) = (MockServer::start().await, TempDir::new().unwrap());
    let tomorrow = (Timestamp::now() + SignedDuration::from_hours(24)).strftime("%a, %d %b %Y %H:%M:%S GMT");
    let busy = ResponseTemplate::new(503).insert_header("retry-after", tomorrow.to_string());
    Mock::given(path("/feed")).respond_with(busy).expect(1).mount(&server).await;
    import(&open(&home).unwrap(), &home, &[format!("{}/feed", server.uri())]).unwrap();
    open(&home).unwrap().headlines(5).await;
    assert!(open(&home).unwrap().headlines(5).await.1[0].why.contains("asked not to be asked before"));
}

#[tokio::test]
async fn only_a_permanent_move_that_lasts_changes_the_address_and_its_entries_go_with_it() {
    let (server, home) = (MockServer::start().await, TempDir::new().unwrap());
    let feeds = open(&home).unwrap();
    for (from, to, status) in [("/old", "/new", 301), ("/away", "/elsewhere", 302)] {
        serve(&server, to, rss(&item(&format!("Lighthouses {status}"), 1)), "application/rss+xml").await;
        let redirect = ResponseTemplate::new(status).insert_header("location", to);
        Mock::given(path(from)).respond_with(redirect).mount(&server).await;
        import(&feeds, &home, &[server.uri() + from]).unwrap();
    }
    for expected in [["/old", "/away"], ["/old", "/away"], ["/new", "/away"], ["/new", "/away"]] {
        assert_eq!(feeds.headlines(5).await.1, []);
        let urls: Vec<_> = feeds.list().unwrap().into_iter().map(|feed| feed.url.replace(&server.uri(), "")).collect();
        assert_eq!(urls, expected);
        assert_eq!(
            ["lighthouse", "lighthouse 301", "buoy"].map(|words| feeds.with_words(words).unwrap().len()),
            [2, 1, 0]
        );
    }
}
