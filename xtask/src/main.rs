//! Development tasks: `cargo xtask <task>`.
//!
//! This crate never depends on `opsmith-generated`, so it can always repair it.

mod conformance;
mod tools;

use clap::Parser;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Installs TensorFlow and LLVM, and checks opsmith against them.
    Conformance {
        /// The suites to run; all of them if none is named.
        suites: Vec<String>,
    },
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Conformance { suites } => conformance::run(&suites),
    }
}
