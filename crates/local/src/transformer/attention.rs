//! Grouped-query attention with rotary positions. A token attends to its own sequence's cache, up to itself, so a
//! pass over several sequences needs no padding and no mask.

use rayon::prelude::*;

use super::cache::{Input, KvCache, PAGE_TOKENS, Strip, widen};
use super::kernels::{softmax, with_simd};
use super::shape::{GROUP, STRIP, Shape};

/// The sine and cosine by which each pair of a head's dimensions is turned at one position.
pub struct Rotation(Vec<(f32, f32)>);

impl Rotation {
    pub fn at(position: usize, shape: &Shape) -> Self {
        let pairs = shape.head_width / 2;
        let angle = |pair| position as f64 * f64::from(shape.rope_base).powf(-(pair as f64) / pairs as f64);
        Self((0..pairs).map(|pair| angle(pair).sin_cos()).map(|(sin, cos)| (sin as f32, cos as f32)).collect())
    }
}

/// Turns every head of each row by that row's rotation. In a GGUF, the two dimensions of a pair are neighbours.
pub fn rotate(rows: &mut [f32], rotations: &[Rotation]) {
    for (row, Rotation(turns)) in rows.chunks_mut(rows.len() / rotations.len()).zip(rotations) {
        for head in row.as_chunks_mut::<2>().0.chunks_mut(turns.len()) {
            for ([x, y], (sin, cos)) in head.iter_mut().zip(turns) {
                (*x, *y) = (*x * cos - *y * sin, *x * sin + *y * cos);
            }
        }
    }
}

/// Puts one layer's keys and values for the new tokens in their caches.
pub fn store(inputs: &mut [Input], layer: usize, keys: &[f32], values: &[f32], shape: &Shape) {
    let mut heads = keys.chunks(shape.head_width).zip(values.chunks(shape.head_width));
    for input in inputs {
        for position in new_positions(input) {
            for (head, (key, value)) in heads.by_ref().take(shape.kv_heads).enumerate() {
                input.cache.write(position, layer * shape.kv_heads + head, key, value);
            }
        }
    }
}

/// For each query, the mean of the values so far, weighted by how well their keys match it.
pub fn attend(inputs: &[Input], layer: usize, queries: &[f32], shape: &Shape) -> Vec<f32> {
    let rows: Vec<_> =
        inputs.iter().flat_map(|input| new_positions(input).map(move |position| (&*input.cache, position))).collect();
    let mut attended = vec![0.0; queries.len()];
    let group_width = GROUP * shape.head_width;
    let mut groups: Vec<_> = attended.chunks_mut(group_width).zip(queries.chunks(group_width)).enumerate().collect();
    // Taken head by head, the keys and values stay in the processor's cache from one token to the next.
    groups.sort_by_key(|(at, _)| at % shape.kv_heads);
    groups.into_par_iter().for_each(|(at, (out, queries))| {
        let (cache, position) = rows[at / shape.kv_heads];
        let head = layer * shape.kv_heads + at % shape.kv_heads;
        with_simd(
            #[inline(always)]
            || attend_group(out, queries, cache, head, position + 1),
        );
    });
    attended
}

fn new_positions(input: &Input) -> std::ops::Range<usize> {
    let end = input.cache.tokens().len();
    end - input.tokens.len()..end
}

#[inline(always)]
fn attend_group(out: &mut [f32], queries: &[f32], cache: &KvCache, head: usize, length: usize) {
    let (width, pages) = (queries.len() / GROUP, length.div_ceil(PAGE_TOKENS));
    let padded = pages * PAGE_TOKENS;
    let mut weights = vec![0.0; GROUP * padded];
    for (page, (keys, _)) in cache.head(head, width).take(pages).enumerate() {
        let scores = add_product([[0.0; STRIP]; GROUP], queries, width, keys);
        for (query, scores) in scores.iter().enumerate() {
            weights[query * padded + page * PAGE_TOKENS..][..PAGE_TOKENS].copy_from_slice(scores);
        }
    }
    for row in weights.chunks_mut(padded) {
        row[length..].fill(f32::MIN);
        softmax(row, (width as f32).sqrt().recip());
    }
    for part in 0..width / STRIP {
        let mut sums = [[0.0; STRIP]; GROUP];
        for (page, (_, values)) in cache.head(head, width).take(pages).enumerate() {
            let (first, values) = (page * PAGE_TOKENS, &values[part * PAGE_TOKENS..]);
            sums = add_product(sums, &weights[first..], padded, &values[..PAGE_TOKENS.min(length - first)]);
        }
        for (query, sums) in sums.iter().enumerate() {
            out[query * width + part * STRIP..][..STRIP].copy_from_slice(sums);
        }
    }
}

/// `sums + rows × strips`, where the rows start `stride` apart.
#[inline(always)]
fn add_product(
    mut sums: [[f32; STRIP]; GROUP],
    rows: &[f32],
    stride: usize,
    strips: &[Strip],
) -> [[f32; STRIP]; GROUP] {
    let row = |at: usize| &rows[at * stride..][..strips.len()];
    let rows = [row(0), row(1), row(2), row(3)];
    for (at, strip) in strips.iter().enumerate() {
        for (sums, row) in sums.iter_mut().zip(rows) {
            for (sum, number) in sums.iter_mut().zip(strip) {
                *sum = widen(*number).mul_add(row[at], *sum);
            }
        }
    }
    sums
}
