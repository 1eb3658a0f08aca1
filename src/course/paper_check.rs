//! Runs a student's whole session as `compare` would, and gives its paper to the exercise's steps.

use std::sync::Arc;

use anyhow::{Result, bail};
use copydesk_context::{Log, NodeStatus, Speaker, TraceState};
use copydesk_paper::{Quality, Race, published};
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
    let config = Arc::new(config);
    let trace = brief(&config, attempt.draw.numbers[0], attempt.log.clone(), attempt).await?;
    // A paper of a fixed size would be right for one draw in five.
    brief(&config, attempt.draw.numbers[1], Log::default(), attempt).await?;

    let tools = trace.model_calls().next().map(|call| call.tools()).unwrap_or_default();
    attempt.script.set("tools", tools.into_iter().map(|tool| (tool.name.clone(), json!(tool))).collect());
    attempt.script.set("paper", json!(published(&trace)?.edition.articles().collect::<Vec<_>>()));
    attempt.script.set("quality", json!(Quality::of(&trace)));
    for step in &attempt.exercise.steps {
        attempt.mark(&step.check, attempt.script.failure(step)?);
    }
    Ok(())
}

/// A run that has published a paper of this many stories.
async fn brief(config: &Arc<SessionConfig>, stories: usize, log: Log, attempt: &Attempt<'_>) -> Result<TraceState> {
    let mut runtime = attempt.runtime.clone();
    Arc::make_mut(&mut runtime.backend.config).settings.stories = Some(stories);
    let never = CancellationToken::new();
    let trace = attempt.within_limits(START + STEP, runtime.unattended_run(config.clone(), None, log, &never)).await?;
    let Some(failure) = Race::of([(String::new(), &trace)]).runs.remove(0).failure else { return Ok(trace) };
    let told = trace.chat.iter().filter(|line| line.speaker == Speaker::App).map(|line| line.text.as_str());
    let refused = trace.nodes.iter().rfind(|node| node.status == NodeStatus::Failed);
    let causes: Vec<_> = told.chain(refused.and_then(|node| Some(node.tool_use()?.result.as_ref()?.text()))).collect();
    bail!("The brief failed: {}", format!("{failure}\n{}", causes.join("\n")).trim())
}
