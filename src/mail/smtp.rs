//! One SMTP conversation, a step at a time. lettre's own `send` can't say whether it failed before or after the
//! final dot, and that decides whether trying again is safe.

use std::io::ErrorKind;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use copydesk_platform::text::one_line;
use lettre::Message;
use lettre::transport::smtp::Error;
use lettre::transport::smtp::authentication::Mechanism;
use lettre::transport::smtp::client::AsyncSmtpConnection as Connection;
use lettre::transport::smtp::commands::{Data, Mail, Rcpt};
use lettre::transport::smtp::extension::ClientId;
use tokio::time::timeout;

use super::config::{Security, SmtpConfig};

#[derive(Debug, thiserror::Error)]
pub enum SmtpError {
    #[error("{0}")]
    Temporary(String),
    #[error("{0}")]
    Permanent(String),
    #[error("no answer after the final dot")]
    Unconfirmed,
}

/// Called with `true` just before the mail's data is sent, and with `false` if the mail then certainly did not go.
/// Between the two, nobody can know whether it went. An error stops the sending.
pub type InFlight<'a> = &'a (dyn Fn(bool) -> anyhow::Result<()> + Sync);

pub async fn deliver(server: &SmtpConfig, email: &Message, in_flight: InFlight<'_>) -> Result<(), SmtpError> {
    let mut connection = sign_in(server).await?;
    let envelope = email.envelope();
    let sender = connection.command(Mail::new(envelope.from().cloned(), Vec::new()));
    step(server, sender, "Check MCP_SMTP_FROM_EMAIL, and that MCP_SMTP_PASSWORD is set.").await?;
    for to in envelope.to() {
        step(server, connection.command(Rcpt::new(to.clone(), Vec::new())), "Check COPYDESK_MAIL_TO.").await?;
    }
    let remedy = "Check the account's sending limits.";
    step(server, connection.command(Data), remedy).await?;

    let set_in_flight = |state| in_flight(state).map_err(|error| SmtpError::Permanent(format!("{error:#}")));
    set_in_flight(true)?;
    // lettre writes the dot when the parts run out.
    let reached_dot = AtomicBool::new(false);
    let end = std::iter::from_fn(|| {
        reached_dot.store(true, Ordering::Relaxed);
        None
    });
    let parts = std::iter::once(email.formatted()).chain(end);
    match timeout(server.final_timeout, connection.message_iter(parts)).await {
        Ok(Ok(_)) => {
            disconnect(connection).await;
            Ok(())
        }
        Ok(Err(error)) if error.status().is_some() => set_in_flight(false).and(Err(smtp_error(server, &error, remedy))),
        _ if reached_dot.load(Ordering::Relaxed) => Err(SmtpError::Unconfirmed),
        _ => set_in_flight(false)
            .and(Err(SmtpError::Temporary(format!("{server} stopped listening part-way. Try again later.")))),
    }
}

pub async fn sign_in(server: &SmtpConfig) -> Result<Connection, SmtpError> {
    let remedy = "Check COPYDESK_SMTP_URL: port 465 takes smtps://, and port 587 takes smtp://.";
    let tls = || {
        server.tls().map_err(|error| SmtpError::Permanent(format!("TLS can't start ({error}). Check mail.ca_file.")))
    };
    let name = ClientId::default();
    let from_the_start = (server.security == Security::Tls).then(tls).transpose()?;
    let connect = Connection::connect_tokio1((server.host.as_str(), server.port), None, &name, from_the_start, None);
    let mut connection = step(server, connect, remedy).await?;
    if server.security == Security::StartTls {
        if !connection.can_starttls() {
            return Err(SmtpError::Permanent(format!(
                "{server} doesn't offer STARTTLS, and clear text is only for a relay on this machine that needs no \
                 password. Use the server's smtps:// port."
            )));
        }
        step(server, connection.starttls(tls()?, &name), remedy).await?;
    }
    if let Some(credentials) = &server.credentials {
        let remedy = "Check MCP_SMTP_FROM_EMAIL and MCP_SMTP_PASSWORD. Gmail takes an app password, not the \
                      account's own: https://myaccount.google.com/apppasswords";
        step(server, connection.auth(&[Mechanism::Plain, Mechanism::Login], credentials), remedy).await?;
    }
    Ok(connection)
}

/// By now the outcome is known, whatever the server says.
pub async fn disconnect(mut connection: Connection) {
    timeout(Duration::from_secs(1), connection.abort()).await.ok();
}

async fn step<T>(
    server: &SmtpConfig,
    exchange: impl Future<Output = Result<T, Error>>,
    remedy: &str,
) -> Result<T, SmtpError> {
    let seconds = server.idle_timeout.as_secs_f64();
    let silent = |_| {
        SmtpError::Temporary(format!(
            "{server} gave no answer within {seconds} s. Check the network, and COPYDESK_SMTP_URL: port 465 takes \
             smtps://."
        ))
    };
    timeout(server.idle_timeout, exchange).await.map_err(silent)?.map_err(|error| smtp_error(server, &error, remedy))
}

fn smtp_error(server: &SmtpConfig, error: &Error, remedy: &str) -> SmtpError {
    let source = std::iter::successors(std::error::Error::source(error), |&cause| cause.source()).last();
    let cause = one_line(&source.map_or_else(|| error.to_string(), ToString::to_string));
    // rustls reports a failed handshake as invalid data.
    let io = source.and_then(|source| source.downcast_ref::<std::io::Error>());
    let handshake = io.is_some_and(|io| io.kind() == ErrorKind::InvalidData);
    match error.status() {
        Some(code) if error.is_transient() => {
            SmtpError::Temporary(format!("{server} answered \"{code} {cause}\". Try again later."))
        }
        Some(code) => SmtpError::Permanent(format!("{server} answered \"{code} {cause}\". {remedy}")),
        None if handshake && cause.contains("certificate") => SmtpError::Permanent(format!(
            "{server} can't be trusted ({cause}). Check the host's name; for a private authority, set mail.ca_file."
        )),
        None if handshake || error.is_client() => SmtpError::Permanent(format!("{server} failed ({cause}). {remedy}")),
        None => SmtpError::Temporary(format!(
            "the connection to {server} failed ({cause}). Check the network and COPYDESK_SMTP_URL."
        )),
    }
}
