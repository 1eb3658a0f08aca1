//! Decides whether a story is about a topic: a reader's interest, a query, or something that they have muted.
//! It knows no topic in advance. The embedding model judges, and a story's own words and general subject confirm.

use copydesk_memory::{Embedder, Language, Vector, cosine, stems};
use copydesk_paper::Story;
use copydesk_platform::text::{first_words, is_cjk};

use super::judge::{Judge, Question};
use super::subjects::{Nearest, Subjects, Words, differences, directions, words};
use super::thresholds::{
    ABOUT, ABOUT_IN_HEADLINE, ABOUT_WITH_SUBJECT, ABOUT_WITH_WORDS, CLEAR_MARGIN, ON_SUBJECT, SURE_WITH_WORDS, UNSURE,
};
use crate::text::words::has_as_written;

const WORDS_READ: usize = 400;

/// A story in the forms that topics are matched against.
pub struct StoryFeatures {
    pub(super) vector: Option<Vector>,
    /// The stems of its headline, and those that its text repeats. One mention may be in passing.
    pub(super) words: Words,
    lead: Words,
    nearest: Nearest,
}

impl StoryFeatures {
    /// For one story, which this embeds.
    pub fn of(story: &Story, embedder: &Embedder) -> Self {
        let vector = embedder.embed(&[story.lead()]).and_then(|mut vectors| vectors.pop());
        Self::new(story, vector, &Subjects::new(embedder))
    }

    pub(super) fn new(story: &Story, vector: Option<Vector>, subjects: &Subjects) -> Self {
        let mut body = stems(&first_words(&story.text, WORDS_READ));
        body.sort_unstable();
        let lead = words(&story.lead());
        let nearest = subjects.nearest(vector.as_ref(), &lead);
        let mut words = words(&story.title);
        words.extend(body.windows(2).filter(|pair| pair[0] == pair[1]).map(|pair| pair[0].clone()));
        Self { vector, words, lead, nearest }
    }

    /// Its general subject, if it is on one.
    pub fn subject(&self) -> Option<&'static str> {
        Some(self.nearest.name).filter(|_| self.nearest.fit >= ON_SUBJECT)
    }
}

/// Something that a story can be about.
pub struct Topic {
    pub name: String,
    words: Words,
    /// The general subjects that it names.
    subjects: Vec<&'static str>,
    /// The direction that best tells whether a story is about it, and the one that best puts stories in order.
    about: Option<Vector>,
    news: Option<Vector>,
}

impl Topic {
    pub fn new(embedder: &Embedder, phrase: &str) -> Self {
        Self::all(embedder, &[phrase.into()]).remove(0)
    }

    /// One for each phrase, embedded together.
    pub(super) fn all(embedder: &Embedder, phrases: &[String]) -> Vec<Self> {
        let subjects = Subjects::new(embedder);
        let mut about = directions(embedder, phrases).unwrap_or_default().into_iter();
        let as_news = phrases.iter().map(|phrase| format!("{phrase} news"));
        let mut news = differences(embedder, as_news, "news", 1.0).unwrap_or_default().into_iter();
        let topic = |phrase: &String| {
            let words = words(phrase);
            let about = about.next();
            let subjects = subjects.named_by(&words, about.as_ref());
            Self { name: phrase.clone(), words, subjects, about, news: news.next() }
        };
        phrases.iter().map(topic).collect()
    }

    /// As `matches`, but the judge decides a borderline case.
    pub fn is_topic_of(&self, story: &Story, features: &StoryFeatures, judge: &Judge) -> bool {
        let (matches, near) = (self.matches(features), self.similarity(features));
        let is_borderline = near < UNSURE.end && (matches || near > UNSURE.start);
        is_borderline.then(|| judge.answer(Question::IsAbout(story, &self.name))).flatten().unwrap_or(matches)
    }

