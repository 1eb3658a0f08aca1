//! The general subjects of `subjects.toml`, and zero-shot classification of a story among them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use copydesk_memory::{Embedder, Vector, cosine, stems, unit};

use super::thresholds::{ON_SUBJECT, SAME_SUBJECT};

pub type Words = BTreeSet<String>;

/// Each subject's name and phrases.
static TABLE: LazyLock<BTreeMap<String, Vec<String>>> =
    LazyLock::new(|| toml::from_str(include_str!("subjects.toml")).expect("valid subjects"));

/// The directions of each subject's phrases, if there is a model.
pub struct Subjects(Option<Vec<Vec<Vector>>>);

/// The subject that a story is nearest to.
#[derive(Clone, Copy)]
pub struct Nearest {
    pub name: &'static str,
    pub fit: f32,
    /// How much better it fits than the next subject.
    pub margin: f32,
}

impl Subjects {
    pub fn new(embedder: &Embedder) -> Self {
        Self(directions(embedder, TABLE.values().flatten()).map(|all| {
            let mut all = all.into_iter();
            TABLE.values().map(|phrases| all.by_ref().take(phrases.len()).collect()).collect()
        }))
    }

    /// Without a vector, two words of a subject's first phrase tell.
    pub fn nearest(&self, vector: Option<&Vector>, lead: &Words) -> Nearest {
        let best = |phrases: &[Vector], story| phrases.iter().map(|it| cosine(it, story)).fold(f32::MIN, f32::max);
        let fits: Vec<f32> = match self.0.as_ref().zip(vector) {
            Some((subjects, story)) => subjects.iter().map(|phrases| best(phrases, story)).collect(),
            None => WORDS.iter().map(|words| words.intersection(lead).count() as f32 * ON_SUBJECT / 2.0).collect(),
        };
        let mut ranked: Vec<_> = TABLE.keys().zip(fits).collect();
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        let [.., (_, next), (name, fit)] = ranked[..] else { unreachable!("there are many subjects") };
        Nearest { name, fit, margin: fit - next }
    }

    /// The subjects that a phrase names, in their own word or another: "clean energy" names Energy.
    pub fn named_by(&self, phrase: &Words, direction: Option<&Vector>) -> Vec<&'static str> {
        let is_named = |(at, name): &(usize, &String)| {
            let is_synonym =
                self.0.as_ref().zip(direction).is_some_and(|(all, it)| cosine(&all[*at][0], it) > SAME_SUBJECT);
            is_synonym || words(name).is_subset(phrase)
        };
        TABLE.keys().enumerate().filter(is_named).map(|(_, name)| name.as_str()).collect()
    }
}

static WORDS: LazyLock<Vec<Words>> =
    LazyLock::new(|| TABLE.iter().map(|(name, phrases)| words(&format!("{name} {}", phrases[0]))).collect());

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
