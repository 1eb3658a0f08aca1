//! Filling a draft. The summaries are written by sampling, so no article enters the agent's context.

use anyhow::{Result, ensure};
use copydesk_backend::Backend;
use copydesk_mcp::{CallContext, ToolOutput};
use copydesk_memory::Relation;
use copydesk_paper::{Article, Edition, EditionKind, ElementPosition, Fix, Link, Placement, Story, SummaryDepth};
use copydesk_platform::text::count;
use copydesk_writing::generate::Job;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::servers::publish::heading;
use crate::servers::state::{ServerState, name_missing, revision_note};

#[derive(Deserialize, JsonSchema)]
pub struct CreateArgs {
    title: Option<String>,
    #[serde(rename = "type")]
    kind: Option<EditionKind>,
    subtitle: Option<String>,
    /// A paper to copy and edit
    revises: Option<String>,
}

pub async fn create(state: ServerState, _: CallContext, create: CreateArgs) -> Result<ToolOutput> {
    let old = create.revises.filter(|id| !id.trim().is_empty()).map(|id| state.draft(&id)).transpose()?;
    let title = create.title.as_deref().or(old.as_ref().map(|old| &*old.title)).unwrap_or("The Morning Brief");
    let subtitle = create.subtitle.as_deref().or(old.as_ref().and_then(|old| old.subtitle.as_deref()));
    let kind = create.kind.or(old.as_ref().map(|old| old.kind)).unwrap_or_default();
    let draft = state.start_draft(title, subtitle, kind).await?;
    let Some(old) = old else { return state.edit(&draft.id, |draft| Ok(format!("Created {}.", draft.id))) };
    if state.backend.archive.edition(&old.id)?.is_some() {
        state.backend.archive.set_note(&revision_note(&draft.id), Some(&old.id))?;
    }
    state.edit(&draft.id, |draft| {
        draft.sections = old.sections;
        draft.elements = old.elements;
        name_missing(draft, old.missing);
        Ok(format!("Created {}, a copy of {}.", draft.id, old.id))
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct AddClusterArgs {
    newspaper_id: String,
    section: String,
    content_ids: Vec<String>,
    treatment: Option<SummaryDepth>,
    placement: Option<Placement>,
}

pub async fn add_cluster(state: ServerState, call: CallContext, cluster: AddClusterArgs) -> Result<ToolOutput> {
    let section = heading(&cluster.section)?;
    let stories = state.stories(&cluster.content_ids)?;
    let mut draft = state.open_draft(&cluster.newspaper_id)?;
    if stories.is_empty() {
        draft.section_mut(&section)?;
    }
    let treatment = cluster.treatment.or(state.backend.reader.interests()?.style).unwrap_or_default();

    // An article that is already in the paper at this depth is kept as it is, and costs nothing.
    let kept = |story: &Story| {
        let unchanged = |old: &&Article| cluster.treatment.is_none_or(|wanted| wanted == old.treatment);
        draft.articles().find(|old| old.content_id == story.content_id).filter(unchanged).cloned()
    };
    let fresh: Vec<_> = stories.iter().filter(|story| kept(story).is_none()).cloned().collect();
    call.progress(0, fresh.len().max(1), "writing");
    let (written, related) =
        tokio::join!(state.write(&call, Job::summaries(&fresh, treatment)), related(&state, &fresh));
    call.progress(fresh.len().max(1), fresh.len().max(1), "written");

    let mut new = Vec::new();
    for ((story, story_summary), related) in fresh.iter().zip(written).zip(related?) {
        let article = state.article(story, story_summary, treatment)?;
        let named = |link: &Link| article.also.iter().chain(&article.follows).any(|known| known.url == link.url);
        new.push(Article { related: related.into_iter().filter(|link| !named(link)).take(2).collect(), ..article });
    }
    let mut new = new.into_iter();
    let mut articles: Vec<_> = stories.iter().filter_map(|story| kept(story).or_else(|| new.next())).collect();

    let removed = removed_by_reviewer(&state, &draft.id)?;
    let is_revision = state.is_revision(&draft.id)?;
    state.edit(&cluster.newspaper_id, |draft| {
        let before = draft.clone();
        let usual = if draft.wants_lead_in(&section) { Placement::Lead } else { Placement::Standard };
        let held = draft.section_index(&section).and_then(|index| draft.sections[index].articles.first());
        place(&mut articles, cluster.placement.or(held.map(|first| first.placement)).unwrap_or(usual));
        let told = match articles.len() {
            0 => format!("Removed {section}."),
            stories => format!("{section}: {}.", count(stories, "story", "stories")),
        };
        draft.set_section(&section, articles);
        let told = told + &side_effects(&before, draft, &section, is_revision);
        draft.unlink(&removed);
        name_missing(draft, state.backend.archive.missing()?);
        Ok(told)
    })
}

/// What setting a section did to the stories that the call didn't ask to change. In a revision, what was written
/// about a story leaves with it, since no workflow is under way to write it again.
fn side_effects(before: &Edition, draft: &mut Edition, section: &str, is_revision: bool) -> String {
    let holds = |draft: &Edition, id: &str| draft.articles().any(|article| article.content_id == id);
    let gone: Vec<_> = before.articles().filter(|old| !holds(draft, &old.content_id)).collect();
    let mut told = String::new();
    for (old, new) in before.sections.iter().filter_map(|old| Some((old, draft.section_index(&old.title)?))) {
        let moved = old.articles.len().saturating_sub(draft.sections[new].articles.len());
        if moved > 0 && draft.section_index(section) != Some(new) {
            told += &format!(" {moved} moved from {}.", old.title);
        }
    }
    if gone.is_empty() {
        return told;
    }
    let ids: Vec<_> = gone.iter().map(|article| article.content_id.as_str()).collect();
    told += &format!(" No longer in the paper: {}.", ids.join(", "));
    if is_revision {
        draft.unlink(&gone.iter().map(|article| article.url.clone()).collect::<Vec<_>>());
        let elsewhere = |place: &ElementPosition| before.articles_at(place).all(|old| !gone.contains(&old));
        draft.elements.retain(|element| elsewhere(&element.place));
        if draft.elements.len() < before.elements.len() {
            told += " Nor are the editorials and boxes about it.";
        }
    }
    told
}

/// The links of the stories that the reviewer has had removed, so that none comes back as related reading.
fn removed_by_reviewer(state: &ServerState, id: &str) -> Result<Vec<String>> {
    let removed =
        state.fixes(id)?.into_iter().filter_map(|fix| if let Fix::Remove(id) = fix { Some(id) } else { None });
    removed.filter_map(|id| state.backend.archive.story(&id).transpose()).map(|story| Ok(story?.url)).collect()
}

/// A paper has one lead, so `lead` goes to the first article and the others stand beside it.
fn place(articles: &mut [Article], placement: Placement) {
    for (index, article) in articles.iter_mut().enumerate() {
        article.placement = if placement == Placement::Lead && index > 0 { Placement::Standard } else { placement };
    }
}

async fn related(state: &ServerState, stories: &[Story]) -> Result<Vec<Vec<Link>>> {
    let ids: Vec<_> = stories.iter().map(|story| story.content_id.clone()).collect();
    let links = move |backend: &Backend| {
        let of = |id: &String| {
            Ok(backend.archive.related(id, Relation::Similar, 4)?.iter().map(|hit| hit.story.link()).collect())
        };
        ids.iter().map(of).collect()
    };
    state.backend.blocking(links).await
}

#[derive(Deserialize, JsonSchema)]
pub struct EnhanceArgs {
    newspaper_id: String,
    section: String,
    article_title: String,
    add_pull_quote: Option<bool>,
    add_key_points: Option<bool>,
}

pub async fn enhance(state: ServerState, call: CallContext, enhance: EnhanceArgs) -> Result<ToolOutput> {
    // Naming one means that one; naming neither means both.
    let quote = enhance.add_pull_quote.unwrap_or(enhance.add_key_points != Some(true));
    let points = enhance.add_key_points.unwrap_or(enhance.add_pull_quote != Some(true));
    ensure!(quote || points, "set add_pull_quote or add_key_points");
    let mut draft = state.open_draft(&enhance.newspaper_id)?;
    let id = draft.section_mut(&enhance.section)?.article_mut(&enhance.article_title)?.content_id.clone();
    // A detailed write-up is drawn from more of the source than a brief one was.
    let found = state
        .write(&call, Job::summaries(&state.stories(std::slice::from_ref(&id))?, SummaryDepth::Detailed))
        .await
        .remove(0);

    state.edit(&enhance.newspaper_id, |draft| {
        let article = draft.section_mut(&enhance.section)?.article_mut(&id)?;
        if quote && found.pull_quote.is_some() {
            article.pull_quote = found.pull_quote;
        }
        if points && !found.key_points.is_empty() {
            article.key_points = found.key_points;
        }
        let quoted = if article.pull_quote.is_some() { "a pull quote" } else { "no pull quote" };
        Ok(format!("It has {quoted} and {}.", count(article.key_points.len(), "key point", "key points")))
    })
}
