//! Converts a feed entry to a headline. Its text is used as the article only when it is clearly complete. Anything
//! doubtful is a blurb and the page is fetched, since a needless fetch costs less than a summary of a teaser.

use std::sync::LazyLock;

use copydesk_memory::shared_link;
use copydesk_paper::Headline;
use copydesk_platform::text::{first_words, one_line, word_count};
use copydesk_platform::{Source, without_secrets_of};
use feed_rs::model::{Entry, FeedType, Link, LinkTarget};
use jiff::Timestamp;
use regex::Regex;
use serde::{Deserialize, Serialize};
use url::Url;

use super::plain_text;
use crate::extract::ExtractedPage;

/// Bytes from which a content element is taken for the article.
const WHOLE_CONTENT: usize = 600;
/// The same for a description, where some feeds put the article and most put its opening.
const WHOLE_DESCRIPTION: usize = 2_500;
const TITLE_WORDS: usize = 12;
const SYNTHETIC: &str = "/?entry=";
const HASH_BYTES: usize = 6;

/// One entry of a feed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FeedEntry {
    #[serde(flatten)]
    pub headline: Headline,
    /// A hash of the ID that the feed gave it.
    pub id: Option<String>,
    /// The other URLs that it has been listed under.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_urls: Vec<String>,
    /// When the feed was first found without it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped: Option<Timestamp>,
}

impl FeedEntry {
    /// Its URL, and then its former ones.
    pub fn urls(&self) -> impl Iterator<Item = &String> {
        std::iter::once(&self.headline.url).chain(&self.former_urls)
    }

    /// The link as the feed gave it.
    pub(super) fn link(&self) -> &str {
        shared_link(&self.headline.url).unwrap_or(&self.headline.url)
    }

    pub(super) fn text(&self) -> &str {
        self.headline.text.as_deref().or(self.headline.blurb.as_deref()).unwrap_or_default()
    }
}

/// The feed that an entry came from.
pub struct FeedContext<'a> {
    /// Where the redirects ended, which relative links start from.
    pub url: &'a Url,
    /// The address that was asked for.
    pub requested: &'a Url,
    pub title: &'a str,
    pub format: &'a FeedType,
}

/// `None` for an entry with no title, text or link.
pub fn convert(entry: &Entry, feed: &FeedContext) -> Option<FeedEntry> {
    let (mut body, mut blurb) = text_and_blurb(entry, feed.format);
    let page = page_url(entry, feed);
    if page.is_none() && body.is_none() {
        // With no page to fetch, the description or the title is all that there is.
        body = blurb.take();
    }
    let (mut text, markup) = body.map(|body| (body.text, body.markup)).unzip();
    let (blurb, mut markup) = (blurb.map(|blurb| blurb.text), markup.unwrap_or_default());
    markup.resolve_links(page.as_ref().unwrap_or(feed.url).as_str());
    markup.links.retain_mut(|(_, href)| resolve(feed, href).map(|url| *href = url.into()).is_some());
    let title = entry.title.as_ref().map(plain_text::title).unwrap_or_default();
    let words = [Some(&title), text.as_ref(), blurb.as_ref()].into_iter().flatten().find(|words| !words.is_empty());
    let url = page.clone().or_else(|| Some(synthetic_url(feed.url, &entry.id, words?)))?;
    if page.is_none() && text.is_none() {
        text = Some(title.clone());
    }
    let comments = entry.links.iter().find(|link| link.target == Some(LinkTarget::Comments));
    let headline = Headline {
        source: Source::Feeds,
        url: url.into(),
        title,
        outlet: Some(feed.title.into()),
        author: entry.authors.iter().filter_map(|author| author.name.as_deref()).map(one_line).find(|n| !n.is_empty()),
        published: entry.published.or(entry.updated).and_then(|at| Timestamp::from_second(at.timestamp()).ok()),
        discussion: comments.and_then(|link| resolve(feed, &link.href)).map(String::from),
        text,
        markup,
        blurb,
        ..Headline::default()
    };
    let id = Some(entry.id.trim()).filter(|id| !id.is_empty()).map(short_hash);
    Some(FeedEntry { headline, id, former_urls: Vec::new(), dropped: None })
}

