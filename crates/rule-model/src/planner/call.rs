//! A tool call that has been made, and what the request still shows of its result. A context technique may have
//! cleared that, had a sub-agent report on it, or offloaded it behind a preview that `read_result` reads on from.

use copydesk_context::techniques::clear;
use copydesk_context::techniques::offload::{self, Excerpt};
use copydesk_context::{Message, ToolCall};
use copydesk_paper::{Fix, Verdict};
use serde_json::{Value, json};

use crate::technique_text;

/// A tool's usual name, and its arguments. A null argument is left out of the call.
pub type PlannedCall = (&'static str, Value);

/// A call that has been made. A summary lists these as JSON.
#[derive(Clone, serde::Deserialize)]
pub struct Call {
    /// The tool's usual name, and the name that it was called by.
    pub tool: String,
    #[serde(skip)]
    pub name: String,
    pub arguments: Value,
    pub result: Result<String, String>,
    /// The result's structured content, if that is a judgement of a draft.
    pub verdict: Option<Verdict>,
    /// For an offloaded result: the preview with the pages that have been read of it, and the call that reads on.
    #[serde(skip)]
    pub read_back: Option<String>,
    #[serde(skip)]
    pub next_page: Option<PlannedCall>,
}

impl Call {
    /// A call with its result, which is among the messages that follow it.
    pub fn answered(call: &ToolCall, following: &[Message]) -> Option<Self> {
        let result = following.iter().find(|message| message.call_id.as_ref() == Some(&call.id))?;
        let verdict = result.read();
        let result = result.tool_outcome().map(String::from).map_err(String::from);
        let arguments = call.arguments.parse().ok()?;
        Some(Self {
            tool: call.name.clone(),
            name: String::new(),
            arguments,
            result,
            verdict,
            read_back: None,
            next_page: None,
        })
    }

    /// What stands in the result's place: all of it, a preview, a sub-agent's report, or nothing.
    pub fn shown(&self) -> &str {
        let text = self.result.as_deref().unwrap_or_default();
        let inside = technique_text::excerpt_in(text).map(|excerpt| excerpt.text).or(technique_text::report_in(text));
        if text.starts_with(clear::MARKER) { "" } else { inside.unwrap_or(text) }
    }

    /// As much of the result as is known.
    pub fn text(&self) -> &str {
        self.read_back.as_deref().unwrap_or(self.shown())
    }

    /// The same, for a call that the task can't do without.
    pub fn required(&self) -> Result<&str, String> {
        let stopped = |error| format!("I stopped, because `{}` failed: {error}", self.name);
        self.result.as_ref().map(|_| self.text()).map_err(stopped)
    }

    /// A summary of the conversation keeps a result's words alone.
    pub fn is_approval(&self) -> bool {
        self.verdict.as_ref().map_or(self.text().starts_with("APPROVED"), |verdict| verdict.approved)
    }

    pub fn fixes(&self) -> &[Fix] {
        self.verdict.as_ref().map_or(&[], |verdict| &verdict.fixes)
    }

    pub fn is_cleared(&self) -> bool {
        self.result.is_ok() && self.shown().is_empty()
    }

    pub fn is_whole(&self) -> bool {
        !self.is_cleared() && self.next_page.is_none()
    }

    pub fn argument(&self, name: &str) -> &str {
        self.arguments[name].as_str().unwrap_or_default()
    }

    pub fn list(&self, name: &str) -> impl Iterator<Item = &str> {
        self.arguments[name].as_array().into_iter().flatten().filter_map(Value::as_str)
    }

    pub fn is(&self, (tool, arguments): &PlannedCall) -> bool {
        self.tool == *tool && self.arguments == without_nulls(arguments)
    }
}

/// Joins each preview among these calls to the pages that continue it.
pub fn join_pages(calls: &mut [Call]) {
    let pages: Vec<_> = calls.iter().filter(|it| it.tool == offload::TOOL).flat_map(|it| it.result.clone()).collect();
    let pages: Vec<_> = pages.iter().filter_map(|page| technique_text::excerpt_in(page)).collect();
    for call in calls {
        let Some(preview) = call.result.as_deref().ok().and_then(technique_text::excerpt_in) else { continue };
        let Excerpt { handle, mut end, length, text, .. } = preview;
        while let Some(page) = pages.iter().find(|page| page.handle == handle && page.start == end && page.end > end) {
            call.read_back.get_or_insert_with(|| text.into()).push_str(page.text);
            end = page.end;
        }
        call.next_page = (end < length).then(|| (offload::TOOL, json!({"handle": handle, "start": end})));
    }
}

pub fn without_nulls(arguments: &Value) -> Value {
    let given = arguments.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null());
    Value::Object(given.map(|(name, value)| (name.clone(), value.clone())).collect())
}
