//! A trace on disk: a header line with the format's version, then one event a line.
//! Each line is written as it happens, so a crash loses at most the last one.

mod header;
mod older;
mod recorder;
mod secret_filter;

pub use header::{format_of, is_recording};
pub use older::history_from_requests;
pub use recorder::{Recorder, recorded};
pub use secret_filter::without_secrets;

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};

use header::{FORMAT, header};

use crate::event::{Event, EventKind, MAIN_AGENT};
use crate::price::Prices;

pub fn to_text(events: &[Arc<Event>]) -> String {
    events.iter().fold(header(), |text, event| text + &json!(event).to_string() + "\n")
}

/// Reads a trace. One that a crash cut off is read up to the cut.
pub fn read(path: &Path) -> Result<Vec<Event>> {
    let bytes = std::fs::read(path).with_context(|| format!("can't read {}", path.display()))?;
    // The cut may fall inside a character, so this is not read as strictly as a file that people edit.
    from_text(&encoding_rs::UTF_8.decode(&bytes).0, path)
}

/// `path` is for errors.
pub fn from_text(text: &str, path: &Path) -> Result<Vec<Event>> {
    Ok(parse(text, path)?.events)
}

/// Reads the text of the trace at `path` for its figures. If it is not all there, a last note says so.
pub(crate) fn open(text: &str, path: &Path, prices: &Prices) -> Result<Vec<Event>> {
    let Parsed { mut events, format, is_cut } = parse(text, path)?;
    let runs = || {
        events.iter().filter_map(|event| if let EventKind::RunStarted(run) = &event.kind { Some(run) } else { None })
    };
    let is_imported = runs().any(|run| run.imported.is_some());
    let ends = events.iter().filter(|event| matches!(event.kind, EventKind::RunEnded { .. })).count();
    let is_open = is_imported && format >= 3 && events.last().is_some_and(|last| last.kind != EventKind::Closed);
    if let Some(last) = events.last().filter(|_| is_cut || is_open || ends < runs().count()) {
        let text = "The recording stops before its end: it was cut short, or is still being written.".into();
        events.push(Event {
            at: last.at,
            actor: MAIN_AGENT.into(),
            span: 0,
            parent: None,
            kind: EventKind::Note { text },
        });
    }
    if is_imported && format < 3 {
        older::price_again(&mut events, prices);
    }
    Ok(events)
}

struct Parsed {
    events: Vec<Event>,
    format: u64,
    /// Its last line is not whole.
    is_cut: bool,
}

fn parse(text: &str, path: &Path) -> Result<Parsed> {
    let mut lines = text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty()).peekable();
    let header = lines.next().map_or("", |(_, line)| line);
    let Some(format) = format_of(header) else {
        bail!("{} is not a copydesk trace; `compare --out` writes one as trace.jsonl", path.display());
    };
    ensure!(
        format <= FORMAT,
        "{} was recorded by a newer copydesk (format {format}); upgrade to replay it",
        path.display()
    );
    let mut events: Vec<Event> = Vec::new();
    let mut is_cut = false;
    let mut unknown_kinds = HashSet::new();
    while let Some((index, line)) = lines.next() {
        match serde_json::from_str::<Event>(line) {
            Ok(event) if event.kind == EventKind::Unknown => {
                let kind = serde_json::from_str::<Value>(line)?["event"].to_string();
                let text = format!("This trace has {kind} events from a newer copydesk, which are not shown.");
                events.extend(unknown_kinds.insert(kind).then_some(Event { kind: EventKind::Note { text }, ..event }));
            }
            Ok(event) => events.push(event),
            Err(_) if lines.peek().is_none() => is_cut = true,
            Err(error) => bail!("{}, line {}: {error}", path.display(), index + 1),
        }
    }
    if format == 1 && !header.contains("minor") {
        events.iter_mut().for_each(older::upgrade_from_1_0);
    }
    Ok(Parsed { events, format, is_cut })
}

#[cfg(test)]
mod tests {
    use copydesk_platform::Secrets;

    use super::header::MINOR;
    use super::*;
    use crate::log::Log;

    #[test]
    fn a_trace_cut_at_any_byte_replays_up_to_the_cut() {
        let folder = tempfile::tempdir().unwrap();
        let log = Log::default();
        let path = Recorder::in_folder(&log, folder.path(), "2", Secrets::default()).unwrap().path;
        ["één", "twee", "三"].iter().for_each(|text| log.span("agent").note(*text));
        let bytes = std::fs::read(&path).unwrap();
        for cut in to_text(&[]).len()..=bytes.len() {
            std::fs::write(&path, &bytes[..cut]).unwrap();
            let whole = bytes[..cut].iter().filter(|byte| **byte == b'}').count() - 1;
            assert_eq!(read(&path).unwrap().len(), whole, "cut at {cut}");
        }
    }

    #[test]
    fn a_newer_trace_is_refused() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, "{\"copydesk_trace\":99}\n").unwrap();
        assert!(read(file.path()).unwrap_err().to_string().contains("newer copydesk"));
    }

    fn read_lines(lines: &[Value]) -> Result<Vec<Event>> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, lines.iter().map(|line| format!("{line}\n")).collect::<String>()).unwrap();
        read(file.path())
    }

    #[test]
    fn an_event_from_a_later_minor_version_is_named_once_and_the_rest_is_read() {
        let new = json!({"at": 1, "actor": "agent", "span": 1, "event": "cleared", "saved": 900});
        let known = json!({"at": 2, "actor": "agent", "span": 1, "event": "say", "text": "Hi", "tone": "warm"});
        let events =
            read_lines(&[json!({"copydesk_trace": FORMAT, "minor": MINOR + 1}), new.clone(), new, known]).unwrap();
        let text = "This trace has \"cleared\" events from a newer copydesk, which are not shown.".into();
        let kinds: Vec<_> = events.into_iter().map(|event| event.kind).collect();
        assert_eq!(kinds, [EventKind::Note { text }, EventKind::AppMessage { text: "Hi".into() }]);
    }

    #[test]
    fn only_format_1_0_has_its_failures_and_uris_read_from_the_text() {
        let block = |role, text| {
            let content = json!({"message": {"role": role, "text": text}});
            json!({"at": 0, "actor": "agent", "span": 1, "event": "block", "id": role, "tokens": 9, "content": content})
        };
        let flags = |header| {
            let lines = [header, block("tool", "Error: no"), block("resource", "<resource uri=\"a://b\">")];
            let message = |event: Event| match event.kind {
                EventKind::Block(block) => block.message().cloned().unwrap(),
                other => panic!("{other:?}"),
            };
            let messages: Vec<_> = read_lines(&lines).unwrap().into_iter().map(message).collect();
            (messages[0].is_error, messages[1].resource_uri.clone())
        };
        assert_eq!(flags(json!({"copydesk_trace": 1})), (true, Some("a://b".into())));
        assert_eq!(flags(json!({"copydesk_trace": 1, "minor": 1})), (false, None));
    }
}
