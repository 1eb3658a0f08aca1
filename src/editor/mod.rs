//! The built-in editor: rules in place of a model. A planner calls the tools, a writer answers sampling by
//! extraction, and a reviewer checks habits. It is deterministic, and holds no canned result.

pub mod assignment;
mod beats;
mod builtin;
mod editorial;
pub mod habits;
mod outsider;
mod planner;
mod summarise;
mod themes;
pub mod writer;

pub use builtin::{BuiltIn, LABEL};
pub use planner::reviewer::{Dossier, is_approval, preference_line};
pub use summarise::summarise;
pub use themes::themes;