/// Microblogs give no titles and a paper needs one, so the opening words are used, or else the address.
pub fn with_title(mut entry: Headline) -> Headline {
    if entry.title.is_empty() {
        let words = entry.text.as_ref().or(entry.blurb.as_ref()).unwrap_or(&entry.url);
        let cut = if word_count(words) > TITLE_WORDS { "…" } else { "" };
        entry.title = first_words(words, TITLE_WORDS) + cut;
    }
    entry
}

fn text_and_blurb(entry: &Entry, format: &FeedType) -> (Option<ExtractedPage>, Option<ExtractedPage>) {
    let summary = entry.summary.as_ref().or_else(|| entry.media.iter().find_map(|media| media.description.as_ref()));
    let summary = summary.and_then(|summary| readable(&summary.content, summary.content_type.as_str()));
    let content =
        entry.content.as_ref().and_then(|content| Some((content.body.as_ref()?, content.content_type.as_str())));
    let (content, min_bytes) = match (format, content) {
        // JSON Feed has a field for summaries, so its content is the item however short.
        (FeedType::JSON, Some((body, "text/plain"))) if !body.is_empty() => {
            return (Some(plain_text::from_text(body)), summary);
        }
        (FeedType::JSON, content) => (content, 0),
        (_, content) => (content, WHOLE_CONTENT),
    };
    match (content.and_then(|(body, media_type)| readable(body, media_type)), summary) {
        (Some(content), summary) if is_whole(&content.text, min_bytes) => (Some(content), summary),
        (_, Some(summary)) if is_whole(&summary.text, WHOLE_DESCRIPTION) => (Some(summary), None),
        (content, summary) => (None, content.into_iter().chain(summary).max_by_key(|body| body.text.len())),
    }
}

/// The text without the line that WordPress adds to every entry.
fn readable(body: &str, media_type: &str) -> Option<ExtractedPage> {
    static FOOTER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\s*The post [^\n]+ (appeared first|first appeared) on [^\n]+$").expect("a valid pattern")
    });
    let mut page = plain_text::read(body, media_type);
    page.text.truncate(FOOTER.find(&page.text).map_or(usize::MAX, |footer| footer.start()));
    Some(page).filter(|page| !page.text.is_empty())
}

fn is_whole(text: &str, min_bytes: usize) -> bool {
    static CUT: LazyLock<Regex> = LazyLock::new(|| {
        let ellipsis = r"(…|\.\.\.)[\])]?$";
        let invitation = r"\b(read (more|on|the (full|rest|whole))|(continue|keep) reading|full (story|article))\b";
        Regex::new(&format!(r"(?i){ellipsis}|{invitation}[^\n]{{0,120}}(\n\nComments)?$")).expect("a valid pattern")
    });
    text.len() >= min_bytes && !CUT.is_match(text)
}

/// The entry's link, or else a permalink given as its ID, or else its audio or video.
fn page_url(entry: &Entry, feed: &FeedContext) -> Option<Url> {
    let is_page = |link: &&Link| link.target.is_none() && matches!(link.rel.as_deref(), None | Some("alternate"));
    let links = entry.links.iter().filter(is_page).map(|link| link.href.as_str());
    let id = Some(entry.id.as_str()).filter(|id| id.starts_with("http"));
    let media = entry.media.iter().flat_map(|media| &media.content).filter_map(|file| file.url.as_ref());
    links.chain(id).chain(media.map(Url::as_str)).find_map(|href| resolve(feed, href))
}

/// An absolute web link that holds none of the secrets in the feed's address.
fn resolve(feed: &FeedContext, href: &str) -> Option<Url> {
    let url = feed.url.join(Some(href.trim()).filter(|href| !href.is_empty())?).ok()?;
    let url = matches!(url.scheme(), "http" | "https").then_some(url)?;
    without_secrets_of(feed.url, &without_secrets_of(feed.requested, &url)?)
}

/// Stories are told apart by URL, so an entry without one gets its own on the feed's site.
/// The feed's path and query are left out: in a paid feed they hold the subscriber's key.
fn synthetic_url(feed: &Url, id: &str, words: &str) -> Url {
    feed.join(&format!("{SYNTHETIC}{}", short_hash(&format!("{id}\n{words}")))).unwrap_or_else(|_| feed.clone())
}

pub fn is_synthetic(url: &str) -> bool {
    url.split_once(SYNTHETIC).is_some_and(|(_, hash)| hash.len() == 2 * HASH_BYTES)
}

pub fn short_hash(text: &str) -> String {
    copydesk_platform::sha256::of(text)[..2 * HASH_BYTES].into()
}
