//! An exercise is a folder: `exercise.toml`, a `README.md`, a `starter` and a `solution`. It is data, so a lecturer can
//! write one without a rebuild. A student's folder only names its exercise, and so can't change how it is checked.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use copydesk_platform::files;
use include_dir::Dir;
use serde::Deserialize;

use crate::shipped::EXERCISES;

const DEFINITION: &str = "exercise.toml";
const SUBMISSION: &str = "submission.toml";

/// Files by their path in a folder.
type Files = BTreeMap<PathBuf, Vec<u8>>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Exercise {
    #[serde(skip)]
    pub name: String,
    pub title: String,
    /// Its place in the course.
    #[serde(default)]
    pub number: u32,
    pub minutes: Option<u32>,
    #[serde(default)]
    pub builds: Builds,
    /// The command line that a new folder starts with.
    run: Option<String>,
    #[serde(default)]
    pub hints: Vec<String>,
    /// The budget, in tokens.
    pub max_peak: Option<u32>,
    pub max_total: Option<u32>,
    /// What to change in a program that is over it.
    #[serde(default)]
    pub over_budget: String,
    /// How long the wire takes over each item, for checks of what a program does meanwhile.
    #[serde(default)]
    pub item_ms: u16,
    /// A template that goes before every other, for their variables.
    #[serde(default)]
    pub define: String,
    #[serde(rename = "step")]
    pub steps: Vec<Step>,
    #[serde(skip)]
    files: Files,
}

/// What the student writes, and so how the checker drives it.
#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Builds {
    /// An MCP server, whose tools the steps call.
    #[default]
    Server,
    /// An agent loop, which is run for each step against a scripted model.
    Agent,
    /// A `session.toml` with its own programs, whose paper the steps look at.
    Session,
}

/// One check. Every field but `check` is a template.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Step {
    pub check: String,
    /// What the user says. With `--model`, a real model must find the call from this alone.
    pub ask: Option<String>,
    /// A tool's name and its JSON arguments.
    pub call: Option<String>,
    /// A resource's URI.
    pub read: Option<String>,
    /// What the model replies when the student's program asks it.
    #[serde(default)]
    pub reply: String,
    /// What the user fills a form in with, as JSON. If it is empty, they decline.
    #[serde(default)]
    pub answer: String,
    /// The call is meant to end in an error.
    #[serde(default)]
    pub is_error: bool,
    /// The first line that it prints is the failure. If it prints nothing, the check has passed.
    #[serde(default)]
    pub fail: String,
}

/// A student's `submission.toml`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Submission {
    pub exercise: String,
    pub run: Option<String>,
}

impl Submission {
    pub fn of(folder: &Path) -> Result<Self> {
        let file = folder.join(SUBMISSION);
        let text = files::read_text(&file)?;
        let missing = || format!("there is no {}; `copydesk exercise start` makes a folder with one", file.display());
        files::parse_toml(&text.with_context(missing)?, &file)
    }
}

/// The exercises, in order.
pub struct Course {
    pub exercises: Vec<Exercise>,
    /// How a command for this course is typed.
    pub command: String,
}

impl Course {
    /// The shipped exercises, and a lecturer's own, which replace any of the same name. `own` is one exercise's folder,
    /// or holds several.
    pub fn load(own: Option<&Path>) -> Result<Self> {
        let name_of = |folder: &Path| folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let shipped = EXERCISES.dirs().filter(|folder| folder.contains(folder.path().join(DEFINITION)));
        let mut folders: BTreeMap<_, _> = shipped.map(|it| (name_of(it.path()), embedded(it, it.path()))).collect();
        if let Some(own) = own {
            let own = own.canonicalize().with_context(|| format!("can't open {}", own.display()))?;
            let inside = own.read_dir()?.flatten().map(|entry| entry.path());
            let found: Vec<_> = inside.chain([own.clone()]).filter(|it| it.join(DEFINITION).is_file()).collect();
            ensure!(!found.is_empty(), "there is no {DEFINITION} in {}, or in a folder of it", own.display());
            for folder in found {
                folders.insert(name_of(&folder), on_disk(&folder, &folder)?);
            }
        }
        let mut exercises =
            folders.into_iter().map(|(name, files)| Exercise::read(name, files)).collect::<Result<Vec<_>>>()?;
        exercises.sort_by_key(|exercise| (exercise.number == 0, exercise.number));
        let from = own.map(|own| format!(" --from {}", own.display())).unwrap_or_default();
        Ok(Self { exercises, command: format!("copydesk exercise{from}") })
    }

