//! Environment variables as a value, so that `.env` files never change the process and tests share nothing.

use std::collections::BTreeMap;
use std::fmt;
use std::path::Path;

use anyhow::{Error, Result, anyhow};

use crate::files;
use crate::secrets::{SHORTEST_SECRET, Secrets, is_secret_variable};

#[derive(Clone, Default)]
pub struct Env(BTreeMap<String, String>);

impl Env {
    pub fn of_process() -> Self {
        let text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        std::env::vars_os().filter_map(text).collect()
    }

    /// A variable's value. An empty one counts as unset. On Windows, `PATH` and `Path` are one name.
    pub fn get(&self, name: &str) -> Option<&str> {
        let in_any_case = || self.0.iter().find(|(other, _)| cfg!(windows) && other.eq_ignore_ascii_case(name));
        self.0.get(name).or_else(|| Some(in_any_case()?.1)).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// Adds what a `.env` file sets and this environment does not. A line that can't be read is an error.
    pub fn over_file(self, path: &Path) -> Result<Self> {
        let (env, error) = self.over_readable_lines(path);
        error.map_or(Ok(env), Err)
    }

    /// The same, for a file that may be another program's: what can be read is added, and the rest is reported.
    pub fn over_readable_lines(mut self, path: &Path) -> (Self, Option<Error>) {
        // Python's virtual environments are often folders of this name.
        let text = match if path.is_dir() { Ok(None) } else { files::read_text(path) } {
            Ok(text) => files::with_line_feeds(&text.unwrap_or_default()),
            Err(error) => return (self, Some(error)),
        };
        let mut file = BTreeMap::new();
        let mut error = None;
        let mut rest = text.trim_start();
        while !rest.is_empty() {
            let mut after = rest.split_once('\n').map_or("", |(_, after)| after);
            if let Some(found) = assignment(rest) {
                file.insert(found.name, found.value.to_owned());
                after = found.after;
            } else if !rest.starts_with('#') && error.is_none() {
                // The line may hold a secret, so the message never repeats it.
                let line = files::line_at(&text, text.len() - rest.len());
                error = Some(anyhow!("{}, line {line}: expected NAME=value, with any quote closed", path.display()));
            }
            rest = after.trim_start();
        }
        file.retain(|name, _| self.get(name).is_none());
        self.0.extend(file);
        (self, error)
    }

    pub fn into_pairs(self) -> impl Iterator<Item = (String, String)> {
        self.0.into_iter()
    }

    /// The values of its keys, tokens and passwords.
    fn secret_values(&self) -> impl Iterator<Item = &str> {
        let secrets = self.0.iter().filter(|(name, _)| is_secret_variable(name));
        secrets.map(|(_, value)| value.trim()).filter(|value| value.len() >= SHORTEST_SECRET)
    }

    /// Those values, for a recording or a handout.
    pub fn secrets(&self) -> Secrets {
        let secrets = Secrets::default();
        self.secret_values().for_each(|secret| secrets.add(secret));
        secrets
    }

    /// Blanks those values in `text`.
    pub fn redact(&self, text: &str) -> String {
        self.secrets().hide_known(text).into()
    }
}

/// One `NAME=value` of a `.env` file.
pub(super) struct Assignment<'a> {
    pub name: String,
    pub value: &'a str,
    /// The text from the next line on.
    after: &'a str,
}

/// The assignment that `text` starts with. A value runs to the end of its line or to its closing quote, and is taken
/// as it stands, since app passwords hold spaces, Windows paths hold backslashes and keys may hold `$`.
pub(super) fn assignment(text: &str) -> Option<Assignment<'_>> {
    let (name, rest) = text.strip_prefix("export ").unwrap_or(text).split_once('=')?;
    if name.contains('\n') || name.starts_with('#') {
        return None;
    }
    let end_of_line = |text: &str| text.find('\n').unwrap_or(text.len());
    let start = rest.trim_start_matches(|letter: char| letter.is_whitespace() && letter != '\n');
    let (value, after) = match start.chars().next() {
        Some(quote @ ('"' | '\'')) => {
            let (value, after) = start[1..].split_once(quote)?;
            let (tail, after) = after.split_at(end_of_line(after));
            // A quote that was left open must not swallow the lines up to the next one.
            if value.contains('\n') && !tail.split('#').next()?.trim().is_empty() {
                return None;
            }
            (value, after)
        }
        _ => {
            let (line, after) = rest.split_at(end_of_line(rest));
            (line.split(" #").next()?.trim(), after)
        }
    };
    Some(Assignment { name: name.trim().to_uppercase(), value, after })
}

impl<N: Into<String>, V: Into<String>> FromIterator<(N, V)> for Env {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "Env({} variables)", self.0.len())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<Env> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(".env"), text).unwrap();
        Env::from_iter([("SET", "outside")]).over_file(&folder.path().join(".env"))
    }

    #[test]
    fn values_are_taken_as_people_type_them() {
        let text = "\u{feff}SET=file\r\n\r\nexport a = abcd efgh # mail\r\nB=\"x #$y\"\r\nC=C:\\new\\tab\r\n";
        let env = read(text).unwrap();
        let values = ["SET", "A", "B", "C"].map(|name| env.get(name).unwrap());
        assert_eq!(values, ["outside", "abcd efgh", "x #$y", "C:\\new\\tab"]);
    }

    #[test]
    fn a_comment_ends_at_any_line_ending() {
        assert_eq!(read("# mine\rA=1\r").unwrap().get("A"), Some("1"));
    }

    #[test]
    fn a_broken_line_is_named_without_being_repeated() {
        let message = read("A=1\nsk-secret\n").unwrap_err().to_string();
        assert!(message.contains("line 2") && !message.contains("sk-secret"), "{message}");
    }

    #[test]
    fn a_quoted_value_may_span_lines_and_an_open_quote_swallows_nothing() {
        let env = read("PEM='one\n# two\nX=3' # mine\nNEXT=4\n#OFF=5").unwrap();
        assert_eq!(
            ["PEM", "X", "NEXT", "#OFF"].map(|name| env.get(name)),
            [Some("one\n# two\nX=3"), None, Some("4"), None]
        );
        assert!(read("A=1\nB=\"open\nC=\"shut\"").unwrap_err().to_string().contains("line 2"));
    }

    #[test]
    fn another_programs_file_gives_what_can_be_read_and_reports_the_rest() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(".env");
        assert!(Env::default().over_readable_lines(folder.path()).1.is_none());
        std::fs::write(&path, "source venv/bin/activate\nPORT=80\n").unwrap();
        let (env, error) = Env::default().over_readable_lines(&path);
        assert!(env.get("PORT") == Some("80") && error.unwrap().to_string().contains("line 1"));
        std::fs::write(&path, b"TOWN=M\xfcnster").unwrap();
        assert!(Env::default().over_readable_lines(&path).1.unwrap().to_string().contains("not UTF-8"));
    }

    #[test]
    fn secrets_are_blanked() {
        let env = read("GROQ_API_KEY=gsk_12345678").unwrap();
        assert_eq!(env.redact("bad key gsk_12345678."), "bad key [hidden].");
    }
}
