//! The reader's rules against today's stories: what they ask of a paper, what a new one would change, and what they
//! left out. A published paper never changes, so a story that is brought back goes in the next.

use anyhow::{Context, Result, bail};
use copydesk_news::preference_rules::{self, Matcher, Wishes};
use copydesk_news::ranking::{as_story, comes_from};
use copydesk_news::sources::feeds::Feeds;
use copydesk_paper::{Edition, Headline, Preference, PreferenceKind, RankedStory, Story, TimeOfDay};
use copydesk_platform::Source;
use jiff::SignedDuration;

use crate::backend::Backend;

/// The archive's note of the content IDs that were brought back.
const RESTORED: &str = "rules/restored";
const LEFT_OUT_WINDOW: SignedDuration = SignedDuration::from_hours(7 * 24);

impl Backend {
    /// What the reader's habits ask of a paper made now.
    pub fn wishes(&self) -> Result<Wishes> {
        if !self.policy.applies_habits {
            return Ok(Wishes::default());
        }
        let mut wishes = Wishes::of(&self.reader.preferences()?, &TimeOfDay::of(&self.clock.now()));
        (wishes.is_daily, wishes.restored) = (true, self.restored()?);
        Ok(wishes)
    }

    pub fn matcher(&self) -> Matcher<'_> {
        Matcher { embedder: &self.embedder, judge: &self.judge, now: self.clock.now().timestamp() }
    }

    /// The habit with its rules. If it takes an earlier one back, as "Stop following X" does, the error names that one.
    pub fn proposed(&self, habit: Preference) -> Result<Preference> {
        let Some(name) = preference_rules::withdrawn(&habit.content) else { return preference_rules::settled(habit) };
        let names = |old: &Preference| preference_rules::describe(old).to_lowercase().contains(&name.to_lowercase());
        match self.reader.preferences()?.into_iter().rfind(|old| old.kind == PreferenceKind::Habit && names(old)) {
            Some(Preference { id, content, .. }) => {
                bail!(
                    "nothing was stored. To end “{content}”, type `/prefer remove {id}`, or run `copydesk rules remove {id}`"
                )
            }
            None => bail!("no rule names “{name}”, so there is none to end, and nothing was stored"),
        }
    }

    /// What a habit would change among today's stories.
    pub fn preview(&self, habit: &Preference) -> Result<String> {
        let (today, now) = (self.todays_stories()?, self.clock.now());
        let mut known: Vec<_> = today.iter().map(|pick| pick.story.clone()).collect();
        let feeds =
            if self.policy.uses_own_stores { Feeds::open(&self.config, &self.http)?.list()? } else { Vec::new() };
        known.push(Story { source: Source::Hn, ..Story::default() });
        known.extend(feeds.into_iter().map(|feed| {
            let feed =
                Headline { source: Source::Feeds, url: feed.url, outlet: Some(feed.title), ..Headline::default() };
            as_story(&feed, now.timestamp())
        }));
        let mut text = preference_rules::preview(habit, today, &TimeOfDay::of(&now), self.matcher());
        for name in preference_rules::rules_of(habit)?.iter().flat_map(|rule| rule.sources()) {
            if !name.contains('.') && !known.iter().any(|story| comes_from(story, name)) {
                text += &format!("\nNo feed of yours, and no outlet of today's, is called “{name}”.");
            }
        }
        Ok(text)
    }

    /// The last week's stories that a rule left out, newest first, each with its rule.
    pub fn left_out(&self) -> Result<Vec<RankedStory>> {
        let mut picks = self.archive.unchosen(self.clock.now().timestamp() - LEFT_OUT_WINDOW)?;
        let restored = self.restored()?;
        picks.retain(|pick| pick.left_out_by.is_some() && !restored.contains(&pick.story.content_id));
        picks.sort_by_key(|pick| std::cmp::Reverse(pick.story.first_seen));
        Ok(picks)
    }

    /// Has the next paper print a story, whatever the rules say.
    pub fn restore(&self, content_id: &str) -> Result<Story> {
        let story = self.archive.story(content_id)?.with_context(|| format!("there is no story {content_id}"))?;
        anyhow::ensure!(!self.archive.was_printed(&story.url)?, "that story has been printed");
        self.archive.set_note(RESTORED, Some(&[self.restored()?, vec![content_id.into()]].concat().join(" ")))?;
        Ok(story)
    }

    /// Those that have been brought back, and not yet printed.
    fn restored(&self) -> Result<Vec<String>> {
        let mut waiting = Vec::new();
        for id in self.archive.note(RESTORED)?.unwrap_or_default().split_whitespace() {
            if let Some(story) = self.archive.story(id)?
                && !self.archive.was_printed(&story.url)?
                && !waiting.contains(&story.content_id)
            {
                waiting.push(story.content_id);
            }
        }
        Ok(waiting)
    }

    /// These stories, each with its last ranking if it has one.
    pub fn picks(&self, ids: &[String]) -> Result<Vec<RankedStory>> {
        let stories = ids.iter().filter_map(|id| self.archive.story(id).transpose()).collect::<Result<Vec<_>>>()?;
        let pick = |story: Story| {
            let ranked = self.archive.pick(&story.content_id)?.unwrap_or_default();
            Ok(RankedStory { story, ..ranked })
        };
        stories.into_iter().map(pick).collect()
    }

    /// The stories of today's papers, and then those that were passed over for them.
    fn todays_stories(&self) -> Result<Vec<RankedStory>> {
        let now = self.clock.now();
        let mut papers = self.archive.editions(10)?;
        papers.retain(|paper| paper.date == now.date());
        let mut printed: Vec<String> = Vec::new();
        for article in papers.iter().flat_map(Edition::articles) {
            printed.extend(Some(article.content_id.clone()).filter(|id| !printed.contains(id)));
        }
        Ok([self.picks(&printed)?, self.archive.unchosen(now.start_of_day()?.timestamp())?].concat())
    }
}