    pub fn find(&self, name: &str) -> Result<&Exercise> {
        self.exercises.iter().find(|exercise| exercise.name.eq_ignore_ascii_case(name.trim())).with_context(|| {
            let names: Vec<_> = self.exercises.iter().map(|exercise| exercise.name.as_str()).collect();
            format!("there is no exercise `{name}`; use one of {}, or give a lecturer's with --from", names.join(", "))
        })
    }
}

impl Exercise {
    fn read(name: String, files: Files) -> Result<Self> {
        let file = Path::new(&name).join(DEFINITION);
        let exercise: Self = files::parse_toml(&files::decode(&files[Path::new(DEFINITION)], &file)?, &file)?;
        ensure!(!exercise.steps.is_empty(), "{} has no [[step]], so anything would pass it", file.display());
        Ok(Self { name, files, ..exercise })
    }

    /// Writes the starter, or the solution on top of it, to a new or empty folder.
    pub fn start(&self, folder: &Path, with_solution: bool) -> Result<()> {
        let is_free = !folder.exists() || folder.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        ensure!(is_free, "{} is in use, and your work is never replaced; name a new folder", folder.display());
        let part = |name: &'static str| {
            self.files
                .iter()
                .filter_map(move |(path, bytes)| Some((path.strip_prefix(name).ok()?.into(), bytes.clone())))
        };
        ensure!(!with_solution || part("solution").next().is_some(), "{} comes with no solution", self.name);
        let mut written = EXERCISES.get_dir("common").map(|it| embedded(it, it.path())).unwrap_or_default();
        written.extend(self.files.get_key_value(Path::new("README.md")).map(|(path, it)| (path.clone(), it.clone())));
        written.extend(part("starter").chain(part("solution").filter(|_| with_solution)));

        let mut submission = format!("exercise = {}\n", toml::Value::from(&*self.name));
        if self.builds != Builds::Session {
            let run = toml::Value::from(self.run.as_deref().unwrap_or("uv run server.py"));
            submission +=
                &format!("# How the checker starts your program. Change it to use another language.\nrun = {run}\n");
        }
        written.insert(SUBMISSION.into(), submission.into());
        written.iter().try_for_each(|(path, bytes)| {
            let path = folder.join(path);
            let write =
                || std::fs::create_dir_all(path.parent().unwrap_or(folder)).and_then(|()| std::fs::write(&path, bytes));
            write().with_context(|| format!("can't write {}", path.display()))
        })
    }
}

fn embedded(folder: &Dir, top: &Path) -> Files {
    let own =
        folder.files().filter_map(|file| Some((file.path().strip_prefix(top).ok()?.into(), file.contents().into())));
    own.chain(folder.dirs().flat_map(|inner| embedded(inner, top))).collect()
}

fn on_disk(folder: &Path, top: &Path) -> Result<Files> {
    let mut found = Files::new();
    for entry in folder.read_dir()? {
        let (path, kind) = entry.and_then(|entry| Ok((entry.path(), entry.file_type()?)))?;
        match path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".")) {
            true => {}
            false if kind.is_dir() => found.extend(on_disk(&path, top)?),
            false => drop(found.insert(path.strip_prefix(top)?.into(), files::read_bytes(&path)?.unwrap_or_default())),
        }
    }
    Ok(found)
}
