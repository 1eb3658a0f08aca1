use std::time::Duration;

use anyhow::Result;
use copydesk_paper::Edition;
use copydesk_test_support::editions::{assert_prints_everything, crowded_edition, hostile_edition, morning_brief};
use copydesk_test_support::smtp::{FakeSmtpServer, HANG_UP, SILENCE, Security};
use copydesk_test_support::templates;
use dom_query::Document;
use tempfile::TempDir;

use super::{MailError, Mailer};

const FROM: (&str, &str) = ("MCP_SMTP_FROM_EMAIL", "me@home.example");
const PASSWORD: (&str, &str) = ("MCP_SMTP_PASSWORD", "open sesame");

fn mailer(home: &TempDir, variables: &[(&str, &str)]) -> Result<Option<Mailer>> {
    Mailer::from_config(&copydesk_test_support::config(home.path(), variables))
}

/// A mailer that trusts the server's certificate and signs in.
fn trusting(server: &FakeSmtpServer) -> (Mailer, TempDir) {
    let home = tempfile::tempdir().unwrap();
    std::fs::write(home.path().join("ca.pem"), &server.certificate).unwrap();
    std::fs::write(home.path().join("config.toml"), "[mail]\nca_file = 'ca.pem'\nto = 'You <you@work.example>'")
        .unwrap();
    (mailer(&home, &[FROM, PASSWORD, ("COPYDESK_SMTP_URL", &server.url)]).unwrap().unwrap(), home)
}

async fn send(server: &FakeSmtpServer, edition: &Edition) -> Result<(), MailError> {
    let (mailer, home) = trusting(server);
    mailer.send(edition, &templates(home.path()), &|_| Ok(())).await
}

async fn received(edition: &Edition) -> String {
    let server = FakeSmtpServer::start(Security::Tls, &[]).await;
    send(&server, edition).await.unwrap();
    server.heard.lock().mails.remove(0)
}

fn encoded_part<'a>(mail: &'a str, kind: &str) -> &'a str {
    let (_, body) = mail.split_once(kind).unwrap().1.split_once("\r\n\r\n").unwrap();
    body.split_once("\r\n--").unwrap().0
}

fn part(mail: &str, kind: &str) -> String {
    let text = encoded_part(mail, kind).replace("\r\n.", "\r\n").replace("=\r\n", "");
    percent_encoding::percent_decode_str(&text.replace('%', "%25").replace('=', "%")).decode_utf8().unwrap().into()
}

fn failure(result: Result<(), MailError>) -> String {
    let Err(MailError::Failed(message)) = result else { panic!("{result:?}") };
    message
}

#[tokio::test]
async fn the_password_and_the_paper_travel_only_under_tls() {
    for (security, in_clear) in [(Security::Tls, &[][..]), (Security::StartTls, &["EHLO", "STARTTLS"])] {
        let server = FakeSmtpServer::start(security, &[]).await;
        send(&server, &morning_brief()).await.unwrap();
        let heard = server.heard.lock();
        assert_eq!(heard.in_clear.iter().flat_map(|line| line.split(' ').next()).collect::<Vec<_>>(), in_clear);
        let signed_in = "AUTH PLAIN AG1lQGhvbWUuZXhhbXBsZQBvcGVuIHNlc2FtZQ==";
        let expected = [signed_in, "MAIL FROM:<me@home.example>", "RCPT TO:<you@work.example>", "DATA", "QUIT"];
        assert_eq!(heard.encrypted[1..], expected);
    }
}

#[tokio::test]
async fn both_parts_hold_the_whole_paper() {
    let mail = received(&crowded_edition()).await;
    assert!(mail.contains("Subject: The Morning Brief, 10 Mar: Tidal array"), "{mail}");
    assert!(mail.is_ascii() && mail.lines().all(|line| line.len() <= 998));
    assert_prints_everything(&part(&mail, "text/plain"));
    assert_prints_everything(&Document::from(part(&mail, "text/html")).select("body").text());
}

