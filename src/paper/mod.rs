//! The paper.

#[cfg(test)]
pub mod fixtures;
pub mod mail;
pub mod page;
pub mod plain;
pub mod proof;
