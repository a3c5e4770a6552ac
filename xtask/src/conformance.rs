//! Checks against the outside judges, run live.

mod constants;
mod forms;
mod register_op;
mod tablegen;

use anyhow::{Result, ensure};

type Suite = (&'static str, fn() -> Result<()>);

const SUITES: &[Suite] = &[
    ("constants", constants::check),
    ("forms", forms::round_trips),
    ("ods-in-yaml", forms::ods_in_yaml),
    ("catalogue", forms::catalogue),
    ("scaling", forms::scaling),
    ("records", tablegen::records),
    ("ods", tablegen::round_trip),
    ("base-files", tablegen::base_files),
    ("register-op", register_op::check),
];

/// Runs the named suites, or all of them.
pub fn run(wanted: &[String]) -> Result<()> {
    let names: Vec<_> = SUITES.iter().map(|(name, _)| *name).collect();
    for name in wanted {
        ensure!(names.contains(&name.as_str()), "no suite `{name}`; try {}", names.join(", "));
    }
    let mut failed = Vec::new();
    for (name, suite) in SUITES {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            println!("== {name}");
            if let Err(error) = suite() {
                eprintln!("{error:?}");
                failed.push(*name);
            }
        }
    }
    ensure!(failed.is_empty(), "failed: {}", failed.join(", "));
    Ok(())
}
