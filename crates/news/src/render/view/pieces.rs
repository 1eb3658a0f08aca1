//! The parts of the view model: a story, a panel and a link, in the words that every rendering prints.

use copydesk_paper::{Article, Edition, Element, ElementKind, Link, Placement, TextAvailability};
use copydesk_platform::text::{is_right_to_left, label, minutes, one_line, printable};
use serde::Serialize;
use url::Url;

use super::{line, lines};

/// An article, ready to render.
#[derive(Debug, Serialize)]
pub struct StoryView {
    pub content_id: String,
    /// Its place in the whole paper's reading order, from 1.
    pub number: usize,
    pub title: String,
    pub url: Option<String>,
    pub language: Option<String>,
    /// HTML's `dir`: `rtl` or `ltr`.
    pub direction: &'static str,
    pub placement: Placement,
    pub badge: Option<String>,
    /// The source, the author, and the points and comments on Hacker News, as far as they are known.
    pub byline: Vec<String>,
    pub date: Option<String>,
    /// The full article's reading time.
    pub length: Option<String>,
    pub paragraphs: Vec<String>,
    /// With its quotation marks.
    pub pull_quote: Option<String>,
    pub key_points: Vec<String>,
    /// Says so when we held less than the whole text.
    pub note: Option<&'static str>,
    pub tags: Vec<String>,
    pub references: Vec<References>,
    pub discussion: Option<String>,
    pub reason: String,
    /// Roughly the room that it takes. Neighbours share a row in this proportion, and so end level.
    pub weight: usize,
}

#[derive(Debug, Serialize)]
pub struct References {
    pub label: &'static str,
    pub links: Vec<LinkView>,
}

#[derive(Debug, Serialize)]
pub struct LinkView {
    pub text: String,
    pub direction: &'static str,
    pub outlet: Option<String>,
    pub url: Option<String>,
}

/// An editorial or a box, ready to render.
#[derive(Debug, Serialize)]
pub struct PanelView {
    pub kind: ElementKind,
    pub label: &'static str,
    /// Absent when it would only repeat the label.
    pub title: Option<String>,
    pub paragraphs: Vec<String>,
    pub links: Vec<LinkView>,
    pub weight: usize,
}

impl StoryView {
    pub(super) fn of(article: &Article, edition: &Edition, number: usize) -> Self {
        let length = (article.basis == TextAvailability::Full && article.full_words > 0)
            .then(|| format!("{} min in full", minutes(article.full_words)));
        // No story may be dated after the paper that prints it.
        let day = article.date.map(|at| edition.day_of(at).min(edition.date));
        let format = |year| if year == edition.date.year() { "%-d %b" } else { "%-d %b %Y" };
        let references = [
            ("Follows", article.follows.iter().map(LinkView::of).collect()),
            ("Also reported by", article.also.iter().map(LinkView::by_outlet).collect()),
            ("Related", article.related.iter().map(LinkView::of).collect::<Vec<_>>()),
        ];
        let references = references.into_iter().filter(|(_, links)| !links.is_empty());
        let references: Vec<_> = references.map(|(label, links)| References { label, links }).collect();
        let linked: usize = references.iter().flat_map(|group| &group.links).map(|link| link.text.len()).sum();
        let quote = article.pull_quote.as_deref().and_then(line).map(quoted);
        let points: usize = article.key_points.iter().map(|point| point.len() + 20).sum();
        let breaks =
            40 * article.summary.matches("\n\n").count() + if article.basis == TextAvailability::Full { 0 } else { 60 };
        let large = article.title.len() * 5 / 2 + quote.as_ref().map_or(0, |quote| quote.len() * 3 / 2 + 40);
        Self {
            content_id: article.content_id.clone(),
            number,
            title: line(&article.title).unwrap_or_else(|| one_line(&article.url)),
            url: web_address(&article.url),
            language: article.language.clone(),
            direction: direction(&format!("{}{}", article.title, article.summary)),
            placement: article.placement,
            badge: article.badge.map(|badge| label(badge).replace('-', " ")),
            byline: lines([&article.source].into_iter().chain(&article.author).chain(&article.votes())),
            date: day.map(|day| day.strftime(format(day.year())).to_string()),
            length,
            paragraphs: paragraphs(&article.summary),
            pull_quote: quote,
            key_points: lines(&article.key_points),
            note: match article.basis {
                TextAvailability::Full if article.summary.is_empty() => {
                    Some("Headline and link only: no sentence of the page sums it up.")
                }
                TextAvailability::Full => None,
                TextAvailability::Blurb => Some("From the source's own description: the page couldn't be read."),
                TextAvailability::LinkOnly => Some("Headline and link only: there was no text to summarise."),
            },
            tags: lines(&article.tags),
            references,
            discussion: article.discussion.as_deref().and_then(web_address),
            reason: one_line(&article.reason),
            weight: 40 + large + article.summary.len() + breaks + points + linked,
        }
    }
}

impl PanelView {
    pub(super) fn of(element: &Element) -> Self {
        let label = match element.kind {
            ElementKind::Editorial => "Editorial",
            ElementKind::EditorsNote => "Editor's note",
            ElementKind::ThemeHighlight => "Theme",
            ElementKind::StatsCallout => "By the numbers",
            ElementKind::ResourceBox => "Further reading",
        };
        let paragraphs = paragraphs(&element.text);
        let linked: usize = element.links.iter().map(|link| link.title.len() + 40).sum();
        Self {
            kind: element.kind,
            label,
            title: line(&element.title).filter(|title| !title.eq_ignore_ascii_case(label)),
            weight: 60 + element.text.len() + 40 * paragraphs.len() + linked,
            paragraphs,
            links: element.links.iter().map(LinkView::of).collect(),
        }
    }
}

impl LinkView {
    fn of(link: &Link) -> Self {
        let text = line(&link.title).unwrap_or_else(|| one_line(&link.url));
        Self { direction: direction(&text), text, outlet: line(&link.outlet), url: web_address(&link.url) }
    }

    /// Another report of one event has much the same headline, so its outlet says more.
    fn by_outlet(link: &Link) -> Self {
        let title = line(&link.outlet).unwrap_or_else(|| link.title.clone());
        Self { outlet: None, ..Self::of(&Link { title, ..link.clone() }) }
    }
}

fn direction(text: &str) -> &'static str {
    if is_right_to_left(text) { "rtl" } else { "ltr" }
}

/// A passage that has quotation marks of its own gets no second pair.
fn quoted(passage: String) -> String {
    if passage.contains(['"', '“', '”']) { passage } else { format!("“{passage}”") }
}

fn web_address(text: &str) -> Option<String> {
    Url::parse(text).ok().filter(|url| matches!(url.scheme(), "http" | "https")).map(String::from)
}

fn paragraphs(text: &str) -> Vec<String> {
    printable(text).split("\n\n").filter_map(line).collect()
}
