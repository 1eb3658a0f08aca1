//! Products with Q4_K and Q6_K weights on x86. Candle's kernels for these keep a larger, repacked copy of the weights
//! beside the original, which takes the default model past 4.5 GB. Here the file's own bits are only put in another
//! order, and each block is unpacked as it is used.
//!
//! A block is 256 weights of one row, in groups. A weight is `scale × quant + offset`, where the quant is a small whole
//! number, and the scale and offset are its group's. Inputs are rounded to bytes, so most of the work is in integers.

use std::arch::x86_64::*;
use std::marker::PhantomData;

use anyhow::Result;
use candle_core::quantized::{GgmlDType, QTensor};
use pulp::bytemuck::Pod;
use pulp::cast;
use rayon::prelude::*;

use super::kernels::{ROUNDER, fold_lanes, larger, with_simd};

const BLOCK: usize = 256;
/// The instructions multiply four bytes at once, so bytes are handled as 32-bit words.
const BLOCK_WORDS: usize = BLOCK / 4;
const MAX_GROUPS: usize = 16;
/// The outputs that are worked on together.
const TILE: usize = 32;
/// The rows of inputs that are worked on together. Their sums stay in registers.
const ROWS: usize = 4;
const PREFETCH_BYTES: usize = 12 * 1024;

/// One number for each output of a tile.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes<T>([T; TILE]);

pub struct Tiles {
    format: Format,
    instructions: Instructions,
    outputs: usize,
    /// In a row.
    blocks: usize,
    /// By tile, by block, by word of the block.
    words: Vec<Lanes<u32>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Q4K,
    Q6K,
}

/// Each gives exactly the same sums.
#[derive(Clone, Copy, Debug)]
enum Instructions {
    Avx512Vnni,
    AvxVnni,
    Avx2,
}

/// One block of each output of a tile.
struct Unpacked {
    quants: [Lanes<u32>; BLOCK_WORDS],
    scales: [Lanes<f32>; MAX_GROUPS],
    offsets: [Lanes<f32>; MAX_GROUPS],
}

/// 256 inputs of one row, rounded to signed bytes.
struct InputBlock {
    words: [u32; BLOCK_WORDS],
    group_sums: [f32; MAX_GROUPS],
    scale: f32,
}

impl Tiles {
    /// None for weights, or a processor, that are left to Candle.
    pub fn new(weights: &QTensor) -> Result<Option<Self>> {
        Instructions::available().next().map_or(Ok(None), |instructions| Self::with(instructions, weights))
    }

    fn with(instructions: Instructions, weights: &QTensor) -> Result<Option<Self>> {
        let (outputs, inputs) = weights.shape().dims2()?;
        let format = match weights.dtype() {
            _ if !weights.device().is_cpu() || outputs % TILE != 0 => return Ok(None),
            GgmlDType::Q4K => Format::Q4K,
            GgmlDType::Q6K => Format::Q6K,
            _ => return Ok(None),
        };
        let (blocks, block_bytes, bytes) = (inputs / BLOCK, weights.dtype().type_size(), weights.data()?);
        let mut words = vec![Lanes([0; TILE]); outputs / TILE * blocks * format.words()];
        let tiles = words.par_chunks_mut(blocks * format.words()).zip(bytes.par_chunks(TILE * blocks * block_bytes));
        tiles.for_each(|(tile, bytes)| {
            for (at, block) in bytes.chunks(block_bytes).enumerate() {
                format.pack(block, &mut tile[at % blocks * format.words()..], at / blocks);
            }
        });
        Ok(Some(Self { format, instructions, outputs, blocks, words }))
    }

