//! Layout and emphasis: small changes to a draft that need no model.

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::mcp::{Call, Output};
use crate::servers::Bureau;
use crate::servers::press::heading;
use crate::types::text::label;
use crate::types::{Badge, Layout};

#[derive(Deserialize, JsonSchema)]
pub struct AddSection {
    newspaper_id: String,
    section_title: String,
    layout: Option<Layout>,
}

pub async fn add_section(bureau: Bureau, _: Call, add: AddSection) -> Result<Output> {
    let title = heading(&add.section_title)?;
    bureau.edit(&add.newspaper_id, |draft| {
        ensure!(
            draft.section_index(&title).is_none(),
            "\"{title}\" is already there; set_section_style changes its layout"
        );
        let index = draft.open_section(&title);
        draft.sections[index].layout = add.layout.unwrap_or(draft.sections[index].layout);
        Ok(format!("Added {title}."))
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct Style {
    newspaper_id: String,
    section: String,
    layout: Layout,
}

pub async fn set_style(bureau: Bureau, _: Call, style: Style) -> Result<Output> {
    bureau.edit(&style.newspaper_id, |draft| {
        draft.section_mut(&style.section)?.layout = style.layout;
        Ok(format!("The layout is {}.", label(style.layout)))
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct Reorder {
    newspaper_id: String,
    section: String,
    article_order: Vec<String>,
    highlights: Option<Vec<Emphasis>>,
}

#[derive(Deserialize, JsonSchema)]
struct Emphasis {
    title: String,
    badge: Badge,
}

pub async fn reorder(bureau: Bureau, _: Call, reorder: Reorder) -> Result<Output> {
    bureau.edit(&reorder.newspaper_id, |draft| {
        let section = draft.section_mut(&reorder.section)?;
        section.reorder(&reorder.article_order)?;
        for Emphasis { title, badge } in reorder.highlights.into_iter().flatten() {
            section.article_mut(&title)?.badge = Some(badge);
        }
        Ok("Reordered.".into())
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct Highlight {
    newspaper_id: String,
    section: String,
    article_title: String,
    #[serde(rename = "type")]
    badge: Badge,
}

pub async fn highlight(bureau: Bureau, _: Call, highlight: Highlight) -> Result<Output> {
    bureau.edit(&highlight.newspaper_id, |draft| {
        draft.section_mut(&highlight.section)?.article_mut(&highlight.article_title)?.badge = Some(highlight.badge);
        Ok(format!("Marked {}.", label(highlight.badge)))
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct Links {
    newspaper_id: String,
    article_title: String,
    related_titles: Vec<String>,
}

pub async fn link(bureau: Bureau, _: Call, links: Links) -> Result<Output> {
    ensure!(!links.related_titles.is_empty(), "give at least one related title");
    bureau.edit(&links.newspaper_id, |draft| {
        draft.link(&links.article_title, &links.related_titles).map(|()| "Linked.".into())
    })
}
