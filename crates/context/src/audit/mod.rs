//! The audit: says where a run's input tokens went, and what to change.
//!
//! A model has no memory, so every request sends the whole conversation again. What a message costs is therefore its
//! size times the number of requests that held it, and an early, large tool result is usually most of the bill.

mod advice;
mod cache_breaks;
mod conversations;
mod finding;
mod findings;
mod ledger;
mod needs;
mod recount;
mod report;
mod summary;
mod table;
#[cfg(test)]
mod tests;
mod tools;
mod what_if;

pub use conversations::Total;
pub use finding::{Finding, Kind, Spend};
pub use recount::Recount;
pub use report::{Report, ranking, side_by_side};
pub use summary::Audit;
pub use table::{Row, Table};
pub use what_if::{Off, WhatIf};
