//! Where mail goes, and how the connection is secured. Clear text is for a relay on this machine, and never for a password.

use std::fmt;
use std::net::IpAddr;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use copydesk_platform::{Config, files};
use lettre::Address;
use lettre::transport::smtp::authentication::Credentials;
use lettre::transport::smtp::client::{Certificate, TlsParameters};
use percent_encoding::percent_decode_str;
use url::Url;

const GMAIL: &str = "smtp.gmail.com";
const URL_FORM: &str = "COPYDESK_SMTP_URL (or mail.smtp_url) must be smtps://HOST:465 or smtp://HOST:587";

#[derive(Clone)]
pub struct SmtpConfig {
    pub host: String,
    pub port: u16,
    pub security: Security,
    pub credentials: Option<Credentials>,
    /// Trusted besides the system's own authorities.
    authority: Option<Certificate>,
    /// How long to wait for one answer.
    pub idle_timeout: Duration,
    /// How long to wait after the final dot, while the server scans the mail.
    pub final_timeout: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Security {
    Tls,
    StartTls,
    Clear,
}

impl SmtpConfig {
    pub fn from_config(config: &Config, sender: &Address) -> Result<Self> {
        let mail = &config.settings.mail;
        let url = mail.smtp_url.clone().filter(|url| !url.trim().is_empty());
        // The address may hold a password, so no message repeats it.
        let url = Url::parse(&url.unwrap_or_else(|| format!("smtps://{GMAIL}"))).context(URL_FORM)?;
        ensure!(url.password().is_none(), "{URL_FORM}, with the password in MCP_SMTP_PASSWORD");
        let host = url.host_str().context(URL_FORM)?.trim_matches(['[', ']']).to_lowercase();

        let mut password = config.env.get("MCP_SMTP_PASSWORD").map(String::from);
        if host == GMAIL {
            let shown = password.context(
                "Gmail needs an app password: make one at https://myaccount.google.com/apppasswords and set \
                 MCP_SMTP_PASSWORD, or name another server in COPYDESK_SMTP_URL",
            )?;
            // Google shows it in groups of four.
            password = Some(shown.split_whitespace().collect());
        }
        let user = match url.username() {
            "" => sender.to_string(),
            user => percent_decode_str(user).decode_utf8_lossy().into(),
        };

        let authority = mail.ca_file.as_ref().map(|file| authority(&config.config_dir.join(file))).transpose()?;
        let local = host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback());
        let (security, usual_port) = match url.scheme() {
            "smtps" => (Security::Tls, 465),
            "smtp" if local && password.is_none() && authority.is_none() => (Security::Clear, 25),
            "smtp" => (Security::StartTls, 587),
            _ => bail!(URL_FORM),
        };
        let idle_timeout = Duration::try_from_secs_f64(config.settings.http.timeout_seconds);
        let idle_timeout = idle_timeout.context("http.timeout_seconds must be a positive number")?;
        Ok(Self {
            host,
            port: url.port().unwrap_or(usual_port),
            security,
            credentials: password.map(|password| Credentials::new(user, password)),
            authority,
            idle_timeout,
            final_timeout: idle_timeout.saturating_mul(4),
        })
    }

    /// Built for each connection, since it reads the system's certificates and most runs send no mail.
    pub fn tls(&self) -> Result<TlsParameters, lettre::transport::smtp::Error> {
        let builder = TlsParameters::builder(self.host.clone());
        self.authority.iter().cloned().fold(builder, |builder, root| builder.add_root_certificate(root)).build()
    }
}

impl fmt::Display for SmtpConfig {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{}:{}", self.host, self.port)
    }
}

fn authority(path: &Path) -> Result<Certificate> {
    let wrong = || format!("mail.ca_file must be a PEM certificate, and {} is not", path.display());
    let pem = files::read_text(path).with_context(wrong)?;
    let pem = pem.with_context(|| format!("mail.ca_file names {}, which is not there", path.display()))?;
    ensure!(pem.contains("BEGIN CERTIFICATE"), wrong());
    Certificate::from_pem(pem.as_bytes()).with_context(wrong)
}
