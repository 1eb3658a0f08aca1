//! Hybrid search over a catalogue of tools: BM25 on their words, and the cosine of their embeddings. Each score is
//! standardised, so that the two can be added. Without the embedding model, BM25 ranks alone.
//!
//! A large catalogue takes seconds to embed and seldom changes, so its vectors are kept in a file.

use std::path::PathBuf;

use anyhow::{Context, Result};
use tantivy::collector::TopDocs;
use tantivy::query::BooleanQuery;
use tantivy::schema::{Field, IndexRecordOption, Schema, TextFieldIndexing, TextOptions};
use tantivy::{Index, IndexWriter, ReloadPolicy, Searcher, Term, doc};

use crate::database::{Database, Durability, Sql};
use crate::embed::Embedder;
use crate::keywords::{keywords, stems};
use crate::vector::{Vector, cosine};

/// BM25's share of the score; the cosine has the rest. The mix finds more of a task's tools than either does alone.
const BM25_SHARE: f32 = 0.3;

/// Enough for the index of any catalogue to be one segment. It is a limit, and not allocated at once.
const WRITER_BYTES: usize = 200_000_000;

/// Version 1 did not say which model made its vectors, so they are made again.
const MIGRATIONS: [&str; 2] = [
    "CREATE TABLE vectors (text TEXT PRIMARY KEY, vector BLOB NOT NULL)",
    "DROP TABLE vectors;
    CREATE TABLE vectors (model TEXT NOT NULL, text TEXT NOT NULL, vector BLOB NOT NULL, PRIMARY KEY (model, text))",
];

/// What is searched of one tool.
#[derive(Clone)]
pub struct ToolText {
    pub server: String,
    pub name: String,
    pub description: String,
    pub arguments: Vec<String>,
}

/// Ranks tools for a query.
#[derive(Clone)]
pub struct ToolSearch {
    pub embedder: Embedder,
    /// Where the tools' vectors are kept between runs.
    pub vectors_file: Option<PathBuf>,
}

impl ToolSearch {
    /// For each query, the positions in `tools` of its best `limit`, best first.
    pub fn best(&self, tools: &[ToolText], queries: &[String], limit: usize) -> Result<Vec<Vec<usize>>> {
        if tools.is_empty() {
            return Ok(vec![Vec::new(); queries.len()]);
        }
        let (searcher, field) = index(tools)?;
        let vectors = self.embedder.embed_queries(queries).and_then(|queries| Some((queries, self.vectors(tools)?)));
        let rank = |(at, query): (usize, &String)| {
            let mut scores = vec![0.0; tools.len()];
            let terms = keywords(&format!("{query} {}", spaced(query)))
                .into_iter()
                .map(|stem| Term::from_field_text(field, &stem));
            let top = TopDocs::with_limit(tools.len()).order_by_score();
            for (score, found) in searcher.search(&BooleanQuery::new_multiterms_query(terms.collect()), &top)? {
                scores[found.doc_id as usize] = score;
            }
            let mut ranked: Vec<_> = (0..tools.len()).filter(|tool| vectors.is_some() || scores[*tool] > 0.0).collect();
            if let Some((queries, tools)) = &vectors {
                let cosines: Vec<_> = tools.iter().map(|tool| cosine(tool, &queries[at])).collect();
                let both = z_scores(&scores).into_iter().zip(z_scores(&cosines));
                scores = both.map(|(bm25, cosine)| BM25_SHARE * bm25 + (1.0 - BM25_SHARE) * cosine).collect();
            }
            let is_named = |tool: usize| tools[tool].name == query.trim();
            ranked.sort_by(|a, b| is_named(*b).cmp(&is_named(*a)).then(scores[*b].total_cmp(&scores[*a])));
            ranked.truncate(limit);
            Ok(ranked)
        };
        queries.iter().enumerate().map(rank).collect()
    }

    fn vectors(&self, tools: &[ToolText]) -> Option<Vec<Vector>> {
        let texts: Vec<_> = tools.iter().map(|tool| format!("{}: {}", spaced(&tool.name), tool.description)).collect();
        let stored = self.vectors_file.as_ref().and_then(|file| {
            let stored =
                Database::open(file, &MIGRATIONS, Durability::Quick).and_then(|file| self.stored(&file, &texts));
            stored.inspect_err(|error| tracing::warn!("tools' vectors are not kept: {error:#}")).ok()
        });
        stored.or_else(|| self.embedder.embed(&texts))
    }

