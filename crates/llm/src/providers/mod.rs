//! Models behind a provider's API. A call normalizes the history, sends the request, and retries or explains a failure.

mod api_error;
mod check;
mod endpoint;
mod error;
mod explain;
mod genai_apis;
mod local;
mod normalize;
mod openai_chat;
mod queue;
mod repeats;
mod schema;
#[cfg(test)]
mod tests;

pub use check::check;

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use copydesk_context::{Reply, Request, ThinkingFilter, join_messages};
use copydesk_platform::{Config, HttpClient, HttpSettings};
use parking_lot::Mutex;
use serde_json::{Value, json};

use crate::catalog::{Api, ProviderKind};
use crate::model::{Model, ModelError, ModelInfo, StreamCallback, StreamEvent};
use api_error::Cause;
use endpoint::ModelEndpoint;
use error::ProviderError;
use queue::RateLimitQueue;

/// Long enough for a per-minute limit to clear. A provider that asks for more is reported, not waited for.
const MAX_WAIT: Duration = Duration::from_secs(90);

/// A cap of this size is only a guard, and reading the stream enforces it too.
const LARGE_CAP: u32 = 2_048;

/// The model called `PROVIDER/NAME`, or a bare `PROVIDER`'s default. Only a local server is contacted, for its window.
pub async fn connect(name: &str, config: &Config, http: &HttpClient) -> anyhow::Result<Arc<dyn Model>> {
    let endpoint = ModelEndpoint::new(name, config, http)?;
    let window = local::window(&endpoint).await.or(endpoint.entry.window);
    let info = ModelInfo { name: endpoint.name.clone(), window, price: endpoint.entry.price, ..ModelInfo::default() };
    let api =
        endpoint.entry.api.unwrap_or(if endpoint.kind == ProviderKind::Anthropic { Api::Messages } else { Api::Chat });
    Ok(Arc::new(ProviderModel {
        basic_schemas: endpoint.provider.basic_schemas.unwrap_or(false).into(),
        asks_for_usage: true.into(),
        sends_large_caps: true.into(),
        queue: RateLimitQueue::default(),
        endpoint,
        info,
        http: config.settings.http,
        api: Mutex::new(api),
        stale: Mutex::default(),
    }))
}

/// A [`Model`] that is called over HTTP.
struct ProviderModel {
    endpoint: ModelEndpoint,
    info: ModelInfo,
    http: HttpSettings,
    api: Mutex<Api>,
    /// Signed thinking that the provider has rejected. It stays in the history, so it is left out of every later request.
    stale: Mutex<HashSet<Value>>,
    /// The provider is known to refuse some schema keywords, or has refused one.
    basic_schemas: AtomicBool,
    /// Until the server refuses `stream_options`.
    asks_for_usage: AtomicBool,
    /// Until the server refuses a request that would fit but for its output cap, as Groq and vLLM do.
    sends_large_caps: AtomicBool,
    queue: RateLimitQueue,
}

#[async_trait]
impl Model for ProviderModel {
    fn info(&self) -> &ModelInfo {
        &self.info
    }

    fn prepare<'a>(&self, request: &'a Request) -> Cow<'a, Request> {
        let mut tools = request.tools.clone();
        for tool in &mut tools {
            if self.basic_schemas.load(Ordering::Relaxed) {
                schema::keep_basic_keywords(&mut tool.parameters);
            }
            if self.endpoint.provider.nullable_arguments == Some(true) {
                schema::allow_null(&mut tool.parameters);
            }
        }
        Cow::Owned(Request {
            tools,
            messages: normalize::normalize(request.messages.clone()),
            max_output: request.max_output,
            format: None,
        })
    }

    fn thinking_tokens(&self) -> u32 {
        self.endpoint.provider.thinking_tokens.unwrap_or(0)
    }

    async fn complete(&self, request: &Request, on_event: StreamCallback<'_>) -> Result<Reply, ModelError> {
        local::refuse_if_too_long(&self.endpoint, request).await?;
        let mut reply =
            self.complete_with_retry(request, on_event).await.map_err(|error| error.explain(&self.endpoint))?;
        local::refuse_if_truncated(&self.endpoint, request, &reply).await?;
        let (thinking, answer) = ThinkingFilter::split(&reply.message.text);
        reply.message.text = answer;
        if !thinking.trim().is_empty() {
            on_event(StreamEvent::Thinking(thinking.trim().into()));
        }
        if repeats::is_looping(&reply.message.calls) {
            repeats::keep_each_once(&mut reply.message.calls);
            on_event(StreamEvent::Note("The reply kept repeating a call, so it was cut short".into()));
        }
        normalize::assign_call_ids(&mut reply.message.calls, &request.messages);
        reply.message.provider_data =
            reply.message.provider_data.map(|data| json!({"model": self.info.name, "data": data}));
        Ok(reply)
    }
}

