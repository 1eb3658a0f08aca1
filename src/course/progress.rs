//! `course.json`: which exercises the student has passed, and how many of each one's hints they have seen.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use copydesk_platform::{Config, files};
use serde::{Deserialize, Serialize};

const FILE: &str = "course.json";
const FORMAT: u32 = 1;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Progress {
    format: u32,
    /// The lowest total input of a pass, by exercise.
    pub passed: BTreeMap<String, u32>,
    pub hints: BTreeMap<String, usize>,
}

impl Progress {
    pub fn load(config: &Config) -> Result<Self> {
        let file = config.data_dir.join(FILE);
        let Some(text) = files::read_text(&file)? else { return Ok(Self { format: FORMAT, ..Self::default() }) };
        let file = file.display();
        let progress: Self =
            serde_json::from_str(&text).with_context(|| format!("can't read {file}; fix or delete it"))?;
        ensure!(progress.format <= FORMAT, "{file} was written by a newer copydesk; upgrade to use it");
        Ok(progress)
    }

    pub fn save(&self, config: &Config) -> Result<()> {
        files::write_atomic(&config.data_dir.join(FILE), serde_json::to_vec_pretty(self)?)
    }
}
