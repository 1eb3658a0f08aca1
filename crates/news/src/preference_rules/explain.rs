//! Says what was understood of a habit, and what it would change. A habit that is stored and then ignored would be
//! worse than one that is refused.

use copydesk_memory::Embedder;
use copydesk_paper::{Preference, RankedStory, TimeOfDay};
use copydesk_platform::text::{and_list, label};
use jiff::ZonedDateTime;

use super::in_force::in_force;
use super::rule::{self, Bounds, Rule};
use super::wishes::Wishes;

const TITLES_NAMED: usize = 5;

/// A line or two for the reader. `today` has today's stories, the printed ones first.
pub fn explain(habit: &Preference, today: Vec<RankedStory>, now: &ZonedDateTime, embedder: &Embedder) -> String {
    let rules = rule::parse(&habit.content);
    let understood: Vec<_> = rules.iter().filter_map(|(_, rule)| in_words(rule)).collect();
    if understood.is_empty() {
        return "I can't act on it: only a real model, as Session 3's reviewer, will read it. I can mute a topic, word \
            or site, print more or less of one, make a feed must-read, keep following a story, and set length or depth."
            .into();
    }
    let rest = if understood.len() < rules.len() { " I can't act on the rest of it." } else { "" };
    format!("Understood: {}.{rest}\n{}", understood.join("; "), effect(habit, today, now, embedder))
}

fn effect(habit: &Preference, today: Vec<RankedStory>, now: &ZonedDateTime, embedder: &Embedder) -> String {
    let habits = std::slice::from_ref(habit);
    let wishes = Wishes::of(habits, &TimeOfDay::of(now));
    if in_force(habits, &TimeOfDay::of(now)).is_empty() {
        return "It does not apply at this time of day.".into();
    }
    if wishes.is_empty() || today.is_empty() {
        return "It applies from the next paper on.".into();
    }
    let arranged = wishes.arrange(today, now.timestamp(), embedder, &Default::default());
    let wished = arranged.picks.iter().filter(|pick| arranged.wished.contains(&pick.story.content_id));
    let changes = [("leave out", titles(arranged.left_out.iter())), ("be sure to print", titles(wished))];
    let changes: Vec<_> =
        changes.into_iter().filter_map(|(verb, titles)| Some(format!("{verb} {}", titles?))).collect();
    match changes.is_empty() {
        true => "It would change none of today's stories.".into(),
        false => format!("Of today's stories, it would {}.", changes.join(", and ")),
    }
}

fn titles<'a>(picks: impl Iterator<Item = &'a RankedStory>) -> Option<String> {
    let mut titles: Vec<_> = picks.map(|pick| format!("“{}”", pick.story.title)).collect();
    let others = titles.split_off(titles.len().min(TITLES_NAMED)).len();
    titles.extend((others > 0).then(|| format!("{others} more")));
    (!titles.is_empty()).then(|| and_list(&titles))
}

fn in_words(rule: &Rule) -> Option<String> {
    Some(match rule {
        Rule::Stories(bounds) => amount(*bounds, "story", "stories"),
        Rule::Minutes(bounds) => format!("{} of reading", amount(*bounds, "minute", "minutes")),
        Rule::Depth(allowed) => format!("{} summaries", label(allowed.first()?)),
        Rule::Topic(names, bounds) => {
            format!("{} about or from “{}”", amount(*bounds, "story", "stories"), names.join("” or “"))
        }
        Rule::MustRead(source) => format!("every new story from “{source}”"),
        Rule::Follow(topic) => format!("a search for “{topic}” before each paper"),
        Rule::Unknown => return None,
    })
}

fn amount(bounds: Bounds, one: &str, many: &str) -> String {
    let count = |number| copydesk_platform::text::count(number, one, many);
    match (bounds.min, bounds.max) {
        (_, Some(0)) => format!("no {many}"),
        (0, Some(most)) => format!("at most {}", count(most)),
        (least, Some(most)) if least == most => count(most),
        (least, Some(most)) => format!("{least} to {}", count(most)),
        (least, None) => format!("at least {}", count(least)),
    }
}