#[tokio::test]
async fn outside_text_adds_no_header_and_no_markup() {
    let mail = received(&hostile_edition()).await;
    let headers = mail.split_once("\r\n\r\n").unwrap().0.lines().filter(|line| !line.starts_with(' '));
    let mut names: Vec<_> = headers.flat_map(|line| line.split(':').next()).collect();
    names.sort_unstable();
    assert_eq!(names, ["Content-Type", "Date", "From", "MIME-Version", "Message-ID", "Subject", "To"]);
    assert_eq!(Document::from(part(&mail, "text/html")).select("script, img, a, [onclick]").length(), 0);
}

#[tokio::test]
async fn a_long_paper_ends_in_headlines_and_a_vast_one_goes_as_text() {
    let mut edition = morning_brief();
    edition.sections[1].articles = vec![edition.sections[0].articles[0].clone(); 60];
    let mail = received(&edition).await;
    assert!((85_000..90_000).contains(&encoded_part(&mail, "text/html").len()));
    let html = part(&mail, "text/html");
    assert!(html.matches("Tidal array").count() == 61 && html.contains("headlines only"));
    assert_eq!(part(&mail, "text/plain").matches("Twelve turbines").count(), 61);

    edition.sections[1].articles.clear();
    edition.colophon = Some("long ".repeat(20_000));
    assert!(!received(&edition).await.contains("text/html"));
}

#[tokio::test]
async fn temporary_failures_are_retried_under_one_message_id() {
    let script = [("MAIL", HANG_UP), ("RCPT", "451 4.3.0 busy"), (".", "421 4.7.0 slow down")];
    let server = FakeSmtpServer::start(Security::Tls, &script).await;
    send(&server, &morning_brief()).await.unwrap();
    let heard = server.heard.lock();
    assert_eq!((heard.connections, heard.mails.len()), (4, 2));
    assert!(heard.mails[0].contains("Message-ID: <") && heard.mails[0] == heard.mails[1]);
}

#[tokio::test]
async fn retries_come_to_an_end() {
    let server = FakeSmtpServer::start(Security::Tls, &[("MAIL", "421 busy"); 9]).await;
    assert!(failure(send(&server, &morning_brief()).await).contains("\"421 busy\". Try again later."));
    assert_eq!(server.heard.lock().connections, 4);
}

#[tokio::test]
async fn no_answer_after_the_final_dot_is_maybe_sent_and_not_retried() {
    for ending in [HANG_UP, SILENCE, "gibberish"] {
        let server = FakeSmtpServer::start(Security::Tls, &[(".", ending)]).await;
        let (mut mailer, home) = trusting(&server);
        mailer.server.final_timeout = Duration::from_millis(400);
        let result = mailer.send(&morning_brief(), &templates(home.path()), &|_| Ok(())).await;
        assert!(matches!(result, Err(MailError::MaybeSent(_))), "{ending}: {result:?}");
        assert_eq!(server.heard.lock().connections, 1);
    }
}

#[tokio::test]
async fn a_refusal_names_its_remedy_and_is_not_retried() {
    let refusals = [
        ("AUTH", "534-5.7.9 Application-specific\r\n534 password required", "app password"),
        ("RCPT", "550 no such user", "COPYDESK_MAIL_TO"),
        (".", "550 5.4.5 daily limit", "sending limits"),
    ];
    for (at, reply, remedy) in refusals {
        let server = FakeSmtpServer::start(Security::StartTls, &[(at, reply)]).await;
        let message = failure(send(&server, &morning_brief()).await);
        assert!(message.contains(&reply[..3]) && message.contains(remedy) && !message.contains("sesame"), "{message}");
        assert_eq!(server.heard.lock().connections, 1);
    }
}

