//! The user's turn in the model's place: choosing a tool, filling in its form, answering, or handing back.

use copydesk_context::{Elicitation, Message, Request, with_shown_ids};
use serde_json::{Map, Value, json};

use crate::keys::Action;
use crate::state::{App, FormOwner, OpenForm, Screen, TabId, Task, Turn, turned};

const ANSWER: &str = "answer";

impl App {
    pub(super) fn begin_turn(&mut self, id: TabId, request: Request) {
        let Some(tab) = self.tabs.iter_mut().chain(&mut self.other_mode_tabs).find(|tab| tab.id == id) else { return };
        tab.turn = Some(Turn::of(request));
        tab.player.skip_to_end();
        if self.tab().id == id && matches!(self.screen, Screen::Panes) {
            self.screen = Screen::Turn;
        }
    }

    pub(super) fn perform_in_turn(&mut self, action: Action) -> bool {
        let (id, rows) = (self.tab().id, self.page_rows());
        let Some(turn) = &mut self.tabs[self.current].turn else { return false };
        match action {
            Action::Sideways(by) => turn.choice = turned(turn.choice, by, turn.request.tools.len() + 1),
            Action::Page(pages) => turn.inspector.scroll_by(pages * rows),
            Action::Scroll(rows) => turn.inspector.scroll_by(rows),
            Action::HandBack => self.end_turn(None),
            Action::Select => {
                let tool = turn.request.tools.get(turn.choice);
                let form = match tool {
                    Some(tool) => Elicitation {
                        message: format!("{}: {}", tool.name, tool.description),
                        schema: with_shown_ids(&tool.parameters, &turn.request.messages),
                    },
                    None => Elicitation {
                        message: "Write the answer. A tool's name and its JSON arguments make a call instead.".into(),
                        schema: json!({"properties": {ANSWER: {"type": "string"}}, "required": [ANSWER]}),
                    },
                };
                self.forms.push(OpenForm::new(&form, FormOwner::Reply(id, tool.map(|tool| tool.name.clone()))));
            }
            _ => return false,
        }
        true
    }

    /// Sends what the user filled in: the arguments of `tool`, or else the answer.
    pub(super) fn reply_with(&mut self, tool: Option<String>, filled: Map<String, Value>) {
        let Some(Turn { request, .. }) = &self.tab().turn else { return };
        let turn = request.messages.len();
        let reply = match tool {
            Some(tool) => Ok(Message::reply("", vec![(tool, Value::from(filled).to_string())], turn)),
            None => Message::typed_reply(filled[ANSWER].as_str().unwrap_or_default(), &request.tools, turn),
        };
        match reply {
            Ok(reply) => self.end_turn(Some(reply)),
            Err(error) => self.notify(error),
        }
    }

    fn end_turn(&mut self, reply: Option<Message>) {
        self.tab_mut().turn = None;
        self.screen = Screen::Panes;
        self.queue(Task::Reply(self.tab().id, reply));
    }
}
