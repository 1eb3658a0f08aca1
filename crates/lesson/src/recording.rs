//! A run that needs a real model can be recorded, so that the lesson shows it where there is none.
//! The recording is an ordinary trace, `RUN.recorded.jsonl`, beside the lesson.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use copydesk_context::{Event, EventKind, trace_file};
use copydesk_paper::DraftSnapshot;
use copydesk_platform::files;

use super::Lesson;

impl Lesson {
    pub(super) fn read_recording(&self, run: &str) -> Result<Option<Vec<Event>>> {
        let path = self.recording_path(run);
        let text = match self.is_shipped() {
            true => {
                let file = self.shipped.sessions.get_file(format!("{}/{run}.recorded.jsonl", self.id));
                file.and_then(|file| file.contents_utf8()).map(String::from)
            }
            false => files::read_text(&path)?,
        };
        text.map(|text| trace_file::from_text(&text, &path)).transpose()
    }

    /// Saves what a lesson shows of a run, and nothing that tells of the machine that made it.
    pub fn write_recording(&self, run: &str, events: &[Arc<Event>]) -> Result<PathBuf> {
        ensure!(!self.is_shipped(), "name the lesson's folder, such as sessions/{}", self.id);
        let shown = events.iter().filter_map(|event| {
            let mut event = Event::clone(event);
            match &mut event.kind {
                EventKind::RpcFrame { .. } | EventKind::TextDelta { .. } | EventKind::Progress { .. } => return None,
                EventKind::RunStarted(run) => run.setup = Default::default(),
                EventKind::ToolResult { artifact, .. } => {
                    let draft = artifact.take().and_then(|artifact| artifact.read::<DraftSnapshot>());
                    *artifact = draft.map(|draft| DraftSnapshot { page: None, ..draft }.into());
                }
                _ => {}
            }
            Some(Arc::new(event))
        });
        let path = self.recording_path(run);
        files::check_replaceable(&path, |start| trace_file::format_of(start).is_some())?;
        files::write_atomic(&path, trace_file::to_text(&shown.collect::<Vec<_>>()))?;
        Ok(path)
    }

    fn recording_path(&self, run: &str) -> PathBuf {
        self.file.with_file_name(format!("{run}.recorded.jsonl"))
    }
}
