//! The state that every tool is given, and what tools share: looking up drafts and stories, sampling and confirmation.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};
use copydesk_backend::Backend;
use copydesk_context::{Elicitation, ElicitationResult};
use copydesk_llm::MeteredModel;
use copydesk_mcp::{CallContext, ToolOutput};
use copydesk_news::text::summary_format::Summary;
use copydesk_paper::{DraftSnapshot, Edition, FetchFailure, Fix, Story};
use copydesk_writing::generate::{Job, generate};
use copydesk_writing::prompts::WritingPrompt;
use parking_lot::Mutex;
use tokio_util::sync::DropGuard;

use super::judge::with_judge;
use super::sampling::{request_for, sample_own};

/// What our tools work on. A tool's body gets a clone as its first argument.
#[derive(Clone)]
pub struct ServerState {
    pub backend: Backend,
    /// Where published pages are saved.
    pub pages: PathBuf,
    /// The model that judges borderline cases, and that writes summaries when the MCP client offers no sampling.
    pub writer: Arc<dyn Fn() -> MeteredModel + Send + Sync>,
    /// Whether a page's instructions to a model are taken out before the writer reads it.
    pub filters_injections: Arc<AtomicBool>,
    pub publish_policy: PublishPolicy,
    /// The story count that the user last gave to a command or a prompt.
    pub asked_for: Arc<Mutex<Option<usize>>>,
    /// The smallest number in the user's last message. Only the model can tell whether it counts stories, so a paper
    /// that short is allowed, and not required. No model or page can lower the minimum that validation requires.
    pub least_typed: Arc<Mutex<Option<usize>>>,
    /// What has failed apart from the wire, for the paper to name.
    pub warnings: Arc<Mutex<Vec<FetchFailure>>>,
}

/// What a draft must pass before it is published.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PublishPolicy {
    Validation,
    /// Validation, and the preference agent's approval. This server shows no preferences.
    Review,
}

impl ServerState {
    /// The stories behind these content IDs, each once.
    pub fn stories(&self, ids: &[String]) -> Result<Vec<Story>> {
        const MOST: usize = 60;
        if ids.len() > MOST {
            bail!("give at most {MOST} content IDs at a time");
        }
        let firsts = ids.iter().enumerate().filter(|(index, id)| !ids[..*index].contains(id));
        let story = |(_, id): (usize, &String)| {
            let unknown = || format!("there is no story {id}; use an ID from discover_stories or search_context");
            self.backend.archive.story(id.trim())?.with_context(unknown)
        };
        firsts.map(story).collect()
    }

    pub fn draft(&self, id: &str) -> Result<Edition> {
        match self.backend.archive.draft(id)? {
            Some(draft) => Ok(draft),
            None => self.backend.archive.edition(id)?.with_context(|| {
                let open: Vec<_> =
                    self.backend.archive.drafts().unwrap_or_default().into_iter().map(|d| d.id).take(5).collect();
                format!("there is no newspaper {id}; create one, or use an open draft: [{}]", open.join(", "))
            }),
        }
    }

    /// A draft that can still be changed. Tools ask for it before they spend anything on sampling.
    pub fn open_draft(&self, id: &str) -> Result<Edition> {
        if self.backend.archive.edition(id)?.is_some() {
            bail!("{id} is published, and can't be changed; create a new one");
        }
        self.draft(id)
    }

    /// Whether this draft began as a copy of a published paper.
    pub fn is_revision(&self, id: &str) -> Result<bool> {
        Ok(self.backend.archive.note(&revision_note(id))?.is_some())
    }

    /// Every fix that the reviewer has asked of this draft.
    pub fn fixes(&self, id: &str) -> Result<Vec<Fix>> {
        Ok(self.backend.archive.verdicts(id)?.into_iter().flat_map(|verdict| verdict.fixes).collect())
    }

    /// Changes a draft. The model is told what `change` returns, and the host gets the draft as an artifact.
    pub fn edit(&self, id: &str, change: impl FnOnce(&mut Edition) -> Result<String>) -> Result<ToolOutput> {
        let (text, edition) = self.backend.archive.edit_draft(id, |draft| {
            name_missing(draft, std::mem::take(&mut *self.warnings.lock()));
            change(draft)
        })?;
        Ok(ToolOutput::from(text).with_artifact(DraftSnapshot { edition, published: false, page: None }))
    }

    /// The backend for a call that ranks stories.
    pub fn judging(&self, call: &CallContext) -> (Backend, DropGuard) {
        with_judge(&self.backend, (self.writer)(), call.span("sampling"))
    }

    /// Writes by MCP sampling if the client offers it, or else with our own model.
    pub async fn write(&self, call: &CallContext, jobs: Vec<Job>) -> Vec<Summary> {
        let sample = |prompts: Vec<WritingPrompt>| async move {
            let replies = match call.can_sample {
                true => call.sample(&prompts.into_iter().map(request_for).collect::<Vec<_>>()).await,
                false => sample_own(&(self.writer)(), prompts, &call.span("sampling")).await,
            };
            let what = "Some of the model's writing, so the articles' own sentences stand in";
            let failure = replies.iter().find_map(|reply| reply.as_ref().err());
            self.warnings.lock().extend(failure.map(|why| FetchFailure::new(what, why)));
            replies
        };
        let filters = self.filters_injections.load(Ordering::Relaxed);
        let jobs = jobs.into_iter().map(|job| if filters { job } else { job.unfiltered() }).collect();
        generate(jobs, &self.backend.embedder, sample, &|note| call.log(note)).await
    }
}

/// The key of the archive's note of which paper a draft revises.
pub fn revision_note(id: &str) -> String {
    format!("revises/{id}")
}

/// Asks the user. A client that can't is told how the user can confirm: `by_hand` is the call's server, tool and arguments.
pub async fn confirm(call: &CallContext, question: String, by_hand: (&str, &str, serde_json::Value)) -> Result<bool> {
    if !call.can_elicit {
        let (server, tool, arguments) = by_hand;
        let arguments = arguments.to_string().replace('\'', "\\u0027");
        bail!(
            "this needs the user's confirmation, and this client can't ask for it. \
             The user can confirm by running: copydesk mcp call --yes {server} {tool} '{arguments}'"
        );
    }
    Ok(matches!(call.elicit(&Elicitation::confirm(question)).await?, ElicitationResult::Accept { .. }))
}

/// A count that the caller may give, with its default and its limit.
pub fn bounded(count: Option<usize>, usual: usize, most: usize) -> Result<usize> {
    match count.unwrap_or(usual) {
        count if (1..=most).contains(&count) => Ok(count),
        count => bail!("{count} is out of range; give 1 to {most}"),
    }
}

/// Adds to what the paper names as missing, each thing once.
pub fn name_missing(draft: &mut Edition, missing: impl IntoIterator<Item = FetchFailure>) {
    for each in missing {
        if !draft.missing.contains(&each) {
            draft.missing.push(each);
        }
    }
}
