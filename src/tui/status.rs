//! Reads what the title bar shows from a `Runtime`.

use copydesk_llm::{Catalog, ModelChoice};
use copydesk_tui::state::Status;

use crate::runtime::Runtime;

pub fn status_of(runtime: &Runtime) -> Status {
    let config = &runtime.backend.config;
    let mut choices = Catalog::load(config).map(|catalog| catalog.choices(&config.env)).unwrap_or_default();
    choices.extend(["local", "you"].map(|name| ModelChoice { name: name.into(), key_variable: None, has_key: false }));
    Status {
        policy: runtime.backend.policy,
        wire: runtime.backend.wire.name().into(),
        model: runtime.models.label(),
        fallback: runtime.models.fallback().clone(),
        choices,
    }
}
