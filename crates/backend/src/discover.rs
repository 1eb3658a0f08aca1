//! Discovery, the pipeline from sources to ranked stories: list the headlines, shortlist them, fetch the pages,
//! score and deduplicate the stories, and store them. What fails to fetch is reported, and does not fail the run.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use copydesk_memory::Query;
use copydesk_news::preference_rules::{Matcher, Wishes};
use copydesk_news::ranking::{self, Judge, Scorer};
use copydesk_news::sources::ProgressCallback;
use copydesk_news::sources::listing::{no_stories, summarize_failures, time_to_fetch};
use copydesk_paper::{FetchFailure, Headline, MAX_STORIES, RankedStory, Story, TextAvailability};
use copydesk_platform::text::{count, one_line};
use futures::{StreamExt, stream};
use jiff::{SignedDuration, Timestamp};

use crate::backend::Backend;
use crate::gather::{DiscoverOptions, Gathered, gather, is_must_read};

pub const MAX_COUNT: usize = 5_000;
/// Pages held in memory at once, between the network and the extractor.
const READING_AT_ONCE: usize = 64;
/// How far back a story can be retold or followed up. Its own URL is remembered for longer.
const FOLLOW_UP_WINDOW: SignedDuration = SignedDuration::from_hours(24 * 21);

/// The result of discovery.
#[derive(Clone, Debug, Default)]
pub struct Discovery {
    /// Best first.
    pub picks: Vec<RankedStory>,
    pub missing: Vec<FetchFailure>,
    pub already_printed: usize,
    /// The embedding model was unavailable.
    pub keywords_only: bool,
}

impl Backend {
    /// Fails only if no new story is found.
    pub async fn discover(&self, mut options: DiscoverOptions, progress: ProgressCallback<'_>) -> Result<Discovery> {
        ensure!((1..=MAX_COUNT).contains(&options.count), "ask for 1 to {MAX_COUNT} stories, not {}", options.count);
        options.query = options.query.map(|query| one_line(&query)).filter(|query| !query.is_empty());
        let now = self.clock.now().timestamp();
        let reader =
            |backend: &Self| Ok((backend.reader.interests()?, backend.reader.preferences()?, backend.wishes()?));
        let (mut interests, preferences, wishes) = self.blocking(reader).await?;
        // What the reader asks for by name outranks their habits.
        let wishes = if options.query.is_none() && options.feeds.is_empty() { wishes } else { Wishes::default() };
        let is_new = |topic: &String| !interests.topics.iter().any(|known| known.eq_ignore_ascii_case(topic));
        let wanted: Vec<_> = wishes.wanted_topics().map(String::from).filter(is_new).collect();
        interests.topics.extend(wanted);

        // The embedding model loads, and embeds the reader's interests, while the network is busy.
        let topics = interests.topics.clone();
        let query = options.query.clone();
        let scorer =
            self.blocking(move |backend| Ok(Scorer::new(&backend.embedder, interests, &preferences, query, now)));
        let scorer = futures::FutureExt::shared(async { scorer.await.map(Arc::new).map_err(Arc::new) });
        let stories = async {
            let time = self.config.settings.http.gather_time();
            let Gathered { mut headlines, followed, mut missing, already_printed } =
                gather(&self.with_deadline(time), &options, &topics, &wishes).await?;
            let top = headlines.iter().filter_map(|it| it.points).max().filter(|_| wishes.is_daily);
            let is_wished = |it: &mut Headline| followed.contains(&it.url) || is_must_read(it, &wishes, now);
            let mut wished: Vec<_> = headlines.extract_if(.., is_wished).take(MAX_STORIES).collect();
            let top_story = headlines.iter().find(|it| top.is_some() && it.points == top).cloned();
            if options.feeds.is_empty() && headlines.len() > ranking::room_for(options.count) {
                let scorer = scorer.clone().await.map_err(|error| anyhow::anyhow!(error))?;
                let count = options.count;
                headlines = self
                    .blocking(move |backend| Ok(ranking::choose(headlines, count, &scorer, &backend.embedder)))
                    .await?;
            }
            wished.extend(top_story.filter(|top| !headlines.contains(top)));
            headlines.extend(wished);
            let reading = self.with_deadline(time_to_fetch(headlines.len(), time));
            let stories = reading.read_all(headlines, now, &mut missing, progress).await?;
            let missing = summarize_failures(missing);
            anyhow::Ok((stories, Discovery { missing, already_printed, ..Discovery::default() }))
        };
        let (scorer, stories) = tokio::join!(scorer.clone(), stories);
        let scorer = scorer.map_err(|error| anyhow::anyhow!(error))?;
        let (stories, so_far) = stories?;
        self.blocking(move |backend| backend.rank_and_store(&options, &scorer, &wishes, stories, so_far)).await
    }

    /// Fetches the stories concurrently, and embeds each story while later ones are still arriving.
    async fn read_all(
        &self,
        headlines: Vec<Headline>,
        now: Timestamp,
        missing: &mut Vec<FetchFailure>,
        progress: ProgressCallback<'_>,
    ) -> Result<Vec<Story>> {
        let total = headlines.len();
        let (arrived, mut to_embed) = tokio::sync::mpsc::unbounded_channel();
        let embedding = self.blocking(move |backend| {
            let mut batch = Vec::new();
            while to_embed.blocking_recv_many(&mut batch, READING_AT_ONCE) > 0 {
                backend.embedder.embed(&std::mem::take(&mut batch));
            }
            Ok(())
        });
        let reading = async move {
            let read = |(position, headline)| async move { (position, self.read_one(&headline, now).await, headline) };
            let mut arriving =
                stream::iter(headlines.into_iter().enumerate()).map(read).buffer_unordered(READING_AT_ONCE);
            let mut outcomes = Vec::new();
            while let Some((position, outcome, headline)) = arriving.next().await {
                progress(outcomes.len() + 1, total, &headline.title);
                // A story with an ID has its vector in the archive.
                if let Some(story) = outcome.as_ref().ok().filter(|story| story.content_id.is_empty()) {
                    arrived.send(story.lead()).ok();
                }
                outcomes.push((position, outcome.map_err(|error| headline.missing(error))));
            }
            outcomes
        };
        let (embedded, mut outcomes) = tokio::join!(embedding, reading);
        embedded?;
        // Back in the wire's order, so that the paper does not depend on which site was quickest.
        outcomes.sort_by_key(|(position, _)| *position);
        Ok(outcomes
            .into_iter()
            .filter_map(|(_, outcome)| outcome.map_err(|failure| missing.push(failure)).ok())
            .collect())
    }

