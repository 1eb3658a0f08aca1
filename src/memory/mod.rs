//! What copydesk remembers.
