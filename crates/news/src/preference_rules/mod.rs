//! The reader's habits as rules: for the built-in reviewer, for planning a brief, and for choosing a daily paper.
//! A habit that the rules can't parse is reported as unchecked, never passed in silence and never guessed at.

mod explain;
mod in_force;
mod reviewed_story;
mod rule;
#[cfg(test)]
mod tests;
mod topics;
mod when;
mod wishes;

pub use explain::explain;
pub use reviewed_story::ReviewedStory;
pub use wishes::Wishes;

use copydesk_memory::Embedder;
use copydesk_paper::{Fix, Preference, SummaryDepth, TimeOfDay};
use copydesk_platform::text::{count, label};

use in_force::in_force;
use rule::{Bounds, Rule};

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

/// A habit in the reader's words, with its time and depth where it names just one.
pub fn read(text: &str) -> Preference {
    let rules = rule::parse(text);
    let time = only(rules.iter().map(|(when, _)| when.time()));
    let depth = only(rules.iter().filter_map(|(_, rule)| match rule {
        Rule::Depth(allowed) => Some(allowed.first().copied()),
        _ => None,
    }));
    Preference { content: text.trim().to_owned(), time, depth, ..Preference::default() }
}

fn only<T: PartialEq>(mut values: impl Iterator<Item = Option<T>>) -> Option<T> {
    let first = values.next()?;
    values.all(|other| other == first).then_some(first)?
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
        if rule == Rule::Unknown && !review.unchecked.contains(&habit.content) {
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
    let suits = |one: &SummaryDepth| rules.iter().all(|rule| !matches!(rule, Rule::Depth(fine) if !fine.contains(one)));
    let treatment = rules.iter().find_map(|rule| match rule {
        Rule::Depth(allowed) => allowed.iter().copied().find(suits),
        _ => None,
    });
    // A story prints its headline, quote and key points as well as its summary.
    let stories_in = |minutes: usize| (minutes * 200 / (treatment.unwrap_or_default().words() + 80)).max(1);
    let lengths: Vec<_> = (rules.iter())
        .filter_map(|rule| match rule {
            Rule::Stories(bounds) => Some(*bounds),
            Rule::Minutes(bounds) => Some(Bounds { min: stories_in(bounds.min), max: bounds.max.map(stories_in) }),
            _ => None,
        })
        .collect();
    let least = lengths.iter().map(|bounds| bounds.min).max();
    let most = lengths.iter().filter_map(|bounds| bounds.max).min();
    BriefDefaults { stories: least.map(|least| USUAL.max(least).min(most.unwrap_or(usize::MAX))), treatment }
}

/// Why the draft breaks a rule, and what would fix it.
fn check(rule: &Rule, items: &[ReviewedStory], minutes: usize, embedder: &Embedder) -> Option<(String, Vec<Fix>)> {
    let stories = |number| count(number, "story", "stories");
    match rule {
        Rule::Stories(bounds) => {
            let limit = bounds.missed_by(items.len())?;
            let fix = if limit < items.len() { Fix::CutTo(limit) } else { Fix::GrowTo(limit) };
            Some((format!("the draft has {}", stories(items.len())), vec![fix]))
        }
        Rule::Minutes(bounds) => {
            let limit = bounds.missed_by(minutes)?;
            let fix = match items.len() * limit {
                scaled if limit < minutes => Fix::CutTo((scaled / minutes).max(1)),
                scaled => Fix::GrowTo(scaled.div_ceil(minutes.max(1)).max(1)),
            };
            Some((format!("the draft takes {} to read", count(minutes, "minute", "minutes")), vec![fix]))
        }
        Rule::Depth(allowed) => {
            let wrong: Vec<_> = items.iter().filter(|item| !allowed.contains(&item.treatment)).collect();
            let why = format!("the draft has {} written as {}", stories(wrong.len()), label(wrong.first()?.treatment));
            Some((why, vec![Fix::Treat(*allowed.first()?)]))
        }
        Rule::Topic(choices, bounds) => {
            let about: Vec<_> = items
                .iter()
                .filter(|item| {
                    choices
                        .iter()
                        .any(|one| topics::is_about(&topics::as_story(item), one, embedder, &Default::default()))
                })
                .collect();
            let limit = bounds.missed_by(about.len())?;
            let topic = choices.join(" or ");
            let Some(extra) = about.get(limit..) else {
                return Some((format!("the draft has {} on {topic}", stories(about.len())), vec![Fix::Add(topic)]));
            };
            let titles: Vec<_> = extra.iter().map(|item| format!("“{}”", item.title)).collect();
            let verb = if extra.len() == 1 { "counts" } else { "count" };
            let fixes = extra.iter().map(|item| Fix::Remove(item.content_id.clone())).collect();
            Some((format!("{} {verb} as {topic}", titles.join(" and ")), fixes))
        }
        // A draft can't show what it lacks of these. In daily use, `Wishes` sees to them.
        Rule::MustRead(_) | Rule::Follow(_) | Rule::Unknown => None,
    }
}
