//! Ranks stories for one reader: scores each, merges reports of the same event, drops what was already printed, and
//! keeps the subjects diverse. It does no I/O, and every part works on keywords when there is no embedding model.

mod dedup;
mod diversity;
mod facts;
mod judge;
mod neighbours;
mod ramp;
mod score;
mod shortlist;
mod similarity;
mod subjects;
mod thresholds;
mod topic;

pub use judge::{Judge, Question};
pub use score::{Score, Scorer, comes_from, is_filler};
pub use shortlist::{as_story, choose, newest_of_each, room_for};
pub use topic::{StoryFeatures, Topic};

use anyhow::Result;
use copydesk_memory::Vector;
use copydesk_paper::{RankedStory, Story, TextAvailability};
use copydesk_platform::text::count;

use dedup::PriorCoverage;
use diversity::varied;
use similarity::Similarity;

/// The share of the gap to a perfect score that other outlets' coverage, or being a follow-up, closes.
const NEWSWORTHY: f32 = 0.05;

/// The stories' indexes, grouped by the event that they report.
pub fn events(stories: &[Story], vectors: Option<Vec<Vector>>) -> Vec<Vec<usize>> {
    dedup::group(&Vec::from_iter(0..stories.len()), stories, &Similarity::new(stories, vectors))
}

/// One pick for each event, best first, and how many stories only retold one of the `printed`.
pub fn pick(
    scored: Vec<(Story, Score)>,
    printed: &[Story],
    vectors: impl Fn(&[Story]) -> Result<Option<Vec<Vector>>>,
    judge: &Judge,
) -> Result<(Vec<RankedStory>, usize)> {
    let (mut stories, scores): (Vec<_>, Vec<_>) = scored.into_iter().unzip();
    let today = stories.len();
    stories.extend_from_slice(printed);
    let similarity = Similarity::new(&stories, vectors(&stories)?);
    let coverage_before: Vec<PriorCoverage> = (0..today)
        .map(|index| dedup::prior_coverage(index, today..stories.len(), &stories, &similarity, judge))
        .collect();
    let fresh: Vec<usize> = (0..today).filter(|index| coverage_before[*index] != PriorCoverage::Retold).collect();

    let merge = |mut reports: Vec<usize>| {
        let worth = |index: usize| (stories[index].basis == TextAvailability::Full, scores[index].score);
        reports.sort_by(|a, b| worth(*b).partial_cmp(&worth(*a)).unwrap_or(std::cmp::Ordering::Equal));
        let mut merged = scores[reports[0]].clone();
        let also: Vec<_> = reports[1..].iter().map(|index| stories[*index].link()).collect();
        let follows = reports.iter().find_map(|index| match coverage_before[*index] {
            PriorCoverage::Develops(earlier) => Some(stories[earlier].link()),
            _ => None,
        });
        let coverage = (!also.is_empty()).then(|| count(also.len(), "other report", "other reports"));
        for reason in follows.iter().map(|_| "follows a story that you were sent".into()).chain(coverage) {
            merged.score += (1.0 - merged.score) * NEWSWORTHY;
            merged.reasons.push(reason);
        }
        let story = stories[reports[0]].clone();
        (
            RankedStory {
                story,
                score: 0.0,
                reason: merged.reason(),
                also,
                follows,
                reaction: merged.reaction,
                left_out_by: None,
            },
            merged,
        )
    };
    let groups = dedup::group(&fresh, &stories, &similarity).into_iter();
    let groups = groups.flat_map(|group| dedup::confirmed(group, &stories, &similarity, judge));
    let (picks, scores): (Vec<_>, Vec<_>) = groups.map(merge).unzip();
    let picks = varied(&scores).map(|(index, score)| RankedStory { score, ..picks[index].clone() });
    Ok((picks.collect(), today - fresh.len()))
}
