//! Makes a daily paper do what the reader's rules say, whichever session and model make it: muted stories go, and
//! wished-for ones come to the front. What could not be done becomes a note, and never stops the paper.

use copydesk_paper::{Preference, PreferenceKind, RankedStory, Story, TextAvailability, TimeOfDay};
use copydesk_platform::text::count;
use jiff::SignedDuration;

use super::filter::Certainty::{self, Likely, Sure};
use super::filter::{Condition, Filter, Matcher};
use super::habit::{in_force, rules_of};
use super::rule::Effect;
use crate::ranking::{Judge, is_filler};

/// A feed lists entries from long before it was made must-read.
const MUST_READ_WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);
/// A story with this many times the median's points dominates the front page, if at least so many have points.
const DOMINATES: u32 = 3;
const FEWEST_RIVALS: usize = 5;

/// The rules in force, each with the reader's own words. The default changes nothing.
#[derive(Clone, Default)]
pub struct Wishes {
    effects: Vec<(String, Effect)>,
    not_understood: Vec<String>,
    /// The paper is the reader's own. It prints the story that dominates the front page, and is short rather than padded.
    pub is_daily: bool,
    /// The content IDs of stories that a rule left out, and the reader has brought back.
    pub restored: Vec<String>,
}

/// A ranking after the wishes.
#[derive(Default)]
pub struct Arranged {
    pub picks: Vec<RankedStory>,
    /// Must-reads and restored stories, which are printed without taking one of the paper's places.
    pub extras: Vec<RankedStory>,
    /// Each with the rule that left it out.
    pub left_out: Vec<RankedStory>,
    /// The content IDs of the picks that a wish asks for.
    pub wished: Vec<String>,
    /// For the foot of the paper. They never name a muted story.
    pub notes: Vec<String>,
    wanted: Vec<Wanted>,
}

/// A wish for some number of stories, and the content IDs of those that may meet it.
struct Wanted {
    said: String,
    least: usize,
    found: Vec<String>,
    is_left_out: bool,
}

impl Wishes {
    pub fn of(habits: &[Preference], now: &[TimeOfDay]) -> Self {
        let effects = in_force(habits, now).into_iter().map(|(habit, effect)| (habit.content.clone(), effect));
        let unread = habits.iter().filter(|habit| habit.kind == PreferenceKind::Habit && rules_of(habit).is_err());
        let not_understood = unread.map(|habit| habit.content.clone()).collect();
        Self { effects: effects.collect(), not_understood, ..Self::default() }
    }

    /// Whether any is about which stories are printed.
    pub fn chooses_stories(&self) -> bool {
        !self.restored.is_empty()
            || self.has_must_read()
            || self.effects.iter().any(|(_, effect)| effect.quota().is_some() || matches!(effect, Effect::Follow(_)))
    }

    /// The topics that are asked for, which rank as interests do.
    pub fn wanted_topics(&self) -> impl Iterator<Item = &str> {
        let asked = self.effects.iter().filter_map(|(_, effect)| effect.quota()).filter(|(_, bounds)| bounds.min > 0);
        asked.flat_map(|(filter, _)| filter.topics())
    }

    pub fn followed(&self) -> impl Iterator<Item = &String> {
        self.effects
            .iter()
            .filter_map(|(_, effect)| if let Effect::Follow(topic) = effect { Some(topic) } else { None })
    }

    pub fn has_must_read(&self) -> bool {
        self.effects.iter().any(|(_, effect)| matches!(effect, Effect::MustRead(_)))
    }

    /// Whether it is a must-read, or was brought back.
    pub fn is_extra(&self, story: &Story, matcher: Matcher) -> bool {
        let is_new = matcher.now.duration_since(story.date()) < MUST_READ_WINDOW;
        let asks = |effect: &Effect| matches!(effect, Effect::MustRead(filter) if matcher.matches(filter, story, Sure));
        self.restored.contains(&story.content_id) || (is_new && self.effects.iter().any(|(_, effect)| asks(effect)))
    }

    pub fn is_muted(&self, story: &Story, matcher: Matcher) -> bool {
        let mutes =
            |effect: &Effect| matches!(effect, Effect::AtMost(0, filter) if matcher.matches(filter, story, Sure));
        !self.restored.contains(&story.content_id) && self.effects.iter().any(|(_, effect)| mutes(effect))
    }

    /// Applies the wishes to a ranking. The best story keeps its place, and the wished-for ones follow it.
    pub fn arrange(&self, mut picks: Vec<RankedStory>, matcher: Matcher) -> Arranged {
        picks.iter_mut().for_each(|pick| pick.left_out_by = None);
        let unread = self.not_understood.iter().map(|said| format!("“{said}” is not understood, and was not applied."));
        let mut arranged = Arranged { picks, notes: unread.collect(), ..Arranged::default() };
        let quotas = self.effects.iter().filter_map(|(said, effect)| Some((said, effect.quota()?)));
        let mut limits: Vec<_> =
            quotas.filter_map(|(said, (filter, bounds))| Some((bounds.max?, said, filter))).collect();
        // A muted story must not use up a place that another rule allows.
        limits.sort_by_key(|(most, ..)| *most);
        for (most, said, filter) in limits {
            let is_exempt = |story: &Story| match most {
                0 => self.restored.contains(&story.content_id),
                _ => self.is_extra(story, matcher),
            };
            arranged.limit(said, most, |story| !is_exempt(story) && matcher.matches(filter, story, Sure));
        }
        arranged.extras = arranged.picks.extract_if(.., |pick| self.is_extra(&pick.story, matcher)).collect();
        if self.is_daily && !arranged.picks.iter().all(|pick| is_filler(&pick.story)) {
            arranged.picks.retain(|pick| !is_filler(&pick.story));
        }
        for (said, effect) in &self.effects {
            match effect {
                Effect::AtLeast(least, filter) => arranged.want(said, *least, filter, Likely, matcher),
                Effect::Follow(topic) => arranged.want(said, 1, &Condition::Topic(topic.clone()).into(), Sure, matcher),
                _ => {}
            }
        }
        let top_story = arranged.top_story().filter(|_| self.is_daily);
        arranged.promote(top_story);
        arranged
    }
}

