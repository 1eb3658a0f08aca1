//! Mails the paper to the one configured address. A failure is retried only when the mail certainly did not go:
//! a paper that arrives twice is a failure too.

mod config;
mod message;
pub mod send_once;
mod smtp;
#[cfg(test)]
mod tests;

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use backon::{ExponentialBuilder, Retryable};
use copydesk_paper::Edition;
use copydesk_platform::{Config, Templates};
use lettre::message::Mailbox;

use config::SmtpConfig;
use smtp::{InFlight, SmtpError};

#[derive(Clone)]
pub struct Mailer {
    from: Mailbox,
    to: Mailbox,
    server: SmtpConfig,
    backoff: ExponentialBuilder,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MailError {
    /// The server took the whole mail and never answered. It must not be sent again unasked.
    #[error("{0}")]
    MaybeSent(String),
    /// Nothing was sent.
    #[error("{0}")]
    Failed(String),
}

impl Mailer {
    /// `None` when there is no sender. Settings that name a sender and can't work are an error.
    pub fn from_config(config: &Config) -> Result<Option<Self>> {
        let mail = &config.settings.mail;
        let http = config.settings.http;
        let Some(from) = mail.from.as_deref().filter(|from| !from.trim().is_empty()) else { return Ok(None) };
        let from = mailbox(from, "MCP_SMTP_FROM_EMAIL (or mail.from)")?;
        let to = mail.to.as_deref().filter(|to| !to.trim().is_empty());
        let to = to.map_or_else(|| Ok(from.clone()), |to| mailbox(to, "COPYDESK_MAIL_TO (or mail.to)"))?;
        let server = SmtpConfig::from_config(config, &from.email)?;
        let backoff = ExponentialBuilder::new().with_min_delay(Duration::from_millis(http.backoff_ms));
        Ok(Some(Self { from, to, server, backoff: backoff.with_max_times(http.retries) }))
    }

    pub fn recipient(&self) -> String {
        self.to.email.to_string()
    }

    pub async fn send(
        &self,
        edition: &Edition,
        templates: &Templates,
        in_flight: InFlight<'_>,
    ) -> Result<(), MailError> {
        // Written once, so that every try carries one Message-ID.
        let email = message::write(edition, templates, &self.from, &self.to);
        let email = email.map_err(|error| MailError::Failed(format!("The paper was not mailed: {error:#}")))?;
        let tries = (|| smtp::deliver(&self.server, &email, in_flight)).retry(self.backoff);
        tries.when(|error| matches!(error, SmtpError::Temporary(_))).await.map_err(|error| match error {
            SmtpError::Temporary(why) | SmtpError::Permanent(why) => {
                MailError::Failed(format!("The paper was not mailed: {why}"))
            }
            SmtpError::Unconfirmed => MailError::MaybeSent(format!(
                "The paper may have been mailed: {} took it and never confirmed. Look in the inbox of {} before \
                 sending it again.",
                self.server,
                self.recipient()
            )),
        })
    }

    /// Connects and signs in, and sends nothing.
    pub async fn check(&self) -> Result<()> {
        smtp::disconnect(smtp::sign_in(&self.server).await?).await;
        Ok(())
    }
}

fn mailbox(text: &str, setting: &str) -> Result<Mailbox> {
    let wrong = || anyhow!("{setting} must be one address, such as you@example.com, not {text:?}");
    let mailbox: Mailbox = text.trim().parse().map_err(|_| wrong())?;
    if text.trim().contains(char::is_control) {
        return Err(wrong());
    }
    if !mailbox.email.to_string().is_ascii() {
        bail!("{setting} must be an ASCII address; write an international domain in its xn-- form");
    }
    Ok(mailbox)
}
