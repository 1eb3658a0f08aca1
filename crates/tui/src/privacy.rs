//! Redacts personal data, for when the screen is shown to a class. Events are redacted on their way to the screen,
//! before line wrapping can split a word. The log, its recording and the model's requests are left as they are.

use std::sync::Arc;

use anyhow::Result;
use copydesk_context::{Artifact, Block, BlockContent, ElicitationResult, Event, EventKind, Outcome};
use copydesk_memory::ReaderProfile;
use copydesk_paper::DraftSnapshot;
use copydesk_platform::Config;
use regex::{Regex, RegexBuilder};
use serde_json::Value;

const HIDDEN: &str = "•••";

/// The words to hide, wherever they occur.
#[derive(Clone, Debug)]
pub struct Redactor(Regex);

impl Redactor {
    /// The reader's own interests and habits, and all that [`Self::of_settings`] hides.
    pub fn of(config: &Config) -> Result<Self> {
        let reader = ReaderProfile::open(config.config_dir.join("interests.md"), &config.data_dir)?;
        let interests = reader.interests()?;
        let habits = reader.preferences()?.into_iter().map(|habit| habit.content);
        let words = [interests.topics, interests.sources, interests.notes].concat();
        Self::of_words(settings(config).into_iter().chain(words).chain(habits))
    }

    /// Mail addresses, the city, calendars' addresses and the home folder: all that can show in a lesson.
    pub fn of_settings(config: &Config) -> Result<Self> {
        Self::of_words(settings(config))
    }

    fn of_words(words: impl IntoIterator<Item = String>) -> Result<Self> {
        // In a tool's arguments a word is inside JSON, where its quotes and backslashes are escaped.
        let spellings = |word: String| {
            let json = Value::from(word.trim()).to_string();
            [json[1..json.len() - 1].to_owned(), word.trim().to_owned()]
        };
        let mut words: Vec<_> = words.into_iter().flat_map(spellings).filter(|word| !word.is_empty()).collect();
        words.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        words.dedup();
        let pattern = |word: &String| {
            let edge =
                |end: Option<char>| if end.is_some_and(|end| end.is_ascii_alphanumeric()) { r"(?-u:\b)" } else { "" };
            format!("{}{}{}", edge(word.chars().next()), regex::escape(word), edge(word.chars().last()))
        };
        let any_address = r"[A-Za-z0-9._+-]+@[A-Za-z0-9-]+\.[A-Za-z0-9.-]*[A-Za-z]".to_owned();
        let patterns: Vec<_> = [any_address].into_iter().chain(words.iter().map(pattern)).collect();
        Ok(Self(RegexBuilder::new(&patterns.join("|")).case_insensitive(true).size_limit(1 << 27).build()?))
    }

    /// The bytes of `text` that must not be seen.
    pub fn find(&self, text: &str) -> Vec<std::ops::Range<usize>> {
        self.0.find_iter(text).map(|found| found.range()).collect()
    }

    pub fn text(&self, text: &str) -> String {
        self.0.replace_all(text, HIDDEN).into()
    }
}

impl PartialEq for Redactor {
    fn eq(&self, other: &Self) -> bool {
        self.0.as_str() == other.0.as_str()
    }
}

fn settings(config: &Config) -> Vec<String> {
    let settings = &config.settings;
    let home = std::env::home_dir().filter(|home| home.parent().is_some());
    // "Leeds, UK" is printed as "Leeds" too.
    let town = settings.city.as_deref().and_then(|city| city.split(',').next()).map(String::from);
    let single =
        [settings.city.clone(), town, settings.calendar.file.clone(), home.map(|home| home.display().to_string())];
    single.into_iter().flatten().chain(settings.calendar.subscriptions.clone()).collect()
}

/// Redacts the events of one conversation, which it must be given in order.
#[derive(Default)]
pub struct EventRedactor {
    pub redactor: Option<Redactor>,
    /// The calendar has been opened. A model can retell an agenda in any words, so none are shown from then on.
    hide_all: bool,
}

impl EventRedactor {
    pub fn new(redactor: Option<Redactor>) -> Self {
        Self { redactor, hide_all: false }
    }

