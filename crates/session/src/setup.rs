//! What a trace records of how a run was set up, so that it can be forked or resumed. It names no model: a trace may come
//! from anyone, and must not choose what the user pays for.

use std::collections::BTreeMap;

use anyhow::Result;
use copydesk_context::Run;
use copydesk_platform::Shipped;
use serde::{Deserialize, Serialize};

use crate::config::SessionConfig;
use crate::disabled_tools::DisabledTools;
use crate::fault::Fault;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct RunSetup {
    /// A shipped name or a path.
    pub session: String,
    /// The techniques that were on.
    pub techniques: Option<Vec<String>>,
    /// The tools that were off.
    pub off: Vec<String>,
    pub faults: BTreeMap<String, Fault>,
    pub injection_filter: Option<bool>,
    /// The next four are as their flags take them.
    pub wire: String,
    pub at: Option<String>,
    pub stories: Option<u16>,
    pub window: Option<u32>,
}

impl RunSetup {
    /// A run that recorded none is known by its session's and its wire's names.
    pub fn of(run: &Run) -> Self {
        let by_name = |_| Self { session: run.session.clone(), wire: run.wire.clone(), ..Self::default() };
        Self::deserialize(&run.setup).unwrap_or_else(by_name)
    }

    pub fn with_session(self, session_config: &SessionConfig, disabled_tools: &DisabledTools) -> Self {
        Self {
            session: session_config.source(),
            techniques: Some(session_config.context.on().map(|(name, _)| name.into()).collect()),
            off: disabled_tools.names(),
            faults: session_config.faults.clone(),
            injection_filter: Some(session_config.injection_filter),
            ..self
        }
    }

    /// The session as its file now stands, with what was switched during the run.
    pub fn session_config(&self, shipped: Shipped) -> Result<SessionConfig> {
        let mut session_config = SessionConfig::load(&self.session, shipped)?;
        let Some(on) = &self.techniques else { return Ok(session_config) };
        for name in session_config.context.all().map(|(name, _)| name).collect::<Vec<_>>() {
            session_config = session_config.switched(name, on.iter().any(|each| each == name));
        }
        session_config.faults.clone_from(&self.faults);
        session_config.injection_filter = self.injection_filter.unwrap_or(true);
        Ok(session_config)
    }
}
