//! Tests of the real binary. They are one program, so that they link once.

// A helper that can't do its part should fail its test on the spot.
#![allow(clippy::unwrap_used, clippy::panic)]

mod app;
mod architecture;
mod audit;
mod chain;
mod commands;
mod course;
mod defaults;
mod docs;
mod doctor;
mod fork;
mod hostile;
mod install;
mod interop;
#[cfg(unix)]
mod make_fixtures;
mod oauth;
mod proxy;
mod race;
mod readme;
mod screenshot;
mod serve_model;
mod stored;
mod support;
mod survival;
mod task_race;
mod teach;
mod terminal;
