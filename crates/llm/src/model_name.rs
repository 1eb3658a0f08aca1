//! Recognises one model under the names that APIs give it: with a date, or as Bedrock, Vertex or OpenRouter spell it.
//! A name that differs in anything else is another model.

use std::sync::LazyLock;

use regex::Regex;

/// The provider, in lower case, and the model's own name, which keeps its case and may hold more slashes.
pub fn split(name: &str) -> (String, &str) {
    let (provider, id) = name.split_once('/').unwrap_or((name, ""));
    (provider.trim().to_lowercase(), id.trim())
}

/// Of the `listed` names and their values, the one for `id`: its own or, failing that, the plainest of the same model.
pub fn best_match<'a, T>(id: &str, listed: impl Iterator<Item = (&'a str, T)> + Clone) -> Option<(&'a str, T)> {
    listed.clone().find(|(name, _)| name.eq_ignore_ascii_case(id)).or_else(|| {
        let wanted = plain(id);
        listed.filter(|(name, _)| plain(name) == wanted).min_by_key(|(name, _)| name.len())
    })
}

/// `claude-opus-4-5@20251101` and `claude-opus-4.5` are both `claude-opus-4-5`.
fn plain(id: &str) -> String {
    static SNAPSHOT: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r"(?-u)(-0)?((-v\d)?[-@]20\d\d-?\d\d-?\d\d|-00\d|[-@]latest|@default)?(-v\d:\d|-v1)?(\[1m\])?$";
        Regex::new(pattern).expect("a valid pattern")
    });
    SNAPSHOT.replace(&id.to_lowercase().replace('.', "-"), "").into()
}

/// For a name of Bedrock's, such as `us.anthropic.claude-opus-5-6`, its name in the price table. Bedrock has one price
/// for its global endpoint, a higher one for the regional ones, and another for government clouds.
pub fn on_bedrock(id: &str) -> Option<String> {
    static NAME: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(?:(global|[a-z]+-gov)\.|[a-z]+\.)?([a-z]+\.[a-z].*)").expect("a valid pattern")
    });
    let parts = NAME.captures(id)?;
    Some(format!("{}.{}", parts.get(1).map_or("regional", |reach| reach.as_str()), &parts[2]))
}
