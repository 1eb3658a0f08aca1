//! The tools that the user has switched off in the app, which the agent is then not offered.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;

/// The tools that the user has switched off, by the name that the model sees.
#[derive(Clone, Default)]
pub struct DisabledTools(Arc<Mutex<BTreeSet<String>>>);

impl DisabledTools {
    pub fn is_on(&self, tool: &str) -> bool {
        !self.0.lock().contains(tool)
    }

    pub fn names(&self) -> Vec<String> {
        self.0.lock().iter().cloned().collect()
    }

    pub fn toggle(&self, tool: &str) {
        let mut off = self.0.lock();
        if !off.remove(tool) {
            off.insert(tool.into());
        }
    }
}

impl FromIterator<String> for DisabledTools {
    fn from_iter<I: IntoIterator<Item = String>>(names: I) -> Self {
        Self(Arc::new(Mutex::new(names.into_iter().collect())))
    }
}
