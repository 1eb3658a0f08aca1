//! A model's address and API key. A key goes only to its own provider's address,
//! and `ModelEndpoint` has no `Debug`, so that it can't be logged.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use copydesk_platform::text::one_line;
use copydesk_platform::{Config, Env, HttpClient, Settings, redact_url, url_secrets};
use reqwest::{Method, RequestBuilder};
use url::{Position, Url};

use super::error::ProviderError;
use crate::catalog::{Catalog, ModelEntry, Provider, ProviderKind, ResolvedModel};
use crate::model_name::split;

const STALL_SECONDS: f64 = 120.0;
const MAX_QUOTE: usize = 400;

/// All that is needed to send a request to one model.
pub struct ModelEndpoint {
    /// `PROVIDER/NAME`.
    pub name: String,
    pub provider_name: String,
    /// The model as its provider names it.
    pub id: String,
    pub kind: ProviderKind,
    pub provider: Provider,
    pub entry: ModelEntry,
    /// Its path ends in a slash.
    pub base: Url,
    pub key: Option<String>,
    pub http: HttpClient,
    env: Env,
    dotenv: PathBuf,
}

impl ModelEndpoint {
    pub fn new(name: &str, config: &Config, http: &HttpClient) -> Result<Self> {
        let ResolvedModel { provider_name, provider, id, entry } = Catalog::load(config)?.find(name)?;
        let kind = provider.kind.unwrap_or_default();
        let configured = split(&config.settings.model).0;
        let meant_for_us = configured == provider_name || configured == Settings::default().model;
        let Some(url) = config.settings.model_url.as_ref().filter(|_| meant_for_us).or(provider.url.as_ref()) else {
            bail!(
                "{provider_name} has no address: start with --model {provider_name}/{id} and COPYDESK_MODEL_URL set, \
                 or give [providers.{provider_name}] a url in {}",
                config.config_dir.join("prices.toml").display()
            );
        };
        let base = base_url(url, kind).with_context(|| {
            format!("{provider_name}'s address (COPYDESK_MODEL_URL, or its url in prices.toml) must look like http://HOST:PORT/v1")
        })?;
        let dotenv = config.config_dir.join(".env");
        let key = provider.key_variable.as_ref().and_then(|variable| config.env.get(variable)).map(String::from);
        if let Some(variable) = &provider.key_variable {
            let remedy = format!("set {variable} in the environment or in {}", dotenv.display());
            ensure!(key.is_some() || provider.key_optional == Some(true), "{provider_name} needs a key: {remedy}");
            let plain = key.iter().all(|key| key.chars().all(|c| c.is_ascii_graphic()));
            ensure!(
                plain,
                "the key for {provider_name} holds a space or a stray character: copy it again, and {remedy}"
            );
        }
        let name = format!("{provider_name}/{id}");
        let http = http.clone();
        let env = config.env.clone();
        Ok(Self { name, provider_name, id, kind, provider, entry, base, key, http, env, dotenv })
    }

    /// A request for `path`, relative to the base URL, that carries the key.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        let mut url = self.base.join(path).unwrap_or_else(|_| self.base.clone());
        if self.base.query().is_some() {
            url.set_query(self.base.query());
        }
        let request = self.http.client().request(method, url);
        match &self.key {
            Some(key) if self.kind == ProviderKind::Anthropic => {
                request.header("x-api-key", key).header("anthropic-version", "2023-06-01")
            }
            Some(key) => request.bearer_auth(key),
            None => request,
        }
    }

    /// Waits for the provider's next sign of progress. A reply as a whole has no deadline, since a slow model is not a failure.
    pub async fn with_idle_timeout<T>(&self, step: impl Future<Output = T>) -> Result<T, ProviderError> {
        let seconds = self.provider.stall_seconds.unwrap_or(STALL_SECONDS);
        let idle_timeout = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
        tokio::time::timeout(idle_timeout, step).await.map_err(|_| ProviderError::Stalled(seconds))
    }

    /// The base URL without any password, token or query.
    pub fn address(&self) -> String {
        redact_url(&self.base[..Position::AfterPath]).trim_end_matches('/').into()
    }

    pub fn key_remedy(&self) -> String {
        match &self.provider.key_variable {
            Some(variable) => {
                format!("Set {variable} to a valid key, in the environment or in {}.", self.dotenv.display())
            }
            None => format!("Give [providers.{}] a key_variable in prices.toml.", self.provider_name),
        }
    }

    /// A provider's message, safe to show: one short line, with no key in it.
    pub fn quote(&self, text: &str) -> String {
        let mut text = self.env.redact(&one_line(text));
        // A gateway's error may quote the URL, with its user, password and query.
        for secret in url_secrets(&self.base).iter().chain(&self.key).filter(|secret| secret.len() >= 8) {
            text = text.replace(secret, "[hidden]");
        }
        text[..text.floor_char_boundary(MAX_QUOTE)].trim_end_matches('.').to_owned()
    }
}

/// People paste the whole endpoint, or a local server's bare address.
fn base_url(text: &str, kind: ProviderKind) -> Option<Url> {
    let mut url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let path = match url.path().trim_end_matches('/').trim_end_matches("/chat/completions") {
        "" if matches!(kind, ProviderKind::Ollama | ProviderKind::LlamaCpp | ProviderKind::Anthropic) => {
            "/v1/".to_owned()
        }
        path => format!("{path}/"),
    };
    url.set_path(&path);
    Some(url)
}
