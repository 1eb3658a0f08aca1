//! Scores a story for one reader, from interests, popularity, freshness and source.
//! Every part of a score that matters also gives a reason in words, which the paper prints.

use copydesk_memory::{Embedder, Vector, cosine};
use copydesk_paper::{Interests, Preference, PreferenceKind, Story, TextAvailability, host};
use copydesk_platform::Source;
use copydesk_platform::text::{and_list, count};
use jiff::Timestamp;

use super::judge::Judge;
use super::neighbours::Neighbours;
use super::ramp::ramp;
use super::subjects::{Subjects, Words, words};
use super::thresholds::{FULL_AVERAGED_FIT, FULL_FIT, LIKE_A_HEADLINE, SHARE_OF_BEST, STANDS_ALONE};
use super::topic::{StoryFeatures, Topic};
use crate::text::prose_filter::has_little_prose;

// The parts of a score, which add up to one.
const INTEREST: f32 = 0.6;
const POPULARITY: f32 = 0.15;
const FRESHNESS: f32 = 0.15;
const PREFERRED_SOURCE: f32 = 0.1;

/// The share of the interest part that a story earns by matching outright. The rest is its fit, whose scale
/// differs from one wording of an interest to another, and so must not decide between interests.
const MATCHING: f32 = 0.75;
/// The most that a story earns without matching.
const NEAR_MISS: f32 = 0.5;
const HALF_LIFE_HOURS: f32 = 36.0;

/// One reader's interests, sources and reactions, embedded and ready to score stories.
pub struct Scorer {
    pub now: Timestamp,
    subjects: Subjects,
    interests: Vec<Topic>,
    query: Option<Topic>,
    sources: Vec<String>,
    reactions: Vec<Reaction>,
}

/// A headline that the reader wanted more or less of.
struct Reaction {
    kind: PreferenceKind,
    vector: Option<Vector>,
    words: Words,
}

/// A story's score, with its reasons and topics.
#[derive(Clone, Debug, Default)]
pub struct Score {
    /// From 0 to 1.
    pub score: f32,
    pub reasons: Vec<String>,
    /// The interests that the story matches, best first, then its general subject.
    pub topics: Vec<String>,
    /// The interest that it fits, or else its general subject. A paper is kept varied by this.
    pub subject: String,
    pub fits_interest: bool,
    /// The reader's `+` or `-` that moved it.
    pub reaction: Option<PreferenceKind>,
    /// It is about the query, or there is none.
    pub matches_query: bool,
}

impl Score {
    pub fn reason(&self) -> String {
        let reasons = if self.reasons.is_empty() { "on the wire today".into() } else { self.reasons.join("; ") };
        let mut letters = reasons.chars();
        letters.next().into_iter().flat_map(char::to_uppercase).chain(letters).collect()
    }
}

impl Scorer {
    pub fn new(
        embedder: &Embedder,
        interests: Interests,
        preferences: &[Preference],
        query: Option<String>,
        now: Timestamp,
    ) -> Self {
        let reactions: Vec<_> = preferences.iter().filter(|one| one.kind != PreferenceKind::Habit).collect();
        let headlines: Vec<_> = reactions.iter().map(|one| one.content.clone()).collect();
        let mut vectors = embedder.embed(&headlines).unwrap_or_default().into_iter();
        let reaction =
            |one: &Preference| Reaction { kind: one.kind, vector: vectors.next(), words: words(&one.content) };
        Self {
            now,
            subjects: Subjects::new(embedder),
            interests: Topic::all(embedder, &interests.topics),
            query: query.map(|query| Topic::new(embedder, &query)),
            sources: interests.sources,
            reactions: reactions.into_iter().map(reaction).collect(),
        }
    }

