//! Settings. Flags win over the environment, which wins over `.env`, which wins over `config.toml`.

pub mod editing;
mod env;
pub mod files;
mod settings;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::ProjectDirs;
use url::Url;

pub use env::Env;
pub use settings::*;

#[derive(Clone, Debug)]
pub struct Config {
    pub settings: Settings,
    pub env: Env,
    /// Files that people edit: `config.toml`, `mcp.json`, `interests.md`, `.env`.
    pub config_dir: PathBuf,
    /// What copydesk stores.
    pub data_dir: PathBuf,
    /// The embedding model, shared by every home of this user.
    pub embed_dir: PathBuf,
}

impl Config {
    pub fn load() -> Result<Self> {
        Self::from_env(Env::of_process().over_file(Path::new(".env"))?)
    }

    pub fn from_env(env: Env) -> Result<Self> {
        let usual = ProjectDirs::from("", "", "copydesk").context("this account has no home folder")?;
        let home = env.get("COPYDESK_HOME").map(std::path::absolute).transpose()?;
        let config_dir = home.clone().unwrap_or_else(|| usual.config_dir().into());
        let data_dir = home.unwrap_or_else(|| usual.data_dir().into());
        let env = env.over_file(&config_dir.join(".env"))?;
        let cached = || usual.cache_dir().join("all-MiniLM-L6-v2");
        let embed_dir = env.get("COPYDESK_EMBED_DIR").map_or_else(cached, PathBuf::from);
        let settings = Settings::read(&config_dir.join("config.toml"))?.under(&env);
        Ok(Self { settings, env, config_dir, data_dir, embed_dir })
    }

    /// The user's own templates, which win over the shipped ones.
    pub fn templates(&self) -> PathBuf {
        self.config_dir.join("templates")
    }

    pub fn papers(&self) -> PathBuf {
        self.data_dir.join("papers")
    }

    pub fn traces(&self) -> PathBuf {
        self.data_dir.join("traces")
    }

    /// Where an outside service is: `COPYDESK_<SERVICE>_URL`, else `[urls]`, else `usual`.
    pub fn url(&self, service: &str, usual: &str) -> Result<Url> {
        let variable = format!("COPYDESK_{}_URL", service.to_uppercase());
        let configured = self.settings.urls.get(&service.to_lowercase()).map(String::as_str);
        let text = self.env.get(&variable).or(configured).unwrap_or(usual);
        Url::parse(text).with_context(|| format!("{variable} is not a URL: {text}"))
    }

    /// A config for one test: its own home, quick retries, and only the variables given.
    #[cfg(test)]
    pub fn for_test(home: &Path, variables: &[(&str, &str)]) -> Self {
        let home = [("COPYDESK_HOME", home.to_str().unwrap())];
        let embed_dir = std::env::var("COPYDESK_EMBED_DIR").unwrap_or_default();
        let model = [("COPYDESK_EMBED_DIR", embed_dir.as_str())];
        let env = model.iter().chain(&home).chain(variables).copied().collect();
        let mut config = Self::from_env(env).unwrap();
        config.settings.http.backoff_ms = 1;
        config
    }
}
