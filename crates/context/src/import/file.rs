//! Opens a file of any format that is read here, and tells from its content which it is.

use std::borrow::Cow;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use copydesk_platform::json::without_lone_surrogates;
use copydesk_platform::text::count;
use serde_json::{Value, json};

use super::api::Api;
use super::body::{Answer, Body, reported, tokens};
use super::history::Details;
use super::json_text::Parsed;
use super::requests::RequestLogger;
use super::writer::Writer;
use super::{claude_code, fast_agent, history, json_text};
use crate::event::{Imported, Run};
use crate::log::Log;
use crate::message::{Role, Usage};
use crate::price::Prices;
use crate::trace_file;

/// The most that a run's files may hold together.
pub const MAX_BYTES: u64 = 500_000_000;

/// A transcript may begin with lines that hold no message, such as summaries.
const LINES_TO_RECOGNISE: usize = 1_000;

const FORMATS: &str = "These can be read:
  a copydesk trace, as `proxy` and `compare --out` write
  a fast-agent history
  OpenAI chat messages: a list, a request body, or a line for each request
  Anthropic Messages or OpenAI Responses request bodies: one, or a line for each
  a Claude Code transcript";

/// Reads a run. A file that is cut short is read up to the cut, and a note in the trace says so.
pub fn open(path: &Path, prices: &Prices) -> Result<Log> {
    ensure!(size_on_disk(path) <= MAX_BYTES, too_large(path));
    let text = read(path)?;
    if trace_file::format_of(&text).is_some() {
        return Ok(Log::resume(trace_file::open(&text, path, prices)?));
    }
    let importer = Importer { path, prices, log: Log::default() };
    let unknown = |why: String| anyhow!("{} is not a run that copydesk can read{why}. {FORMATS}", path.display());
    let first_lines = || text.lines().take(LINES_TO_RECOGNISE).filter_map(|line| serde_json::from_str(line).ok());
    let is_lines = json_text::is_lines(&text);
    if is_lines && first_lines().any(|line: Value| claude_code::recognises(&line)) {
        importer.transcript(text)?;
    } else {
        let parsed = if is_lines { Ok(json_text::lines(&text, |json| json)) } else { json_text::documents(&text) };
        drop(text);
        let parsed = parsed.map_err(|error| unknown(format!(" (it is not JSON: {error})")))?;
        let why = if parsed.is_cut { " (it is cut short before its first whole message)" } else { "" };
        importer.values(parsed).ok_or_else(|| unknown(why.into()))?;
    }
    Ok(importer.log)
}

/// The bytes of a run's file, and of its sub-agents' files. It grows while the run is being recorded.
pub fn size_on_disk(path: &Path) -> u64 {
    let size = |file: &Path| file.metadata().map_or(0, |data| data.len());
    size(path) + claude_code::sub_agent_files(path, &[]).iter().map(|file| size(file)).sum::<u64>()
}

fn too_large(path: &Path) -> String {
    format!("{} is larger than the limit of {} MB", path.display(), MAX_BYTES / 1_000_000)
}

/// A cut may fall inside a character, so this is not read as strictly as a file that people edit.
fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::with_capacity(path.metadata().map_or(0, |data| data.len().min(MAX_BYTES)) as usize);
    // A pipe has no size to check beforehand.
    let read = File::open(path).and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes));
    ensure!(read.with_context(|| format!("can't read {}", path.display()))? as u64 <= MAX_BYTES, too_large(path));
    let decode = |bytes: &[u8]| encoding_rs::UTF_8.decode(bytes).0.into_owned();
    let text = match encoding_rs::Encoding::for_bom(&bytes) {
        Some(_) => decode(&bytes),
        None => String::from_utf8(bytes).unwrap_or_else(|error| decode(error.as_bytes())),
    };
    Ok(match without_lone_surrogates(&text) {
        Cow::Owned(mended) => mended,
        Cow::Borrowed(_) => text,
    })
}

struct Importer<'a> {
    path: &'a Path,
    prices: &'a Prices,
    log: Log,
}

