//! Forking from the app: a form of what to change, an editor for a text, and then a new tab that goes on from there.

use std::sync::Arc;

use anyhow::Result;
use copydesk_context::{Elicitation, ForkPoint, Job, Log, YOU};
use copydesk_paper::DraftSnapshot;
use copydesk_session::{Fork, ForkChanges, offered_tools};
use serde_json::{Map, Value, json};
use tui_textarea::{CursorMove, WrapMode};

use crate::keys::Action;
use crate::state::{
    App, Comparison, Editable, ForkEditor, ForkOf, FormOwner, OpenForm, Pane, PlayMode, Player, Prompt, Screen, Scroll,
    Task, TraceRow,
};

const NOTHING: &str = "no text";

impl App {
    pub(super) fn ask_about_fork(&mut self) {
        let Some(point) = self.fork_point() else { return };
        let tab = self.tab();
        let editable = Editable::ALL.into_iter().filter(|what| what.text_at(&point).is_some()).map(Editable::name);
        let editable: Vec<_> = editable.chain([NOTHING]).collect();
        let mut tools: Vec<_> = offered_tools(&point).into_iter().map(|tool| tool.name).collect();
        tools.extend(tab.disabled_tools.names().into_iter().filter(|name| !tools.contains(name)).collect::<Vec<_>>());
        let techniques: Vec<_> = tab.session_config.context.all().map(|(name, _)| name).collect();
        let list = |title, items: Value| json!({"type": "array", "title": title, "items": {"enum": items}});
        let mut properties = json!({
            "edit": {"title": "Edit", "enum": editable, "default": editable[0]},
            "techniques": list("Switch techniques", json!(techniques)),
            "tools": list("Switch tools", json!(tools)),
            "model": {"type": "string", "title": "Model", "description": "such as local, or you; empty keeps it"},
        });
        properties
            .as_object_mut()
            .into_iter()
            .for_each(|all| all.retain(|name, _| name != "tools" || !tools.is_empty()));
        let message = format!("Go on from step {} in a new tab. The steps before it cost nothing.", point.step);
        let form = Elicitation { message, schema: json!({"properties": properties}) };
        self.forms.push(OpenForm::new(&form, FormOwner::Fork(point.into())));
    }

    /// Goes back to a turn that is waiting, or else forks with the user in the model's place.
    pub(super) fn be_the_model(&mut self) {
        if self.tab().turn.is_some() {
            self.screen = Screen::Turn;
        } else if self.trace().run.is_none() && self.check_live() {
            self.queue(Task::SwitchModel(YOU.into()));
        } else if let Some(point) = self.fork_point() {
            self.fork(point, ForkChanges { model: Some(YOU.into()), ..ForkChanges::default() });
        }
    }

    /// The point at the trace's selected row, or else at the step that is shown.
    fn fork_point(&mut self) -> Option<ForkPoint> {
        if !self.check_live() {
            return None;
        }
        let tab = self.tab();
        let row = match (&self.screen, tab.view.selected) {
            (Screen::Inspector(inspector), _) => Some(inspector.node),
            (_, Some(TraceRow::Node(node) | TraceRow::Samples(node))) => Some(node),
            _ => None,
        };
        let row = row.and_then(|row| self.trace().nodes.get(row));
        // A run's own row is last touched by its end, and stands for its beginning.
        let step_of = |node: &copydesk_context::Node| match (node.parent, node.children.first()) {
            (None, Some(first)) => self.trace().nodes[*first].step,
            _ => node.step,
        };
        let point = match row.map_or(tab.player.position().0, step_of) {
            _ if !self.status.policy.allows_experiments => Err(anyhow::anyhow!("Runs are forked in the /workshop.")),
            0 => Err(anyhow::anyhow!("There is no run to fork yet. Try /brief.")),
            step => ForkPoint::at(&tab.player.log.events_from(0), step),
        };
        point.inspect_err(|error| self.notify(error)).ok()
    }

