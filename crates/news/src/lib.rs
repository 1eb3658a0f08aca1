//! Everything between a news source and a finished paper: fetching, extraction, ranking, writing, the grounding
//! check, rendering and mail. [`Backend::discover`] is the place to start.

mod backend;
mod discover;
pub mod extract;
mod gather;
pub mod grounding;
pub mod mail;
pub mod preference_rules;
mod prefetch;
mod quality;
pub mod ranking;
pub mod reading_list;
pub mod render;
pub mod sources;
#[cfg(test)]
mod tests;
pub mod text;
pub mod writing;

pub use backend::Backend;
pub use gather::DiscoverOptions;
