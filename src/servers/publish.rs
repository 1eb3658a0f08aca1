//! What the basic and smart servers share: starting a draft, making an article from a story, and publishing.

use anyhow::{Result, ensure};
use copydesk_mcp::{CallContext, ToolOutput};
use copydesk_memory::{Language, stems};
use copydesk_news::render::html;
use copydesk_news::text::summary_format::Summary;
use copydesk_paper::{Article, DraftSnapshot, Edition, EditionKind, FetchFailure, Story, SummaryDepth};
use copydesk_platform::text::{count, first_words, label, one_line, word_count};
use serde_json::json;

use super::state::{ServerState, confirm};
use crate::mail::Mailer;
use crate::mail::send_once::{SendOutcome, send_once};

/// Titles come from a model, and print in large type.
const MAX_HEADING_WORDS: usize = 20;
/// The paper names everything that is missing; a result names only this many.
const MISSING_NAMED: usize = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Delivery {
    #[default]
    SaveHtml,
    Email,
    Both,
}

impl ServerState {
    pub async fn start_draft(&self, title: &str, subtitle: Option<&str>, kind: EditionKind) -> Result<Edition> {
        let now = self.backend.clock.now();
        let (notices, missing) = match kind {
            EditionKind::MorningBrief if self.backend.policy.adds_notices => {
                copydesk_services::morning_summary::notices(&self.backend.config, &self.backend.http, &now).await
            }
            _ => Default::default(),
        };
        let edition = Edition {
            title: heading(title)?,
            subtitle: subtitle.filter(|text| !text.trim().is_empty()).map(heading).transpose()?,
            kind,
            date: now.date(),
            created: now.timestamp(),
            utc_offset: now.offset().seconds(),
            notices,
            missing,
            colophon: self.backend.wire.about().map(String::from),
            ..Edition::default()
        };
        // Pages outlive an archive that was moved away or restored. Only the workshop's are replaced by each run.
        let has_page = |id: &str| self.backend.policy.uses_own_stores && html::page_path(id, &self.pages).exists();
        self.backend.archive.create_draft_avoiding(edition, has_page)
    }

    /// An article whose title, link and credits come from the stored story, whatever a model said.
    pub fn article(&self, story: &Story, story_summary: Summary, treatment: SummaryDepth) -> Result<Article> {
        let pick = self.backend.archive.pick(&story.content_id)?.unwrap_or_default();
        Ok(Article {
            content_id: story.content_id.clone(),
            title: story.title.clone(),
            url: story.url.clone(),
            treatment,
            source: story.outlet.clone(),
            author: story.author.clone().filter(|author| *author != story.outlet),
            date: story.published,
            discussion: story.discussion.clone(),
            points: story.points,
            comments: story.comments,
            language: Some(Language::of(&story.lead()).tag().into()),
            summary: story_summary.summary,
            pull_quote: story_summary.pull_quote,
            key_points: story_summary.key_points,
            tags: distinct(&story.topics),
            also: pick.also,
            follows: pick.follows,
            reason: pick.reason,
            basis: story.basis,
            full_words: word_count(&story.text),
            ..Article::default()
        })
    }

    /// Saves the page and archives the edition, then mails it if asked. A failed mail never loses the paper.
    pub async fn publish(&self, call: &CallContext, mut edition: Edition, delivery: Delivery) -> Result<ToolOutput> {
        let mut changes = String::new();
        // In a revision, the reader's latest word stands.
        if self.backend.archive.edition(&edition.id)?.is_none() && !self.is_revision(&edition.id)? {
            changes = self.apply_wishes(call, &mut edition).await?;
            edition.replace_weak_lead();
            changes += &self.note_shortfall(&mut edition);
        }
        let page = self.save_page(&edition)?;
        self.backend.archive.publish(&edition)?;
        let mut text = format!("Published \"{}\": {}.{changes}", edition.title, size(&edition));
        // Our own host shows the path from the snapshot, so the model needn't pay for it.
        if call.budget.is_none() {
            text += &format!(" Saved as {}.", page.display());
        }
        let output = match delivery {
            Delivery::SaveHtml => text.into(),
            Delivery::Email | Delivery::Both => match self.mail(call, &edition).await {
                Ok(word) => format!("{text} {word}").into(),
                Err(error) => ToolOutput::failure(format!("The paper is saved, but its mail failed: {error:#}")),
            },
        };
        Ok(output.with_artifact(DraftSnapshot { edition, published: true, page: Some(page) }))
    }

