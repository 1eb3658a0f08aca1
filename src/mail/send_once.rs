//! An edition is mailed at most once. The archive remembers, so that a repeated or crashed run never mails twice.

use anyhow::{Result, bail, ensure};
use copydesk_memory::Archive;
use copydesk_paper::Edition;
use copydesk_platform::Templates;

use super::{MailError, Mailer};

#[derive(Debug, PartialEq)]
pub enum SendOutcome {
    Now,
    Earlier,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the mail may have been sent ({0}), so it is not sent again; if it never arrives, `brief --email --again` makes and mails a new paper"
)]
pub struct MaybeSent(String);

pub async fn send_once(
    edition: &Edition,
    mailer: &Mailer,
    archive: &Archive,
    templates: &Templates,
) -> Result<SendOutcome> {
    let key = format!("mail/{}", edition.id);
    match archive.note(&key)? {
        Some(state) if state == "sent" => return Ok(SendOutcome::Earlier),
        Some(doubt) => bail!(MaybeSent(doubt)),
        None => {}
    }
    // Stored only while the mail's data is in flight, so a run that dies at any other moment leaves it to be sent.
    let in_flight = |is_in_flight: bool| {
        ensure!(!is_in_flight || archive.note(&key)?.is_none(), "another copydesk is mailing it");
        archive.set_note(&key, is_in_flight.then_some("copydesk was stopped while sending it"))
    };
    match mailer.send(edition, templates, &in_flight).await {
        Ok(()) => archive.set_note(&key, Some("sent")).map(|()| SendOutcome::Now),
        Err(MailError::MaybeSent(doubt)) => archive.set_note(&key, Some(&doubt)).and(Err(MaybeSent(doubt).into())),
        Err(MailError::Failed(cause)) => bail!(cause),
    }
}
