//! The mail itself: the whole paper as text, and as much of it in HTML as Gmail will show without clipping.

use anyhow::{Context, Result};
use copydesk_news::render::view::PaperView;
use copydesk_news::render::{html, plain_text};
use copydesk_paper::Edition;
use copydesk_platform::Templates;
use lettre::Message;
use lettre::message::header::{ContentTransferEncoding, ContentType};
use lettre::message::{Body, Mailbox, MultiPart, SinglePart};
use minijinja::context;

/// Encoded bytes. Gmail clips at about 100,000.
const HTML_LIMIT: usize = 90_000;
const SUBJECT_CHARACTERS: usize = 160;

pub fn write(edition: &Edition, templates: &Templates, from: &Mailbox, to: &Mailbox) -> Result<Message> {
    let view = PaperView::of(edition);
    let first = view.items().next().context("it has no stories. Print a new one first.")?;
    // A view's text is on one line, so no headline can start a header. The date keeps mornings out of one thread.
    let subject = format!("{}, {}: {}", view.title, edition.date.strftime("%-d %b"), first.title);

    let part = |kind, body| SinglePart::builder().header(kind).body(body);
    let mut parts =
        MultiPart::alternative().singlepart(part(ContentType::TEXT_PLAIN, encode(plain_text::render(edition))));
    if let Some(html) = html::or_built_in(edition, templates, html)? {
        parts = parts.singlepart(part(ContentType::TEXT_HTML, html));
    }
    let sender = Mailbox::new(from.name.clone().or_else(|| Some("copydesk".into())), from.email.clone());
    Ok(Message::builder()
        .from(sender)
        .to(to.clone())
        .subject(subject.chars().take(SUBJECT_CHARACTERS).collect::<String>())
        .message_id(Some(format!("<{}@{}>", uuid::Uuid::new_v4(), from.email.domain())))
        .multipart(parts)?)
}

/// The fullest HTML that fits: the last stories shrink to their headlines. If even that is too long, the text serves.
fn html(edition: &Edition, templates: &Templates) -> Result<Option<Body>> {
    let environment = html::environment(templates);
    let paper = html::variables(edition);
    let attempt = |whole: usize| -> Result<Option<Body>> {
        let html = html::fill(&environment, "mail.html", context! { paper => paper.clone(), whole }, templates)?;
        Ok(Some(encode(html)).filter(|body| body.len() < HTML_LIMIT))
    };
    let stories = edition.articles().count();
    if let Some(body) = attempt(stories)? {
        return Ok(Some(body));
    }
    let fitting = Vec::from_iter(0..stories).partition_point(|&whole| matches!(attempt(whole), Ok(Some(_))));
    attempt(fitting.saturating_sub(1))
}

/// Always 7-bit and in short lines, which every server takes.
fn encode(text: String) -> Body {
    Body::new_with_encoding(text, ContentTransferEncoding::QuotedPrintable).expect("any text can be quoted-printable")
}
