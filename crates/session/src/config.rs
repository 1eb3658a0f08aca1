//! Loads `session.toml`, which configures the one agent loop: its system prompt, servers, tools and resources.
//! A session is data, so a student can make a new one without writing Rust.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail};
use copydesk_context::techniques::{self, Techniques};
use copydesk_mcp::ProtocolRevision;
use copydesk_platform::{Shipped, files};
use serde::Deserialize;
use toml::Spanned;

use crate::fault::Fault;

/// One agent architecture, as its `session.toml` describes it.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SessionConfig {
    /// The folder's name, and then any suffixes, as in `1+clear`.
    #[serde(skip)]
    pub id: String,
    #[serde(default)]
    pub title: String,
    #[serde(default)]
    pub idea: String,
    /// What the empty chat suggests typing.
    pub welcome: Option<String>,
    pub system: String,
    #[serde(default)]
    pub servers: Vec<Spanned<String>>,
    /// Those of `servers` that are ours and run as child processes over stdio.
    #[serde(default)]
    pub processes: Vec<Spanned<String>>,
    /// The folder's own servers, each a command line that is run in it. They need not be listed in `servers`.
    #[serde(default)]
    pub commands: BTreeMap<String, String>,
    /// A command line whose program gives the main agent's replies.
    pub model: Option<String>,
    /// The tools to offer. All of them, unless set.
    pub tools: Option<Vec<Spanned<String>>>,
    /// Resources that the host puts in the context.
    #[serde(default)]
    pub resources: Vec<Spanned<String>>,
    /// What `/brief` sends: the name of a server's prompt, or text in which `{stories}` is filled in.
    pub brief: Option<String>,
    /// Replacement names for tools, keyed by the server's name for each, in lower case.
    #[serde(default)]
    pub names: BTreeMap<String, String>,
    /// Replacement descriptions, keyed likewise.
    #[serde(default)]
    pub descriptions: BTreeMap<String, String>,
    /// The most model calls in one run.
    #[serde(default = "usual_steps")]
    pub max_steps: usize,
    /// The most tokens in one reply. The meter's usual cap, unless set.
    pub max_output: Option<std::num::NonZeroU32>,
    pub protocol: Option<ProtocolRevision>,
    /// How often the host calls a read-only tool again when it fails.
    #[serde(default)]
    pub retries: u8,
    /// Tools of our own servers that need the user's approval, as a third party's do.
    #[serde(default)]
    pub approve: Vec<String>,
    /// Keyed by the tool's name, in lower case.
    #[serde(default)]
    pub faults: BTreeMap<String, Fault>,
    #[serde(default = "on")]
    pub injection_filter: bool,
    /// The context techniques.
    #[serde(default)]
    pub context: Techniques,
    /// The techniques that were switched on by name, and not by the file.
    #[serde(skip)]
    suffixes: Vec<&'static str>,
    #[serde(skip)]
    file: PathBuf,
    #[serde(skip)]
    text: String,
}

fn usual_steps() -> usize {
    40
}

fn on() -> bool {
    true
}

impl SessionConfig {
    /// A shipped session by name, or a student's own by the path of its folder or file. Each suffix, as in `1+clear`,
    /// switches a context technique on.
    pub fn load(name: &str, shipped: Shipped) -> Result<Self> {
        Self::with_suffixes(name, &|name| Self::load_plain(name, shipped))
    }

    /// Takes suffixes off the end of `name` until `load` knows it. So a folder may have a `+` in its own name.
    pub fn with_suffixes(name: &str, load: &dyn Fn(&str) -> Result<Self>) -> Result<Self> {
        let whole = load(name);
        let Some((base, suffix)) = name.rsplit_once('+').filter(|_| whole.is_err()) else { return whole };
        match (Self::with_suffixes(base, load), techniques::named(suffix)) {
            (Ok(base), technique) => Ok(base.switched(technique?, true)),
            (Err(error), Ok(_)) => Err(error),
            (Err(_), Err(_)) => whole,
        }
    }

    /// The same session with one technique on or off, and its name to match.
    pub fn switched(&self, technique: &'static str, on: bool) -> Self {
        let mut changed = self.clone();
        changed.context.set(technique, on);
        if on && !self.context.is_on(technique) {
            changed.suffixes.push(technique);
        }
        changed.suffixes.retain(|suffix| on || *suffix != technique);
        changed.id = changed.suffixes.iter().fold(self.base_id().into(), |id, suffix| format!("{id}+{suffix}"));
        changed
    }

    /// The same session under another name, which is then a session of its own.
    pub fn renamed(&self, id: &str) -> Self {
        Self { id: id.into(), suffixes: Vec::new(), ..self.clone() }
    }

