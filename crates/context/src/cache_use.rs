//! One model call's use of the prompt cache, as reported by its provider or estimated by `PromptCache`.

use copydesk_platform::text::thousands;

use crate::message::Usage;

/// How one request's input divides into cached and fresh tokens, and what the call costs with and without caching.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CacheUse {
    pub cached: u32,
    pub fresh: u32,
    /// The provider reported no usage.
    pub estimated: bool,
    /// The call's usage, with those figures or their estimates.
    pub usage: Usage,
    /// Dollars, where the price is known.
    pub cost_with_cache: Option<f64>,
    pub cost_without_cache: Option<f64>,
}

impl CacheUse {
    /// Such as "1,200 cached, 340 fresh (estimated). $0.000057 with caching, $0.000156 without."
    pub fn in_words(&self) -> String {
        let mark = if self.estimated { " (estimated)" } else { "" };
        let tokens = format!("{} cached, {} fresh{mark}.", thousands(self.cached), thousands(self.fresh));
        match self.cost_with_cache.zip(self.cost_without_cache) {
            Some((with, without)) => format!("{tokens} ${with:.6} with caching, ${without:.6} without."),
            None => tokens,
        }
    }
}
