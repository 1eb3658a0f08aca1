//! What copydesk remembers: the archive of stories and papers, the reader, and the means to compare texts.

mod embed;
mod vector;
mod words;

pub use embed::{EmbedState, Embedder};
pub use vector::{Vector, cosine};
pub use words::stems;

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}
