//! The paper.

pub mod body;
pub mod commission;
pub mod copy_desk;
pub mod cues;
mod draft;
mod fence;
#[cfg(test)]
pub mod fixtures;
pub mod mail;
pub mod page;
pub mod passages;
pub mod plain;
mod planted;
pub mod post;
pub mod proof;
pub mod sentences;
#[cfg(test)]
pub mod test_stories;
pub mod validate;
pub mod weighing;
pub mod words;
mod writeup;

pub use fence::{fence, unfence};
pub use writeup::Writeup;
