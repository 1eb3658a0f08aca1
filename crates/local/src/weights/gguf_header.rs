//! Encodes what comes before the weights in a GGUF. Candle's writer would need every tensor in memory at once.

use anyhow::{Result, bail};
use candle_core::quantized::GgmlDType;

/// Each tensor's data starts at a multiple of this.
pub const ALIGNMENT: usize = 32;

const VERSION: u32 = 3;
// The format's codes for the type of a value.
const U32: u32 = 4;
const I32: u32 = 5;
const F32: u32 = 6;
const STRING: u32 = 8;
const ARRAY: u32 = 9;

pub enum Setting {
    Count(u32),
    Float(f32),
    Text(&'static str),
    Texts(Vec<String>),
    Integers(Vec<i32>),
}

/// A tensor is given by its name, dimensions and format.
pub fn encode(settings: &[(&str, Setting)], tensors: &[(&str, &[usize], GgmlDType)]) -> Result<Vec<u8>> {
    let mut header = Header(b"GGUF".to_vec());
    header.word(VERSION).size(tensors.len()).size(settings.len());
    for (key, setting) in settings {
        header.text(key);
        match setting {
            Setting::Count(count) => header.word(U32).word(*count),
            Setting::Float(float) => header.word(F32).word(float.to_bits()),
            Setting::Text(text) => header.word(STRING).text(text),
            Setting::Texts(all) => all.iter().fold(header.array(STRING, all.len()), |header, text| header.text(text)),
            Setting::Integers(all) => all.iter().fold(header.array(I32, all.len()), |header, n| header.word(*n as u32)),
        };
    }
    let mut offset = 0;
    for (name, dims, format) in tensors {
        let code = match format {
            GgmlDType::F32 => 0,
            GgmlDType::Q4K => 12,
            GgmlDType::Q6K => 14,
            _ => bail!("{format:?} is not a part of Q4_K_M"),
        };
        dims.iter().rfold(header.text(name).word(dims.len() as u32), |header, dim| header.size(*dim));
        header.word(code).size(offset);
        offset +=
            (dims.iter().product::<usize>() / format.block_size() * format.type_size()).next_multiple_of(ALIGNMENT);
    }
    header.0.resize(header.0.len().next_multiple_of(ALIGNMENT), 0);
    Ok(header.0)
}

struct Header(Vec<u8>);

impl Header {
    fn word(&mut self, word: u32) -> &mut Self {
        self.0.extend(word.to_le_bytes());
        self
    }

    fn size(&mut self, size: usize) -> &mut Self {
        self.0.extend((size as u64).to_le_bytes());
        self
    }

    fn text(&mut self, text: &str) -> &mut Self {
        self.size(text.len()).0.extend(text.as_bytes());
        self
    }

    fn array(&mut self, of: u32, length: usize) -> &mut Self {
        self.word(ARRAY).word(of).size(length)
    }
}
