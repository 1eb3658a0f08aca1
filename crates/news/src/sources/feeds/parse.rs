//! Parses RSS, Atom and JSON Feed with feed-rs. That library skips elements that it does not know, so a document
//! with items that yields no entry is an error here: otherwise it would look like a feed with no news.

use std::borrow::Cow;
use std::sync::LazyLock;
use std::time::SystemTime;

use anyhow::{Result, anyhow, ensure};
use copydesk_platform::{HttpClient, HttpResponse};
use feed_rs::parser::ParseFeedError;
use jiff::tz::TimeZone;
use regex::{Captures, Regex};
use url::Url;

use super::entry::{self, FeedEntry};
use super::{dates, plain_text, xml_repair};

/// A podcast that lists every episode can be several times the size of any page.
pub const MAX_FEED: usize = 32 << 20;
/// A parsed entry takes far more memory than a short one's XML.
const MAX_ENTRIES: usize = 50_000;

/// A parsed feed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Feed {
    pub title: String,
    /// In the feed's own order.
    pub entries: Vec<FeedEntry>,
}

/// Fetches and parses the feed at `url`.
pub async fn fetch(http: &HttpClient, url: &Url) -> Result<Feed> {
    feed(http.with_max_body(MAX_FEED).get(url.as_str()).await?, url).await
}

/// Parses off the async threads, since a large feed takes long enough to stall other requests.
pub async fn feed(response: HttpResponse, requested: &Url) -> Result<Feed> {
    let requested = requested.clone();
    tokio::task::spawn_blocking(move || parse(&response.text(), &response.url, &requested)).await?
}

pub fn parse(text: &str, url: &Url, requested: &Url) -> Result<Feed> {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?i-u)<(\w+:)?(item|entry)[\s>]"));

    let is_json = text.trim_start().starts_with('{');
    let items = if is_json { text.matches("\"id\"").count() } else { ITEM.find_iter(text).count() };
    ensure!(items <= MAX_ENTRIES, "more than the limit of {MAX_ENTRIES} entries");
    let document = match is_json {
        true => text.to_owned(),
        false => with_known_version(&with_current_namespace(&xml_repair::repair(text))).into_owned(),
    };
    let zone = TimeZone::system();
    let day_first = dates::puts_day_first(text);
    let parser = feed_rs::parser::Builder::new()
        .base_uri(Some(url))
        // A made-up ID would differ from one run to the next.
        .id_generator(|_, _, _| String::new())
        .timestamp_parser(move |text| {
            let text = if day_first { dates::with_dots(text) } else { text.into() };
            Some(SystemTime::try_from(dates::parse(&text, &zone)?).ok()?.into())
        })
        .build();
    let parsed = parser.parse(document.trim_start().as_bytes()).map_err(|error| explain(&error, text))?;
    let title = parsed.title.as_ref().map(plain_text::title).filter(|title| !title.is_empty());
    let title = title.unwrap_or_else(|| url.host_str().unwrap_or_default().into());
    let feed = entry::FeedContext { url, requested, title: &title, format: &parsed.feed_type };
    let entries: Vec<_> = parsed.entries.iter().filter_map(|entry| entry::convert(entry, &feed)).collect();
    let has_items = !parsed.entries.is_empty() || (items > 0 && !is_json);
    ensure!(!entries.is_empty() || !has_items, "the feed has items, but none in a form that copydesk can read");
    Ok(Feed { title, entries })
}

/// RSS 0.90, early RSS 2.0 and Atom 0.3 have their successors' elements under older namespaces.
fn with_current_namespace(xml: &str) -> Cow<'_, str> {
    static OLD: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r#"xmlns=["']http://(?:(purl\.org/atom/ns#)|my\.netscape\.com/rdf/simple/0\.9/|backend\.userland\.com/rss2)["']"#,
        )
    });
    OLD.replace_all(xml, |found: &Captures| match found.get(1) {
        Some(_) => r#"xmlns="http://www.w3.org/2005/Atom""#,
        None => r#"xmlns="http://purl.org/rss/1.0/""#,
    })
}

/// feed-rs refuses RSS whose version is missing or unusual, such as 0.94, though all of it reads as 2.0.
fn with_known_version(xml: &str) -> Cow<'_, str> {
    static ROOT: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?s)\A((?:[^<]|<[?!])*)<rss(?-u:\b)(?:([^>]*?)\sversion\s*=\s*["'][^"']*["'])?"#));
    ROOT.replace(xml, r#"$1<rss version="2.0"$2"#)
}

fn explain(error: &ParseFeedError, text: &str) -> anyhow::Error {
    static PAGE: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?is)\A.{0,300}<(!doctype html|html)"));
    match PAGE.is_match(text) {
        true => anyhow!("this is a web page, not a feed"),
        false => anyhow!("not a readable feed ({error})"),
    }
}

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}
