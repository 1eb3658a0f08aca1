//! A habit is what the reader typed, stored with the rules that it stands for. Those are fixed when it is stored, so no
//! later release reads the same words in another way.

use anyhow::{Context, Result, ensure};
use copydesk_paper::{Preference, PreferenceKind, TimeOfDay};

use super::proposal::propose;
use super::rule::{Effect, Rule};
use super::syntax;
use super::when::When;

const NOT_UNDERSTOOD: &str = "that was not understood, so nothing was stored. Say it more plainly, as in \"No crypto\", \
    or write a rule: `mute word:C#`, `mute source:example.com`, `mute kind:show-hn`, `at-least 1 topic:chess`, \
    `stories:6`. `note:\"…\"` keeps words for a real model's review";

/// A habit for these words, which are in the exact syntax or else propose some rules. Fails if they do neither.
pub fn read(text: &str) -> Result<Preference> {
    settled(Preference { content: text.trim().into(), ..Preference::default() })
}

/// The habit with its rules, and with the time and depth by which it is searched for.
pub fn settled(habit: Preference) -> Result<Preference> {
    let rules = rules_of(&habit)?;
    let time = rules.iter().fold(When::NEVER, |when, rule| when.or(rule.when)).time();
    let depth = rules.iter().find_map(|rule| match &rule.effect {
        Effect::Summaries(depths) => depths.first().copied(),
        _ => None,
    });
    Ok(Preference { rules: Some(syntax::print(&rules)), time, depth, ..habit })
}

/// A habit's rules. One that has none stored is read from its words, its time and its depth.
pub fn rules_of(habit: &Preference) -> Result<Vec<Rule>> {
    if let Some(rules) = &habit.rules {
        return syntax::parse(rules);
    }
    let when = habit.time.map_or(When::ALWAYS, When::at);
    let depth = || Some(vec![Rule { effect: Effect::Summaries(vec![habit.depth?]), when }]);
    let rules = match syntax::is_exact(&habit.content) {
        true => syntax::parse(&habit.content)?,
        false => propose(&habit.content).or_else(depth).context(NOT_UNDERSTOOD)?,
    };
    ensure!(!rules.is_empty(), NOT_UNDERSTOOD);
    Ok(rules.into_iter().map(|rule| if rule.when == When::ALWAYS { Rule { when, ..rule } } else { rule }).collect())
}

/// A habit's words, and after an arrow its rules, where they differ.
pub fn describe(habit: &Preference) -> String {
    match rules_of(habit).map(|rules| syntax::print(&rules)) {
        _ if habit.kind != PreferenceKind::Habit => habit.content.clone(),
        Ok(rules) if rules == habit.content => rules,
        Ok(rules) => format!("{} → {rules}", habit.content),
        Err(_) => format!("{} → not understood, and not applied", habit.content),
    }
}

/// The effects for now, each with its habit. Where two can't both be kept, the one for the narrower time wins, and then
/// the newer. A habit that is not understood counts as a note.
pub fn in_force<'a>(habits: &'a [Preference], now: &[TimeOfDay]) -> Vec<(&'a Preference, Effect)> {
    let mut rules = Vec::new();
    for habit in habits.iter().filter(|habit| habit.kind == PreferenceKind::Habit) {
        let note = |_| vec![Rule { effect: Effect::Note(habit.content.clone()), when: When::ALWAYS }];
        for Rule { effect, when } in rules_of(habit).unwrap_or_else(note).into_iter().filter(|it| it.when.holds(now)) {
            rules.push(((std::cmp::Reverse(when.times_a_week()), rules.len()), habit, effect));
        }
    }
    let stands = |rank, own: &Effect| rules.iter().all(|(other, _, rival)| *other <= rank || !own.contradicts(rival));
    rules.iter().filter(|(rank, _, own)| stands(*rank, own)).map(|(_, habit, own)| (*habit, own.clone())).collect()
}
