//! Which stories a rule is about. All of a filter's conditions must hold, and one that can't be told, such as the
//! points of a feed's entry, does not.

use std::sync::LazyLock;

use copydesk_memory::{Embedder, Language};
use copydesk_paper::{Story, host};
use jiff::Timestamp;
use regex::Regex;
use serde::{Deserialize, Serialize};
use url::Url;

use super::bounds::Bounds;
use crate::extract::is_video_site;
use crate::ranking::{Judge, StoryFeatures, Topic, comes_from};
use crate::text::words::{has_as_written, pattern};

/// Conditions, each with whether it must hold or must fail.
#[derive(Clone, Debug, PartialEq)]
pub struct Filter(pub Vec<(Condition, bool)>);

#[derive(Clone, Debug, PartialEq)]
pub enum Condition {
    /// A word or phrase of the headline.
    Word(String),
    /// Alternatives are joined by "or".
    Topic(String),
    /// A site, or a feed's title.
    Source(String),
    Kind(PostKind),
    Language(Language),
    Points(Bounds),
    /// In days, of which a part counts as one.
    Age(Bounds),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PostKind {
    ShowHn,
    AskHn,
    TellHn,
    LaunchHn,
    Job,
    Video,
    Pdf,
}

/// How sure a topic's match must be. A story that is wrongly hidden is never seen, so a mute must be sure.
#[derive(Clone, Copy, PartialEq)]
pub enum Certainty {
    Sure,
    Likely,
}

/// What matching needs besides the story.
#[derive(Clone, Copy)]
pub struct Matcher<'a> {
    pub embedder: &'a Embedder,
    pub judge: &'a Judge,
    pub now: Timestamp,
}

impl From<Condition> for Filter {
    fn from(condition: Condition) -> Self {
        Self(vec![(condition, true)])
    }
}

impl Filter {
    /// The topics that it asks for.
    pub fn topics(&self) -> impl Iterator<Item = &str> {
        let wanted = self.0.iter().filter(|(_, must_hold)| *must_hold);
        wanted
            .filter_map(|(it, _)| if let Condition::Topic(name) = it { Some(name.split(" or ")) } else { None })
            .flatten()
    }
}

impl Matcher<'_> {
    pub fn matches(&self, filter: &Filter, story: &Story, certainty: Certainty) -> bool {
        filter.0.iter().all(|(condition, must_hold)| {
            // To be sure that a story is not on a topic, it must not even be likely to be.
            let certainty = if *must_hold { certainty } else { Certainty::Likely };
            self.holds(condition, story, certainty) == Some(*must_hold)
        })
    }

    fn holds(&self, condition: &Condition, story: &Story, certainty: Certainty) -> Option<bool> {
        Some(match condition {
            Condition::Word(word) => has_as_written(&story.title, word),
            Condition::Topic(names) => names.split(" or ").any(|name| self.is_about(story, name, certainty)),
            Condition::Source(name) => comes_from(story, name),
            Condition::Kind(kind) => is_of_kind(story, *kind),
            Condition::Language(language) => Language::of(&story.lead()) == *language,
            Condition::Points(bounds) => bounds.missed_by(story.points? as usize).is_none(),
            Condition::Age(bounds) => {
                let seconds = usize::try_from(self.now.duration_since(story.published?).as_secs()).unwrap_or(0);
                bounds.missed_by(seconds.div_ceil(86_400)).is_none()
            }
        })
    }

    /// A name may also be the outlet's: whoever says "No Daily Post" does not mean articles about it.
    pub fn is_about(&self, story: &Story, name: &str, certainty: Certainty) -> bool {
        let site = host(&story.url);
        let names = [Some(story.outlet.as_str()), site.rsplit('.').nth(1)];
        if names.into_iter().flatten().any(|own| own.trim_start_matches("The ").eq_ignore_ascii_case(name)) {
            return true;
        }
        let (topic, features) = (Topic::new(self.embedder, name), StoryFeatures::of(story, self.embedder));
        match certainty {
            Certainty::Sure => topic.is_surely_topic_of(story, &features, self.judge),
            Certainty::Likely => {
                story.topics.iter().any(|tag| tag.eq_ignore_ascii_case(name))
                    || topic.is_in_headline(story, &features)
                    || topic.is_topic_of(story, &features, self.judge)
            }
        }
    }
}

fn is_of_kind(story: &Story, kind: PostKind) -> bool {
    static HIRING: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\(yc \w+\).*\b(hiring|seeks|looking for)\b|^ask hn: who (is hiring|wants to be hired)")
    });
    let (title, url) = (story.title.to_lowercase(), Url::parse(&story.url).ok());
    match kind {
        PostKind::ShowHn => title.starts_with("show hn"),
        PostKind::AskHn => title.starts_with("ask hn"),
        PostKind::TellHn => title.starts_with("tell hn"),
        PostKind::LaunchHn => title.starts_with("launch hn"),
        // Hacker News allows no comments on an advertisement.
        PostKind::Job => HIRING.is_match(&title) || (story.comments.is_none() && title.contains(" is hiring")),
        PostKind::Video => title.contains("[video]") || url.is_some_and(|url| is_video_site(&url)),
        PostKind::Pdf => {
            let is_pdf = |path: String| path.ends_with(".pdf") || path.starts_with("/pdf/");
            title.contains("[pdf]") || url.is_some_and(|url| is_pdf(url.path().to_lowercase()))
        }
    }
}