    /// Reads one story, reusing its archived text where that is complete.
    pub(crate) async fn read_one(&self, headline: &Headline, now: Timestamp) -> Result<Story> {
        let url = headline.url.clone();
        let Some(stored) = self.blocking(move |backend| backend.archive.story_at(&url)).await? else {
            return self.wire.story(headline, now).await;
        };
        if stored.basis != TextAvailability::Full || headline.text.is_some() {
            return Ok(Story { content_id: stored.content_id, ..self.wire.story(headline, stored.first_seen).await? });
        }
        Ok(Story {
            points: headline.points.or(stored.points),
            comments: headline.comments.or(stored.comments),
            discussion: headline.discussion.clone().or(stored.discussion),
            ..stored
        })
    }

    fn rank_and_store(
        &self,
        options: &DiscoverOptions,
        scorer: &Scorer,
        wishes: &Wishes,
        stories: Vec<Story>,
        mut found: Discovery,
    ) -> Result<Discovery> {
        self.archive.save_missing(&found.missing)?;
        let mut stories = self.archive.store(stories)?;
        let stored = match options.query.as_ref().filter(|_| options.feeds.is_empty()) {
            Some(query) => self.unprinted_about(query, scorer.now)?,
            None => self.picks(&wishes.restored)?.into_iter().map(|pick| pick.story).collect(),
        };
        let is_listed = |story: &Story| stories.iter().any(|listed| listed.content_id == story.content_id);
        let unlisted: Vec<_> = stored.into_iter().filter(|story| !is_listed(story)).collect();
        stories.extend(unlisted);
        let read = stories.len();
        let vectors = self.archive.vectors(&stories)?;
        let mut scores = scorer.score_all(&stories, vectors.as_deref(), &self.judge);
        for (story, score) in stories.iter_mut().zip(&mut scores) {
            story.topics = std::mem::take(&mut score.topics);
        }
        let stories = self.archive.store(stories)?;
        let judged: Vec<_> = stories.into_iter().zip(scores).filter(|(_, score)| score.matches_query).collect();
        let answering = judged.len();

        let printed = self.archive.printed_since(scorer.now.checked_sub(FOLLOW_UP_WINDOW).unwrap_or(Timestamp::MIN))?;
        // Merged with another report, a muted story would take that with it, and a must-read would lose its place.
        let matcher = Matcher { judge: &Judge::default(), ..self.matcher() };
        let (apart, judged): (Vec<_>, Vec<_>) = judged
            .into_iter()
            .partition(|(story, _)| wishes.is_muted(story, matcher) || wishes.is_extra(story, matcher));
        let (mut picks, retold) =
            ranking::pick(judged, &printed, |stories| self.archive.vectors(stories), &self.judge)?;
        picks.extend(apart.into_iter().map(|(story, score)| {
            let (reason, reaction) = (score.reason(), score.reaction);
            RankedStory { story, score: score.score, reason, reaction, ..RankedStory::default() }
        }));
        found = Discovery { picks, already_printed: found.already_printed + retold, ..found };
        found.keywords_only = vectors.is_none();
        if found.picks.is_empty() {
            if found.already_printed > 0 {
                let printed = count(found.already_printed, "story was", "stories were");
                found.missing.insert(0, FetchFailure::new("nothing new", format!("{printed} printed already")));
            }
            if let (Some(query), true) = (&options.query, read > 0 && answering == 0) {
                bail!("no new story is about \"{query}\"; try other words, or leave out `query` for the top stories");
            }
            return Err(no_stories(&found.missing));
        }
        self.archive.save_picks(&found.picks, scorer.now)?;
        self.archive.prune(self.config.settings.retention, &self.clock)?;
        let arranged = wishes.arrange(found.picks, self.matcher());
        self.archive.save_picks(&arranged.left_out, scorer.now)?;
        found.picks = arranged.picks;
        if options.feeds.is_empty() {
            found.picks.truncate(options.count);
        }
        // Last, since publishing adds them to whatever is chosen.
        let lowest = found.picks.last().map_or(1.0, |pick| pick.score);
        found
            .picks
            .extend(arranged.extras.into_iter().map(|pick| RankedStory { score: pick.score.min(lowest), ..pick }));
        ensure!(!found.picks.is_empty(), "your preferences leave out every new story. {}", arranged.notes.join(" "));
        Ok(found)
    }

    /// Recent stories of the archive that a search finds, and no paper has carried.
    fn unprinted_about(&self, query: &str, now: Timestamp) -> Result<Vec<Story>> {
        let query = Query { text: query.into(), since: now.checked_sub(FOLLOW_UP_WINDOW).ok(), ..Query::default() };
        let mut stories = Vec::new();
        for hit in self.archive.search(&query)? {
            if !self.archive.was_printed(&hit.story.url)? {
                stories.push(hit.story);
            }
        }
        Ok(stories)
    }
}
