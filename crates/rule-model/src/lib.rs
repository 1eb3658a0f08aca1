//! The built-in editor: a rule-based model that stands in for an LLM. A planner calls the tools, a writer answers
//! sampling requests by extraction, and a reviewer checks habits. It is deterministic, and holds no canned result.
//!
//! Only the imitation of a model is here. Prompts, the grounding check and extraction serve real models too, and are
//! in `copydesk-writing` and `copydesk-news`.

mod condense;
mod model;
mod planner;
mod sampling;
mod technique_text;
mod themes;

pub use model::RuleBasedModel;
