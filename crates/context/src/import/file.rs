//! Opens a file of any format that is read here, together with its sub-agents' files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use copydesk_platform::text::{count, one_line};

use super::blocks::{Blocks, CountedBody};
use super::body::Answer;
use super::entry::{Entries, Exchange};
use super::history::{Details, History, Setup};
use super::json_text::{Parsed, Text};
use super::requests::{RequestLogger, Sent};
use super::transcript::Line;
use super::writer::{MAIN, Writer};
use super::{claude_code, codex, entry, folders, otel, sub_agents, transcript};
use crate::event::{Caller, Event, EventKind, Imported, Run};
use crate::log::Log;
use crate::message::Role;
use crate::price::Prices;
use crate::trace_file;

/// The most that a run's files may hold together.
pub const MAX_BYTES: u64 = 8_000_000_000;

/// The error for a file in none of the formats.
#[derive(Debug, thiserror::Error)]
#[error(
    "{file} is not a run that copydesk can read{why}. These can be read:
  a copydesk trace, as `proxy` and `compare --out` write
  OpenAI chat messages or Responses items: a list, a request body, or a line for each request
  Anthropic Messages request bodies: one, or a line for each
  a Claude Code transcript, a Codex rollout or a fast-agent history
  OpenTelemetry GenAI spans: OTLP JSON, or an export from Tempo or Jaeger"
)]
pub struct NotARun {
    file: String,
    why: String,
}

/// Reads a run. A file that is cut short is read up to the cut, and a note in the trace says so.
pub fn open(path: &Path, prices: &Prices) -> Result<Log> {
    Importer::new(path, prices).open()
}

/// Reads each run in a folder and those inside it, one at a time. A file that is a part of another's run is not given again.
pub fn open_folder(folder: &Path, prices: &Prices) -> impl Iterator<Item = (PathBuf, Result<Log>)> {
    let mut files = folders::files_under(folder);
    // `compare --out` writes each run in two forms.
    files.retain(|file| !file.ends_with("requests.jsonl") || !file.with_file_name("trace.jsonl").is_file());
    files.sort_by_key(|file| folders::is_named(file, "agent-"));
    let mut parts = HashSet::new();
    files.into_iter().filter_map(move |file| {
        let mut importer = Importer::new(&file, prices);
        let log = (!parts.contains(&file)).then(|| importer.open())?;
        parts.extend(importer.parts);
        Some((file, log))
    })
}

/// The bytes of a run's file, and of its sub-agents' files. It grows while the run is being recorded.
pub fn size_on_disk(path: &Path) -> u64 {
    size(path) + claude_code::sub_agent_files(path, &[]).iter().map(|file| size(file)).sum::<u64>()
}

fn size(file: &Path) -> u64 {
    file.metadata().map_or(0, |data| data.len())
}

struct Importer<'a> {
    path: &'a Path,
    prices: &'a Prices,
    blocks: Blocks,
    /// The sub-agents' files.
    parts: Vec<PathBuf>,
    /// What could not be read, in sentences.
    damage: Vec<String>,
}

impl<'a> Importer<'a> {
    fn new(path: &'a Path, prices: &'a Prices) -> Self {
        Self { path, prices, blocks: Blocks::default(), parts: Vec::new(), damage: Vec::new() }
    }

    fn open(&mut self) -> Result<Log> {
        self.check_size()?;
        let text = Text::open(self.path, MAX_BYTES).with_context(|| cannot_read(self.path))?;
        let head = String::from_utf8_lossy(&text.head);
        let mut events = if trace_file::format_of(&head).is_some() {
            trace_file::open(&text.whole().with_context(|| cannot_read(self.path))?, self.path, self.prices)?
        } else if entry::may_begin_a_run(&head) {
            let mut writer = self.import(text)?;
            writer.finish();
            self.damage.iter().for_each(|note| writer.warn(note));
            let events = writer.log.events_from(0);
            drop(writer);
            events.into_iter().map(Arc::unwrap_or_clone).collect()
        } else {
            return Err(self.not_a_run("").into());
        };
        let is_imported = |event: &Event| matches!(&event.kind, EventKind::RunStarted(run) if run.imported.is_some());
        if events.iter().any(is_imported) {
            sub_agents::confirm(&mut events);
        }
        Ok(Log::resume(events))
    }

    fn check_size(&self) -> Result<()> {
        let all = size(self.path) + self.parts.iter().map(|file| size(file)).sum::<u64>();
        ensure!(
            all <= MAX_BYTES,
            "{} is larger than the limit of {} GB",
            self.path.display(),
            MAX_BYTES / 1_000_000_000
        );
        Ok(())
    }

    fn not_a_run(&self, why: &str) -> NotARun {
        NotARun {
            file: self.path.display().to_string(),
            why: if why.is_empty() { why.into() } else { format!(" ({why})") },
        }
    }

