//! Providers, models and prices. They are data that a user can override, since models are retired and
//! repriced faster than a course is taught.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use copydesk_context::Price;
use copydesk_platform::{Config, Env, files};
use jiff::civil::Date;
use serde::Deserialize;
use url::Url;

use crate::model::ModelInfo;
use crate::model_name::{best_match, on_bedrock, split};

/// Those of the price table's sources that sell other makers' models, each at a price of its own.
const HOSTS: [&str; 3] = ["bedrock", "groq", "openrouter"];

/// The shipped `prices.toml`, merged with the user's, over the generated table of prices.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Catalog {
    builtin_priced_as: Option<String>,
    providers: BTreeMap<String, Provider>,
    /// By `PROVIDER/NAME`.
    models: BTreeMap<String, ModelEntry>,
    /// A line for each model: `PROVIDER/NAME`, a tab, and its entry as JSON. Only the line that is needed is parsed.
    #[serde(skip)]
    table: &'static str,
    #[serde(skip)]
    today: Date,
}

/// A `[providers.NAME]` table. Every field is optional, so that a user's file need hold only what it changes.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Provider {
    pub kind: Option<ProviderKind>,
    pub url: Option<String>,
    pub key_variable: Option<String>,
    pub key_optional: Option<bool>,
    pub default: Option<String>,
    /// Added to a request's output cap, which a model's thinking would otherwise use up before it writes a word.
    pub thinking_tokens: Option<u32>,
    pub stall_seconds: Option<f64>,
    /// It refuses tool schemas with keywords beyond the basic ones.
    pub basic_schemas: Option<bool>,
    /// Its models send `null` for optional arguments, and it rejects that unless the schema allows it.
    pub nullable_arguments: Option<bool>,
    /// For models that have none of their own.
    pub price: Option<Price>,
}

/// Which provider's API dialect a server speaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum ProviderKind {
    #[default]
    Compatible,
    Anthropic,
    Gemini,
    LlamaCpp,
    Ollama,
    OpenAi,
    OpenRouter,
}

/// A `[models."PROVIDER/NAME"]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct ModelEntry {
    pub window: Option<u32>,
    /// Tokens a minute. It depends on the plan, so it is shown to the user and never enforced.
    pub per_minute: Option<u32>,
    pub api: Option<Api>,
    pub reasoning_effort: Option<String>,
    pub price: Option<Price>,
    next_price: Option<NextPrice>,
}

/// The API that a model is called through: OpenAI's chat completions or Responses, or Anthropic's Messages.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Api {
    Chat,
    Responses,
    Messages,
}

/// A change that the provider has announced.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct NextPrice {
    from: Date,
    price: Price,
}

impl ModelEntry {
    fn on(self, today: Date) -> Self {
        let changed = self.next_price.filter(|next| next.from <= today).map(|next| next.price);
        Self { price: changed.or(self.price), next_price: None, ..self }
    }

    fn over(self, under: Self) -> Self {
        Self {
            window: self.window.or(under.window),
            per_minute: self.per_minute.or(under.per_minute),
            api: self.api.or(under.api),
            reasoning_effort: self.reasoning_effort.or(under.reasoning_effort),
            price: self.price.or(under.price),
            next_price: None,
        }
    }
}

/// What a name that the user typed stands for.
pub(super) struct ResolvedModel {
    pub provider_name: String,
    pub provider: Provider,
    /// The model as its provider names it.
    pub id: String,
    pub entry: ModelEntry,
}

/// A model that the user can pick.
#[derive(Clone, Debug, PartialEq)]
pub struct ModelChoice {
    /// `PROVIDER/NAME`.
    pub name: String,
    /// The variable that must hold a key. A local server needs none.
    pub key_variable: Option<String>,
    /// That variable is set.
    pub has_key: bool,
}

impl Catalog {
    pub fn load(config: &Config) -> Result<Self> {
        // Providers bill by the real date, whatever time the app pretends that it is.
        Self::on(jiff::ZonedDateTime::now().date(), config)
    }

