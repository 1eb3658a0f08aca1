//! The product of a layer's input and its weights, which is most of the model's work, in 16-bit integers. A
//! processor multiplies twice as many of these at once as floats, and the weights take half the memory.
//!
//! Each row is scaled to a length of [`LENGTH`] before it is rounded. No number in it can then overflow 16 bits, and
//! no dot product of two rows, which is at most the product of their lengths, can overflow 32.

use candle_core::{CpuStorage, InplaceOp2, Layout, Result, bail};
use rayon::prelude::*;

use crate::vector::cosine as dot;

const LENGTH: f32 = 32_000.0;
/// The rows, and the SIMD registers of outputs, that are worked on together. Their 12 sums stay in registers.
const TILE_ROWS: usize = 6;
const TILE_REGISTERS: usize = 2;
/// Up to so many rows stay in the processor's cache while all the weights pass by.
const BLOCK_ROWS: usize = 16 * TILE_ROWS;

/// Two neighbours in a row: the instructions multiply both, and add the products.
type Pair = [i16; 2];

/// A matrix of weights, with a row for each output.
pub struct QuantizedMatrix {
    instructions: Instructions,
    inputs: usize,
    /// In the order of reading: by tile of outputs, by pair of inputs, by output.
    pairs: Vec<Pair>,
    /// What each output's row was divided by.
    scales: Vec<f32>,
}

/// Each gives exactly the same sums.
#[derive(Clone, Copy, Debug)]
enum Instructions {
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    Portable,
}

impl Instructions {
    /// Those that this processor has, the fastest first.
    fn available() -> impl Iterator<Item = Self> {
        let all = [
            #[cfg(target_arch = "x86_64")]
            is_x86_feature_detected!("avx512vnni").then_some(Self::Avx512),
            #[cfg(target_arch = "x86_64")]
            is_x86_feature_detected!("avx2").then_some(Self::Avx2),
            Some(Self::Portable),
        ];
        all.into_iter().flatten()
    }

    fn pairs_in_a_register(self) -> usize {
        match self {
            #[cfg(target_arch = "x86_64")]
            Self::Avx512 => 16,
            #[cfg(target_arch = "x86_64")]
            Self::Avx2 => 8,
            Self::Portable => 4,
        }
    }
}

impl QuantizedMatrix {
    /// `inputs` must be even, and the number of rows a multiple of 32.
    pub fn new(weights: &[f32], inputs: usize) -> Self {
        Self::with(Instructions::available().next().unwrap_or(Instructions::Portable), weights, inputs)
    }

    fn with(instructions: Instructions, weights: &[f32], inputs: usize) -> Self {
        let tile_outputs = TILE_REGISTERS * instructions.pairs_in_a_register();
        let mut pairs = Vec::with_capacity(weights.len() / 2);
        let mut scales = Vec::new();
        for tile in weights.chunks(tile_outputs * inputs) {
            let rows = Rows::quantize(tile, inputs);
            for pair in 0..inputs / 2 {
                pairs.extend((0..tile_outputs).map(|output| rows.pairs[output * inputs / 2 + pair]));
            }
            scales.extend(rows.scales);
        }
        Self { instructions, inputs, pairs, scales }
    }

    /// Adds to each row of `out` the dot products of that row of `input` with every row of weights.
    fn add_product(&self, out: &mut [f32], input: &[f32]) {
        let rows = input.len() / self.inputs;
        let block = rows.div_ceil(rows.div_ceil(BLOCK_ROWS)).next_multiple_of(TILE_ROWS);
        let blocks = out.par_chunks_mut(block * self.scales.len()).zip(input.par_chunks(block * self.inputs));
        // SAFETY: `Instructions::available` found the instructions that each of these functions is compiled for.
        #[allow(unsafe_code)]
        blocks.for_each(|(out, input)| match self.instructions {
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx512 => unsafe { self.with_avx512(out, input) },
            #[cfg(target_arch = "x86_64")]
            Instructions::Avx2 => unsafe { self.with_avx2(out, input) },
            Instructions::Portable => self.with_plain_arithmetic(out, input),
        });
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx512vnni")]
    fn with_avx512(&self, out: &mut [f32], input: &[f32]) {
        use pulp::cast;
        use std::arch::x86_64::{_mm512_dpwssd_epi32, _mm512_set1_epi32, _mm512_setzero_si512};
        let step = |sums, pair, weights| _mm512_dpwssd_epi32(sums, _mm512_set1_epi32(cast(pair)), cast(weights));
        self.add_block::<16, _>(out, input, _mm512_setzero_si512(), step, cast);
    }

    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "avx2")]
    fn with_avx2(&self, out: &mut [f32], input: &[f32]) {
        use pulp::cast;
        use std::arch::x86_64::{_mm256_add_epi32, _mm256_madd_epi16, _mm256_set1_epi32, _mm256_setzero_si256};
        let products = |pair, weights| _mm256_madd_epi16(_mm256_set1_epi32(cast(pair)), cast(weights));
        let step = |sums, pair, weights| _mm256_add_epi32(sums, products(pair, weights));
        self.add_block::<8, _>(out, input, _mm256_setzero_si256(), step, cast);
    }

    /// The two halves of a pair have a sum each, which suits ARM's instructions.
    fn with_plain_arithmetic(&self, out: &mut [f32], input: &[f32]) {
        let step = |sums: [i32; 8], pair: Pair, weights: [Pair; 4]| {
            std::array::from_fn(|at| sums[at] + i32::from(pair[at % 2]) * i32::from(weights[at / 2][at % 2]))
        };
        self.add_block(out, input, [0; 8], step, |sums| std::array::from_fn(|at| sums[2 * at] + sums[2 * at + 1]));
    }

    /// `step` multiplies one pair of inputs by a register of `N` outputs' weights, and adds to their sums.
    #[inline(always)]
    fn add_block<const N: usize, Sums: Copy>(
        &self,
        out: &mut [f32],
        input: &[f32],
        zero: Sums,
        step: impl Fn(Sums, Pair, [Pair; N]) -> Sums,
        totals: impl Fn(Sums) -> [i32; N],
    ) {
        let (width, outputs) = (self.inputs / 2, self.scales.len());
        let mut rows = Rows::quantize(input, self.inputs);
        rows.pairs.resize(rows.pairs.len().next_multiple_of(TILE_ROWS * width), [0; 2]);
        let registers = self.pairs.as_chunks::<N>().0.as_chunks::<TILE_REGISTERS>().0;
        for (across, weights) in registers.chunks_exact(width).enumerate() {
            for (down, tile) in rows.pairs.chunks_exact(TILE_ROWS * width).enumerate() {
                let tile: [&[Pair]; TILE_ROWS] = std::array::from_fn(|row| &tile[row * width..][..width]);
                let mut sums = [[zero; TILE_REGISTERS]; TILE_ROWS];
                for pair in 0..width {
                    for row in 0..TILE_ROWS {
                        for register in 0..TILE_REGISTERS {
                            sums[row][register] = step(sums[row][register], tile[row][pair], weights[pair][register]);
                        }
                    }
                }
                let first = across * TILE_REGISTERS * N;
                let scales = &self.scales[first..][..TILE_REGISTERS * N];
                for (sums, row) in sums.map(|sums| sums.map(&totals)).iter().zip(down * TILE_ROWS..rows.scales.len()) {
                    let out = &mut out[row * outputs + first..][..TILE_REGISTERS * N];
                    for ((out, sum), scale) in out.iter_mut().zip(sums.as_flattened()).zip(scales) {
                        *out += *sum as f32 * scale * rows.scales[row];
                    }
                }
            }
        }
    }
}

