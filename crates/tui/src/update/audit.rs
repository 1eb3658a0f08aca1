//! Opens the audit screen, and carries out its actions.

use copydesk_context::audit::{Audit, Report};

use crate::keys::Action;
use crate::state::{App, AuditScreen, AuditView, Inspector, Pane, Screen, TraceRow};

impl App {
    /// Audits the open run to its end, wherever its cursor was.
    pub(super) fn open_audit(&mut self) {
        self.tab_mut().player.skip_to_end();
        match Audit::of(self.trace().clone()) {
            Ok(mut audit) => {
                audit.switch_off(self.tab().view.audit.off.clone());
                self.screen = Screen::Audit(AuditScreen { report: Report::full(&audit), audit }.into());
            }
            Err(_) => self.notify("No request has been answered yet, so there is nothing to audit."),
        }
    }

    /// Pauses at a step, with the inspector open on it.
    pub fn show_step(&mut self, step: usize) {
        let tab = self.tab_mut();
        tab.player.go_to_step(step);
        let Some(node) = tab.player.trace.latest else { return };
        tab.view.selected = Some(TraceRow::Node(node));
        self.focus_on(Pane::Trace);
        self.screen = Screen::Inspector(Inspector::of(self.trace(), node).into());
    }

    pub(super) fn perform_in_audit(&mut self, action: Action) -> bool {
        let Screen::Audit(screen) = &mut self.screen else { return false };
        let view = &mut self.tabs[self.current].view.audit;
        let row = screen.rows(view).get(view.cursor).cloned().unwrap_or_default();
        match action {
            Action::Sideways(_) => {
                *view = AuditView { by_tool: !view.by_tool, off: std::mem::take(&mut view.off), ..AuditView::default() }
            }
            Action::Toggle if row.switches.is_empty() => self.notify("Only a tool or a result can be switched off."),
            Action::Toggle => {
                view.off.retain(|off| !row.switches.contains(off));
                view.off.extend(row.switches.into_iter().filter(|_| !row.is_off));
                screen.audit.switch_off(view.off.clone());
                screen.report = Report::full(&screen.audit);
            }
            Action::Select => {
                let Some(step) = row.node.map(|node| screen.audit.trace.nodes[node].step) else { return true };
                self.show_step(step);
                self.notify(format!("This is step {step}. Esc, and then `a`, go back to the audit."));
            }
            _ => return false,
        }
        true
    }
}
