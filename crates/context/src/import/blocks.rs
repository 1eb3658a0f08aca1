//! Counts each message and tool list of a file once. A log of requests repeats its whole conversation in every line, so
//! memory holds one block for each text, however often it was sent.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;

use super::body::Body;
use crate::counted::block_id;
use crate::event::{Block, BlockId};
use crate::message::{Message, Role, ToolSpec};

/// A body whose `tools` are `Some(None)` offers none.
pub type CountedBody = Body<Option<Arc<Block>>, Arc<Block>>;

/// The blocks that have been counted so far.
#[derive(Default)]
pub struct Blocks(Mutex<HashMap<BlockId, Arc<Block>>>);

impl Blocks {
    pub fn message(&self, message: Message) -> Arc<Block> {
        self.once(block_id(&message), || Block::of_message(message))
    }

    pub fn tools(&self, tools: &[ToolSpec]) -> Option<Arc<Block>> {
        (!tools.is_empty()).then(|| self.once(block_id(tools), || Block::of_tools(tools)))
    }

    pub fn body(&self, body: Body) -> CountedBody {
        let Body { model, tools, messages, stored, breakpoints, caller, unknown_shape } = body;
        let tools = tools.map(|tools| self.tools(&tools));
        let messages = messages.into_iter().map(|message| self.message(message)).collect();
        Body { model, tools, messages, stored, breakpoints, caller, unknown_shape }
    }

    fn once(&self, id: BlockId, count: impl FnOnce() -> Arc<Block>) -> Arc<Block> {
        let known = self.0.lock().get(&id).cloned();
        // The lock is not held while counting, which is the slow part.
        known.unwrap_or_else(|| {
            let block = count();
            self.0.lock().entry(id).or_insert(block).clone()
        })
    }
}

impl CountedBody {
    pub fn ends_with_reply(&self) -> bool {
        self.messages.last().is_some_and(|block| block.has_role(Role::Assistant))
    }
}
