//! Drives a student's agent loop. It is run once for each step, with the question as its last argument, against the
//! same API as `serve model`'s. What it prints is its answer.

use std::sync::Arc;

use anyhow::{Context, Result};
use copydesk_context::import::RequestLogger;
use copydesk_context::{Caller, Imported, Run};
use copydesk_mcp::{ChildCommand, Process};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use super::attempt::{Attempt, START};
use crate::proxy::ModelApi;
use crate::runtime::{MAX_OUTPUT, WireServer, last_lines, read_limited};

pub async fn run(attempt: &mut Attempt<'_>) -> Result<()> {
    let (runtime, script) = (attempt.runtime.clone(), attempt.script.clone());
    if !attempt.has_real_model {
        runtime.models.set(Caller::Agent, script.model(runtime.models.fallback()));
    }
    let imported = Imported { has_system: true, has_tools: true, has_times: true };
    let run = Run::imported(&attempt.exercise.name, "proxy", imported);
    let logger = RequestLogger::new(attempt.log.clone(), run, Arc::new(|_| None));
    let key = uuid::Uuid::new_v4().to_string();
    let api = ModelApi::new(runtime.metered_model(Caller::Agent), logger, Some(key.clone()), drop);
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    let _serving = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, api.router()).into_future()));

    let wire = WireServer::start(runtime.backend.wire.clone(), runtime.fetched.clone()).await?;
    let mut command = runtime.own_command(attempt.command_line()?, attempt.folder, &wire)?;
    command.variables.extend([("OPENAI_BASE_URL".into(), url), ("OPENAI_API_KEY".into(), key)]);
    for step in &attempt.exercise.steps {
        // Only a script can be made to misbehave.
        if attempt.has_real_model && step.is_error {
            continue;
        }
        script.begin(step);
        let mut command = command.clone();
        command.args.push(script.render(step.ask.as_deref().context("an agent's step needs an `ask`")?)?);
        let ended = attempt.within_limits(START, output(&command)).await;
        api.finish();
        let (has_succeeded, printed, errors) = ended.flatten().with_context(|| format!("At \"{}\"", step.check))?;
        script.record("result", "results", printed.into());
        let failure = match (has_succeeded, step.is_error) {
            (false, false) => Some(format!("It exited with an error:\n{}", last_lines(&errors))),
            (true, true) => {
                script.failure(step)?.or(Some("It has no answer here, so it must exit with an error.".into()))
            }
            _ => script.failure(step)?,
        };
        attempt.mark(&step.check, failure);
    }
    Ok(())
}

/// Whether it succeeded, its stdout and its stderr.
async fn output(command: &ChildCommand) -> Result<(bool, String, String)> {
    let Process { stdin, stdout, stderr, group } = command.start()?;
    drop(stdin);
    let within_limit = |text: String| match text.len() as u64 >= MAX_OUTPUT {
        true => {
            Err(anyhow::anyhow!("It printed over {} MB, and was stopped. Print only the answer.", MAX_OUTPUT >> 20))
        }
        false => Ok(text),
    };
    tokio::try_join!(async { Ok(group.succeeded().await) }, async { within_limit(read_limited(stdout).await) }, async {
        within_limit(read_limited(stderr).await)
    },)
}
