//! Measures a published paper: the interests that it covers, the habits that it breaks, and its grounding faults.
//! Every session is judged alike, from the source articles, and never from what its own tools said about them.

use anyhow::Result;
use copydesk_news::grounding::{self, GroundingError};
use copydesk_news::preference_rules::{self, ReviewedStory};
use copydesk_news::ranking::{self, Judge, Scorer};
use copydesk_news::sources::HnList;
use copydesk_paper::{Article, Edition, Headline, Interests, Preference, Quality, Story, TimeOfDay};
use futures::future::join_all;

use crate::backend::Backend;

impl Backend {
    /// The articles' sources. A server in another process has its own archive, so what ours lacks is read from the wire.
    pub async fn sources_of(&self, paper: &Edition) -> Result<Vec<Story>> {
        let mut sources = Vec::new();
        for article in paper.articles() {
            let headline = Headline { title: article.title.clone(), url: article.url.clone(), ..Headline::default() };
            sources.push(match self.archive.story(&article.content_id)? {
                Some(story) => story,
                None => self.wire.story(&headline, paper.created).await?,
            });
        }
        Ok(sources)
    }

    /// The stories at the top of the wire, which any session's paper was chosen from.
    pub async fn top_stories(&self, count: usize) -> Result<Vec<Story>> {
        let (headlines, _) = self.wire.hn(HnList::Top, count).await?;
        let read = join_all(headlines.iter().map(|headline| self.read_one(headline, self.clock.now().timestamp())));
        self.archive.store(read.await.into_iter().flatten().collect())
    }

    /// The quality of `paper`, made from `sources` out of all those `listed`, for a reader with these interests and habits.
    pub fn quality(
        &self,
        paper: &Edition,
        sources: &[Story],
        listed: &[Story],
        interests: Interests,
        habits: &[Preference],
    ) -> Result<Quality> {
        let now = self.clock.now();
        let topics = interests.topics.clone();
        let scorer = Scorer::new(&self.embedder, interests, &[], None, now.timestamp());
        let scores = scorer.score_all(sources, self.archive.vectors(sources)?.as_deref(), &Judge::default());
        let (interests_covered, interests_missed) =
            topics.into_iter().partition(|topic| scores.iter().any(|score| score.topics.contains(topic)));

        // Some sessions tag their stories and some don't, and a habit must bind them all alike.
        let tagged = paper
            .articles()
            .zip(scores)
            .map(|(it, score)| ReviewedStory { tags: score.topics, ..ReviewedStory::of(it) });
        let stories: Vec<_> = tagged.collect();
        let review = preference_rules::review(&stories, paper.minutes(), habits, &TimeOfDay::of(&now), &self.embedder);
        let unprinted = listed.iter().filter(|story| sources.iter().all(|source| source.url != story.url));
        let all: Vec<_> = sources.iter().chain(unprinted).cloned().collect();
        let events = ranking::events(&all, self.archive.vectors(&all)?).into_iter();
        let reports = events.filter(|reports| reports.iter().any(|at| *at < sources.len())).flatten();
        Ok(Quality {
            other_reports: reports.filter(|at| *at >= sources.len()).map(|at| all[at].url.clone()).collect(),
            wrong_size: None,
            interests_covered,
            interests_missed,
            habits_broken: review.broken.iter().map(|each| format!("\"{}\": {}", each.preference, each.why)).collect(),
            grounding_faults: paper
                .articles()
                .zip(sources)
                .flat_map(|(article, source)| faults(article, source))
                .collect(),
        })
    }
}

/// What an article prints that its source does not support. Faults of form, such as length, are not counted.
fn faults(article: &Article, source: &Story) -> Vec<String> {
    use GroundingError::{Figure, Injected, Name, Quote, Ungrounded};
    let printed = [&article.summary].into_iter().chain(&article.key_points).chain(&article.pull_quote);
    let errors = printed.filter_map(|text| grounding::check_prose(text, std::slice::from_ref(source)).err()).flatten();
    let unsupported = errors.filter(|error| matches!(error, Quote(_) | Figure(_) | Name(_) | Injected | Ungrounded));
    unsupported.map(|error| format!("In \"{}\", {error}", article.title)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_invented_figure_is_a_fault_and_a_headline_alone_is_none() {
        let text = "The harbour board dredged 40 berths this spring. The work ended a week early.";
        let source = Story { title: "Harbour dredged".into(), text: text.into(), ..Story::default() };
        let found = |summary: &str| faults(&Article { summary: summary.into(), ..Article::default() }, &source);
        assert!(found("The harbour board dredged 40 berths this spring.").is_empty() && found("").is_empty());
        let invented = found("The harbour board dredged 75 berths this spring.");
        assert!(matches!(&invented[..], [fault] if fault.contains("75")), "{invented:?}");
    }
}