    /// The values of one file, and how many were in no format.
    fn read(&mut self, text: Text, path: &Path) -> Result<(Entries, usize)> {
        let parsed = text.parse(|json| entry::read(json, &self.blocks)).with_context(|| cannot_read(path))?;
        let Parsed { values, skipped, is_cut, damaged_lines } =
            parsed.map_err(|error| self.not_a_run(&format!("it is not JSON: {error}")))?;
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let lines = count(damaged_lines.len(), "line that is not JSON", "lines that are not JSON");
        self.damage
            .extend(damaged_lines.first().map(|first| format!("Left out {lines}, from line {first} of {name}.")));
        self.damage.extend(is_cut.then(|| format!("{name} is cut short, and was read up to the cut.")));
        if is_cut && values.is_empty() && path == self.path {
            return Err(self.not_a_run("it is cut short before its first whole message").into());
        }
        Ok((values.into_iter().collect(), skipped))
    }

    /// One that can't be read leaves a gap, and the rest of the run still opens.
    fn read_parts(&mut self, parts: Vec<PathBuf>) -> Result<Vec<Entries>> {
        self.parts.clone_from(&parts);
        self.check_size()?;
        let read = |path: PathBuf| {
            let read = Text::open(&path, MAX_BYTES).map_err(Into::into).and_then(|text| self.read(text, &path));
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            self.damage.extend(read.is_err().then(|| format!("Left out {name}, which can't be read.")));
            read.ok().map(|(entries, _)| entries)
        };
        Ok(parts.into_iter().filter_map(read).collect())
    }

    fn import(&mut self, text: Text) -> Result<Writer> {
        let (mut entries, mut skipped) = self.read(text, self.path)?;
        if entries.claude_code.iter().any(claude_code::Entry::has_message) {
            let parts = self.read_parts(claude_code::sub_agent_files(self.path, &entries.claude_code))?;
            let files: Vec<_> = [entries].into_iter().chain(parts).map(|file| file.claude_code).collect();
            let shapes = files.iter().flatten().filter_map(|entry| entry.unknown_shape.clone()).collect();
            return Ok(self.transcript("Claude Code", claude_code::lines(files), shapes));
        } else if !entries.codex.is_empty() {
            let parts = self.read_parts(codex::sub_agent_files(self.path, &entries.codex))?;
            let files: Vec<_> = [entries].into_iter().chain(parts).map(|file| file.codex).collect();
            let shapes = files.iter().flatten().filter_map(|entry| entry.unknown_shape.clone()).collect();
            return Ok(self.transcript("Codex", codex::lines(files, &self.blocks), shapes));
        } else if !entries.spans.is_empty() {
            return self.spans(entries.spans);
        } else if entries.exchanges.is_empty() && !entries.items.is_empty() {
            let body = entry::body_of(std::mem::take(&mut entries.items));
            entries = entry::read(body, &self.blocks).into_iter().collect();
        }
        skipped += entries.items.len();
        let left_out = count(skipped, "entry that is not a request", "entries that are not requests");
        self.damage.extend((skipped > 0).then(|| format!("Left out {left_out}.")));
        if entries.fast_agent.is_empty() {
            return self.exchanges(entries.exchanges);
        }
        let has_times = entries.fast_agent.iter().any(|(_, details)| details.ended > 0);
        let mut writer = self.writer("fast-agent", Imported { has_times, ..Imported::default() });
        let messages = entries.fast_agent.into_iter().map(|(message, details)| (self.blocks.message(message), details));
        History::new(MAIN, Setup::default()).add_all(&mut writer, messages);
        Ok(writer)
    }

    fn run(&self, format: &str, imported: Imported) -> Run {
        Run::imported(&self.path.file_name().unwrap_or_default().to_string_lossy(), format, imported)
    }

    fn writer(&self, format: &str, imported: Imported) -> Writer {
        Writer::new(Log::default(), self.run(format, imported), self.prices.clone())
    }

    fn logger(&self, format: &str, imported: Imported) -> RequestLogger {
        RequestLogger::new(Log::default(), self.run(format, imported), self.prices.clone())
    }

    fn transcript(&self, format: &str, files: Vec<Vec<Line>>, unknown_shapes: Vec<String>) -> Writer {
        let setups = || files.iter().flatten().filter(|line| line.is_reply()).map(|line| &line.setup);
        let has_system = setups().any(|setup| setup.system.is_some());
        let has_tools = setups().any(|setup| setup.tools.is_some());
        let mut writer = self.writer(format, Imported { has_system, has_tools, has_times: true });
        transcript::write(&mut writer, files);
        unknown_shapes.iter().for_each(|shape| writer.warn_of_shape(shape));
        writer
    }

