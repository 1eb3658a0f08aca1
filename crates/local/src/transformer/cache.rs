//! The KV cache: each layer's key and value for every token that a sequence has read.
//!
//! It is kept in pages, and a page is copied only when it is written to. So sequences that start alike share the
//! memory of their prefix, and cutting a cache back to a prefix costs nothing.

use std::collections::HashSet;
use std::sync::Arc;

use super::shape::{STRIP, Shape};

pub const PAGE_TOKENS: usize = STRIP;

/// Its numbers are bfloat16, in which the model was trained: a float's upper half.
pub type Strip = [u16; STRIP];

#[derive(Clone, Default)]
pub struct KvCache {
    tokens: Vec<u32>,
    pages: Vec<Arc<Page>>,
}

/// One sequence's part in a pass.
pub struct Input<'a> {
    /// What the sequence has read so far. The pass adds `tokens` to it.
    pub cache: &'a mut KvCache,
    pub tokens: &'a [u32],
    /// False in the middle of a prompt, where the next token is known.
    pub wants_logits: bool,
}

/// Each head of each layer has as many strips of keys, and of values, as a head has dimensions.
#[derive(Clone)]
struct Page {
    /// A strip is one dimension of all the page's tokens.
    keys: Vec<Strip>,
    /// A strip is neighbouring dimensions of one token. The same dimensions of the next token follow it.
    values: Vec<Strip>,
}

impl KvCache {
    pub fn tokens(&self) -> &[u32] {
        &self.tokens
    }

    /// How many of these tokens it starts with.
    pub fn shared_length(&self, tokens: &[u32]) -> usize {
        self.tokens.iter().zip(tokens).take_while(|(own, other)| own == other).count()
    }

    pub fn prefix(&self, length: usize) -> Self {
        Self { tokens: self.tokens[..length].to_vec(), pages: self.pages[..length.div_ceil(PAGE_TOKENS)].to_vec() }
    }

    /// The pages that these caches take together.
    pub fn distinct_pages<'a>(caches: impl Iterator<Item = &'a Self>) -> usize {
        caches.flat_map(|cache| &cache.pages).map(Arc::as_ptr).collect::<HashSet<_>>().len()
    }

    /// Makes room for a token, whose keys and values are then given to `write`.
    pub(super) fn push(&mut self, token: u32, shape: &Shape) {
        if self.tokens.len().is_multiple_of(PAGE_TOKENS) {
            let strips = vec![[0; STRIP]; shape.layers * shape.kv_heads * shape.head_width];
            self.pages.push(Arc::new(Page { keys: strips.clone(), values: strips }));
        }
        self.tokens.push(token);
    }

    /// `head` counts through the heads of every layer.
    pub(super) fn write(&mut self, position: usize, head: usize, key: &[f32], value: &[f32]) {
        let page = Arc::make_mut(&mut self.pages[position / PAGE_TOKENS]);
        let (first, slot) = (head * key.len(), position % PAGE_TOKENS);
        for (strip, number) in page.keys[first..].iter_mut().zip(key) {
            strip[slot] = narrow(*number);
        }
        for (part, numbers) in value.as_chunks::<STRIP>().0.iter().enumerate() {
            page.values[first + part * PAGE_TOKENS + slot] = numbers.map(narrow);
        }
    }

    /// One head's keys and values, page by page.
    pub(super) fn head(&self, head: usize, width: usize) -> impl Iterator<Item = (&[Strip], &[Strip])> {
        self.pages.iter().map(move |page| (&page.keys[head * width..][..width], &page.values[head * width..][..width]))
    }
}

fn narrow(number: f32) -> u16 {
    (number.to_bits().saturating_add(0x8000) >> 16) as u16
}

#[inline(always)]
pub fn widen(number: u16) -> f32 {
    f32::from_bits(u32::from(number) << 16)
}
