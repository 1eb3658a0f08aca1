//! Context techniques: ways to make a request smaller than the conversation so far.
//!
//! A technique is one file, which implements [`Technique`], and one line in the list below. The agent loop and the
//! audit's what-if both walk that list, in `pipeline.rs`.

pub mod gateway;
mod pieces;
mod pipeline;
mod switch;
mod technique;
#[cfg(test)]
mod tests;

pub use pipeline::Situation;
pub use technique::{Host, Technique, TooLarge, Turn};

use std::sync::LazyLock;

use switch::{Switch, techniques};

// In the order that they run. Those that lose least go first, so `compact` acts only if the rest are not enough.
techniques! {
    search::Search,
    delegate::Delegate,
    offload::Offload,
    clear::Clear,
    compact::Compact,
}

impl Techniques {
    /// These techniques, with their usual settings.
    pub fn only(names: &[&str]) -> Self {
        let mut all = Self::default();
        names.iter().for_each(|name| all.set(name, true));
        all
    }

    /// Those that are on, with their names.
    pub fn on(&self) -> impl Iterator<Item = (&'static str, &dyn Technique)> {
        self.all().filter(|(name, _)| self.is_on(name))
    }
}

/// The technique that a user means by `name`.
pub fn named(name: &str) -> anyhow::Result<&'static str> {
    let found = NAMES.iter().find(|known| known.eq_ignore_ascii_case(name.trim())).copied();
    found.ok_or_else(|| anyhow::anyhow!("`{name}` is not a context technique; use one of {}", NAMES.join(", ")))
}

/// The technique that adds a tool of this name.
pub fn of_tool(tool: &str) -> Option<&'static str> {
    static TOOLS: LazyLock<Vec<(String, &str)>> = LazyLock::new(|| {
        Techniques::default().all().filter_map(|(name, technique)| Some((technique.tool(&[])?.name, name))).collect()
    });
    TOOLS.iter().find(|(name, _)| name == tool).map(|(_, technique)| *technique)
}
