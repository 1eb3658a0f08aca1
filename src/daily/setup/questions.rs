//! The questions of first use. They go straight to the user and never through a log, since some answers are secret.

use anyhow::{Context, Result};
use copydesk_context::{Elicitation, ElicitationResult};
use copydesk_platform::Config;
use serde_json::{Map, Value, json};

use super::{PASSWORD, SetupOptions, SetupResult};
use crate::runtime::{Elicitor, Models, Runtime};

const WELCOME: &str = "Set up your daily paper. Every answer is optional, and what you already have is kept.";

impl Runtime {
    /// Asks, and saves. What can't be saved is asked again, with the reason and the earlier answers.
    pub async fn interview(&self, elicitor: &dyn Elicitor) -> Result<SetupResult> {
        let own = self.clone();
        // Nobody should answer questions only to hear that their file is unreadable.
        tokio::task::spawn_blocking(move || own.today()?.backend.reader.interests()).await??;
        let config = &self.backend.config;
        let mut options = SetupOptions::default();
        let mut message = WELCOME.to_owned();
        loop {
            options.ask(message, config, elicitor).await.context("Set-up was cancelled.")?;
            match self.init(&options).await {
                Ok(settled) => return Ok(settled),
                Err(error) => message = format!("Not set up yet: {error:#}\n\"none\" clears an answer."),
            }
        }
    }
}

impl SetupOptions {
    async fn ask(&mut self, message: String, config: &Config, elicitor: &dyn Elicitor) -> Option<()> {
        let list = |items: &[String], separator| Some(items.join(separator)).filter(|text| !text.is_empty());
        let mut fields = json!({
            "interests": text("Interests", "such as: clean energy, Rust, chess", list(&self.interests, ", ")),
            "habits": text("Reading habits", "such as: 6 stories in the morning; no crypto", list(&self.habits, "; ")),
            "feeds": text("Feeds", "sites, feeds or an OPML file, split by commas", list(&self.feeds, ", ")),
            "city": text("City", "for the weather", self.city.clone()),
            "model": text("Model", "PROVIDER/NAME; the built-in editor needs no key", self.model.clone()),
            "mail_from": text("Mail address", "to have the paper mailed", self.mail_from.clone()),
        });
        // It is offered only on a machine that can run it.
        if let Some(Ok(needs)) = Models::local_file("local", config).map(|file| file.check_machine(config)) {
            let description = format!("SmolLM3 {needs}. It writes the summaries, with no key");
            fields["local_writer"] = json!({"type": "boolean", "title": "Local writer", "description": description, "default": self.local_writer});
        }
        let given = Given::ask(elicitor, message, fields).await?;
        self.local_writer = given.0.get("local_writer") == Some(&json!(true));
        (self.interests, self.habits) = (given.list("interests", &[',', ';']), given.list("habits", &[';']));
        (self.feeds, self.city) = (given.list("feeds", &[',']), given.text("city"));
        // A key is for one provider, and must not follow a change of mind to another.
        let model = given.text("model");
        self.key.take_if(|_| model != self.model);
        (self.model, self.mail_from) = (model, given.text("mail_from"));

        if let Ok(Some(variable)) = self.key_variable(config) {
            let fields = json!({"key": secret(&variable, self.key.as_deref().or(config.env.get(&variable)))});
            let given =
                Given::ask(elicitor, "The model's key is kept in a file that only you can read.", fields).await?;
            self.key = given.text("key").or(self.key.take());
        }
        self.ask_about_mail(config, elicitor).await
    }

    async fn ask_about_mail(&mut self, config: &Config, elicitor: &dyn Elicitor) -> Option<()> {
        if self.mail_from.is_none() {
            (self.smtp_url, self.mail_to, self.password) = (None, None, None);
            return Some(());
        }
        let mail = &config.settings.mail;
        let server = self.smtp_url.clone().or(mail.smtp_url.clone());
        let to = self.mail_to.clone().or(mail.to.clone());
        let fields = json!({
            "smtp_url": text("Mail server", "smtps://HOST:465 or smtp://HOST:587; else Gmail", server),
            "mail_to": text("Send to", "if not to the same address", to),
            "password": secret("Password", self.password.as_deref().or(config.env.get(PASSWORD))),
        });
        let message = "The account that sends the paper. Gmail takes an app password, from \
            https://myaccount.google.com/apppasswords";
        let given = Given::ask(elicitor, message, fields).await?;
        (self.smtp_url, self.mail_to) = (given.text("smtp_url"), given.text("mail_to"));
        self.password = given.text("password").or(self.password.take());
        Some(())
    }
}

fn text(title: &str, description: &str, earlier: Option<String>) -> Value {
    let mut field = json!({"type": "string", "title": title, "description": description});
    if let Some(earlier) = earlier {
        field["default"] = earlier.into();
    }
    field
}

/// A secret that is already held is never put in a form.
fn secret(title: &str, held: Option<&str>) -> Value {
    let description = if held.is_some() { "hidden; leave it empty to keep the one you have" } else { "hidden" };
    json!({"type": "string", "format": "password", "title": title, "description": description})
}

struct Given(Map<String, Value>);

impl Given {
    async fn ask(elicitor: &dyn Elicitor, message: impl Into<String>, fields: Value) -> Option<Self> {
        let form = Elicitation { message: message.into(), schema: json!({"type": "object", "properties": fields}) };
        match elicitor.answer(&form, 0).await {
            ElicitationResult::Accept { content } => Some(Self(content)),
            ElicitationResult::Decline | ElicitationResult::Cancel => None,
        }
    }

    fn text(&self, name: &str) -> Option<String> {
        let text = self.0.get(name)?.as_str()?.trim();
        (!text.is_empty() && !text.eq_ignore_ascii_case("none")).then(|| text.into())
    }

    fn list(&self, name: &str, separators: &[char]) -> Vec<String> {
        let text = self.text(name).unwrap_or_default();
        text.split(separators).map(str::trim).filter(|item| !item.is_empty()).map(String::from).collect()
    }
}
