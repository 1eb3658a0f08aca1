//! BERT's forward pass over several texts laid end to end. Only attention must keep texts apart, so
//! every other step is one large matrix product, with no padding to compute and no mask to apply.

use std::path::Path;

use anyhow::Result;
use candle_core::{Device, Tensor};
use rayon::prelude::*;

use super::files;
use super::kernels::{AddBias, AddBiasThenGelu, Softmax};
use super::weights::Weights;
use crate::memory::vector::{Vector, unit};

// The files are pinned by checksum, so their shape is known.
const LAYERS: usize = 6;
const HEADS: usize = 12;
const HEAD_WIDTH: usize = 32;
const NORM_EPSILON: f32 = 1e-12;

pub struct Encoder {
    weights: Weights,
    /// A row for each position, with the one token type that we use already added.
    positions: Tensor,
    norm: Norm,
    layers: Vec<Layer>,
}

struct Layer {
    /// Queries, keys and values side by side, so that one product gives all three.
    qkv: Linear,
    merge: Linear,
    attention_norm: Norm,
    widen: Linear,
    narrow: Linear,
    output_norm: Norm,
}

struct Linear {
    /// Inputs by outputs.
    weight: Tensor,
    bias: Tensor,
}

struct Norm {
    scale: Tensor,
    shift: Tensor,
}

impl Encoder {
    /// One vector for each list of tokens: the mean of its last layer.
    pub fn encode(&self, texts: &[Vec<u32>]) -> Result<Vec<Vector>> {
        let positions: Vec<u32> = texts.iter().flat_map(|text| 0..text.len() as u32).collect();
        let positions = self.positions.embedding(&Tensor::new(positions, &Device::Cpu)?)?;
        let words = self.weights.rows("embeddings.word_embeddings.weight", &texts.concat())?;
        let mut states = self.norm.of_sum(&words, &positions)?;
        for layer in &self.layers {
            states = layer.forward(&states, texts)?;
        }
        split(&states, texts)?.iter().map(|text| Ok(unit(&text.sum(0)?.to_vec1()?))).collect()
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let weights = Weights::open(&folder.join(files::WEIGHTS.name))?;
        let token_type = weights.rows("embeddings.token_type_embeddings.weight", &[0])?;
        Ok(Self {
            positions: weights.tensor("embeddings.position_embeddings.weight")?.broadcast_add(&token_type)?,
            norm: Norm::load(&weights, "embeddings")?,
            layers: (0..LAYERS).into_par_iter().map(|number| Layer::load(&weights, number)).collect::<Result<_>>()?,
            weights,
        })
    }
}

impl Layer {
    fn forward(&self, input: &Tensor, texts: &[Vec<u32>]) -> Result<Tensor> {
        let attended = split(&self.qkv.forward(input)?, texts)?.iter().map(attend).collect::<Result<Vec<_>>>()?;
        let states = self.attention_norm.of_sum(&self.merge.forward(&Tensor::cat(&attended, 0)?)?, input)?;
        let wide = states.matmul(&self.widen.weight)?;
        wide.inplace_op2(&self.widen.bias, &AddBiasThenGelu)?;
        self.output_norm.of_sum(&self.narrow.forward(&wide)?, &states)
    }

    fn load(weights: &Weights, number: usize) -> Result<Self> {
        let layer = format!("encoder.layer.{number}");
        let linear = |name: &str| Linear::load(weights, &format!("{layer}.{name}"));
        let (query, key, value) =
            (linear("attention.self.query")?, linear("attention.self.key")?, linear("attention.self.value")?);
        // Attention divides its scores by this. Dividing the queries' weights does so once and for all.
        let root = (HEAD_WIDTH as f64).sqrt();
        Ok(Self {
            qkv: Linear {
                weight: Tensor::cat(&[(query.weight / root)?, key.weight, value.weight], 1)?,
                bias: Tensor::cat(&[(query.bias / root)?, key.bias, value.bias], 0)?,
            },
            merge: linear("attention.output.dense")?,
            attention_norm: Norm::load(weights, &format!("{layer}.attention.output"))?,
            widen: linear("intermediate.dense")?,
            narrow: linear("output.dense")?,
            output_norm: Norm::load(weights, &format!("{layer}.output"))?,
        })
    }
}

/// Self-attention within one text, given its queries, keys and values.
fn attend(qkv: &Tensor) -> Result<Tensor> {
    let tokens = qkv.dim(0)?;
    let heads = qkv.reshape((tokens, 3 * HEADS, HEAD_WIDTH))?.transpose(0, 1)?.contiguous()?;
    let part = |index: usize| heads.narrow(0, index * HEADS, HEADS);
    let scores = part(0)?.matmul(&part(1)?.t()?)?;
    scores.inplace_op1(&Softmax)?;
    Ok(scores.matmul(&part(2)?)?.transpose(0, 1)?.reshape((tokens, HEADS * HEAD_WIDTH))?)
}

/// Each text's own rows of a pack. Nothing is copied.
fn split(pack: &Tensor, texts: &[Vec<u32>]) -> Result<Vec<Tensor>> {
    let mut end = 0;
    let rows = |text: &Vec<u32>| {
        end += text.len();
        Ok(pack.narrow(0, end - text.len(), text.len())?)
    };
    texts.iter().map(rows).collect()
}

impl Linear {
    fn forward(&self, input: &Tensor) -> Result<Tensor> {
        let output = input.matmul(&self.weight)?;
        output.inplace_op2(&self.bias, &AddBias)?;
        Ok(output)
    }

    fn load(weights: &Weights, name: &str) -> Result<Self> {
        let weight = weights.tensor(&format!("{name}.weight"))?.t()?.contiguous()?;
        Ok(Self { weight, bias: weights.tensor(&format!("{name}.bias"))? })
    }
}

impl Norm {
    fn of_sum(&self, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        Ok(candle_nn::ops::layer_norm(&(a + b)?, &self.scale, &self.shift, NORM_EPSILON)?)
    }

    fn load(weights: &Weights, parent: &str) -> Result<Self> {
        let tensor = |name: &str| weights.tensor(&format!("{parent}.LayerNorm.{name}"));
        Ok(Self { scale: tensor("weight")?, shift: tensor("bias")? })
    }
}
