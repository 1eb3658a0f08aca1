//! A tiny model of SmolLM3's architecture with seeded weights, in its maker's files and as a GGUF. It writes nonsense.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use candle_core::{DType, Device, Tensor};
use serde_json::{Map, Value, json};
use tempfile::TempDir;

use crate::engine::vocabulary::byte_letters;
use crate::weights::quantize::quantize;

pub const SHARD: &str = "model.safetensors";
const WIDTH: usize = 256;
const VOCABULARY: usize = 288;
const CONTROLS: [&str; 8] = [
    "<|im_start|>",
    "<|im_end|>",
    "<think>",
    "</think>",
    "<tool_call>",
    "</tool_call>",
    "<tool_response>",
    "</tool_response>",
];

/// A xorshift generator.
pub struct Seeded(pub u64);

impl Seeded {
    /// Between -1 and 1.
    pub fn number(&mut self) -> f32 {
        for shift in [13, -7, 17_i32] {
            self.0 ^= if shift > 0 { self.0 << shift } else { self.0 >> -shift };
        }
        (self.0 % 20_001) as f32 / 10_000.0 - 1.0
    }

    pub fn tensor(&mut self, dims: &[usize], size: f32) -> Tensor {
        let numbers = (0..dims.iter().product()).map(|_| self.number() * size);
        Tensor::from_vec(numbers.collect(), dims, &Device::Cpu).unwrap()
    }
}

pub struct Tiny(TempDir);

impl Tiny {
    pub fn new() -> Self {
        let tiny = Self(TempDir::new().unwrap());
        std::fs::write(tiny.folder().join("config.json"), config().to_string()).unwrap();
        std::fs::write(tiny.folder().join("tokenizer.json"), tokenizer().to_string()).unwrap();
        candle_core::safetensors::save(&weights(), tiny.folder().join(SHARD)).unwrap();
        quantize(tiny.folder(), &[tiny.folder().join(SHARD)], &tiny.gguf(), &|_, _| ()).unwrap();
        tiny
    }

    pub fn folder(&self) -> &Path {
        self.0.path()
    }

    pub fn gguf(&self) -> PathBuf {
        self.folder().join("tiny.gguf")
    }
}

pub fn config() -> Value {
    json!({
        "vocab_size": VOCABULARY, "hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_hidden_layers": 4,
        "num_attention_heads": 8, "num_key_value_heads": 2, "max_position_embeddings": 2048, "rope_theta": 10000.0,
        "rms_norm_eps": 1e-6, "tie_word_embeddings": true, "hidden_act": "silu", "no_rope_layer_interval": 4,
        "eos_token_id": VOCABULARY - CONTROLS.len() + 1,
    })
}

/// Every byte, a few pairs of them, and the control tokens.
fn tokenizer() -> Value {
    let pairs = "th he in er an re on at en nd ti es or te of ed is it al ar \": {\" \"} }}".split(' ');
    let merges: Vec<_> = pairs.clone().map(|pair| pair.split_at(1)).collect();
    let tokens = byte_letters().map(String::from).chain(pairs.map(String::from));
    let vocab: Map<_, _> = tokens.zip(0..).map(|(token, id)| (token, json!(id))).collect();
    let added: Vec<_> =
        CONTROLS.iter().zip(vocab.len()..).map(|(token, id)| json!({"id": id, "content": token})).collect();
    json!({"model": {"vocab": vocab, "merges": merges}, "added_tokens": added})
}

fn weights() -> HashMap<String, Tensor> {
    let mut random = Seeded(7);
    let mut weights = HashMap::new();
    let mut add = |name: &str, dims: &[usize], size| {
        let tensor = (random.tensor(dims, size) + if dims.len() == 1 { 1.0 } else { 0.0 }).unwrap();
        weights.insert(format!("model.{name}.weight"), tensor.to_dtype(DType::BF16).unwrap());
    };
    add("embed_tokens", &[VOCABULARY, WIDTH], 0.3);
    add("norm", &[WIDTH], 0.3);
    for layer in 0..4 {
        let mut add = |part, dims: &[usize], size| add(&format!("layers.{layer}.{part}"), dims, size);
        add("input_layernorm", &[WIDTH], 0.3);
        add("self_attn.q_proj", &[WIDTH, WIDTH], 0.12);
        add("self_attn.k_proj", &[WIDTH / 4, WIDTH], 0.12);
        add("self_attn.v_proj", &[WIDTH / 4, WIDTH], 0.1);
        add("self_attn.o_proj", &[WIDTH, WIDTH], 0.1);
        add("post_attention_layernorm", &[WIDTH], 0.3);
        add("mlp.gate_proj", &[2 * WIDTH, WIDTH], 0.1);
        add("mlp.up_proj", &[2 * WIDTH, WIDTH], 0.1);
        add("mlp.down_proj", &[WIDTH, 2 * WIDTH], 0.02);
    }
    weights
}
