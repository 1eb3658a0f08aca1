//! A model's dimensions, as its file gives them.

use anyhow::{Result, ensure};

use crate::gguf::Gguf;

/// The query heads that share one head of keys and values.
pub const GROUP: usize = 4;
/// The numbers that attention multiplies at once.
pub const STRIP: usize = 32;

/// The sizes and constants of a model.
#[derive(Clone, Copy)]
pub struct Shape {
    pub layers: usize,
    pub width: usize,
    pub kv_heads: usize,
    pub head_width: usize,
    pub feed_forward: usize,
    pub vocabulary: usize,
    pub context: usize,
    pub rope_base: f32,
    pub norm_epsilon: f32,
}

impl Shape {
    pub fn of(file: &Gguf) -> Result<Self> {
        let size = |name: &str| anyhow::Ok(file.value(&format!("smollm3.{name}"))?.to_u64()? as usize);
        let constant = |name: &str| anyhow::Ok(file.value(&format!("smollm3.{name}"))?.to_f32()?);
        let (width, heads) = (size("embedding_length")?, size("attention.head_count")?);
        let kv_heads = size("attention.head_count_kv")?;
        ensure!(
            heads > 0 && heads == GROUP * kv_heads && width % (heads * STRIP) == 0,
            "its attention heads are not arranged as SmolLM3's are"
        );
        Ok(Self {
            layers: size("block_count")?,
            width,
            kv_heads,
            head_width: width / heads,
            feed_forward: size("feed_forward_length")?,
            vocabulary: file.value("tokenizer.ggml.tokens")?.to_vec()?.len(),
            context: size("context_length")?,
            rope_base: constant("rope.freq_base")?,
            norm_epsilon: constant("attention.layer_norm_rms_epsilon")?,
        })
    }
}
