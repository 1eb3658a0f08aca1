//! Nearest neighbours, on an HNSW graph. It can't delete, so a story that has gone stays in it, unseen, until
//! there are enough of them to be worth a rebuild.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use copydesk_platform::files::write_atomic;
use hnsw_rs::prelude::{AnnT, Distance, Hnsw, HnswIo, Point};

use super::{Key, Scope, folder, lock};
use crate::vector::{Vector, cosine};
use copydesk_platform::sha256;

const NEIGHBOURS: usize = 16;
/// The only number of layers that hnsw_rs can save.
const LAYERS: usize = 16;
/// Candidates that a walk keeps in hand while inserting, and while searching.
const EF_CONSTRUCTION: usize = 200;
const EF_SEARCH: usize = 256;

const NAME: &str = "graph";
const KEYS: &str = "graph.keys";
const FILES: [&str; 3] = ["graph.hnsw.graph", "graph.hnsw.data", KEYS];
const CHECKSUMS: &str = "graph.sha256";

pub struct HnswIndex {
    home: PathBuf,
    hnsw: Hnsw<'static, f32, CosineDistance>,
    /// The key of each point, by the number that hnsw_rs knows it by.
    keys: Vec<Key>,
    /// The points of the stories that are still in the archive.
    live: HashMap<Key, Arc<Point<'static, f32>>>,
    /// How many of the points are on disk.
    saved: usize,
}

/// hnsw_rs's own dot-product distance panics when rounding takes a product past 1.
struct CosineDistance;

impl Distance<f32> for CosineDistance {
    fn eval(&self, a: &[f32], b: &[f32]) -> f32 {
        (1.0 - cosine(a, b)).max(0.0)
    }
}

