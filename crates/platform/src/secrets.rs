//! Keeps keys out of what is written to be kept or handed on: recordings and handouts.
//!
//! A key that we were given is known by its value. An agent may also read one that we have never seen, from a file or a
//! server, so a key is recognised too by the name before it, or by a form that only keys have.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, LazyLock};

use parking_lot::RwLock;
use regex::{Captures, Regex};
use serde_json::Value;

pub(crate) const HIDDEN: &str = "[hidden]";
/// A shorter value would be found in ordinary text.
pub(crate) const SHORTEST_SECRET: usize = 8;

pub(crate) fn is_secret_variable(name: &str) -> bool {
    ["KEY", "APIKEY", "TOKEN", "PASSWORD", "PASS", "SECRET", "PAT"].contains(&name.rsplit('_').next().unwrap_or(name))
}

/// The keys that are known by their value. Clones share them.
#[derive(Clone, Default)]
pub struct Secrets(Arc<RwLock<BTreeSet<String>>>);

impl Secrets {
    pub fn add(&self, secret: &str) {
        self.0.write().extend((secret.len() >= SHORTEST_SECRET).then(|| secret.to_owned()));
    }

    pub fn hide(&self, text: &str) -> String {
        hide_unknown(&self.hide_known(text)).into()
    }

    pub(crate) fn hide_known<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let mut text = Cow::Borrowed(text);
        // Backwards, so that a key goes before any that is its beginning.
        for secret in self.0.read().iter().rev() {
            if text.contains(secret) {
                text = text.replace(secret, HIDDEN).into();
            }
        }
        text
    }

    /// Hides the keys in every string of `json`. A field's name counts as the name before its value.
    pub fn hide_in(&self, json: &mut Value) {
        match json {
            Value::String(text) => *text = self.hide(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide_in(item)),
            Value::Object(fields) => {
                for (name, value) in fields {
                    match value {
                        Value::String(text) if text.len() < 1_000 => {
                            let named = self.hide(&format!("{name}={text}"));
                            *text = named.strip_prefix(&format!("{name}=")).unwrap_or(HIDDEN).into();
                        }
                        other => self.hide_in(other),
                    }
                }
            }
            _ => {}
        }
    }
}

fn hide_unknown(text: &str) -> Cow<'_, str> {
    static KEY: LazyLock<Regex> = LazyLock::new(|| {
        let pattern = r#"(?x-u)
            (?<before> (?i: (?: key | token | secret | passw(?:or)?d | authorization ) [\\"']* \ * [=:] \ * [\\"']*
                            (?: (?: bearer | basic ) \ )? | bearer \ ) ) (?<value> [\w+/.~=-]{12,} )
            | (?<user> :// [\w.%-]+ : ) [\w.%!$*+~=-]+ @
            | (?<issued> \b (?: (?: sk | pk | rk | gsk | gh[opsu] | github_pat | glpat | hf | xai | pplx | xox[abp] ) [-_] | AIza | AKIA | eyJ ) [\w.-]{16,} )
            | -----BEGIN\ [A-Z\ ]*PRIVATE\ KEY----- [\w\s+/=\\]*"#;
        Regex::new(pattern).expect("a valid pattern")
    });
    // Code and prose put words after `key =` too, but a key is random, and so has letters and digits.
    let is_random = |value: &str| value.contains(|c: char| c.is_ascii_digit()) && value.contains(char::is_alphabetic);
    KEY.replace_all(text, |found: &Captures| {
        let part = |name| found.name(name).map(|part| part.as_str());
        match (part("value").or(part("issued")), part("user")) {
            (Some(value), _) if !is_random(value) => found[0].to_owned(),
            (_, Some(user)) => format!("{user}{HIDDEN}@"),
            _ => format!("{}{HIDDEN}", part("before").unwrap_or_default()),
        }
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_key_is_hidden_by_its_value_its_name_or_its_form() {
        let secrets = crate::Env::from_iter([("LAB_API_KEY", "plain words"), ("PWD", "/home/reader")]).secrets();
        for (text, hidden) in [
            ("it is plain words, in /home/reader", "it is [hidden], in /home/reader"),
            ("STRIPE_SECRET = 'a81hx0Qm22Lpz'\nPORT=80", "STRIPE_SECRET = '[hidden]'\nPORT=80"),
            (r#"{\"api_key\": \"a81hx0Qm22Lpz\"}"#, r#"{\"api_key\": \"[hidden]\"}"#),
            ("Authorization: Bearer a81hx0Qm22Lpz", "Authorization: Bearer [hidden]"),
            ("https://maps.test/?q=oban&key=a81hx0Qm22Lpz&z=3", "https://maps.test/?q=oban&key=[hidden]&z=3"),
            ("postgres://app:tulip@db.test/x", "postgres://app:[hidden]@db.test/x"),
            ("try sk-proj-a81hx0Qm22Lpz77Tq now", "try [hidden] now"),
            ("-----BEGIN PRIVATE KEY-----\nMIIE\nvQIB\n-----END", "[hidden]-----END"),
        ] {
            assert_eq!(secrets.hide(text), hidden);
        }
        let mut json = json!({"headers": [{"x-api-key": "a81hx0Qm22Lpz"}], "id": "a81hx0Qm22Lpz"});
        secrets.hide_in(&mut json);
        assert_eq!(json, json!({"headers": [{"x-api-key": "[hidden]"}], "id": "a81hx0Qm22Lpz"}));
    }

    #[test]
    fn code_and_prose_about_keys_stay_as_they_are() {
        for text in
            ["token = read_token_from_file(path)", "The key: understanding it", "a risk-free-and-easy-2026-plan"]
        {
            assert_eq!(Secrets::default().hide(text), text);
        }
    }
}
