//! The Hacker News client: its six lists, its search and its comments. Null, dead and URL-less items are common,
//! and an item that fails does not fail its list.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use copydesk_paper::{FetchFailure, Headline, Markup};
use copydesk_platform::text::{label, one_line};
use copydesk_platform::{Config, HttpClient, HttpError, HttpResponse, Source, without_credentials};
use futures::future::{BoxFuture, join_all};
use jiff::Timestamp;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tokio::task::JoinHandle;
use url::Url;

use super::listing::Listing;
use crate::extract::{ExtractedPage, blocks};

const DISCUSSION: &str = "https://news.ycombinator.com/item?id=";
/// Items asked for at once when only a few are still wanted, so that a run of dead ones is not a round trip each.
const MIN_BATCH: usize = 5;
/// The search covers every story since 2006, and an old one must not print as news.
const SEARCH_DAYS: i64 = 30;
/// How many replies are fetched to a comment, to each of those, and so on. Each takes a request.
const REPLIES: [usize; 3] = [3, 2, 1];

// One of Hacker News's story lists. Not a doc comment, which would go into a tool's schema and cost tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum HnList {
    #[default]
    Top,
    New,
    Best,
    Ask,
    Show,
    Job,
}

/// A comment with its best replies. One that was deleted has no text, and is kept only for its replies.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Comment {
    pub author: String,
    pub text: String,
    #[serde(default, skip_serializing_if = "Markup::is_empty")]
    pub markup: Markup,
    pub replies: Vec<Comment>,
    /// How many more replies it has.
    pub more_replies: usize,
}

/// Says whether a headline counts towards the number asked for.
pub type CountsAsNew<'a> = &'a (dyn Fn(&Headline) -> bool + Sync);

/// A client for the Firebase API, which has the lists and items, and for Algolia's search.
#[derive(Clone)]
pub struct HackerNews {
    http: HttpClient,
    api: String,
    algolia: String,
    /// By URL. Each answers one later request.
    prefetched: Arc<Mutex<HashMap<String, StartedRequest>>>,
}

type StartedRequest = JoinHandle<Result<HttpResponse, HttpError>>;

impl HackerNews {
    pub fn new(config: &Config, http: &HttpClient) -> Result<Self> {
        let base = |service, default| -> Result<String> {
            let url = config.url(service, default)?;
            http.trust(&url);
            Ok(url.as_str().trim_end_matches('/').to_owned())
        };
        let api = base("hn", "https://hacker-news.firebaseio.com/v0")?;
        let algolia = base("algolia", "https://hn.algolia.com")?;
        Ok(Self { http: http.clone(), api, algolia, prefetched: Arc::default() })
    }

    pub fn with_client(&self, http: &HttpClient) -> Self {
        Self { http: http.clone(), ..self.clone() }
    }

    /// Starts the requests that [`Self::list`] would make for the first `count` stories, and returns at once.
    pub fn prefetch(&self, list: HnList, count: usize) {
        let (hn, url) = (self.clone(), self.list_url(list));
        let request = tokio::spawn(async move {
            let reply = hn.http.get(&hn.list_url(list)).await?;
            for id in reply.json::<Vec<u64>>().unwrap_or_default().into_iter().take(count) {
                let (http, url) = (hn.http.clone(), hn.item_url(id));
                hn.prefetched.lock().insert(url.clone(), tokio::spawn(async move { http.get(&url).await }));
            }
            Ok(reply)
        });
        self.prefetched.lock().insert(url, request);
    }

