//! The tools that an agent is offered, and the running of one turn's calls.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use futures::StreamExt;
use futures::stream::FuturesOrdered;
use parking_lot::Mutex;

use super::{Conversation, Profile};
use crate::mcp::{Host, Offer, ToolResult, parse_arguments};
use crate::model::log_message;
use crate::trace::{Span, What};
use crate::types::{Message, ToolCall};

#[derive(Clone)]
pub struct Toolbox {
    pub host: Host,
    pub switches: Switches,
}

/// The tools that the user has switched off, by the name that the model sees.
#[derive(Clone, Default)]
pub struct Switches(Arc<Mutex<HashSet<String>>>);

impl Switches {
    pub fn is_on(&self, tool: &str) -> bool {
        !self.0.lock().contains(tool)
    }

    pub fn toggle(&self, tool: &str) {
        let mut off = self.0.lock();
        if !off.remove(tool) {
            off.insert(tool.into());
        }
    }
}

impl Toolbox {
    pub fn new(host: Host) -> Self {
        Self { host, switches: Switches::default() }
    }

    /// The tools of the profile's servers that the profile offers and the user has left on.
    pub async fn offers(&self, profile: &Profile) -> Vec<Offer> {
        let mut offers = self.all(profile).await;
        offers.retain(|offer| self.switches.is_on(&offer.spec.name));
        offers
    }

    pub async fn all(&self, profile: &Profile) -> Vec<Offer> {
        let mut offers = self.host.catalogue().await;
        offers.retain(|offer| profile.offers(&offer.tool) || profile.offers(&offer.spec.name));
        for offer in &mut offers {
            if let Some(name) = profile.names.get(&offer.tool.to_lowercase()) {
                offer.spec.name.clone_from(name);
            }
            if let Some(description) = profile.descriptions.get(&offer.tool.to_lowercase()) {
                offer.spec.description.clone_from(description);
            }
        }
        offers
    }

    /// Fails on a tool that the profile lists and no server has, unless a server that might have it is down.
    pub async fn check(&self, profile: &Profile) -> Result<()> {
        let catalogue = self.host.catalogue().await;
        let known = |name: &str| catalogue.iter().any(|offer| offer.tool == name || offer.spec.name == name);
        let unknown = profile.tools.iter().flatten().find(|name| !known(name.get_ref()));
        match unknown.filter(|_| self.host.connections.iter().all(|each| each.state().is_ok())) {
            Some(name) => Err(profile.fault(name, format!("none of this session's servers has a tool `{name}`"))),
            None => Ok(()),
        }
    }

    /// Runs one turn. Neighbouring read-only calls run at once; any other call runs alone, in its place.
    pub async fn run(&self, calls: &[ToolCall], offers: &[Offer], span: &Span, conversation: &mut Conversation) {
        let offer = |call: &ToolCall| offers.iter().find(|offer| offer.spec.name == call.name);
        let read_only = |call: &ToolCall| offer(call).is_some_and(|offer| offer.read_only);
        for group in calls.chunk_by(|a, b| read_only(a) && read_only(b)) {
            let mut running: FuturesOrdered<_> =
                group.iter().map(|call| call_tool(call, offer(call), span.child())).collect();
            while let Some((message, _)) = running.next().await {
                conversation.push(message);
            }
        }
    }
}

/// Makes one call under `span`, and logs it from start to result.
pub async fn call_tool(call: &ToolCall, offer: Option<&Offer>, span: Span) -> (Message, ToolResult) {
    let guest = offer.map(|offer| &offer.connection.guest);
    span.emit(What::Call {
        server: guest.map(|guest| guest.name.clone()).unwrap_or_default(),
        tool: call.name.clone(),
        arguments: call.arguments.clone(),
        metered: guest.is_none_or(|guest| guest.ours),
    });
    let result = match (offer, parse_arguments(&call.arguments)) {
        (None, _) => ToolResult::failure(format!("there is no tool `{}`; use one that is offered", call.name)),
        (_, Err(error)) => ToolResult::failure(error),
        (Some(offer), Ok(arguments)) => offer.connection.call(&offer.tool, arguments, &span).await,
    };
    let message = Message::result(call, result.for_model());
    let block = log_message(&message, &span).id.clone();
    span.emit(What::Result { block, failed: result.failed, galley: result.galley.clone().map(Arc::new) });
    (message, result)
}
