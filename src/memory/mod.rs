//! What copydesk remembers: the archive of stories and papers, the reader, and the means to compare texts.

mod archive;
mod canonical;
mod database;
mod digest;
mod embed;
mod index;
mod reader;
mod vector;
mod words;

pub use archive::{Archive, Hit, Mark, Query, Relation, Verdict, draft_hash};
pub use canonical::canonical_url;
pub use database::{Database, Durability, Sql};
pub use embed::{EmbedState, Embedder, ReferenceModel};
pub use reader::Reader;
pub use vector::{Vector, cosine, unit};
pub use words::stems;
