//! The loaded model: it tokenizes texts, and packs them into batches, one for each core at a time.

use std::path::Path;

use anyhow::{Error, Result, anyhow};
use copydesk_platform::text::first_words;
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokenizers::{Tokenizer, TruncationParams};

use super::encoder::Encoder;
use super::model_files;
use crate::vector::Vector;

pub const MAX_TOKENS: usize = 128;
/// Tokens in a pack: enough to make a matrix product efficient, and few enough to stay in the processor's cache.
const PACK_TOKENS: usize = 192;
/// Each thread holds a pack's activations, so this bounds memory on a large machine.
const MAX_THREADS: usize = 6;

pub struct Model {
    tokenizer: Tokenizer,
    encoder: Encoder,
    threads: ThreadPool,
}

impl Model {
    pub fn load(folder: &Path) -> Result<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        let threads = ThreadPoolBuilder::new().num_threads(cores.min(MAX_THREADS)).build()?;
        let (tokenizer, encoder) = threads.join(|| tokenizer(folder, MAX_TOKENS), || Encoder::load(folder));
        Ok(Self { tokenizer: tokenizer?, encoder: encoder?, threads })
    }

    pub fn embed(&self, texts: &[&str]) -> Result<Vec<Vector>> {
        let work = || -> Result<Vec<Vector>> {
            let tokens = texts.par_iter().map(|text| tokens(&self.tokenizer, text)).collect::<Result<Vec<_>>>()?;
            let packs = packs(&tokens, self.threads.current_num_threads());
            let vectors = packs.par_iter().with_max_len(1).map(|pack| self.encoder.encode(pack));
            Ok(vectors.collect::<Result<Vec<_>>>()?.concat())
        };
        // A rayon thread that waits takes up other jobs, which may in turn wait for this one. A plain thread can't.
        let outcome = std::thread::scope(|scope| scope.spawn(|| self.threads.install(work)).join());
        outcome.unwrap_or_else(|_| Err(anyhow!("the embedding model crashed")))
    }
}

/// As much of a text as the model could read, since a word is at least one token.
pub fn opening(text: &str) -> String {
    first_words(&text[..text.floor_char_boundary(MAX_TOKENS * 32)], MAX_TOKENS)
}

pub fn tokenizer(folder: &Path, max_length: usize) -> Result<Tokenizer> {
    let mut tokenizer = Tokenizer::from_file(folder.join(model_files::TOKENIZER.name)).map_err(Error::from_boxed)?;
    let truncation = TruncationParams { max_length, ..Default::default() };
    tokenizer.with_padding(None).with_truncation(Some(truncation)).map_err(Error::from_boxed)?;
    Ok(tokenizer)
}

pub fn tokens(tokenizer: &Tokenizer, text: &str) -> Result<Vec<u32>> {
    Ok(tokenizer.encode_fast(text, true).map_err(Error::from_boxed)?.get_ids().to_vec())
}

/// Runs of texts with about equal numbers of tokens, as many for one thread as for another.
fn packs(texts: &[Vec<u32>], threads: usize) -> Vec<&[Vec<u32>]> {
    let total: usize = texts.iter().map(Vec::len).sum();
    let count = total.div_ceil(PACK_TOKENS).next_multiple_of(threads);
    let mut packs = Vec::new();
    let mut start = 0;
    let mut tokens = 0;
    for (index, text) in texts.iter().enumerate() {
        tokens += text.len();
        if tokens * count >= total * (packs.len() + 1) || index + 1 == texts.len() {
            packs.push(&texts[start..=index]);
            start = index + 1;
        }
    }
    packs
}
