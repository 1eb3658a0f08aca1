//! Writes a log to a file as it grows, with no key in it, and keeps the folder of recordings within bounds.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

use anyhow::{Context, Result};
use copydesk_platform::{Secrets, files};
use parking_lot::Mutex;

use super::header::{header, is_recording};
use super::secret_filter::SecretFilter;
use crate::event::{Event, EventKind, MAIN_AGENT};
use crate::log::Log;

/// The traces of this many commands are kept.
const KEPT_COMMANDS: usize = 200;
/// Begins the name of every trace that this process makes, so that they count as one command's.
static STARTED: LazyLock<String> = LazyLock::new(|| jiff::Timestamp::now().strftime("%Y%m%d-%H%M%S").to_string());

/// A recording in progress. It goes on after this is dropped, for as long as its log does.
pub struct Recorder {
    pub path: PathBuf,
    output: Arc<Mutex<Output>>,
}

struct Output {
    file: File,
    filter: SecretFilter,
    /// While the file still holds an earlier recording: what will replace that, once a reply has come.
    waiting: Option<String>,
    /// A full disk ends the recording, not the run.
    failure: Option<io::Error>,
    last_at: u64,
}

impl Recorder {
    /// Records `log`, past and future, in a new file in `folder`.
    pub fn in_folder(log: &Log, folder: &Path, name: &str, secrets: Secrets) -> Result<Self> {
        let create = || -> io::Result<(File, PathBuf)> {
            std::fs::create_dir_all(folder)?;
            let prefix = format!("{}-{name}-", *STARTED);
            Ok(tempfile::Builder::new().prefix(&prefix).rand_bytes(4).suffix(".jsonl").tempfile_in(folder)?.keep()?)
        };
        let (file, path) = create().with_context(|| format!("can't record in {}", folder.display()))?;
        prune(folder);
        Self::start(log, file, path, secrets)
    }

    /// Records another agent's run in the file that the user named, which may hold an earlier such recording.
    pub fn in_file(log: &Log, path: &Path, secrets: Secrets) -> Result<Self> {
        files::check_replaceable(path, is_recording)?;
        let open = || -> io::Result<File> {
            std::fs::create_dir_all(path.parent().unwrap_or(Path::new("")))?;
            let file = File::options().append(true).create(true).open(path)?;
            #[cfg(unix)]
            if path.is_file() {
                file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
            }
            Ok(file)
        };
        Self::start(log, open().with_context(|| format!("can't write {}", path.display()))?, path.into(), secrets)
    }

    fn start(log: &Log, mut file: File, path: PathBuf, secrets: Secrets) -> Result<Self> {
        let waiting = file.metadata().is_ok_and(|data| data.len() > 0).then(header);
        if waiting.is_none() {
            file.write_all(header().as_bytes()).with_context(|| format!("can't write {}", path.display()))?;
        }
        let mut output = Output { file, filter: SecretFilter::new(secrets), waiting, failure: None, last_at: 0 };
        log.events_from(0).iter().for_each(|event| drop(output.add(event)));
        let recorder = Self { path, output: Arc::new(Mutex::new(output)) };
        let output = recorder.output.clone();
        log.add_sink(Box::new(move |event| output.lock().add(event)));
        Ok(recorder)
    }

    /// Ends the recording, and says whether the file now holds it. It is an error if it is not all there.
    pub fn close(&self) -> Result<bool> {
        let mut output = self.output.lock();
        let at = output.last_at;
        output.add(&Event { at, actor: MAIN_AGENT.into(), span: 0, parent: None, kind: EventKind::Closed });
        let outcome = output.failure.take().map_or(Ok(output.waiting.is_none()), Err);
        outcome.with_context(|| format!("the recording is incomplete: can't write {}", self.path.display()))
    }
}

impl Output {
    /// Returns what to tell the user, if this is the event that could not be written.
    fn add(&mut self, event: &Event) -> Option<String> {
        self.last_at = event.at;
        if self.failure.is_some() {
            return None;
        }
        self.failure = self.write(event).err();
        self.failure.as_ref().map(|error| format!("The recording has stopped, and the rest is not in it: {error}"))
    }