    /// What [`Self::load`] takes to read its file again.
    pub fn source(&self) -> String {
        let path = self.file.strip_prefix("sessions").unwrap_or(&self.file).to_string_lossy();
        match self.is_shipped() {
            true => path.replace('\\', "/").trim_end_matches("/session.toml").into(),
            false => path.into(),
        }
    }

    /// The name without its suffixes.
    pub fn base_id(&self) -> &str {
        self.id.rsplitn(self.suffixes.len() + 1, '+').last().unwrap_or_default()
    }

    fn load_plain(name: &str, shipped: Shipped) -> Result<Self> {
        if shipped.sessions.get_file(format!("{name}/session.toml")).is_some() && !name.contains(['/', '\\', '.']) {
            return Self::shipped(name, "session.toml", shipped);
        }
        let given = Path::new(name);
        if let Some((folder, file)) =
            name.split_once('/').filter(|_| shipped.sessions.contains(name) && !given.exists())
        {
            return Ok(Self::shipped(folder, file, shipped)?.renamed(file.trim_end_matches(".toml")));
        }
        let file = if given.is_dir() { given.join("session.toml") } else { given.into() };
        let text = files::read_text(&file)?.with_context(|| {
            let shipped = Self::shipped_names(shipped).join(", ");
            format!(
                "there is no session at {}; use one of {shipped}, or a folder that holds a session.toml",
                file.display()
            )
        })?;
        let whole = file.canonicalize()?;
        let named_by = if whole.ends_with("session.toml") { whole.parent() } else { Some(whole.as_path()) };
        Self::parse(&named_by.and_then(Path::file_stem).unwrap_or_default().to_string_lossy(), whole.clone(), text)
    }

    pub fn shipped(folder: &str, file: &str, shipped: Shipped) -> Result<Self> {
        let text = shipped.sessions.get_file(format!("{folder}/{file}")).and_then(|file| file.contents_utf8());
        let text = text.with_context(|| format!("there is no shipped session {folder}/{file}"))?;
        Self::parse(folder, Path::new("sessions").join(folder).join(file), text.into())
    }

    /// A session with no prompt and no servers, for work that needs no agent.
    pub fn bare(id: &str, title: &str) -> Self {
        Self { id: id.into(), title: title.into(), injection_filter: true, ..Self::default() }
    }

