//! The loopback address to which a browser comes back after an OAuth sign-in.

use std::collections::HashMap;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::extract::{Query, RawQuery};
use axum::http::StatusCode;
use tokio::net::TcpListener;
use url::Url;

const TIMEOUT: Duration = Duration::from_secs(300);

pub struct Redirect {
    pub url: Url,
    listener: TcpListener,
}

impl Redirect {
    /// Port 0 takes any that is free.
    pub async fn listen(port: u16, path: &str) -> Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", port)).await.context("can't listen for the browser's return")?;
        Ok(Self { url: Url::parse(&format!("http://{}{path}", listener.local_addr()?))?, listener })
    }

    /// The address that the browser comes back with. Any page can make a browser call loopback, so a request without
    /// this `state` is turned away.
    pub async fn wait(self, state: String) -> Result<Url> {
        let Self { mut url, listener } = self;
        let (sender, mut queries) = tokio::sync::mpsc::unbounded_channel();
        let page = async move |Query(fields): Query<HashMap<String, String>>, RawQuery(query): RawQuery| {
            if fields.get("state") != Some(&state) {
                return (StatusCode::BAD_REQUEST, "This is not the sign-in that copydesk is waiting for.");
            }
            sender.send(query).ok();
            (StatusCode::OK, "You can close this tab. The terminal says how the sign-in went.")
        };
        let router = axum::Router::new().route(url.path(), axum::routing::get(page));
        let serving = tokio::spawn(axum::serve(listener, router).into_future());
        let query = tokio::time::timeout(TIMEOUT, queries.recv()).await;
        serving.abort();
        url.set_query(query.context("no sign-in within 5 minutes; try again")?.flatten().as_deref());
        Ok(url)
    }
}
