//! Embedding vectors. Every vector has length one, so cosine similarity is a dot product.

use std::sync::Arc;

pub type Vector = Arc<[f32]>;

/// Every query has nearest neighbours. Below this cosine they are only the least unlike.
pub(crate) const MIN_MATCH: f32 = 0.27;
/// The same for two stories.
pub(crate) const MIN_RELATED: f32 = 0.4;

/// How alike two unit vectors are: 1 for the same text, near 0 for unrelated ones.
pub fn cosine(a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..LANES {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}

/// The compiler may not reorder a sum of floats, so it uses SIMD only if given independent sums.
pub(super) const LANES: usize = 16;

pub fn unit(values: &[f32]) -> Vector {
    let length = cosine(values, values).sqrt().max(f32::MIN_POSITIVE);
    values.iter().map(|value| value / length).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_component_counts_whatever_the_length() {
        let counting: Vec<f32> = (1..=35u8).map(f32::from).collect();
        assert_eq!(cosine(&counting, &[1.0; 35]), 630.0);
        assert_eq!(*unit(&[3.0, 4.0]), [0.6, 0.8]);
    }
}
