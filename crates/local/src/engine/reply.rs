//! Writes one reply, token by token. It is prose until the model opens a tool call, and a grammar holds it from there.
//! A small model often leaves out the token that opens a call, so a line that starts as a call does is one too.
//!
//! The likeliest token that is allowed is always taken, so a request gets the same reply each time. Tokens that the
//! grammar forces need no choice, and are read by the model together.

use anyhow::{Context, Result};
use copydesk_context::{Message, Role, ToolCall};
use llguidance::Matcher;
use serde_json::{Value, json};

use super::choice::ToolChoice;
use super::grammar::Grammars;
use super::template::{CALL_TAIL, call_head};
use super::vocabulary::Vocabulary;
use crate::protocol::{Job, Report};

pub struct ReplyWriter<'a> {
    vocabulary: &'a Vocabulary,
    grammars: &'a Grammars,
    tools: ToolChoice,
    stage: Stage,
    text: Vec<u8>,
    /// How much of `text` has been reported.
    reported: usize,
    /// What the present stage of a call has written.
    call_text: Vec<u8>,
    notes: Vec<String>,
}

enum Stage {
    Prose,
    Answer(Matcher),
    CallHead(Matcher),
    Arguments(Matcher, String),
    Ended(Option<ToolCall>),
}

impl<'a> ReplyWriter<'a> {
    pub fn new(job: &Job, vocabulary: &'a Vocabulary, grammars: &'a Grammars) -> Result<Self> {
        let answer = job.format.as_ref().map(|format| grammars.answer(format));
        let stage = answer.transpose().context("the reply's format can't be used")?.map_or(Stage::Prose, Stage::Answer);
        let tools = ToolChoice::of(&job.tools, &job.messages);
        let (text, call_text, notes) = Default::default();
        Ok(Self { vocabulary, grammars, tools, stage, text, reported: 0, call_text, notes })
    }

    pub fn has_ended(&self) -> bool {
        matches!(self.stage, Stage::Ended(_))
    }

    /// Chooses the next token. Returns it with those that must follow it, `room` at most.
    pub fn advance(&mut self, logits: &[f32], room: usize) -> Result<Vec<u32>> {
        let mut tokens = vec![self.choose(logits)?];
        let mut written = 0;
        while written < tokens.len().min(room) && !self.has_ended() {
            self.write(tokens[written])?;
            written += 1;
            if let Some(matcher) = self.stage.matcher().filter(|_| written == tokens.len()) {
                tokens.extend(matcher.compute_ff_tokens());
            }
        }
        tokens.truncate(written);
        Ok(tokens)
    }

    /// What there is to tell since this was last asked. White space, or a part of a character, waits for what follows.
    pub fn reports(&mut self) -> Vec<Report> {
        let mut reports: Vec<_> = self.notes.drain(..).map(Report::Note).collect();
        let text = self.whole_text();
        if text.len() > self.reported {
            reports.push(Report::Text(text[self.reported..].into()));
            self.reported = text.len();
        }
        reports
    }

    pub fn message(&self) -> Message {
        let call = if let Stage::Ended(call) = &self.stage { call.clone() } else { None };
        Message { calls: call.into_iter().collect(), ..Message::new(Role::Assistant, self.whole_text()) }
    }

    fn whole_text(&self) -> String {
        let line = self.last_line();
        let may_be_call = |(name, _): &(String, Value)| call_head(name).trim_start().as_bytes().starts_with(line);
        let held_back = match self.stage {
            Stage::Prose if self.tools.callable.iter().any(may_be_call) => line.len(),
            _ => self.text.utf8_chunks().last().map_or(0, |chunk| chunk.invalid().len()),
        };
        String::from_utf8_lossy(&self.text[..self.text.len() - held_back]).trim().into()
    }

    fn last_line(&self) -> &[u8] {
        self.text.rsplit(|byte| *byte == b'\n').next().unwrap_or_default()
    }

