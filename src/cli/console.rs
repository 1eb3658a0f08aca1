//! Elicitation at standard input. A form is asked a field a line, in the server's order, and the last one submits.

use std::io::{IsTerminal, Write};

use anyhow::{Context, Result, bail};
use async_trait::async_trait;
use copydesk_context::{Elicitation, ElicitationResult, Field, FieldKind, Inspection, Message, Request, SpanId};
use copydesk_platform::text::one_line;
use serde_json::{Map, Value};
use tokio::io::{AsyncBufReadExt, BufReader, Lines, Stdin};
use tokio::sync::Mutex;

use super::output;
use crate::runtime::Elicitor;

const HAND_BACK: &str = "/model";

pub struct Console {
    lines: Mutex<Lines<BufReader<Stdin>>>,
    /// Held for a whole form, so that two asked at once don't share their lines.
    asking: Mutex<()>,
}

impl Default for Console {
    fn default() -> Self {
        Self { lines: BufReader::new(tokio::io::stdin()).lines().into(), asking: Mutex::default() }
    }
}

impl Console {
    /// The next line, or `None` at the end of input.
    pub async fn ask(&self, prompt: &str) -> Option<String> {
        let end = if std::io::stdin().is_terminal() { " " } else { "\n" };
        let _ = write!(std::io::stderr(), "{}{end}", one_line(prompt));
        self.lines.lock().await.next_line().await.ok().flatten().map(|line| line.trim().to_owned())
    }
}

#[async_trait]
impl Elicitor for Console {
    async fn answer(&self, form: &Elicitation, _: SpanId) -> ElicitationResult {
        let _lock = self.asking.lock().await;
        let fields = form.fields();
        let mut content = Map::new();
        output::note(&form.message);
        if fields.is_empty() {
            return match self.ask("yes or no:").await.map(|line| line.to_lowercase()).as_deref() {
                Some("y" | "yes") => ElicitationResult::Accept { content },
                None | Some("/cancel") => ElicitationResult::Cancel,
                Some(_) => ElicitationResult::Decline,
            };
        }
        for field in fields {
            loop {
                let prompt = question(&field);
                let hide = field.is_secret() && std::io::stdin().is_terminal();
                let typed = if hide { hidden(prompt).await } else { self.ask(&prompt).await };
                match typed.as_deref() {
                    None | Some("/cancel") => return ElicitationResult::Cancel,
                    Some("/decline") => return ElicitationResult::Decline,
                    Some(typed) => match field.read(typed) {
                        Ok(value) => break content.extend(value.map(|value| (field.name.clone(), value))),
                        Err(complaint) => {
                            output::note(format!("{} {complaint}. (/decline or /cancel ends the form.)", field.title))
                        }
                    },
                }
            }
        }
        ElicitationResult::Accept { content }
    }

    /// Prints what is new in the request, since the rest has been printed before.
    async fn reply_to(&self, request: &Request) -> Result<Option<Message>> {
        let inspection = Inspection::of_request(request, "you");
        for section in inspection.sections.iter().filter(|section| section.new) {
            output::note(format!("--- {} ---\n{}", section.name, section.text.trim_end()));
        }
        output::note(format!("{} Reply with TOOL {{JSON}}, an answer, or {HAND_BACK}.", inspection.summary.join(" ")));
        loop {
            match self.ask("you:").await.context("the input ended while it was your turn to reply")?.as_str() {
                "" => {}
                HAND_BACK => return Ok(None),
                "/quit" | "/cancel" => bail!("you gave no reply"),
                line => match Message::typed_reply(line, &request.tools, request.messages.len()) {
                    Ok(reply) => return Ok(Some(reply)),
                    Err(error) => output::note(format!("{error:#}")),
                },
            }
        }
    }
}

/// A line from the terminal, not echoed.
async fn hidden(prompt: String) -> Option<String> {
    let _ = write!(std::io::stderr(), "{} ", one_line(&prompt));
    tokio::task::spawn_blocking(|| console::Term::stderr().read_secure_line().ok()).await.ok().flatten()
}

fn question(field: &Field) -> String {
    let titles =
        |choices: &[(String, String)]| choices.iter().map(|(_, title)| title.as_str()).collect::<Vec<_>>().join(", ");
    let hint = match &field.kind {
        FieldKind::YesNo => "yes or no".into(),
        FieldKind::OneOf(choices) => titles(choices),
        FieldKind::AnyOf(choices) => format!("any of {}", titles(choices)),
        _ => field.description.clone(),
    };
    let hint = if hint.is_empty() { hint } else { format!(" ({hint})") };
    // What Enter alone gives, as it would be typed.
    let unless_typed = match &field.default {
        Some(default) => format!(" [{}]", as_typed(default, &field.kind)),
        None if field.required => String::new(),
        None => " [skip]".into(),
    };
    format!("{}{hint}{unless_typed}:", field.title)
}

fn as_typed(value: &Value, kind: &FieldKind) -> String {
    match (value, kind) {
        (Value::Bool(yes), _) => if *yes { "yes" } else { "no" }.into(),
        (Value::Array(items), _) => items.iter().map(|item| as_typed(item, kind)).collect::<Vec<_>>().join(", "),
        (Value::String(text), FieldKind::OneOf(choices) | FieldKind::AnyOf(choices)) => {
            choices.iter().find(|(value, _)| value == text).map_or(text, |(_, title)| title).clone()
        }
        (Value::String(text), _) => text.clone(),
        (other, _) => other.to_string(),
    }
}
