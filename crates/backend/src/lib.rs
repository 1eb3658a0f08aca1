//! The stores and clients behind every tool and command, and the work that needs several of them at once.
//! [`Backend::discover`] is the place to start.

mod backend;
mod discover;
mod gather;
mod policy;
mod prefetch;
mod quality;
pub mod reading_list;
mod rules;
pub mod search;
#[cfg(test)]
mod tests;

pub use backend::Backend;
pub use gather::DiscoverOptions;
pub use policy::Policy;
