//! Attention's matrix products, straight into their destination. Candle's `matmul` calls the same library, but first
//! zeroes a new tensor, needs the heads copied out and back, and on Linux reads `/proc/cpuinfo` at every call.

use std::sync::atomic::{AtomicPtr, Ordering};

use candle_core::{CpuStorage, InplaceOp3, Layout, Result, Tensor, bail};
use rayon::prelude::*;

/// Fewer multiplications than this are not worth waking another core for.
const MIN_PARALLEL_WORK: usize = 100_000;

/// `out += a × b`, for matrices or for equal stacks of them. Any of the three may be a strided view.
pub fn add_product(out: &Tensor, a: &Tensor, b: &Tensor) -> Result<()> {
    out.inplace_op3(a, b, &AddProduct)
}

struct AddProduct;

/// Where a stack of matrices lies in its storage: sizes and strides, by matrix, row and column.
struct Stack {
    start: usize,
    sizes: [usize; 3],
    strides: [usize; 3],
}

impl InplaceOp3 for AddProduct {
    fn name(&self) -> &'static str {
        "add-product"
    }

    fn cpu_fwd(
        &self,
        out: &mut CpuStorage,
        out_layout: &Layout,
        a: &CpuStorage,
        a_layout: &Layout,
        b: &CpuStorage,
        b_layout: &Layout,
    ) -> Result<()> {
        let (CpuStorage::F32(out), CpuStorage::F32(a), CpuStorage::F32(b)) = (out, a, b) else {
            bail!("a product needs f32 matrices")
        };
        let (to, left, right) = (Stack::of(out_layout, out)?, Stack::of(a_layout, a)?, Stack::of(b_layout, b)?);
        let ([count, rows, columns], inner) = (to.sizes, left.sizes[2]);
        if left.sizes != [count, rows, inner] || right.sizes != [count, inner, columns] || to.overlaps() {
            bail!("can't add {:?} × {:?} to {:?}", left.sizes, right.sizes, to.sizes);
        }
        let (out, at_least) = (AtomicPtr::new(out.as_mut_ptr()), MIN_PARALLEL_WORK.div_ceil(rows * columns * inner));
        (0..count).into_par_iter().with_min_len(at_least).for_each(|matrix| {
            let [out_start, a_start, b_start] =
                [&to, &left, &right].map(|stack| stack.start + matrix * stack.strides[0]);
            // SAFETY: `Stack::of` found every element of each stack inside its slice, the sizes agree, no two
            // elements of `out` share a place, and `&mut` keeps it apart from `a` and `b`.
            #[allow(unsafe_code)]
            #[rustfmt::skip]
            unsafe {
                gemm::gemm(
                    rows, columns, inner,
                    out.load(Ordering::Relaxed).add(out_start), to.strides[2] as isize, to.strides[1] as isize, true,
                    a[a_start..].as_ptr(), left.strides[2] as isize, left.strides[1] as isize,
                    b[b_start..].as_ptr(), right.strides[2] as isize, right.strides[1] as isize,
                    1.0, 1.0, false, false, false,
                    gemm::Parallelism::None,
                );
            };
        });
        Ok(())
    }
}

impl Stack {
    fn of(layout: &Layout, values: &[f32]) -> Result<Self> {
        let (sizes, strides) = match (layout.dims(), layout.stride()) {
            (&[rows, columns], &[down, across]) => ([1, rows, columns], [0, down, across]),
            (&[count, rows, columns], &[next, down, across]) => ([count, rows, columns], [next, down, across]),
            _ => bail!("a product needs a matrix, or a stack of them"),
        };
        let start = layout.start_offset();
        let reach = |last: usize, (size, stride): (&usize, &usize)| {
            last.checked_add(size.checked_sub(1)?.checked_mul(*stride)?)
        };
        match sizes.iter().zip(&strides).try_fold(start, reach) {
            Some(last) if last < values.len() => Ok(Self { start, sizes, strides }),
            _ => bail!("a matrix is empty, or lies outside its storage"),
        }
    }

    /// False only if each stride clears all that the smaller strides can reach.
    fn overlaps(&self) -> bool {
        let mut steps = [0, 1, 2].map(|axis| (self.strides[axis], self.sizes[axis]));
        steps.sort_unstable();
        let clear = |reach: usize, (stride, size)| (size == 1 || stride > reach).then(|| reach + stride * (size - 1));
        steps.into_iter().try_fold(0, clear).is_none()
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    #[test]
    fn a_product_of_views_lands_in_a_view_and_wrong_sizes_are_refused() {
        let matrix = |rows: [[f32; 2]; 2]| Tensor::new(&rows, &Device::Cpu).unwrap();
        let (out, a) = (matrix([[100.0; 2]; 2]), matrix([[1.0, 2.0], [3.0, 4.0]]));
        let column = a.narrow(1, 0, 1).unwrap();
        add_product(&out.narrow(1, 1, 1).unwrap(), &a.t().unwrap(), &column).unwrap();
        assert_eq!(out.to_vec2::<f32>().unwrap(), [[100.0, 110.0], [100.0, 114.0]]);
        assert!(add_product(&out, &a, &column).is_err());
        let twice = |matrix: &Tensor| matrix.broadcast_left(2).unwrap();
        assert!(add_product(&twice(&out), &twice(&a), &twice(&a)).is_err());
    }
}
