//! The model layer: the `Model` trait, the providers that implement it, and `MeteredModel`, through which every call goes.

mod catalog;
mod metered;
mod model;
mod model_name;
mod providers;
mod scripted;
mod window;

pub use catalog::{Catalog, ModelChoice};
pub use metered::{MeteredModel, USUAL_OUTPUT};
pub use model::{Model, ModelError, ModelInfo, ModelLabel, StreamCallback, StreamEvent};
pub use providers::{check, connect};
pub use scripted::ScriptedModel;
pub use window::WindowedModel;
