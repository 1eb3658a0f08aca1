//! The reader's habits as typed rules: for the built-in reviewer, for planning a brief, and for choosing a daily paper.
//! Everyday words only propose a rule. What is not understood is refused, and never stored as something else.

mod bounds;
mod explain;
mod filter;
pub mod form;
mod habit;
mod proposal;
mod reviewed_story;
mod rule;
pub mod syntax;
#[cfg(test)]
mod tests;
mod when;
mod wishes;

pub use explain::preview;
pub use filter::Matcher;
pub use habit::{describe, read, rules_of, settled};
pub use proposal::withdrawn;
pub use reviewed_story::ReviewedStory;
pub use rule::Rule;
pub use wishes::{Arranged, Wishes};

use copydesk_memory::Embedder;
use copydesk_paper::{Fix, Preference, SummaryDepth, TimeOfDay};
use copydesk_platform::text::{count, label};

use crate::ranking::Judge;
use bounds::Bounds;
use filter::{Certainty, Condition, Filter, PostKind};
use habit::in_force;
use rule::Effect;

/// The result of checking a draft. It is approved if nothing is broken.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Review {
    pub broken: Vec<Violation>,
    /// Habits for this time of day that the rules can't check, or can check only in part.
    pub unchecked: Vec<String>,
}

/// A habit that a draft breaks, with the reason and the fixes.
#[derive(Clone, Debug, PartialEq)]
pub struct Violation {
    /// The reader's own words.
    pub preference: String,
    pub why: String,
    pub fixes: Vec<Fix>,
}

/// The length and depth that the habits ask for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BriefDefaults {
    pub stories: Option<usize>,
    pub treatment: Option<SummaryDepth>,
}

/// Checks a draft against the habits that apply `now`.
pub fn review(
    items: &[ReviewedStory],
    minutes: usize,
    habits: &[Preference],
    now: &[TimeOfDay],
    embedder: &Embedder,
) -> Review {
    let mut review = Review::default();
    for (habit, rule) in in_force(habits, now) {
        let is_hidden = rule.quota().is_some_and(|(filter, _)| !shows_in_a_draft(filter));
        if (is_hidden || matches!(rule, Effect::Note(_))) && !review.unchecked.contains(&habit.content) {
            review.unchecked.push(habit.content.clone());
        }
        let Some((why, fixes)) = check(&rule, items, minutes, embedder) else { continue };
        match review.broken.last_mut().filter(|last| last.preference == habit.content) {
            Some(last) => {
                last.why = format!("{}; {why}", last.why);
                let new: Vec<_> = fixes.into_iter().filter(|fix| !last.fixes.contains(fix)).collect();
                last.fixes.extend(new);
            }
            None => review.broken.push(Violation { preference: habit.content.clone(), why, fixes }),
        }
    }
    review
}

/// The length and depth that a brief needs to satisfy the habits that apply `now`.
pub fn plan(habits: &[Preference], now: &[TimeOfDay]) -> BriefDefaults {
    /// The length of a paper that no habit speaks of.
    const USUAL: usize = 8;
    let rules: Vec<_> = in_force(habits, now).into_iter().map(|(_, rule)| rule).collect();
    let suits =
        |one: &SummaryDepth| rules.iter().all(|rule| !matches!(rule, Effect::Summaries(fine) if !fine.contains(one)));
    let treatment = rules.iter().find_map(|rule| match rule {
        Effect::Summaries(allowed) => allowed.iter().copied().find(suits),
        _ => None,
    });
    // A story prints its headline, quote and key points as well as its summary.
    let stories_in = |minutes: usize| (minutes * 200 / (treatment.unwrap_or_default().words() + 80)).max(1);
    let lengths: Vec<_> = (rules.iter())
        .filter_map(|rule| match rule {
            Effect::Stories(bounds) => Some(*bounds),
            Effect::Minutes(bounds) => Some(Bounds { min: stories_in(bounds.min), max: bounds.max.map(stories_in) }),
            _ => None,
        })
        .collect();
    let least = lengths.iter().map(|bounds| bounds.min).max();
    let most = lengths.iter().filter_map(|bounds| bounds.max).min();
    BriefDefaults { stories: least.map(|least| USUAL.max(least).min(most.unwrap_or(usize::MAX))), treatment }
}

/// Why the draft breaks a rule, and what would fix it.
fn check(rule: &Effect, items: &[ReviewedStory], minutes: usize, embedder: &Embedder) -> Option<(String, Vec<Fix>)> {
    let stories = |number| count(number, "story", "stories");
    match rule {
        Effect::Stories(bounds) => {
            let limit = bounds.missed_by(items.len())?;
            let fix = if limit < items.len() { Fix::CutTo(limit) } else { Fix::GrowTo(limit) };
            Some((format!("the draft has {}", stories(items.len())), vec![fix]))
        }
        Effect::Minutes(bounds) => {
            let limit = bounds.missed_by(minutes)?;
            let fix = match items.len() * limit {
                scaled if limit < minutes => Fix::CutTo((scaled / minutes).max(1)),
                scaled => Fix::GrowTo(scaled.div_ceil(minutes.max(1)).max(1)),
            };
            Some((format!("the draft takes {} to read", count(minutes, "minute", "minutes")), vec![fix]))
        }
        Effect::Summaries(allowed) => {
            let wrong: Vec<_> = items.iter().filter(|item| !allowed.contains(&item.treatment)).collect();
            let why = format!("the draft has {} written as {}", stories(wrong.len()), label(wrong.first()?.treatment));
            Some((why, vec![Fix::Treat(*allowed.first()?)]))
        }
        // A draft can't show what it lacks of these. In daily use, `Wishes` sees to them.
        Effect::MustRead(_) | Effect::Follow(_) | Effect::Note(_) => None,
        Effect::AtMost(..) | Effect::AtLeast(..) => {
            let (filter, bounds) = rule.quota().filter(|(filter, _)| shows_in_a_draft(filter))?;
            let certainty = if bounds.min > 0 { Certainty::Likely } else { Certainty::Sure };
            let matcher = Matcher { embedder, judge: &Judge::default(), now: jiff::Timestamp::UNIX_EPOCH };
            let about: Vec<_> = items.iter().filter(|item| matcher.matches(filter, &item.story(), certainty)).collect();
            let limit = bounds.missed_by(about.len())?;
            let topic = match &filter.0[..] {
                [(Condition::Topic(name) | Condition::Word(name) | Condition::Source(name), _)] => name.clone(),
                _ => filter.to_string(),
            };
            let Some(extra) = about.get(limit..) else {
                return Some((format!("the draft has {} on {topic}", stories(about.len())), vec![Fix::Add(topic)]));
            };
            let titles: Vec<_> = extra.iter().map(|item| format!("“{}”", item.title)).collect();
            let verb = if extra.len() == 1 { "counts" } else { "count" };
            let fixes = extra.iter().map(|item| Fix::Remove(item.content_id.clone())).collect();
            Some((format!("{} {verb} as {topic}", titles.join(" and ")), fixes))
        }
    }
}

/// A reviewer sees a story's headline, outlet and summary, but not its link, points or date.
fn shows_in_a_draft(filter: &Filter) -> bool {
    use {Condition::*, PostKind::*};
    let shows = |it: &Condition| !matches!(it, Points(_) | Age(_) | Kind(Video | Pdf));
    filter.0.iter().all(|(condition, must_hold)| *must_hold && shows(condition))
}
