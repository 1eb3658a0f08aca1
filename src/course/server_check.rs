//! Drives a student's MCP server. Each step is a message to the agent loop, whose model makes the step's call.

use anyhow::{Result, bail};
use copydesk_context::{Caller, MAIN_AGENT, Message, NodeKind, NodeStatus, Outcome, Role};
use copydesk_mcp::{Host, ProtocolRevision};
use copydesk_platform::text::{first_words, one_line};
use copydesk_session::{SessionConfig, UserCommand};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::attempt::{Attempt, START, STEP};
use super::exercise::Step;
use super::script::scripted;
use crate::runtime::Session;

const SYSTEM: &str = "You help a reader with the news. Use a tool where one fits.";
const QUOTED_WORDS: usize = 40;

pub async fn run(attempt: &mut Attempt<'_>) -> Result<()> {
    let file = attempt.folder.join("session.toml");
    let mut config = SessionConfig::parse(
        &attempt.exercise.name,
        file,
        format!("system = {SYSTEM:?}\nmax_steps = 6\ncommands.yours = {}", toml::Value::from(attempt.command_line()?)),
    )?;
    // In this revision a server may ask the host in the middle of a call, which every SDK can do.
    config.protocol = Some(ProtocolRevision::Handshake);
    let elicitor = std::sync::Arc::new(attempt.script.clone());
    let mut session = Session::new(attempt.runtime.clone(), config.into(), elicitor, attempt.log.clone());
    let checked = check_steps(&mut session, attempt).await;
    session.close().await;
    checked
}

async fn check_steps(session: &mut Session, attempt: &mut Attempt<'_>) -> Result<()> {
    // The host has a limit of its own for starting, whose message is the better one.
    let host = attempt.within_limits(START + STEP, session.servers(&attempt.log.span(MAIN_AGENT))).await??;
    is_running(&host, attempt)?;
    let tools: Value = host.catalogue().await.into_iter().map(|tool| (tool.tool, json!(tool.spec))).collect();
    attempt.script.set("tools", tools);
    for step in &attempt.exercise.steps {
        if attempt.has_real_model && step.ask.is_none() && step.call.is_none() {
            continue;
        }
        attempt.script.begin(step);
        let failure = match attempt.within_limits(STEP, act(step, session, &host, attempt)).await {
            Ok(Ok(None)) => attempt.script.failure(step)?,
            Ok(Ok(failure)) => failure,
            Ok(Err(error)) | Err(error) => return Err(error.context(format!("At \"{}\"", step.check))),
        };
        // Steps that the script drove are repeated only for the results that later ones build on.
        if !attempt.has_real_model || step.ask.is_some() {
            attempt.mark(&step.check, failure);
        }
        is_running(&host, attempt)?;
    }
    Ok(())
}

fn is_running(host: &Host, attempt: &Attempt) -> Result<()> {
    match host.connections[0].state() {
        Ok(_) => Ok(()),
        Err(error) => {
            let (command, error) = (attempt.command_line()?, error.trim_end_matches("; /new starts it again"));
            bail!("The server is not running: {error}. Run `{command}` in its folder to see all that it prints.")
        }
    }
}

/// Makes the step's call or reads its resource. Returns the failure, if there is one before the result is looked at.
async fn act(step: &Step, session: &mut Session, host: &Host, attempt: &Attempt<'_>) -> Result<Option<String>> {
    let script = &attempt.script;
    let outcome = match (&step.call, &step.read) {
        (Some(call), _) => {
            let call = script.render(call)?;
            let tool = call.split([' ', '{']).next().unwrap_or_default();
            if host.catalogue().await.iter().all(|offered| offered.tool != tool) {
                script.record("result", "results", "".into());
                return Ok(Some(format!("The server has no tool `{tool}`.")));
            }
            call_tool(step, &call, session, attempt).await?
        }
        (_, Some(uri)) => {
            let uri = script.render(uri)?;
            if !host.connections[0].serves(&uri) {
                script.record("result", "results", "".into());
                return Ok(Some(format!(
                    "The server has no resource {uri}. Add one (in FastMCP, `@server.resource`)."
                )));
            }
            let read = host.read(&uri, &attempt.log.span(MAIN_AGENT)).await;
            Some(read.map_err(|error| format!("{error:#}")))
        }
        _ => return Ok(None),
    };
    let (Ok(text) | Err(text)) = outcome.clone().unwrap_or(Ok(String::new()));
    script.record("result", "results", text.as_str().into());
    let said = one_line(&first_words(text.trim_start_matches("Error: "), QUOTED_WORDS));
    let asked = script.render(step.call.as_ref().or(step.read.as_ref()).map_or("", |it| it))?;
    let asked = one_line(&first_words(&asked, QUOTED_WORDS));
    Ok(match outcome {
        None => Some(format!("The model should have called {asked}. Say in the tool's description what it is for.")),
        Some(Err(_)) if !step.is_error => Some(format!("{asked} failed: {said}")),
        Some(Ok(_)) if step.is_error => Some(format!(
            "It answered \"{said}\", and should have failed. Set `isError` (in FastMCP, raise ToolError)."
        )),
        _ => None,
    })
}

/// The tool's result or error. `None` if a real model never called it.
async fn call_tool(
    step: &Step,
    call: &str,
    session: &mut Session,
    attempt: &Attempt<'_>,
) -> Result<Option<Result<String, String>>> {
    let reply = Message::typed_reply(call, &[], attempt.log.events_from(0).len())?;
    let Some(tool) = reply.calls.first().map(|call| call.name.clone()) else {
        bail!("the exercise's `call` must be a tool's name and its JSON arguments")
    };
    let models = &session.runtime.models;
    let caller = scripted(models.fallback(), move |request| match request.messages.last()?.role {
        Role::Tool => Some(Message::new(Role::Assistant, "Done.")),
        _ => Some(reply.clone()),
    });
    models.set_own(Caller::Agent, (!attempt.has_real_model || step.ask.is_none()).then_some(caller));
    // Sampling stays scripted, since the checks know what it replied.
    models.set_own(Caller::Sampling, Some(attempt.script.model(models.fallback())));

    let nodes_before = session.trace().nodes.len();
    let ask = attempt.script.render(step.ask.as_deref().unwrap_or("Go on."))?;
    if let Outcome::Failed(error) = session.run(&step.check, UserCommand::Say(ask), &CancellationToken::new()).await {
        bail!("{error}");
    }
    attempt.script.set("fetched", json!(*attempt.runtime.fetched.lock()));
    let trace = session.trace();
    Ok(trace.nodes[nodes_before..].iter().rev().find_map(|node| match &node.kind {
        NodeKind::Tool(used) if used.tool == tool => {
            let text = used.result.as_ref()?.text().to_owned();
            Some(if node.status == NodeStatus::Failed { Err(text) } else { Ok(text) })
        }
        _ => None,
    }))
}
