//! `copydesk read`: reader mode for pages and files. Sources are read together and printed in order,
//! and one that fails does not stop the rest.

use std::path::Path;

use anyhow::{Result, bail, ensure};
use copydesk_memory::{Embedder, Language};
use copydesk_news::extract::{ExtractedPage, PageBody};
use copydesk_news::sources::{Wire, feeds};
use copydesk_news::text::extractive::summarise;
use copydesk_paper::{SummaryDepth, TextAvailability, with_description};
use copydesk_platform::text::count;
use copydesk_platform::{Config, HttpClient, without_credentials};
use futures::{StreamExt, stream};
use serde_json::json;

use super::{output, progress};

const MAX_CONCURRENT: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// Pages, or HTML, Markdown or text files
    #[arg(required = true, value_name = "URL_OR_FILE")]
    sources: Vec<String>,
    /// Summarise each with the built-in editor
    #[arg(long)]
    summary: bool,
    /// Print a line of JSON for each
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, config: Config) -> Result<()> {
    let http = HttpClient::new(config.settings.http);
    let wire = Wire::live(&config, &http)?;
    let embedder = args.summary.then(|| Embedder::start(&config, &http));
    if let Some(embedder) = &embedder {
        progress::embedding_model(embedder).await;
    }
    let read = async |source: &String| {
        let page = page(source, &wire, &http).await?;
        let Some(embedder) = embedder.clone().filter(|_| page.basis == TextAvailability::Full) else {
            return Ok((page, None));
        };
        let summarised = tokio::task::spawn_blocking(move || {
            let written = summarise(
                &page.title,
                &with_description(page.description.as_deref(), &page.text),
                SummaryDepth::Brief,
                &embedder,
            );
            (page, Some(written))
        });
        anyhow::Ok(summarised.await?)
    };

    let mut outcomes = stream::iter(&args.sources).map(read).buffered(MAX_CONCURRENT);
    let mut failed = 0;
    for source in &args.sources {
        let Some(outcome) = outcomes.next().await else { break };
        let source = &without_credentials(source);
        failed += usize::from(outcome.is_err());
        match (outcome, args.json) {
            (Ok((page, summary)), true) => output::json(&json!({
                "source": source, "title": page.title, "text": page.text, "summary": summary.as_ref().map(|it| &it.summary),
                "pull_quote": summary.as_ref().and_then(|it| it.pull_quote.as_ref()),
                "description": page.description, "outlet": page.outlet, "language": Language::of(&page.text).tag(),
                "author": page.author, "published": page.published, "basis": page.basis,
            }))?,
            (Ok((page, summary)), false) => output::prose(&as_text(source, &page, summary.map(|it| it.summary)))?,
            (Err(error), true) => output::json(&json!({ "source": source, "error": format!("{error:#}") }))?,
            (Err(error), false) => output::note(format!("{source}: {error:#}")),
        }
    }
    ensure!(failed == 0, "{} could not be read", count(failed, "source", "sources"));
    Ok(())
}

async fn page(source: &str, wire: &Wire, http: &HttpClient) -> Result<ExtractedPage> {
    let path = Path::new(source);
    // `example.com/post` is an address, but a mistyped `notes.md` must not be looked for on the web.
    let host_first = source.split_once('/').is_some_and(|(host, _)| host.trim_matches('.').contains('.'));
    if !path.exists() && (source.contains("://") || source.starts_with("www.") || host_first) {
        let url = feeds::web_address(source)?;
        http.trust_site(&url);
        return wire.page(url.as_str()).await;
    }
    if !path.is_file() {
        bail!("there is no such file; a web address starts with https://");
    }
    let mut page = PageBody::of_file(path)?.read().await?;
    if page.title.is_empty() {
        page.title = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    }
    Ok(page)
}

fn as_text(source: &str, page: &ExtractedPage, summary: Option<String>) -> String {
    let body = match page.basis {
        TextAvailability::LinkOnly => "This is a PDF, a video or a bare link, with no text to read.".into(),
        _ if summary.as_deref() == Some("") => "It has no prose to summarise.".into(),
        _ => summary.unwrap_or_else(|| page.markdown.clone()),
    };
    format!("{}\n{source}\n\n{body}\n", page.title).trim_start().into()
}
