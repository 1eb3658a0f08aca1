//! What `replay`, `audit` and `proxy` share: finding a recorded run, pricing it, and writing its handout.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use copydesk_context::import::{Prices, UNKNOWN_MODEL};
use copydesk_context::{Log, TraceState, trace_file};
use copydesk_llm::Catalog;
use copydesk_platform::Config;
use parking_lot::Mutex;

use super::output;
use crate::export::page_file;

pub fn latest(config: &Config) -> Result<PathBuf> {
    let latest = trace_file::recorded(&config.traces()).into_iter().next();
    latest.context("no run has been recorded yet; `copydesk compare` makes three, and `copydesk proxy` records yours")
}

/// Each model has its own list price, or none. `unnamed` is the user's word for which model made a run whose file does
/// not say, and `origins` are where its requests went, if that is known.
pub fn prices(config: &Config, unnamed: Option<String>, origins: Vec<String>) -> Result<Prices> {
    let catalog = Catalog::load(config)?;
    let found = Mutex::new(HashMap::new());
    Ok(Arc::new(move |model| {
        let model = unnamed.as_deref().filter(|_| model == UNKNOWN_MODEL).unwrap_or(model);
        found.lock().entry(model.to_owned()).or_insert_with(|| catalog.list_price(model, &origins)).clone()
    }))
}

/// The run as a handout may show it: with no key in it.
pub fn to_hand_out(log: &Log, config: &Config) -> Result<TraceState> {
    Ok(TraceState::of(&trace_file::without_secrets(&log.events_from(0), &config.env.secrets())?))
}

pub fn write_handout(file: &Path, page: &str) -> Result<()> {
    page_file::write(file, page)?;
    output::line(file.display().to_string())
}