    /// The file as it was written, with line feeds for its line endings.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn is_shipped(&self) -> bool {
        self.file.is_relative()
    }

    /// The folder of a student's own session, which may also hold its sub-agents' files.
    pub fn folder(&self) -> Option<&Path> {
        self.file.parent().filter(|_| !self.is_shipped())
    }

    pub fn is_same_session(&self, other: &Self) -> bool {
        self.file == other.file && self.id == other.id
    }

    pub fn shipped_names(shipped: Shipped) -> Vec<String> {
        let sessions = shipped.sessions.dirs().filter(|folder| folder.contains(folder.path().join("session.toml")));
        sessions.map(|folder| folder.path().display().to_string()).collect()
    }

    pub fn parse(id: &str, file: PathBuf, text: String) -> Result<Self> {
        let session_config: Self = files::parse_toml(&text, &file)?;
        let title = if session_config.title.is_empty() { id.into() } else { session_config.title.clone() };
        // A tool's name is matched in any letter case, even where the key is in quotes.
        fn lowered<T>(table: BTreeMap<String, T>) -> BTreeMap<String, T> {
            table.into_iter().map(|(tool, value)| (tool.to_lowercase(), value)).collect()
        }
        // Approvals go by a server's name or a folder's path, so a name must never pass for a path.
        let is_plain = |name: &&String| name.chars().all(|c| c.is_alphanumeric() || "-_ ".contains(c));
        if let Some(name) = session_config.commands.keys().find(|name| !is_plain(name)) {
            bail!("{}: name the command `{name}` with letters, digits, - and _", file.display());
        }
        let mut servers = session_config.servers.clone();
        let is_listed = |name: &String| session_config.servers.iter().any(|listed| listed.get_ref() == name);
        let own = session_config.commands.keys().filter(|name| !is_listed(name));
        servers.extend(own.map(|name| Spanned::new(0..0, name.clone())));
        Ok(Self {
            id: id.into(),
            title,
            servers,
            names: lowered(session_config.names),
            descriptions: lowered(session_config.descriptions),
            faults: lowered(session_config.faults),
            file,
            text: files::with_line_feeds(&text),
            ..session_config
        })
    }

    /// "2 Smart" for a numbered session, and the title alone where it repeats the name. With suffixes, the name alone.
    pub fn label(&self) -> String {
        if !self.suffixes.is_empty() {
            self.id.clone()
        } else if self.title.eq_ignore_ascii_case(&self.id) {
            self.title.clone()
        } else {
            format!("{} {}", self.id, self.title)
        }
    }

    /// Whether its `/brief` makes a newspaper: it asks for a number of stories, or has a server that may publish.
    pub fn makes_paper(&self) -> bool {
        let is_ours = self.servers.iter().any(|name| ["basic", "smart", "news"].contains(&&**name.get_ref()));
        self.brief.as_ref().is_some_and(|brief| is_ours || !self.commands.is_empty() || brief.contains("{stories}"))
    }

    /// The command lines that it runs.
    pub fn programs(&self) -> Vec<&str> {
        self.commands.values().chain(&self.model).map(String::as_str).collect()
    }

    pub fn is_process(&self, server: &str) -> bool {
        self.processes.iter().any(|name| name.get_ref() == server)
    }

    pub fn offers(&self, tool: &str) -> bool {
        self.tools.as_ref().is_none_or(|tools| tools.iter().any(|offered| offered.get_ref() == tool))
    }

    /// An error about one value of this config, with its file and line.
    pub fn error_at(&self, value: &Spanned<String>, message: impl std::fmt::Display) -> anyhow::Error {
        anyhow!("{}, line {}: {message:#}", self.file.display(), files::toml_line(&self.text, value.span().start))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use copydesk_test_support::shipped;

    #[test]
    fn every_shipped_session_loads() {
        let names = SessionConfig::shipped_names(shipped());
        assert!(names.starts_with(&["1".into(), "2".into(), "3".into()]));
        names.iter().for_each(|name| assert_eq!(&SessionConfig::load(name, shipped()).unwrap().id, name));
    }

    #[test]
    fn a_config_reads_the_same_however_it_was_typed_and_saved() {
        let folder = tempfile::tempdir().unwrap();
        let text = "\u{feff}#\n#\n#\n#\nSystem = \"\"\"Be\nbrief.\"\"\"\nMax_Steps = '12'\nProtocol = 2025-11-25\nServers = 'x'\n\
            [Names]\nGet-Tide = 'Tide'";
        for ending in ["\n", "\r\n", "\r"] {
            std::fs::write(folder.path().join("session.toml"), text.replace('\n', ending)).unwrap();
            let read = SessionConfig::load(folder.path().to_str().unwrap(), shipped()).unwrap();
            assert_eq!((&*read.system, read.max_steps, &*read.names["get-tide"]), ("Be\nbrief.", 12, "Tide"));
            assert_eq!(read.protocol, Some(ProtocolRevision::Handshake));
            assert!(read.error_at(&read.servers[0], "no such server").to_string().contains(", line 9: "));
        }
    }

    #[test]
    fn suffixes_and_the_context_table_switch_techniques_on() {
        let load = |name: &str| SessionConfig::load(name, shipped());
        let named = load("1+Offload+clear").unwrap();
        assert_eq!((&*named.id, named.base_id()), ("1+offload+clear", "1"));
        assert_eq!(named.context.on().map(|(name, _)| name).collect::<Vec<_>>(), ["offload", "clear"]);
        assert_eq!(named.switched("offload", false).id, "1+clear");
        assert!(load("1+claer").unwrap_err().to_string().contains("`claer` is not a context technique"));
        assert!(load("9+clear").unwrap_err().to_string().contains("there is no session at 9;"));

        let folder = tempfile::tempdir().unwrap();
        let own = folder.path().join("c++");
        std::fs::create_dir(&own).unwrap();
        let with = |table: &str| {
            std::fs::write(own.join("session.toml"), format!("system = 'x'\n[context]\n{table}")).unwrap();
            load(&format!("{}+search", own.display()))
        };
        let read = with("compact = 'True'\noffload = false\nclear = { above = '900' }").unwrap();
        assert_eq!((&*read.id, read.context.clear.on, read.context.clear.settings.above), ("c+++search", true, 900));
        assert!(read.context.compact.on && read.context.search.on && !read.context.offload.on);
        let error = with("clear = { abov = 900 }").unwrap_err().to_string();
        assert!(error.contains("line 3: unknown field `abov`"), "{error}");
    }

    #[test]
    fn a_broken_config_is_reported_with_its_file_and_line() {
        let folder = tempfile::tempdir().unwrap();
        for (text, cause) in
            [("system = 'x'\n\nserver = ['smart']", "unknown field `server`"), ("#\n\nsystem = 'x", "")]
        {
            std::fs::write(folder.path().join("session.toml"), text).unwrap();
            let error = SessionConfig::load(folder.path().to_str().unwrap(), shipped()).unwrap_err().to_string();
            assert!(error.contains("session.toml, line 3: ") && error.contains(cause), "{error}");
        }
    }
}
