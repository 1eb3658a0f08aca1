//! Reads a GGUF: a model's settings, vocabulary and quantised weights, in one file.

use std::fs::File;
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use candle_core::Device;
use candle_core::quantized::QTensor;
use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::gguf_file::{Content, TensorInfo, Value};

pub const ARCHITECTURE: &str = "smollm3";

pub struct Gguf {
    pub content: Content,
    file: File,
}

impl Gguf {
    /// Reads the header, and refuses a file that is cut short or holds another kind of model.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::open(path)?;
        let content = Content::read(&mut BufReader::new(&file)).context("it is not a GGUF file that can be read")?;
        let gguf = Self { content, file };
        let architecture = gguf.value("general.architecture")?.to_string()?;
        ensure!(
            architecture == ARCHITECTURE,
            "its architecture is {architecture}, and only {ARCHITECTURE} is supported"
        );
        let ends = gguf.content.tensor_infos.values().map(|info| info.offset + bytes(info, info.shape.elem_count()));
        let end = gguf.content.tensor_data_offset + ends.max().unwrap_or(0);
        ensure!(end <= gguf.file.metadata()?.len(), "it is cut short");
        Ok(gguf)
    }

    pub fn value(&self, key: &str) -> Result<&Value> {
        self.content.metadata.get(key).with_context(|| format!("it has no {key}"))
    }

    pub fn has(&self, tensor: &str) -> bool {
        self.content.tensor_infos.contains_key(tensor)
    }

    /// Each tensor's name and dimensions.
    pub fn tensors(&self) -> impl Iterator<Item = (&str, &[usize])> {
        self.content.tensor_infos.iter().map(|(name, info)| (name.as_str(), info.shape.dims()))
    }

    pub fn tensor(&self, name: &str, dims: &[usize], device: &Device) -> Result<QTensor> {
        let info = self.info(name)?;
        ensure!(info.shape.dims() == dims, "its {name} has the dimensions {:?}, not {dims:?}", info.shape.dims());
        Ok(info.read(&mut &self.file, self.content.tensor_data_offset, device)?)
    }

    pub fn floats(&self, name: &str, length: usize) -> Result<Vec<f32>> {
        Ok(self.tensor(name, &[length], &Device::Cpu)?.dequantize(&Device::Cpu)?.to_vec1()?)
    }

    /// One row of a matrix, as floats.
    pub fn row(&self, name: &str, row: usize) -> Result<Vec<f32>> {
        let info = self.info(name)?;
        let width = info.shape.dims2()?.1;
        let (mut file, mut raw) = (&self.file, vec![0; bytes(info, width) as usize]);
        file.seek(SeekFrom::Start(self.content.tensor_data_offset + info.offset + bytes(info, row * width)))?;
        file.read_exact(&mut raw)?;
        Ok(qtensor_from_ggml(info.ggml_dtype, &raw, vec![width], &Device::Cpu)?.dequantize(&Device::Cpu)?.to_vec1()?)
    }

    fn info(&self, name: &str) -> Result<&TensorInfo> {
        self.content.tensor_infos.get(name).with_context(|| format!("it has no {name}"))
    }
}

/// What so many of a tensor's weights take.
fn bytes(info: &TensorInfo, weights: usize) -> u64 {
    (weights / info.ggml_dtype.block_size() * info.ggml_dtype.type_size()) as u64
}