    /// Whether the story is on it beyond fair doubt. The judge decides a borderline case. Embeddings place Java beside
    /// Kotlin and Redis, so a topic with a capital is taken for a name, which the story must use.
    pub fn is_surely_topic_of(&self, story: &Story, features: &StoryFeatures, judge: &Judge) -> bool {
        let (near, has_model) = (self.similarity(features), features.vector.is_some());
        let is_clear = || !has_model || features.nearest.margin >= CLEAR_MARGIN || self.is_section_of(story);
        let is_its_subject = self.is_subject_of(features) && is_clear();
        let is_name = self.name.contains(char::is_uppercase);
        let is_sure = match self.is_used_by(features) {
            true if has_model => near > SURE_WITH_WORDS,
            true => self.words.len() > 1 && !self.name.contains(is_cjk),
            false => near >= UNSURE.end && (!is_name || has_as_written(&story.text, &self.name)),
        };
        // To the default model, a text in another language is faintly near some subject by chance.
        let is_sure = is_sure || (is_its_subject && Language::of(&story.lead()) == Language::ENGLISH);
        let is_borderline = if is_sure { near < UNSURE.end } else { self.matches(features) || near > UNSURE.start };
        let judged = || is_borderline.then(|| judge.answer(Question::IsAbout(story, &self.name))).flatten();
        self.is_in_headline(story, features) || judged().unwrap_or(is_sure)
    }

    /// Whether the headline has its name as written, or else has all its words and is not plainly on something else.
    pub fn is_in_headline(&self, story: &Story, features: &StoryFeatures) -> bool {
        let has_words = !self.words.is_empty() && self.words.is_subset(&words(&story.title));
        let is_as_written = has_as_written(&story.title, &self.name);
        let is_singular = self.name.strip_suffix('s').is_some_and(|one| has_as_written(&story.title, one));
        // One stem alone may be another word's: "celebrities" shares its own with "celebration".
        let least =
            if is_as_written || is_singular || self.words.len() > 1 { ABOUT_IN_HEADLINE } else { SURE_WITH_WORDS };
        match features.vector {
            _ if is_as_written && self.name.contains(|c: char| !c.is_lowercase()) => true,
            Some(_) => (has_words || is_as_written) && self.similarity(features) > least,
            None => is_as_written || (has_words && self.words.len() > 1 && !self.name.contains(is_cjk)),
        }
    }

    /// As `matches`, for a search. A story on the rail strike is near "ferry strike", so a query of several words must
    /// be nearer still, or have most of them used.
    pub(super) fn is_answered_by(&self, story: &StoryFeatures) -> bool {
        let used = self.words.iter().filter(|word| story.words.contains(*word) || story.lead.contains(*word)).count();
        let is_close = self.subjects.contains(&story.nearest.name) || self.similarity(story) >= UNSURE.end;
        self.matches(story) && (self.words.len() < 2 || used * 2 > self.words.len() || is_close)
    }

    /// The topic is a general subject, and no mere part of one, as "clean energy" is.
    fn is_subject_of(&self, story: &StoryFeatures) -> bool {
        story.subject().is_some_and(|subject| self.subjects.contains(&subject) && self.words.len() == 1)
    }

    /// The publisher has filed the story under it, as in `/sport/2026/final`.
    fn is_section_of(&self, story: &Story) -> bool {
        story.url.split('/').skip(3).any(|folder| words(folder) == self.words)
    }

    fn is_used_by(&self, story: &StoryFeatures) -> bool {
        // Several words are not all in an opening by chance.
        let is_used = |word: &String| story.words.contains(word) || (self.words.len() > 1 && story.lead.contains(word));
        !self.words.is_empty() && self.words.iter().all(is_used)
    }

    pub fn matches(&self, story: &StoryFeatures) -> bool {
        let uses_words = self.is_used_by(story);
        let names_subject = self.subjects.contains(&story.nearest.name);
        match self.about.as_ref().zip(story.vector.as_ref()).map(|(topic, story)| cosine(topic, story)) {
            Some(near) => {
                near > ABOUT
                    || (uses_words && near > ABOUT_WITH_WORDS)
                    || (names_subject && near + story.nearest.fit > ABOUT_WITH_SUBJECT)
            }
            None => uses_words || (names_subject && story.subject().is_some()),
        }
    }

