//! A tool is a name, a description, and an async function whose argument type gives the schema.

use std::sync::Arc;

use anyhow::Result;
use copydesk_context::Artifact;
use futures::FutureExt;
use futures::future::BoxFuture;
use rmcp::ErrorData;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value, json};

use super::call::CallContext;
use super::input_required::Work;
use super::schema;
use crate::meta;

type Body = dyn Fn(CallContext, Map<String, Value>) -> BoxFuture<'static, Result<ToolOutput>> + Send + Sync;

/// One tool of a server.
#[derive(Clone)]
pub struct Tool {
    /// As `tools/list` gives it.
    pub(super) definition: Value,
    body: Arc<Body>,
}

/// The arguments of a tool that takes none.
#[derive(Deserialize, JsonSchema)]
pub struct NoArguments {}

impl Tool {
    /// An `Err` from `body` reaches the model as a failed result, so it should say how to recover.
    pub fn new<State, Args, Work, Out>(
        name: &'static str,
        description: &'static str,
        state: &State,
        body: impl Fn(State, CallContext, Args) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        State: Clone + Send + Sync + 'static,
        Args: DeserializeOwned + JsonSchema,
        Work: Future<Output = Result<Out>> + Send + 'static,
        Out: Into<ToolOutput>,
    {
        let state = state.clone();
        let schema = schema::of::<Args>();
        let shape = schema.clone();
        let body = move |call, arguments| {
            let work = schema::read(&shape, arguments).map(|arguments| body(state.clone(), call, arguments));
            async move { Ok(work?.await?.into()) }.boxed()
        };
        let annotations = json!({"readOnlyHint": false, "destructiveHint": false});
        let definition =
            json!({"name": name, "description": description, "inputSchema": schema, "annotations": annotations});
        Self { definition, body: Arc::new(body) }
    }

    /// A tool whose definition is known only at run time, such as another server's. Its arguments are not checked.
    pub fn relayed<Work: Future<Output = Result<ToolOutput>> + Send + 'static>(
        definition: Value,
        body: impl Fn(CallContext, Value) -> Work + Send + Sync + 'static,
    ) -> Self {
        Self { definition, body: Arc::new(move |call, arguments| body(call, arguments.into()).boxed()) }
    }

    pub fn name(&self) -> &str {
        self.definition["name"].as_str().unwrap_or_default()
    }

    /// It changes nothing, so a host may run it beside others and need not ask first.
    pub fn read_only(mut self) -> Self {
        self.definition["annotations"]["readOnlyHint"] = true.into();
        self
    }

    /// It removes something, or does what can't be undone.
    pub fn destructive(mut self) -> Self {
        self.definition["annotations"]["destructiveHint"] = true.into();
        self
    }

    /// An error becomes a failed result, which the model can read, unless the body raised a protocol error.
    pub(super) fn run(&self, call: CallContext, arguments: Map<String, Value>) -> Work {
        let body = self.body.clone();
        // Only a copydesk host sends a budget.
        let wants_artifacts = call.budget.is_some();
        let work = async move {
            let output = match body(call, arguments).await {
                Ok(output) => ToolOutput { artifact: output.artifact.filter(|_| wants_artifacts), ..output },
                Err(error) => match error.downcast::<ErrorData>() {
                    Ok(error) => return Err(error),
                    Err(error) => ToolOutput::failure(format!("{error:#}")),
                },
            };
            Ok(output.into_json())
        };
        work.boxed()
    }
}

/// What a tool's body returns. A `String` converts into one.
pub struct ToolOutput {
    pub(crate) content: Vec<Value>,
    pub(crate) failed: bool,
    pub(crate) structured: Option<Value>,
    pub(crate) artifact: Option<Artifact>,
}

impl ToolOutput {
    pub fn failure(text: impl Into<String>) -> Self {
        Self { failed: true, ..text.into().into() }
    }

    /// Adds what the text says as `structuredContent`, for code to read.
    pub fn with_structured(self, value: &impl serde::Serialize) -> Self {
        Self { structured: Some(json!(value)), ..self }
    }

    /// Attaches a value for the host, at no cost to any model's context.
    pub fn with_artifact(self, artifact: impl Into<Artifact>) -> Self {
        Self { artifact: Some(artifact.into()), ..self }
    }

    /// Its text parts, joined.
    pub fn text(&self) -> String {
        let texts: Vec<_> = self.content.iter().filter_map(text_in).collect();
        match &self.structured {
            Some(structured) if texts.is_empty() => structured.to_string(),
            _ => texts.join("\n"),
        }
    }

    /// Puts `text` in place of its text parts and its structured content. Images and links stay.
    pub fn with_text_alone(mut self, text: String) -> Self {
        self.content.retain(|part| text_in(part).is_none());
        self.content.insert(0, json!({"type": "text", "text": text}));
        Self { structured: None, ..self }
    }

    fn into_json(self) -> Value {
        let mut result = json!({"resultType": "complete", "content": self.content, "isError": self.failed});
        if let Some(structured) = self.structured {
            result["structuredContent"] = structured;
        }
        if let Some(artifact) = self.artifact {
            result["_meta"] = json!({meta::ARTIFACT: artifact});
        }
        result
    }
}

impl From<String> for ToolOutput {
    fn from(text: String) -> Self {
        Self { content: vec![json!({"type": "text", "text": text})], failed: false, structured: None, artifact: None }
    }
}

fn text_in(part: &Value) -> Option<&str> {
    part.get("resource").unwrap_or(part)["text"].as_str()
}
