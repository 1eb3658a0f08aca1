//! Makes a daily paper do what the reader's habits say, whichever session and model make it: muted stories go, and
//! wished-for ones come to the front. What could not be done becomes a note, and never stops the paper.

use copydesk_memory::Embedder;
use copydesk_paper::{Preference, PreferenceKind, RankedStory, Story, TextAvailability, TimeOfDay};
use copydesk_platform::text::count;
use jiff::{SignedDuration, Timestamp};

use super::in_force::in_force;
use super::rule::Rule;
use super::topics::is_about;
use crate::ranking::{Judge, comes_from};

/// A feed lists entries from long before it was made must-read.
const MUST_READ_WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);

/// The habits in force that are about which stories are printed, each with the reader's own words.
#[derive(Clone, Default)]
pub struct Wishes(Vec<(String, Rule)>);

/// A ranking after the wishes.
#[derive(Default)]
pub struct Arranged {
    pub picks: Vec<RankedStory>,
    pub left_out: Vec<RankedStory>,
    /// The content IDs of the stories that a wish asks for.
    pub wished: Vec<String>,
    /// For the foot of the paper. They never name a muted story.
    pub notes: Vec<String>,
}

impl Wishes {
    pub fn of(habits: &[Preference], now: &[TimeOfDay]) -> Self {
        let rules = in_force(habits, now).into_iter().map(|(habit, rule)| (habit.content.clone(), rule));
        Self(rules.filter(|(_, rule)| matches!(rule, Rule::Topic(..) | Rule::MustRead(_) | Rule::Follow(_))).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The topics that are asked for, which rank as interests do.
    pub fn wanted_topics(&self) -> Vec<String> {
        let asked = |(_, rule): &(String, Rule)| match rule {
            Rule::Topic(names, bounds) if bounds.min > 0 => names.clone(),
            _ => Vec::new(),
        };
        self.0.iter().flat_map(asked).collect()
    }

    pub fn followed(&self) -> impl Iterator<Item = &String> {
        self.0.iter().filter_map(|(_, rule)| if let Rule::Follow(topic) = rule { Some(topic) } else { None })
    }

    pub fn has_must_read(&self) -> bool {
        self.0.iter().any(|(_, rule)| matches!(rule, Rule::MustRead(_)))
    }

    pub fn must_read(&self, story: &Story, now: Timestamp) -> bool {
        self.0.iter().any(|(_, rule)| matches!(rule, Rule::MustRead(source) if is_new_from(story, source, now)))
    }

    /// Applies the wishes to a ranking. The best story keeps its place, and the wished-for ones follow it.
    pub fn arrange(&self, picks: Vec<RankedStory>, now: Timestamp, embedder: &Embedder, judge: &Judge) -> Arranged {
        let mut arranged = Arranged { picks, ..Arranged::default() };
        let under = |names: &[String], story: &Story| names.iter().any(|name| is_about(story, name, embedder, judge));
        for (said, rule) in &self.0 {
            let Rule::Topic(names, bounds) = rule else { continue };
            let Some(most) = bounds.max else { continue };
            let mut seen = 0;
            let gone = arranged.picks.extract_if(.., |pick| {
                let is_under = under(names, &pick.story);
                seen += usize::from(is_under);
                is_under && seen > most
            });
            let before = arranged.left_out.len();
            arranged.left_out.extend(gone);
            let gone = arranged.left_out.len() - before;
            arranged
                .notes
                .extend((gone > 0).then(|| format!("“{said}” left out {}.", count(gone, "story", "stories"))));
        }
        for (said, rule) in &self.0 {
            let stories = arranged.picks.iter().map(|pick| &pick.story);
            let readable = stories.clone().filter(|story| story.basis != TextAvailability::LinkOnly);
            let (found, least): (Vec<&Story>, _) = match rule {
                Rule::Topic(names, bounds) => {
                    (readable.filter(|story| under(names, story)).take(bounds.min).collect(), bounds.min)
                }
                Rule::Follow(topic) => {
                    (readable.filter(|story| is_about(story, topic, embedder, judge)).take(1).collect(), 1)
                }
                Rule::MustRead(source) => (stories.filter(|story| is_new_from(story, source, now)).collect(), 1),
                _ => continue,
            };
            arranged.notes.extend((found.len() < least).then(|| match found.len() {
                0 => format!("Nothing new was found for “{said}”."),
                some => format!("Only {} could be found for “{said}”.", count(some, "story", "stories")),
            }));
            arranged.wished.extend(found.iter().map(|story| story.content_id.clone()));
        }
        arranged.promote_wished();
        arranged
    }
}

impl Arranged {
    fn promote_wished(&mut self) {
        let scores: Vec<f32> = self.picks.iter().map(|pick| pick.score).collect();
        if let Some(rest) = self.picks.get_mut(1..) {
            rest.sort_by_key(|pick| !self.wished.contains(&pick.story.content_id));
        }
        // A model may choose by the scores, so they keep to the order.
        for (pick, score) in self.picks.iter_mut().zip(scores) {
            pick.score = score;
            if self.wished.contains(&pick.story.content_id) {
                pick.reason = format!("You asked for it. {}", pick.reason);
            }
        }
    }

    /// The notes for a paper of the first `length` picks: also what did not fit, and what `+` and `-` did.
    pub fn notes_for(&self, length: usize) -> Vec<String> {
        let (printed, rest) = self.picks.split_at(length.min(self.picks.len()));
        let number = |picks: &[RankedStory], holds: &dyn Fn(&RankedStory) -> bool| {
            Some(picks.iter().filter(|pick| holds(pick)).count())
                .filter(|n| *n > 0)
                .map(|n| count(n, "story", "stories"))
        };
        let waiting = number(rest, &|pick| self.wished.contains(&pick.story.content_id));
        let lowered = number(rest, &|pick| pick.reaction == Some(PreferenceKind::Less));
        let raised = printed.iter().filter(|pick| pick.reaction == Some(PreferenceKind::More));
        let mut notes = self.notes.clone();
        notes.extend(waiting.map(|stories| format!("There was no room for {stories} that you asked for.")));
        notes.extend(raised.map(|pick| format!("Your + moved up “{}”.", pick.story.title)));
        notes.extend(lowered.map(|stories| format!("Your - moved down {stories}.")));
        notes
    }
}

fn is_new_from(story: &Story, source: &str, now: Timestamp) -> bool {
    comes_from(story, source) && now.duration_since(story.date()) < MUST_READ_WINDOW
}
