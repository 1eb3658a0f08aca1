//! SmolLM3's chat template: a conversation as the tokens that the model was trained on, with its thinking switched off.
//!
//! The template that comes with the model leaves earlier tool calls out. Here they are written just as the model
//! writes them, so that it knows what it has done, and a reply's tokens are still in the cache on the next turn.

use anyhow::Result;
use copydesk_context::{Message, Role, ToolSpec};
use serde_json::json;

use super::vocabulary::{Controls, Pair, Vocabulary};

const TOOL_RULES: &str = "You have access to them: when one can help, call it yourself, and do not describe it. To get an \
    ID, first call a function that searches or lists. Leave out any optional argument that the user did not ask for.";
/// The template has no mark for an error, and the model would take one for a result with nothing in it.
const FAILED_CALL: &str = "\nThat call failed. Correct it if you can. If not, tell me that it failed, and why.";

/// The prompt for the reply that follows these messages.
pub fn render(tools: &[ToolSpec], messages: &[Message], vocabulary: &Vocabulary) -> Result<Vec<u32>> {
    let mut prompt = Prompt { controls: vocabulary.controls, pieces: Vec::new() };
    let (instructions, turns) = match messages {
        [first, rest @ ..] if first.role == Role::System => (first.text.trim_end(), rest),
        _ => ("You are a helpful assistant.", messages),
    };
    prompt.system(instructions, tools);
    turns.iter().for_each(|message| prompt.turn(message));
    prompt.open_reply();

    let mut tokens = Vec::new();
    for piece in prompt.pieces {
        match piece {
            Piece::Text(text) => tokens.extend(vocabulary.encode(&text)?),
            Piece::Control(token) => tokens.push(token),
        }
    }
    Ok(tokens)
}

/// What stands between the opening of a call and its arguments, but for a space.
pub fn call_head(tool: &str) -> String {
    format!("\n{{\"name\": {}, \"arguments\":", json!(tool))
}

/// What stands between a call's arguments and its closing.
pub const CALL_TAIL: &str = "}\n";

struct Prompt {
    controls: Controls,
    pieces: Vec<Piece>,
}

enum Piece {
    Text(String),
    Control(u32),
}

impl Prompt {
    fn system(&mut self, instructions: &str, tools: &[ToolSpec]) {
        self.open("system");
        self.text(&format!("## Metadata\n\nReasoning Mode: /no_think\n\n## Custom Instructions\n\n{instructions}\n\n"));
        if !tools.is_empty() {
            self.text("### Tools\n\nYou may call these functions to help the user, one at a time:\n\n<tools>\n");
            tools.iter().for_each(|tool| self.text(&format!("{}\n", json!(tool))));
            self.text(&format!("</tools>\n\n{TOOL_RULES} For each call, return a json object within "));
            self.between(self.controls.call, "");
            self.text(" XML tags:\n");
            self.between(self.controls.call, "\n{\"name\": <function-name>, \"arguments\": <args-json-object>}\n");
            self.text("\n\n");
        }
        self.close();
    }

    fn turn(&mut self, message: &Message) {
        match message.role {
            Role::Assistant => {
                self.open_reply();
                self.text(&message.text);
                for (at, call) in message.calls.iter().enumerate() {
                    self.text(if at > 0 || !message.text.is_empty() { "\n" } else { "" });
                    let arguments = if call.arguments.trim().is_empty() { "{}" } else { &call.arguments };
                    self.between(self.controls.call, &format!("{} {arguments}{CALL_TAIL}", call_head(&call.name)));
                }
            }
            Role::Tool => {
                self.open("user");
                self.between(self.controls.result, &format!("\n{}\n", message.text));
                self.text(if message.is_error { FAILED_CALL } else { "" });
            }
            // Shown the tags around a resource, the model writes its own answers between such tags.
            Role::Resource => {
                self.open("user");
                self.text(&format!("For reference:\n{}", message.resource_text()));
            }
            Role::System | Role::User => {
                self.open(if message.role == Role::System { "system" } else { "user" });
                self.text(&message.text);
            }
        }
        self.close();
    }

    fn open(&mut self, speaker: &str) {
        self.pieces.push(Piece::Control(self.controls.turn.open));
        self.text(&format!("{speaker}\n"));
    }

    fn open_reply(&mut self) {
        self.open("assistant");
        self.between(self.controls.think, "\n\n");
        self.text("\n");
    }

    fn close(&mut self) {
        self.pieces.push(Piece::Control(self.controls.turn.close));
        self.text("\n");
    }

    fn between(&mut self, pair: Pair, text: &str) {
        self.pieces.extend([Piece::Control(pair.open), Piece::Text(text.into()), Piece::Control(pair.close)]);
    }

    /// Neighbouring texts are joined, since a token may span them.
    fn text(&mut self, text: &str) {
        match self.pieces.last_mut() {
            Some(Piece::Text(last)) => last.push_str(text),
            _ => self.pieces.push(Piece::Text(text.into())),
        }
    }
}
