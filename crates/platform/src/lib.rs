//! What every other crate needs from the machine: settings, files, the clock and HTTP.

mod clock;
mod config;
mod decode;
pub mod download;
pub mod files;
pub mod html_limits;
mod http;
pub mod json;
mod lenient_toml;
pub mod percent;
mod redact_url;
mod secrets;
pub mod sha256;
mod shipped;
pub mod sign_in;
pub mod sse;
pub mod text;
mod tokenizer;

pub use clock::Clock;
pub use config::{
    Calendars, Config, Env, HttpSettings, Retention, Settings, Source, ThemeName, Units, with_settings, with_variables,
};
pub use decode::decode;
pub use http::{HttpClient, HttpError, HttpResponse, MAX_BODY, client_builder};
pub use redact_url::{redact_url, url_secrets, with_credentials_of, without_credentials, without_secrets_of};
pub use secrets::Secrets;
pub use shipped::{Shipped, Templates};
pub use tokenizer::o200k;
