//! Deduplication: finds the stories that report one event, today or in an earlier paper.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use copydesk_memory::stems;
use copydesk_paper::Story;
use copydesk_platform::text::first_words;
use jiff::SignedDuration;

use super::facts::Facts;
use super::judge::{Judge, Question};
use super::similarity::Similarity;
use super::thresholds::{HEADLINE_TAKEN_UP, SAME_EVENT, SAME_THREAD, SURELY_SAME};
use crate::text::words::{share, terms};

/// Reports of one event come out within days of each other.
const ONE_EVENT_SPAN: SignedDuration = SignedDuration::from_hours(24 * 4);
/// For this long after a story breaks, other outlets are still catching up with it.
const CATCHING_UP: SignedDuration = SignedDuration::from_hours(18);

/// Groups `members` by event. The closest pairs join first, and two groups join only if they are
/// alike on average, so that a chain of neighbours does not become one story.
pub fn group(members: &[usize], stories: &[Story], similarity: &Similarity) -> Vec<Vec<usize>> {
    let mut crowding = vec![0.0; stories.len()];
    members.iter().for_each(|&member| crowding[member] = crowding_of(member, members, similarity));
    let between = |a: usize, b: usize| similarity.between(a, b) - (crowding[a] + crowding[b]) / 2.0;
    let mut pairs = Vec::new();
    for (place, &a) in members.iter().enumerate() {
        let others = members[place + 1..].iter().filter(|&&b| may_be_one_event(&stories[a], &stories[b]));
        pairs.extend(others.map(|&b| (between(a, b), a, b)).filter(|pair| pair.0 >= SAME_EVENT));
    }
    let facts: HashMap<usize, Facts> = members.iter().map(|&member| (member, Facts::of(&stories[member]))).collect();
    pairs.retain(|(_, a, b)| facts[a].agree_with(&facts[b], similarity.between(*a, *b)));
    pairs.sort_by(|x, y| y.0.total_cmp(&x.0));

    let mut group_of: Vec<usize> = (0..stories.len()).collect();
    let mut groups = vec![Vec::new(); stories.len()];
    members.iter().for_each(|&member| groups[member].push(member));
    let mut refused = HashSet::new();
    for (_, a, b) in pairs {
        let first = group_of[a].min(group_of[b]);
        let second = group_of[a].max(group_of[b]);
        let sizes = (groups[first].len(), groups[second].len());
        if first == second || refused.contains(&(first, second, sizes)) {
            continue;
        }
        let across = groups[first].iter().flat_map(|&a| groups[second].iter().map(move |&b| between(a, b)));
        if across.sum::<f32>() < SAME_EVENT * (sizes.0 * sizes.1) as f32 {
            refused.insert((first, second, sizes));
            continue;
        }
        for member in std::mem::take(&mut groups[second]) {
            group_of[member] = first;
            groups[first].push(member);
        }
    }
    groups.retain(|group| !group.is_empty());
    groups
}

/// The group, less any story that the judge says is of another event. Each of those is a group of its own.
pub fn confirmed(mut group: Vec<usize>, stories: &[Story], similarity: &Similarity, judge: &Judge) -> Vec<Vec<usize>> {
    let first = group[0];
    let is_other = |other: &mut usize| {
        is_denied(similarity.between(first, *other), Question::SameEvent(&stories[first], &stories[*other]), judge)
    };
    let others: Vec<_> = group.extract_if(1.., is_other).map(|other| vec![other]).collect();
    [vec![group], others].concat()
}

fn is_denied(similarity: f32, question: Question, judge: &Judge) -> bool {
    similarity < SURELY_SAME && judge.answer(question) == Some(false)
}

/// How much more alike than usual a story must be to merge. On a subject that fills the wire everything is
/// somewhat alike, which shows in the neighbours beyond the nearest few, its own event's reports.
fn crowding_of(story: usize, members: &[usize], similarity: &Similarity) -> f32 {
    const USUAL: f32 = 0.27;
    const NEIGHBOURS: Range<usize> = 5..20;
    let mut alike: Vec<f32> = members.iter().map(|&other| similarity.between(story, other)).collect();
    alike.sort_by(|a, b| b.total_cmp(a));
    let crowd = alike.get(NEIGHBOURS).map_or(USUAL, |crowd| crowd.iter().sum::<f32>() / crowd.len() as f32);
    // The cap lets an event that itself fills the wire still merge.
    (0.6 * (crowd - USUAL)).clamp(-0.03, 0.15)
}

fn may_be_one_event(a: &Story, b: &Story) -> bool {
    let apart = a.published.zip(b.published).is_some_and(|(a, b)| a.duration_since(b).abs() > ONE_EVENT_SPAN);
    !(apart || is_post(a) || is_post(b))
}

/// A question, a job advertisement or a sales page reports no event, whatever it mentions.
fn is_post(story: &Story) -> bool {
    story.discussion.as_ref() == Some(&story.url) || story.is_sales_or_index || story.is_thread
}

/// How a story relates to those that the reader has already been sent.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PriorCoverage {
    None,
    /// The reader has had this event, and the story adds nothing.
    Retold,
    /// It develops this printed story.
    Develops(usize),
}

/// Whether the `printed` stories already covered story `index`.
pub fn prior_coverage(
    index: usize,
    printed: Range<usize>,
    stories: &[Story],
    similarity: &Similarity,
    judge: &Judge,
) -> PriorCoverage {
    let story = &stories[index];
    let alike = printed.filter(|&earlier| !is_post(story) && !is_post(&stories[earlier]));
    let agrees = |&(at, similarity): &(usize, f32)| Facts::of(story).agree_with(&Facts::of(&stories[at]), similarity);
    let alike: Vec<_> = alike
        .map(|at| (at, similarity.between(index, at)))
        .filter(|pair| pair.1 >= SAME_EVENT)
        .filter(agrees)
        .collect();
    let is_retold = |&(at, similarity): &(usize, f32)| {
        retells(story, &stories[at]) && !is_denied(similarity, Question::SameEvent(&stories[at], story), judge)
    };
    if alike.iter().any(is_retold) {
        return PriorCoverage::Retold;
    }
    let thread = alike.iter().filter(|&&(at, similarity)| similarity >= SAME_THREAD && develops(story, &stories[at]));
    thread
        .filter(|&&(at, similarity)| {
            !is_denied(similarity, Question::Follows { later: story, earlier: &stories[at] }, judge)
        })
        .max_by_key(|(at, _)| stories[*at].date())
        .map_or(PriorCoverage::None, |&(earlier, _)| PriorCoverage::Develops(earlier))
}

/// A development is dated after the earlier story, and recounts what that one's headline said.
fn develops(story: &Story, earlier: &Story) -> bool {
    story.published.is_some_and(|published| published > earlier.date())
        && share(&terms(&earlier.title), &terms(&format!("{} {}", story.title, first_words(&story.text, 400))))
            >= HEADLINE_TAKEN_UP
}

/// Another outlet's account is as freshly worded as a real development, so the date decides how much must
/// be new: most of a report from the same day, and only some of a later one.
fn retells(story: &Story, earlier: &Story) -> bool {
    let known: HashSet<String> = stems(&earlier.title).into_iter().chain(stems(&earlier.text)).collect();
    let lead: HashSet<String> = stems(&story.lead()).into_iter().collect();
    let new = lead.difference(&known).count() as f32 / lead.len().max(1) as f32;
    new < if story.date().duration_since(earlier.date()) < CATCHING_UP { 0.6 } else { 0.15 }
}
