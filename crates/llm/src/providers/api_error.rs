//! Parses a provider's error response, and classifies its cause. Statuses and codes differ between providers, so the
//! error's wording is searched too.

use std::sync::LazyLock;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use regex::Regex;
use reqwest::Response;
use reqwest::header::HeaderMap;
use serde_json::Value;

const MAX_BODY: usize = 64 << 10;

/// An error that a provider's API returned.
pub struct ApiError {
    /// An error inside a stream may have none.
    pub status: Option<u16>,
    /// The provider's own message, which may hold a key.
    pub message: String,
    /// The message and the error's codes, in lower case.
    searchable: String,
    error: Value,
    headers: HeaderMap,
}

/// Why a provider rejected a request. A number is the limit in tokens, where the error gives it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    BadKey,
    NoCredit,
    NoSuchModel,
    NoTools,
    OverWindow(Option<u32>),
    /// Too large for a whole minute's allowance.
    OverMinute(Option<u32>),
    RateLimited,
    DailyQuota,
    Busy,
    BadToolCall,
    /// The provider could not parse what its own model wrote. The same request often works the next time.
    UnreadableOutput,
    /// The server doesn't know `stream_options`.
    NoStreamOptions,
    /// Signed thinking in the history no longer matches the conversation.
    StaleThinking,
    /// The model takes tools only through OpenAI's Responses API.
    NeedsResponses,
    WrongAddress,
    Other,
}

impl ApiError {
    pub async fn read(mut response: Response) -> Self {
        let mut body = Vec::new();
        while let Ok(Some(piece)) = response.chunk().await {
            body.extend_from_slice(&piece);
            if body.len() > MAX_BODY {
                break;
            }
        }
        Self::new(Some(response.status().as_u16()), response.headers().clone(), &String::from_utf8_lossy(&body))
    }

    /// The error in a reply that came with status 200, if there is one.
    pub fn inside(reply: &Value) -> Option<Self> {
        let error = &reply.get(0).unwrap_or(reply)["error"];
        (error.is_object() || error.is_string()).then(|| Self::new(None, HeaderMap::new(), &reply.to_string()))
    }

    pub fn new(status: Option<u16>, headers: HeaderMap, body: &str) -> Self {
        // Gemini wraps its error in a list, and Ollama's may be a bare string.
        let parsed = serde_json::from_str(body).unwrap_or_else(|_| Value::from(body));
        let outer = parsed.get(0).unwrap_or(&parsed);
        let error = outer.get("error").unwrap_or(outer).clone();
        let words = [&error, &error["message"], &error["detail"], &error["metadata"]["raw"]];
        let message = words.into_iter().filter_map(Value::as_str).filter(|text| !text.starts_with('<'));
        let mut message = message.collect::<Vec<_>>().join(": ");
        // A validation error is a list of what is wrong, in place of a sentence.
        if let Some(list) =
            [&error["message"], &error["detail"]].into_iter().find(|each| each.is_object() || each.is_array())
        {
            message += &list.to_string();
        }
        let codes = ["code", "type", "status", "param"].map(|name| error[name].as_str().unwrap_or_default());
        let searchable = format!("{message} {}", codes.join(" ")).to_lowercase();
        let stated = ["code", "status_code"].into_iter().find_map(|name| u16::try_from(error[name].as_u64()?).ok());
        Self { status: status.or(stated), message, searchable, error, headers }
    }

    /// Whether a request that is over `limit` would fit without its output `cap`, by the error's own account.
    pub fn blames_cap(&self, cap: u32, limit: u32) -> bool {
        let names_it = ["max_tokens", "max_completion_tokens"].iter().any(|name| self.searchable.contains(name));
        names_it || self.number_after("requested ").is_some_and(|asked| asked.saturating_sub(cap) < limit)
    }

