//! Session 1: six small tools. Each is sensible alone; together they pull every article through the context.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use parking_lot::Mutex;
use schemars::JsonSchema;
use serde::Deserialize;

use super::press::{Delivery, heading, missing_line, name_missing, outline, size};
use super::{Bureau, bounded, workflows};
use crate::editor::summarise;
use crate::mcp::{Call, Output, Server, Tool};
use crate::news::{HnList, Wire};
use crate::paper::{Writeup, copy_desk, fence};
use crate::types::text::one_line;
use crate::types::{Basis, Kind, Listing, Missing, Placement, Story, Treatment};

pub fn server(bureau: &Bureau) -> Server {
    let desk = &Basic { bureau: bureau.clone(), jotter: Arc::default() };
    let tools = vec![
        Tool::new("fetch_hn_stories", "List Hacker News stories with their links.", desk, fetch_stories).read_only(),
        Tool::new("fetch_article_content", "Read an article in full, as Markdown.", desk, fetch_article).read_only(),
        Tool::new("create_newspaper_draft", "Start a newspaper. Returns its ID.", desk, create_draft),
        Tool::new("add_article_to_newspaper", "Add your write-up of an article that you have read.", desk, add_article),
        Tool::new("preview_newspaper", "Read the draft as it stands.", desk, preview).read_only(),
        Tool::new("send_newspaper_email", "Save the paper, and mail it if the reader has set that up.", desk, send),
    ];
    Server::new("basic", tools).with_prompts(workflows::basic())
}

#[derive(Clone)]
struct Basic {
    bureau: Bureau,
    jotter: Arc<Mutex<Jotter>>,
}

/// What these tools must remember between calls so that a paper's titles and links are the real ones.
#[derive(Default)]
struct Jotter {
    listed: Vec<Listing>,
    read: Vec<Story>,
    missing: Vec<Missing>,
    /// Stories whose write-up the copy desk has sent back once.
    sent_back: HashSet<String>,
}

#[derive(Deserialize, JsonSchema)]
struct List {
    count: Option<usize>,
    category: Option<HnList>,
}

async fn fetch_stories(desk: Basic, _: Call, List { count, category }: List) -> Result<String> {
    let wire = &desk.bureau.room.wire;
    let (listed, missing) = wire.hn(category.unwrap_or(HnList::Top), bounded(count, 10, 100)?).await?;
    ensure!(!listed.is_empty(), "Hacker News lists no stories.{}", missing_line(&missing));
    let line = |(rank, each): (usize, &Listing)| {
        format!("{}. {} | {} points | {}", rank + 1, one_line(&each.title), each.points.unwrap_or(0), each.url)
    };
    let text = listed.iter().enumerate().map(line).collect::<Vec<_>>().join("\n") + &missing_line(&missing);
    *desk.jotter.lock() = Jotter { listed, missing, ..Jotter::default() };
    Ok(text)
}

#[derive(Deserialize, JsonSchema)]
struct Fetch {
    url: String,
}

async fn fetch_article(desk: Basic, _: Call, Fetch { url }: Fetch) -> Result<String> {
    let room = &desk.bureau.room;
    let listed = desk.jotter.lock().listed.iter().find(|listing| listing.url == url).cloned();
    let listing = listed.unwrap_or_else(|| Listing { title: String::new(), url: url.clone(), ..Listing::default() });
    let page = room.wire.page(&url).await;
    let page = page.inspect_err(|error| desk.jotter.lock().missing.push(listing.missing(error)))?;
    let markdown = page.markdown.clone();
    let story = room.archive.store(vec![Wire::story_from(&listing, page, room.clock.now().timestamp())])?.remove(0);
    desk.jotter.lock().read.push(story.clone());
    ensure!(story.basis != Basis::LinkOnly, "this is a PDF or a video, and has no text to read");
    Ok(fence(&format!("# {}\n\n{markdown}", story.title)))
}

#[derive(Deserialize, JsonSchema)]
struct Create {
    title: Option<String>,
    subtitle: Option<String>,
    sections: Option<Vec<String>>,
}

