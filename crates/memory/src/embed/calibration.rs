//! Puts another model's cosines on the default model's scale, for which our thresholds were set.
//!
//! Many models give all texts a large part in common: to e5-small-v2, unrelated ones are 0.73 alike. That part is
//! measured on the queries and stories of `probes.txt` (model-written fiction), and projected out of every vector. A
//! model that then still fails to tell the probes apart is refused.

use std::path::Path;

use anyhow::{Result, ensure};
use copydesk_platform::files::write_atomic;
use serde::{Deserialize, Serialize};

use super::bert::{BertEmbedder, Role};
use crate::vector::{MIN_MATCH, MIN_RELATED, Vector, cosine, unit};
use copydesk_platform::sha256;

/// On each line a query, then the headline and opening of the one story that is about it.
const PROBES: &str = include_str!("probes.txt");
/// Raise it when the method changes, so that vectors are made again.
const VERSION: u32 = 1;
/// The share of the queries that must find their story, and of the unrelated pairs that may pass for related.
const MIN_FOUND: f32 = 0.6;
const MAX_FALSE: f32 = 0.02;

pub struct CalibratedModel {
    /// What its vectors are stored under. Other weights, pooling or prompts give another, whatever the folder's name.
    pub id: String,
    model: BertEmbedder,
    calibration: Calibration,
}

/// The orthogonal unit directions that are removed.
#[derive(Serialize, Deserialize)]
struct Calibration(Vec<Vec<f32>>);

impl CalibratedModel {
    /// Embedding the probes takes seconds, so the outcome is kept in `cache`.
    pub fn new(model: BertEmbedder, cache: &Path) -> Result<Self> {
        let id = sha256::of(format!("{VERSION}\n{}\n{PROBES}", model.fingerprint))[..32].to_owned();
        let file = cache.join(format!("{id}.json"));
        if let Some(calibration) = std::fs::read(&file).ok().and_then(|json| serde_json::from_slice(&json).ok()) {
            return Ok(Self { id, model, calibration });
        }
        let probes = PROBES.lines().filter_map(|line| line.split_once(" | "));
        let (queries, stories): (Vec<_>, Vec<_>) =
            probes.map(|(query, story)| (query, story.replace(" | ", ". "))).unzip();
        let calibration =
            Calibration::fit(&model.embed_as(Role::Query, &queries)?, &model.embed_as(Role::Document, &stories)?)?;
        write_atomic(&file, serde_json::to_vec(&calibration)?).ok();
        Ok(Self { id, model, calibration })
    }

    pub fn embed(&self, role: Role, texts: &[&str]) -> Result<Vec<Vector>> {
        Ok(self.calibration.apply_to_all(&self.model.embed_as(role, texts)?))
    }
}

impl Calibration {
    /// Short texts have one part in common and long ones another, so the mean of each is removed.
    fn fit(queries: &[Vector], stories: &[Vector]) -> Result<Self> {
        let mut calibration = Self(Vec::new());
        for vectors in [queries, stories] {
            let sum = |at: usize| vectors.iter().map(|vector| vector[at]).sum();
            let direction = calibration.apply(&(0..vectors[0].len()).map(sum).collect::<Vec<_>>());
            calibration.0.push(direction.to_vec());
        }
        check(&calibration.apply_to_all(queries), &calibration.apply_to_all(stories))?;
        Ok(calibration)
    }

    fn apply(&self, vector: &[f32]) -> Vector {
        let mut rest = vector.to_vec();
        for direction in &self.0 {
            let along = cosine(&rest, direction);
            rest.iter_mut().zip(direction).for_each(|(value, part)| *value -= along * part);
        }
        unit(&rest)
    }

    fn apply_to_all(&self, vectors: &[Vector]) -> Vec<Vector> {
        vectors.iter().map(|vector| self.apply(vector)).collect()
    }
}

fn check(queries: &[Vector], stories: &[Vector]) -> Result<()> {
    let count = stories.len();
    let found = queries.iter().zip(stories).filter(|(query, story)| cosine(query, story) >= MIN_MATCH).count();
    let unrelated = || (0..count).flat_map(|a| (0..count).map(move |b| (a, b))).filter(|(a, b)| a != b);
    let false_share = |texts: &[Vector], threshold| {
        let passing = unrelated().filter(|(a, b)| cosine(&texts[*a], &stories[*b]) >= threshold);
        passing.count() as f32 / unrelated().count() as f32
    };
    let false_share = false_share(queries, MIN_MATCH).max(false_share(stories, MIN_RELATED));
    ensure!(
        found as f32 >= MIN_FOUND * count as f32 && false_share <= MAX_FALSE,
        "even calibrated, its scores don't fit copydesk's thresholds: {found} of {count} English test queries found \
         their story, and {:.1}% of unrelated pairs matched; choose another embed_model",
        100.0 * false_share
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A vector for each of 20 topics: mostly the axis `common`, and a little of the topic's own.
    fn crowded(common: usize, axis_of: fn(usize) -> usize) -> Vec<Vector> {
        let vector = |topic| {
            let mut values = [0.0; 24];
            (values[20], values[common], values[axis_of(topic)]) = (4.0, 2.0, 1.0);
            unit(&values)
        };
        (0..20).map(vector).collect()
    }

    #[test]
    fn what_all_texts_share_is_removed() {
        let (queries, stories) = (crowded(21, |topic| topic), crowded(22, |topic| topic));
        assert!(cosine(&queries[0], &stories[1]) > 0.7 && check(&queries, &stories).is_err());
        let calibration = Calibration::fit(&queries, &stories).unwrap();
        let score = |story: usize| cosine(&calibration.apply(&queries[0]), &calibration.apply(&stories[story]));
        assert!(score(0) > 0.9 && score(1).abs() < 0.1);
    }

    #[test]
    fn a_model_that_misses_or_confuses_topics_is_refused() {
        assert!(Calibration::fit(&crowded(21, |topic| topic), &crowded(22, |topic| 19 - topic)).is_err());
        assert!(Calibration::fit(&crowded(21, |topic| topic / 5), &crowded(22, |topic| topic / 5)).is_err());
    }
}
