//! `config.toml`. An unknown key is an error, since a misspelt one would otherwise do nothing in silence.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use super::{Env, files};
use crate::types::Source;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The app opens on the reader's own paper, not on the workshop. `init` sets it.
    pub daily: bool,
    /// The session for daily use.
    #[serde(deserialize_with = "name_or_number")]
    pub session: String,
    /// From this hour on, a day has a second edition.
    pub evening_hour: Option<i8>,
    /// How long the workshop takes to reveal a run.
    pub pace_seconds: u16,
    pub theme: ThemeName,
    /// `builtin`, or `PROVIDER/NAME`.
    pub model: String,
    /// Answers sampling. The main model, unless set.
    pub sampling_model: Option<String>,
    /// Reviews drafts in Session 3. The main model, unless set.
    pub review_model: Option<String>,
    pub model_url: Option<String>,
    /// Dollars that one run may spend.
    pub spending_cap: f64,
    /// Stories in a brief. The reader's habits decide, unless set.
    pub stories: Option<usize>,
    pub sources: Vec<Source>,
    /// Whose weather opens the morning paper.
    pub city: Option<String>,
    pub units: Units,
    pub calendar: Calendars,
    pub http: Http,
    pub retention: Retention,
    pub mail: Mail,
    /// Outside services by lower-case name.
    pub urls: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            daily: false,
            session: "2".into(),
            evening_hour: None,
            pace_seconds: 20,
            theme: ThemeName::Normal,
            model: "builtin".into(),
            sampling_model: None,
            review_model: None,
            model_url: None,
            spending_cap: 1.0,
            stories: None,
            sources: vec![Source::Hn, Source::Feeds],
            city: None,
            units: Units::Metric,
            calendar: Calendars::default(),
            http: Http::default(),
            retention: Retention::default(),
            mail: Mail::default(),
            urls: BTreeMap::new(),
        }
    }
}

impl Settings {
    pub fn read(path: &Path) -> Result<Self> {
        files::parse_toml(&files::read_text(path)?.unwrap_or_default(), path)
    }

    /// These settings, overridden by the environment.
    pub fn under(mut self, env: &Env) -> Self {
        let over = |name: &str, setting: Option<String>| env.get(name).map(String::from).or(setting);
        self.model = env.get("COPYDESK_MODEL").map_or(self.model, String::from);
        self.sampling_model = over("COPYDESK_SAMPLING_MODEL", self.sampling_model);
        self.review_model = over("COPYDESK_REVIEW_MODEL", self.review_model);
        self.model_url = over("COPYDESK_MODEL_URL", self.model_url);
        self.mail.from = over("MCP_SMTP_FROM_EMAIL", self.mail.from);
        self.mail.to = over("COPYDESK_MAIL_TO", self.mail.to);
        self.mail.smtp_url = over("COPYDESK_SMTP_URL", self.mail.smtp_url);
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Units {
    Metric,
    Imperial,
}

impl TryFrom<String> for Units {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "metric" | "celsius" => Ok(Self::Metric),
            "imperial" | "fahrenheit" => Ok(Self::Imperial),
            _ => Err(format!("units are \"metric\" or \"imperial\", not {text:?}")),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Calendars {
    /// The local calendar. `calendar.ics` in the data folder, unless set.
    pub file: Option<String>,
    /// Addresses or files of calendars that are only read.
    pub subscriptions: Vec<String>,
}

/// `session = 2` and `session = "2"` mean the same.
fn name_or_number<'de, D: serde::Deserializer<'de>>(value: D) -> Result<String, D::Error> {
    toml::Value::deserialize(value).map(|value| value.as_str().map_or_else(|| value.to_string(), String::from))
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThemeName {
    Normal,
    Contrast,
    Plain,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Http {
    pub timeout_seconds: f64,
    pub retries: usize,
    /// The first wait before a retry. Each later one doubles.
    pub backoff_ms: u64,
    pub requests_per_host: usize,
}

impl Default for Http {
    fn default() -> Self {
        Self { timeout_seconds: 15.0, retries: 3, backoff_ms: 250, requests_per_host: 20 }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Retention {
    pub days: u32,
    pub articles: usize,
}

impl Default for Retention {
    fn default() -> Self {
        Self { days: 60, articles: 5_000 }
    }
}

/// The password is not here: it comes from `MCP_SMTP_PASSWORD` alone.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Mail {
    pub from: Option<String>,
    pub to: Option<String>,
    pub smtp_url: Option<String>,
    /// A PEM certificate to trust besides the system's, relative to the config folder.
    pub ca_file: Option<PathBuf>,
}
