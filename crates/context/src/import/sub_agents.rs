//! Checks, with hindsight, which conversations were really sub-agents'.
//!
//! While requests are recorded, one that starts during a tool call is only guessed to be. The guess stands if all its
//! requests came between the request that made a call and that call's result. Any other is the main agent's, whose peak
//! must not be hidden: a call that gives structured output, for one, never gets a result.

use std::collections::HashMap;
use std::sync::Arc;

use super::writer::{guessed_sub_agent, main_actor};
use crate::event::{Caller, Event, EventKind};

pub fn confirm(events: &mut [Event]) {
    // Positions in `events`: each guess's first and last request, and each call from its request to its result.
    let mut guesses: HashMap<Arc<str>, (usize, usize)> = HashMap::new();
    let (mut last_requests, mut asked_at, mut calls) = (HashMap::new(), HashMap::new(), Vec::new());
    for (at, event) in events.iter().enumerate() {
        match event.kind {
            EventKind::ModelRequest { caller, .. } => {
                last_requests.insert(&event.actor, at);
                if caller == Caller::SubAgent && guessed_sub_agent(&event.actor).is_some() {
                    guesses.entry(event.actor.clone()).or_insert((at, at)).1 = at;
                }
            }
            EventKind::ToolCall { .. } => asked_at.extend(last_requests.get(&event.actor).map(|at| (event.span, *at))),
            EventKind::ToolResult { .. } => calls.extend(asked_at.remove(&event.span).map(|asked| (asked, at))),
            _ => {}
        }
    }
    calls.sort_unstable();
    let mut latest_result = 0;
    for (_, result) in &mut calls {
        latest_result = latest_result.max(*result);
        *result = latest_result;
    }
    guesses.retain(|_, (first, last)| {
        let made_before = &calls[..calls.partition_point(|(asked, _)| asked < first)];
        made_before.last().is_none_or(|(_, latest_result)| latest_result < last)
    });

    let mut run = None;
    for event in events {
        if let EventKind::RunStarted(_) = event.kind {
            run = Some(event.span);
        }
        let Some(id) = guessed_sub_agent(&event.actor).filter(|_| guesses.contains_key(&event.actor)) else { continue };
        (event.actor, event.parent) = (main_actor(id).into(), run);
        if let EventKind::ModelRequest { caller, .. } = &mut event.kind {
            *caller = Caller::Agent;
        }
    }
}
