//! Text analysis: words, sentences, boilerplate, the passages that matter, and defences against prompt injection.
//! It calls no language model. Writing and the grounding check are both built on it.

pub mod boilerplate;
pub mod cleanup;
pub mod cue_phrases;
pub mod delimit;
pub mod extractive;
pub mod injection;
pub mod passages;
pub mod prose_filter;
pub mod salience;
pub mod sentences;
pub mod summary_format;
pub mod thread;
pub mod words;
