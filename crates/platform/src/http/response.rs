//! An HTTP response with its whole body, and the limits on getting one.

use std::time::Duration;

use reqwest::StatusCode;
use reqwest::header::{self, HeaderMap};
use url::Url;

use crate::decode::decode;

/// The largest response body, after decompression, unless the caller sets another limit.
pub const MAX_BODY: usize = 10 << 20;
pub const MAX_REDIRECTS: usize = 10;

/// A response whose body has been read and decompressed.
#[derive(Clone, Debug)]
pub struct HttpResponse {
    /// Where the redirects ended.
    pub url: Url,
    /// There were redirects, and all of them were permanent.
    pub has_moved: bool,
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl HttpResponse {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The body as text, in the charset that the header or the document gives.
    pub fn text(&self) -> String {
        decode(&self.body, self.header("content-type"))
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self) -> anyhow::Result<T> {
        let host = self.url.host_str().unwrap_or_default();
        serde_json::from_slice(&self.body).map_err(|error| anyhow::anyhow!("{host} sent an unexpected reply ({error})"))
    }

    /// How long the server asks to be left alone, which it says in seconds or by a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header(header::RETRY_AFTER.as_str())?.trim();
        value.parse().ok().map(Duration::from_secs).or_else(|| {
            let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
            date.duration_since(jiff::Timestamp::now()).try_into().ok()
        })
    }
}
