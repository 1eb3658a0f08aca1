//! What-if: counts a recorded run again under the techniques that need no model, with the functions that a live run
//! uses. It assumes that the model would have acted the same: it reads nothing back, misses nothing that was cleared,
//! and finds the tools that it is about to call with one more request.

use std::collections::HashMap;

use futures::FutureExt;

use crate::block_list::BlockList;
use crate::event::{BlockContent, Caller};
use crate::history::History;
use crate::message::Message;
use crate::state::TraceState;
use crate::techniques::{Situation, Techniques};
use crate::tokens::count_tool;

/// A run's input tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Recount {
    /// The main agent's largest request.
    pub peak_context: u32,
    /// Every request, those of sub-agents and sampling included.
    pub total_input: u64,
}

impl Recount {
    /// The answered requests of `trace` under `techniques`. With none on, these are the trace's own figures.
    pub fn of(trace: &TraceState, techniques: &Techniques) -> Self {
        let mut recount = Self::default();
        let mut conversations = HashMap::new();
        for (node, call) in trace.nodes.iter().filter_map(|node| Some((node, node.model_call()?))) {
            let Some((reply, _)) = &call.reply else { continue };
            // Sub-agents of one name may run at the same time, each under a tool call of its own.
            let key = (&node.actor, call.caller, node.parent.filter(|_| call.caller == Caller::SubAgent));
            let requests = match call.caller {
                Caller::Sampling => vec![call.input()],
                _ => conversations.entry(key).or_insert_with(|| Recounter::new(techniques)).next(
                    &call.blocks,
                    call.input(),
                    reply.message(),
                ),
            };
            for input in requests {
                recount.total_input += u64::from(input);
                if call.caller == Caller::Agent {
                    recount.peak_context = recount.peak_context.max(input);
                }
            }
        }
        recount
    }
}

/// Recounts the requests of one conversation, in order.
struct Recounter<'a> {
    techniques: &'a Techniques,
    history: History,
    last: BlockList,
    /// What the definitions of the techniques' own tools cost.
    own_tools: u32,
}

impl<'a> Recounter<'a> {
    fn new(techniques: &'a Techniques) -> Self {
        let own_tools = techniques.on().filter_map(|(_, it)| it.tool(&[])).map(|tool| count_tool(&tool)).sum();
        Self { techniques, history: History::default(), last: BlockList::default(), own_tools }
    }

    /// The size of each request that would stand for this one, whose recorded size is `input`: two if the model must
    /// first search for a tool that `reply` calls, and otherwise one.
    fn next(&mut self, request: &BlockList, input: u32, reply: Option<&Message>) -> Vec<u32> {
        self.append(request);
        // With no model to wait for, every edit is ready at once.
        self.techniques.edit(&mut self.history, Situation::RECORDED, &[]).now_or_never();
        let before_search = self.size(request, input);
        reply.iter().for_each(|reply| self.history.expect_calls(&reply.calls));
        let mut sizes = vec![before_search, self.size(request, input)];
        sizes.dedup();
        sizes
    }

    fn append(&mut self, request: &BlockList) {
        let mut held = self.history.originals().len();
        // The recorded agent edited its own history, so the techniques start again from what it sent.
        if request.common_messages(&self.last) < held {
            self.history = History::default();
            held = 0;
        }
        request.messages_after(held).for_each(|block| self.history.append(block, false, None));
        self.last = request.clone();
    }

    fn size(&mut self, request: &BlockList, input: u32) -> u32 {
        let tools = match request.tools().map(|block| &block.content) {
            Some(BlockContent::Tools(tools)) => {
                let offers = self.techniques.offers(&mut self.history);
                self.own_tools + tools.iter().filter(|(tool, _)| offers(&tool.name)).map(|(_, it)| it).sum::<u32>()
            }
            _ => 0,
        };
        let counted = u64::from(request.tokens().total());
        let unknown = request.tools().filter(|block| block.is_unknown_tools()).map_or(0, |block| block.tokens);
        let left = u64::from(unknown + tools + self.history.tokens());
        let input = u64::from(input);
        // A provider's count may hold what the recording doesn't, and no technique takes that away.
        (if input >= counted { input - counted + left } else { left * input / counted }) as u32
    }
}