    fn write(&mut self, event: &Event) -> io::Result<()> {
        let lines: String = self.filter.pass(event).iter().map(|json| json.to_string() + "\n").collect();
        let Some(waiting) = &mut self.waiting else { return self.file.write_all(lines.as_bytes()) };
        *waiting += &lines;
        match self.waiting.take_if(|_| matches!(event.kind, EventKind::ModelResponse { .. })) {
            Some(all) => self.file.set_len(0).and_then(|()| self.file.write_all(all.as_bytes())),
            None => Ok(()),
        }
    }
}

/// The recordings in `folder`, newest first.
pub fn recorded(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let mut found: Vec<_> = entries
        .filter(|entry| entry.path().extension().is_some_and(|extension| extension == "jsonl"))
        .map(|entry| (entry.metadata().and_then(|data| data.modified()).ok(), entry.path()))
        .collect();
    found.sort();
    found.into_iter().rev().map(|(_, path)| path).collect()
}

/// Removes the traces of the oldest commands. A proxy's recording can't be made again, so it stays, as does any file
/// that we did not name.
fn prune(folder: &Path) {
    let mut commands = HashSet::new();
    for path in recorded(folder) {
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let Some((started, rest)) = name.split_at_checked(STARTED.len()) else { continue };
        if jiff::fmt::strtime::parse("%Y%m%d-%H%M%S", started).is_err() || rest.starts_with("-proxy-") {
            continue;
        }
        if commands.len() < KEPT_COMMANDS {
            commands.insert(started.to_owned());
        } else if !commands.contains(started) {
            // Another process may have removed it first.
            let _ = std::fs::remove_file(path);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::CallUsage;

    #[test]
    fn pruning_counts_commands_and_takes_only_our_own_traces() {
        let folder = tempfile::tempdir().unwrap();
        let old = |name: &str, age: u64| {
            let when = std::time::SystemTime::now() - std::time::Duration::from_secs(age);
            File::create(folder.path().join(name)).unwrap().set_modified(when).unwrap();
        };
        ["20200101-000000-proxy-abcd.jsonl", "my notes on run three.jsonl"].iter().for_each(|name| old(name, 9_000));
        (0..KEPT_COMMANDS as u64)
            .for_each(|n| old(&format!("20210101-00{:02}{:02}-2-abcd.jsonl", n / 60, n % 60), 999 - n));
        for _ in 0..5 {
            Recorder::in_folder(&Log::default(), folder.path(), "2", Secrets::default()).unwrap();
        }
        assert_eq!(recorded(folder.path()).len(), 2 + KEPT_COMMANDS - 1 + 5);
        assert!(!folder.path().join("20210101-000000-2-abcd.jsonl").exists());
    }

    #[test]
    fn an_earlier_recording_is_replaced_by_the_first_reply_and_a_streamed_key_is_hidden() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let earlier = header() + "earlier\n";
        std::fs::write(&file, &earlier).unwrap();
        let (log, secrets) = (Log::default(), Secrets::default());
        secrets.add("tulip-bulbs");
        let recorder = Recorder::in_file(&log, file.path(), secrets).unwrap();
        ["it is tulip", "-bulbs"]
            .map(String::from)
            .into_iter()
            .for_each(|text| log.span("a").emit(EventKind::TextDelta { text }));
        log.span("a").note("still waiting");
        assert_eq!(std::fs::read_to_string(&file).unwrap(), earlier);
        log.span("a").emit(EventKind::ModelResponse { block: "b".into(), call_usage: CallUsage::default() });
        assert!(recorder.close().unwrap());
        let text = std::fs::read_to_string(&file).unwrap();
        assert!(text.contains("it is [hidden]") && !text.contains("earlier"), "{text}");
    }

    #[cfg(unix)]
    #[test]
    fn a_recording_that_stops_says_so_once_in_the_chat_and_fails_to_close() {
        let (log, (reader, writer)) = (Log::default(), io::pipe().unwrap());
        let file = File::from(std::os::fd::OwnedFd::from(writer));
        let recorder = Recorder::start(&log, file, "pipe".into(), Secrets::default()).unwrap();
        drop(reader);
        (0..3).for_each(|_| log.span("agent").note("lost"));
        assert_eq!(crate::TraceState::of(&log.events_from(0)).chat.len(), 1);
        assert!(recorder.close().unwrap_err().to_string().contains("incomplete"));
    }
}
