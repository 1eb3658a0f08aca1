//! First use, the same at the command line and in the app. It only adds to what the reader has, and checks
//! all that it can before it writes anything.

mod questions;
#[cfg(test)]
mod tests;

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use copydesk_llm::Catalog;
use copydesk_news::preference_rules;
use copydesk_news::sources::feeds::Feeds;
use copydesk_platform::text::count;
use copydesk_platform::{Config, Settings, files, redact_url};

use crate::mail::Mailer;
use crate::runtime::{Models, Runtime};

/// What the reader asks for. Whatever is left out stays as it is. It holds secrets, and so has no `Debug`.
#[derive(Clone, Default, PartialEq)]
pub struct SetupOptions {
    pub interests: Vec<String>,
    pub habits: Vec<String>,
    /// Addresses of feeds or sites, and paths of OPML files.
    pub feeds: Vec<String>,
    pub city: Option<String>,
    pub model: Option<String>,
    pub key: Option<String>,
    /// Whether the local model is to write the summaries.
    pub local_writer: bool,
    pub mail_from: Option<String>,
    pub mail_to: Option<String>,
    pub smtp_url: Option<String>,
    pub password: Option<String>,
}

/// The daily runtime under its new settings, and a line for each thing that was done or could not be.
pub struct SetupResult {
    pub runtime: Runtime,
    pub report: Vec<String>,
}

const PASSWORD: &str = "MCP_SMTP_PASSWORD";

impl Runtime {
    /// Saves the options. A feed or a mail server that doesn't answer is reported, and costs nothing else.
    pub async fn init(&self, options: &SetupOptions) -> Result<SetupResult> {
        let variables = options.variables(&self.backend.config)?;
        let mut next = self.clone();
        next.backend.config = Arc::new(options.applied(&self.backend.config, &variables));
        let runtime = tokio::task::spawn_blocking(move || next.today()).await??;
        let config = &runtime.backend.config;
        let http = &runtime.backend.http;
        if let Some(name) = &options.model {
            runtime.models.connect(name, &runtime.backend).await?;
        }
        let speed =
            match options.writer().or(options.model.as_deref()).and_then(|name| Models::local_file(name, config)) {
                Some(file) => Some(runtime.models.try_local(file, &runtime.backend).await?),
                None => None,
            };
        let mailer = if options.has_mail() { Mailer::from_config(config)? } else { None };
        ensure!(mailer.is_some() || !options.has_mail(), "mail needs the address that sends it");

        let owned = options.clone();
        let feeds = Feeds::open(config, http)?;
        let saver = runtime.clone();
        let subscriptions = feeds.clone();
        let mut report = tokio::task::spawn_blocking(move || owned.save(&saver, &subscriptions, &variables)).await??;

        report.extend(speed.map(|speed| format!("On this machine, {speed}.")));

        let addresses: Vec<_> = options.feeds.iter().filter(|typed| opml_file(typed).is_none()).collect();
        let added = futures::future::join_all(addresses.iter().map(|address| feeds.add(address))).await;
        report.extend(addresses.iter().zip(added).map(|(address, added)| match added {
            Ok(feed) => format!("Subscribed to {}.", feed.title),
            Err(error) => {
                format!("Not subscribed to {}: {error:#}. `copydesk feeds add` tries again.", redact_url(address))
            }
        }));
        if let Some(mailer) = mailer {
            report.push(match mailer.check().await {
                Ok(()) => format!("Mail works. `copydesk brief --email` sends the paper to {}.", mailer.recipient()),
                Err(error) => format!("The mail account is saved, but does not work yet: {error:#}"),
            });
        }
        let report = report.iter().map(|line| config.env.redact(line)).collect();
        Ok(SetupResult { runtime, report })
    }
}

impl SetupOptions {
    fn writer(&self) -> Option<&str> {
        self.local_writer.then_some("local")
    }

    fn key_variable(&self, config: &Config) -> Result<Option<String>> {
        let Some(name) = &self.model else { return Ok(None) };
        let catalog = Catalog::load(config)?;
        if catalog.has_provider(name) { catalog.key_variable(name) } else { Ok(None) }
    }

    fn has_mail(&self) -> bool {
        self.mail_from.is_some() || self.mail_to.is_some() || self.smtp_url.is_some()
    }

