//! Reads what the title bar shows from a `Runtime`.

use copydesk_llm::Catalog;
use copydesk_tui::state::Status;

use crate::runtime::Runtime;

pub fn status_of(runtime: &Runtime) -> Status {
    let config = &runtime.backend.config;
    Status {
        policy: runtime.backend.policy,
        wire: runtime.backend.wire.name().into(),
        model: runtime.models.label(),
        fallback: runtime.models.fallback().clone(),
        choices: Catalog::load(config).map(|catalog| catalog.choices(&config.env)).unwrap_or_default(),
    }
}