    pub fn pass(&mut self, event: &Arc<Event>) -> Arc<Event> {
        let Some(redactor) = &self.redactor else { return event.clone() };
        self.hide_all |= opens_calendar(&event.kind);
        let hide = |text: &mut String| {
            *text = if self.hide_all && !text.is_empty() { format!("{HIDDEN} (private)") } else { redactor.text(text) }
        };
        let mut event = Event::clone(event);
        match &mut event.kind {
            EventKind::RunStarted(run) => {
                [&mut run.typed, &mut run.wire].into_iter().for_each(|text| *text = redactor.text(text))
            }
            EventKind::Block(block) => hide_block(Arc::make_mut(block), &hide),
            // A word may arrive in two pieces, so a reply shows only when it is whole.
            EventKind::TextDelta { text } => text.clear(),
            EventKind::RunEnded { outcome: Outcome::Failed(text) }
            | EventKind::ModelFailed { error: text }
            | EventKind::ToolCall { arguments: text, .. }
            | EventKind::Progress { message: text, .. }
            | EventKind::Note { text }
            | EventKind::AppMessage { text } => hide(text),
            EventKind::RpcFrame { json, .. } => {
                let body = json.as_object_mut().into_iter().flatten();
                body.filter(|(key, _)| !["jsonrpc", "method"].contains(&key.as_str()))
                    .for_each(|(_, part)| hide_json(part, &hide));
            }
            EventKind::ToolResult { artifact, .. } => {
                *artifact = artifact.as_ref().and_then(Artifact::read).map(|draft| hide_draft(draft, redactor).into())
            }
            EventKind::Assessment { assessment } => {
                let mut json = assessment.read().unwrap_or_default();
                hide_json(&mut json, &hide);
                *assessment = Artifact::new(&json);
            }
            EventKind::Elicitation(form) => hide(&mut form.message),
            EventKind::ElicitationResult { answer: ElicitationResult::Accept { content }, .. } => {
                content.values_mut().for_each(|value| hide_json(value, &hide))
            }
            _ => {}
        }
        event.into()
    }
}

/// The model's reply names the tool, with its arguments, before the call is logged.
fn opens_calendar(kind: &EventKind) -> bool {
    let is_calendars =
        |tool: &str| ["list_events", "add_event", "delete_event"].iter().any(|name| tool.ends_with(name));
    match kind {
        EventKind::ToolCall { server, .. } => server == "calendar",
        EventKind::Block(block) => {
            block.message().is_some_and(|said| said.calls.iter().any(|call| is_calendars(&call.name)))
        }
        _ => false,
    }
}

fn hide_block(block: &mut Block, hide: &impl Fn(&mut String)) {
    if let BlockContent::Message(message) = &mut block.content {
        hide(&mut message.text);
        message.calls.iter_mut().for_each(|call| hide(&mut call.arguments));
        message.provider_data = None;
    }
}

fn hide_json(value: &mut Value, hide: &impl Fn(&mut String)) {
    match value {
        Value::String(text) => hide(text),
        Value::Array(items) => items.iter_mut().for_each(|item| hide_json(item, hide)),
        Value::Object(fields) => {
            // A result's `_meta` carries the whole paper, agenda and all.
            fields.retain(|key, _| !["copydesk/galley", "notices"].contains(&key.as_str()));
            fields.values_mut().for_each(|field| hide_json(field, hide));
        }
        _ => {}
    }
}

/// The weather and the agenda are left out, and so is why each story was chosen.
fn hide_draft(mut snapshot: DraftSnapshot, redactor: &Redactor) -> DraftSnapshot {
    let edition = &mut snapshot.edition;
    edition.notices.clear();
    for failure in &mut edition.missing {
        failure.what = redactor.text(&failure.what);
        failure.why = redactor.text(&failure.why);
    }
    for article in edition.sections.iter_mut().flat_map(|section| &mut section.articles) {
        article.title = redactor.text(&article.title);
        article.summary = redactor.text(&article.summary);
        article.reason.clear();
        article.tags.clear();
    }
    snapshot
}