    /// The vector of each text: from the file, or else embedded now and added to it.
    fn stored(&self, file: &Database, texts: &[String]) -> Result<Vec<Vector>> {
        let model = self.embedder.model_id().context("there is no model")?;
        let read = |text: &String| {
            let sql = "SELECT vector FROM vectors WHERE model = ? AND text = ?";
            let bytes: Option<Vec<u8>> = file.read(|db| db.value(sql, (model, text)))?;
            Ok(bytes.map(|bytes| bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect()))
        };
        let stored: Vec<Option<Vector>> = texts.iter().map(read).collect::<Result<_>>()?;
        let new = texts.iter().zip(&stored).filter(|(_, vector)| vector.is_none());
        let new: Vec<String> = new.map(|(text, _)| text.clone()).collect();
        let computed = self.embedder.embed(&new).context("embedding failed")?;
        file.write(|db| {
            for (text, vector) in new.iter().zip(&computed) {
                let bytes: Vec<u8> = vector.iter().flat_map(|value| value.to_le_bytes()).collect();
                db.run("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", (model, text, bytes))?;
            }
            Ok(())
        })?;
        let mut computed = computed.into_iter();
        Ok(stored.into_iter().filter_map(|vector| vector.or_else(|| computed.next())).collect())
    }
}

/// One segment in memory, so that a document's number is its tool's position.
fn index(tools: &[ToolText]) -> Result<(Searcher, Field)> {
    let indexing =
        TextFieldIndexing::default().set_tokenizer("whitespace").set_index_option(IndexRecordOption::WithFreqs);
    let mut schema = Schema::builder();
    let field = schema.add_text_field("stems", TextOptions::default().set_indexing_options(indexing));
    let index = Index::create_in_ram(schema.build());
    let mut writer: IndexWriter = index.writer_with_num_threads(1, WRITER_BYTES)?;
    for ToolText { server, name, description, arguments } in tools {
        let names = spaced(&format!("{server} {name} {}", arguments.join(" ")));
        writer.add_document(doc!(field => stems(&format!("{names} {description}")).join(" ")))?;
    }
    writer.commit()?;
    let reader = index.reader_builder().reload_policy(ReloadPolicy::Manual).try_into()?;
    Ok((reader.searcher(), field))
}

/// `get_tideTable` as the words "get tide Table".
fn spaced(names: &str) -> String {
    let letters: Vec<char> = names.replace(['_', '-', '.'], " ").chars().collect();
    let words = letters.chunk_by(|a, b| !(a.is_lowercase() && b.is_uppercase()));
    words.map(String::from_iter).collect::<Vec<_>>().join(" ")
}

/// How many standard deviations each score lies above the mean.
fn z_scores(scores: &[f32]) -> Vec<f32> {
    let count = scores.len() as f32;
    let mean = scores.iter().sum::<f32>() / count;
    let deviation = (scores.iter().map(|score| (score - mean).powi(2)).sum::<f32>() / count).sqrt();
    scores.iter().map(|score| (score - mean) / deviation.max(1e-6)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_the_model_tools_are_found_by_the_words_of_their_names_descriptions_and_arguments() {
        let tool = |name: &str, description: &str, argument: &str| ToolText {
            server: "harbour".into(),
            name: name.into(),
            description: description.into(),
            arguments: vec![argument.into()],
        };
        let tools = [
            tool("getTideTable", "High and low water.", "port"),
            tool("book_berth", "Reserves a mooring for a boat.", "hull_length"),
            tool(
                "berth",
                "Describes one place in the marina, with its depth, its price and its power supply.",
                "number",
            ),
        ];
        let search = ToolSearch { embedder: Embedder::off(), vectors_file: None };
        let queries = ["tides", "reserving moorings", "hull", "berth", "pizza", ""].map(String::from);
        let expected: [&[usize]; 6] = [&[0], &[1], &[1], &[2, 1], &[], &[]];
        assert_eq!(search.best(&tools, &queries, 5).unwrap(), expected);
    }
}
