//! Session 1: six small tools. Each is sensible alone; together they pull every article through the context.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use copydesk_backend::Backend;
use copydesk_mcp::{CallContext, Server, Tool, ToolOutput};
use copydesk_news::grounding;
use copydesk_news::sources::{HnList, Wire};
use copydesk_news::text::delimit::fence;
use copydesk_news::text::extractive::summarise;
use copydesk_news::text::summary_format::Summary;
use copydesk_news::text::thread::Thread;
use copydesk_paper::{EditionKind, FetchFailure, Headline, Placement, Story, SummaryDepth, TextAvailability};
use copydesk_platform::text::one_line;
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::publish::{Delivery, heading, missing_line, outline, size};
use super::state::{ServerState, bounded, name_missing};
use super::workflows;

pub fn server(state: &ServerState) -> Server {
    let basic = &Basic { state: state.clone(), remembered: Arc::default() };
    let tools = vec![
        Tool::new("fetch_hn_stories", "List Hacker News stories with their links.", basic, fetch_stories).read_only(),
        Tool::new("fetch_article_content", "Read an article in full, as Markdown.", basic, fetch_article).read_only(),
        Tool::new("create_newspaper_draft", "Start a newspaper. Returns its ID.", basic, create_draft),
        Tool::new(
            "add_article_to_newspaper",
            "Add your write-up of an article that you have read.",
            basic,
            add_article,
        ),
        Tool::new("preview_newspaper", "Read the draft as it stands.", basic, preview).read_only(),
        Tool::new("send_newspaper_email", "Save the paper, and mail it if the reader has set that up.", basic, send),
    ];
    Server::new("basic", tools).with_prompts(workflows::basic(state))
}

#[derive(Clone)]
struct Basic {
    state: ServerState,
    remembered: Arc<Mutex<BasicState>>,
}

/// What these tools must remember between calls so that a paper's titles and links are the real ones.
#[derive(Default)]
struct BasicState {
    listed: Vec<Headline>,
    read: Vec<Story>,
    missing: Vec<FetchFailure>,
    /// Stories whose write-up the grounding check has sent back once.
    sent_back: HashSet<String>,
}

#[derive(Deserialize, JsonSchema)]
struct FetchStoriesArgs {
    count: Option<usize>,
    category: Option<HnList>,
}

async fn fetch_stories(
    basic: Basic,
    _: CallContext,
    FetchStoriesArgs { count, category }: FetchStoriesArgs,
) -> Result<String> {
    let wire = &basic.state.backend.wire;
    let (listed, missing) = wire.hn(category.unwrap_or(HnList::Top), bounded(count, 10, 100)?).await?;
    ensure!(!listed.is_empty(), "Hacker News lists no stories.{}", missing_line(&missing));
    let line = |(rank, each): (usize, &Headline)| {
        format!("{}. {} | {} points | {}", rank + 1, one_line(&each.title), each.points.unwrap_or(0), each.url)
    };
    let text = listed.iter().enumerate().map(line).collect::<Vec<_>>().join("\n") + &missing_line(&missing);
    // What was read stays read, since a model may list again halfway.
    let mut remembered = basic.remembered.lock();
    *remembered = BasicState { listed, missing, read: std::mem::take(&mut remembered.read), ..BasicState::default() };
    Ok(text)
}

#[derive(Deserialize, JsonSchema)]
struct FetchArticleArgs {
    url: String,
}

async fn fetch_article(basic: Basic, _: CallContext, FetchArticleArgs { url }: FetchArticleArgs) -> Result<String> {
    let backend = &basic.state.backend;
    let listed = basic.remembered.lock().listed.iter().find(|listing| listing.url == url).cloned();
    let listing = listed.unwrap_or_else(|| Headline { title: String::new(), url: url.clone(), ..Headline::default() });
    let page = backend.wire.page(&url).await;
    let page = page.inspect_err(|error| basic.remembered.lock().missing.push(listing.missing(error)))?;
    let (description, text) = (page.description.clone(), page.markdown.clone());
    let markdown = Story { description, text, is_thread: page.is_thread, ..Story::default() }.source_text();
    let markdown = Thread::of(&markdown).map(|thread| thread.in_full()).unwrap_or(markdown);
    let story =
        backend.archive.store(vec![Wire::story_from(&listing, page, backend.clock.now().timestamp())])?.remove(0);
    basic.remembered.lock().read.push(story.clone());
    ensure!(story.basis != TextAvailability::LinkOnly, "this is a PDF or a video, and has no text to read");
    Ok(fence(&format!("# {}\n\n{markdown}", story.title)))
}