    pub fn multiply(&self, rows: &[f32]) -> Vec<f32> {
        let rows = rows.as_chunks::<BLOCK>().0;
        let count = rows.len() / self.blocks;
        // By block and then by row, which is the order that they are read in.
        let round = |at: usize| InputBlock::new(&rows[at % count * self.blocks + at / count], self.format.groups());
        let inputs: Vec<_> = (0..rows.len()).into_par_iter().with_min_len(64).map(round).collect();

        let mut product = vec![0.0; count * self.outputs];
        let mut out_rows: Vec<_> = product.chunks_mut(self.outputs).map(|row| row.chunks_mut(TILE)).collect();
        let mut by_tile = Vec::with_capacity(count * self.outputs / TILE);
        for _ in 0..self.outputs / TILE {
            by_tile.extend(out_rows.iter_mut().filter_map(Iterator::next));
        }
        let tiles = by_tile.par_chunks_mut(count).zip(self.words.par_chunks(self.blocks * self.format.words()));
        let scratch = || (Box::new(Unpacked::EMPTY), vec![Lanes([0.0; TILE]); count]);
        tiles.for_each_init(scratch, |(unpacked, sums), (out, words)| {
            sums.fill(Lanes([0.0; TILE]));
            let work = TileProduct { format: self.format, words, inputs: &inputs, unpacked, sums };
            // SAFETY: `Instructions::available` found the instructions that each of these is compiled for.
            #[allow(unsafe_code)]
            match self.instructions {
                Instructions::Avx512Vnni => unsafe { work.with_avx512_vnni() },
                Instructions::AvxVnni => unsafe { work.with_avx_vnni() },
                Instructions::Avx2 => unsafe { work.with_avx2() },
            }
            out.iter_mut().zip(sums.iter()).for_each(|(out, sums)| out.copy_from_slice(&sums.0));
        });
        product
    }
}

impl Instructions {
    /// Those that this processor has, the fastest first.
    fn available() -> impl Iterator<Item = Self> {
        let avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
        let all = [
            is_x86_feature_detected!("avx512vnni").then_some(Self::Avx512Vnni),
            (avx2 && is_x86_feature_detected!("avxvnni")).then_some(Self::AvxVnni),
            avx2.then_some(Self::Avx2),
        ];
        all.into_iter().flatten()
    }
}

/// One tile of weights, times every row of inputs.
struct TileProduct<'a> {
    format: Format,
    words: &'a [Lanes<u32>],
    inputs: &'a [InputBlock],
    unpacked: &'a mut Unpacked,
    /// One for each row.
    sums: &'a mut [Lanes<f32>],
}

/// An instruction set's operations on registers of `N` numbers.
struct Simd<const N: usize, Ints, Floats, Dot, ToFloat, MulAdd> {
    /// Given sums, unsigned bytes and signed bytes: adds the four products in each word to its sum.
    dot: Dot,
    to_float: ToFloat,
    mul_add: MulAdd,
    registers: PhantomData<(Ints, Floats)>,
}

impl TileProduct<'_> {
    #[target_feature(enable = "avx512vnni")]
    fn with_avx512_vnni(self) {
        self.run(&Simd::<16, __m512i, __m512, _, _, _> {
            dot: |sums, quants, inputs| _mm512_dpbusd_epi32(sums, quants, inputs),
            to_float: |sums| _mm512_cvtepi32_ps(sums),
            mul_add: |a, b, c| _mm512_fmadd_ps(a, b, c),
            registers: PhantomData,
        });
    }

    #[target_feature(enable = "avx2,fma,avxvnni")]
    fn with_avx_vnni(self) {
        self.run(&Simd::<8, __m256i, __m256, _, _, _> {
            dot: |sums, quants, inputs| _mm256_dpbusd_avx_epi32(sums, quants, inputs),
            to_float: |sums| _mm256_cvtepi32_ps(sums),
            mul_add: |a, b, c| _mm256_fmadd_ps(a, b, c),
            registers: PhantomData,
        });
    }

    #[target_feature(enable = "avx2,fma")]
    fn with_avx2(self) {
        self.run(&Simd::<8, __m256i, __m256, _, _, _> {
            dot: |sums, quants, inputs| {
                _mm256_add_epi32(sums, _mm256_madd_epi16(_mm256_maddubs_epi16(quants, inputs), _mm256_set1_epi16(1)))
            },
            to_float: |sums| _mm256_cvtepi32_ps(sums),
            mul_add: |a, b, c| _mm256_fmadd_ps(a, b, c),
            registers: PhantomData,
        });
    }

    #[inline(always)]
    fn run(self, simd: &impl AddBlock) {
        for (words, inputs) in self.words.chunks(self.format.words()).zip(self.inputs.chunks(self.sums.len())) {
            match self.format {
                Format::Q4K => {
                    self.unpacked.read_q4k(words);
                    simd.add_block::<8>(self.sums, self.unpacked, inputs);
                }
                Format::Q6K => {
                    self.unpacked.read_q6k(words);
                    simd.add_block::<16>(self.sums, self.unpacked, inputs);
                }
            }
        }
    }
}