    /// How near a story is: about 0 if it is unrelated, and 0.5 if it is squarely on the topic.
    pub fn similarity(&self, story: &StoryFeatures) -> f32 {
        self.along(self.about.as_ref(), story)
    }

    /// The same, on the direction that orders stories best.
    pub(super) fn fit(&self, story: &StoryFeatures) -> f32 {
        self.along(self.news.as_ref(), story)
    }

    fn along(&self, direction: Option<&Vector>, story: &StoryFeatures) -> f32 {
        match direction.zip(story.vector.as_ref()) {
            Some((direction, story)) => cosine(direction, story),
            // Squared, since half of a phrase, such as "clean" of "clean energy", says little.
            None => {
                0.5 * (self.words.intersection(&story.words).count() as f32 / self.words.len().max(1) as f32).powi(2)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use copydesk_test_support::stories::story;

    #[tokio::test]
    async fn a_story_matches_by_meaning_and_not_by_a_word_in_another_sense() {
        let embedder = Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap();
        let matches = |topic, title, text| {
            Topic::new(&embedder, topic).matches(&StoryFeatures::of(&story(title, "Post", text), &embedder))
        };
        assert!(matches("beekeeping", "My hives survived the winter", "Both queens are laying, and the honey is in."));
        assert!(matches("sport", "Reserve keeper wins the cup tie", "The club's goalkeeper saved two penalties."));
        assert!(!matches("film", "Cleaning a kettle", "Vinegar removes the film of limescale that hard water leaves."));
    }

    #[tokio::test]
    async fn a_headlines_word_that_only_shares_a_stem_mutes_nothing() {
        let embedder = Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap();
        let is_muted = |topic, title, text| {
            let story = story(title, "Post", text);
            let features = StoryFeatures::of(&story, &embedder);
            Topic::new(&embedder, topic).is_surely_topic_of(&story, &features, &Judge::default())
        };
        assert!(!is_muted("celebrities", "Singers join harbour celebration", "A choir will perform on the quay."));
        assert!(is_muted("elections", "Mayor to step down at election", "She has led the council for nine years."));
    }

    #[tokio::test]
    async fn a_subjects_mute_takes_reports_that_never_name_it_and_spares_a_story_that_only_touches_it() {
        let embedder = Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap();
        let is_muted = |topic, title, text, url: &str| {
            let story = Story { url: url.into(), ..story(title, "Post", text) };
            let features = StoryFeatures::of(&story, &embedder);
            Topic::new(&embedder, topic).is_surely_topic_of(&story, &features, &Judge::default())
        };
        let rout = "The quarterback threw three touchdowns, and the team won 41-10 to reach the playoffs.";
        assert!(is_muted("sports", "Herons rout Otters", rout, ""));
        let bill = "Republicans and Democrats in the Senate are split, and the president has threatened a veto.";
        assert!(is_muted("politics", "Spending bill stalls", bill, ""));
        let snack = "Roast the chickpeas with paprika, and serve them to your friends at half time.";
        assert!(!is_muted("sports", "A snack for match day", snack, "https://a.example/sport/chickpeas"));
        let gala = "Athletes from the high school won the relay race, and its students took the state title.";
        let links = ["https://sport.example/gala", "https://a.example/sport/gala"];
        assert_eq!(links.map(|link| is_muted("sports", "School gala results", gala, link)), [false, true]);
    }

    #[tokio::test]
    async fn a_name_is_muted_where_the_story_is_squarely_on_it_and_gives_it_in_full_only_once() {
        let embedder = Embedder::loaded(&copydesk_test_support::default_config()).await.unwrap();
        let is_muted = |ending| {
            let text = "Darwin sailed on the Beagle, and studied finches and evolution. ".repeat(12) + ending;
            let story = story("How Darwin came to his theory", "Post", &text);
            let features = StoryFeatures::of(&story, &embedder);
            Topic::new(&embedder, "Charles Darwin").is_surely_topic_of(&story, &features, &Judge::default())
        };
        assert_eq!(["Charles Darwin died in 1882.", "He died in 1882."].map(is_muted), [true, false]);
    }
}
