//! `compare --out`: a folder for each run, with everything needed to recount it. It replaces only an earlier run's files.

use std::path::Path;

use anyhow::{Context, Result};
use copydesk_context::{Log, TraceState, trace_file};
use copydesk_news::render::html;
use copydesk_paper::{DraftSnapshot, Edition};
use copydesk_platform::{Config, files};

use super::output;

/// Fails if one of the files is there, and is not from an earlier run.
pub fn check(folder: &Path) -> Result<()> {
    let is_trace = |start: &str| trace_file::format_of(start).is_some() && !trace_file::is_recording(start);
    files::check_replaceable(&folder.join("trace.jsonl"), is_trace)?;
    files::check_replaceable(&folder.join("requests.jsonl"), |start| start.starts_with(r#"{"purpose":"#))?;
    let edition = std::fs::read(folder.join("paper.json")).unwrap_or_default();
    let edition = serde_json::from_slice::<Edition>(&edition).ok();
    let has_paper = folder.join("trace.jsonl").exists() && edition.is_some_and(|edition| !edition.id.is_empty());
    ["paper.json", "paper.html"].iter().try_for_each(|name| files::check_replaceable(&folder.join(name), |_| has_paper))
}

pub fn write(folder: &Path, log: &Log, config: &Config) -> Result<()> {
    let events = trace_file::without_secrets(&log.events_from(0), &config.env.secrets())?;
    let trace = TraceState::of(&events);
    let answered = trace.model_calls().filter(|call| call.reply.is_some());
    let requests: String = answered.map(|call| format!("{}\n", call.to_openai())).collect();
    if requests.is_empty() && folder.join("trace.jsonl").exists() {
        output::note(format!("No request was answered, so the earlier run in {} is kept.", folder.display()));
        return Ok(());
    }
    check(folder)?;
    files::write_atomic(&folder.join("trace.jsonl"), trace_file::to_text(&events))?;
    files::write_atomic(&folder.join("requests.jsonl"), requests)?;
    let [json, page] = ["paper.json", "paper.html"].map(|name| folder.join(name));
    let Some(snapshot) = DraftSnapshot::latest(&trace) else {
        // The earlier run's paper would pass for this one's.
        let mut stale = [json, page].into_iter().filter(|file| file.exists());
        return stale.try_for_each(|file| {
            std::fs::remove_file(&file).with_context(|| format!("can't remove {}", file.display()))
        });
    };
    files::write_atomic(&json, serde_json::to_vec_pretty(&snapshot.edition)?)?;
    files::write_atomic(&page, html::render(&snapshot.edition, &config.templates())?)
}
