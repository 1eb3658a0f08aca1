use candle_core::{DType, Device, Tensor};
use candle_transformers::models::smol::{quantized_smollm3, smollm3};

use super::matrix::{agrees_with_cpu, is_close};
use super::*;
use crate::tiny::{self, Tiny};

fn load(tiny: &Tiny) -> Transformer {
    Transformer::load(Gguf::open(&tiny.gguf()).unwrap()).unwrap()
}

fn text(length: u32, step: u32) -> Vec<u32> {
    (0..length).map(|at| (at * at + at * step) % 280).collect()
}

fn read(model: &Transformer, cache: &mut KvCache, tokens: &[u32]) -> Vec<f32> {
    model.forward(&mut [Input { cache, tokens, wants_logits: true }]).unwrap().remove(0)
}

fn batch(tokens: &[u32]) -> Tensor {
    Tensor::new(tokens, &Device::Cpu).unwrap().unsqueeze(0).unwrap()
}

fn flat(logits: Tensor) -> Vec<f32> {
    logits.flatten_all().unwrap().to_vec1().unwrap()
}

#[test]
fn a_prompt_a_reply_and_more_text_agree_with_candles_own_model() {
    let (tiny, tokens) = (Tiny::new(), text(75, 3));
    let (model, mut cache) = (load(&tiny), KvCache::default());
    let mut oracle = quantized_smollm3::QuantizedModelForCausalLM::from_gguf(tiny.gguf(), &Device::Cpu, true).unwrap();
    for end in [30, 31, 32, 33, 34, 75] {
        let start = cache.tokens().len();
        let found = read(&model, &mut cache, &tokens[start..end]);
        // It reads everything afresh each time, since its own cache loses a reply.
        oracle.clear_kv_cache();
        let expected = flat(oracle.forward(&batch(&tokens[..end]), 0).unwrap());
        assert!(is_close(&found, &expected, 0.04), "after {end}");
    }
}

#[test]
fn the_quantised_file_agrees_with_the_makers_weights() {
    let (tiny, tokens) = (Tiny::new(), text(40, 5));
    let weights = std::fs::read(tiny.folder().join(tiny::SHARD)).unwrap();
    let weights = candle_nn::VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu).unwrap();
    let mut oracle = smollm3::ModelForCausalLM::new(&serde_json::from_value(tiny::config()).unwrap(), weights).unwrap();
    let expected = flat(oracle.forward(&batch(&tokens), 0).unwrap());
    assert!(is_close(&read(&load(&tiny), &mut KvCache::default(), &tokens), &expected, 0.15));
}

#[test]
fn sequences_that_share_a_pass_and_a_prefix_get_what_each_would_alone() {
    let model = load(&Tiny::new());
    let first = text(70, 3);
    let second = [&first[..45], &text(9, 7)].concat();
    let alone = [&first, &second].map(|tokens| read(&model, &mut KvCache::default(), tokens));

    let (mut one, mut unfinished) = (KvCache::default(), KvCache::default());
    read(&model, &mut one, &first[..60]);
    let mut other = one.prefix(one.shared_length(&second));
    let together = model.forward(&mut [
        Input { cache: &mut other, tokens: &second[45..], wants_logits: true },
        Input { cache: &mut unfinished, tokens: &first[..5], wants_logits: false },
        Input { cache: &mut one, tokens: &first[60..], wants_logits: true },
    ]);
    let together = together.unwrap();
    assert!(together.len() == 2 && is_close(&together[0], &alone[1], 0.02) && is_close(&together[1], &alone[0], 0.02));
    assert_eq!(KvCache::distinct_pages([&one, &other].into_iter()), 4);
}

#[test]
fn candles_kernels_pass_the_check_that_a_gpu_must() {
    let tiny = Tiny::new();
    assert!(agrees_with_cpu(&Gguf::open(&tiny.gguf()).unwrap(), &Device::Cpu).unwrap());
    assert!(!is_close(&[f32::NAN], &[1.0], 0.5) && !is_close(&[0.0], &[1.0], 0.5));
}
