//! What the engine loads from a model's file, and every job shares.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use super::grammar::Grammars;
use super::vocabulary::Vocabulary;
use crate::gguf::Gguf;
use crate::transformer::Transformer;

/// The tokens that all caches may hold together, and so the most in one request. They take 1.2 GB.
pub const WINDOW: usize = 16_384;

pub struct Engine {
    pub transformer: Transformer,
    pub vocabulary: Arc<Vocabulary>,
    pub grammars: Grammars,
    pub window: usize,
}

impl Engine {
    pub fn load(path: &Path) -> Result<Self> {
        let mut file = Gguf::open(path)?;
        let vocabulary = Arc::new(Vocabulary::load(&mut file)?);
        let grammars = Grammars::new(vocabulary.clone())?;
        let transformer = Transformer::load(file)?;
        Ok(Self { window: WINDOW.min(transformer.context()), transformer, vocabulary, grammars })
    }
}
