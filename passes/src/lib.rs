//! Passes over opsmith graphs, and the manager that runs them.

pub mod control;
mod pass;

pub use pass::{Evaluator, Pass, PassContext};