    /// Goes on to the arguments, if the last line of prose is the head of a call that can be made.
    fn take_up_bare_call(&mut self) -> Result<()> {
        let line = self.last_line();
        let named = self.tools.callable.iter().find(|(name, _)| call_head(name).trim_start().as_bytes() == line);
        if let Some((name, schema)) = named.cloned() {
            self.text.truncate(self.text.len() - line.len());
            self.stage = self.arguments_stage(name, &schema)?;
        }
        Ok(())
    }

    fn arguments_stage(&mut self, name: String, schema: &Value) -> Result<Stage> {
        let matcher = self.grammars.arguments(schema).or_else(|error| {
            self.notes.push(format!("The arguments for {name} are held to JSON, but not to its schema: {error}"));
            self.grammars.arguments(&json!({"type": "object"}))
        })?;
        Ok(Stage::Arguments(matcher, name))
    }

    fn choose(&mut self, logits: &[f32]) -> Result<u32> {
        let (vocabulary, controls) = (self.vocabulary, self.vocabulary.controls);
        let may_call = !self.tools.callable.is_empty()
            && (matches!(self.stage, Stage::Prose) || matches!(self.stage, Stage::Answer(_)) && self.text.is_empty());
        if may_call && self.tools.is_required {
            return Ok(controls.call.open);
        }
        let mask = self.stage.matcher().map(Matcher::compute_mask_or_eos).transpose()?;
        likeliest(logits, |token| match &mask {
            _ if token == controls.call.open => may_call,
            Some(mask) => mask.is_allowed(token),
            None => token == controls.turn.close || vocabulary.text(token).is_some(),
        })
    }

    fn write(&mut self, token: u32) -> Result<()> {
        let Some(bytes) = self.vocabulary.text(token) else {
            self.stage = match token == self.vocabulary.controls.call.open {
                true => Stage::CallHead(self.grammars.call_head(self.tools.offered.iter().map(String::as_str))?),
                false => Stage::Ended(None),
            };
            return Ok(());
        };
        let is_text = matches!(self.stage, Stage::Prose | Stage::Answer(_));
        if is_text { &mut self.text } else { &mut self.call_text }.extend(bytes);
        let Some(matcher) = self.stage.matcher() else { return self.take_up_bare_call() };
        matcher.consume_token(token)?;
        if matcher.is_stopped() {
            self.stage = self.next_stage()?;
        }
        Ok(())
    }

    /// What follows once the present grammar is complete.
    fn next_stage(&mut self) -> Result<Stage> {
        let written = String::from_utf8(std::mem::take(&mut self.call_text))?;
        Ok(match &self.stage {
            Stage::CallHead(_) => {
                let named = self.tools.callable.iter().find(|(name, _)| call_head(name) == written);
                let (name, schema) = named.context("the grammar let an unknown tool through")?.clone();
                self.arguments_stage(name, &schema)?
            }
            Stage::Arguments(_, name) => Stage::Ended(Some(ToolCall {
                id: format!("call_{:08x}", uuid::Uuid::new_v4().as_fields().0),
                name: name.clone(),
                arguments: written.strip_suffix(CALL_TAIL).unwrap_or(&written).trim_start().into(),
            })),
            _ => Stage::Ended(None),
        })
    }
}

impl Stage {
    fn matcher(&mut self) -> Option<&mut Matcher> {
        match self {
            Self::Answer(matcher) | Self::CallHead(matcher) | Self::Arguments(matcher, _) => Some(matcher),
            Self::Prose | Self::Ended(_) => None,
        }
    }
}

fn likeliest(logits: &[f32], is_allowed: impl Fn(u32) -> bool) -> Result<u32> {
    let (mut best, mut best_logit) = (None, f32::NEG_INFINITY);
    for (token, logit) in (0..).zip(logits) {
        if *logit > best_logit && is_allowed(token) {
            (best, best_logit) = (Some(token), *logit);
        }
    }
    best.context("the model scored no token, so its file may be damaged")
}
