//! Expands `~` and `${…}` in a value of `mcp.json`. No shell runs between copydesk and a server, so nothing else would.

use std::path::MAIN_SEPARATOR_STR;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use copydesk_platform::Env;
use regex::{Captures, Regex};

const BACKSLASHES: &str = "a path holds a control character; in JSON, write each backslash twice";

static REFERENCE: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x)
        (?: \$\{ (?: (?<scope> env | input ) : )? | \{env: ) (?<name> [\w.-]+ | / )
            (?: :- (?<default> (?: \$\{ [^}]* \} | [^}] )* ) )? \}
        | ^ \$ (?<bare> [A-Z_][A-Z0-9_]* ) $
        | ^ (?<flag> --?[\w-]+= )? ~ (?<slash> [/\\] | $ )";
    Regex::new(pattern).expect("a valid pattern")
});

/// As [`expand`], for a value that can only be a path.
pub fn expand_path(text: &str, env: &Env) -> Result<String> {
    ensure!(!text.contains(char::is_control), BACKSLASHES);
    expand(text, env)
}

/// What is filled in is not expanded again, so a password may hold `${`.
pub fn expand(text: &str, env: &Env) -> Result<String> {
    // In JSON, "C:\new" holds a line break. Other values, such as certificates, may well hold real ones.
    let has_drive = matches!(text.as_bytes(), [b'A'..=b'Z' | b'a'..=b'z', b':', next, ..] if *next != b' ');
    ensure!(!(has_drive && text.contains(char::is_control)), BACKSLASHES);
    let mut expanded = String::new();
    let mut copied = 0;
    for reference in REFERENCE.captures_iter(text) {
        expanded += &text[copied..reference.get_match().start()];
        expanded += &value_of(&reference, env)?;
        copied = reference.get_match().end();
    }
    Ok(expanded + &text[copied..])
}

fn value_of(reference: &Captures, env: &Env) -> Result<String> {
    let part = |name| reference.name(name).map(|found| found.as_str());
    let home =
        || Ok::<_, anyhow::Error>(std::env::home_dir().context("there is no home folder")?.display().to_string());
    if let Some(slash) = part("slash") {
        return Ok(format!("{}{}{slash}", part("flag").unwrap_or_default(), home()?));
    }
    if let Some(name) = part("bare") {
        // Without braces it may be no variable at all.
        return Ok(env.get(name).unwrap_or(&reference[0]).into());
    }
    let name = match (part("scope"), &reference["name"]) {
        (None, "userHome") => return home(),
        (None, "workspaceFolder" | "workspaceRoot" | "cwd") => {
            return Ok(std::env::current_dir()?.display().to_string());
        }
        (None, "workspaceFolderBasename") => {
            return Ok(std::env::current_dir()?.file_name().unwrap_or_default().display().to_string());
        }
        (None, "pathSeparator" | "/") => return Ok(MAIN_SEPARATOR_STR.into()),
        (Some("input"), name) => name.to_uppercase().replace(['-', '.'], "_"),
        (_, name) => name.into(),
    };
    match env.get(&name) {
        Some(value) => Ok(value.into()),
        None => expand(
            part("default").with_context(|| format!("set {name} in the environment or in the config folder's .env"))?,
            env,
        ),
    }
}