/// Asks memory for the weights some blocks on, so that they come while these are multiplied. Asking a word at a time,
/// among the unpacking, is much faster than asking for a whole block at once.
#[inline(always)]
fn prefetch(word: &Lanes<u32>) {
    let ahead = word.0.as_ptr().cast::<i8>().wrapping_add(PREFETCH_BYTES);
    for line in [0, 64] {
        // SAFETY: every x86-64 processor has the instruction, and it is only a hint: any address will do.
        #[allow(unsafe_code)]
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(line));
        }
    }
}

trait AddBlock {
    /// Adds to each row's sums the product of its inputs and the weights.
    #[inline(always)]
    fn add_block<const GROUPS: usize>(&self, sums: &mut [Lanes<f32>], weights: &Unpacked, inputs: &[InputBlock]) {
        let ((sums, last_sums), (inputs, last_inputs)) = (sums.as_chunks_mut::<ROWS>(), inputs.as_chunks::<ROWS>());
        for (sums, inputs) in sums.iter_mut().zip(inputs) {
            self.add_rows::<GROUPS, ROWS>(sums, weights, inputs);
        }
        for (sums, input) in last_sums.iter_mut().zip(last_inputs) {
            self.add_rows::<GROUPS, 1>(std::array::from_mut(sums), weights, std::array::from_ref(input));
        }
    }

    fn add_rows<const GROUPS: usize, const R: usize>(
        &self,
        sums: &mut [Lanes<f32>; R],
        weights: &Unpacked,
        inputs: &[InputBlock; R],
    );
}

impl<const N: usize, Ints: Pod, Floats: Pod, Dot, ToFloat, MulAdd> AddBlock
    for Simd<N, Ints, Floats, Dot, ToFloat, MulAdd>
where
    Dot: Fn(Ints, Ints, Ints) -> Ints,
    ToFloat: Fn(Ints) -> Floats,
    MulAdd: Fn(Floats, Floats, Floats) -> Floats,
    [u32; N]: Pod,
    [f32; N]: Pod,
{
    #[inline(always)]
    #[allow(clippy::needless_range_loop)]
    fn add_rows<const GROUPS: usize, const R: usize>(
        &self,
        sums: &mut [Lanes<f32>; R],
        weights: &Unpacked,
        inputs: &[InputBlock; R],
    ) {
        let Self { dot, to_float, mul_add, .. } = self;
        let group_words = BLOCK_WORDS / GROUPS;
        // Two registers of outputs at a time.
        for first in (0..TILE / N).step_by(2) {
            let mut totals = [[Floats::zeroed(); 2]; R];
            for group in 0..GROUPS {
                let mut dots = [[Ints::zeroed(); 2]; R];
                for word in group * group_words..(group + 1) * group_words {
                    for row in 0..R {
                        for side in 0..2 {
                            let quants = cast(weights.quants[word].0.as_chunks::<N>().0[first + side]);
                            dots[row][side] = dot(dots[row][side], quants, cast([inputs[row].words[word]; N]));
                        }
                    }
                }
                for row in 0..R {
                    for side in 0..2 {
                        let scales = cast(weights.scales[group].0.as_chunks::<N>().0[first + side]);
                        let offsets = cast(weights.offsets[group].0.as_chunks::<N>().0[first + side]);
                        let scaled = mul_add(to_float(dots[row][side]), scales, totals[row][side]);
                        totals[row][side] = mul_add(cast([inputs[row].group_sums[group]; N]), offsets, scaled);
                    }
                }
            }
            for row in 0..R {
                for side in 0..2 {
                    let sums = &mut sums[row].0.as_chunks_mut::<N>().0[first + side];
                    *sums = cast(mul_add(totals[row][side], cast([inputs[row].scale; N]), cast(*sums)));
                }
            }
        }
    }
}

