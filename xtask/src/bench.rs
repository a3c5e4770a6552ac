//! Benchmarks beside the peers. Each prints a table for docs/performance.md.

mod compile;
mod generate;
mod loading;
mod passes;
mod running;
mod single_ops;
mod tablegen;
mod timing;
mod training;

use crate::suites::Suite;

pub const SUITES: &[Suite] = &[
    ("patterns", running::patterns),
    ("models", running::models),
    ("start-up", running::start_up),
    ("training", training::run),
    ("kernels", single_ops::kernels),
    ("formulas", single_ops::formulas),
    ("compile", compile::run),
    ("generate", generate::run),
    ("loading", loading::run),
    ("passes", passes::run),
    ("tablegen", tablegen::run),
];
