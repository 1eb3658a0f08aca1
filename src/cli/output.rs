//! Everything that a command prints passes through here, so that outside text can't drive the terminal
//! and a closed pipe is no panic.

use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use serde::Serialize;

use crate::types::text::printable;

#[derive(Debug, thiserror::Error)]
#[error("the output was closed")]
pub struct Closed;

/// A result, on stdout.
pub fn line(text: impl AsRef<str>) -> Result<()> {
    match writeln!(io::stdout(), "{}", printable(text.as_ref())) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Closed.into()),
        written => written.context("can't write the result"),
    }
}

/// A result as one line of JSON, on stdout.
pub fn json(value: &impl Serialize) -> Result<()> {
    line(serde_json::to_string(value)?)
}

/// A remark, on stderr. If that is closed there is nowhere left to complain.
pub fn note(text: impl AsRef<str>) {
    let _ = writeln!(io::stderr(), "{}", printable(text.as_ref()));
}
