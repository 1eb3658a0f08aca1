//! Runs a student's whole session as `compare` would, and gives its paper to the exercise's steps.

use std::sync::Arc;

use anyhow::{Result, bail};
use copydesk_paper::Race;
use copydesk_session::SessionConfig;
use serde_json::json;
use tokio_util::sync::CancellationToken;

use super::attempt::{Attempt, START, STEP};
use crate::shipped::SHIPPED;

pub async fn run(attempt: &mut Attempt<'_>) -> Result<()> {
    let mut config = SessionConfig::load(&attempt.folder.to_string_lossy(), SHIPPED)?;
    // Ours would do the student's work, and some would use the keys of whoever is checking.
    if let Some(other) = config.servers.iter().find(|name| !config.commands.contains_key(name.get_ref())) {
        return Err(config.error_at(other, "this exercise takes only your own servers, which are under [commands]"));
    }
    config.model.take_if(|_| attempt.has_real_model);
    let mut runtime = attempt.runtime.clone();
    Arc::make_mut(&mut runtime.backend.config).settings.stories = Some(attempt.draw.numbers[0]);
    let never = CancellationToken::new();
    let brief = runtime.unattended_run(config.into(), None, attempt.log.clone(), &never);
    let trace = attempt.within_limits(START + STEP, brief).await?;

    let race = Race::of([(String::new(), &trace)]);
    let run = &race.runs[0];
    if let Some(failure) = &run.failure {
        let told = trace.chat.iter().filter(|line| line.speaker == copydesk_context::Speaker::App);
        let refused = trace.nodes.iter().rfind(|node| node.status == copydesk_context::NodeStatus::Failed);
        let refused = refused.and_then(|node| Some(node.tool_use()?.result.as_ref()?.text()));
        let causes: Vec<_> = told.map(|line| line.text.as_str()).chain(refused).collect();
        bail!("The brief failed: {}", format!("{failure}\n{}", causes.join("\n")).trim());
    }
    attempt.script.set("paper", json!(run.articles().collect::<Vec<_>>()));
    attempt.script.set("quality", json!(run.quality));
    for step in &attempt.exercise.steps {
        attempt.mark(&step.check, attempt.script.failure(step)?);
    }
    Ok(())
}
