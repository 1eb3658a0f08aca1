//! Previewing, validating and publishing. The checks are code, so no prompt gets a draft past them.

use anyhow::{Result, bail};
use copydesk_context::{Elicitation, ElicitationResult};
use copydesk_mcp::{CallContext, ToolOutput};
use copydesk_memory::draft_hash;
use copydesk_news::preference_rules;
use copydesk_news::render::plain_text;
use copydesk_paper::{DraftSnapshot, Edition, TimeOfDay};
use copydesk_paper::{Fix, validate::Requirements};
use schemars::JsonSchema;
use serde::Deserialize;

use super::search::LAST_FOUND;
use crate::servers::publish::{Delivery, outline, size};
use crate::servers::state::{PublishPolicy, ServerState};
use crate::servers::wishes::add_notes;

/// After this many denials the user decides.
const MAX_DENIALS: usize = 3;

#[derive(Deserialize, JsonSchema)]
pub struct PreviewArgs {
    newspaper_id: String,
    preview_type: Option<Detail>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Detail {
    Summary,
    Structure,
    Full,
    Reasons,
}

pub async fn preview(
    state: ServerState,
    _: CallContext,
    PreviewArgs { newspaper_id, preview_type }: PreviewArgs,
) -> Result<String> {
    let draft = state.draft(&newspaper_id)?;
    let summary = format!("\"{}\": {} ({} min in full).", draft.title, size(&draft), draft.full_minutes());
    Ok(match preview_type.unwrap_or(Detail::Summary) {
        Detail::Summary => summary,
        Detail::Structure => format!("{summary}\n{}", outline(&draft)),
        Detail::Full => plain_text::render(&draft),
        Detail::Reasons if state.publish_policy == PublishPolicy::Review => {
            "They were ranked by the reader's interests, which this server doesn't show.".into()
        }
        Detail::Reasons => draft
            .articles()
            .fold("Why each was chosen:".into(), |all, it| format!("{all}\n- {}: {}", it.title, it.reason)),
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct ValidateArgs {
    newspaper_id: String,
    min_reading_time: Option<usize>,
    min_articles: Option<usize>,
}

pub async fn validate(state: ServerState, _: CallContext, validate: ValidateArgs) -> Result<ToolOutput> {
    let draft = state.draft(&validate.newspaper_id)?;
    let requirements = requirements(&state, &draft)?.raised(validate.min_articles, validate.min_reading_time);
    Ok(refusal(requirements, &draft).unwrap_or_else(|| format!("Valid: {}.", size(&draft)).into()))
}

#[derive(Deserialize, JsonSchema)]
pub struct PublishArgs {
    newspaper_id: String,
    delivery_method: Option<Delivery>,
}

pub async fn publish(
    state: ServerState,
    call: CallContext,
    PublishArgs { newspaper_id, delivery_method }: PublishArgs,
) -> Result<ToolOutput> {
    let mut draft = state.draft(&newspaper_id)?;
    // One that is already out has passed; publishing it again is how it is mailed later.
    if state.backend.archive.edition(&newspaper_id)?.is_none() {
        if let Some(refusal) = refusal(requirements(&state, &draft)?, &draft) {
            return Ok(refusal);
        }
        if state.publish_policy == PublishPolicy::Review
            && let Some(denial) = denial(&state, &call, &mut draft).await?
        {
            return Ok(denial);
        }
    }
    state.publish(&call, draft, delivery_method.unwrap_or_default()).await
}

/// The result for a draft that falls short of the requirements.
fn refusal(requirements: Requirements, draft: &Edition) -> Option<ToolOutput> {
    let verdict = Some(requirements.check(draft)).filter(|verdict| !verdict.approved)?;
    Some(ToolOutput::failure(format!("not valid. {}", verdict.reasons)).with_structured(&verdict))
}

/// The usual requirements, but never more stories than could be read, or than the reader wants.
fn requirements(state: &ServerState, draft: &Edition) -> Result<Requirements> {
    let backend = &state.backend;
    let fixes = state.fixes(&draft.id)?;
    let readable = backend
        .archive
        .note(LAST_FOUND)?
        .map(|ids| ids.split_whitespace().filter(|id| !fixes.contains(&Fix::Remove((*id).into()))).count());
    let cut = fixes.iter().filter_map(|fix| if let Fix::CutTo(stories) = fix { Some(*stories) } else { None }).min();
    let habit = preference_rules::plan(&backend.reader.preferences()?, &TimeOfDay::of(&backend.clock.now())).stories;
    // A revision has passed once, and the reader may cut it as short as they like.
    let revised = state.is_revision(&draft.id)?.then_some(1);
    let asked = state.asked_for.lock().or(*state.least_typed.lock());
    let limits = [revised, readable, cut, habit, backend.config.settings.stories, asked];
    Ok(Requirements::of(draft.kind, limits.into_iter().flatten().min().unwrap_or(usize::MAX)))
}

/// `None` if the reviewer approved the draft as it now stands, or the reader overrules its denials. Also if the agent
/// has tried, and all that the reviewer still wants is stories that are not to be had: the paper then says so.
async fn denial(state: &ServerState, call: &CallContext, draft: &mut Edition) -> Result<Option<ToolOutput>> {
    let verdicts = state.backend.archive.verdicts(&draft.id)?;
    let hash = draft_hash(draft);
    let denials = verdicts.iter().filter(|verdict| !verdict.approved).count();
    let last = match verdicts.last() {
        Some(last) if last.approved && last.hash == hash => return Ok(None),
        Some(last) if denials >= 2 && last.hash == hash && asks_only_for_more(&last.fixes) => {
            // The daily paper notes its unmet wishes whatever the session.
            let fixes =
                last.fixes.iter().filter(|fix| !(state.backend.policy.applies_habits && matches!(fix, Fix::Add(_))));
            add_notes(draft, &fixes.map(|fix| format!("Today's stories gave no way to {fix}.")).collect::<Vec<_>>());
            return Ok(None);
        }
        Some(last) if denials >= MAX_DENIALS => last,
        Some(last) if last.hash == hash => {
            bail!("the reviewer denied this draft; make its fixes, then ask `chat` again")
        }
        _ => bail!("this draft has no approval as it now stands; ask `chat` to review {}", draft.id),
    };
    let question = format!(
        "The reviewer denied this paper {denials} times. Its last word:\n\n{}\n\nPublish it anyway?",
        last.text
    );
    if matches!(call.elicit(&Elicitation::confirm(question)).await, Ok(ElicitationResult::Accept { .. })) {
        return Ok(None);
    }
    let page = state.save_page(draft)?;
    let text =
        format!("not published or mailed: it was denied {denials} times. The draft is saved as {}", page.display());
    Ok(Some(ToolOutput::failure(text).with_artifact(DraftSnapshot {
        edition: draft.clone(),
        published: false,
        page: Some(page),
    })))
}

fn asks_only_for_more(fixes: &[Fix]) -> bool {
    !fixes.is_empty() && fixes.iter().all(|fix| matches!(fix, Fix::Add(_) | Fix::GrowTo(_)))
}
