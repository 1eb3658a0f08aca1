//! How a desk's servers stand, as plain data for the servers screen and `mcp list`.

use serde::Serialize;

use super::Desk;
use crate::mcp::{Host, Offer, PromptOffer};
use crate::model::count_tool;
use crate::types::ToolSpec;

#[derive(Clone, Debug)]
pub struct ServerCard {
    pub name: String,
    pub ours: bool,
    pub transport: &'static str,
    /// The protocol version, or why there is no connection.
    pub state: Result<String, String>,
    pub stderr: Vec<String>,
    pub tools: Vec<ToolCard>,
    pub prompts: Vec<PromptOffer>,
    pub resources: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct ToolCard {
    #[serde(flatten)]
    pub spec: ToolSpec,
    /// The name that its server knows it by.
    pub tool: String,
    pub read_only: bool,
    /// What its definition costs on every request.
    pub tokens: u32,
}

impl Desk {
    /// The session's servers, once a job has connected them.
    pub async fn server_cards(&self) -> Vec<ServerCard> {
        let Some(toolbox) = self.staff.as_ref().map(|staff| &staff.agent.toolbox) else { return Vec::new() };
        self.cards(&toolbox.host, &toolbox.all(&self.profile).await)
    }

    pub fn cards(&self, host: &Host, offers: &[Offer]) -> Vec<ServerCard> {
        let redact = |text: String| self.sitting.room.config.env.redact(&text);
        let tool = |offer: &Offer| ToolCard {
            spec: offer.spec.clone(),
            tool: offer.tool.clone(),
            read_only: offer.read_only,
            tokens: count_tool(&offer.spec),
        };
        let cards = host.connections.iter().map(|connection| ServerCard {
            name: connection.guest.name.clone(),
            ours: connection.guest.ours,
            transport: connection.transport,
            state: connection.state().map_err(redact),
            stderr: connection.stderr().into_iter().map(redact).collect(),
            tools: offers
                .iter()
                .filter(|offer| offer.connection.guest.name == connection.guest.name)
                .map(tool)
                .collect(),
            prompts: connection.lists().prompts,
            resources: connection.lists().resources,
        });
        cards.collect()
    }
}
