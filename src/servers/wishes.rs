//! The last step before a daily brief is published: it is held to the reader's habits, in code. Discovery has already
//! ranked by them, but a model may choose otherwise, and Session 1 does not use discovery at all.

use anyhow::Result;
use copydesk_backend::{Backend, DiscoverOptions};
use copydesk_mcp::CallContext;
use copydesk_memory::canonical_url;
use copydesk_news::preference_rules::{Arranged, Wishes};
use copydesk_news::ranking::as_story;
use copydesk_paper::{Article, Edition, EditionKind, Element, ElementKind, ElementPosition, Link, RankedStory, Story};
use copydesk_platform::text::count;
use copydesk_writing::generate::Job;
use jiff::SignedDuration;

use super::state::ServerState;

/// Stories ranked this recently belong to the paper that is being made.
const THIS_RUN: SignedDuration = SignedDuration::from_hours(1);
/// How many unprinted stories are named for their points, and how many in all.
const MOST_VOTED: usize = 5;
const OTHER_HEADLINES: usize = 12;

impl ServerState {
    /// Swaps stories as the habits ask, and notes what they did. Returns a sentence for the agent if it changed any.
    pub(super) async fn apply_wishes(&self, call: &CallContext, edition: &mut Edition) -> Result<String> {
        let (backend, _judging) = self.judging(call);
        if !backend.policy.applies_habits || edition.kind != EditionKind::MorningBrief {
            return Ok(String::new());
        }
        let wishes = backend.wishes()?;
        let now = backend.clock.now().timestamp();
        let is_ranked = !backend.archive.unchosen(now - THIS_RUN)?.is_empty();
        if wishes.chooses_stories() && (!is_ranked || !wishes.restored.is_empty()) {
            // If this finds nothing, the notes say which wishes went unmet.
            backend.discover(DiscoverOptions { count: 20, ..DiscoverOptions::default() }, &|_, _, _| ()).await.ok();
        }
        let held: Vec<String> = edition.articles().map(|article| article.content_id.clone()).collect();
        let (length, ids) = (held.len(), held.clone());
        let arrange = move |backend: &Backend| {
            let mut picks = backend.picks(&ids)?;
            let others = backend.archive.unchosen(now - THIS_RUN)?.into_iter();
            picks.extend(others.filter(|it| !ids.contains(&it.story.content_id)));
            let arranged = wishes.arrange(picks, backend.matcher());
            backend.archive.save_picks(&arranged.left_out, now)?;
            Ok((other_headlines(backend, &wishes, &arranged, length)?, arranged))
        };
        let (others, arranged) = backend.blocking(arrange).await?;
        let chosen = &arranged.picks[..length.min(arranged.picks.len())];
        anyhow::ensure!(
            chosen.len() + arranged.extras.len() > 0,
            "the reader's preferences leave out every story. {}",
            arranged.notes.join(" ")
        );

        let mut new = self.written(call, chosen, edition).await?.into_iter();
        let extras = self.written(call, &arranged.extras, edition).await?;
        let mut swapped = 0;
        for section in &mut edition.sections {
            section.articles.retain_mut(|article| {
                if chosen.iter().chain(&arranged.extras).any(|pick| pick.story.content_id == article.content_id) {
                    article.related.retain(|link| arranged.left_out.iter().all(|muted| muted.story.url != link.url));
                    return true;
                }
                swapped += 1;
                new.next().map(|other| *article = Article { placement: article.placement, ..other }).is_some()
            });
        }
        for (title, articles) in [("More Stories", new.collect()), ("Your Must-Reads", extras)] {
            let at = edition.section_index(title).unwrap_or_else(|| edition.open_section(title));
            edition.sections[at].articles.extend(articles);
        }
        edition.sections.retain(|section| !section.articles.is_empty());
        add_notes(edition, &arranged.notes_for(length));
        if !others.is_empty() {
            let (kind, title) = (ElementKind::ResourceBox, "Other headlines".into());
            edition.set_element(Element {
                kind,
                title,
                text: String::new(),
                links: others,
                place: ElementPosition::End,
            });
        }
        Ok(match swapped {
            0 => String::new(),
            _ => format!(" The reader's preferences replaced {}.", count(swapped, "story", "stories")),
        })
    }

    /// An article for each of these that the paper doesn't hold yet.
    async fn written(&self, call: &CallContext, picks: &[RankedStory], edition: &Edition) -> Result<Vec<Article>> {
        let treatment = edition.articles().next().map(|article| article.treatment).unwrap_or_default();
        let is_new = |story: &Story| edition.articles().all(|article| article.content_id != story.content_id);
        let stories: Vec<_> = picks.iter().map(|pick| pick.story.clone()).filter(is_new).collect();
        if stories.is_empty() {
            return Ok(Vec::new());
        }
        let summaries = self.write(call, Job::summaries(&stories, treatment)).await;
        stories.iter().zip(summaries).map(|(story, summary)| self.article(story, summary, treatment)).collect()
    }
}

/// What a paper of `length` picks leaves unprinted: the front page's most voted, read or not, and then the best ranked.
fn other_headlines(backend: &Backend, wishes: &Wishes, arranged: &Arranged, length: usize) -> Result<Vec<Link>> {
    let (printed, rest) = arranged.picks.split_at(length.min(arranged.picks.len()));
    let settled = printed.iter().chain(&arranged.extras).chain(&arranged.left_out);
    let mut named: Vec<_> = settled
        .flat_map(|pick| pick.also.iter().map(|link| &link.url).chain([&pick.story.url]))
        .map(|url| canonical_url(url))
        .collect();
    let matcher = backend.matcher();
    let mut voted = backend.front_page()?.filter(|_| !backend.wire.is_frozen()).unwrap_or_default();
    voted.sort_by_key(|headline| std::cmp::Reverse(headline.points));
    let voted = voted.iter().map(|headline| as_story(headline, matcher.now));
    let ranked = rest.iter().map(|pick| pick.story.clone());
    let mut links = Vec::new();
    for (story, room) in voted.map(|it| (it, MOST_VOTED)).chain(ranked.map(|it| (it, OTHER_HEADLINES))) {
        let url = canonical_url(&story.url);
        let is_cleared = rest.iter().any(|pick| pick.story.url == story.url);
        if links.len() < room
            && !named.contains(&url)
            && !backend.archive.was_printed(&story.url)?
            && (is_cleared || !wishes.is_muted(&story, matcher))
        {
            let points = story.points.map(|points| format!(", {}", count(points as usize, "point", "points")));
            links.push(Link { outlet: story.outlet.clone() + &points.unwrap_or_default(), ..story.link() });
            named.push(url);
        }
    }
    Ok(links)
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
