//! Says what a habit would change among today's stories, so that the reader sees a wrong rule before it costs a paper.

use copydesk_paper::{Preference, RankedStory, TimeOfDay};
use copydesk_platform::text::count;

use super::filter::Matcher;
use super::habit::in_force;
use super::rule::Effect;
use super::wishes::Wishes;

const TITLES_NAMED: usize = 8;

/// A few lines for the reader. `today` has today's stories, the printed ones first.
pub fn preview(habit: &Preference, today: Vec<RankedStory>, now: &[TimeOfDay], matcher: Matcher) -> String {
    let habits = std::slice::from_ref(habit);
    let (effects, wishes) = (in_force(habits, now), Wishes::of(habits, now));
    if effects.is_empty() {
        return "It does not apply at this time of day.".into();
    }
    if effects.iter().all(|(_, effect)| matches!(effect, Effect::Note(_))) {
        return "Only a real model, as Session 3's reviewer, will read it.".into();
    }
    if !wishes.chooses_stories() || today.is_empty() {
        return "It applies from the next paper on.".into();
    }
    let total = count(today.len(), "story", "stories");
    let arranged = wishes.arrange(today, matcher);
    let wished = arranged.picks.iter().filter(|pick| arranged.wished.contains(&pick.story.content_id));
    let changes =
        [("leave out", titles(&arranged.left_out)), ("be sure to print", titles(wished.chain(&arranged.extras)))];
    let changes = changes.into_iter().filter(|(_, titles)| !titles.is_empty());
    let changes: Vec<_> =
        changes.map(|(verb, titles)| format!("Of today's {total}, it would {verb}:{titles}")).collect();
    if changes.is_empty() { format!("It would change none of today's {total}.") } else { changes.join("\n") }
}

fn titles<'a>(picks: impl IntoIterator<Item = &'a RankedStory>) -> String {
    let mut titles: Vec<_> = picks.into_iter().map(|pick| format!("\n  “{}”", pick.story.title)).collect();
    let others = titles.split_off(titles.len().min(TITLES_NAMED)).len();
    titles.extend((others > 0).then(|| format!("\n  and {others} more")));
    titles.concat()
}