impl ProviderModel {
    async fn complete_with_retry(
        &self,
        request: &Request,
        on_event: StreamCallback<'_>,
    ) -> Result<Reply, ProviderError> {
        // Text that was shown can't be taken back, so a reply that had begun is not asked for again.
        let begun = AtomicBool::new(false);
        let mut retries = 0;
        let mut turn = None;
        loop {
            self.queue.wait(&mut turn).await;
            let filter = Mutex::new(ThinkingFilter::default());
            let watching = |event: StreamEvent| {
                let StreamEvent::Text(piece) = event else { return on_event(event) };
                let shown = filter.lock().push(&piece);
                if !shown.is_empty() {
                    begun.store(true, Ordering::Relaxed);
                    on_event(StreamEvent::Text(shown));
                }
            };
            let api = *self.api.lock();
            let sent = self.for_the_wire(request);
            let asks_for_usage = self.asks_for_usage.load(Ordering::Relaxed);
            let sends_cap = self.sends_large_caps.load(Ordering::Relaxed) || sent.max_output < Some(LARGE_CAP);
            let options = openai_chat::Options { asks_for_usage, sends_cap };
            let outcome = match api {
                Api::Chat => openai_chat::complete(&self.endpoint, &sent, options, &watching).await,
                Api::Messages | Api::Responses => genai_apis::complete(api, &self.endpoint, &sent, &watching).await,
            };
            let error = match outcome {
                Err(error) if !begun.load(Ordering::Relaxed) => error,
                settled => return settled,
            };
            if let Some(note) = self.simplify_schemas(&error, &sent) {
                on_event(StreamEvent::Note(note));
                // The next request counts differently, so it is the meter that sends it.
                return Err(error);
            }
            if let Some(note) = self.adapt(&error, api, options, &sent) {
                on_event(StreamEvent::Note(note));
                continue;
            }
            let backoff = Duration::from_millis(self.http.backoff_ms.saturating_mul(2 << retries.min(16)));
            let wait = error.asked_wait().unwrap_or(backoff.min(MAX_WAIT));
            if !error.is_temporary() || retries >= self.http.retries || wait > MAX_WAIT {
                return Err(error);
            }
            retries += 1;
            let what = error.summary(&self.endpoint);
            let seconds = wait.as_secs_f64();
            let most = self.http.retries;
            on_event(StreamEvent::Note(format!("{what}: retry {retries} of {most} in {seconds:.1} s")));
            if error.cause() == Some(Cause::RateLimited) {
                self.queue.limit_for(wait);
            } else {
                tokio::time::sleep(wait).await;
            }
        }
    }

    /// The prepared request with its messages joined. Of `provider_data`, only this model's own is left, without its tag.
    fn for_the_wire(&self, request: &Request) -> Request {
        let Request { tools, messages, .. } = self.prepare(request).into_owned();
        let mut messages = join_messages(messages);
        for message in &mut messages {
            let own = message.provider_data.take().filter(|provider_data| provider_data["model"] == self.info.name);
            message.provider_data = own.map(|own| own["data"].clone()).filter(|data| !self.stale.lock().contains(data));
        }
        let max_output = request.max_output.map(|cap| cap.saturating_add(self.thinking_tokens()));
        Request { tools, messages, max_output, format: None }
    }

    /// Falls back to basic schemas if the provider refused one that had more, and says so.
    fn simplify_schemas(&self, error: &ProviderError, sent: &Request) -> Option<String> {
        let has_more = |mut parameters: Value| {
            let whole = parameters.clone();
            schema::keep_basic_keywords(&mut parameters);
            parameters != whole
        };
        let refused = matches!(error, ProviderError::Api(api_error) if api_error.is_about_a_schema());
        (refused && sent.tools.iter().map(|tool| tool.parameters.clone()).any(has_more)).then(|| {
            self.basic_schemas.store(true, Ordering::Relaxed);
            format!("{} refused a tool's schema: asking again with only the basic keywords", self.info.name)
        })
    }

    /// Removes the cause of an API error, where we can, and says what changed. No change can apply twice in a call.
    fn adapt(&self, error: &ProviderError, api: Api, options: openai_chat::Options, sent: &Request) -> Option<String> {
        let ProviderError::Api(api_error) = error else { return None };
        let reasoning: Vec<Value> = sent.messages.iter().filter_map(|message| message.provider_data.clone()).collect();
        match api_error.cause() {
            Cause::StaleThinking if !reasoning.is_empty() => {
                self.stale.lock().extend(reasoning);
                Some(format!("The conversation changed, so {} goes on without its earlier thinking", self.info.name))
            }
            Cause::NeedsResponses if api == Api::Chat && self.endpoint.kind == ProviderKind::OpenAi => {
                *self.api.lock() = Api::Responses;
                Some(format!("{} takes tools only through the Responses API: using that", self.info.name))
            }
            Cause::NoStreamOptions if api == Api::Chat && options.asks_for_usage => {
                self.asks_for_usage.store(false, Ordering::Relaxed);
                Some(format!("{} refuses stream_options: asking again without", self.info.name))
            }
            Cause::OverWindow(Some(limit)) | Cause::OverMinute(Some(limit))
                if api == Api::Chat
                    && options.sends_cap
                    && sent.max_output.is_some_and(|cap| cap >= LARGE_CAP && api_error.blames_cap(cap, limit)) =>
            {
                self.sends_large_caps.store(false, Ordering::Relaxed);
                Some(format!("{} has no room for the reply's cap: asking again without", self.info.name))
            }
            _ => None,
        }
    }
}
