//! Tests of opsmith as its users see it.

mod backward;
mod builders;
mod composites;
mod control;
mod definitions;
mod generated;
mod generating;
mod gradients;
mod graph_def;
mod inference;
mod kernels;
mod loading;
mod loops;
mod passes;
mod products;
mod register_op;
mod sessions;
mod state;

use std::fmt::Display;
use std::path::{Path, PathBuf};

fn fixture(name: &str) -> PathBuf {
    Path::new("tests/fixtures").join(name)
}

/// The message of a result that must be an error.
#[track_caller]
fn refusal<T>(result: Result<T, impl Display>) -> String {
    result.err().expect("this should have been refused").to_string()
}

#[test]
fn wrong_code_does_not_compile() {
    trybuild::TestCases::new().compile_fail("tests/compile_fail/*.rs");
}
