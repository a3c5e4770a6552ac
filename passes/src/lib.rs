//! Passes over opsmith graphs, and the manager that runs them.

mod pass;

pub use pass::{Evaluator, Pass, PassContext};
