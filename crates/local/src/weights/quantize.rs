//! Makes a Q4_K_M GGUF of the weights as their maker publishes them: safetensors, `config.json` and `tokenizer.json`.
//!
//! It reads, quantises and writes a few rows at a time, so it needs little memory however large the model is.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::{DType, Device, Tensor};
use rayon::prelude::*;
use safetensors::tensor::Metadata;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::gguf_header::{self, ALIGNMENT, Setting};
use crate::gguf::ARCHITECTURE;

const ROWS_AT_ONCE: usize = 512;

/// The maker's name for each part of the model, and GGUF's.
const NAMES: [(&str, &str); 11] = [
    ("embed_tokens", "token_embd"),
    ("norm", "output_norm"),
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

#[derive(Deserialize)]
struct ModelConfig {
    vocab_size: u32,
    hidden_size: u32,
    intermediate_size: u32,
    num_hidden_layers: u32,
    num_attention_heads: u32,
    num_key_value_heads: u32,
    max_position_embeddings: u32,
    eos_token_id: u32,
    rope_theta: f32,
    rms_norm_eps: f32,
}

#[derive(Deserialize)]
struct TokenizerFile {
    model: Bpe,
    added_tokens: Vec<AddedToken>,
}

#[derive(Deserialize)]
struct Bpe {
    vocab: Map<String, Value>,
    merges: Vec<[String; 2]>,
}

#[derive(Deserialize)]
struct AddedToken {
    id: u64,
    content: String,
}

/// A tensor of the maker's, and what it becomes.
struct Source<'a> {
    shard: &'a Path,
    start: u64,
    dims: Vec<usize>,
    name: String,
    format: GgmlDType,
}

/// `progress` hears how many of the weights are done, and how many there are.
pub fn quantize(folder: &Path, shards: &[PathBuf], to: &Path, progress: &dyn Fn(u64, u64)) -> Result<()> {
    let config: ModelConfig = read_json(&folder.join("config.json"))?;
    let mut sources = Vec::new();
    for shard in shards {
        sources.extend(sources_in(shard, &config).with_context(|| format!("can't read {}", shard.display()))?);
    }
    let mut out = BufWriter::new(File::create(to)?);
    let tensors: Vec<_> = sources.iter().map(|source| (&*source.name, &*source.dims, source.format)).collect();
    out.write_all(&gguf_header::encode(&settings(&config, read_json(&folder.join("tokenizer.json"))?), &tensors)?)?;

    let (mut done, total) = (0, sources.iter().map(|source| source.dims.iter().product::<usize>() as u64).sum());
    for source in &sources {
        let mut shard = File::open(source.shard)?;
        shard.seek(SeekFrom::Start(source.start))?;
        let width = source.dims[source.dims.len() - 1];
        let rows = source.dims.iter().product::<usize>() / width;
        for first in (0..rows).step_by(ROWS_AT_ONCE) {
            let mut raw = vec![0; ROWS_AT_ONCE.min(rows - first) * width * DType::BF16.size_in_bytes()];
            shard.read_exact(&mut raw)?;
            out.write_all(&quantize_rows(&raw, width, source, &config)?)?;
            done += (raw.len() / DType::BF16.size_in_bytes()) as u64;
            progress(done, total);
        }
        let written = out.stream_position()? as usize;
        out.write_all(&vec![0; written.next_multiple_of(ALIGNMENT) - written])?;
    }
    Ok(out.into_inner()?.sync_all()?)
}

fn quantize_rows(raw: &[u8], width: usize, source: &Source, config: &ModelConfig) -> Result<Vec<u8>> {
    let mut rows: Vec<_> = raw.chunks(width * DType::BF16.size_in_bytes()).collect();
    // The maker pairs each of a head's first dimensions with one of its second half. GGUF makes them neighbours.
    if source.name.contains("attn_q.") || source.name.contains("attn_k.") {
        let head = (config.hidden_size / config.num_attention_heads) as usize;
        rows = (0..rows.len()).map(|at| rows[at / head * head + at % head / 2 + at % 2 * head / 2]).collect();
    }
    let quantize = |row: &&[u8]| {
        let row = Tensor::from_raw_buffer(row, DType::BF16, &[width], &Device::Cpu)?;
        Ok(QTensor::quantize(&row, source.format)?.data()?.into_owned())
    };
    Ok(rows.par_iter().map(quantize).collect::<Result<Vec<_>>>()?.concat())
}

