//! Benchmarks beside the peers. Each prints a table for docs/performance.md.

mod dense;
mod tablegen;

use crate::suites::Suite;

pub const SUITES: &[Suite] = &[("dense", dense::run), ("tablegen", tablegen::run)];
