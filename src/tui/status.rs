//! Reads what the title bar shows from a `Runtime`.

use copydesk_llm::{Catalog, ModelChoice};
use copydesk_tui::state::Status;

use crate::runtime::Runtime;

pub fn status_of(runtime: &Runtime) -> Status {
    let config = &runtime.backend.config;
    let choices = Catalog::load(config).map(|catalog| catalog.choices(&config.env)).unwrap_or_default();
    let choices = choices.into_iter().map(|ModelChoice { name, key_variable, has_key }| (name, key_variable, has_key));
    Status {
        policy: runtime.backend.policy,
        wire: runtime.backend.wire.name().into(),
        model: runtime.models.label(),
        fallback: runtime.models.fallback().clone(),
        choices: choices.collect(),
    }
}