    /// One score for each story. `vectors` are their embeddings, if there is a model.
    pub fn score_all(&self, stories: &[Story], vectors: Option<&[Vector]>, judge: &Judge) -> Vec<Score> {
        let features =
            |(at, story)| StoryFeatures::new(story, vectors.map(|all| Vector::clone(&all[at])), &self.subjects);
        let features: Vec<StoryFeatures> = stories.iter().enumerate().map(features).collect();
        let neighbours = vectors.filter(|_| !self.interests.is_empty()).and_then(Neighbours::of);
        // Story by story, since a model then reads each story once for all its questions.
        let matches = |(story, features): (&Story, &StoryFeatures)| -> Vec<bool> {
            self.interests.iter().map(|interest| interest.is_topic_of(story, features, judge)).collect()
        };
        let matches: Vec<_> = stories.iter().zip(&features).map(matches).collect();
        let fits = |(at, interest): (usize, &Topic)| -> Vec<f32> {
            let own: Vec<f32> = features.iter().map(|story| interest.fit(story)).collect();
            let alone = own.iter().zip(&matches).map(|(fit, matches)| weigh(ramp(*fit, 0.0, FULL_FIT), matches[at]));
            let Some(neighbours) = &neighbours else { return alone.collect() };
            let averaged = neighbours.average(&own).into_iter().map(|fit| ramp(fit, 0.0, FULL_AVERAGED_FIT));
            let fit = |((averaged, alone), own): ((f32, f32), &f32)| {
                if *own > STANDS_ALONE { averaged.max(alone) } else { averaged }
            };
            averaged.zip(alone).zip(&own).map(fit).collect()
        };
        let fits: Vec<Vec<f32>> = self.interests.iter().enumerate().map(fits).collect();
        let answers = self.query.iter().flat_map(|query| features.iter().map(|story| query.similarity(story)));
        let best_answer = answers.fold(0.0, f32::max);
        let score = |(at, story): (usize, &Story)| {
            let fits = fits.iter().zip(&matches[at]).map(|(fits, matches)| (fits[at], *matches));
            self.score(story, &features[at], fits, best_answer)
        };
        stories.iter().enumerate().map(score).collect()
    }

    /// `fits` has the story's fit with each interest, from 0 to 1, and whether it matches that interest.
    fn score(
        &self,
        story: &Story,
        features: &StoryFeatures,
        fits: impl Iterator<Item = (f32, bool)>,
        best_answer: f32,
    ) -> Score {
        let mut fits: Vec<_> = fits.zip(&self.interests).collect();
        fits.sort_by(|((a, _), _), ((b, _), _)| b.total_cmp(a));
        let matched = fits.iter().filter(|((_, matches), _)| *matches);
        let mut topics: Vec<String> = matched.map(|(_, topic)| topic.name.clone()).collect();
        let best = fits.first().map_or(0.0, |((fit, _), _)| *fit);
        let interest = topics.first().or(fits.first().filter(|_| best > 0.4).map(|(_, topic)| &topic.name)).cloned();

        let mut reasons = Vec::from_iter(self.query.as_ref().map(|query| format!("found for \"{}\"", query.name)));
        reasons.extend((!topics.is_empty()).then(|| format!("matches your interest in {}", and_list(&topics))));
        let asked = self
            .query
            .as_ref()
            .map(|query| weigh(ramp(query.similarity(features), 0.0, 2.0 * FULL_FIT), query.matches(features)));
        let fit = asked.map_or(best, |asked| 0.85 * asked + 0.15 * best);
        let mut score = INTEREST * fit + self.base_score(story, &mut reasons);

        let more = self.reaction(PreferenceKind::More, features);
        let less = self.reaction(PreferenceKind::Less, features);
        score = (score + (1.0 - score) * 0.7 * more) * (1.0 - 0.8 * less);
        let reaction =
            (more.max(less) > 0.2).then_some(if more > less { PreferenceKind::More } else { PreferenceKind::Less });
        reasons.extend(reaction.map(|kind| match kind {
            PreferenceKind::More => "like a story that you wanted more of".into(),
            _ => "lower for being like a story that you wanted less of".into(),
        }));
        let (held, lack) = match story.basis {
            TextAvailability::Full if is_filler(story) => (0.1, Some("lower because it is a sales page or an index")),
            TextAvailability::Full if has_little_prose(&story.text) => {
                (0.25, Some("lower because it has little prose"))
            }
            TextAvailability::Full => (1.0, None),
            TextAvailability::Blurb => (0.75, Some("lower because only its description could be read")),
            TextAvailability::LinkOnly => (0.25, Some("lower because it is only a link")),
        };
        reasons.extend(lack.map(String::from));

        let is_new = |subject: &&str| !topics.iter().any(|topic| topic.eq_ignore_ascii_case(subject));
        topics.extend(features.subject().filter(is_new).map(String::from));
        let answers =
            |query: &Topic| query.is_answered_by(features) && query.similarity(features) >= SHARE_OF_BEST * best_answer;
        Score {
            score: score * held,
            reasons,
            topics,
            fits_interest: interest.is_some(),
            subject: interest.unwrap_or(features.subject().unwrap_or_default().into()),
            reaction,
            matches_query: self.query.as_ref().is_none_or(answers),
        }
    }

