//! What the user changes in a fork, and the session and the log that the fork then begins with.

use std::sync::Arc;

use anyhow::{Result, ensure};
use copydesk_context::{Event, ForkPoint, HistoryEdits, Message, Run, ToolSpec, TraceState, techniques};
use serde_json::json;

use crate::config::SessionConfig;
use crate::disabled_tools::DisabledTools;
use crate::fault::Fault;
use crate::setup::RunSetup;

/// Each is optional. With none, the run is made again from that point.
#[derive(Clone, Default)]
pub struct ForkChanges {
    pub edits: HistoryEdits,
    /// The next reply, as JSON or as typed lines.
    pub reply: Option<String>,
    /// Each is switched: on if it was off, and off if it was on.
    pub techniques: Vec<String>,
    pub tools: Vec<String>,
    pub faults: Vec<(String, Fault)>,
    pub model: Option<String>,
}

/// A fork that is ready to go on.
pub struct Fork {
    pub point: ForkPoint,
    pub events: Vec<Event>,
    pub session_config: Arc<SessionConfig>,
    pub disabled_tools: DisabledTools,
    pub reply: Option<Message>,
    pub model: Option<String>,
}

impl Fork {
    /// `session_config` is the original's, and `name` is what the fork is called.
    pub fn new(point: ForkPoint, changes: ForkChanges, session_config: &SessionConfig, name: &str) -> Result<Self> {
        let ForkChanges { edits, reply, techniques, tools, faults, model } = changes;
        let setup = RunSetup::of(&point.run);
        let edited = [("the tool's result", &edits.result), ("the user's message", &edits.message)];
        let edited = edited.into_iter().chain([("the system prompt", &edits.system), ("the next reply", &reply)]);
        let mut told: Vec<_> =
            edited.filter(|(_, text)| text.is_some()).map(|(what, _)| format!("{what} is edited")).collect();

        let mut session_config = session_config.renamed(name);
        for technique in &techniques {
            let technique = techniques::named(technique.trim_start_matches('+'))?;
            let on = !session_config.context.is_on(technique);
            session_config = session_config.switched(technique, on);
            told.push(format!("+{technique} is {}", if on { "on" } else { "off" }));
        }
        let (disabled_tools, offered) = (DisabledTools::from_iter(setup.off.clone()), offered_tools(&point));
        for tool in &tools {
            let is_known = !disabled_tools.is_on(tool) || offered.iter().any(|spec| spec.name == *tool);
            ensure!(is_known, "this run was never offered a tool `{tool}`");
            disabled_tools.toggle(tool);
            told.push(format!("{tool} is {}", if disabled_tools.is_on(tool) { "on" } else { "off" }));
        }
        for (tool, fault) in faults {
            told.push(format!("{tool} has the fault `{fault}`"));
            session_config.faults.insert(tool.to_lowercase(), fault);
        }
        told.extend(model.iter().map(|model| format!("the model is {model}")));

        let turn = point.history.originals().len();
        let read = |text: &String| match serde_json::from_str(text) {
            Ok(json) => Message::json_reply(&json, turn),
            Err(error) if text.trim_start().starts_with(['{', '[']) => {
                Err(anyhow::anyhow!("the reply is not JSON: {error}"))
            }
            Err(_) => Message::typed_reply(text, &offered, turn),
        };
        let reply = reply.as_ref().map(read).transpose()?;
        let run = Run {
            session: session_config.id.clone(),
            title: session_config.label(),
            model: model.clone().unwrap_or(point.run.model.clone()),
            setup: json!(setup.with_session(&session_config, &disabled_tools)),
            ..point.run.clone()
        };
        let events = point.events(&edits, run, told)?;
        Ok(Self { point, events, session_config: session_config.into(), disabled_tools, reply, model })
    }
}

/// The tools of the original's last request.
pub fn offered_tools(point: &ForkPoint) -> Vec<ToolSpec> {
    let trace = TraceState::of(&point.original);
    let last = trace.model_calls().rfind(|call| call.caller == copydesk_context::Caller::Agent);
    last.map(|call| call.tools()).unwrap_or_default()
}
