//! Serves a wire on loopback in the shape of Hacker News's API, so that a student's server reads the very stories
//! that ours do. A page is the article's text as plain HTML, without the site around it.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::{Path, State};
use axum::http::StatusCode;
use axum::response::Html;
use axum::routing::get;
use axum::{Json, Router};
use copydesk_news::sources::{HnList, Wire};
use copydesk_paper::Headline;
use copydesk_platform::sha256;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

/// Hacker News's own lists are this long. Here each story of the live wire costs a request, so it lists a front page.
const FROZEN_LIST: usize = 500;
const LIVE_LIST: usize = 30;
const PAGE: &str = "<!doctype html>\n<html><head><meta charset=\"utf-8\"><title>{{ title|e }}</title></head>\n\
    <body><article>\n<h1>{{ title|e }}</h1>\n{% for each in paragraphs %}<p>{{ each|e }}</p>\n{% endfor %}\
    </article></body></html>\n";

type Answer<T> = Result<T, (StatusCode, String)>;

/// It stops when it is dropped.
pub struct WireServer {
    stories: Arc<Stories>,
    _serving: AbortOnDropHandle<std::io::Result<()>>,
}

/// The IDs that programs have asked for. It shows the checker what work was really done.
#[derive(Default, Serialize)]
pub struct Fetched {
    pub items: BTreeSet<u32>,
    /// One for each request.
    pages: Vec<u32>,
    /// How long each item takes. They are served one at a time, so that the checker can tell what a program does
    /// while it reads from what it does afterwards.
    #[serde(skip)]
    pub item_time: Duration,
}

struct Stories {
    wire: Wire,
    fetched: Arc<Mutex<Fetched>>,
    origin: String,
    listed: Mutex<HashMap<u32, Headline>>,
    item_turn: tokio::sync::Mutex<()>,
}

/// The item number of the story at this link.
pub fn item_id(url: &str) -> u32 {
    10_000_000 + u32::from_str_radix(&sha256::of(url)[..8], 16).unwrap_or_default() % 90_000_000
}

impl WireServer {
    pub async fn start(wire: Wire, fetched: Arc<Mutex<Fetched>>) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").await.context("can't serve the wire on loopback")?;
        let origin = format!("http://{}", listener.local_addr()?);
        let stories = Arc::new(Stories { wire, fetched, origin, listed: Mutex::default(), item_turn: ().into() });
        let routes = Router::new().route("/v0/{list}", get(list)).route("/v0/item/{file}", get(item));
        let router = routes.route("/page/{id}", get(page)).with_state(stories.clone());
        Ok(Self {
            stories,
            _serving: AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, router).into_future())),
        })
    }

    /// What stands for `https://hacker-news.firebaseio.com/v0`.
    pub fn url(&self) -> String {
        format!("{}/v0", self.stories.origin)
    }

    /// The story with this link, as it was served or as it is on the web.
    pub async fn headline(&self, url: &str) -> Option<Headline> {
        let served = url.strip_prefix(&self.stories.origin).and_then(|path| path.strip_prefix("/page/")?.parse().ok());
        self.stories.headline(served.unwrap_or_else(|| item_id(url))).await
    }
}

impl Stories {
    async fn list(&self, list: HnList) -> Result<Vec<u32>> {
        let (headlines, _) = self.wire.hn(list, if self.wire.is_frozen() { FROZEN_LIST } else { LIVE_LIST }).await?;
        let ids: Vec<_> = headlines.iter().map(|headline| item_id(&headline.url)).collect();
        self.listed.lock().extend(ids.iter().copied().zip(headlines));
        Ok(ids)
    }

    async fn headline(&self, id: u32) -> Option<Headline> {
        if self.listed.lock().is_empty() {
            self.list(HnList::Top).await.ok()?;
        }
        self.listed.lock().get(&id).cloned()
    }
}

async fn list(State(stories): State<Arc<Stories>>, Path(file): Path<String>) -> Answer<Json<Vec<u32>>> {
    let list = file.strip_suffix("stories.json").and_then(|name| serde_json::from_value(name.into()).ok());
    let list = list.ok_or((StatusCode::NOT_FOUND, "ask for topstories.json, or item/ID.json".into()))?;
    stories.list(list).await.map(Json).map_err(bad_gateway)
}

/// As on Hacker News, an item that does not exist is `null`.
async fn item(State(stories): State<Arc<Stories>>, Path(file): Path<String>) -> Json<Value> {
    let id = file.trim_end_matches(".json").parse().unwrap_or_default();
    let item_time = stories.fetched.lock().item_time;
    if !item_time.is_zero() {
        let _turn = stories.item_turn.lock().await;
        tokio::time::sleep(item_time).await;
    }
    Json(stories.headline(id).await.map_or(Value::Null, |story| {
        stories.fetched.lock().items.insert(id);
        json!({
            "id": id,
            "type": "story",
            "title": story.title,
            "url": format!("{}/page/{id}", stories.origin),
            "by": story.author.unwrap_or_default(),
            "score": story.points.unwrap_or_default(),
            "descendants": story.comments.unwrap_or_default(),
            "time": story.published.unwrap_or_default().as_second(),
        })
    }))
}

async fn page(State(stories): State<Arc<Stories>>, Path(id): Path<u32>) -> Answer<Html<String>> {
    let headline = stories.headline(id).await.ok_or((StatusCode::NOT_FOUND, "no such page".into()))?;
    stories.fetched.lock().pages.push(id);
    let story = stories.wire.story(&headline, jiff::Timestamp::now()).await.map_err(bad_gateway)?;
    let content = json!({"title": story.title, "paragraphs": story.text.split("\n\n").collect::<Vec<_>>()});
    let html = minijinja::Environment::new().render_str(PAGE, minijinja::value::Serde(content));
    html.map(Html).map_err(|error| bad_gateway(error.into()))
}

fn bad_gateway(error: anyhow::Error) -> (StatusCode, String) {
    (StatusCode::BAD_GATEWAY, format!("{error:#}"))
}
