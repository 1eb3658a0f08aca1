//! Search in a large archive. Embedding 50,000 articles would take half an hour, so each article's vector is a
//! blend of the real vectors of its first three paragraphs, with some noise. The queries are really embedded.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use copydesk_memory::{Archive, Query, Vector, cosine, unit};
use copydesk_platform::text::{first_words, thousands};

use crate::corpus::random;
use crate::setup::Bench;
use crate::table::{Table, milliseconds, spread, timed};

const QUERIES: usize = 50;
const BLEND: [f32; 3] = [1.0, 0.6, 0.4];
const NOISE: f32 = 0.04;

pub fn run(bench: &Bench) -> Result<Table> {
    let title = "Search: 50 queries of eight words a row, embedding each included";
    let mut table = Table::new(title, &["", "articles", "median", "90%"]);
    // Each query is new to the embedder, which remembers what it has seen.
    let mut seen = std::collections::HashSet::new();
    let mut queries = (100..).map(|number| bench.corpus.query(number)).filter(|text| seen.insert(text.clone()));
    for &articles in &bench.options.articles {
        let mut row = |name: &str, cells: [String; 2]| {
            table.add([name.into(), thousands(articles as u64)].into_iter().chain(cells));
        };
        let archive = Archive::open(&home(bench, articles)?, bench.embedder.clone())?;
        row("opening the indexes", [milliseconds(timed(|| archive.catch_up())?.1), String::new()]);

        let newest_tenth = bench.corpus.story(articles - articles / 10).first_seen;
        let filters = [
            ("no filter", Query::default()),
            ("one host in 200", Query { source: Some("host7.example".into()), ..Query::default() }),
            ("one topic in 20", Query { topic: Some("topic3".into()), ..Query::default() }),
            ("the newest tenth", Query { since: Some(newest_tenth), ..Query::default() }),
            ("a filter that all pass", Query { source: Some("hn".into()), ..Query::default() }),
        ];
        for (name, filter) in filters {
            let time = |text| Ok(timed(|| archive.search(&Query { text, ..filter.clone() }))?.1);
            row(name, spread(&queries.by_ref().take(QUERIES).map(time).collect::<Result<Vec<_>>>()?));
        }
        row("recall@10 of the graph", [format!("{:.3}", recall(bench, &archive, articles)?), String::new()]);
    }
    Ok(table)
}

/// A home whose archive holds this many articles. It is built once, and a build that was stopped goes on.
pub fn home(bench: &Bench, articles: usize) -> Result<PathBuf> {
    let home = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("archive-{articles}"));
    let archive = Archive::open(&home, bench.embedder.clone())?;
    if archive.note("bench/built")?.is_none() {
        eprintln!("Building an archive of {articles} articles in {}", home.display());
        for (batch, vectors) in vectors(bench, articles)?.chunks(1_000).enumerate() {
            let stories = (0..vectors.len()).map(|offset| bench.corpus.story(batch * 1_000 + offset));
            archive.store_vectors(&archive.store(stories.collect())?.iter().collect::<Vec<_>>(), vectors)?;
        }
        archive.set_note("bench/built", Some("yes"))?;
        eprintln!("Indexing it");
        archive.catch_up()?;
    }
    let first = bench.corpus.story(0);
    let is_current = archive.story_at(&first.url)?.is_some_and(|stored| stored.text == first.text);
    ensure!(is_current, "{} was built from another sample wire; remove it", home.display());
    Ok(home)
}

/// The share of an exact scan's best ten that the graph finds too, over 100 queries.
fn recall(bench: &Bench, archive: &Archive, articles: usize) -> Result<f64> {
    let queries: Vec<_> = (0..100).map(|number| bench.corpus.query(number)).collect();
    let vectors = vectors(bench, articles)?;
    let mut agreed = 0;
    for query in bench.embedder.embed(&queries).context("the model failed")? {
        let mut exact: Vec<_> = vectors.iter().map(|vector| cosine(&query, vector)).enumerate().collect();
        exact.sort_by(|a, b| b.1.total_cmp(&a.1));
        let best: Vec<_> = exact.iter().take(10).map(|(article, _)| bench.corpus.story(*article).url).collect();
        agreed += archive.nearest(&query, 10, None)?.iter().filter(|hit| best.contains(&hit.story.url)).count();
    }
    Ok(agreed as f64 / (10 * queries.len()) as f64)
}

fn vectors(bench: &Bench, articles: usize) -> Result<Vec<Vector>> {
    let openings: Vec<_> = bench.corpus.paragraphs.iter().map(|text| first_words(text, 30)).collect();
    let real = bench.embedder.embed(&openings).context("the model failed")?;
    let blend = |article| {
        let noise = |axis| NOISE * ((random(article, 100 + axis) % 2_001) as f32 / 1_000.0 - 1.0);
        let mut values: Vec<f32> = (0..real[0].len()).map(noise).collect();
        for (paragraph, weight) in bench.corpus.paragraphs_of(article).into_iter().zip(BLEND) {
            values.iter_mut().zip(&*real[paragraph]).for_each(|(value, real)| *value += weight * real);
        }
        unit(&values)
    };
    Ok((0..articles).map(blend).collect())
}
