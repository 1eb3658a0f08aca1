//! Makes the blocks of a request: counts each one's tokens, and names it by a hash of its content.

use std::sync::Arc;

use copydesk_platform::sha256;
use serde::Serialize;

use crate::event::{Block, BlockContent, BlockId};
use crate::message::{Message, ToolSpec};
use crate::tokens::{count_message, count_tool};

/// The ID of the block that holds this message or tool list. It is much quicker to find than the block's tokens.
pub fn block_id(content: &(impl Serialize + ?Sized)) -> BlockId {
    sha256::of(serde_json::to_vec(content).unwrap_or_default())[..16].into()
}

impl Block {
    pub fn of_message(message: Message) -> Arc<Self> {
        let (id, tokens) = (block_id(&message), count_message(&message));
        Arc::new(Self { id, tokens, content: BlockContent::Message(message) })
    }

    pub fn of_tools(tools: &[ToolSpec]) -> Arc<Self> {
        let counted: Vec<_> = tools.iter().map(|tool| (tool.clone(), count_tool(tool))).collect();
        let tokens = counted.iter().map(|(_, tokens)| tokens).sum();
        Arc::new(Self { id: block_id(tools), tokens, content: BlockContent::Tools(counted) })
    }

    /// Stands for the definitions, and any system prompt, that another agent's file does not hold. `tokens` is what the
    /// provider counted beyond the file's messages, or 0 if it did not say.
    pub(crate) fn of_unknown_tools(tokens: u32) -> Arc<Self> {
        Arc::new(Self {
            id: format!("unknown-tools-{tokens}").into(),
            tokens,
            content: BlockContent::Tools(Vec::new()),
        })
    }

    /// A request that offers no tools has no tool list, so an empty one means that they are unknown.
    pub fn is_unknown_tools(&self) -> bool {
        matches!(&self.content, BlockContent::Tools(tools) if tools.is_empty())
    }
}
