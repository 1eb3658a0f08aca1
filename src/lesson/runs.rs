//! The runs that a lesson declares, in the TOML block under its title.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;
use toml::Spanned;

use super::{Lesson, figures};
use crate::agent::Profile;
use crate::config::files;
use crate::mcp::Era;
use crate::types::Answer;

/// One conversation, as a user would have it.
pub struct Plan {
    pub profile: Arc<Profile>,
    /// Each line is typed when the one before it has been answered.
    pub typed: Vec<String>,
    /// For its forms, in order.
    pub answers: Vec<Answer>,
    /// It is about how a model reacts, so rules must never stand in for one.
    pub needs_model: bool,
    pub line: usize,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Declared {
    session: Spanned<toml::Value>,
    typed: Option<Spanned<toml::Value>>,
    protocol: Option<Era>,
    #[serde(default)]
    answers: Vec<Spanned<Value>>,
    #[serde(default)]
    needs_model: bool,
}

impl Lesson {
    /// Reads the block, which begins on `first_line` of the file.
    pub(super) fn read_runs(&self, block: &str, first_line: usize) -> Result<BTreeMap<String, Arc<Plan>>> {
        let text = "\n".repeat(first_line.saturating_sub(1)) + block;
        let at = |offset: usize| files::line_at(&text, offset);
        let plan = |(name, run): (String, Declared)| {
            let line = at(run.session.span().start);
            if !figures::is_free_name(&name) {
                return Err(self.fault(line, format!("`{name}` can't name a run; use another word, of a to z and _")));
            }
            let session = run.session.get_ref();
            let session = session.as_str().map_or_else(|| session.to_string(), String::from);
            let mut profile = self.session(&session).map_err(|error| self.fault(line, error))?;
            profile.protocol = run.protocol.or(profile.protocol);
            let typed = match &run.typed {
                Some(typed) => lines(typed.get_ref()).map_err(|error| self.fault(at(typed.span().start), error))?,
                None => vec!["/brief".into()],
            };
            let answer = |given: &Spanned<Value>| {
                answer(given.get_ref()).map_err(|error| self.fault(at(given.span().start), error))
            };
            let answers = run.answers.iter().map(answer).collect::<Result<_>>()?;
            Ok((name, Arc::new(Plan { profile: profile.into(), typed, answers, needs_model: run.needs_model, line })))
        };
        files::parse_toml::<BTreeMap<String, Declared>>(&text, &self.file)?.into_iter().map(plan).collect()
    }

    /// A shipped session by name, or a file or folder beside the lesson.
    fn session(&self, name: &str) -> Result<Profile> {
        if Profile::shipped_names().iter().any(|shipped| shipped == name) {
            return Profile::load(name);
        }
        if !self.is_shipped() {
            return Profile::load(&self.file.with_file_name(name).to_string_lossy());
        }
        let mut profile = Profile::shipped(&self.id, name)?;
        profile.id = Path::new(name).file_stem().unwrap_or_default().to_string_lossy().into();
        Ok(profile)
    }
}

fn lines(typed: &toml::Value) -> Result<Vec<String>> {
    let all = typed.as_array().map_or(std::slice::from_ref(typed), Vec::as_slice);
    let lines: Option<Vec<_>> = all.iter().map(|line| Some(line.as_str()?.trim().to_owned())).collect();
    let lines = lines.context("`typed` is a line in quotes, or a list of them")?;
    ensure!(!lines.is_empty() && lines.iter().all(|line| !line.is_empty()), "`typed` is empty");
    Ok(lines)
}

fn answer(given: &Value) -> Result<Answer> {
    Ok(match (given.as_object(), given.as_str().map(str::to_lowercase).as_deref()) {
        (Some(fields), _) => Answer::Accept { content: fields.clone() },
        (_, Some("accept")) => Answer::Accept { content: Default::default() },
        (_, Some("decline")) => Answer::Decline,
        (_, Some("cancel")) => Answer::Cancel,
        _ => bail!("an answer is \"accept\", \"decline\", \"cancel\", or the fields, as in {{ count = 3 }}"),
    })
}