impl InplaceOp2 for QuantizedMatrix {
    fn name(&self) -> &'static str {
        "add-quantized-product"
    }

    fn cpu_fwd(&self, out: &mut CpuStorage, out_layout: &Layout, input: &CpuStorage, layout: &Layout) -> Result<()> {
        let (CpuStorage::F32(out), Some((out_from, out_to)), Some((from, to))) =
            (out, out_layout.contiguous_offsets(), layout.contiguous_offsets())
        else {
            bail!("a product needs contiguous f32 matrices")
        };
        self.add_product(&mut out[out_from..out_to], &input.as_slice()?[from..to]);
        Ok(())
    }
}

/// Rows of whole numbers, and what each row was divided by.
struct Rows {
    pairs: Vec<Pair>,
    scales: Vec<f32>,
}

impl Rows {
    #[inline(always)]
    fn quantize(values: &[f32], width: usize) -> Self {
        // Adding 1.5 * 2^23 rounds to a whole number, and leaves it in the float's lowest bits.
        const ROUNDER: f32 = 12_582_912.0;
        let mut rows = Self { pairs: vec![[0; 2]; values.len() / 2], scales: Vec::new() };
        for (row, into) in values.chunks(width).zip(rows.pairs.as_flattened_mut().chunks_mut(width)) {
            let scale = (dot(row, row).sqrt() / LENGTH).max(f32::MIN_POSITIVE);
            for (into, value) in into.iter_mut().zip(row) {
                *into = (value * scale.recip() + ROUNDER).to_bits() as i16;
            }
            rows.scales.push(scale);
        }
        rows
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INPUTS: usize = 1_536;
    const OUTPUTS: usize = 64;

    fn wave(count: usize, pace: f32) -> Vec<f32> {
        (0..count).map(|at| (at as f32 * pace).sin() * (1 + at % 7) as f32).collect()
    }

    /// The product by each of this processor's instruction sets, after checking it against the product in floats.
    fn products(weights: &[f32], input: &[f32]) -> Vec<Vec<f32>> {
        // At worst, every number of both rows is rounded the same way by a half.
        let tolerance = 1.01 * (INPUTS as f32).sqrt() / LENGTH;
        let product = |instructions| {
            let mut out = vec![1.0; input.len() / INPUTS * OUTPUTS];
            QuantizedMatrix::with(instructions, weights, INPUTS).add_product(&mut out, input);
            let pairs = input.chunks(INPUTS).flat_map(|row| weights.chunks(INPUTS).map(move |weights| (row, weights)));
            for (found, (a, b)) in out.iter().zip(pairs) {
                let largest_possible = (dot(a, a) * dot(b, b)).sqrt();
                assert!((found - 1.0 - dot(a, b)).abs() <= tolerance * largest_possible, "{instructions:?}");
            }
            out
        };
        Instructions::available().map(product).collect()
    }

    #[test]
    fn every_instruction_set_gives_the_same_product_for_any_number_of_rows() {
        for rows in [1, TILE_ROWS, TILE_ROWS + 1, BLOCK_ROWS + 5] {
            let all = products(&wave(OUTPUTS * INPUTS, 0.37), &wave(rows * INPUTS, 1.91));
            assert!(all.iter().all(|product| *product == all[0]));
        }
    }

    #[test]
    fn rows_that_are_equal_or_zero_or_have_one_large_number_do_not_overflow() {
        let mut spike = vec![0.0; INPUTS];
        spike[3] = -1e6;
        let rows = [vec![5.0; INPUTS], vec![-5.0; INPUTS], vec![0.0; INPUTS], spike].concat();
        assert_eq!(products(&rows.repeat(OUTPUTS / 4), &rows)[0][2], 1.0);
    }
}
