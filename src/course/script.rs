//! Fills in an exercise's templates from the draw and from what has happened, and plays the model and the user by them.

use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use copydesk_context::{Elicitation, ElicitationResult, Message, Request, SpanId, ToolSpec};
use copydesk_llm::{Model, ModelInfo, ScriptedModel};
use minijinja::value::Serde;
use minijinja::{Environment, Error, ErrorKind, UndefinedBehavior};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::draw::Draw;
use super::exercise::{Exercise, Step};
use crate::runtime::Elicitor;

/// Shared by the checker, the scripted model and the scripted user.
#[derive(Clone)]
pub struct Script {
    define: Arc<str>,
    facts: Arc<Mutex<Value>>,
    /// The current step's `reply` and `answer`.
    step: Arc<Mutex<(String, String)>>,
}

impl Script {
    pub fn new(exercise: &Exercise, draw: &Draw) -> Self {
        let mut facts = json!(draw);
        facts["results"] = json!([]);
        facts["scripted"] = true.into();
        Self { define: exercise.define.as_str().into(), facts: Arc::new(facts.into()), step: Arc::default() }
    }

    pub fn begin(&self, step: &Step) {
        *self.step.lock() = (step.reply.clone(), step.answer.clone());
        ["requests", "forms", "progress"].into_iter().for_each(|list| self.set(list, json!([])));
        self.set("request", json!({"text": "", "messages": [], "tools": []}));
    }

    pub fn set(&self, name: &str, value: Value) {
        self.facts.lock()[name] = value;
    }

    pub fn add(&self, list: &str, value: Value) {
        self.facts.lock()[list].as_array_mut().into_iter().for_each(|list| list.push(value.clone()));
    }

    /// Sets a fact, and adds it to the list of all that it has been.
    pub fn record(&self, name: &str, list: &str, value: Value) {
        self.add(list, value.clone());
        self.set(name, value);
    }

    pub fn render(&self, template: &str) -> Result<String> {
        let mut templates = Environment::new();
        // Else a mistyped name would be empty, and its check would always pass.
        templates.set_undefined_behavior(UndefinedBehavior::SemiStrict);
        templates.add_function("find", find);
        let text = templates.render_str(&format!("{}{template}", self.define), Serde(&*self.facts.lock()));
        Ok(text.context("the exercise's own template failed")?.trim().into())
    }

    /// The step's failure, if it has one.
    pub fn failure(&self, step: &Step) -> Result<Option<String>> {
        Ok(self.render(&step.fail)?.lines().next().map(String::from))
    }

    /// The model that a student's program asks. It is counted and priced as `like` is.
    pub fn model(&self, like: &ModelInfo) -> Arc<dyn Model> {
        let script = self.clone();
        scripted(like, move |request| {
            let text: Vec<_> = request.messages.iter().map(|message| message.text.as_str()).collect();
            let messages: Vec<_> = request.messages.iter().map(Message::to_openai).collect();
            let tools: Vec<_> = request.tools.iter().map(|tool: &ToolSpec| &tool.name).collect();
            script.record(
                "request",
                "requests",
                json!({"text": text.join("\n"), "messages": messages, "tools": tools, "max_tokens": request.max_output}),
            );
            let template = script.step.lock().0.clone();
            Message::typed_reply(&script.render(&template).ok()?, &request.tools, request.messages.len()).ok()
        })
    }
}

pub fn scripted(
    like: &ModelInfo,
    script: impl Fn(&Request) -> Option<Message> + Send + Sync + 'static,
) -> Arc<dyn Model> {
    Arc::new(ScriptedModel { info: ModelInfo { name: "checker".into(), label: None, ..like.clone() }, script })
}

#[async_trait]
impl Elicitor for Script {
    async fn answer(&self, form: &Elicitation, _: SpanId) -> ElicitationResult {
        let fields = form.schema["properties"].as_object().cloned().unwrap_or_default();
        self.record("form", "forms", json!({"message": form.message, "fields": fields.values().collect::<Vec<_>>()}));
        let template = self.step.lock().1.clone();
        match self.render(&template).ok().and_then(|answer| serde_json::from_str::<Value>(&answer).ok()) {
            Some(answer) => {
                let content: Map<_, _> = fields.keys().map(|name| (name.clone(), answer.clone())).collect();
                ElicitationResult::Accept { content }
            }
            None => ElicitationResult::Decline,
        }
    }

    fn name(&self) -> &'static str {
        "the checker"
    }
}

/// Every match of a regular expression, or of its first group.
fn find(pattern: &str, text: &str) -> Result<Vec<String>, Error> {
    let pattern =
        regex::Regex::new(pattern).map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    Ok(pattern.captures_iter(text).filter_map(|found| Some(found.get(1).or(found.get(0))?.as_str().into())).collect())
}
