//! The general subjects of `subjects.toml`, and zero-shot classification of a story among them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use copydesk_memory::{Embedder, Vector, cosine, stems, unit};

use super::thresholds::{ON_SUBJECT, SAME_SUBJECT};

pub type Words = BTreeSet<String>;

/// Each subject's name and description.
static TABLE: LazyLock<BTreeMap<String, String>> =
    LazyLock::new(|| toml::from_str(include_str!("subjects.toml")).expect("valid subjects"));

/// The general subjects, embedded if there is a model.
pub struct Subjects(Option<Vec<Vector>>);

impl Subjects {
    pub fn new(embedder: &Embedder) -> Self {
        Self(directions(embedder, TABLE.values()))
    }

    /// The subject that a story is nearest to, and how near. Without a vector, two words of its description tell.
    pub fn nearest(&self, vector: Option<&Vector>, lead: &Words) -> (&'static str, f32) {
        let fits: Vec<f32> = match self.0.as_ref().zip(vector) {
            Some((subjects, story)) => subjects.iter().map(|subject| cosine(subject, story)).collect(),
            None => WORDS.iter().map(|words| words.intersection(lead).count() as f32 * ON_SUBJECT / 2.0).collect(),
        };
        TABLE.keys().map(String::as_str).zip(fits).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default()
    }

    /// The subjects that a phrase names, in their own word or another: "clean energy" names Energy.
    pub fn named_by(&self, phrase: &Words, direction: Option<&Vector>) -> Vec<&'static str> {
        let is_named = |(at, name): &(usize, &String)| {
            let is_synonym =
                self.0.as_ref().zip(direction).is_some_and(|(all, it)| cosine(&all[*at], it) > SAME_SUBJECT);
            is_synonym || words(name).is_subset(phrase)
        };
        TABLE.keys().enumerate().filter(is_named).map(|(_, name)| name.as_str()).collect()
    }
}

static WORDS: LazyLock<Vec<Words>> =
    LazyLock::new(|| TABLE.iter().map(|(name, description)| words(&format!("{name} {description}"))).collect());

/// For each phrase, the direction in which articles about it differ from articles in general.
pub fn directions<'a>(embedder: &Embedder, phrases: impl IntoIterator<Item = &'a String>) -> Option<Vec<Vector>> {
    let texts = phrases.into_iter().map(|phrase| format!("an article about {phrase}"));
    differences(embedder, texts, "an article about something", 0.5)
}

/// Each text's embedding, less a share of `baseline`'s, which cancels the wording that they have in common.
pub fn differences(
    embedder: &Embedder,
    texts: impl Iterator<Item = String>,
    baseline: &str,
    share: f32,
) -> Option<Vec<Vector>> {
    let mut vectors = embedder.embed_queries(&texts.chain([baseline.into()]).collect::<Vec<_>>())?;
    let baseline = vectors.pop()?;
    let less = |vector: &Vector| unit(&vector.iter().zip(&*baseline).map(|(a, b)| a - share * b).collect::<Vec<_>>());
    Some(vectors.iter().map(less).collect())
}

pub fn words(text: &str) -> Words {
    stems(text).into_iter().collect()
}