fn sources_in<'a>(shard: &'a Path, config: &ModelConfig) -> Result<Vec<Source<'a>>> {
    let (mut file, mut length) = (File::open(shard)?, [0; 8]);
    file.read_exact(&mut length)?;
    let length = u64::from_le_bytes(length);
    let header: Metadata = serde_json::from_reader(BufReader::new(file.take(length)))?;
    let mut sources = Vec::new();
    for (name, info) in header.tensors() {
        ensure!(info.dtype == safetensors::Dtype::BF16, "{name} is not in bfloat16");
        let path = name.trim_start_matches("model.").trim_end_matches(".weight");
        let (layer, part) = match path.strip_prefix("layers.").and_then(|rest| rest.split_once('.')) {
            Some((layer, part)) => (Some(layer.parse()?), part),
            None => (None, path),
        };
        let Some((_, part)) = NAMES.iter().find(|(makers, _)| *makers == part) else { bail!("{name} is unknown") };
        sources.push(Source {
            shard,
            start: 8 + length + info.data_offsets.0 as u64,
            dims: info.shape.clone(),
            name: layer.map_or(format!("{part}.weight"), |layer| format!("blk.{layer}.{part}.weight")),
            format: format_of(part, layer.unwrap_or(0), config.num_hidden_layers),
        });
    }
    sources.sort_by_key(|source| source.start);
    Ok(sources)
}

/// The Q4_K_M mix: four bits, and six where errors cost most. That is in the embeddings, and in the values and
/// feed-forward outputs of the first and last eighth of the layers and of every third between.
fn format_of(part: &str, layer: u32, layers: u32) -> GgmlDType {
    let is_sensitive = layer < layers / 8 || layer >= 7 * layers / 8 || (layer - layers / 8) % 3 == 2;
    match part {
        _ if part.ends_with("norm") => GgmlDType::F32,
        "token_embd" => GgmlDType::Q6K,
        "attn_v" | "ffn_down" if is_sensitive => GgmlDType::Q6K,
        _ => GgmlDType::Q4K,
    }
}

fn settings(config: &ModelConfig, tokenizer: TokenizerFile) -> Vec<(&'static str, Setting)> {
    const NORMAL: i32 = 1;
    const CONTROL: i32 = 3;
    let normal = tokenizer.model.vocab.into_iter().map(|(token, id)| (id.as_u64(), token, NORMAL));
    let added = tokenizer.added_tokens.into_iter().map(|token| (Some(token.id), token.content, CONTROL));
    let mut tokens: Vec<_> = normal.chain(added).collect();
    tokens.sort();
    let (tokens, kinds) = tokens.into_iter().map(|(_, token, kind)| (token, kind)).unzip();
    vec![
        ("general.architecture", Setting::Text(ARCHITECTURE)),
        ("smollm3.vocab_size", Setting::Count(config.vocab_size)),
        ("smollm3.context_length", Setting::Count(config.max_position_embeddings)),
        ("smollm3.embedding_length", Setting::Count(config.hidden_size)),
        ("smollm3.feed_forward_length", Setting::Count(config.intermediate_size)),
        ("smollm3.block_count", Setting::Count(config.num_hidden_layers)),
        ("smollm3.attention.head_count", Setting::Count(config.num_attention_heads)),
        ("smollm3.attention.head_count_kv", Setting::Count(config.num_key_value_heads)),
        ("smollm3.attention.layer_norm_rms_epsilon", Setting::Float(config.rms_norm_eps)),
        ("smollm3.rope.freq_base", Setting::Float(config.rope_theta)),
        ("smollm3.rope.dimension_count", Setting::Count(config.hidden_size / config.num_attention_heads)),
        ("tokenizer.ggml.model", Setting::Text("gpt2")),
        ("tokenizer.ggml.pre", Setting::Text("llama-bpe")),
        ("tokenizer.ggml.eos_token_id", Setting::Count(config.eos_token_id)),
        ("tokenizer.ggml.tokens", Setting::Texts(tokens)),
        ("tokenizer.ggml.token_type", Setting::Integers(kinds)),
        ("tokenizer.ggml.merges", Setting::Texts(tokenizer.model.merges.iter().map(|pair| pair.join(" ")).collect())),
    ]
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Result<T> {
    let read = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
    read().with_context(|| format!("can't read {}", path.display()))
}