    fn on(today: Date, config: &Config) -> Result<Self> {
        let path = config.config_dir.join("prices.toml");
        let own: Self = files::parse_toml(&files::read_text(&path)?.unwrap_or_default(), &path)?;
        let mut catalog = Self { table: config.shipped.data_file("price-table.tsv")?, today, ..Self::default() };
        catalog.merge(files::parse_toml(config.shipped.data_file("prices.toml")?, Path::new("data/prices.toml"))?);
        // Where the provider's own SDK would send its key, so do we.
        for (name, version) in [("openai", ""), ("anthropic", "/v1")] {
            let moved = config.env.get(&format!("{}_BASE_URL", name.to_uppercase()));
            if let Some((url, provider)) = moved.zip(catalog.providers.get_mut(name)) {
                provider.url = Some(url.trim_end_matches('/').trim_end_matches(version).to_owned() + version);
            }
        }
        catalog.merge(own);
        for name in catalog.models.keys() {
            let known = name.split_once('/').is_some_and(|(provider, _)| catalog.providers.contains_key(provider));
            ensure!(known, "{}: \"{name}\" must be PROVIDER/NAME, with one of: {}", path.display(), catalog.names());
        }
        let ModelInfo { price, priced_as, .. } = catalog.builtin_info();
        let priced_as = priced_as.unwrap_or_default();
        ensure!(price.is_some(), "{}: builtin_priced_as names \"{priced_as}\", which has no price", path.display());
        Ok(catalog)
    }

    /// Overrides this catalog with another, setting by setting.
    fn merge(&mut self, top: Self) {
        self.builtin_priced_as = top.builtin_priced_as.or(self.builtin_priced_as.take());
        for (name, top) in top.providers {
            let entry = self.providers.entry(name.to_lowercase()).or_default();
            let under = std::mem::take(entry);
            *entry = Provider {
                kind: top.kind.or(under.kind),
                url: top.url.or(under.url),
                key_variable: top.key_variable.or(under.key_variable),
                key_optional: top.key_optional.or(under.key_optional),
                default: top.default.or(under.default),
                thinking_tokens: top.thinking_tokens.or(under.thinking_tokens),
                stall_seconds: top.stall_seconds.or(under.stall_seconds),
                basic_schemas: top.basic_schemas.or(under.basic_schemas),
                nullable_arguments: top.nullable_arguments.or(under.nullable_arguments),
                price: top.price.or(under.price),
            };
        }
        for (name, top) in top.models {
            let (provider, id) = split(&name);
            let entry =
                self.models.entry(if id.is_empty() { provider } else { format!("{provider}/{id}") }).or_default();
            *entry = top.on(self.today).over(std::mem::take(entry));
        }
    }

    /// The built-in model costs nothing; the meter shows what its requests would cost on a real model.
    pub fn builtin_info(&self) -> ModelInfo {
        let price = self.builtin_priced_as.as_ref().and_then(|name| self.find(name).ok()?.entry.price);
        ModelInfo { name: "builtin".into(), price, priced_as: self.builtin_priced_as.clone(), ..ModelInfo::default() }
    }

    /// The listed name and price of a model that is named as in a request, which may have gone to one of `origins`.
    pub fn list_price(&self, model: &str, origins: &[String]) -> Option<(String, Price)> {
        let is_upstream =
            |url: &str| Url::parse(url).is_ok_and(|url| origins.contains(&url.origin().ascii_serialization()));
        let upstreams = self.providers.iter().filter(|(_, provider)| provider.url.as_deref().is_some_and(is_upstream));
        let (named, id) = split(model);
        let last_part = model.rsplit('/').next().unwrap_or(model);
        let at_bedrock = on_bedrock(last_part).unwrap_or_default();
        let mut sources: Vec<_> = self.table_lines().map(|(source, ..)| source).collect();
        sources.dedup();
        let everyone = sources.iter().copied().chain(self.providers.keys().map(String::as_str));
        let makers = sources.iter().copied().filter(|source| !HOSTS.contains(source));
        let priced = |provider: &str, id: &str| {
            let (name, entry) = self.entry(provider, id)?;
            Some((format!("{provider}/{name}"), entry.price?))
        };
        // A provider's price for all its models, such as a local server's, counts only if it is known to be the one.
        let known = upstreams.map(|(provider, _)| (provider.as_str(), model)).chain([(named.as_str(), id)]);
        let flat = |provider: &str, id| Some((format!("{provider}/{id}"), self.providers.get(provider)?.price?));
        let mut known = known.filter_map(|(provider, id)| priced(provider, id).or_else(|| flat(provider, id)));
        let possible = everyone.map(|provider| (provider, model)).chain([("bedrock", at_bedrock.as_str())]);
        let mut possible = possible.chain(makers.map(|maker| (maker, last_part)));
        known.next().or_else(|| possible.find_map(|(provider, id)| priced(provider, id)))
    }

