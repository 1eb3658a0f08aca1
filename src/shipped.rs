//! Embeds the repository's sessions, templates, data and exercises in the binary.

use copydesk_platform::Shipped;
use include_dir::{Dir, include_dir};

pub static SHIPPED: Shipped = Shipped {
    sessions: &include_dir!("$CARGO_MANIFEST_DIR/sessions"),
    templates: &include_dir!("$CARGO_MANIFEST_DIR/templates"),
    data: &include_dir!("$CARGO_MANIFEST_DIR/data"),
};

pub static EXERCISES: Dir = include_dir!("$CARGO_MANIFEST_DIR/exercises");
