//! The editor's judgement: what a story is about, how much this reader wants it, and whether it has
//! been told already. It does no I/O, and every part works on keywords when there is no model.

mod events;
mod likeness;
mod subjects;
mod taste;
mod variety;

use anyhow::Result;

pub use taste::{Taste, Verdict};
pub use variety::varied;

use crate::memory::Vector;
use crate::types::text::count;
use crate::types::{Basis, Pick, Story};
use events::Past;
use likeness::Likeness;

/// The share of the gap to a perfect score that other outlets' coverage, or being a follow-up, closes.
const NEWSWORTHY: f32 = 0.05;

/// One pick for each event, best first, and how many stories only retold one of the `printed`.
pub fn pick(
    judged: Vec<(Story, Verdict)>,
    printed: &[Story],
    vectors: impl Fn(&[Story]) -> Result<Option<Vec<Vector>>>,
) -> Result<(Vec<Pick>, usize)> {
    let (mut stories, verdicts): (Vec<_>, Vec<_>) = judged.into_iter().unzip();
    let today = stories.len();
    stories.extend_from_slice(printed);
    let likeness = Likeness::new(&stories, vectors(&stories)?);
    let pasts: Vec<Past> =
        (0..today).map(|index| events::past(index, today..stories.len(), &stories, &likeness)).collect();
    let fresh: Vec<usize> = (0..today).filter(|index| pasts[*index] != Past::Retold).collect();

    let merge = |mut reports: Vec<usize>| {
        let worth = |index: usize| (stories[index].basis == Basis::Full, verdicts[index].score);
        reports.sort_by(|a, b| worth(*b).partial_cmp(&worth(*a)).unwrap_or(std::cmp::Ordering::Equal));
        let mut verdict = verdicts[reports[0]].clone();
        let also: Vec<_> = reports[1..].iter().map(|index| stories[*index].link()).collect();
        let follows = reports.iter().find_map(|index| match pasts[*index] {
            Past::Develops(earlier) => Some(stories[earlier].link()),
            _ => None,
        });
        let coverage = (!also.is_empty()).then(|| count(also.len(), "other report", "other reports"));
        for reason in follows.iter().map(|_| "follows a story that you were sent".into()).chain(coverage) {
            verdict.score += (1.0 - verdict.score) * NEWSWORTHY;
            verdict.reasons.push(reason);
        }
        (Pick { story: stories[reports[0]].clone(), score: 0.0, reason: verdict.reason(), also, follows }, verdict)
    };
    let (picks, verdicts): (Vec<_>, Vec<_>) = events::group(&fresh, &stories, &likeness).into_iter().map(merge).unzip();
    let picks = varied(&verdicts).map(|(index, score)| Pick { score, ..picks[index].clone() });
    Ok((picks.collect(), today - fresh.len()))
}

/// 0 up to `low`, 1 from `high`, and a straight line between.
fn ramp(value: f32, low: f32, high: f32) -> f32 {
    ((value - low) / (high - low)).clamp(0.0, 1.0)
}
