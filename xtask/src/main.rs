//! Development tasks: `cargo xtask <task>`.
//!
//! This crate never depends on `opsmith-generated`, so it can always repair it.

mod bench;
mod conformance;
mod generate;
mod suites;
mod tools;
mod user_crate;

use clap::Parser;
use opsmith_syntax::{Diagnostic, Diagnostics};
use std::process::ExitCode;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Generates Rust from the definitions in ops/.
    Gen {
        /// Changes nothing, and fails if a file is out of date.
        #[arg(long)]
        check: bool,
    },
    /// Installs TensorFlow and LLVM, and checks opsmith against them.
    Conformance {
        /// The suites to run; all of them if none is named.
        suites: Vec<String>,
    },
    /// Installs the peers, and times opsmith beside them.
    Bench {
        /// The benchmarks to run; all of them if none is named.
        suites: Vec<String>,
    },
}

fn main() -> ExitCode {
    let done = match Task::parse() {
        Task::Gen { check } => generate::run(check),
        Task::Conformance { suites } => suites::run(conformance::SUITES, &suites),
        Task::Bench { suites } => suites::run(bench::SUITES, &suites),
    };
    match done {
        Ok(()) => return ExitCode::SUCCESS,
        Err(error) if error.is::<Diagnostics>() || error.is::<Diagnostic>() => eprintln!("{error}"),
        Err(error) => eprintln!("error: {error:#}"),
    }
    ExitCode::FAILURE
}