    pub fn cause(&self) -> Cause {
        let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| self.searchable.contains(phrase));
        let status = self.status.unwrap_or(0);
        let limit = self.number_after("limit ");
        let over_limit = limit.zip(self.number_after("requested ")).is_some_and(|(limit, asked)| asked > limit);
        if mentions(&[
            "tool_use_failed",
            "error parsing tool call",
            "failed to parse tool call",
            "malformed_function_call",
        ]) {
            Cause::BadToolCall
        } else if mentions(&["output_parse_failed"]) {
            Cause::UnreadableOutput
        } else if mentions(&["stream_options", "include_usage"]) {
            Cause::NoStreamOptions
        } else if status == 401
            || mentions(&[
                "invalid_api_key",
                "authentication_error",
                "api key not valid",
                "valid api key",
                "api key expired",
            ])
        {
            Cause::BadKey
        } else if status == 402
            || mentions(&["insufficient_quota", "credit_balance", "credit balance", "billing_error"])
        {
            Cause::NoCredit
        } else if status == 429 && self.is_daily() {
            Cause::DailyQuota
        } else if (status == 413 && mentions(&["rate_limit"])) || (status == 429 && over_limit) {
            Cause::OverMinute(limit)
        } else if status == 429 || mentions(&["rate_limit"]) {
            Cause::RateLimited
        } else if status == 413 || mentions(&TOO_LONG) {
            Cause::OverWindow(self.window())
        } else if mentions(&[
            "bound to a different conversation",
            "`thinking`",
            "thought signature",
            "encrypted content",
        ]) {
            Cause::StaleThinking
        } else if mentions(&["/v1/responses"]) || self.error["param"] == "reasoning_effort" {
            Cause::NeedsResponses
        } else if mentions(&[
            "does not support tools",
            "support tool use",
            "tool calling` is not supported",
            "requires --jinja",
        ]) {
            Cause::NoTools
        } else if mentions(&["model_not_found", "decommissioned", "not a valid model", "no endpoints found"])
            || (matches!(status, 404 | 410) && mentions(&["model"]))
        {
            Cause::NoSuchModel
        } else if matches!(status, 300..400 | 404 | 405) {
            Cause::WrongAddress
        } else if matches!(status, 408 | 409 | 500..) || (status == 0 && !mentions(&["invalid_request"])) {
            Cause::Busy
        } else {
            Cause::Other
        }
    }

    pub fn is_temporary(&self) -> bool {
        match (self.header("x-should-retry"), self.cause()) {
            (Some("true"), _) => true,
            (Some("false"), _) => false,
            // OpenRouter holds credit for calls in flight, and then says how long to wait.
            (_, Cause::NoCredit) => self.status == Some(402) && self.header("retry-after").is_some(),
            (_, cause) => matches!(cause, Cause::RateLimited | Cause::Busy | Cause::UnreadableOutput),
        }
    }

    /// Whether it may be a refusal of a tool's schema.
    pub fn is_about_a_schema(&self) -> bool {
        let phrases = ["schema", "function_declarations", "function.parameters", "grammar"];
        matches!(self.cause(), Cause::Other | Cause::Busy)
            && phrases.iter().any(|phrase| self.searchable.contains(phrase))
    }

    /// Gemini names its daily quota only in the details, and still says to retry in seconds. Groq's is a rolling one,
    /// whose `retry-after` is true.
    fn is_daily(&self) -> bool {
        let whole = self.error.to_string().to_lowercase().replace([' ', '_', '-'], "");
        whole.contains("perday") && self.header("retry-after").is_none()
    }

    /// How long the provider asks us to wait: in a header or, as Gemini does, in the message.
    pub fn asked_wait(&self) -> Option<Duration> {
        static IN_TEXT: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"(?:retry|try again) in ((?:[\d.]+(?:ms|h|m|s))+)").expect("a valid pattern"));
        let seconds =
            |name, scale: f64| Duration::try_from_secs_f64(self.header(name)?.parse::<f64>().ok()? * scale).ok();
        let date = || {
            let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(self.header("retry-after")?).ok()?;
            Some(Timestamp::now().duration_until(then).try_into().unwrap_or_default())
        };
        let text = || IN_TEXT.captures(&self.searchable)?[1].parse::<SignedDuration>().ok()?.try_into().ok();
        seconds("retry-after-ms", 0.001).or_else(|| seconds("retry-after", 1.0)).or_else(date).or_else(text)
    }

    fn window(&self) -> Option<u32> {
        let stated = self.error["n_ctx"].as_u64().and_then(|size| u32::try_from(size).ok());
        let leads = ["context length is ", "tokens > ", "tokens allowed (", "context size (", "limit of "];
        stated.or_else(|| leads.into_iter().find_map(|lead| self.number_after(lead)))
    }

    fn number_after(&self, lead: &str) -> Option<u32> {
        self.searchable.split(lead).skip(1).find_map(|rest| {
            let digits = rest.chars().filter(|c| *c != ',').take_while(char::is_ascii_digit);
            digits.collect::<String>().parse().ok()
        })
    }

    fn header(&self, name: &str) -> Option<&str> {
        Some(self.headers.get(name)?.to_str().ok()?.trim())
    }
}

const TOO_LONG: [&str; 8] = [
    "context_length_exceeded",
    "exceed_context_size",
    "context length",
    "context window",
    "context size",
    "prompt is too long",
    "maximum number of tokens allowed",
    "reduce the length of the messages",
];