impl HnswIndex {
    /// The `count` stories in `scope` nearest to `vector`, with their similarities, nearest first.
    pub fn nearest(&self, vector: &[f32], count: usize, scope: Option<&Scope>) -> Vec<(Key, f32)> {
        let wanted = |key: &Key| scope.is_none_or(|scope| scope.contains(key)) && self.live.contains_key(key);
        let breadth = EF_SEARCH.max(count.saturating_mul(2));
        let mut found = Vec::new();
        // A walk through a small graph would visit every point anyway, and one would meet too few of a narrow scope.
        let narrow = scope.is_some_and(|scope| scope.len().saturating_mul(breadth) / self.keys.len().max(1) < count);
        if self.keys.len() > breadth && !narrow {
            let walked = self.hnsw.search(vector, breadth, breadth).into_iter();
            found.extend(
                walked.map(|point| (self.keys[point.d_id], 1.0 - point.distance)).filter(|(key, _)| wanted(key)),
            );
        }
        if found.len() < count {
            let keys: Vec<&Key> = scope.map_or_else(|| self.live.keys().collect(), |scope| scope.iter().collect());
            let compare = |key: &Key| Some((*key, cosine(vector, self.live.get(key)?.get_v()).min(1.0)));
            found = keys.into_iter().filter_map(compare).collect();
        }
        found.sort_by(|a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        found.truncate(count);
        found
    }

    /// Makes this the graph of the `live` stories.
    pub fn update(&mut self, live: HashSet<Key>, vector: &dyn Fn(Key) -> Result<Option<Vector>>) -> Result<()> {
        let dead = self.keys.iter().filter(|key| !live.contains(key)).count();
        if dead * 4 > self.keys.len() {
            *self = Self::empty(&self.home);
        }
        let new: Vec<Key> = live.difference(&self.keys.iter().copied().collect()).copied().collect();
        for batch in new.chunks(1_000) {
            let mut points = Vec::new();
            for key in batch {
                if let Some(vector) = vector(*key)? {
                    points.push((vector, self.keys.len()));
                    self.keys.push(*key);
                }
            }
            self.hnsw.parallel_insert_slice(&points.iter().map(|(vector, number)| (&vector[..], *number)).collect());
        }
        // hnsw_rs can't list the points of an empty graph.
        let points = (!self.keys.is_empty()).then(|| self.hnsw.get_point_indexation()).into_iter().flatten();
        let points = points.map(|point| (self.keys[point.get_origin_id()], point));
        self.live = points.filter(|(key, _)| live.contains(key)).collect();
        // Saving writes the whole graph, which costs more than inserting a few points again at the next start.
        if self.keys.len() - self.saved > (self.keys.len() / 200).max(50) {
            match self.save() {
                Ok(()) => self.saved = self.keys.len(),
                Err(error) => tracing::warn!("can't save the vector index: {error:#}"),
            }
        }
        Ok(())
    }

    /// The saved graph or, if there is no valid one, an empty graph.
    pub fn open(home: &Path) -> Self {
        Self::load(home).unwrap_or_else(|_| Self::empty(home))
    }

    fn empty(home: &Path) -> Self {
        let hnsw = Hnsw::new(NEIGHBOURS, 1_000, LAYERS, EF_CONSTRUCTION, CosineDistance);
        Self { home: home.into(), hnsw, keys: Vec::new(), live: HashMap::new(), saved: 0 }
    }

    fn load(home: &Path) -> Result<Self> {
        let _lock = lock(home, "graph.lock")?;
        let folder = folder(home);
        // hnsw_rs panics, or ends the process, on a damaged file.
        ensure!(std::fs::read_to_string(folder.join(CHECKSUMS))? == checksums(&folder)?, "a checksum doesn't match");
        let keys: Vec<Key> = serde_json::from_slice(&std::fs::read(folder.join(KEYS))?)?;
        // The graph borrows its loader, which holds only the path, for as long as it lives.
        let loader = Box::leak(Box::new(HnswIo::new(&folder, NAME)));
        let mut hnsw = loader.load_hnsw_with_dist(CosineDistance)?;
        // Loading switches this on, which makes every later insertion several times slower.
        hnsw.set_extend_candidates(false);
        Ok(Self { home: home.into(), hnsw, saved: keys.len(), keys, live: HashMap::new() })
    }

    fn save(&self) -> Result<()> {
        let _lock = lock(&self.home, "graph.lock")?;
        let folder = folder(&self.home);
        // hnsw_rs panics if it can't create a file.
        for file in FILES {
            std::fs::File::create(folder.join(file))?;
        }
        self.hnsw.file_dump(&folder, NAME)?;
        std::fs::write(folder.join(KEYS), serde_json::to_vec(&self.keys)?)?;
        write_atomic(&folder.join(CHECKSUMS), checksums(&folder)?)
    }
}

fn checksums(folder: &Path) -> Result<String> {
    FILES.iter().map(|file| Ok(format!("{}  {file}\n", sha256::of_file(&folder.join(file))?))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vector::unit;

    fn point(key: Key) -> Result<Option<Vector>> {
        let hash = sha256::of(key.to_string());
        let digit = |digit: char| digit.to_digit(16).unwrap() as f32 - 7.5;
        Ok(Some(unit(&hash.chars().take(6).map(digit).collect::<Vec<_>>())))
    }

    fn keys(graph: &HnswIndex, count: usize, scope: Option<&Scope>) -> Vec<Key> {
        graph.nearest(&point(-1).unwrap().unwrap(), count, scope).into_iter().map(|(key, _)| key).collect()
    }

    #[test]
    fn a_saved_graph_agrees_with_an_exact_scan_and_a_damaged_one_is_dropped() {
        let home = tempfile::tempdir().unwrap();
        HnswIndex::open(home.path()).update((0..300).collect(), &point).unwrap();
        let mut graph = HnswIndex::open(home.path());
        graph.update((0..300).collect(), &|_| panic!("nothing is new")).unwrap();
        let exact = keys(&graph, 300, None);
        assert_eq!((exact.len(), &exact[..5]), (300, &keys(&graph, 5, None)[..]));
        assert_eq!(keys(&graph, 5, Some(&Scope::from_iter([exact[299]]))), [exact[299]]);

        graph.update(exact[1..].iter().copied().collect(), &point).unwrap();
        assert_eq!(keys(&graph, 1, None), [exact[1]]);
        graph.update(exact[..10].iter().copied().collect(), &point).unwrap();
        assert_eq!(graph.keys.len(), 10);

        std::fs::write(folder(home.path()).join(FILES[0]), "cut short").unwrap();
        assert!(keys(&HnswIndex::open(home.path()), 5, None).is_empty());
    }
}
