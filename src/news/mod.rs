//! Where stories come from.