    /// The name under which `provider` lists this model, and all that is known of it.
    fn entry(&self, provider: &str, id: &str) -> Option<(&str, ModelEntry)> {
        let own = self
            .models
            .iter()
            .filter_map(|(name, entry)| Some((name.strip_prefix(provider)?.strip_prefix('/')?, entry)));
        let own = best_match(id, own).map(|(name, entry)| (name, entry.clone()));
        let lines = self.table_lines().filter(|(source, ..)| *source == provider).map(|(_, name, json)| (name, json));
        let listed = best_match(id, lines)
            .and_then(|(name, json)| Some((name, serde_json::from_str::<ModelEntry>(json).ok()?.on(self.today))));
        match (own, listed) {
            (Some((name, own)), Some((_, listed))) => Some((name, own.over(listed))),
            (own, listed) => own.or(listed),
        }
    }

    /// The provider, name and JSON of each model in the table.
    fn table_lines(&self) -> impl Iterator<Item = (&'static str, &'static str, &'static str)> + Clone {
        let lines = self.table.lines().filter_map(|line| line.split_once('\t'));
        lines.filter_map(|(name, json)| name.split_once('/').map(|(provider, id)| (provider, id, json)))
    }

    /// The tokens a minute that a model's plan allows, where that is listed.
    pub fn per_minute(&self, name: &str) -> Option<u32> {
        self.find(name).ok()?.entry.per_minute
    }

    /// Every model known by name, each provider's default before its others.
    pub fn choices(&self, env: &Env) -> Vec<ModelChoice> {
        let mut choices = Vec::new();
        for (name, provider) in &self.providers {
            let key_variable = provider.key_variable.clone().filter(|_| provider.key_optional != Some(true));
            let has_key = key_variable.as_ref().is_some_and(|variable| env.get(variable).is_some());
            let default = provider.default.as_ref().map(|id| format!("{name}/{id}"));
            let others = self.models.keys().filter(|model| split(model).0 == *name && Some(*model) != default.as_ref());
            let names = default.iter().chain(others).cloned();
            choices.extend(names.map(|name| ModelChoice { name, key_variable: key_variable.clone(), has_key }));
        }
        choices
    }

    /// Whether the provider of `PROVIDER/NAME` is listed.
    pub fn has_provider(&self, name: &str) -> bool {
        self.providers.contains_key(&split(name).0)
    }

    /// The variable that holds this model's key, if its provider takes one.
    pub fn key_variable(&self, name: &str) -> Result<Option<String>> {
        Ok(self.find(name)?.provider.key_variable)
    }

    /// Looks up `PROVIDER/NAME`, or a bare `PROVIDER`. A model that is not listed has no window and no price.
    pub(super) fn find(&self, name: &str) -> Result<ResolvedModel> {
        let (provider_name, id) = split(name);
        let Some(provider) = self.providers.get(&provider_name).cloned() else {
            let listed = self.list_price(name.trim(), &[]).map(|(listed, _)| listed);
            match listed.filter(|listed| self.providers.contains_key(&split(listed).0)) {
                Some(meant) => bail!("\"{name}\" needs its provider in front: {meant}"),
                None => bail!(
                    "no provider is called \"{provider_name}\": use builtin, local, or PROVIDER/NAME with one of: {}",
                    self.names()
                ),
            }
        };
        let Some(id) = Some(id.to_owned()).filter(|id| !id.is_empty()).or(provider.default.clone()) else {
            bail!("{provider_name} has no default model: name one, as in {provider_name}/NAME");
        };
        let mut entry = self.entry(&provider_name, &id).unwrap_or_default().1;
        // OpenRouter charges a maker's own price, so that serves for a model too new for its list.
        let at_maker = || self.list_price(&id, &[]).filter(|_| provider.kind == Some(ProviderKind::OpenRouter));
        entry.price = entry.price.or(provider.price).or_else(|| Some(at_maker()?.1));
        Ok(ResolvedModel { provider_name, provider, id, entry })
    }

    fn names(&self) -> String {
        self.providers.keys().cloned().collect::<Vec<_>>().join(", ")
    }
}

#[cfg(test)]
mod tests {
    use jiff::civil::date;

    use super::*;

    fn with(own: &str, today: Date) -> Result<Catalog> {
        let folder = tempfile::tempdir().unwrap();
        let config = copydesk_test_support::config(folder.path(), &[]);
        std::fs::write(config.config_dir.join("prices.toml"), own).unwrap();
        Catalog::on(today, &config)
    }

