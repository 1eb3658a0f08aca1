//! Brings the traces of earlier formats up to today's. In format 1 every request lists all its blocks, which needs nothing.

use std::collections::HashMap;
use std::sync::Arc;

use crate::edit::{ContextEdit, Saving};
use crate::event::{Block, BlockContent, BlockId, Caller, Event, EventKind, MAIN_AGENT};
use crate::history::History;
use crate::log::Span;
use crate::message::{ERROR_PREFIX, Message, Role};
use crate::price::Prices;
use crate::state::TraceState;

/// Format 1.0, whose header has no `minor`, kept a failure and a resource's URI only in the message's text.
pub fn upgrade_from_1_0(event: &mut Event) {
    let EventKind::Block(block) = &mut event.kind else { return };
    let BlockContent::Message(message) = &mut Arc::make_mut(block).content else { return };
    match message.role {
        Role::Tool => message.is_error = message.text.starts_with(ERROR_PREFIX),
        Role::Resource => message.resource_uri = message.text.split('"').nth(1).map(String::from),
        _ => {}
    }
}

/// Before format 3, a proxy's recording gave an unlisted model the price of another.
pub fn price_again(events: &mut [Event], prices: &Prices) {
    let mut models = HashMap::new();
    for event in events {
        match &mut event.kind {
            EventKind::ModelRequest { model, .. } => drop(models.insert(event.span, prices(model))),
            EventKind::ModelResponse { call_usage, .. } => {
                let reported = call_usage.usage.cost.filter(|_| call_usage.priced_as.is_none());
                call_usage.price_at(models.remove(&event.span).flatten(), reported);
            }
            _ => {}
        }
    }
}

/// Before format 3 a trace held requests, and no history. This logs one under `span`: the last request and what came
/// after it, with each result whole again. The techniques then edit it afresh, so their old savings are closed.
pub fn history_from_requests(events: &[Arc<Event>], span: &Span) -> History {
    let mut blocks: HashMap<&BlockId, &Block> = HashMap::new();
    let mut originals: HashMap<&BlockId, &BlockId> = HashMap::new();
    let (mut sent, mut since, mut request) = (Vec::new(), Vec::new(), None);
    for event in events {
        match &event.kind {
            EventKind::Block(block) => drop(blocks.insert(&block.id, block)),
            _ if &*event.actor != MAIN_AGENT => {}
            EventKind::ModelRequest { caller: Caller::Agent, blocks: ids, .. }
            | EventKind::ConversationReplaced { blocks: ids } => {
                sent.truncate(ids.kept);
                sent.extend(ids.listed.iter().filter(|id| blocks.get(id).is_some_and(|it| it.message().is_some())));
                (since, request) = (Vec::new(), Some(event.span));
            }
            EventKind::ModelResponse { block, .. } if request == Some(event.span) => since.push(block),
            EventKind::ToolResult { block, .. } => since.push(block),
            EventKind::ContextEdited(edit) if edit.saving.tokens > 0 && edit.technique != "compact" => {
                for (went, came) in edit.went.iter().zip(&edit.came) {
                    let original = originals.get(went).copied().unwrap_or(went);
                    // Where call IDs repeat, one marker may stand for several results. It then stays a marker.
                    originals
                        .entry(came)
                        .and_modify(|known| *known = if *known == original { original } else { came })
                        .or_insert(original);
                }
            }
            _ => {}
        }
    }
    for (technique, balance) in TraceState::of(events).balances.iter().filter(|(_, balance)| balance.now != 0) {
        let saving = Saving { tokens: -balance.now, ..Saving::default() };
        let (technique, what) = (technique.into(), "starts afresh in the resumed conversation".into());
        span.emit(EventKind::ContextEdited(ContextEdit { technique, what, saving, ..ContextEdit::default() }));
    }
    let mut history = History::default();
    history.log_to(span);
    let whole =
        sent.into_iter().chain(since).filter_map(|id| blocks.get(originals.get(id).copied().unwrap_or(id))?.message());
    whole.for_each(|message| history.push(Message { joined: false, ..message.clone() }));
    history
}
