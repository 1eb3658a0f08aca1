//! Our encoder against candle's `BertModel` and onnxruntime. They take turns on the same texts, so a busy machine slows
//! all alike.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use copydesk_memory::BertEmbedder;
use copydesk_platform::files::write_atomic;

use crate::setup::Bench;
use crate::table::{Table, quantile, timed};

const ROUNDS: usize = 5;
const TOKENS_A_ROUND: usize = 4_096;
const REFERENCE_BATCH: usize = 16;

/// One encoder's turn at one round's texts.
#[derive(serde::Deserialize)]
struct Turn {
    encoder: String,
    seconds: f64,
    /// All the vectors, end to end.
    numbers: Vec<f32>,
}

pub fn run(bench: &Bench) -> Result<Table> {
    let headings = ["tokens", "encoder", "texts a second", "largest difference from BertModel"];
    let mut table = Table::new("Embedding, tokenizing included; the median of 5 rounds", &headings);
    let reference = BertEmbedder::load(&bench.config.embed_dir)?;
    let mut all_texts = BTreeMap::new();
    for tokens in [32, 128] {
        let count = TOKENS_A_ROUND / tokens;
        let texts = texts(bench, &reference, tokens, count * ROUNDS)?;
        // Each round has its own texts, since the embedder remembers those that it has seen.
        let rounds = texts.chunks(count).map(|texts| round(bench, &reference, texts)).collect::<Result<Vec<_>>>()?;
        for (at, Turn { encoder, .. }) in rounds[0].iter().enumerate() {
            let times: Vec<_> = rounds.iter().map(|turns| Duration::from_secs_f64(turns[at].seconds)).collect();
            let rate = count as f64 / quantile(&times, 0.5).as_secs_f64();
            let pairs = rounds.iter().flat_map(|turns| turns[at].numbers.iter().zip(&turns[0].numbers));
            let difference = pairs.map(|(found, expected)| (found - expected).abs()).fold(0.0, f32::max);
            table.add([tokens.to_string(), encoder.clone(), format!("{rate:.1}"), format!("{difference:.1e}")]);
        }
        all_texts.insert(tokens, texts.chunks(count).map(<[String]>::to_vec).collect::<Vec<_>>());
    }
    if let Some(file) = &bench.options.texts {
        write_atomic(file, serde_json::to_vec(&all_texts)?)?;
    }
    Ok(table)
}

/// Each encoder's turn, the reference's first.
fn round(bench: &Bench, reference: &BertEmbedder, texts: &[String]) -> Result<Vec<Turn>> {
    let turn = |encoder: &str, (numbers, time): (Vec<f32>, Duration)| Turn {
        encoder: encoder.into(),
        seconds: time.as_secs_f64(),
        numbers,
    };
    let batches = texts.chunks(REFERENCE_BATCH).map(|batch| Ok(reference.embed(batch)?.concat()));
    let mut turns = vec![
        turn("BertModel", timed(|| Ok(batches.collect::<Result<Vec<_>>>()?.concat()))?),
        turn("ours", timed(|| Ok(bench.embedder.embed(texts).context("the model failed")?.concat()))?),
    ];
    if let Some(python) = &bench.options.onnx {
        turns.extend(onnxruntime(python, texts)?);
    }
    Ok(turns)
}

fn onnxruntime(python: &Path, texts: &[String]) -> Result<Vec<Turn>> {
    let file = tempfile::NamedTempFile::new()?;
    serde_json::to_writer(&file, texts)?;
    let mut command = Command::new(python);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/onnx.py")).arg("--turn").arg(file.path());
    let output =
        command.stderr(Stdio::inherit()).output().with_context(|| format!("can't run {}", python.display()))?;
    ensure!(output.status.success(), "benches/onnx.py failed");
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// Different texts of exactly so many tokens, so that padding costs the reference nothing.
fn texts(bench: &Bench, reference: &BertEmbedder, tokens: usize, count: usize) -> Result<Vec<String>> {
    let mut texts = BTreeSet::new();
    let mut article = 0;
    while texts.len() < count {
        let story = bench.corpus.story(article);
        let mut text = Vec::new();
        // The model adds a token at each end, and otherwise counts word by word.
        let mut length = 2;
        for word in story.text.split_whitespace().skip(article % 20) {
            text.push(word);
            length += reference.count_tokens(word)? - 2;
            if length >= tokens {
                break;
            }
        }
        texts.extend((length == tokens).then(|| text.join(" ")));
        article += 1;
    }
    Ok(texts.into_iter().collect())
}
