//! Turns a failed call into a message for the user: the cause, then the remedy. No message holds a key.

use copydesk_platform::text::thousands;

use super::api_error::{ApiError, Cause};
use super::endpoint::ModelEndpoint;
use super::error::ProviderError;
use crate::catalog::ProviderKind;
use crate::model::ModelError;

impl ProviderError {
    /// A few words, for the note before a retry.
    pub fn summary(&self, endpoint: &ModelEndpoint) -> String {
        let provider = &endpoint.provider_name;
        match self {
            Self::Api(api_error) if api_error.cause() == Cause::RateLimited => {
                format!("{provider}'s rate limit is reached")
            }
            _ if self.cause() == Some(Cause::UnreadableOutput) => {
                format!("{provider} could not read its model's reply")
            }
            Self::Api(_) => format!("{provider} can't answer just now"),
            _ => format!("The stream from {provider} broke"),
        }
    }

    pub fn explain(&self, endpoint: &ModelEndpoint) -> ModelError {
        let ModelEndpoint { name, provider_name: provider, .. } = endpoint;
        let has_begun = matches!(self, Self::Broken(_) | Self::Stalled(_) | Self::Endless);
        (if has_begun { ModelError::Broken } else { ModelError::Failed })(match self {
            Self::Api(api_error) => return explain_api_error(api_error, endpoint),
            Self::BadToolCall(reason) => return ModelError::BadToolCall(endpoint.quote(reason)),
            Self::Unreachable(why) => {
                let remedy = match endpoint.kind {
                    ProviderKind::Ollama => "Start it with `ollama serve`",
                    ProviderKind::LlamaCpp => "Start llama-server on that port",
                    _ => "Check the network",
                };
                let address = endpoint.address();
                let why = endpoint.quote(why);
                format!("can't connect to {provider} at {address} ({why}). {remedy}, or correct COPYDESK_MODEL_URL.")
            }
            Self::Broken(why) => {
                format!(
                    "the stream from {name} broke before the reply was complete ({}). Try again.",
                    endpoint.quote(why)
                )
            }
            Self::Stalled(seconds) => format!(
                "{name} timed out: it sent nothing for {seconds} s. Try again or, for a slow model, raise stall_seconds \
                 under [providers.{provider}] in prices.toml."
            ),
            Self::Endless => {
                format!("{name} kept writing without end, and was stopped. Try again, or choose another model.")
            }
            Self::Filtered => {
                format!("{provider}'s content filter stopped the reply. Reword the request, or choose another model.")
            }
            Self::NotAnApi => wrong_address(endpoint, ""),
        })
    }
}

fn explain_api_error(api_error: &ApiError, endpoint: &ModelEndpoint) -> ModelError {
    let ModelEndpoint { name, provider_name: provider, id, .. } = endpoint;
    let words = endpoint.quote(&api_error.message);
    let status = api_error.status.map(|status| format!("HTTP {status}"));
    let details: Vec<&str> =
        status.as_deref().into_iter().chain([words.as_str()]).filter(|part| !part.is_empty()).collect();
    let details = if details.is_empty() { String::new() } else { format!(" ({})", details.join(": ")) };
    let tokens = |limit: Option<u32>| limit.map(|limit| format!(" of {} tokens", thousands(limit))).unwrap_or_default();
    let choose = "choose another model with --model or /model";
    ModelError::Failed(match api_error.cause() {
        Cause::BadToolCall | Cause::UnreadableOutput => return ModelError::BadToolCall(words),
        Cause::OverWindow(limit) => {
            let limit = limit.or(endpoint.entry.window.filter(|_| api_error.status != Some(413)));
            let remedy =
                if endpoint.kind == ProviderKind::LlamaCpp { "start llama-server with a larger -c" } else { choose };
            let message = format!(
                "the request is too large for {name}'s context window{}. Shorten it (/compact), or {remedy}.",
                tokens(limit)
            );
            return ModelError::TooLarge { message, limit };
        }
        Cause::OverMinute(limit) => {
            let limit = limit.or(endpoint.entry.per_minute);
            let message = format!(
                "the request is too large for {provider}'s limit{} per minute, so waiting can't help. Shorten it \
                 (/compact), move to a larger plan, or {choose}.",
                tokens(limit)
            );
            return ModelError::TooLarge { message, limit };
        }
        // The provider's words are left out here, since some repeat a part of the key.
        Cause::BadKey if endpoint.key.is_some() => {
            format!("{provider} rejected the API key. {}", endpoint.key_remedy())
        }
        Cause::BadKey => format!("{provider} wants an API key. {}", endpoint.key_remedy()),
        Cause::NoCredit => {
            format!("the {provider} account is out of credit{details}. Add credit on its billing page, or {choose}.")
        }
        Cause::NoSuchModel if endpoint.kind == ProviderKind::Ollama => {
            format!("ollama has no model {id}. Run `ollama pull {id}`, or {choose}.")
        }
        Cause::NoSuchModel => {
            format!("{provider} has no model {id}: it is retired or misspelt{details}. Please {choose}.")
        }
        Cause::NoTools => {
            format!("{name} can't call tools{details}. Use it only to write, as sampling_model, or {choose}.")
        }
        Cause::RateLimited => {
            let wait = api_error
                .asked_wait()
                .map(|wait| jiff::SignedDuration::from_secs_f64(wait.as_secs_f64().ceil().min(1e9)));
            let wait = wait.map_or("a minute".into(), |wait| format!("{wait:#}"));
            format!("{provider}'s rate limit is reached{details}. Wait {wait} and try again, or {choose}.")
        }
        Cause::DailyQuota => {
            format!(
                "{provider}'s daily quota is used up{details}. Try again tomorrow, move to a larger plan, or {choose}."
            )
        }
        Cause::Busy => format!("{provider} is overloaded or failing{details}. Try again later, or {choose}."),
        Cause::WrongAddress => wrong_address(endpoint, &details),
        Cause::StaleThinking | Cause::NeedsResponses | Cause::NoStreamOptions | Cause::Other => {
            format!("{provider} refused the request{details}. Start a new conversation (/new), or {choose}.")
        }
    })
}

fn wrong_address(endpoint: &ModelEndpoint, details: &str) -> String {
    format!(
        "no model API answers at {}{details}. Correct COPYDESK_MODEL_URL, which usually ends in /v1.",
        endpoint.address()
    )
}
