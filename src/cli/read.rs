//! `copydesk read`: reader mode for pages and files. Sources are read together and printed in order,
//! and one that fails does not stop the rest.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::{Result, anyhow, bail, ensure};
use copydesk_context::{Caller, Log, Span};
use copydesk_memory::{Embedder, Language};
use copydesk_news::extract::{ExtractedPage, PageBody, blocks};
use copydesk_news::sources::{Wire, feeds};
use copydesk_news::text::extractive::summarise;
use copydesk_news::text::summary_format::Summary;
use copydesk_paper::{Headline, Story, SummaryDepth, TextAvailability};
use copydesk_platform::text::count;
use copydesk_platform::{Config, HttpClient, without_credentials};
use copydesk_writing::generate::{Job, generate};
use futures::{StreamExt, stream};
use serde_json::json;

use super::{output, progress};
use crate::runtime::Runtime;
use crate::servers::sample_own;

const MAX_CONCURRENT: usize = 16;

#[derive(clap::Args)]
pub struct Args {
    /// Pages, or HTML, Markdown, PDF or text files
    #[arg(required = true, value_name = "URL_OR_FILE")]
    sources: Vec<String>,
    /// Summarise each with the built-in editor, or with the one that --model names
    #[arg(long)]
    summary: bool,
    /// Print a line of JSON for each
    #[arg(long)]
    json: bool,
}

/// Only a model that is named on the command line writes, so that a configured one costs nothing unasked.
pub async fn run(args: Args, has_model: bool, config: Config) -> Result<()> {
    let http = HttpClient::new(config.settings.http);
    let wire = Wire::live(&config, &http)?;
    let writer = if args.summary && has_model { Writer::named_in(&config).await? } else { None };
    let embedder = match &writer {
        Some(writer) => Some(writer.runtime.backend.embedder.clone()),
        None => args.summary.then(|| Embedder::start(&config, &http)),
    };
    if let Some(embedder) = &embedder {
        progress::embedding_model(embedder).await;
    }
    let read = async |source: &String| {
        let page = page(source, &wire, &http).await?;
        let Some(embedder) = embedder.clone().filter(|_| page.basis == TextAvailability::Full) else {
            return Ok((page, None));
        };
        if let Some(writer) = &writer {
            let summary = writer.summary(&page).await?;
            return Ok((page, Some(summary)));
        }
        let summarised = tokio::task::spawn_blocking(move || {
            let written = summarise(&page.title, &story_of(&page).source_text(), SummaryDepth::Brief, &embedder);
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

/// A model that writes summaries as it would for a paper.
struct Writer {
    runtime: Runtime,
    /// Every page's calls are in one log, and so under one spending cap.
    span: Span,
}

impl Writer {
    /// None for a model that follows rules, since those are the ones that `summarise` applies.
    async fn named_in(config: &Config) -> Result<Option<Self>> {
        let runtime = Runtime::workshop(config.clone(), "sample")?;
        let model = runtime.models.connect(&config.settings.model, &runtime.backend).await?;
        runtime.models.set(Caller::Sampling, model.clone());
        Ok((!model.info().is_scripted).then(|| Self { runtime, span: Log::default().span("read") }))
    }

    /// A reply that fails the grounding check is replaced, with a remark. A model that fails is an error.
    async fn summary(&self, page: &ExtractedPage) -> Result<Summary> {
        let (model, failure) = (&self.runtime.metered_model(Caller::Sampling), &OnceLock::new());
        let sample = |prompts: Vec<_>| async move {
            let replies = sample_own(model, prompts, &self.span).await;
            replies.iter().filter_map(|reply| reply.clone().err()).for_each(|why| drop(failure.set(why)));
            replies
        };
        let note = |line| {
            if failure.get().is_none() {
                output::note(line)
            }
        };
        let embedder = &self.runtime.backend.embedder;
        let mut written =
            generate(Job::summaries(&[story_of(page)], SummaryDepth::Brief), embedder, sample, &note).await;
        failure.get().map_or(Ok(written.remove(0)), |why| Err(anyhow!("{why}")))
    }
}

fn story_of(page: &ExtractedPage) -> Story {
    Wire::story_from(&Headline::default(), page.clone(), jiff::Timestamp::now())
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
    page.markup.resolve_links("");
    if page.title.is_empty() {
        page.title = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    }
    Ok(page)
}

fn as_text(source: &str, page: &ExtractedPage, summary: Option<String>) -> String {
    let body = match page.basis {
        TextAvailability::LinkOnly => "This is a video, a scan or a bare link, with no text to read.".into(),
        _ if summary.as_deref() == Some("") => "No sentence of it sums it up.".into(),
        _ => summary.unwrap_or_else(|| blocks::with_numbered_links(page)),
    };
    format!("{}\n{source}\n\n{body}\n", page.title).trim_start().into()
}
