//! One file a pane. Views do no I/O.

pub mod paper;