    #[test]
    fn a_users_file_changes_only_what_it_names_and_can_add_a_provider() {
        let own = "builtin_priced_as = 'lab/Big'\r\n[Providers.Lab]\nURL = 'http://lab/v1'\ndefault = 'Big'\n\
                   [models.'Lab/Big']\nprice = { input = 3, output = 4 }\n[models.'groq/openai/gpt-oss-120b']\nwindow = 9";
        let catalog = with(own, date(2026, 12, 1)).unwrap();
        let groq = catalog.find("Groq").unwrap().entry;
        assert_eq!((groq.window, groq.price.unwrap().input), (Some(9), 0.33));
        assert_eq!(catalog.find("lab").unwrap().provider.url.unwrap(), "http://lab/v1");
        assert_eq!(catalog.builtin_info().price.unwrap().output, 4.0);
    }

    #[test]
    fn an_announced_price_starts_on_its_day_and_yields_to_the_users() {
        let input = |own, today| with(own, today).unwrap().find("gemini").unwrap().entry.price.unwrap().input;
        assert_eq!([input("", date(2026, 12, 31)), input("", date(2027, 1, 1))], [0.75, 1.5]);
        assert_eq!(
            input("[models.'gemini/gemini-3.8-flash']\nprice = { input = 0, output = 0 }", date(2027, 1, 1)),
            0.0
        );
    }

    #[test]
    fn a_mistake_in_the_users_file_is_named() {
        for (own, expected) in [
            ("[models.'groq/x']\nwindwo = 1", "line 2: unknown field `windwo`"),
            ("[models.'groq/x']\nprice = { input = -1, output = 1 }", "line 2: expected 0 or more"),
            ("[models.'gpt-x']\nwindow = 1", "must be PROVIDER/NAME"),
            ("builtin_priced_as = 'groq/x'", "which has no price"),
        ] {
            let message = with(own, date(2026, 12, 1)).unwrap_err().to_string();
            assert!(message.contains("prices.toml") && message.contains(expected), "{message}");
        }
    }

    #[test]
    fn the_first_choice_with_a_key_is_that_providers_default() {
        let choices = with("", date(2026, 12, 1)).unwrap().choices(&Env::from_iter([("OPENAI_API_KEY", "k")]));
        assert_eq!(choices.iter().find(|choice| choice.has_key).unwrap().name, "openai/gpt-6-luna");
        assert!(choices.contains(&ModelChoice { name: "llamacpp/loaded".into(), key_variable: None, has_key: false }));
    }

    #[test]
    fn every_line_of_the_table_is_read() {
        let catalog = with("", date(2026, 12, 1)).unwrap();
        assert!(catalog.table_lines().count() > 500);
        catalog
            .table_lines()
            .for_each(|(.., json)| assert!(serde_json::from_str::<ModelEntry>(json).is_ok(), "{json}"));
        for choice in catalog.choices(&Env::default()) {
            assert!(catalog.find(&choice.name).unwrap().entry.price.is_some(), "{}", choice.name);
        }
    }

    #[test]
    fn a_model_is_found_under_each_hosts_name_and_never_as_another() {
        let catalog =
            with("[models.'compatible/tern-2']\nprice = { input = 7, output = 9 }", date(2026, 12, 1)).unwrap();
        let input = |model| catalog.list_price(model, &[]).map(|(_, price)| price.input);
        for (model, price) in [
            ("claude-sonnet-4-20250514", Some(3.0)),
            ("claude-3-5-sonnet-v2@20241022", Some(3.0)),
            ("claude-opus-4-6[1m]", Some(5.0)),
            ("anthropic/claude-haiku-4.5", Some(1.0)),
            ("global.anthropic.claude-haiku-4-5-20251001-v1:0", Some(1.0)),
            ("arn:aws:bedrock:eu-west-1:1:inference-profile/eu.anthropic.claude-opus-4-6-v1", Some(5.5)),
            ("publishers/google/models/gemini-2.5-pro", Some(1.25)),
            ("gpt-4o-2024-05-13", Some(5.0)),
            ("gpt-4o-2024-11-20", Some(2.5)),
            ("ollama/deepseek-r1", Some(0.0)),
            ("tern-2-2026-05-01", Some(7.0)),
            ("us-gov.anthropic.claude-opus-4-6-v1", None),
            ("tern-2-max", None),
            ("gpt-6-lunar", None),
            ("claude-opus-9", None),
            ("", None),
        ] {
            assert_eq!(input(model), price, "{model}");
        }
        let on_ollama = catalog.list_price("deepseek-r1", &["http://localhost:11434".into()]);
        assert_eq!(on_ollama.unwrap().0, "ollama/deepseek-r1");
    }
}