impl Importer<'_> {
    fn run(&self, format: &str, imported: Imported) -> Run {
        Run::imported(&self.path.file_name().unwrap_or_default().to_string_lossy(), format, imported)
    }

    fn writer(&self, format: &str, imported: Imported) -> Writer {
        Writer::new(self.log.clone(), self.run(format, imported), self.prices.clone())
    }

    fn transcript(&self, text: String) -> Result<()> {
        let mut size = text.len() as u64;
        let parse = |text: String| json_text::lines(&text, |json| claude_code::line(&json));
        let main = parse(text);
        let mut notes = damage(&main, self.path);
        let sub_agent_files = claude_code::sub_agent_files(self.path, &main.values);
        let mut files = vec![main.values];
        for path in sub_agent_files {
            size += path.metadata().map_or(0, |data| data.len());
            if size > MAX_BYTES {
                bail!(too_large(self.path));
            }
            let parsed = parse(read(&path)?);
            notes.extend(damage(&parsed, &path));
            files.push(parsed.values);
        }
        let mut writer = self.writer("Claude Code", Imported { has_system: false, has_tools: false, has_times: true });
        claude_code::write(&mut writer, files);
        writer.finish();
        notes.iter().for_each(|note| writer.warn(note));
        Ok(())
    }

    /// `None` if the values are in no format that is known.
    fn values(&self, parsed: Parsed<Value>) -> Option<()> {
        let mut notes = damage(&parsed, self.path);
        let flatten = |value| if let Value::Array(items) = value { items } else { vec![value] };
        let mut values: Vec<_> = parsed.values.into_iter().flat_map(flatten).collect();
        if let Some(key) = key_of_list(&values) {
            let mut body = json!({});
            body[key] = values.into();
            values = vec![body];
        }
        let mut writer = match values.as_slice() {
            [only] if fast_agent::recognises(only) => {
                let messages = fast_agent::messages(only);
                let has_times = messages.iter().any(|(_, details)| details.ended > 0);
                let mut writer = self.writer("fast-agent", Imported { has_times, ..Imported::default() });
                history::write(&mut writer, None, messages);
                writer
            }
            _ => {
                let all = values.len();
                let exchanges: Vec<_> = values.into_iter().filter_map(|json| exchange(&json)).collect();
                let skipped =
                    count(all - exchanges.len(), "entry that is not a request", "entries that are not requests");
                notes.extend((all > exchanges.len()).then(|| format!("Left out {skipped}.")));
                self.exchanges(exchanges)?
            }
        };
        writer.finish();
        notes.iter().for_each(|note| writer.warn(note));
        Some(())
    }

    fn exchanges(&self, mut exchanges: Vec<(Api, Body, Answer)>) -> Option<Writer> {
        let format = exchanges.last()?.0.name();
        let bodies = || exchanges.iter().map(|(_, body, _)| body);
        // A real request with no `tools` offers none. But calls with no definitions show that those were left out.
        let has_calls = bodies().flat_map(|body| &body.messages).any(|message| !message.calls.is_empty());
        let has_tools =
            bodies().any(|body| body.tools.is_some()) || !has_calls && bodies().all(|body| body.model.is_some());
        let imported = Imported { has_system: true, has_tools, has_times: false };
        for (_, body, _) in exchanges.iter_mut().filter(|_| has_tools) {
            body.tools.get_or_insert_default();
        }
        let is_one = exchanges.len() == 1 && exchanges[0].1.continues.is_none();
        if is_one || exchanges.iter().all(|(_, body, _)| body.ends_with_reply()) {
            let mut writer = self.writer(format, imported);
            exchanges.into_iter().for_each(|(_, body, answer)| write_as_history(&mut writer, body, answer));
            return Some(writer);
        }
        let mut logger = RequestLogger::new(self.log.clone(), self.run(format, imported), self.prices.clone());
        for (_, body, answer) in exchanges {
            let sent = logger.request(body, 0);
            logger.answer(sent, answer, 0);
        }
        logger.finish();
        Some(logger.writer)
    }
}

/// The key that a body would hold these values under, if they are messages and not bodies.
fn key_of_list(values: &[Value]) -> Option<&'static str> {
    values.first()?["role"].as_str()?;
    let is_item = |value: &Value| value.get("role").is_none() && value["type"].is_string();
    Some(if values.iter().any(is_item) { "input" } else { "messages" })
}

/// A request's body, bare or as loggers wrap it, and whatever stands beside it of the answer.
fn exchange(json: &Value) -> Option<(Api, Body, Answer)> {
    let unwrapped = |json: &'_ Value| json.get("body").is_some_and(Value::is_object);
    let [request, response] = [json.get("request").unwrap_or(json), &json["response"]];
    let [request, response] = [request, response].map(|json| if unwrapped(json) { &json["body"] } else { json });
    let api = Api::of_body(request)?;
    // A request in plain text fits both APIs that have `messages`, and then its answer tells which it was.
    let mut answer = if response["content"].is_array() { Api::AnthropicMessages } else { api }.answer(response);
    // `input_tokens` is in our own requests.jsonl.
    let input = tokens(&json["input_tokens"]);
    answer.usage = answer.usage.or(reported(Usage { input, is_input_only: true, ..Usage::default() }));
    Some((api, api.body(request), answer))
}

/// One body shows the whole run so far. If it names a model, it was itself sent, and is the last request.
fn write_as_history(writer: &mut Writer, body: Body, answer: Answer) {
    let has_reply = body.messages.iter().any(|message| message.role == Role::Assistant);
    let was_sent = !body.ends_with_reply() && (body.model.is_some() || body.caller.is_some() || !has_reply);
    // Where the earlier requests had their breakpoints is unknown, unless this one shows that the agent marks none.
    let breakpoints = Some(body.breakpoints).filter(|marked| marked.is_empty() && body.model.is_some());
    let details = Details { model: body.model, breakpoints, ..Details::default() };
    let mut messages: Vec<_> = body.messages.into_iter().map(|message| (message, details.clone())).collect();
    let last = Details { usage: answer.usage, ..details };
    let is_answered = answer.message.is_some();
    messages.extend(answer.message.map(|reply| (reply, last.clone())));
    let mut history = history::write(writer, body.tools.as_deref(), messages);
    if was_sent && !is_answered {
        history.ask(writer, None, &last);
    }
}

/// What could not be read, in sentences.
fn damage<T>(parsed: &Parsed<T>, path: &Path) -> Vec<String> {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let lines = count(parsed.damaged_lines.len(), "line that is not JSON", "lines that are not JSON");
    let damaged = parsed.damaged_lines.first().map(|first| format!("Left out {lines}, from line {first} of {name}."));
    damaged
        .into_iter()
        .chain(parsed.is_cut.then(|| format!("{name} is cut short, and was read up to the cut.")))
        .collect()
}