impl Arranged {
    fn limit(&mut self, said: &str, most: usize, counts: impl Fn(&Story) -> bool) {
        let mut seen = 0;
        let gone = self.picks.extract_if(.., |pick| {
            let counts = counts(&pick.story);
            seen += usize::from(counts);
            counts && seen > most
        });
        self.left_out.extend(gone.map(|pick| RankedStory { left_out_by: Some(said.into()), ..pick }));
        self.notes
            .extend((seen > most).then(|| format!("“{said}” left out {}.", count(seen - most, "story", "stories"))));
    }

    fn want(&mut self, said: &str, least: usize, filter: &Filter, certainty: Certainty, matcher: Matcher) {
        let stories = self.extras.iter().chain(&self.picks).map(|pick| &pick.story);
        let id = |story: &Story| story.content_id.clone();
        let readable = stories.clone().filter(|story| story.basis != TextAvailability::LinkOnly);
        let mut found: Vec<_> =
            readable.filter(|story| matcher.matches(filter, story, certainty)).take(least).map(id).collect();
        self.wished.extend(found.clone());
        // The note must not deny what the paper may seem to print, so for it a looser match counts too.
        let unjudged = Matcher { judge: &Judge::default(), ..matcher };
        found.extend(stories.filter(|story| unjudged.matches(filter, story, Likely)).map(id));
        let is_left_out = self.left_out.iter().any(|pick| unjudged.matches(filter, &pick.story, certainty));
        self.wanted.push(Wanted { said: said.into(), least, found, is_left_out });
    }

    /// The content ID of the story that dominates the front page, if one does and it is an article.
    fn top_story(&self) -> Option<String> {
        let mut voted: Vec<_> = self.picks.iter().filter_map(|pick| Some((pick.story.points?, pick))).collect();
        voted.sort_by_key(|(points, _)| *points);
        let (&(points, top), &(median, _)) = (voted.last()?, voted.get(voted.len() / 2)?);
        let is_fit = top.story.basis == TextAvailability::Full && top.reaction != Some(PreferenceKind::Less);
        (voted.len() >= FEWEST_RIVALS && points / DOMINATES >= median.max(1) && is_fit)
            .then(|| top.story.content_id.clone())
    }

    fn promote(&mut self, top_story: Option<String>) {
        let scores: Vec<f32> = self.picks.iter().map(|pick| pick.score).collect();
        if let Some(rest) = self.picks.get_mut(1..) {
            let place = |id: &String| (!self.wished.contains(id), Some(id) != top_story.as_ref());
            rest.sort_by_key(|pick| place(&pick.story.content_id));
        }
        // A model may choose by the scores, so they keep to the order.
        for (pick, score) in self.picks.iter_mut().zip(scores) {
            pick.score = score;
            if self.wished.contains(&pick.story.content_id) {
                pick.reason = format!("You asked for it. {}", pick.reason);
            }
        }
    }

    /// The notes for a paper of the first `length` picks and the extras: also the wishes that it doesn't meet, and what
    /// `+` and `-` did.
    pub fn notes_for(&self, length: usize) -> Vec<String> {
        let (printed, rest) = self.picks.split_at(length.min(self.picks.len()));
        let stories = |number| count(number, "story", "stories");
        let unmet = |Wanted { said, least, found, is_left_out }: &Wanted| {
            let held = printed.iter().chain(&self.extras).filter(|pick| found.contains(&pick.story.content_id)).count();
            let is_waiting = |id: &String| found.contains(id) && self.wished.contains(id);
            (held < *least).then(|| match held {
                _ if rest.iter().any(|pick| is_waiting(&pick.story.content_id)) => {
                    format!("There was no room for all of “{said}”.")
                }
                0 if *is_left_out => format!("Another rule left out what was found for “{said}”."),
                0 => format!("Nothing new was found for “{said}”."),
                some => format!("Only {} could be found for “{said}”.", stories(some)),
            })
        };
        let lowered = rest.iter().filter(|pick| pick.reaction == Some(PreferenceKind::Less)).count();
        let raised = printed.iter().filter(|pick| pick.reaction == Some(PreferenceKind::More));
        let mut notes = self.notes.clone();
        notes.extend(
            (!self.left_out.is_empty())
                .then(|| "L in the app, or `copydesk rules left-out`, lists what was left out.".into()),
        );
        notes.extend(self.wanted.iter().filter_map(unmet));
        notes.extend(raised.map(|pick| format!("Your + moved up “{}”.", pick.story.title)));
        notes.extend((lowered > 0).then(|| format!("Your - moved down {}.", stories(lowered))));
        notes
    }
}
