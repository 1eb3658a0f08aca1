//! Asks a local server for its context window, which depends on how it was started. Ollama silently truncates a request
//! that is too long and answers the rest; that is turned into an error here.

use std::time::Duration;

use copydesk_context::{Reply, Request};
use copydesk_platform::text::thousands;
use reqwest::Method;
use serde_json::Value;

use super::endpoint::ModelEndpoint;
use crate::catalog::ProviderKind;
use crate::model::ModelError;

const PROBE: Duration = Duration::from_millis(1_500);
/// Ollama's window on most machines.
const OLLAMA_USUAL: u32 = 4_096;

/// Ollama knows it only while the model is loaded.
pub async fn window(endpoint: &ModelEndpoint) -> Option<u32> {
    let size = match endpoint.kind {
        ProviderKind::LlamaCpp => probe(endpoint, "../props").await?["default_generation_settings"]["n_ctx"].as_u64(),
        ProviderKind::Ollama => {
            let loaded = probe(endpoint, "../api/ps").await?;
            let names = [endpoint.id.clone(), format!("{}:latest", endpoint.id)];
            let ours = |model: &&Value| names.iter().any(|name| model["name"] == *name || model["model"] == *name);
            loaded["models"].as_array()?.iter().find(ours)?["context_length"].as_u64()
        }
        _ => None,
    };
    u32::try_from(size?).ok().filter(|size| *size > 0)
}

async fn probe(endpoint: &ModelEndpoint, path: &str) -> Option<Value> {
    endpoint.request(Method::GET, path).timeout(PROBE).send().await.ok()?.json().await.ok()
}

/// Asks afresh each time, since the remedy is to restart the server.
pub async fn refuse_if_too_long(endpoint: &ModelEndpoint, request: &Request) -> Result<(), ModelError> {
    if endpoint.kind != ProviderKind::Ollama {
        return Ok(());
    }
    match (window(endpoint).await.or(endpoint.entry.window), request.tokens()) {
        (Some(window), size) if size > window => Err(too_large(endpoint, size, Some(window))),
        _ => Ok(()),
    }
}

/// The call has loaded the model, so its window can be known now. Failing that, Ollama's own count reveals truncation.
pub async fn refuse_if_truncated(endpoint: &ModelEndpoint, request: &Request, reply: &Reply) -> Result<(), ModelError> {
    if endpoint.kind != ProviderKind::Ollama {
        return Ok(());
    }
    let window = window(endpoint).await.or(endpoint.entry.window);
    let size = request.tokens();
    // Our count and the model's differ, but not by a quarter.
    let near_the_limit = size > window.unwrap_or(OLLAMA_USUAL) / 4 * 3;
    let read_much_less = reply.usage.is_some_and(|usage| usage.input < size / 4 * 3);
    if window.is_some_and(|window| size > window) || (near_the_limit && read_much_less) {
        return Err(too_large(endpoint, size, window));
    }
    Ok(())
}

fn too_large(endpoint: &ModelEndpoint, size: u32, window: Option<u32>) -> ModelError {
    let of = window.map_or(format!(" (usually {} tokens)", thousands(OLLAMA_USUAL)), |size| {
        format!(" of {} tokens", thousands(size))
    });
    let message = format!(
        "the request, about {} tokens, is too large for {}'s context window{of}, and Ollama cuts the input to fit. \
         Restart Ollama with OLLAMA_CONTEXT_LENGTH={}, or shorten the request (/compact).",
        thousands(size),
        endpoint.name,
        size.saturating_mul(2).next_power_of_two()
    );
    ModelError::TooLarge { message, limit: window.or(Some(OLLAMA_USUAL)) }
}
