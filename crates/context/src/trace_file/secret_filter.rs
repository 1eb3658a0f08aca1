//! Takes keys out of events before they are written or handed out.

use std::sync::Arc;

use anyhow::Result;
use copydesk_platform::Secrets;
use serde_json::{Value, json};

use crate::event::{Event, EventKind};

/// The events as a recording holds them: with no key in them.
pub fn without_secrets(events: &[Arc<Event>], secrets: &Secrets) -> Result<Vec<Arc<Event>>> {
    let mut filter = SecretFilter::new(secrets.clone());
    let hidden = events.iter().flat_map(|event| filter.pass(event));
    hidden.map(|json| Ok(serde_json::from_value(json)?)).collect()
}

/// Turns events into JSON with no key in it. A streamed reply's pieces are joined first, since a key may span several.
pub(super) struct SecretFilter {
    secrets: Secrets,
    streamed: Option<Event>,
}

impl SecretFilter {
    pub fn new(secrets: Secrets) -> Self {
        Self { secrets, streamed: None }
    }

    pub fn pass(&mut self, event: &Event) -> Vec<Value> {
        if let EventKind::TextDelta { text: piece } = &event.kind {
            match &mut self.streamed {
                Some(Event { kind: EventKind::TextDelta { text }, .. }) => *text += piece,
                other => *other = Some(event.clone()),
            }
            return Vec::new();
        }
        let mut ready: Vec<_> = self.streamed.take().iter().chain([event]).map(|event| json!(event)).collect();
        ready.iter_mut().for_each(|json| self.secrets.hide_in(json));
        ready
    }
}
