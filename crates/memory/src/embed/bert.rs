//! Any sentence-transformers BERT model, run by candle-transformers. It serves the `embed_model` setting, and is the
//! oracle that our faster encoder of the default model must agree with.

use std::path::Path;

use anyhow::{Context, Result};
use candle_core::{DType, Device, IndexOp, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use tokenizers::Tokenizer;

use super::pipeline::{Pipeline, Pooling};
use super::{model, model_files};
use crate::vector::{Vector, unit};
use copydesk_platform::sha256;

/// Texts in one forward pass, which bounds its memory.
const BATCH: usize = 16;

pub struct BertEmbedder {
    tokenizer: Tokenizer,
    bert: BertModel,
    pipeline: Pipeline,
    /// A hash of all that decides its vectors.
    pub(super) fingerprint: String,
}

/// Some models are trained with one prompt before what is asked, and another before what is searched.
#[derive(Clone, Copy)]
pub enum Role {
    Query,
    Document,
}

impl BertEmbedder {
    pub fn load(folder: &Path) -> Result<Self> {
        let read = |name: &str| std::fs::read(folder.join(name)).with_context(|| format!("can't read its {name}"));
        let pipeline = Pipeline::read(folder)?;
        let config = read(model_files::CONFIG.name)?;
        let weights = read(model_files::WEIGHTS.name)?;
        let parts = [&config, &weights, &read(model_files::TOKENIZER.name)?, &serde_json::to_vec(&pipeline)?];
        let fingerprint = sha256::of(parts.map(sha256::of).concat());
        let config = serde_json::from_slice(&config).context("can't follow its config.json")?;
        let weights = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu)?;
        let tokenizer = model::tokenizer(folder, pipeline.max_tokens)?;
        Ok(Self { bert: BertModel::load(weights, &config)?, tokenizer, pipeline, fingerprint })
    }

    pub fn count_tokens(&self, text: &str) -> Result<usize> {
        Ok(self.tokens(text)?.len())
    }

    pub fn embed(&self, texts: &[impl AsRef<str>]) -> Result<Vec<Vector>> {
        self.embed_as(Role::Document, texts)
    }

    pub(super) fn embed_as(&self, role: Role, texts: &[impl AsRef<str>]) -> Result<Vec<Vector>> {
        let prompt = match role {
            Role::Query => &self.pipeline.query_prompt,
            Role::Document => &self.pipeline.document_prompt,
        };
        // The prompt's tokens, less the one that closes any text.
        let unpooled = match self.pipeline.pools_prompt || prompt.is_empty() {
            true => 0,
            false => self.count_tokens(prompt)?.saturating_sub(1),
        };
        let tokens = texts.iter().map(|text| self.tokens(&format!("{prompt}{}", text.as_ref())));
        let tokens = tokens.collect::<Result<Vec<_>>>()?;
        Ok(tokens.chunks(BATCH).map(|batch| self.embed_batch(batch, unpooled)).collect::<Result<Vec<_>>>()?.concat())
    }

    fn tokens(&self, text: &str) -> Result<Vec<u32>> {
        model::tokens(&self.tokenizer, &if self.pipeline.lower_case { text.to_lowercase() } else { text.into() })
    }

    /// The texts are padded to the longest, and the padding is masked.
    fn embed_batch(&self, texts: &[Vec<u32>], unpooled: usize) -> Result<Vec<Vector>> {
        let longest = texts.iter().map(Vec::len).max().unwrap_or(0);
        let padded = |mut row: Vec<u32>| {
            row.resize(longest, 0);
            row
        };
        let tokens = Tensor::new(texts.iter().cloned().map(padded).collect::<Vec<_>>(), &Device::Cpu)?;
        let mask = Tensor::new(texts.iter().map(|text| padded(vec![1; text.len()])).collect::<Vec<_>>(), &Device::Cpu)?;
        let states = self.bert.forward(&tokens, &tokens.zeros_like()?, Some(&mask))?;
        let vector = |(row, text): (usize, &Vec<u32>)| {
            let first = unpooled.min(text.len().saturating_sub(1));
            let states = states.i((row, first..text.len()))?;
            let pooled = self.pipeline.pooling.iter().map(|mode| Ok(pool(*mode, &states, first)?.to_vec1::<f32>()?));
            let mut joined = pooled.collect::<Result<Vec<_>>>()?.concat();
            joined.truncate(self.pipeline.dimensions.unwrap_or(usize::MAX));
            Ok(unit(&joined))
        };
        texts.iter().enumerate().map(vector).collect()
    }
}

/// `states` has a row for each token, from position `first` on.
fn pool(mode: Pooling, states: &Tensor, first: usize) -> candle_core::Result<Tensor> {
    let count = states.dim(0)?;
    match mode {
        Pooling::Cls => states.i(0),
        Pooling::LastToken => states.i(count - 1),
        Pooling::Max => states.max(0),
        Pooling::Mean => states.mean(0),
        Pooling::MeanSqrtLen => states.sum(0)? / (count as f64).sqrt(),
        Pooling::WeightedMean => {
            let weights = Tensor::arange((first + 1) as f32, (first + 1 + count) as f32, &Device::Cpu)?;
            states.broadcast_mul(&weights.unsqueeze(1)?)?.sum(0)?.broadcast_div(&weights.sum_all()?)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mode_pools_as_its_name_says() {
        let states = Tensor::new(&[[1.0_f32, 7.0], [8.0, 0.0], [2.0, 0.0], [1.0, 1.0]], &Device::Cpu).unwrap();
        for (mode, pooled) in [
            (Pooling::Cls, [1.0, 7.0]),
            (Pooling::LastToken, [1.0, 1.0]),
            (Pooling::Max, [8.0, 7.0]),
            (Pooling::Mean, [3.0, 2.0]),
            (Pooling::MeanSqrtLen, [6.0, 4.0]),
            (Pooling::WeightedMean, [2.7, 1.1]),
        ] {
            assert_eq!(pool(mode, &states, 0).unwrap().to_vec1::<f32>().unwrap(), pooled, "{mode:?}");
        }
    }
}
