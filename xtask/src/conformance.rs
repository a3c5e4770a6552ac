//! Checks against the outside judges, run live.

mod arrays;
mod builders;
mod constants;
mod forms;
pub mod gradients;
mod graphs;
mod install;
mod kernels;
mod limits;
mod loading;
mod mlir_text;
mod models;
mod passes;
mod programs;
mod register_op;
mod runs;
mod shapes;
mod tablegen;
mod verifier;

use crate::suites::Suite;

pub const SUITES: &[Suite] = &[
    ("install-git", install::from_git),
    ("install-packages", install::from_packages),
    ("dense", graphs::dense),
    ("export", graphs::export),
    ("mlir-tf", mlir_text::tensorflow),
    ("mlir-upstream", mlir_text::upstream),
    ("passes", passes::tensorflow),
    ("upstream-passes", passes::upstream),
    ("arrays", arrays::check),
    ("constants", constants::check),
    ("kernels", kernels::check),
    ("loading", loading::check),
    ("limits", limits::check),
    ("gradients", gradients::check),
    ("composites", gradients::composites),
    ("training", gradients::training),
    ("models", models::check),
    ("programs", programs::check),
    ("forms", forms::round_trips),
    ("ods-in-yaml", forms::ods_in_yaml),
    ("catalogue", forms::catalogue),
    ("scaling", forms::scaling),
    ("upstream-builders", builders::upstream),
    ("catalogue-builders", builders::catalogue),
    ("records", tablegen::records),
    ("ods", tablegen::round_trip),
    ("base-files", tablegen::base_files),
    ("register-op", register_op::check),
    ("shapes", shapes::check),
    ("program-shapes", graphs::shapes),
    ("verifier", verifier::check),
];