    /// The head of a list, down to the `count`th story that counts.
    pub async fn list(&self, list: HnList, count: usize, counts: CountsAsNew<'_>) -> Result<Listing> {
        let reply = self.get(&self.list_url(list)).await?;
        let ids = reply.json::<Option<Vec<u64>>>()?.unwrap_or_default();
        let mut headlines = Vec::new();
        let mut missing = Vec::new();
        let mut rest = ids.as_slice();
        let mut wanted = count;
        let mut round = 0;
        while wanted > 0 && !rest.is_empty() {
            let batch;
            (batch, rest) = rest.split_at(wanted.max(if round < 2 { 1 } else { MIN_BATCH }).min(rest.len()));
            let items = join_all(batch.iter().map(|id| self.item(*id))).await;
            // When the service is down, five hundred more requests would not help.
            let down = batch.len() >= MIN_BATCH && items.iter().all(Result::is_err);
            for (id, item) in batch.iter().zip(items) {
                match item.map(|item| item?.headline(*id)) {
                    Ok(Some(headline)) if wanted > 0 => {
                        wanted -= usize::from(counts(&headline));
                        headlines.push(headline);
                    }
                    Ok(_) => {}
                    Err(error) => missing.push(FetchFailure::new(format!("Hacker News item {id}"), error)),
                }
            }
            if down {
                break;
            }
            round += 1;
        }
        Ok((headlines, missing))
    }

    /// The most relevant recent stories.
    pub async fn search(&self, query: &str, count: usize) -> Result<Vec<Headline>> {
        #[derive(Deserialize)]
        struct Reply {
            hits: Vec<Hit>,
        }
        #[derive(Deserialize)]
        struct Hit {
            #[serde(rename = "objectID")]
            id: String,
            #[serde(flatten)]
            item: Item,
        }
        let count = count.to_string();
        let recent = format!("created_at_i>{}", Timestamp::now().as_second() - SEARCH_DAYS * 86_400);
        let terms = [
            ("query", query),
            ("tags", "story"),
            ("hitsPerPage", &count),
            ("numericFilters", &recent),
            // Unless told, Algolia wants every word, and finds nothing for a query of more than a few.
            ("removeWordsIfNoResults", "lastWords"),
        ];
        let url = Url::parse_with_params(&format!("{}/api/v1/search", self.algolia), terms)?;
        let reply: Reply = self.http.get(url.as_str()).await?.json()?;
        Ok(reply.hits.into_iter().filter_map(|hit| hit.item.headline(hit.id.parse().ok()?)).collect())
    }

    /// The story that a discussion's URL stands for, or `None` for any other URL.
    pub async fn post(&self, url: &str) -> Result<Option<Headline>> {
        let Some(id) = item_id(url) else { return Ok(None) };
        let headline = self.item(id).await?.and_then(|item| item.headline(id));
        Ok(Some(headline.context("Hacker News has no such story, or it was deleted")?))
    }

    /// The best-ranked comments that answer the story itself, with their replies.
    pub async fn comments(&self, discussion: &str, count: usize) -> Result<Vec<Comment>> {
        let id = item_id(discussion).context("only Hacker News stories have comments here")?;
        let kids = self.item(id).await?.and_then(|story| story.kids).unwrap_or_default();
        let asked = kids.iter().take(count.saturating_add(MIN_BATCH)).map(|id| self.any_item(*id));
        let (read, failed): (Vec<_>, Vec<_>) = join_all(asked).await.into_iter().partition(Result::is_ok);
        if let (true, Some(Err(error))) = (read.is_empty(), failed.into_iter().next()) {
            return Err(error);
        }
        let comments = read.into_iter().flatten().flatten().filter_map(Item::comment).take(count);
        let mut comments = join_all(comments.map(|(comment, kids)| self.with_replies(comment, kids, &REPLIES))).await;
        comments.retain(|comment| !comment.text.is_empty() || !comment.replies.is_empty());
        Ok(comments)
    }

    /// A reply that can't be fetched is counted among those not shown.
    fn with_replies<'a>(&'a self, comment: Comment, kids: Vec<u64>, widths: &'a [usize]) -> BoxFuture<'a, Comment> {
        Box::pin(async move {
            let (width, deeper) = widths.split_first().unwrap_or((&0, &[]));
            let items = join_all(kids.iter().take(*width).map(|id| self.any_item(*id)).collect::<Vec<_>>()).await;
            let replies: Vec<_> = items.into_iter().flatten().flatten().filter_map(Item::comment).collect();
            let replies =
                join_all(replies.into_iter().map(|(reply, kids)| self.with_replies(reply, kids, deeper))).await;
            Comment { more_replies: kids.len() - replies.len(), replies, ..comment }
        })
    }

