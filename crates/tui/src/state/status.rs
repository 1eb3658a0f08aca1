//! The policy, wire and model that are in use.

use copydesk_backend::Policy;
use copydesk_llm::{ModelChoice, ModelInfo};

/// What the title bar shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Status {
    pub policy: Policy,
    pub wire: String,
    pub model: String,
    /// The model that needs no key.
    pub fallback: ModelInfo,
    /// The models that `/model` offers.
    pub choices: Vec<ModelChoice>,
}

impl Status {
    /// A description of the models in use, for a narrow title bar.
    pub fn shortened(&self, models: &str) -> String {
        self.fallback.label.map_or(models.into(), |label| models.replace(label.full, label.short))
    }
}
