//! A feed that the reader subscribes to, and the record of how reading it has gone.

use copydesk_paper::host;
use copydesk_platform::redact_url;
use copydesk_platform::text::count;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde::Serialize;

/// One subscribed feed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Subscription {
    pub url: String,
    pub title: String,
    /// The OPML folders that held it, outermost first.
    pub folders: Vec<String>,
    pub health: Health,
    /// The user gave this host. One that only a web page named is subject to the SSRF guard.
    #[serde(skip)]
    pub(super) trusted: bool,
    /// Its server asked, by `Retry-After`, to be left alone until then.
    #[serde(skip)]
    pub(super) not_before: Option<Timestamp>,
}

impl Subscription {
    /// A copy that is safe to show. A feed imported without a title has its address for one.
    pub(super) fn redacted(&self) -> Self {
        Self { url: redact_url(&self.url), title: self.title_with(redact_url), ..self.clone() }
    }

    /// Its name in a paper. That is mailed and passed on, so it shows no more of an address than the host.
    pub(super) fn name(&self) -> String {
        self.title_with(host)
    }

    fn title_with(&self, show_url: fn(&str) -> String) -> String {
        let words = self.title.split(' ').map(|word| if word.contains("://") { show_url(word) } else { word.into() });
        words.collect::<Vec<_>>().join(" ")
    }
}

/// The outcome of recent reads, which tells a passing failure from a dead feed.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Health {
    pub last_success: Option<Timestamp>,
    pub newest_entry: Option<Timestamp>,
    /// Failed reads since the last good one.
    pub failures: u32,
    pub error: Option<String>,
}

impl std::fmt::Display for Health {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let day = |at: Timestamp| at.to_zoned_datetime(TimeZone::system()).date();
        let mut parts = vec![match (&self.error, self.last_success) {
            (Some(error), _) => format!("FAILED {}: {error}", count(self.failures as usize, "time", "times running")),
            (None, Some(_)) => "ok".into(),
            (None, None) => "not read yet".into(),
        }];
        parts.extend(self.last_success.map(|at| format!("last read {}", day(at))));
        parts.extend(self.newest_entry.map(|at| format!("newest entry {}", day(at))));
        out.write_str(&parts.join("; "))
    }
}