    /// What goes in `.env`. A secret from the environment goes there too, since a scheduler would not have it.
    fn variables(&self, config: &Config) -> Result<Vec<(String, String)>> {
        let secret = |name: &str, typed: &Option<String>| typed.clone().or(config.env.get(name).map(String::from));
        let key = self.key_variable(config)?.and_then(|name| Some((secret(&name, &self.key)?, name)));
        let others = [
            // The variable would win over config.toml.
            ("COPYDESK_MODEL", self.model.clone().filter(|_| config.env.get("COPYDESK_MODEL").is_some())),
            ("COPYDESK_SAMPLING_MODEL", config.env.get("COPYDESK_SAMPLING_MODEL").and(self.writer()).map(String::from)),
            ("MCP_SMTP_FROM_EMAIL", self.mail_from.clone()),
            ("COPYDESK_MAIL_TO", self.mail_to.clone()),
            ("COPYDESK_SMTP_URL", self.smtp_url.clone()),
            (PASSWORD, secret(PASSWORD, &self.password).filter(|_| self.has_mail())),
        ];
        let others = others.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        Ok(key.map(|(value, name)| (name, value)).into_iter().chain(others).collect())
    }

    fn applied(&self, config: &Config, variables: &[(String, String)]) -> Config {
        let old = config.settings.clone();
        let env = config.env.clone().into_pairs().chain(variables.to_vec()).collect();
        let city = self.city.clone().or(old.city);
        let model = self.model.clone().unwrap_or(old.model);
        let sampling_model = self.writer().map(String::from).or(old.sampling_model);
        Config {
            settings: Settings { daily: true, city, model, sampling_model, ..old }.under(&env),
            env,
            ..config.clone()
        }
    }

    fn save(&self, runtime: &Runtime, feeds: &Feeds, variables: &[(String, String)]) -> Result<Vec<String>> {
        let config = &runtime.backend.config;
        let reader = &runtime.backend.reader;
        let settings_file = config.config_dir.join("config.toml");
        let env_file = config.config_dir.join(".env");
        let texts =
            [("city", self.city.as_deref()), ("model", self.model.as_deref()), ("sampling_model", self.writer())];
        let texts = texts.into_iter().filter_map(|(name, text)| Some((name, text?.into())));
        let settings = [("daily", true.into())].into_iter().chain(texts).collect();
        let settings = copydesk_platform::with_settings(&settings_file, settings)?;
        let env = copydesk_platform::with_variables(&env_file, variables)?;
        reader.interests()?;

        let mut report = Vec::new();
        for file in self.feeds.iter().filter_map(|typed| opml_file(typed)) {
            let added = count(feeds.import(&file)?.added, "new feed", "new feeds");
            report.push(format!("Imported {added} from {}.", file.display()));
        }
        reader.add_topics(&self.interests)?;
        for habit in &self.habits {
            report.push(match preference_rules::read(habit) {
                Ok(habit) => format!("Rule: {}", preference_rules::describe(&reader.add_preference(habit)?)),
                Err(error) => format!("No rule for \"{habit}\": {error:#}."),
            });
        }
        if !variables.is_empty() {
            files::write_atomic(&env_file, env)?;
            let names: Vec<_> = variables.iter().map(|(name, _)| name.as_str()).collect();
            report.push(format!("Kept {} in {}, which only you can read.", names.join(", "), env_file.display()));
        }
        files::write_atomic(&settings_file, settings)?;
        let interests = count(reader.interests()?.topics.len(), "interest", "interests");
        report.insert(0, format!("Set up in {}, with {interests}.", config.config_dir.display()));
        Ok(report)
    }
}

/// The file that this names, if it is not an address. A terminal puts quotes around a file that is dragged in.
fn opml_file(typed: &str) -> Option<PathBuf> {
    let typed = typed.trim_matches(['"', '\'']);
    let in_home = typed.strip_prefix("~/").zip(std::env::home_dir()).map(|(rest, home)| home.join(rest));
    let path = in_home.unwrap_or_else(|| typed.into());
    (path.is_file() || (!typed.contains("://") && typed.to_lowercase().ends_with(".opml"))).then_some(path)
}