#[derive(Deserialize, JsonSchema)]
struct CreateDraftArgs {
    title: Option<String>,
    subtitle: Option<String>,
    sections: Option<Vec<String>>,
}

async fn create_draft(
    basic: Basic,
    _: CallContext,
    CreateDraftArgs { title, subtitle, sections }: CreateDraftArgs,
) -> Result<ToolOutput> {
    let title = title.as_deref().unwrap_or("The Morning Brief");
    let draft = basic.state.start_draft(title, subtitle.as_deref(), EditionKind::MorningBrief).await?;
    basic.state.edit(&draft.id, |draft| {
        for title in sections.iter().flatten() {
            if draft.section_index(title).is_none() {
                draft.open_section(&heading(title)?);
            }
        }
        Ok(format!("Created {}.", draft.id))
    })
}

#[derive(Deserialize, JsonSchema)]
struct AddArticleArgs {
    newspaper_id: String,
    section: String,
    title: String,
    /// Your summary, in plain prose
    content: String,
    // An exact title still finds the article, but a model is asked for the surer way.
    #[schemars(required)]
    url: Option<String>,
    author: Option<String>,
}

async fn add_article(basic: Basic, call: CallContext, add: AddArticleArgs) -> Result<ToolOutput> {
    let story = basic.find(&add)?;
    let mut replaced = "";
    let summary = match grounding::check_prose(&add.content, std::slice::from_ref(&story)) {
        Ok(summary) => summary,
        Err(faults) => {
            let faults = grounding::GroundingError::list(&faults);
            if basic.remembered.lock().sent_back.insert(story.content_id.clone()) {
                bail!("the grounding check sent this back ({faults}); write it again from the article alone");
            }
            call.log(format!("grounding check: failed twice ({faults}); the article's own sentences are printed"));
            replaced = " Your write-up failed the grounding check again, so the article's own sentences are printed.";
            let story = story.clone();
            let extract = move |backend: &Backend| {
                Ok(summarise(&story.title, &story.source_text(), SummaryDepth::Brief, &backend.embedder))
            };
            basic.state.backend.blocking(extract).await?.summary
        }
    };
    let mut article = basic.state.article(&story, Summary { summary, ..Summary::default() }, SummaryDepth::Brief)?;
    article.author = article.author.or(add.author.filter(|author| story.text.contains(author)));
    let section = heading(&add.section)?;
    let missing = basic.remembered.lock().missing.clone();
    basic.state.edit(&add.newspaper_id, |draft| {
        let again = draft.articles().any(|old| old.content_id == story.content_id);
        let again = if again { ", in place of its earlier write-up" } else { "" };
        let held = draft.section_index(&section).map(|index| draft.sections[index].articles.clone());
        let mut articles: Vec<_> =
            held.into_iter().flatten().filter(|old| old.content_id != story.content_id).collect();
        if articles.is_empty() && draft.wants_lead_in(&section) {
            article.placement = Placement::Lead;
        }
        articles.push(article);
        draft.set_section(&section, articles);
        name_missing(draft, missing);
        Ok(format!("Added to {section}{again}.{replaced}"))
    })
}

impl Basic {
    /// The fetched article that a write-up is about: by its link, or else by its title.
    fn find(&self, add: &AddArticleArgs) -> Result<Story> {
        let by_link = add.url.as_deref().map(|url| self.state.backend.archive.story_at(url)).transpose()?.flatten();
        let by_title = || {
            self.remembered.lock().read.iter().find(|story| story.title.eq_ignore_ascii_case(add.title.trim())).cloned()
        };
        by_link.or_else(by_title).with_context(|| match &add.url {
            Some(url) => format!("{url} has not been read; give the url that you gave fetch_article_content"),
            None => "`url` is missing, and no article that was read has exactly that title; give its url".into(),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
struct DraftArgs {
    newspaper_id: String,
}

async fn preview(basic: Basic, _: CallContext, DraftArgs { newspaper_id }: DraftArgs) -> Result<String> {
    let draft = basic.state.draft(&newspaper_id)?;
    Ok(format!("{}\n{}", size(&draft), outline(&draft)))
}

async fn send(basic: Basic, call: CallContext, DraftArgs { newspaper_id }: DraftArgs) -> Result<ToolOutput> {
    let mut draft = basic.state.draft(&newspaper_id)?;
    draft.sections.retain(|section| !section.articles.is_empty());
    ensure!(!draft.sections.is_empty(), "the paper is empty; add a story with add_article_to_newspaper");
    let delivery = if matches!(basic.state.mailer(), Ok(None)) { Delivery::SaveHtml } else { Delivery::Both };
    basic.state.publish(&call, draft, delivery).await
}
