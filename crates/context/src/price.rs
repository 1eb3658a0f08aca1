//! What tokens cost at a model's list price.

use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, de};

use crate::message::Usage;

/// Gives the listed name and the price of the model that a request names.
pub type Prices = Arc<dyn Fn(&str) -> Option<(String, Price)> + Send + Sync>;

/// Dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Price {
    #[serde(deserialize_with = "amount")]
    pub input: f64,
    /// Input read from the provider's cache. As `input`, unless set.
    #[serde(default, deserialize_with = "some_amount", skip_serializing_if = "Option::is_none")]
    pub cached: Option<f64>,
    /// Input written to the provider's cache. As `input`, unless set.
    #[serde(default, deserialize_with = "some_amount", skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
    /// Input written to the cache for an hour. As `cache_write`, unless set.
    #[serde(default, deserialize_with = "some_amount", skip_serializing_if = "Option::is_none")]
    pub cache_write_hour: Option<f64>,
    #[serde(default)]
    pub cache_at: CacheAt,
    /// How long the provider keeps an unused prefix.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_minutes: Option<u32>,
    /// The fewest tokens that the provider caches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_minimum: Option<u32>,
    #[serde(deserialize_with = "amount")]
    pub output: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub long: Option<LongContext>,
}

/// Where a provider can read a request from its cache.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CacheAt {
    /// Wherever an earlier request began the same way: Gemini, and OpenAI before GPT-5.6.
    #[default]
    Prefix,
    /// Only where an earlier request ended, or marked a breakpoint: OpenAI from GPT-5.6 on.
    End,
    /// Only where an earlier request marked a breakpoint: Anthropic.
    Mark,
}

/// A request with more input than `above` costs more as a whole, not only for the excess.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct LongContext {
    above: u32,
    #[serde(deserialize_with = "amount")]
    input_times: f64,
    #[serde(deserialize_with = "amount")]
    output_times: f64,
}

impl Price {
    /// Dollars for one call.
    pub fn of(&self, usage: &Usage) -> f64 {
        let fresh = usage.input.saturating_sub(usage.cached).saturating_sub(usage.cache_written);
        let write = self.cache_write.unwrap_or(self.input);
        let for_an_hour = usage.cache_written_hour.min(usage.cache_written);
        let input = f64::from(fresh) * self.input
            + f64::from(usage.cached) * self.cached.unwrap_or(self.input)
            + f64::from(usage.cache_written - for_an_hour) * write
            + f64::from(for_an_hour) * self.cache_write_hour.unwrap_or(write);
        let output = f64::from(usage.output) * self.output;
        match self.long.filter(|long| usage.context() > long.above) {
            Some(long) => (input * long.input_times + output * long.output_times) / 1e6,
            None => (input + output) / 1e6,
        }
    }
}

/// A price in a trace. One that only a later version can read counts as unknown, and the trace still opens.
pub(crate) fn recorded<'de, D: Deserializer<'de>>(value: D) -> Result<Option<Price>, D::Error> {
    Ok(serde_json::from_value(serde_json::Value::deserialize(value)?).ok())
}

/// A negative price, or `nan`, would keep a run under its spending cap for ever.
fn amount<'de, D: Deserializer<'de>>(value: D) -> Result<f64, D::Error> {
    let amount = f64::deserialize(value)?;
    if amount.is_finite() && amount >= 0.0 { Ok(amount) } else { Err(de::Error::custom("expected 0 or more")) }
}

fn some_amount<'de, D: Deserializer<'de>>(value: D) -> Result<Option<f64>, D::Error> {
    amount(value).map(Some)
}

/// The shortest prefix that a provider caches. Where its price names none, it is OpenAI's.
pub(crate) fn cache_minimum(price: Option<Price>) -> u32 {
    price.and_then(|price| price.cache_minimum).unwrap_or(1_024)
}

/// Where its price names none, it is the five minutes that every provider promises.
pub(crate) fn cache_minutes(price: Option<Price>) -> u32 {
    price.and_then(|price| price.cache_minutes).unwrap_or(5)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_token_has_its_price_and_a_long_request_costs_more_throughout() {
        let long = Some(LongContext { above: 1_000_000, input_times: 2.0, output_times: 1.5 });
        let price =
            Price { input: 4.0, cached: Some(1.0), cache_write: Some(5.0), output: 20.0, long, ..Price::default() };
        let usage =
            Usage { input: 1_000_000, cached: 500_000, cache_written: 250_000, output: 100_000, ..Usage::default() };
        assert_eq!(price.of(&usage), 1.0 + 0.5 + 1.25 + 2.0);
        assert_eq!(price.of(&Usage { input: 1_250_000, ..usage }), (2.0 + 0.5 + 1.25) * 2.0 + 3.0);
        let hourly = Price { cache_write_hour: Some(8.0), ..price };
        assert_eq!(hourly.of(&Usage { cache_written_hour: 125_000, ..usage }), 1.0 + 0.5 + 0.625 + 1.0 + 2.0);
        assert_eq!(Price { input: 4.0, ..Price::default() }.of(&usage), 4.0);
    }
}