async fn create_draft(desk: Basic, _: Call, Create { title, subtitle, sections }: Create) -> Result<Output> {
    let title = title.as_deref().unwrap_or("The Morning Brief");
    let draft = desk.bureau.start_draft(title, subtitle.as_deref(), Kind::MorningBrief).await?;
    desk.bureau.edit(&draft.id, |draft| {
        for title in sections.iter().flatten() {
            if draft.section_index(title).is_none() {
                draft.open_section(&heading(title)?);
            }
        }
        Ok(format!("Created {}.", draft.id))
    })
}

#[derive(Deserialize, JsonSchema)]
struct Add {
    newspaper_id: String,
    section: String,
    title: String,
    /// Your summary, in plain prose
    content: String,
    url: Option<String>,
    author: Option<String>,
}

async fn add_article(desk: Basic, call: Call, add: Add) -> Result<Output> {
    let story = desk.find(&add)?;
    let summary = match copy_desk::check_prose(&add.content, std::slice::from_ref(&story)) {
        Ok(summary) => summary,
        Err(faults) => {
            let faults = copy_desk::Fault::list(&faults);
            if desk.jotter.lock().sent_back.insert(story.content_id.clone()) {
                bail!("the copy desk sent this back ({faults}); write it again from the article alone");
            }
            call.log(format!("copy desk: failed twice ({faults}); the article's own sentences are printed"));
            let story = story.clone();
            let extract = move |room: &crate::news::Newsroom| {
                Ok(summarise(&story.title, &story.text, Treatment::Brief, &room.embedder))
            };
            desk.bureau.room.blocking(extract).await?.summary
        }
    };
    let mut article = desk.bureau.article(&story, Writeup { summary, ..Writeup::default() }, Treatment::Brief)?;
    article.author = article.author.or(add.author.filter(|author| story.text.contains(author)));
    let (section, missing) = (heading(&add.section)?, desk.jotter.lock().missing.clone());
    desk.bureau.edit(&add.newspaper_id, |draft| {
        let held = draft.section_index(&section).map(|index| draft.sections[index].articles.clone());
        let mut articles: Vec<_> =
            held.into_iter().flatten().filter(|old| old.content_id != story.content_id).collect();
        if articles.is_empty() && draft.wants_lead_in(&section) {
            article.placement = Placement::Lead;
        }
        articles.push(article);
        draft.set_section(&section, articles);
        name_missing(draft, missing);
        Ok(format!("Added to {section}."))
    })
}

impl Basic {
    /// The fetched article that a write-up is about: by its link, or else by its title.
    fn find(&self, add: &Add) -> Result<Story> {
        let by_link = add.url.as_deref().map(|url| self.bureau.room.archive.story_at(url)).transpose()?.flatten();
        let by_title =
            || self.jotter.lock().read.iter().find(|story| story.title.eq_ignore_ascii_case(add.title.trim())).cloned();
        by_link
            .or_else(by_title)
            .context("that article has not been read; call fetch_article_content, then give its url")
    }
}

#[derive(Deserialize, JsonSchema)]
struct Paper {
    newspaper_id: String,
}

async fn preview(desk: Basic, _: Call, Paper { newspaper_id }: Paper) -> Result<String> {
    let draft = desk.bureau.draft(&newspaper_id)?;
    Ok(format!("{}\n{}", size(&draft), outline(&draft)))
}

async fn send(desk: Basic, call: Call, Paper { newspaper_id }: Paper) -> Result<Output> {
    let mut draft = desk.bureau.draft(&newspaper_id)?;
    draft.sections.retain(|section| !section.articles.is_empty());
    ensure!(!draft.sections.is_empty(), "the paper is empty; add a story with add_article_to_newspaper");
    let delivery = if matches!(desk.bureau.mailer(), Ok(None)) { Delivery::SaveHtml } else { Delivery::Both };
    desk.bureau.publish(&call, draft, delivery).await
}