#[tokio::test]
async fn an_unknown_certificate_or_no_starttls_stops_before_the_password() {
    let cases = [(Security::Tls, "ca_file"), (Security::StartTls, "ca_file"), (Security::Clear, "STARTTLS")];
    for (security, cause) in cases {
        let server = FakeSmtpServer::start(security, &[]).await;
        let home = tempfile::tempdir().unwrap();
        let mailer = mailer(&home, &[FROM, PASSWORD, ("COPYDESK_SMTP_URL", &server.url)]).unwrap().unwrap();
        let message = failure(mailer.send(&morning_brief(), &templates(home.path()), &|_| Ok(())).await);
        let heard = server.heard.lock();
        assert!(message.contains(cause) && heard.connections == 1, "{message}");
        assert!(heard.encrypted.is_empty() && !heard.in_clear.concat().contains("AUTH"));
    }
}

#[tokio::test]
async fn a_local_relay_takes_clear_text_and_the_sender_is_the_default_recipient() {
    let server = FakeSmtpServer::start(Security::Clear, &[]).await;
    let home = tempfile::tempdir().unwrap();
    let mailer = mailer(&home, &[FROM, ("COPYDESK_SMTP_URL", &server.url)]).unwrap().unwrap();
    mailer.send(&morning_brief(), &templates(home.path()), &|_| Ok(())).await.unwrap();
    assert_eq!(mailer.recipient(), "me@home.example");
    assert_eq!(server.heard.lock().in_clear[2], "RCPT TO:<me@home.example>");
}

#[tokio::test]
async fn a_check_signs_in_and_an_empty_paper_is_never_mailed() {
    let server = FakeSmtpServer::start(Security::Tls, &[]).await;
    trusting(&server).0.check().await.unwrap();
    assert!(failure(send(&server, &Edition::default()).await).contains("no stories"));
    let heard = server.heard.lock();
    assert!(heard.connections == 1 && heard.encrypted[1].starts_with("AUTH") && heard.encrypted[2] == "QUIT");
}

#[test]
fn settings_choose_the_server_and_its_protection() {
    let home = tempfile::tempdir().unwrap();
    assert!(mailer(&home, &[]).unwrap().is_none());
    let chosen = |url, password| {
        let server =
            mailer(&home, &[FROM, ("COPYDESK_SMTP_URL", url), (PASSWORD.0, password)]).unwrap().unwrap().server;
        format!("{server} {:?}", server.security)
    };
    assert_eq!(chosen("", "x"), "smtp.gmail.com:465 Tls");
    assert_eq!(chosen("SMTP://Mail.Example", ""), "mail.example:587 StartTls");
    assert_eq!(chosen("smtp://localhost", ""), "localhost:25 Clear");
    assert_eq!(chosen("smtp://[::1]:1025", "x"), "::1:1025 StartTls");
    let gmail = mailer(&home, &[FROM, (PASSWORD.0, "abcd efgh")]).unwrap().unwrap().server;
    assert!(gmail.credentials == Some((FROM.1, "abcdefgh").into()));
}

#[test]
fn settings_that_cannot_work_are_named() {
    let home = tempfile::tempdir().unwrap();
    let cases = [
        ("MCP_SMTP_PASSWORD", "", "app password"),
        ("COPYDESK_MAIL_TO", "a@b.example\r\nBcc: c@d.example", "COPYDESK_MAIL_TO"),
        ("COPYDESK_MAIL_TO", "a@b.example, c@d.example", "one address"),
        ("COPYDESK_SMTP_URL", "mail.example:587", "smtps://HOST:465"),
        ("COPYDESK_SMTP_URL", "smtps://me:sesame@mail.example", "MCP_SMTP_PASSWORD"),
    ];
    for (name, value, expected) in cases {
        let message = format!("{:#}", mailer(&home, &[FROM, PASSWORD, (name, value)]).err().unwrap());
        assert!(message.contains(expected) && !message.contains("sesame"), "{message}");
    }
}
