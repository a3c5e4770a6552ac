//! Running checks or benchmarks by name.

use anyhow::{Result, ensure};

/// A name, and a function that prints its figures and fails if they fall short.
pub type Suite = (&'static str, fn() -> Result<()>);

/// Runs the `wanted` suites, or all if none is named.
pub fn run(suites: &[Suite], wanted: &[String]) -> Result<()> {
    let names: Vec<_> = suites.iter().map(|(name, _)| *name).collect();
    for name in wanted {
        ensure!(names.contains(&name.as_str()), "no suite `{name}`; try {}", names.join(", "));
    }
    let mut failed = Vec::new();
    for (name, suite) in suites {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("== {name}");
            if let Err(error) = suite() {
                eprintln!("{error:#}");
                failed.push(*name);
            }
        }
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}
