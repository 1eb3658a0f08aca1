//! The built-in editor: a rule-based model that stands in for an LLM. A planner calls the tools, a writer answers
//! sampling requests by extraction, and a reviewer checks habits. It is deterministic, and holds no canned result.
//!
//! Only the imitation of a model is here. Prompts, the grounding check and extraction serve real models too, and are
//! in `copydesk-news`.

mod condense;
mod external_sampling;
mod model;
mod planner;
mod themes;
mod writer;

pub use model::RuleBasedModel;
