//! `/context`: lists a session's context techniques, and switches them in the middle of a conversation.

use std::sync::Arc;

use copydesk_context::Span;
use copydesk_context::techniques::Technique;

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
        self.session_config = Arc::new(self.session_config.switched(technique, on));
        if let Some(connected) = &mut self.connected {
            connected.agent.session_config = self.session_config.clone();
        }
        let found = self.session_config.context.all().find(|(name, _)| *name == technique);
        let description = found.map_or("", |(_, technique)| technique.description());
        span.say(match on {
            true => format!("`{technique}` is on from the next request. {description}."),
            false => format!("`{technique}` is off from the next request."),
        });
    }
}
