//! The results that the gateway has replaced by previews, kept so that the model can read them back.

use std::collections::VecDeque;
use std::sync::Arc;

use copydesk_context::techniques::offload;
use parking_lot::Mutex;

/// The oldest results go when all are larger than this together. Their tools can be called again.
const MOST_BYTES: usize = 256 << 20;

#[derive(Default)]
pub struct Offloaded(Mutex<VecDeque<(String, Arc<str>)>>);

impl Offloaded {
    pub fn keep(&self, text: &str) {
        let handle = offload::handle(text);
        let mut kept = self.0.lock();
        kept.retain(|(other, _)| *other != handle);
        kept.push_front((handle, text.into()));
        let mut bytes = 0;
        kept.retain(|(_, text)| {
            bytes += text.len();
            bytes <= MOST_BYTES
        });
    }

    pub fn get(&self, handle: &str) -> Option<Arc<str>> {
        self.0.lock().iter().find(|(other, _)| other == handle).map(|(_, text)| text.clone())
    }
}
