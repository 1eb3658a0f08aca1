//! The course: exercises that a student does in any language, and the checker that marks them with no key.
//! Start at `exercise.rs`, which says what an exercise is, and then `check.rs`.

mod agent_check;
mod attempt;
mod check;
mod draw;
mod exercise;
mod paper_check;
mod progress;
mod script;
mod server_check;

pub use attempt::Report;
pub use check::Checker;
pub use exercise::{Builds, Course, Submission};
pub use progress::Progress;