    async fn item(&self, id: u64) -> Result<Option<Item>> {
        Ok(self.any_item(id).await?.filter(Item::is_live))
    }

    async fn any_item(&self, id: u64) -> Result<Option<Item>> {
        self.get(&self.item_url(id)).await?.json()
    }

    async fn get(&self, url: &str) -> Result<HttpResponse> {
        let started = self.prefetched.lock().remove(url);
        Ok(match started {
            Some(request) => request.await?,
            None => self.http.get(url).await,
        }?)
    }

    fn list_url(&self, list: HnList) -> String {
        format!("{}/{}stories.json", self.api, label(list))
    }

    fn item_url(&self, id: u64) -> String {
        format!("{}/item/{id}.json", self.api)
    }
}

fn item_id(url: &str) -> Option<u64> {
    url.strip_prefix(DISCUSSION)?.split(['&', '#']).next()?.parse().ok()
}

/// An item as the list API gives it or, by the aliases, as the search does.
#[derive(Deserialize)]
struct Item {
    title: Option<String>,
    url: Option<String>,
    #[serde(alias = "story_text")]
    text: Option<String>,
    #[serde(alias = "author")]
    by: Option<String>,
    #[serde(alias = "created_at_i")]
    time: Option<i64>,
    #[serde(alias = "points")]
    score: Option<i64>,
    #[serde(alias = "num_comments")]
    descendants: Option<i64>,
    kids: Option<Vec<u64>>,
    dead: Option<bool>,
    deleted: Option<bool>,
}

impl Item {
    fn is_live(&self) -> bool {
        self.dead != Some(true) && self.deleted != Some(true)
    }

    fn headline(self, id: u64) -> Option<Headline> {
        let discussion = format!("{DISCUSSION}{id}");
        // A title holds entities but no tags, so a bare `<`, as in `Vec<T>`, is text.
        let title = one_line(&plain_text(self.title.map(|title| title.replace('<', "&lt;")))?);
        let headline = Headline {
            source: Source::Hn,
            title,
            published: self.time.and_then(|time| Timestamp::from_second(time).ok()),
            points: self.score.and_then(|score| score.try_into().ok()),
            comments: self.descendants.and_then(|total| total.try_into().ok()),
            discussion: Some(discussion.clone()),
            ..Headline::default()
        };
        Some(match self.url.filter(|url| !url.trim().is_empty()) {
            // Whoever posts a link is not its author.
            Some(url) => Headline { url: without_credentials(&url), blurb: plain_text(self.text), ..headline },
            None => {
                let outlet = Some("Hacker News".into());
                let (text, markup) = marked_up(self.text).map(|post| (post.text, post.markup)).unzip();
                let markup = markup.unwrap_or_default();
                Headline { url: discussion, text, markup, author: self.by, outlet, ..headline }
            }
        })
    }

    /// The comment, and the IDs of its replies.
    fn comment(self) -> Option<(Comment, Vec<u64>)> {
        let is_live = self.is_live();
        let is_shown = |body: &ExtractedPage| is_live && !["[dead]", "[flagged]", "[delayed]"].contains(&&*body.text);
        let kids = self.kids.unwrap_or_default();
        let comment = match marked_up(self.text).filter(is_shown).zip(self.by) {
            Some((body, by)) => {
                Comment { author: one_line(&by), text: body.text, markup: body.markup, ..Comment::default() }
            }
            None if kids.is_empty() => return None,
            None => Comment { author: "[deleted]".into(), ..Comment::default() },
        };
        Some((comment, kids))
    }
}

fn marked_up(html: Option<String>) -> Option<ExtractedPage> {
    let mut body = Some(blocks::of_fragment(&html?)).filter(|body| !body.text.is_empty())?;
    body.markup.resolve_links(DISCUSSION);
    Some(body)
}

fn plain_text(html: Option<String>) -> Option<String> {
    marked_up(html).map(|body| body.text)
}
