//! Where stories come from.

pub mod feeds;
