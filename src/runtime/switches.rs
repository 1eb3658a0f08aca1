//! What can be switched in the middle of a conversation: context techniques, faults and the injection filter.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use anyhow::{Result, ensure};
use copydesk_context::Span;
use copydesk_context::techniques::Technique;
use copydesk_session::{Fault, SessionConfig};

use super::session::Session;

impl Session {
    pub(super) fn list_techniques(&self) -> String {
        let balances = self.trace().balances;
        let line = |(name, technique): (&str, &dyn Technique)| {
            let state = if self.session_config.context.is_on(name) { "**on**" } else { "off" };
            let balance = balances.iter().find(|(each, _)| *each == name);
            let balance = balance.map(|(_, balance)| format!(" So far it {}.", balance.in_words())).unwrap_or_default();
            format!("- `{name}` is {state}. {}.{balance}\n", technique.description())
        };
        self.session_config.context.all().map(line).collect::<String>() + "\n`/context NAME` switches one."
    }

    /// It takes effect in the next request, since the history is whole whatever was on before.
    pub(super) fn switch(&mut self, technique: &'static str, on: Option<bool>, span: &Span) {
        let on = on.unwrap_or(!self.session_config.context.is_on(technique));
        self.reconfigure(self.session_config.switched(technique, on));
        let found = self.session_config.context.all().find(|(name, _)| *name == technique);
        let description = found.map_or("", |(_, technique)| technique.description());
        span.say(match on {
            true => format!("`{technique}` is on from the next request. {description}."),
            false => format!("`{technique}` is off from the next request."),
        });
    }

    pub(super) async fn switch_fault(&mut self, tool: &str, fault: Option<Fault>, span: &Span) -> Result<()> {
        let mut changed = SessionConfig::clone(&self.session_config);
        changed.faults.remove(&tool.to_lowercase());
        changed.faults.extend(fault.clone().map(|fault| (tool.to_lowercase(), fault)));
        self.check_experiments(&changed)?;
        let toolbox = &self.ensure_connected(span).await?.agent.toolbox;
        toolbox.check(&changed).await?;
        toolbox.failed_once.lock().remove(tool);
        self.reconfigure(changed);
        span.say(fault.map_or(format!("`{tool}` has no fault."), |fault| format!("`{tool}` has the fault `{fault}`.")));
        Ok(())
    }

    pub(super) fn switch_filter(&mut self, on: bool, span: &Span) -> Result<()> {
        let mut changed = SessionConfig::clone(&self.session_config);
        changed.injection_filter = on;
        self.check_experiments(&changed)?;
        self.reconfigure(changed);
        span.say(format!("The injection filter is {}.", if on { "on" } else { "off" }));
        Ok(())
    }

    pub(super) fn check_experiments(&self, session_config: &SessionConfig) -> Result<()> {
        let is_plain = session_config.faults.is_empty() && session_config.injection_filter;
        ensure!(
            is_plain || self.runtime.backend.policy.allows_experiments,
            "Faults, and switching the injection filter off, are for the workshop. Use /workshop, or --wire sample."
        );
        Ok(())
    }

    fn reconfigure(&mut self, session_config: SessionConfig) {
        self.session_config = Arc::new(session_config);
        if let Some(connected) = &mut self.connected {
            connected.agent.session_config = self.session_config.clone();
            connected.server_state.filters_injections.store(self.session_config.injection_filter, Ordering::Relaxed);
        }
    }
}