    fn spans(&self, spans: Vec<otel::Span>) -> Result<Writer> {
        let exchanges = otel::exchanges(spans);
        let Some(start) = exchanges.first().map(|first| first.began) else {
            return Err(self.not_a_run("none of its spans is a model call with `gen_ai` attributes").into());
        };
        let has_system = exchanges.iter().any(|exchange| !exchange.body.messages.is_empty());
        let has_tools = exchanges.iter().any(|exchange| exchange.body.tools.is_some());
        let mut logger = self.logger("OpenTelemetry", Imported { has_system, has_tools, has_times: true });
        let is_uncounted = |it: &&otel::Exchange| it.body.messages.is_empty() && !it.answer.is_known();
        let uncounted = exchanges.iter().filter(is_uncounted).count();
        let millis = |micros: u64| (micros - start) / 1_000;
        // The calls that have begun, with the one that ends first at the end.
        let mut open: Vec<(u64, Sent, Answer)> = Vec::new();
        for otel::Exchange { body, answer, began, ended } in exchanges {
            while let Some((ended, sent, answer)) = open.pop_if(|(ended, ..)| *ended <= began) {
                logger.answer(sent, answer, millis(ended));
            }
            let place = open.partition_point(|(other, ..)| *other > ended);
            open.insert(place, (ended, logger.counted_request(body, millis(began)), answer));
        }
        open.into_iter().rev().for_each(|(ended, sent, answer)| logger.answer(sent, answer, millis(ended)));
        logger.finish();
        if uncounted > 0 {
            logger.warn(&format!("Neither usage nor messages are recorded for {}.", count(uncounted, "call", "calls")));
        }
        Ok(logger.writer)
    }

    fn exchanges(&self, mut exchanges: Vec<Exchange>) -> Result<Writer> {
        let format = exchanges.last().ok_or_else(|| self.not_a_run(""))?.0.name();
        let bodies = || exchanges.iter().map(|(_, body, _)| body);
        if let Some(shape) = bodies().find_map(|body| body.unknown_shape.as_ref()) {
            bail!(
                "{} has {}, which copydesk does not know, so its figures would be wrong. Record the agent with \
                 `copydesk proxy`",
                self.path.display(),
                one_line(shape)
            );
        }
        // A real request with no `tools` offers none. But calls with no definitions show that those were left out.
        let mut messages = bodies().flat_map(|body| &body.messages).filter_map(|block| block.message());
        let has_calls = messages.any(|message| !message.calls.is_empty());
        let has_tools =
            bodies().any(|body| body.tools.is_some()) || !has_calls && bodies().all(|body| body.model.is_some());
        let imported = Imported { has_system: true, has_tools, has_times: false };
        for (_, body, _) in exchanges.iter_mut().filter(|_| has_tools) {
            body.tools.get_or_insert_default();
        }
        // A request that was logged with its answer counts once, whatever turns it holds.
        let is_history = |(_, body, answer): &Exchange| {
            !answer.is_known() && body.stored.is_none() && (exchanges.len() == 1 || body.ends_with_reply())
        };
        if exchanges.iter().all(is_history) {
            let mut writer = self.writer(format, imported);
            write_histories(&mut writer, exchanges.into_iter().map(|(_, body, _)| body));
            return Ok(writer);
        }
        let mut logger = self.logger(format, imported);
        for (_, body, answer) in exchanges {
            let sent = logger.counted_request(body, 0);
            logger.answer(sent, answer, 0);
        }
        logger.finish();
        Ok(logger.writer)
    }
}

fn cannot_read(path: &Path) -> String {
    format!("can't read {}", path.display())
}

/// Each body shows a whole conversation so far, which may be the one before it with more turns. If it names a model and
/// does not end with a reply, it was itself sent, and is the last request.
fn write_histories(writer: &mut Writer, bodies: impl Iterator<Item = CountedBody>) {
    let mut history = History::new(MAIN, Setup::default());
    for body in bodies {
        let has_reply = body.messages.iter().any(|block| block.has_role(Role::Assistant));
        let was_sent = !body.ends_with_reply() && (body.model.is_some() || body.caller.is_some() || !has_reply);
        let is_longer = history.messages.changed_to(&body.messages).continues(&history.messages);
        if !is_longer && history.messages.message_count() > 0 {
            history = History::new(writer.start_conversation(Caller::Agent, "", None), Setup::default());
        }
        history.setup.tools = body.tools;
        // Where the earlier requests had their breakpoints is unknown, unless this one shows that the agent marks none.
        let breakpoints = Some(body.breakpoints).filter(|marked| marked.is_empty() && body.model.is_some());
        let details = Details { model: body.model, breakpoints, ..Details::default() };
        let new = body.messages.into_iter().skip(history.messages.message_count());
        history.add_all(writer, new.map(|block| (block, details.clone())));
        if was_sent {
            history.ask(writer, None, &details);
        }
    }
}
