//! The steps between a news source and a finished page: fetching, extraction, text analysis, ranking, the reader's
//! habits, the grounding check and rendering. None calls a language model.

pub mod extract;
pub mod grounding;
pub mod preference_rules;
pub mod ranking;
pub mod render;
pub mod sources;
pub mod text;
