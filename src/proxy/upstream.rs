//! Where the proxy sends each provider's requests, and which keys may go there.
//!
//! The proxy overrides the address that an agent keeps in a file of its own, and so can't know it. Where nobody named
//! an upstream, a request goes to the provider's own host only with a key that is plainly meant for it.

use anyhow::{Result, ensure};
use url::Url;

/// An API whose SDKs read their base URL from the environment.
#[derive(Clone, Copy, PartialEq)]
pub enum Provider {
    OpenAi,
    Anthropic,
}

/// A server, and the path on it that an SDK's own paths are added to.
#[derive(Clone)]
pub struct Upstream {
    pub origin: String,
    pub base_path: String,
    /// Its API is Anthropic's, and is known to be at `/v1` under the base path.
    has_anthropic_version: bool,
    /// Set if nobody named it.
    assumed: Option<Provider>,
    /// The key that the user has exported for an assumed upstream.
    pub exported_key: Option<String>,
}

impl Upstream {
    /// The path that a request goes to, which is its own with one exception. Anthropic's SDKs add `/v1` to the base URL,
    /// so the agent is given one without it. `@ai-sdk/anthropic` reads the same variable and adds none.
    pub fn path_for(&self, path: &str) -> String {
        match path
            .strip_prefix(&self.base_path)
            .filter(|rest| self.has_anthropic_version && rest.starts_with("/messages"))
        {
            Some(rest) => format!("{}/v1{rest}", self.base_path),
            None => path.into(),
        }
    }

    /// Fails, with the remedy, if a request with these keys must not go here.
    pub fn admit(&self, keys: &[String]) -> Result<()> {
        let is_meant = |provider: Provider| {
            keys.iter().any(|key| provider.has_issued(key) || Some(key) == self.exported_key.as_ref())
        };
        ensure!(
            self.assumed.is_none_or(is_meant),
            "this request's key does not look like one for {0}, so it was not sent. Name the agent's own address \
             with --upstream URL, or confirm this one with --upstream {0}",
            self.origin
        );
        let host = Provider::ALL.into_iter().find(|provider| provider.own_origin() == self.origin);
        let issuer = Provider::ALL.into_iter().find(|provider| keys.iter().any(|key| provider.has_issued(key)));
        ensure!(
            host.zip(issuer).is_none_or(|(host, issuer)| host == issuer),
            "this request's key is another provider's, so it was not sent to {}. Leave out --upstream",
            self.origin
        );
        Ok(())
    }
}

impl Provider {
    pub const ALL: [Self; 2] = [Self::OpenAi, Self::Anthropic];

    /// Those that may hold its address. Its own SDKs read the first, and some frameworks the second.
    pub fn address_variables(self) -> [&'static str; 2] {
        match self {
            Self::OpenAi => ["OPENAI_BASE_URL", "OPENAI_API_BASE"],
            Self::Anthropic => ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"],
        }
    }

    pub fn key_variable(self) -> &'static str {
        if self == Self::OpenAi { "OPENAI_API_KEY" } else { "ANTHROPIC_API_KEY" }
    }

    fn own_origin(self) -> &'static str {
        if self == Self::OpenAi { "https://api.openai.com" } else { "https://api.anthropic.com" }
    }

    /// Many providers' keys begin with `sk-`. OpenAI's older ones hold its name, in base 64.
    fn has_issued(self, key: &str) -> bool {
        match self {
            Self::OpenAi => {
                ["sk-proj-", "sk-svcacct-"].iter().any(|it| key.starts_with(it)) || key.contains("T3BlbkFJ")
            }
            Self::Anthropic => key.starts_with("sk-ant-"),
        }
    }

    /// The upstream at `url`, or else the provider's own.
    pub fn upstream(self, url: Option<&str>) -> Result<Upstream> {
        let assumed = url.is_none().then_some(self);
        // The address is not repeated in an error, since it may hold a password.
        let url = Url::parse(url.unwrap_or(self.own_origin()).trim())
            .ok()
            .filter(|url| ["http", "https"].contains(&url.scheme()));
        let Some(url) = url else { anyhow::bail!("expected a scheme and host, such as http://localhost:11434") };
        ensure!(
            url.username().is_empty() && url.password().is_none() && url.query().is_none(),
            "expected no user, password or query: the agent sends its own key"
        );
        // OpenAI's SDKs expect the version in the base URL, and Anthropic's add it themselves.
        let path = url.path().trim_end_matches('/');
        let base_path = match (self, path) {
            (Self::OpenAi, "") => "/v1",
            (Self::OpenAi, path) => path,
            (Self::Anthropic, path) => path.strip_suffix("/v1").unwrap_or(path),
        };
        Ok(Upstream {
            origin: url.origin().ascii_serialization(),
            base_path: base_path.into(),
            has_anthropic_version: self == Self::Anthropic && (path.is_empty() || path.ends_with("/v1")),
            assumed,
            exported_key: None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_sdk_gets_the_base_path_that_it_expects() {
        let bases = |url| {
            Provider::ALL.map(|provider| provider.upstream(url).map(|up| up.origin + &up.base_path).unwrap_or_default())
        };
        assert_eq!(bases(None), ["https://api.openai.com/v1", "https://api.anthropic.com"]);
        assert_eq!(bases(Some("http://localhost:9/")), ["http://localhost:9/v1", "http://localhost:9"]);
        assert_eq!(bases(Some("https://lab.test/api/v1")), ["https://lab.test/api/v1", "https://lab.test/api"]);
        for refused in ["localhost:9", "ftp://lab.test", "https://me:secret@lab.test", "https://lab.test/?key=1"] {
            assert_eq!(bases(Some(refused)), ["", ""]);
        }
    }

    #[test]
    fn an_sdk_that_adds_no_version_gets_it_added() {
        let path = |url, path| Provider::Anthropic.upstream(url).unwrap().path_for(path);
        assert_eq!(
            [path(None, "/messages?beta=true"), path(None, "/v1/messages")],
            ["/v1/messages?beta=true", "/v1/messages"]
        );
        assert_eq!(path(Some("https://lab.test/api/v1"), "/api/messages"), "/api/v1/messages");
        assert_eq!(path(Some("https://lab.test/claude"), "/claude/messages"), "/claude/messages");
    }

    #[test]
    fn a_key_goes_only_to_a_host_that_it_is_meant_for() {
        let admits = |url, key: &str| {
            let upstream =
                Upstream { exported_key: Some("exported".into()), ..Provider::OpenAi.upstream(url).unwrap() };
            upstream.admit(&[key.into()]).is_ok()
        };
        let keys = ["sk-proj-made-up", "exported", "gsk_made-up", "sk-or-made-up", "sk-ant-made-up"];
        assert_eq!(keys.map(|key| admits(None, key)), [true, true, false, false, false]);
        assert_eq!(keys.map(|key| admits(Some("https://api.openai.com"), key)), [true, true, true, true, false]);
        assert_eq!(keys.map(|key| admits(Some("https://lab.test"), key)), [true; 5]);
        assert!(Provider::Anthropic.upstream(None).unwrap().admit(&[]).is_err());
    }
}
