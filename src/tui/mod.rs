//! The terminal app.

pub mod theme;
pub mod view;
