//! Settings. Flags win over the environment, which wins over `.env`, which wins over `config.toml`.

pub mod editing;
mod env;
mod settings;
mod working_folder;

pub use editing::{with_settings, with_variables};
pub use env::Env;
pub use settings::{Calendars, HttpSettings, Retention, Settings, Source, ThemeName, Units};

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use directories::ProjectDirs;
use url::Url;

use crate::files;
use crate::shipped::{Shipped, Templates};

/// The settings, the environment and the folders of this process.
#[derive(Clone, Debug)]
pub struct Config {
    pub settings: Settings,
    pub env: Env,
    /// Files that people edit: `config.toml`, `mcp.json`, `interests.md`, `.env`.
    pub config_dir: PathBuf,
    /// What copydesk stores.
    pub data_dir: PathBuf,
    /// The embedding model: beside the binary, or in a cache that every home of this user shares.
    pub embed_dir: PathBuf,
    /// The local language model, found in the same way.
    pub local_dir: PathBuf,
    pub shipped: Shipped,
}

impl Config {
    /// The settings of this process, with its folders made private. What is ignored is passed to `warn`.
    pub fn load(shipped: Shipped, warn: impl Fn(String)) -> Result<Self> {
        let process = Env::of_process();
        let config = Self::from_env(process.clone(), shipped)?;
        files::private_folder(&config.config_dir)?;
        files::private_folder(&config.data_dir)?;
        let own_file = config.config_dir.join(".env");
        let (env, notes) = working_folder::add_keys(&process, config.env, Path::new(".env"), &own_file);
        notes.into_iter().for_each(warn);
        Ok(Self { env, ..config })
    }

    pub fn from_env(env: Env, shipped: Shipped) -> Result<Self> {
        let usual = ProjectDirs::from("", "", "copydesk").context("this account has no home folder")?;
        let home = env.get("COPYDESK_HOME").map(std::path::absolute).transpose()?;
        let config_dir = home.clone().unwrap_or_else(|| usual.config_dir().into());
        let data_dir = home.unwrap_or_else(|| usual.data_dir().into());
        let env = env.over_file(&config_dir.join(".env"))?;
        let model_dir = |variable, name| {
            let chosen = env.get(variable).map(PathBuf::from);
            chosen.or_else(|| beside_binary(name)).unwrap_or_else(|| usual.cache_dir().join(name))
        };
        let embed_dir = model_dir("COPYDESK_EMBED_DIR", "all-MiniLM-L6-v2");
        let local_dir = model_dir("COPYDESK_LOCAL_DIR", "SmolLM3-3B");
        let settings = Settings::read(&config_dir.join("config.toml"))?.under(&env);
        Ok(Self { settings, env, config_dir, data_dir, embed_dir, local_dir, shipped })
    }

    pub fn templates(&self) -> Templates {
        Templates { own: Some(self.config_dir.join("templates")), shipped: self.shipped.templates }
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
        // The text is not repeated: it may hold a secret, and in a malformed URL there is no telling where.
        Url::parse(text).with_context(|| {
            format!("{variable}, or `{}` under [urls] in config.toml, is not a URL", service.to_lowercase())
        })
    }
}

/// A class kit brings its models with it. The binary may have been started through a link on the PATH.
fn beside_binary(name: &str) -> Option<PathBuf> {
    let binary = std::env::current_exe().and_then(std::fs::canonicalize).ok()?;
    Some(binary.with_file_name(name)).filter(|folder| folder.is_dir())
}