    /// A paper that is shorter than was asked for says so at its foot. Returns a sentence for the agent if it is.
    fn note_shortfall(&self, edition: &mut Edition) -> String {
        let held = edition.articles().count();
        let has_length = matches!(edition.kind, EditionKind::MorningBrief | EditionKind::DeepDive);
        let Some(asked) = self.asked_for.lock().take().filter(|asked| has_length && *asked > held) else {
            return String::new();
        };
        let about = edition.colophon.take().unwrap_or_default();
        edition.colophon =
            Some(format!("This paper has {held} of the {asked} stories asked for. {about}").trim().into());
        format!(" That is fewer than the {asked} asked for.")
    }

    pub fn save_page(&self, edition: &Edition) -> Result<std::path::PathBuf> {
        html::save(edition, &self.backend.config.templates(), &self.pages)
    }

    pub fn mailer(&self) -> Result<Option<Mailer>> {
        if self.backend.policy.sends_mail { Mailer::from_config(&self.backend.config) } else { Ok(None) }
    }

    async fn mail(&self, call: &CallContext, edition: &Edition) -> Result<String> {
        let Some(mailer) = self.mailer()? else {
            return Ok(match self.backend.policy.sends_mail {
                false => "Not mailed: the workshop sends no mail.".into(),
                true => "Not mailed: mail is not set up (`copydesk init`).".into(),
            });
        };
        let question = format!("Mail \"{}\" to {}?", edition.title, mailer.recipient());
        let by_hand = ("smart", "publish_newspaper", json!({"newspaper_id": edition.id, "delivery_method": "email"}));
        if !confirm(call, question, by_hand).await? {
            return Ok("Not mailed: the reader said no.".into());
        }
        Ok(match send_once(edition, &mailer, &self.backend.archive, &self.backend.config.templates()).await? {
            SendOutcome::Now => "Mailed.".into(),
            SendOutcome::Earlier => "It was mailed before, and is not sent twice.".into(),
        })
    }
}

/// The tags that say something new: "Space" adds nothing beside "space exploration".
fn distinct(tags: &[String]) -> Vec<String> {
    let words: Vec<_> = tags.iter().map(|tag| stems(tag)).collect();
    let within = |own: &Vec<String>| {
        words.iter().any(|other| other.len() > own.len() && own.iter().all(|word| other.contains(word)))
    };
    tags.iter().zip(&words).filter(|(_, own)| !within(own)).map(|(tag, _)| tag.clone()).collect()
}

/// A title as plain words on one line.
pub fn heading(text: &str) -> Result<String> {
    let plain = one_line(&text.replace(['*', '`'], ""));
    let plain = plain.trim_start_matches(['#', ' ']);
    ensure!(!plain.is_empty(), "a title can't be empty");
    ensure!(word_count(plain) <= MAX_HEADING_WORDS && plain.len() <= 300, "keep a title to {MAX_HEADING_WORDS} words");
    Ok(plain.into())
}

pub fn size(edition: &Edition) -> String {
    format!("{}, {} min to read", count(edition.articles().count(), "story", "stories"), edition.minutes())
}

/// A line to end a result with, or nothing if nothing is missing.
pub fn missing_line(missing: &[FetchFailure]) -> String {
    let short = |each: &FetchFailure| format!("{} ({})", first_words(&each.what, 8), first_words(&each.why, 16));
    let mut named: Vec<_> = missing.iter().take(MISSING_NAMED).map(short).collect();
    if missing.len() > MISSING_NAMED {
        named.push(format!("{} more, named in the paper", missing.len() - MISSING_NAMED));
    }
    if named.is_empty() { String::new() } else { format!("\nMissing: {}", named.join("; ")) }
}

/// Each section, with the content ID and title of what it holds.
pub fn outline(edition: &Edition) -> String {
    let mut lines = Vec::new();
    for section in &edition.sections {
        lines.push(format!("{} ({})", section.title, label(section.layout)));
        lines.extend(section.articles.iter().map(|article| format!("- {} {}", article.content_id, article.title)));
    }
    lines.extend(edition.elements.iter().map(|element| format!("{}: {}", label(element.kind), element.title)));
    lines.join("\n")
}
