//! The runs that a lesson declares, in the TOML block under its title.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use copydesk_context::ElicitationResult;
use copydesk_mcp::ProtocolRevision;
use copydesk_platform::files;
use copydesk_session::SessionConfig;
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::{Lesson, placeholders};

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
}

/// One run's table, as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct RunTable {
    session: Spanned<String>,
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
        let run_spec = |(name, run): (String, RunTable)| {
            let line = at(run.session.span().start);
            if !placeholders::is_free_name(&name) {
                return Err(
                    self.error_at(line, format!("`{name}` can't name a run; use another word, of a to z and _"))
                );
            }

            let mut session_config = self.session(run.session.get_ref()).map_err(|error| self.error_at(line, error))?;
            session_config.protocol = run.protocol.or(session_config.protocol);
            let typed = match &run.typed {
                Some(typed) => lines(typed.get_ref()).map_err(|error| self.error_at(at(typed.span().start), error))?,
                None => vec!["/brief".into()],
            };
            let answer = |given: &Spanned<Value>| {
                answer(given.get_ref()).map_err(|error| self.error_at(at(given.span().start), error))
            };
            let answers = run.answers.iter().map(answer).collect::<Result<_>>()?;
            Ok((
                name,
                Arc::new(RunSpec {
                    session_config: session_config.into(),
                    typed,
                    answers,
                    needs_model: run.needs_model,
                    window: run.window,
                    may_fail: run.may_fail,
                    line,
                }),
            ))
        };
        files::parse_toml::<BTreeMap<String, RunTable>>(&text, &self.file)?.into_iter().map(run_spec).collect()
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
