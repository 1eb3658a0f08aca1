//! The built-in editor.
