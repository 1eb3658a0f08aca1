//! The steps between matrix products, in plain arithmetic that the compiler turns into SIMD.

use rayon::prelude::*;

/// A sum kept in this many parts can be added up in SIMD registers.
const LANES: usize = 16;
/// Fewer numbers than this are not worth waking another core for.
const PARALLEL_CHUNK: usize = 1 << 14;

/// Runs `work` with the widest instructions that this processor has. Only what is inlined into it gains.
#[inline(always)]
pub fn with_simd<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}

pub fn add(sums: &mut [f32], addends: &[f32]) {
    sums.iter_mut().zip(addends).for_each(|(sum, addend)| *sum += addend);
}

/// Scales each row to a root mean square of 1, and then by `weights`.
pub fn rms_norm(rows: &[f32], weights: &[f32], epsilon: f32) -> Vec<f32> {
    let mut normed = Vec::with_capacity(rows.len());
    for row in rows.chunks(weights.len()) {
        let squares: f32 = fold_lanes(row, 0.0, |sum, number| sum + number * number).iter().sum();
        let scale = (squares / row.len() as f32 + epsilon).sqrt().recip();
        normed.extend(row.iter().zip(weights).map(|(number, weight)| number * scale * weight));
    }
    normed
}

/// `gates = silu(gates) × values`.
pub fn swiglu(gates: &mut [f32], values: &[f32]) {
    gates.par_chunks_mut(PARALLEL_CHUNK).zip(values.par_chunks(PARALLEL_CHUNK)).for_each(|(gates, values)| {
        with_simd(
            #[inline(always)]
            || {
                for (gate, value) in gates.iter_mut().zip(values) {
                    *gate = *gate * value / (1.0 + exp(-*gate));
                }
            },
        );
    });
}

/// The softmax of `row × scale`.
#[inline(always)]
pub fn softmax(row: &mut [f32], scale: f32) {
    let largest = fold_lanes(row, f32::MIN, larger).into_iter().fold(f32::MIN, larger);
    for number in row.iter_mut() {
        *number = exp((*number - largest) * scale);
    }
    let share = fold_lanes(row, 0.0, |sum, number| sum + number).iter().sum::<f32>().recip();
    for number in row {
        *number *= share;
    }
}

/// Unlike `f32::max`, this is one instruction.
#[inline(always)]
pub fn larger(a: f32, b: f32) -> f32 {
    if a > b { a } else { b }
}

/// The length of `numbers` must be a multiple of [`LANES`].
#[inline(always)]
pub fn fold_lanes(numbers: &[f32], start: f32, step: impl Fn(f32, f32) -> f32) -> [f32; LANES] {
    let mut lanes = [start; LANES];
    for chunk in numbers.as_chunks::<LANES>().0 {
        for (lane, number) in lanes.iter_mut().zip(chunk) {
            *lane = step(*lane, *number);
        }
    }
    lanes
}

/// Adding this rounds a small number to a whole one, and leaves that in the float's lowest bits.
pub const ROUNDER: f32 = 1.5 * (1 << 23) as f32;

/// `e^x = 2^n × e^r`, with `n` whole and `r` small enough for a short Taylor series. The maths library's own takes
/// one number at a time. Beyond ±60 nothing here can tell the difference, and subnormal floats would be slow.
#[inline(always)]
fn exp(x: f32) -> f32 {
    let x = x.clamp(-60.0, 60.0);
    let rounded = x.mul_add(std::f32::consts::LOG2_E, ROUNDER);
    let r = (rounded - ROUNDER).mul_add(-std::f32::consts::LN_2, x);
    let mut series = 1.0 / 120.0;
    for coefficient in [1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
        series = r.mul_add(series, coefficient);
    }
    f32::from_bits(series.to_bits().wrapping_add(rounded.to_bits() << 23))
}

#[cfg(test)]
mod tests {
    #[test]
    fn exp_agrees_with_the_maths_library() {
        for x in (-6000..6000).map(|hundredths| hundredths as f32 / 100.0) {
            assert!((super::exp(x) / x.exp() - 1.0).abs() < 1e-5, "{x}");
        }
    }
}
