//! A fake of Hacker News and the sites that it links to, on loopback.

use copydesk_platform::{Config, HttpClient};
use serde_json::{Value, json};
use tempfile::TempDir;
use wiremock::matchers::path;
use wiremock::{Mock, MockServer, ResponseTemplate};

pub struct FakeWeb {
    pub server: MockServer,
    pub home: TempDir,
    pub config: Config,
    pub http: HttpClient,
}

impl FakeWeb {
    pub async fn start() -> Self {
        let server = MockServer::start().await;
        let home = tempfile::tempdir().unwrap();
        let base = server.uri();
        let hn = format!("{base}/v0");
        let others =
            ["COPYDESK_ALGOLIA_URL", "COPYDESK_BRAVE_URL", "COPYDESK_PERPLEXITY_URL"].map(|name| (name, &*base));
        let variables = [&others[..], &[("COPYDESK_HN_URL", &hn), ("COPYDESK_EMBED", "off")]].concat();
        let config = crate::config(home.path(), &variables);
        Self { http: HttpClient::new(config.settings.http), server, home, config }
    }

    pub async fn serve(&self, at: &str, reply: ResponseTemplate) -> String {
        Mock::given(path(at)).respond_with(reply).mount(&self.server).await;
        format!("{}{at}", self.server.uri())
    }

    pub async fn article(&self, at: &str, title: &str, text: &str) -> String {
        let html = format!("<title>{title}</title><article><p>{text}</p></article>");
        self.serve(at, ResponseTemplate::new(200).set_body_raw(html, "text/html")).await
    }

    /// Puts these items on the top list, with IDs from 1.
    pub async fn list(&self, items: &[Value]) {
        let ids: Vec<usize> = (1..=items.len()).collect();
        self.serve("/v0/topstories.json", ResponseTemplate::new(200).set_body_json(&ids)).await;
        for (id, item) in ids.iter().zip(items) {
            self.serve(&format!("/v0/item/{id}.json"), ResponseTemplate::new(200).set_body_json(item)).await;
        }
    }

    /// Lists stories that have no word in common.
    pub async fn list_unrelated(&self, count: usize) {
        let mut items = Vec::new();
        for n in 0..count {
            let url = self.article(&format!("/page/{n}"), "", &format!("Alpha{n} beta{n} gamma{n}.")).await;
            items.push(json!({ "title": format!("Story{n}"), "url": url }));
        }
        self.list(&items).await;
    }

    pub async fn requests(&self, prefix: &str) -> usize {
        let requests = self.server.received_requests().await.unwrap();
        requests.iter().filter(|request| request.url.path().starts_with(prefix)).count()
    }
}
