//! SmolLM3's forward pass: tokens go in, and a score for each possible next token comes out.
//!
//! One pass takes the new tokens of several sequences. Reading the weights from memory is most of the cost of a short
//! pass, so sequences that share one each pay a part of it.

mod attention;
mod cache;
mod kernels;
mod matrix;
mod shape;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
mod tiles;

pub use cache::{Input, KvCache, PAGE_TOKENS};

use anyhow::Result;
use candle_core::Device;

use crate::gguf::Gguf;
use attention::Rotation;
use kernels::{add, rms_norm, swiglu};
use matrix::Matrix;
use shape::{GROUP, Shape};

/// Every fourth layer has no positional encoding.
const NO_ROPE_INTERVAL: usize = 4;
const EMBEDDINGS: &str = "token_embd.weight";

pub struct Transformer {
    /// A token's embedding is read from the file when it is needed, so the table takes no memory.
    file: Gguf,
    shape: Shape,
    layers: Vec<Layer>,
    output_norm: Vec<f32>,
    output: Matrix,
}

struct Layer {
    attention_norm: Vec<f32>,
    query: Matrix,
    key: Matrix,
    value: Matrix,
    attention_output: Matrix,
    feed_forward_norm: Vec<f32>,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

impl Transformer {
    pub fn load(file: Gguf) -> Result<Self> {
        let shape = Shape::of(&file)?;
        let device = matrix::fastest_device(&file);
        let layers = (0..shape.layers).map(|at| Layer::load(&file, at, &shape, &device)).collect::<Result<_>>()?;
        let output = if file.has("output.weight") { "output.weight" } else { EMBEDDINGS };
        let output = Matrix::new(file.tensor(output, &[shape.vocabulary, shape.width], &device)?)?;
        let output_norm = file.floats("output_norm.weight", shape.width)?;
        Ok(Self { file, shape, layers, output_norm, output })
    }

    /// The most tokens that the model was trained to read at once.
    pub fn context(&self) -> usize {
        self.shape.context
    }

    /// Returns the logits that follow each input which wants them, in order.
    pub fn forward(&self, inputs: &mut [Input]) -> Result<Vec<Vec<f32>>> {
        let Shape { width, norm_epsilon, .. } = self.shape;
        let mut hidden = Vec::new();
        let mut rotations = Vec::new();
        for input in inputs.iter_mut() {
            for token in input.tokens {
                hidden.extend(self.file.row(EMBEDDINGS, *token as usize)?);
                rotations.push(Rotation::at(input.cache.tokens().len(), &self.shape));
                input.cache.push(*token, &self.shape);
            }
        }

        for (at, layer) in self.layers.iter().enumerate() {
            let normed = rms_norm(&hidden, &layer.attention_norm, norm_epsilon);
            let (mut queries, mut keys) = (layer.query.multiply(&normed)?, layer.key.multiply(&normed)?);
            if (at + 1) % NO_ROPE_INTERVAL != 0 {
                attention::rotate(&mut queries, &rotations);
                attention::rotate(&mut keys, &rotations);
            }
            attention::store(inputs, at, &keys, &layer.value.multiply(&normed)?, &self.shape);
            let attended = attention::attend(inputs, at, &queries, &self.shape);
            add(&mut hidden, &layer.attention_output.multiply(&attended)?);

            let normed = rms_norm(&hidden, &layer.feed_forward_norm, norm_epsilon);
            let mut gated = layer.gate.multiply(&normed)?;
            swiglu(&mut gated, &layer.up.multiply(&normed)?);
            add(&mut hidden, &layer.down.multiply(&gated)?);
        }

        let (mut last_rows, mut end) = (Vec::new(), 0);
        for input in inputs {
            end += input.tokens.len() * width;
            if input.wants_logits {
                last_rows.extend_from_slice(&hidden[end - width..end]);
            }
        }
        if last_rows.is_empty() {
            return Ok(Vec::new());
        }
        let logits = self.output.multiply(&rms_norm(&last_rows, &self.output_norm, norm_epsilon))?;
        Ok(logits.chunks(self.shape.vocabulary).map(<[f32]>::to_vec).collect())
    }
}

impl Layer {
    fn load(file: &Gguf, at: usize, shape: &Shape, device: &Device) -> Result<Self> {
        let Shape { width, feed_forward, .. } = *shape;
        let name = |part: &str| format!("blk.{at}.{part}.weight");
        let matrix = |part, outputs, inputs| Matrix::new(file.tensor(&name(part), &[outputs, inputs], device)?);
        Ok(Self {
            attention_norm: file.floats(&name("attn_norm"), width)?,
            query: matrix("attn_q", width, width)?,
            key: matrix("attn_k", width / GROUP, width)?,
            value: matrix("attn_v", width / GROUP, width)?,
            attention_output: matrix("attn_output", width, width)?,
            feed_forward_norm: file.floats(&name("ffn_norm"), width)?,
            gate: matrix("ffn_gate", feed_forward, width)?,
            up: matrix("ffn_up", feed_forward, width)?,
            down: matrix("ffn_down", width, feed_forward)?,
        })
    }
}