    /// The part of a score that does not depend on what the story says.
    fn base_score(&self, story: &Story, reasons: &mut Vec<String>) -> f32 {
        let preferred = self.sources.iter().find(|source| comes_from(story, source));
        reasons.extend(preferred.map(|source| format!("from {source}, a source that you prefer")));

        // A story without votes, such as a feed's, stands level with a modest front-page one.
        let popularity = story.points.map_or(0.4, |points| ramp((points as f32).ln_1p(), 2.0, 7.0));
        reasons.extend(story.points.filter(|points| *points >= 20).map(|points| format!("{points} points")));

        let hours = (self.now.duration_since(story.date()).as_secs_f32() / 3600.0).max(0.0);
        let freshness = 0.5_f32.powf(hours / HALF_LIFE_HOURS) * if story.published.is_some() { 1.0 } else { 0.6 };
        reasons.extend(story.published.filter(|_| hours < 24.0).map(|_| match hours as usize {
            0 => "under an hour old".into(),
            hours => format!("{} old", count(hours, "hour", "hours")),
        }));
        POPULARITY * popularity + FRESHNESS * freshness + PREFERRED_SOURCE * f32::from(preferred.is_some())
    }

    /// From 0 to 1: how like a story is to the nearest headline that drew this reaction.
    fn reaction(&self, kind: PreferenceKind, features: &StoryFeatures) -> f32 {
        let similarity = |reaction: &Reaction| match reaction.vector.as_ref().zip(features.vector.as_ref()) {
            Some((headline, story)) => ramp(cosine(headline, story), LIKE_A_HEADLINE.0, LIKE_A_HEADLINE.1),
            None => {
                let shared = reaction.words.intersection(&features.words).count();
                ramp(shared as f32 / reaction.words.len().max(1) as f32, 0.15, 0.6)
            }
        };
        self.reactions.iter().filter(|reaction| reaction.kind == kind).map(similarity).fold(0.0, f32::max)
    }
}

fn weigh(fit: f32, matches: bool) -> f32 {
    if matches { MATCHING + (1.0 - MATCHING) * fit } else { NEAR_MISS * fit }
}

/// A sales page or an index, unless its maker posted it as news.
pub fn is_filler(story: &Story) -> bool {
    story.is_sales_or_index && !story.title.starts_with("Show HN")
}

/// Whether `source`, as a reader would type it, names this story's outlet, site or wire.
pub fn comes_from(story: &Story, source: &str) -> bool {
    let letters = |name: &str| -> String {
        let name = name.to_lowercase();
        name.trim_start_matches("the ").chars().filter(|letter| letter.is_alphanumeric()).collect()
    };
    let site = host(&story.url);
    let typed = letters(source);
    let typed_site = host(&format!("http://{}", source.trim().rsplit("://").next().unwrap_or_default()));
    let on_hn = story.source == Source::Hn && ["hn", "newsycombinatorcom"].contains(&typed.as_str());
    let names = [story.outlet.as_str(), story.source.name()].into_iter().chain(site.split('.').rev().skip(1));
    on_hn
        || names.map(letters).any(|name| !name.is_empty() && name == typed)
        || (typed_site.contains('.') && format!(".{site}").ends_with(&format!(".{typed_site}")))
}
