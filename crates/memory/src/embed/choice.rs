//! Which embedding model the `embed_model` setting names, and where its files are.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use copydesk_platform::Config;

use super::model_files::WEIGHTS;

pub const DEFAULT_REPOSITORY: &str = "sentence-transformers/all-MiniLM-L6-v2";
/// An empty file, written last. The hub may lack some of the others, so their absence says nothing.
pub const DOWNLOADED: &str = ".downloaded";

/// A model other than the default.
#[derive(Clone, Debug, PartialEq)]
pub struct OtherModel {
    /// Its repository on the model hub, or the folder that the setting gives.
    pub name: String,
    pub folder: PathBuf,
    pub is_on_hub: bool,
}

impl OtherModel {
    /// `None` for the default. A name with no owner is one of sentence-transformers' own.
    pub fn of(config: &Config) -> Result<Option<Self>> {
        let Some(name) = config.settings.embed_model.as_deref().map(str::trim).filter(|name| !name.is_empty()) else {
            return Ok(None);
        };
        let folder = config.config_dir.join(name);
        if folder.is_dir() {
            return Ok(Some(Self { name: name.into(), folder, is_on_hub: false }));
        }
        let name = if name.contains('/') { name.into() } else { format!("sentence-transformers/{name}") };
        let is_plain = |part: &str| {
            part.starts_with(|c: char| c.is_ascii_alphanumeric())
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        ensure!(
            name.split('/').count() == 2 && name.split('/').all(is_plain),
            "embed_model is neither a folder nor a model's name, such as paraphrase-multilingual-MiniLM-L12-v2"
        );
        let folder = config.embed_dir.join("other").join(&name);
        Ok((!name.eq_ignore_ascii_case(DEFAULT_REPOSITORY)).then_some(Self { name, folder, is_on_hub: true }))
    }

    /// Whether it needs no download.
    pub fn is_here(&self) -> bool {
        !self.is_on_hub || [DOWNLOADED, WEIGHTS.name].iter().all(|name| self.folder.join(name).exists())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_names_the_default_a_repository_or_a_folder() {
        let home = tempfile::tempdir().unwrap();
        std::fs::create_dir(home.path().join("mine")).unwrap();
        let named =
            |name| OtherModel::of(&copydesk_test_support::config(home.path(), &[("COPYDESK_EMBED_MODEL", name)]));
        assert_eq!(named("all-MiniLM-L6-v2").unwrap(), None);
        assert_eq!(named("LaBSE").unwrap().unwrap().name, "sentence-transformers/LaBSE");
        assert!(!named("mine").unwrap().unwrap().is_on_hub);
        assert!(named("../no/such").is_err());
    }
}
