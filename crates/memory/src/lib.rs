//! Storage and retrieval: the archive of stories and papers in SQLite, the reader's profile, embeddings, and the HNSW
//! and BM25 search indexes.

mod archive;
mod canonical_url;
mod database;
mod embed;
mod index;
mod keywords;
mod language;
mod reader_profile;
mod tool_search;
mod vector;

pub use archive::{Archive, Hit, Mark, Query, Relation, ReviewVerdict, draft_hash};
pub use canonical_url::{canonical_url, entry_url, shared_link};
pub use database::{Database, Durability, Sql};
pub use embed::{BertEmbedder, EmbedState, Embedder};
pub use keywords::{is_stop_word, stems, stems_in};
pub use language::Language;
pub use reader_profile::ReaderProfile;
pub use tool_search::{ToolSearch, ToolText};
pub use vector::{Vector, cosine, unit};