impl Format {
    fn groups(self) -> usize {
        if self == Self::Q4K { 8 } else { 16 }
    }

    /// In a packed block.
    fn words(self) -> usize {
        if self == Self::Q4K { 37 } else { 53 }
    }

    /// Puts a block in one lane of `words`: first its 16-bit floats, widened, and then the rest as it is.
    fn pack(self, block: &[u8], words: &mut [Lanes<u32>], lane: usize) {
        let (floats, rest) = match self {
            Self::Q4K => (&block[..4], &block[4..]),
            Self::Q6K => (&block[208..], &block[..208]),
        };
        let floats = floats.as_chunks().0.iter().map(|half| half::f16::from_le_bytes(*half).to_f32().to_bits());
        let rest = rest.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word));
        floats.chain(rest).enumerate().for_each(|(at, word)| words[at].0[lane] = word);
    }
}

const LOW_NIBBLES: u32 = 0x0f0f_0f0f;

impl Unpacked {
    const EMPTY: Self = Self {
        quants: [Lanes([0; TILE]); BLOCK_WORDS],
        scales: [Lanes([0.0; TILE]); MAX_GROUPS],
        offsets: [Lanes([0.0; TILE]); MAX_GROUPS],
    };

    /// The words are a unit for scales, a unit for offsets, 3 of 6-bit scales and offsets, and 32 of 4-bit quants.
    #[inline(always)]
    fn read_q4k(&mut self, words: &[Lanes<u32>]) {
        let words = &words[..37];
        let (scale_unit, offset_unit) = (words[0].map(f32::from_bits), words[1].map(|unit| -f32::from_bits(unit)));
        let first_four = |low: &Lanes<u32>| low.map(|low| low & 0x3f3f_3f3f);
        let last_four = |high: &Lanes<u32>, shift: u32| {
            words[4].zip(high, |low, high| low >> shift & LOW_NIBBLES | high >> 2 & 0x3030_3030)
        };
        spread(&mut self.scales[..4], &first_four(&words[2]), &scale_unit);
        spread(&mut self.scales[4..], &last_four(&words[2], 0), &scale_unit);
        spread(&mut self.offsets[..4], &first_four(&words[3]), &offset_unit);
        spread(&mut self.offsets[4..], &last_four(&words[3], 4), &offset_unit);
        words[..5].iter().for_each(prefetch);
        for (at, word) in words[5..].iter().enumerate() {
            prefetch(word);
            let low = at / 8 * 16 + at % 8;
            self.quants[low] = word.map(|word| word & LOW_NIBBLES);
            self.quants[low + 8] = word.map(|word| word >> 4 & LOW_NIBBLES);
        }
    }

    /// The words are a unit for scales, 32 of the quants' low 4 bits, 16 of their high 2 bits, and 4 of 8-bit scales.
    #[inline(always)]
    fn read_q6k(&mut self, words: &[Lanes<u32>]) {
        let words = &words[..53];
        let (scale_unit, offset_unit) =
            (words[0].map(f32::from_bits), words[0].map(|unit| -32.0 * f32::from_bits(unit)));
        for (at, scales) in words[49..].iter().enumerate() {
            spread(&mut self.scales[4 * at..], scales, &scale_unit);
            spread(&mut self.offsets[4 * at..], scales, &offset_unit);
        }
        words[48..].iter().for_each(prefetch);
        for at in 0..16 {
            words[3 * at..][..3].iter().for_each(prefetch);
            let (half, word) = (at / 8, at % 8);
            for quarter in 0..4 {
                let (low, high) = (&words[1 + half * 16 + quarter % 2 * 8 + word], &words[33 + at]);
                self.quants[half * 32 + quarter * 8 + word] = low.zip(high, |low, high| {
                    low >> (quarter / 2 * 4) & LOW_NIBBLES | (high >> (2 * quarter) & 0x0303_0303) << 4
                });
            }
        }
    }
}

