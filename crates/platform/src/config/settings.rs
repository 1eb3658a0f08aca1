//! The settings of `config.toml`. An unknown key is an error, since a misspelt one would otherwise be ignored.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;
use serde::de::Error;

use super::env::Env;
use crate::files;

/// The content of `config.toml`. Every key is optional.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The app opens on the reader's own paper, not on the workshop. `init` sets it.
    pub daily: bool,
    /// The session for daily use.
    pub session: String,
    /// From this hour on, a day has a second edition.
    #[serde(deserialize_with = "hour")]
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
    /// A sentence-transformers BERT model, by name or folder. all-MiniLM-L6-v2, unless set.
    pub embed_model: Option<String>,
    /// Dollars that one run may spend.
    #[serde(deserialize_with = "dollars")]
    pub spending_cap: f64,
    /// Tokens that one run may use on models whose price is unknown.
    pub token_cap: u64,
    /// Stories in a brief. The reader's habits decide, unless set.
    pub stories: Option<usize>,
    pub sources: Vec<Source>,
    /// Whose weather opens the morning paper.
    pub city: Option<String>,
    pub units: Units,
    pub calendar: Calendars,
    pub http: HttpSettings,
    pub retention: Retention,
    pub mail: MailSettings,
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
            embed_model: None,
            spending_cap: 1.0,
            token_cap: 500_000,
            stories: None,
            sources: vec![Source::Hn, Source::Feeds],
            city: None,
            units: Units::Metric,
            calendar: Calendars::default(),
            http: HttpSettings::default(),
            retention: Retention::default(),
            mail: MailSettings::default(),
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
        self.embed_model = over("COPYDESK_EMBED_MODEL", self.embed_model);
        self.mail.from = over("MCP_SMTP_FROM_EMAIL", self.mail.from);
        self.mail.to = over("COPYDESK_MAIL_TO", self.mail.to);
        self.mail.smtp_url = over("COPYDESK_SMTP_URL", self.mail.smtp_url);
        self
    }
}

/// A service that lists stories.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, serde::Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    #[default]
    Hn,
    Feeds,
    Web,
    Perplexity,
}

impl Source {
    /// The name that a reader sees.
    pub fn name(self) -> &'static str {
        match self {
            Self::Hn => "Hacker News",
            Self::Feeds => "Feeds",
            Self::Web => "Brave Search",
            Self::Perplexity => "Perplexity",
        }
    }
}

/// The units of a weather forecast.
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

/// The `[calendar]` table.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Calendars {
    /// The local calendar. `calendar.ics` in the data folder, unless set.
    pub file: Option<String>,
    /// Addresses or files of calendars that are only read.
    pub subscriptions: Vec<String>,
}

fn hour<'de, D: serde::Deserializer<'de>>(value: D) -> Result<Option<i8>, D::Error> {
    let hour = i8::deserialize(value).ok().filter(|hour| (0..24).contains(hour));
    hour.map(Some).ok_or_else(|| D::Error::custom("an hour is a whole number from 0 to 23"))
}

fn dollars<'de, D: serde::Deserializer<'de>>(value: D) -> Result<f64, D::Error> {
    Some(f64::deserialize(value)?).filter(|cap| *cap >= 0.0).ok_or_else(|| D::Error::custom("expected 0 or more"))
}

/// The TUI's colours.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ThemeName {
    Normal,
    Dark,
    Light,
    Contrast,
    Plain,
}

/// The `[http]` table: timeouts, retries and concurrency.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct HttpSettings {
    pub timeout_seconds: f64,
    pub retries: usize,
    /// The first wait before a retry. Each later one doubles.
    pub backoff_ms: u64,
    pub requests_per_host: usize,
    pub gather_seconds: Option<f64>,
}

impl HttpSettings {
    /// The time allowed for listing all sources, and again for fetching their stories.
    pub fn gather_time(&self) -> std::time::Duration {
        let seconds = self.gather_seconds.unwrap_or(self.timeout_seconds + 15.0);
        std::time::Duration::try_from_secs_f64(seconds).unwrap_or(std::time::Duration::MAX)
    }
}

impl Default for HttpSettings {
    fn default() -> Self {
        Self { timeout_seconds: 15.0, retries: 3, backoff_ms: 250, requests_per_host: 20, gather_seconds: None }
    }
}

/// The `[retention]` table: how much the archive keeps.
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

/// The `[mail]` table. The password is not here: it comes from `MCP_SMTP_PASSWORD` alone.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MailSettings {
    pub from: Option<String>,
    pub to: Option<String>,
    pub smtp_url: Option<String>,
    /// A PEM certificate to trust besides the system's, relative to the config folder.
    pub ca_file: Option<PathBuf>,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Settings> {
        files::parse_toml(text, Path::new("config.toml"))
    }

    #[test]
    fn values_are_taken_as_people_type_them() {
        let text =
            "Theme\u{a0}=\u{a0}\"CONTRAST\"\rsources = [\"HN\", \" Feeds\"]\revening_hour = \"17\"\rdaily = \"True\"";
        let settings = read(text).unwrap();
        assert!(matches!(settings.theme, ThemeName::Contrast) && settings.daily);
        assert_eq!((settings.sources, settings.evening_hour), (vec![Source::Hn, Source::Feeds], Some(17)));
    }

    #[test]
    fn a_value_that_means_nothing_is_named_with_its_line() {
        let message = |text| read(text).unwrap_err().to_string();
        assert_eq!(message("\nevening_hour = 25"), "config.toml, line 2: an hour is a whole number from 0 to 23");
        assert!(message("\n\ntheme = \"pink\"").starts_with("config.toml, line 3: unknown variant `pink`"));
    }
}
