//! Editorials and boxes. Words pass the grounding check, whoever wrote them; figures and links come from the draft itself.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use copydesk_mcp::{CallContext, ToolOutput};
use copydesk_news::grounding;
use copydesk_news::text::sentences::split;
use copydesk_paper::{Element, ElementKind, ElementPosition, Story};
use copydesk_platform::text::{label, word_count};
use copydesk_writing::generate::Job;
use copydesk_writing::prompts::{Angle, WritingTask};
use schemars::JsonSchema;
use serde::Deserialize;

use crate::servers::state::ServerState;

#[derive(Deserialize, JsonSchema)]
pub struct SynthesisArgs {
    newspaper_id: String,
    content_ids: Vec<String>,
    angle: Option<Angle>,
    /// top, end or a section
    placement: Option<String>,
}

pub async fn synthesis(state: ServerState, call: CallContext, synthesis: SynthesisArgs) -> Result<ToolOutput> {
    let stories = state.stories(&synthesis.content_ids)?;
    let angle = synthesis.angle.unwrap_or_default();
    ensure!(!stories.is_empty(), "give the content IDs of the stories to write about");
    let place = state.open_draft(&synthesis.newspaper_id)?.place(synthesis.placement.as_deref().unwrap_or("end"))?;
    let text = write(&state, &call, WritingTask::editorial(angle, &stories), &stories).await;
    let title = match angle {
        Angle::Analytical => "Analysis",
        Angle::Educational => "Explainer",
        Angle::Skeptical => "Grounds for doubt",
        Angle::ForwardLooking => "What to watch",
    };
    set(
        &state,
        &synthesis.newspaper_id,
        Element { kind: ElementKind::Editorial, title: title.into(), text, links: vec![], place },
    )
}

#[derive(Deserialize, JsonSchema)]
pub struct ElementArgs {
    newspaper_id: String,
    element_type: BoxKind,
    content: Option<String>,
    placement: Option<String>,
}

#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum BoxKind {
    EditorsNote,
    ThemeHighlight,
    StatsCallout,
    ResourceBox,
}

pub async fn element(state: ServerState, call: CallContext, addition: ElementArgs) -> Result<ToolOutput> {
    let (kind, title, usual_place) = match addition.element_type {
        BoxKind::EditorsNote => (ElementKind::EditorsNote, "Editor's note", "top"),
        BoxKind::ThemeHighlight => (ElementKind::ThemeHighlight, "The common thread", "top"),
        BoxKind::StatsCallout => (ElementKind::StatsCallout, "By the numbers", "end"),
        BoxKind::ResourceBox => (ElementKind::ResourceBox, "Read further", "end"),
    };
    let mut draft = state.open_draft(&addition.newspaper_id)?;
    let place = draft.place(addition.placement.as_deref().unwrap_or(usual_place))?;
    let ids: Vec<_> = draft.articles_at(&place).map(|article| article.content_id.clone()).collect();
    let stories = state.stories(&ids)?;
    ensure!(!stories.is_empty(), "there are no stories there to write about; call add_content_cluster first");

    let mut element = Element { kind, title: title.into(), text: String::new(), links: vec![], place };
    match addition.content.filter(|content| !content.trim().is_empty()) {
        Some(content) => {
            element.text = grounding::check_prose(&content, &stories).map_err(|faults| {
                let faults = grounding::GroundingError::list(&faults);
                anyhow::anyhow!(
                    "the grounding check sent this back ({faults}); correct it, or leave content out to have it written"
                )
            })?;
        }
        None if matches!(kind, ElementKind::StatsCallout | ElementKind::ResourceBox) => {}
        None => element.text = write(&state, &call, WritingTask::element(kind, &stories), &stories).await,
    }
    if kind == ElementKind::StatsCallout && element.text.is_empty() {
        element.text = figures(&stories);
    }
    if kind == ElementKind::ResourceBox {
        let mut seen = BTreeSet::new();
        for article in draft.articles_at(&element.place) {
            let further = [article.link()].into_iter().chain(article.also.clone()).chain(article.follows.clone());
            let further = further.chain(article.related.clone());
            element.links.extend(further.filter(|link| seen.insert(link.url.clone())));
        }
    }
    set(&state, &addition.newspaper_id, element)
}

/// The stories' own most concrete sentences, each with its outlet, so that a figure is never parted from its source.
fn figures(stories: &[Story]) -> String {
    let figure = |story: &Story| {
        let usable = |sentence: &&str| {
            (8..=30).contains(&word_count(sentence))
                && sentence.contains(|c: char| c.is_ascii_digit())
                && sentence.ends_with('.')
                && grounding::check_prose(sentence, std::slice::from_ref(story)).is_ok()
        };
        let sentence = split(&story.text).into_iter().find(usable)?;
        Some(format!("{sentence} ({})", story.outlet))
    };
    stories.iter().filter_map(figure).take(4).collect::<Vec<_>>().join("\n\n")
}

async fn write(state: &ServerState, call: &CallContext, task: WritingTask, stories: &[Story]) -> String {
    state.write(call, vec![Job::Prose(task, stories.into())]).await.remove(0).summary
}

fn set(state: &ServerState, id: &str, element: Element) -> Result<ToolOutput> {
    ensure!(!element.text.is_empty() || !element.links.is_empty(), "these stories give nothing to say; leave it out");
    state.edit(id, |draft| {
        if let ElementPosition::Section(title) = &element.place {
            draft.section_mut(title)?;
        }
        let kind = label(element.kind).replace('_', " ");
        let before = draft.elements.len();
        draft.set_element(element);
        Ok(format!("{} the {kind}.", if draft.elements.len() > before { "Added" } else { "Replaced" }))
    })
}