/// Gives each of four groups one of the four signed bytes, times the unit.
#[inline(always)]
fn spread(groups: &mut [Lanes<f32>], bytes: &Lanes<u32>, unit: &Lanes<f32>) {
    for (at, group) in groups[..4].iter_mut().enumerate() {
        *group = bytes.zip(unit, |bytes, unit| ((bytes << (24 - 8 * at)) as i32 >> 24) as f32 * unit);
    }
}

impl<T: Copy> Lanes<T> {
    #[inline(always)]
    fn map<U: Pod>(&self, each: impl Fn(T) -> U) -> Lanes<U> {
        self.zip(self, |number, _| each(number))
    }

    #[inline(always)]
    fn zip<O: Copy, U: Pod>(&self, other: &Lanes<O>, each: impl Fn(T, O) -> U) -> Lanes<U> {
        let mut out = Lanes([U::zeroed(); TILE]);
        for lane in 0..TILE {
            out.0[lane] = each(self.0[lane], other.0[lane]);
        }
        out
    }
}

impl InputBlock {
    fn new(numbers: &[f32; BLOCK], groups: usize) -> Self {
        with_simd(
            #[inline(always)]
            || {
                let sizes = fold_lanes(numbers, 0.0, |largest, number| larger(largest, number.abs()));
                let scale = sizes.into_iter().fold(1e-20, larger) / 127.0;
                let (mut bytes, inverse) = ([0; BLOCK], scale.recip());
                for (byte, number) in bytes.iter_mut().zip(numbers) {
                    *byte = number.mul_add(inverse, ROUNDER).to_bits() as u8;
                }
                let mut block = Self { words: [0; BLOCK_WORDS], group_sums: [0.0; MAX_GROUPS], scale };
                for (word, bytes) in block.words.iter_mut().zip(bytes.as_chunks().0) {
                    *word = u32::from_le_bytes(*bytes);
                }
                for (at, bytes) in bytes.as_chunks::<{ BLOCK / MAX_GROUPS }>().0.iter().enumerate() {
                    let sum: i16 = bytes.iter().map(|byte| i16::from(*byte as i8)).sum();
                    block.group_sums[at * groups / MAX_GROUPS] += f32::from(sum);
                }
                block
            },
        )
    }
}

#[cfg(test)]
mod tests {
    use candle_core::{Device, Tensor};

    use super::super::matrix::is_close;
    use super::*;
    use crate::tiny::Seeded;

    #[test]
    fn every_instruction_set_gives_the_product_of_candles_dequantised_weights() {
        let mut random = Seeded(1);
        // The smaller weights have subnormal 16-bit units, as many of a real model's do.
        for (format, size) in
            [(GgmlDType::Q4K, 1.0), (GgmlDType::Q4K, 0.01), (GgmlDType::Q6K, 1.0), (GgmlDType::Q6K, 0.01)]
        {
            let weights = QTensor::quantize(&random.tensor(&[2 * TILE, 3 * BLOCK], size), format).unwrap();
            for rows in [1, ROWS, 2 * ROWS + 3] {
                let zeros = Tensor::zeros((rows, BLOCK), candle_core::DType::F32, &Device::Cpu).unwrap();
                let input = Tensor::cat(&[random.tensor(&[rows, 2 * BLOCK], 3.0), zeros], 1).unwrap();
                let flat = |tensor: &Tensor| tensor.flatten_all().unwrap().to_vec1::<f32>().unwrap();
                let expected = flat(&input.matmul(&weights.dequantize(&Device::Cpu).unwrap().t().unwrap()).unwrap());
                let product = |with| Tiles::with(with, &weights).unwrap().unwrap().multiply(&flat(&input));
                let products: Vec<_> = Instructions::available().map(product).collect();
                assert!(products.iter().all(|found| *found == products[0] && is_close(found, &expected, 0.007)));
            }
        }
    }
}
