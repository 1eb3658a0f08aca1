//! The runs that a lesson declares, in the TOML block under its title.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use copydesk_context::{ElicitationResult, Event, HistoryEdits};
use copydesk_mcp::ProtocolRevision;
use copydesk_platform::files;
use copydesk_session::{ForkChanges, SessionConfig};
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::{Anchor, Lesson, placeholders};

/// One conversation, as a user would have it.
pub struct RunSpec {
    pub session_config: Arc<SessionConfig>,
    /// Each line is typed when the one before it has been answered.
    pub typed: Vec<String>,
    /// For its forms, in order.
    pub answers: Vec<ElicitationResult>,
    /// It is about how a model reacts, so rules must never stand in for one.
    pub needs_model: bool,
    /// The models' context window, in place of any that `--window` set.
    pub window: Option<u32>,
    /// Its failure is what the lesson shows, such as a window that overflows.
    pub may_fail: bool,
    pub line: usize,
    /// A real model's run, to show where none is connected.
    pub recording: Option<Vec<Event>>,
    /// Set if it goes on from a step of another run, in place of being typed.
    pub fork: Option<ForkSpec>,
}

pub struct ForkSpec {
    pub of: Arc<RunSpec>,
    pub at: Anchor,
    pub changes: ForkChanges,
}

/// One run's table, as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunTable {
    session: Option<Spanned<String>>,
    fork: Option<Spanned<String>>,
    at: Option<String>,
    result: Option<String>,
    reply: Option<String>,
    message: Option<String>,
    system: Option<String>,
    #[serde(default)]
    context: Vec<String>,
    typed: Option<Spanned<Vec<String>>>,
    protocol: Option<ProtocolRevision>,
    window: Option<u32>,
    #[serde(default)]
    answers: Vec<Spanned<Value>>,
    #[serde(default)]
    needs_model: bool,
    #[serde(default)]
    may_fail: bool,
}

impl Lesson {
    /// Reads the block, which begins on `first_line` of the file.
    pub(super) fn read_runs(&self, block: &str, first_line: usize) -> Result<BTreeMap<String, Arc<RunSpec>>> {
        let text = "\n".repeat(first_line.saturating_sub(1)) + block;
        let at = |offset: usize| files::toml_line(&text, offset);
        let mut tables = Vec::from_iter(files::parse_toml::<BTreeMap<String, RunTable>>(&text, &self.file)?);
        let origin = |run: &RunTable| run.session.as_ref().xor(run.fork.as_ref()).map(|key| key.span().start);
        // In the file's order, so that a fork finds the run that it names.
        tables.sort_by_key(|(_, run)| origin(run));
        let mut runs: BTreeMap<String, Arc<RunSpec>> = BTreeMap::new();
        for (name, run) in tables {
            let lacks = || self.error_at(first_line, format!("the run `{name}` needs either a `session` or a `fork`"));
            let line = at(origin(&run).ok_or_else(lacks)?);
            if !placeholders::is_free_name(&name) {
                return Err(
                    self.error_at(line, format!("`{name}` can't name a run; use another word, of a to z and _"))
                );
            }

            let fork = fork(&run, &runs).map_err(|error| self.error_at(line, error))?;
            let mut session_config = match (&fork, &run.session) {
                (Some(fork), _) => fork.of.session_config.renamed(&name),
                (_, session) => {
                    let session = session.as_ref().map_or("", |session| session.get_ref());
                    self.session(session).map_err(|error| self.error_at(line, error))?
                }
            };
            session_config.protocol = run.protocol.or(session_config.protocol);
            let typed = match &run.typed {
                Some(typed) => lines(typed.get_ref()).map_err(|error| self.error_at(at(typed.span().start), error))?,
                None => vec!["/brief".into()],
            };
            let answer = |given: &Spanned<Value>| {
                answer(given.get_ref()).map_err(|error| self.error_at(at(given.span().start), error))
            };
            let answers = run.answers.iter().map(answer).collect::<Result<_>>()?;
            let needs_model = run.needs_model || fork.as_ref().is_some_and(|fork| fork.of.needs_model);
            let recording = if needs_model { self.read_recording(&name)? } else { None };
            let (session_config, RunTable { window, may_fail, .. }) = (session_config.into(), run);
            let spec = RunSpec { session_config, typed, answers, needs_model, window, may_fail, line, recording, fork };
            runs.insert(name, spec.into());
        }
        Ok(runs)
    }

    /// A shipped session by name, or a file or folder beside the lesson, with any suffixes.
    fn session(&self, name: &str) -> Result<SessionConfig> {
        SessionConfig::with_suffixes(name, &|name| self.plain_session(name))
    }

    fn plain_session(&self, name: &str) -> Result<SessionConfig> {
        if SessionConfig::shipped_names(self.shipped).iter().any(|shipped| shipped == name) {
            return SessionConfig::load(name, self.shipped);
        }
        if !self.is_shipped() {
            return SessionConfig::load(&self.file.with_file_name(name).to_string_lossy(), self.shipped);
        }
        let mut session_config = SessionConfig::shipped(&self.id, name, self.shipped)?;
        session_config.id = Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into();
        Ok(session_config)
    }
}

fn fork(run: &RunTable, earlier: &BTreeMap<String, Arc<RunSpec>>) -> Result<Option<ForkSpec>> {
    let [result, reply, message, system] = [&run.result, &run.reply, &run.message, &run.system].map(Clone::clone);
    let Some(name) = run.fork.as_ref().map(Spanned::get_ref) else {
        let has_change = [&run.at, &result, &reply, &message, &system].iter().any(|key| key.is_some());
        ensure!(!has_change && run.context.is_empty(), "only a run with a `fork` takes `at` and changes");
        return Ok(None);
    };
    let of = earlier.get(&name.to_lowercase()).with_context(|| format!("no run above this one is called `{name}`"))?;
    let at = run.at.as_ref().context("a fork needs its `at`, such as \"result discover_stories\"")?.parse()?;
    let (edits, techniques) = (HistoryEdits { result, message, system }, run.context.clone());
    Ok(Some(ForkSpec { of: of.clone(), at, changes: ForkChanges { edits, reply, techniques, ..Default::default() } }))
}

fn lines(typed: &[String]) -> Result<Vec<String>> {
    let lines: Vec<_> = typed.iter().map(|line| line.trim().to_owned()).collect();
    ensure!(!lines.is_empty() && lines.iter().all(|line| !line.is_empty()), "`typed` is empty");
    Ok(lines)
}

fn answer(given: &Value) -> Result<ElicitationResult> {
    Ok(match (given.as_object(), given.as_str().map(str::to_lowercase).as_deref()) {
        (Some(fields), _) => ElicitationResult::Accept { content: fields.clone() },
        (_, Some("accept")) => ElicitationResult::Accept { content: Default::default() },
        (_, Some("decline")) => ElicitationResult::Decline,
        (_, Some("cancel")) => ElicitationResult::Cancel,
        _ => bail!("an answer is \"accept\", \"decline\", \"cancel\", or the fields, as in {{ count = 3 }}"),
    })
}
