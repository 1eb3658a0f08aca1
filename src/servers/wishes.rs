//! The last step before a daily brief is published: it is held to the reader's habits, in code. Discovery has already
//! ranked by them, but a model may choose otherwise, and Session 1 does not use discovery at all.

use anyhow::Result;
use copydesk_backend::{Backend, DiscoverOptions};
use copydesk_mcp::CallContext;
use copydesk_news::text::extractive::summarise;
use copydesk_paper::{Article, Edition, EditionKind, Element, ElementKind, ElementPosition, RankedStory, Story};
use copydesk_platform::text::count;
use jiff::SignedDuration;

use super::state::ServerState;

/// Stories ranked this recently belong to the paper that is being made.
const THIS_RUN: SignedDuration = SignedDuration::from_hours(1);

impl ServerState {
    /// Swaps stories as the habits ask, and notes what they did. Returns a sentence for the agent if it changed any.
    pub(super) async fn apply_wishes(&self, call: &CallContext, edition: &mut Edition) -> Result<String> {
        let (backend, _judging) = self.judging(call);
        if !backend.policy.applies_habits || edition.kind != EditionKind::MorningBrief {
            return Ok(String::new());
        }
        let wishes = backend.wishes()?;
        let now = backend.clock.now().timestamp();
        if !wishes.is_empty() && backend.archive.unchosen(now - THIS_RUN)?.is_empty() {
            // If this finds nothing, the notes say which wishes went unmet.
            backend.discover(DiscoverOptions { count: 20, ..DiscoverOptions::default() }, &|_, _, _| ()).await.ok();
        }
        let held: Vec<String> = edition.articles().map(|article| article.content_id.clone()).collect();
        let mut picks = self.picks(&held)?;
        picks.extend(
            backend.archive.unchosen(now - THIS_RUN)?.into_iter().filter(|it| !held.contains(&it.story.content_id)),
        );
        let arranged =
            backend.blocking(move |backend| Ok(wishes.arrange(picks, now, &backend.embedder, &backend.judge))).await?;
        let chosen = &arranged.picks[..held.len().min(arranged.picks.len())];
        anyhow::ensure!(
            !chosen.is_empty(),
            "the reader's preferences leave out every story. {}",
            arranged.notes.join(" ")
        );

        let treatment = edition.articles().next().map(|article| article.treatment).unwrap_or_default();
        let mut new = Vec::new();
        for story in chosen.iter().map(|pick| pick.story.clone()).filter(|story| !held.contains(&story.content_id)) {
            let write = move |backend: &Backend| {
                Ok((summarise(&story.title, &story.source_text(), treatment, &backend.embedder), story))
            };
            let (summary, story) = backend.blocking(write).await?;
            new.push(self.article(&story, summary, treatment)?);
        }
        let mut swapped = 0;
        let mut new = new.into_iter();
        for section in &mut edition.sections {
            section.articles.retain_mut(|article| {
                if chosen.iter().any(|pick| pick.story.content_id == article.content_id) {
                    article.related.retain(|link| arranged.left_out.iter().all(|muted| muted.story.url != link.url));
                    return true;
                }
                swapped += 1;
                new.next().map(|other| *article = Article { placement: article.placement, ..other }).is_some()
            });
        }
        edition.sections.retain(|section| !section.articles.is_empty());
        add_notes(edition, &arranged.notes_for(held.len()));
        Ok(match swapped {
            0 => String::new(),
            _ => format!(" The reader's preferences replaced {}.", count(swapped, "story", "stories")),
        })
    }

    /// These stories, each with its last ranking if it has one.
    pub(super) fn picks(&self, ids: &[String]) -> Result<Vec<RankedStory>> {
        let archive = &self.backend.archive;
        let stories = ids.iter().filter_map(|id| archive.story(id).transpose()).collect::<Result<Vec<_>>>()?;
        let pick = |story: Story| {
            let ranked = archive.pick(&story.content_id)?.unwrap_or_default();
            Ok(RankedStory { story, ..ranked })
        };
        stories.into_iter().map(pick).collect()
    }

    /// The stories of today's paper, and then those that were passed over for it.
    pub(super) fn todays_stories(&self) -> Result<Vec<RankedStory>> {
        let now = self.backend.clock.now();
        let paper = self.backend.archive.editions(1)?.pop().filter(|paper| paper.date == now.date());
        let printed: Vec<_> = paper.iter().flat_map(Edition::articles).map(|it| it.content_id.clone()).collect();
        Ok([self.picks(&printed)?, self.backend.archive.unchosen(now.start_of_day()?.timestamp())?].concat())
    }
}

/// Prints these lines at the paper's end, after any that are there.
pub(super) fn add_notes(edition: &mut Edition, notes: &[String]) {
    const TITLE: &str = "Your preferences";
    let earlier = edition.elements.iter().filter(|element| element.title == TITLE).map(|element| element.text.clone());
    let text = earlier.chain(notes.iter().cloned()).collect::<Vec<_>>().join("\n\n");
    if !text.is_empty() {
        let kind = ElementKind::EditorsNote;
        edition.set_element(Element {
            kind,
            title: TITLE.into(),
            text,
            links: Vec::new(),
            place: ElementPosition::End,
        });
    }
}
