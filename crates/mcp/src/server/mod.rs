//! The server framework: a server is a list of tools, resources and prompts, which this module serves over MCP.

mod call;
#[cfg(test)]
mod conformance_server;
mod handler;
mod input_required;
mod schema;
mod serve;
mod tool;

pub use call::CallContext;
#[cfg(test)]
pub use serve::MAX_REQUEST;
pub use serve::{HttpListener, has_bearer_token};
pub use tool::{NoArguments, Tool, ToolOutput};

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use futures::FutureExt;
use futures::future::BoxFuture;
use serde_json::{Value, json};

/// An MCP server. It can be served in this process, on stdio or over HTTP.
#[derive(Clone, Default)]
pub struct Server {
    pub name: &'static str,
    pub tools: Vec<Tool>,
    pub resources: Vec<Resource>,
    pub prompts: Vec<Prompt>,
    /// What a client tells its model about the server.
    pub instructions: Option<String>,
    suspended: input_required::SuspendedCalls,
}

impl Server {
    pub fn new(name: &'static str, tools: Vec<Tool>) -> Self {
        Self { name, tools, ..Self::default() }
    }

    pub fn with_resources(self, resources: Vec<Resource>) -> Self {
        Self { resources, ..self }
    }

    pub fn with_prompts(self, prompts: Vec<Prompt>) -> Self {
        Self { prompts, ..self }
    }
}

type ReadResource = dyn Fn(&str, &str) -> Result<Value> + Send + Sync;

/// Something that a host can read. A URI with a `{name}` in it is a template.
#[derive(Clone)]
pub struct Resource {
    uri: String,
    description: &'static str,
    mime_type: &'static str,
    read: Arc<ReadResource>,
}

impl Resource {
    /// `read` is given what stands in place of the template's `{name}`.
    pub fn text(
        uri: &'static str,
        description: &'static str,
        mime_type: &'static str,
        read: impl Fn(&str) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        Self {
            uri: uri.into(),
            description,
            mime_type,
            read: Arc::new(move |_, part| Ok(json!({"text": read(part)?}))),
        }
    }

    /// Another server's resource or template, as text. `read` is given the whole URI.
    pub fn relayed(uri: String, read: impl Fn(&str) -> Result<String> + Send + Sync + 'static) -> Self {
        Self {
            uri,
            description: "",
            mime_type: "text/plain",
            read: Arc::new(move |uri, _| Ok(json!({"text": read(uri)?}))),
        }
    }

    fn is_template(&self) -> bool {
        self.uri.contains('{')
    }

    /// The content at `uri`, if that is this resource.
    fn contents(&self, uri: &str) -> Option<Result<Value>> {
        let part = match self.uri.split_once('{').and_then(|(start, rest)| Some((start, rest.rsplit_once('}')?.1))) {
            Some((start, end)) => uri.strip_prefix(start)?.strip_suffix(end)?,
            // Some clients read a URI as a URL, which adds a slash after the "host".
            None => (uri.trim_end_matches('/') == self.uri.trim_end_matches('/')).then_some("")?,
        };
        let part = percent_encoding::percent_decode_str(part).decode_utf8_lossy();
        Some((self.read)(uri, &part).map(|mut contents| {
            contents["uri"] = json!(uri);
            contents["mimeType"] = json!(self.mime_type);
            contents
        }))
    }
}

/// A prompt's arguments, by name.
pub type PromptArguments = BTreeMap<String, String>;
type RenderPrompt = dyn Fn(CallContext, PromptArguments) -> BoxFuture<'static, Result<Vec<Value>>> + Send + Sync;

/// A message template that the user can pick by name.
#[derive(Clone)]
pub struct Prompt {
    name: String,
    description: String,
    /// Names; an optional one ends in `?`.
    arguments: Vec<String>,
    write: Arc<RenderPrompt>,
}

impl Prompt {
    pub fn new(
        name: &'static str,
        description: &'static str,
        arguments: &'static [&'static str],
        write: impl Fn(&PromptArguments) -> Result<String> + Send + Sync + 'static,
    ) -> Self {
        let arguments = arguments.iter().map(|name| (*name).to_owned()).collect();
        Self::relayed(name.into(), description.into(), arguments, move |_, given| std::future::ready(write(&given)))
    }

    /// A prompt that is known only at run time, such as another server's.
    pub fn relayed<Text: Future<Output = Result<String>> + Send + 'static>(
        name: String,
        description: String,
        arguments: Vec<String>,
        write: impl Fn(CallContext, PromptArguments) -> Text + Send + Sync + 'static,
    ) -> Self {
        let to_content = |text: Result<String>| Ok(vec![json!({"type": "text", "text": text?})]);
        Self {
            name,
            description,
            arguments,
            write: Arc::new(move |call, given| write(call, given).map(to_content).boxed()),
        }
    }
}

#[cfg(test)]
impl Server {
    pub fn keeping_handles_for(mut self, time: std::time::Duration) -> Self {
        self.suspended.kept_for = time;
        self
    }
}
