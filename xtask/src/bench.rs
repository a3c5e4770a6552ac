//! Benchmarks beside the peers. Each prints a table for docs/performance.md.

mod compile;
mod dense;
mod generate;
mod loading;
mod tablegen;
mod timing;

use crate::suites::Suite;

pub const SUITES: &[Suite] = &[
    ("dense", dense::run),
    ("compile", compile::run),
    ("generate", generate::run),
    ("loading", loading::run),
    ("tablegen", tablegen::run),
];
