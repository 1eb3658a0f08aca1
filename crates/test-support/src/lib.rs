//! Fakes and fixtures that the tests of every crate share. No product code depends on this crate.

#![allow(clippy::unwrap_used, clippy::panic)]

mod config;
pub mod editions;
pub mod provider;
pub mod services;
pub mod smtp;
pub mod stories;
pub mod web;

pub use config::{config, default_config, shipped, templates};
