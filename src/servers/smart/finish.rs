//! Previewing, validating and publishing. The gates are code: no wording gets a draft past them.

use anyhow::{Result, bail};
use schemars::JsonSchema;
use serde::Deserialize;

use super::find::LAST_FOUND;
use crate::editor::habits::{self, Fix};
use crate::mcp::{Call, Output};
use crate::memory::draft_hash;
use crate::paper::plain;
use crate::paper::validate::Standard;
use crate::servers::press::{Delivery, outline, size};
use crate::servers::{Bureau, Gate};
use crate::trace::Galley;
use crate::types::{Answer, Edition, Form, TimeOfDay};

/// After this many denials the person decides.
const MAX_DENIALS: usize = 3;

#[derive(Deserialize, JsonSchema)]
pub struct Preview {
    newspaper_id: String,
    preview_type: Option<Detail>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Detail {
    Summary,
    Structure,
    Full,
}

pub async fn preview(bureau: Bureau, _: Call, Preview { newspaper_id, preview_type }: Preview) -> Result<String> {
    let draft = bureau.draft(&newspaper_id)?;
    let summary = format!("\"{}\": {} ({} min in full).", draft.title, size(&draft), draft.full_minutes());
    Ok(match preview_type.unwrap_or(Detail::Summary) {
        Detail::Summary => summary,
        Detail::Structure => format!("{summary}\n{}", outline(&draft)),
        Detail::Full => plain::render(&draft),
    })
}

#[derive(Deserialize, JsonSchema)]
pub struct Validate {
    newspaper_id: String,
    min_reading_time: Option<usize>,
    min_articles: Option<usize>,
}

pub async fn validate(bureau: Bureau, _: Call, validate: Validate) -> Result<String> {
    let draft = bureau.draft(&validate.newspaper_id)?;
    hold_to(standard(&bureau, &draft)?.raised(validate.min_articles, validate.min_reading_time), &draft)?;
    Ok(format!("Valid: {}.", size(&draft)))
}

#[derive(Deserialize, JsonSchema)]
pub struct Publish {
    newspaper_id: String,
    delivery_method: Option<Delivery>,
}

pub async fn publish(bureau: Bureau, call: Call, Publish { newspaper_id, delivery_method }: Publish) -> Result<Output> {
    let draft = bureau.draft(&newspaper_id)?;
    // One that is already out has passed; publishing it again is how it is mailed later.
    if bureau.room.archive.edition(&newspaper_id)?.is_none() {
        hold_to(standard(&bureau, &draft)?, &draft)?;
        if bureau.gate == Gate::Review
            && let Some(refusal) = refusal(&bureau, &call, &draft).await?
        {
            return Ok(refusal);
        }
    }
    bureau.publish(&call, draft, delivery_method.unwrap_or_default()).await
}

fn hold_to(standard: Standard, draft: &Edition) -> Result<()> {
    match standard.problems(draft) {
        problems if problems.is_empty() => Ok(()),
        problems => bail!("not valid. {}", problems.join(" ")),
    }
}

/// The house standard, but never more stories than were sound, or than the reader wants.
fn standard(bureau: &Bureau, draft: &Edition) -> Result<Standard> {
    let room = &bureau.room;
    let fixes = bureau.fixes(&draft.id)?;
    let sound = room
        .archive
        .note(LAST_FOUND)?
        .map(|ids| ids.split_whitespace().filter(|id| !fixes.contains(&Fix::Remove((*id).into()))).count());
    let cut = fixes.iter().filter_map(|fix| if let Fix::CutTo(stories) = fix { Some(*stories) } else { None }).min();
    let habit = habits::plan(&room.reader.preferences()?, &TimeOfDay::of(&room.clock.now())).stories;
    let limits = [sound, cut, habit, room.config.settings.stories, *bureau.asked_for.lock()];
    Ok(Standard::of(draft.kind, limits.into_iter().flatten().min().unwrap_or(usize::MAX)))
}

/// `None` if the reviewer approved the draft as it now stands, or the reader overrules its denials.
async fn refusal(bureau: &Bureau, call: &Call, draft: &Edition) -> Result<Option<Output>> {
    let (verdicts, hash) = (bureau.room.archive.verdicts(&draft.id)?, draft_hash(draft));
    let denials = verdicts.iter().filter(|verdict| !verdict.approved).count();
    let last = match verdicts.last() {
        Some(last) if last.approved && last.hash == hash => return Ok(None),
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
    if matches!(call.elicit(&Form::confirm(question)).await, Ok(Answer::Accept { .. })) {
        return Ok(None);
    }
    let page = bureau.save_page(draft)?;
    let text =
        format!("not published or mailed: it was denied {denials} times. The draft is saved as {}", page.display());
    Ok(Some(Output::failure(text).with_galley(Galley { edition: draft.clone(), published: false, page: Some(page) })))
}