    pub(super) fn fork_as_asked(&mut self, point: ForkPoint, asked: &Map<String, Value>) {
        let names = |key| serde_json::from_value(asked.get(key).cloned().unwrap_or_default()).unwrap_or_default();
        let text = |key| asked.get(key).and_then(Value::as_str);
        let model = text("model").map(String::from);
        let changes =
            ForkChanges { techniques: names("techniques"), tools: names("tools"), model, ..Default::default() };
        let Some(what) = Editable::ALL.into_iter().find(|what| text("edit") == Some(what.name())) else {
            return self.fork(point, changes);
        };
        let mut text = Prompt::default();
        text.set(&what.text_at(&point).unwrap_or_default());
        text.area.set_wrap_mode(WrapMode::WordOrGlyph);
        text.area.move_cursor(CursorMove::Jump(0, 0));
        self.screen = Screen::ForkEditor(ForkEditor { point, changes, what, text }.into());
    }

    pub(super) fn perform_in_fork_editor(&mut self, action: Action) -> bool {
        let Screen::ForkEditor(editor) = &mut self.screen else { return false };
        match action {
            Action::Type(key) => editor.text.edit(key),
            Action::ClearLine => editor.text.clear_line(),
            Action::Decline => editor.text.delete_line(),
            Action::Accept => {
                let (mut changes, text) = (editor.changes.clone(), editor.text.text());
                *editor.what.slot(&mut changes) =
                    Some(text).filter(|text| Some(text) != editor.what.text_at(&editor.point).as_ref());
                let point = editor.point.clone();
                self.fork(point, changes);
            }
            _ => return false,
        }
        true
    }

    fn fork(&mut self, point: ForkPoint, changes: ForkChanges) {
        self.open_fork(point, changes).unwrap_or_else(|error| self.notify(error));
    }

    fn open_fork(&mut self, point: ForkPoint, changes: ForkChanges) -> Result<()> {
        let is_free = |name: &String| self.tabs.iter().all(|tab| tab.session_config.base_id() != name);
        let name = (1..).map(|number| format!("fork{number}")).find(is_free).unwrap_or_default();
        let session_config = self.tab().session_config.clone();
        let original = Log::resume(point.original.iter().map(|event| (**event).clone()));
        let fork = Fork::new(point, changes, &session_config, &name)?;
        let log = Log::resume(fork.events.clone());
        let mut tab = self.tab_for(fork.session_config.clone());
        tab.show(log.clone());
        tab.player.skip_to_end();
        tab.player.mode = PlayMode::Paced;
        (tab.busy, tab.disabled_tools) = (true, fork.disabled_tools.clone());
        tab.fork_of = Some(ForkOf { session_config, log: original });
        // On the user's turn, the footer is needed for its keys.
        if fork.model.as_deref() != Some(YOU) {
            self.notify("This is the fork. F4 sets it beside its original, and [ and ] change tabs.");
        }
        self.queue(Task::Fork(tab.id, log, fork.into()));
        self.current = self.tabs.len();
        self.tabs.push(tab);
        self.screen = Screen::Panes;
        self.focus_on(Pane::Trace);
        Ok(())
    }

    /// Whether it did, which it does in a fork's tab unless `words` name other sessions.
    pub(super) fn show_fork_beside_original(&mut self, words: &str) -> bool {
        let tab = self.tab();
        let Some(original) = tab.fork_of.clone().filter(|_| ["", "again"].contains(&words)) else { return false };
        let runs = [(original.session_config, original.log), (tab.session_config.clone(), tab.player.log.clone())];
        let runs = runs.map(|(session_config, log): (Arc<_>, _)| (session_config, Player::new(log, PlayMode::Live)));
        let makes_paper = tab.session_config.makes_paper() || DraftSnapshot::latest(self.trace()).is_some();
        let job = (!makes_paper).then(Job::default);
        self.comparison = Some(Comparison { runs: runs.into(), job, is_fork: true, ..Comparison::default() });
        self.screen = Screen::Comparison { page: 0, scroll: Scroll::default() };
        true
    }
}
