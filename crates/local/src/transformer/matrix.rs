//! A matrix of quantised weights, and where it is multiplied. These products are nearly all of the model's work, and
//! the only part that a GPU is given.

use std::panic::{AssertUnwindSafe, catch_unwind};

use anyhow::Result;
use candle_core::quantized::{QMatMul, QTensor};
use candle_core::{Device, Module, Tensor};

#[cfg(target_arch = "x86_64")]
use super::tiles::Tiles;
use crate::gguf::Gguf;

/// It has a row for each output.
pub enum Matrix {
    Candle {
        weights: QMatMul,
        inputs: usize,
        device: Device,
    },
    #[cfg(target_arch = "x86_64")]
    Tiles(Tiles),
}

impl Matrix {
    pub fn new(weights: QTensor) -> Result<Self> {
        #[cfg(target_arch = "x86_64")]
        if let Some(tiles) = Tiles::new(&weights)? {
            return Ok(Self::Tiles(tiles));
        }
        Self::on_candle(weights)
    }

    pub fn on_candle(weights: QTensor) -> Result<Self> {
        let (inputs, device) = (weights.shape().dims2()?.1, weights.device());
        Ok(Self::Candle { weights: QMatMul::from_qtensor(weights)?, inputs, device })
    }

    /// A row of outputs for each row of inputs.
    pub fn multiply(&self, rows: &[f32]) -> Result<Vec<f32>> {
        match self {
            Self::Candle { weights, inputs, device } => {
                let rows = Tensor::from_slice(rows, (rows.len() / inputs, *inputs), device)?;
                Ok(weights.forward(&rows)?.flatten_all()?.to_vec1()?)
            }
            #[cfg(target_arch = "x86_64")]
            Self::Tiles(tiles) => Ok(tiles.multiply(rows)),
        }
    }
}

/// A Mac's GPU, if it gives the processor's results. On a Mac that has none to offer, Candle may panic.
pub fn fastest_device(file: &Gguf) -> Device {
    let metal = || Device::new_metal(0).ok().filter(|metal| agrees_with_cpu(file, metal).unwrap_or(false));
    catch_unwind(AssertUnwindSafe(metal)).ok().flatten().unwrap_or(Device::Cpu)
}

/// Tries the first layer's matrices on one row and on many, since a GPU has a kernel for each.
pub fn agrees_with_cpu(file: &Gguf, device: &Device) -> Result<bool> {
    for (name, dims) in file.tensors().filter(|(name, dims)| name.starts_with("blk.0.") && dims.len() == 2) {
        let on_cpu = Matrix::new(file.tensor(name, dims, &Device::Cpu)?)?;
        let on_device = Matrix::on_candle(file.tensor(name, dims, device)?)?;
        for rows in [1, 9] {
            let input: Vec<_> = (0..rows * dims[1]).map(|at| (at as f32).sin()).collect();
            if !is_close(&on_device.multiply(&input)?, &on_cpu.multiply(&input)?, 0.03) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

/// Whether the distance between the two is at most this share of the length of `expected`.
pub fn is_close(found: &[f32], expected: &[f32], share: f32) -> bool {
    let error: f32 = found.iter().zip(expected).map(|(found, expected)| (found - expected).powi(2)).sum();
    found.len() == expected.len() && error <= share.powi(2) * expected.iter().map(|number| number.powi(2)).sum::<f32>()
}
