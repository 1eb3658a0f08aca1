//! BERT's forward pass over several texts laid end to end. Only attention must keep texts apart, so
//! every other step is one large matrix product, with no padding to compute and no mask to apply.

use std::path::Path;

use anyhow::Result;
use candle_core::{DType, Device, Tensor};
use rayon::prelude::*;

use super::kernels::{AddRow, Gelu, LayerNorm, Softmax};
use super::matmul::add_product;
use super::model_files;
use super::quantized::QuantizedMatrix;
use super::weights::Weights;
use crate::vector::{Vector, unit};

// The files are pinned by checksum, so their shape is known.
const LAYERS: usize = 6;
const HEADS: usize = 12;
const HEAD_WIDTH: usize = 32;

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
    weight: QuantizedMatrix,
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
        let states = self.weights.rows("embeddings.word_embeddings.weight", &texts.concat())?;
        states.flatten_all()?.inplace_op2(&positions, &AddRow)?;
        self.norm.apply(&states)?;
        for layer in &self.layers {
            layer.apply(&states, texts)?;
        }
        split(&states, texts)?.iter().map(|text| Ok(unit(&text.sum(0)?.to_vec1()?))).collect()
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let weights = Weights::open(&folder.join(model_files::WEIGHTS.name))?;
        let positions = weights.tensor("embeddings.position_embeddings.weight")?;
        positions.inplace_op2(&weights.rows("embeddings.token_type_embeddings.weight", &[0])?, &AddRow)?;
        Ok(Self {
            positions,
            norm: Norm::load(&weights, "embeddings")?,
            layers: (0..LAYERS).into_par_iter().map(|number| Layer::load(&weights, number)).collect::<Result<_>>()?,
            weights,
        })
    }
}

impl Layer {
    /// Both halves of a layer add what they find to `states`, in place.
    fn apply(&self, states: &Tensor, texts: &[Vec<u32>]) -> Result<()> {
        let attended = states.zeros_like()?;
        for (qkv, out) in split(&self.qkv.forward(states)?, texts)?.iter().zip(split(&attended, texts)?) {
            attend(qkv, &out)?;
        }
        self.merge.add_to(states, &attended)?;
        self.attention_norm.apply(states)?;

        let wide = self.widen.forward(states)?;
        wide.inplace_op1(&Gelu)?;
        self.narrow.add_to(states, &wide)?;
        self.output_norm.apply(states)
    }

    fn load(weights: &Weights, number: usize) -> Result<Self> {
        let layer = format!("encoder.layer.{number}");
        let tensor = |name: &str, part: &str| weights.tensor(&format!("{layer}.{name}.{part}"));
        let linear = |name: &str| Linear::new(&tensor(name, "weight")?, tensor(name, "bias")?);
        let qkv = |part: &str| -> Result<Tensor> {
            // Attention divides its scores by this. Dividing the queries' weights does so once and for all.
            let query = (tensor("attention.self.query", part)? / (HEAD_WIDTH as f64).sqrt())?;
            Ok(Tensor::cat(&[query, tensor("attention.self.key", part)?, tensor("attention.self.value", part)?], 0)?)
        };
        Ok(Self {
            qkv: Linear::new(&qkv("weight")?, qkv("bias")?)?,
            merge: linear("attention.output.dense")?,
            attention_norm: Norm::load(weights, &format!("{layer}.attention.output"))?,
            widen: linear("intermediate.dense")?,
            narrow: linear("output.dense")?,
            output_norm: Norm::load(weights, &format!("{layer}.output"))?,
        })
    }
}

/// Self-attention within one text, given its queries, keys and values.
fn attend(qkv: &Tensor, out: &Tensor) -> Result<()> {
    let tokens = qkv.dim(0)?;
    let by_head = |rows: &Tensor| rows.reshape((tokens, (), HEAD_WIDTH))?.transpose(0, 1);
    let part = |index: usize| by_head(qkv)?.narrow(0, index * HEADS, HEADS);
    let scores = Tensor::zeros((HEADS, tokens, tokens), DType::F32, &Device::Cpu)?;
    add_product(&scores, &part(0)?, &part(1)?.t()?)?;
    scores.inplace_op1(&Softmax)?;
    Ok(add_product(&by_head(out)?, &scores, &part(2)?)?)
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
        let output = Tensor::zeros((input.dim(0)?, self.bias.dim(0)?), DType::F32, &Device::Cpu)?;
        self.add_to(&output, input)?;
        Ok(output)
    }

    fn add_to(&self, states: &Tensor, input: &Tensor) -> Result<()> {
        states.inplace_op2(&self.bias, &AddRow)?;
        Ok(states.inplace_op2(input, &self.weight)?)
    }

    fn new(weight: &Tensor, bias: Tensor) -> Result<Self> {
        Ok(Self { weight: QuantizedMatrix::new(&weight.flatten_all()?.to_vec1()?, weight.dim(1)?), bias })
    }
}

impl Norm {
    fn apply(&self, states: &Tensor) -> Result<()> {
        Ok(states.inplace_op3(&self.scale, &self.shift, &LayerNorm)?)
    }

    fn load(weights: &Weights, parent: &str) -> Result<Self> {
        let tensor = |name: &str| weights.tensor(&format!("{parent}.LayerNorm.{name}"));
        Ok(Self { scale: tensor("weight")?, shift: tensor("bias")? })
    }
}
