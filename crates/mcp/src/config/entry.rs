//! Turns one entry of `mcp.json` into an [`Endpoint`]: a command to start, or a URL.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use copydesk_platform::Env;
use serde::Deserialize;
use serde_json::{Map, Value};
use url::Url;

use super::secrets::Secrets;
use super::variables::{expand, expand_path};
use crate::host::{ChildCommand, Endpoint, Login, OAuthClient, ProtocolRevision};

/// An entry's settings. Other hosts' own settings, such as `timeout` and `autoApprove`, are skipped.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    #[serde(rename = "type")]
    kind: String,
    /// A program, a whole command line, or a list of words.
    command: Value,
    /// A list, or a command line.
    args: Value,
    env: BTreeMap<String, Value>,
    #[serde(rename = "envFile")]
    env_file: Option<String>,
    cwd: Option<String>,
    url: Option<String>,
    headers: BTreeMap<String, Value>,
    /// Some hosts write `false` here.
    oauth: Value,
    disabled: bool,
    enabled: Option<bool>,
    /// Read here so that a mistyped version is reported.
    #[serde(rename = "protocol")]
    _revision: Option<ProtocolRevision>,
}

/// A key without its case and punctuation, so that `envFile` and `env_file` are the same.
pub fn plain_key(key: &str) -> String {
    key.chars().filter(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
}

pub fn is_entry(value: &Value) -> bool {
    let fields = normalize(value);
    fields.contains_key("command") || fields.contains_key("url")
}

pub fn disabled_tools(entry: &Value) -> Vec<String> {
    normalize(entry).get("disabledtools").and_then(|names| words_of(names).ok()).unwrap_or_default()
}

/// The entry's fields at one level, under the names that [`Entry`] uses.
fn normalize(entry: &Value) -> Map<String, Value> {
    let mut fields = Map::new();
    for (key, value) in entry.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
        let key = plain_key(key);
        let name = match key.as_str() {
            // Zed has had `"command": {"path": …, "args": …}`.
            "command" | "transport" if value.is_object() => {
                fields.extend(normalize(value));
                continue;
            }
            "path" if !fields.contains_key("command") => "command",
            "transport" | "transporttype" => "type",
            "environment" => "env",
            "envfile" => "envFile",
            "serverurl" | "httpurl" => "url",
            "excludetools" => "disabledtools",
            "httpheaders" => "headers",
            other => other,
        };
        fields.insert(name.into(), value.clone());
    }
    fields
}

/// `home` is the folder of `mcp.json`.
pub fn endpoint(entry: &Value, env: &Env, home: &Path) -> Result<Endpoint> {
    let entry: Entry = serde_path_to_error::deserialize(Value::from(normalize(entry)))?;
    ensure!(!entry.disabled && entry.enabled != Some(false), "it is marked \"disabled\"");
    match (entry.kind.to_lowercase().as_str(), &entry.url) {
        ("sse", _) => bail!("the old SSE transport is not supported; use the server's streamable HTTP address"),
        ("" | "stdio" | "local", _) if !entry.command.is_null() => child(&entry, env, home).map(Endpoint::Child),
        (_, Some(url)) => http(url, &entry, env, home),
        _ => bail!("a server needs a \"command\" or a \"url\""),
    }
}

/// A server starts in `home`. In the working folder, which may be a stranger's, `npx x` or `python -m x` would run
/// whatever that folder has under the name.
fn child(entry: &Entry, env: &Env, home: &Path) -> Result<ChildCommand> {
    let mut variables = BTreeMap::new();
    if let Some(file) = &entry.env_file {
        variables.extend(Env::default().over_file(&home.join(expand_path(file, env)?))?.into_pairs());
    }
    variables.extend(expand_values(&entry.env, env)?);
    let folder = home.join(expand_path(entry.cwd.as_deref().unwrap_or_default(), env)?);

    let mut words = match entry.command.as_str().map(str::trim) {
        // A program's path may hold spaces too.
        Some(path) if is_program(&expand(path, env)?, &folder) => vec![path.to_owned()],
        _ => words_of(&entry.command)?,
    };
    words.extend(words_of(&entry.args)?);
    let (command, args) = words.split_first().context("its \"command\" is empty")?;
    let command = expand_path(command, env)?.into();
    // Nobody means to hand a server the folder that holds their keys.
    let is_here = |arg: &str| entry.cwd.is_none() && matches!(arg, "." | "./");
    let args = args.iter().map(|arg| if is_here(arg) { "${workspaceFolder}" } else { arg });
    let args: Vec<_> = args.map(|arg| expand(arg, env)).collect::<Result<_>>()?;

    let mut secrets = Secrets::default();
    secrets.add_arguments(&args);
    variables.iter().for_each(|(name, value)| secrets.add(name, value));
    Ok(ChildCommand { command, args, variables, folder: Some(folder), secrets: secrets.with(env) })
}

fn http(url: &str, entry: &Entry, env: &Env, home: &Path) -> Result<Endpoint> {
    let url = expand(url, env)?;
    ensure!(
        Url::parse(&url).is_ok_and(|url| ["http", "https"].contains(&url.scheme())),
        "\"url\" must be an http or https address, such as http://127.0.0.1:8080/mcp"
    );
    let headers = expand_values(&entry.headers, env)?;
    let mut secrets = Secrets::default();
    secrets.add("url", &url);
    headers.iter().for_each(|(name, value)| secrets.add(name, value));
    let oauth = Some(&entry.oauth).filter(|oauth| oauth.is_object()).map(OAuthClient::deserialize);
    let mut client = oauth.transpose().context("in \"oauth\"")?.unwrap_or_default();
    for value in client.client_id.iter_mut().chain(&mut client.client_secret) {
        *value = expand(value, env)?;
    }
    client.client_secret.iter().for_each(|secret| secrets.add("client_secret", secret));
    let has_token = headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
    let login = (!has_token).then(|| Login::new(&url, client, home));
    Ok(Endpoint::Http { url, headers, secrets: secrets.with(env), login })
}

fn is_program(path: &str, folder: &Path) -> bool {
    !path.contains(char::is_whitespace) && !path.contains(['"', '\''])
        || which::which_in(path, std::env::var_os("PATH"), folder).is_ok()
}

/// A list's items, or a command line split as a shell would. No shell is run.
fn words_of(value: &Value) -> Result<Vec<String>> {
    match value {
        Value::Null => Ok(Vec::new()),
        Value::Array(items) => Ok(items.iter().map(as_text).collect()),
        Value::String(line) => {
            // On Windows a backslash separates folders, and escapes nothing.
            let line = if cfg!(windows) { line.replace('\\', r"\\") } else { line.clone() };
            shlex::split(&line).context("a quote in its \"command\" or \"args\" is not closed")
        }
        _ => bail!("\"command\" and \"args\" must each be a string or a list"),
    }
}

fn expand_values(values: &BTreeMap<String, Value>, env: &Env) -> Result<BTreeMap<String, String>> {
    let set = values.iter().filter(|(_, value)| !value.is_null());
    set.map(|(name, value)| Ok((name.clone(), expand(&as_text(value), env)?))).collect()
}

/// People leave the quotes off numbers and booleans.
fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}
