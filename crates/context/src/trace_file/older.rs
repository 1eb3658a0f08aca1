//! Brings the traces of earlier formats up to today's. In format 1 every request lists all its blocks, which needs nothing.

use std::collections::HashMap;
use std::sync::Arc;

use crate::event::{BlockContent, Event, EventKind};
use crate::message::{ERROR_PREFIX, Role};
use crate::price::Prices;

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
