//! Issues that seem to report the same thing: by meaning with the embedding model, else by their rarer words.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use copydesk_backend::Backend;
use copydesk_memory::{Vector, cosine, stems};
use copydesk_platform::text::first_words;
use copydesk_services::github::{Issue, IssueState};

/// One project's issues all share a subject, so only a high similarity means anything.
const BY_MEANING: f32 = 0.60;
const BY_KEYWORDS: f32 = 0.40;
/// Issues embedded between one report of progress, or chance to cancel, and the next.
const BATCH: usize = 32;

pub struct Duplicates {
    /// Likeliest first.
    pub pairs: Vec<Pair>,
    pub compared_by: &'static str,
}

/// Two places in the list of issues. At least one of the two is open.
pub struct Pair {
    pub older: usize,
    pub newer: usize,
    pub similarity: f32,
}

/// `progress` hears how many issues have been read.
pub async fn find(issues: &[Issue], backend: &Backend, progress: impl Fn(usize)) -> Result<Duplicates> {
    let texts_to_compare = texts_to_compare(issues);
    let mut vectors = Vec::<Vector>::new();
    for batch in texts_to_compare.chunks(BATCH).map(<[_]>::to_vec) {
        progress(vectors.len());
        let Some(embedded) = backend.blocking(move |backend| Ok(backend.embedder.embed(&batch))).await? else { break };
        vectors.extend(embedded);
    }
    let issues = issues.to_vec();
    backend
        .blocking(move |_| {
            if vectors.len() == issues.len() {
                let pairs = pairs(&issues, BY_MEANING, |a, b| cosine(&vectors[a], &vectors[b]));
                return Ok(Duplicates { pairs, compared_by: "meaning" });
            }
            let weights = tf_idf(&issues, &texts_to_compare);
            let shared =
                |a: usize, b: usize| weights[a].iter().filter_map(|(id, x)| Some(x * weights[b].get(id)?)).sum();
            Ok(Duplicates { pairs: pairs(&issues, BY_KEYWORDS, shared), compared_by: "keywords (no embedding model)" })
        })
        .await
}

/// Each issue with the older one that it is most like, so that five reports of one bug make four pairs, not ten.
fn pairs(issues: &[Issue], minimum: f32, similarity: impl Fn(usize, usize) -> f32) -> Vec<Pair> {
    let best = |newer: usize| {
        let matters = |older: &usize| {
            let older = &issues[*older];
            let newer = &issues[newer];
            older.number < newer.number && [older.state, newer.state].contains(&IssueState::Open)
        };
        let all =
            (0..issues.len()).filter(matters).map(|older| Pair { older, newer, similarity: similarity(older, newer) });
        all.filter(|pair| pair.similarity >= minimum).max_by(|a, b| a.similarity.total_cmp(&b.similarity))
    };
    let mut pairs: Vec<_> = (0..issues.len()).filter_map(best).collect();
    pairs.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
    pairs
}

/// Each title, and the opening of what its author wrote. A template's lines would make all issues alike,
/// so headings, comments, check boxes and any line that three issues share are left out.
fn texts_to_compare(issues: &[Issue]) -> Vec<String> {
    let mut uses = HashMap::<&str, usize>::new();
    issues.iter().flat_map(|issue| issue.body.lines()).for_each(|line| *uses.entry(line.trim()).or_default() += 1);
    let own = |line: &&str| uses[line] < 3 && !["#", "<!--", "- [", "```"].iter().any(|mark| line.starts_with(mark));
    let gist = |issue: &Issue| {
        let body: Vec<_> = issue.body.lines().map(str::trim).filter(own).take(20).collect();
        format!("{}. {}", issue.title, first_words(&body.join(" "), 40))
    };
    issues.iter().map(gist).collect()
}

/// TF-IDF vectors of length one, in which the title counts twice.
fn tf_idf(issues: &[Issue], texts_to_compare: &[String]) -> Vec<BTreeMap<usize, f32>> {
    let (mut ids, mut spread) = (HashMap::new(), HashMap::<usize, f32>::new());
    let mut weights = vec![BTreeMap::<usize, f32>::new(); issues.len()];
    for ((issue, gist), counts) in issues.iter().zip(texts_to_compare).zip(&mut weights) {
        for stem in stems(&format!("{} {gist}", issue.title)) {
            let next = ids.len();
            *counts.entry(*ids.entry(stem).or_insert(next)).or_default() += 1.0;
        }
        counts.keys().for_each(|id| *spread.entry(*id).or_default() += 1.0);
    }
    for counts in &mut weights {
        counts.iter_mut().for_each(|(id, weight)| *weight *= (1.0 + issues.len() as f32 / spread[id]).ln());
        let length = counts.values().map(|weight| weight * weight).sum::<f32>().sqrt();
        counts.values_mut().for_each(|weight| *weight /= length);
    }
    weights
}
