//! What each screen makes of an action. One that it has no meaning for is left to the app as a whole.

use copydesk_context::Elicitation;
use copydesk_session::{Fault, PaperEdit, UserCommand};
use crossterm::event::KeyCode;

use crate::keys::Action;
use crate::state::{
    App, COMPARISON_PAGES, Comparison, Effect, FormOwner, Inspector, OpenForm, Pane, Screen, Scroll, Task, TraceRow,
    trace_rows, turned,
};

impl App {
    /// Whether the panes took the action.
    pub(super) fn perform_in_panes(&mut self, action: Action) -> bool {
        match action {
            Action::Select => self.typing = true,
            Action::Sideways(by) if self.focus == Pane::Context => self.move_in_map(by),
            Action::Sideways(by) if self.focus == Pane::Paper => self.choose_story(by),
            Action::Sideways(_) => self.fold(),
            Action::RemoveStory => {
                self.edit_paper("Remove the story", PaperEdit::Remove);
                if self.tab().busy {
                    self.choose_story(1);
                }
            }
            Action::MoveStory(by) => self.edit_paper("Move the story", |id| PaperEdit::Move(id, by)),
            Action::AddStory => self.edit_paper("Add a story", PaperEdit::AddAfter),
            Action::Close => {
                self.zoomed = false;
                let view = &mut self.tab_mut().view;
                (view.selected, view.story) = (None, None);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn perform_in_inspector(&mut self, action: Action) -> bool {
        let Screen::Inspector(inspector) = &mut self.screen else { return false };
        let trace = &self.tabs[self.current].player.trace;
        match action {
            Action::Select if inspector.typing => inspector.search(),
            Action::Close if !inspector.typing => return false,
            Action::Close | Action::Search | Action::ClearLine => {
                inspector.typing = action != Action::Close;
                inspector.query.clear();
            }
            Action::Type(key) if key.code == KeyCode::Backspace => drop(inspector.query.pop()),
            Action::Type(key) => inspector.query.extend(key.code.as_char()),
            Action::Next => inspector.search(),
            Action::Select => inspector.toggle(),
            Action::UnfoldAll => inspector.toggle_all(),
            Action::Sideways(by) => {
                let node = inspector.node.saturating_add_signed(by).min(trace.nodes.len().saturating_sub(1));
                **inspector = Inspector::of(trace, node);
            }
            Action::Copy => {
                let section = inspector.section().map(|at| inspector.inspection.sections[at].clone());
                self.effects.extend(section.map(|section| Effect::Copy { text: section.text, label: section.name }));
            }
            _ => return false,
        }
        true
    }

    pub(super) fn perform_in_comparison(&mut self, action: Action) -> bool {
        if let Some(Comparison { runs, job, is_fork, .. }) =
            self.comparison.as_ref().filter(|_| action == Action::Export)
        {
            let runs =
                runs.iter().map(|(session_config, player)| (session_config.label(), player.log.clone())).collect();
            self.queue(Task::Export { runs, job: job.clone(), is_fork: *is_fork });
            return true;
        }
        let (Screen::Comparison { page, scroll }, Action::Sideways(by)) = (&mut self.screen, action) else {
            return false;
        };
        *page = turned(*page, by, COMPARISON_PAGES.len());
        *scroll = Scroll::default();
        true
    }

    pub(super) fn perform_in_servers(&mut self, action: Action) -> bool {
        let Screen::Servers { cursor, .. } = &self.screen else { return false };
        let tab = &self.tabs[self.current];
        let mut tools = tab.servers.iter().flat_map(|server| server.tools.iter().map(move |tool| (server, tool)));
        let Some((server, tool)) = tools.nth(*cursor) else { return false };
        match action {
            Action::Toggle => tab.disabled_tools.toggle(&tool.spec.name),
            Action::Fault => {
                let name = tool.spec.name.clone();
                let fault = Fault::after(tab.session_config.faults.get(&name.to_lowercase()));
                let typed = format!("/fault {name} {}", fault.as_ref().map_or("off".into(), Fault::to_string));
                let screen = std::mem::replace(&mut self.screen, Screen::Panes);
                self.start(&typed, UserCommand::Fault(name, fault));
                self.screen = screen;
            }
            Action::Select => {
                let message = format!("{}: {}", tool.tool, tool.spec.description);
                let owner = FormOwner::Manual { server: server.name.clone(), tool: tool.tool.clone() };
                self.forms.push(OpenForm::new(&Elicitation { message, schema: tool.spec.parameters.clone() }, owner));
            }
            _ => return false,
        }
        true
    }

    /// The rows that a page key moves by.
    pub(super) fn page_rows(&self) -> isize {
        let area = self.areas.iter().find(|(pane, _)| *pane == self.focus);
        area.map_or(16, |(_, area)| area.height.max(4) as isize - 3)
    }

    pub(super) fn scroll(&mut self, pane: Pane, rows: isize) {
        let tab = &mut self.tabs[self.current];
        match (&mut self.screen, pane) {
            (Screen::Help(scroll) | Screen::Comparison { scroll, .. }, _) => scroll.by(rows),
            (Screen::Inspector(inspector), _) => inspector.move_by(rows),
            (Screen::Servers { cursor, .. }, _) => {
                let tools: usize = tab.servers.iter().map(|server| server.tools.len()).sum();
                *cursor = cursor.saturating_add_signed(rows).min(tools.saturating_sub(1));
            }
            (Screen::Audit(screen), _) => {
                let last = screen.rows(&tab.view.audit).len().saturating_sub(1);
                tab.view.audit.cursor = tab.view.audit.cursor.saturating_add_signed(rows).min(last);
            }
            (Screen::Reader, _) => self.reader.page_mut().scroll_by(rows),
            (Screen::Panes, Pane::Chat) => tab.view.chat.by(rows),
            (Screen::Panes, Pane::Paper) => tab.view.paper.by(rows),
            (Screen::Panes, Pane::Context) => self.move_in_map(rows),
            (Screen::Turn, _) => tab.turn.iter_mut().for_each(|turn| turn.inspector.scroll_by(rows)),
            (Screen::Lesson(_) | Screen::ForkEditor(_), _) => {}
            (Screen::Panes, Pane::Trace) => {
                let (all, at) = trace_rows(tab);
                let to = at.unwrap_or(0).saturating_add_signed(rows).min(all.len().saturating_sub(1));
                tab.view.selected = all.get(to).map(|(row, _)| *row);
            }
        }
    }

    fn move_in_map(&mut self, by: isize) {
        let map = self.trace().context_map();
        let last = map.len().saturating_sub(1);
        let moved = self.tab().selected_block(&map).map(|at| at.saturating_add_signed(by).min(last));
        self.select_block(moved.unwrap_or(if by < 0 { last } else { 0 }));
    }

    /// Selects a block of the context, and the row of the trace that it came from.
    pub(super) fn select_block(&mut self, at: usize) {
        if let Some(block) = self.trace().context_map().get(at) {
            let view = &mut self.tab_mut().view;
            (view.block, view.selected) = (Some(at), Some(TraceRow::Node(block.node)));
        }
    }

    fn choose_story(&mut self, by: isize) {
        let view = &mut self.tab_mut().view;
        let stories = &view.paper_rows.stories;
        let at = stories.iter().position(|(id, _)| Some(id) == view.story.as_ref());
        if let Some((id, _)) = stories.get(at.map_or(0, |at| turned(at, by, stories.len()))) {
            view.story = Some(id.clone());
        }
    }

    fn edit_paper(&mut self, typed: &str, edit: impl FnOnce(String) -> PaperEdit) {
        let view = &self.tab().view;
        match view.story.clone().filter(|chosen| view.paper_rows.stories.iter().any(|(id, _)| id == chosen)) {
            Some(story) => self.start(typed, UserCommand::EditPaper(edit(story))),
            None => self.notify("Choose a story first, with ← and →."),
        }
    }

    fn fold(&mut self) {
        let tab = self.tab_mut();
        let (all, at) = trace_rows(tab);
        if let Some((row, _)) = at.and_then(|at| all.get(at)) {
            tab.view.selected = Some(*row);
            if !tab.view.toggled.remove(row) {
                tab.view.toggled.insert(*row);
            }
        }
    }
}
