//! Gradients against `tf.gradients`, and composite ops against TensorFlow's run of their bodies.
//!
//! The cases are those of the kernels, and `peers/gradient_programs.py`.
//! `OPSMITH_OPS="Pad lstm"` limits a run to those ops and programs; `programs` stands for all.

use super::kernels::arrays::{self, Array};
use crate::tools::{Profile, cargo, opsmith_in, output, peer_script, run, scratch};
use anyhow::{Context, Result, ensure};
use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{env, fs, process::Command};

const TOLERANCE: f64 = 1e-4;
/// Rounding errors grow over the steps of training.
const LOSS_TOLERANCE: f64 = 1e-3;

pub fn check() -> Result<()> {
    let (opsmith, folder) = (opsmith_in(Profile::Debug)?, scratch("gradients")?);
    let names: Vec<_> = match env::var("OPSMITH_OPS") {
        Ok(names) => names.split_whitespace().map(String::from).collect(),
        Err(_) => [differentiable_ops(&opsmith)?, vec!["programs".into()]].concat(),
    };
    run(peer()?.arg("ask").arg(&folder).args(&names))?;
    let mut cases = files(&folder, Path::is_dir)?;
    let (mut faults, mut largest) = (Vec::new(), [0f64; 2]);
    let mut judge = |case: &Path, runtime: usize, error: Result<f64>| {
        let error = error.map_err(|fault| faults.push(format!("{}: {fault:#}", name_of(case))));
        error.map(|error| largest[runtime] = largest[runtime].max(error)).is_ok()
    };
    let covered: BTreeSet<_> = cases.iter().map(|it| name_of(&it.with_extension(""))).collect();
    cases.retain(|case| judge(case, 0, differentiate(&opsmith, case)));
    run(peer()?.arg("repeat").args(cases.iter().map(|case| case.join("gradient.pb"))))?;
    cases.retain(|case| judge(case, 1, repeated(case).context("in TensorFlow")));

    faults.iter().for_each(|fault| println!("{fault}"));
    let [here, there] = largest;
    println!("{} ops and programs: {} cases match", covered.len(), cases.len());
    println!("largest error: {here:.1e} run here, {there:.1e} run in TensorFlow");
    let lacking = names.iter().filter(|&name| name != "programs" && !covered.contains(name));
    println!(
        "no case, or no gradient in TensorFlow: {}",
        Vec::from_iter(lacking.cloned()).join(" ")
    );
    ensure!(faults.is_empty(), "{} cases differ", faults.len());
    Ok(())
}

/// The example's composite ops give the same here, and decomposed in TensorFlow.
pub fn composites() -> Result<()> {
    let folder = example("attention")?;
    run(peer()?.arg("repeat").arg(folder.join("stock.pb")))?;
    println!("largest error: {:.1e}", repeated(&folder)?);
    Ok(())
}

/// The example's loss follows that of the same network in TensorFlow.
pub fn training() -> Result<()> {
    let folder = example("train")?;
    run(peer_script("training.py")?.arg("losses").arg(&folder))?;
    let [ours, theirs] = ["run.npz", "expected.npz"].map(|it| arrays::read(&folder.join(it)));
    let error = ours?["losses"].error(&theirs?["losses"], LOSS_TOLERANCE)?;
    println!("largest difference in a step's loss: {error:.1e}");
    Ok(())
}

/// Runs an example, and gives the folder that it wrote.
pub fn example(name: &str) -> Result<PathBuf> {
    let folder = scratch(name)?;
    run(cargo().args(["run", "--quiet", "--example", name]).arg(&folder))?;
    Ok(folder)
}

/// oneDNN's kernels differ from TensorFlow's own in what they refuse.
fn peer() -> Result<Command> {
    let mut command = peer_script("gradients.py")?;
    command.env("TF_ENABLE_ONEDNN_OPTS", "0");
    Ok(command)
}

fn differentiable_ops(opsmith: &Path) -> Result<Vec<String>> {
    let listing = output(Command::new(opsmith).arg("ops"))?;
    let has_gradient = |entry: &&str| {
        let gradient = entry.lines().find_map(|line| line.strip_prefix("  gradient: "));
        gradient.is_some_and(|it| !["missing", "not differentiable"].contains(&it))
    };
    let entries = listing.split("\ntf.").skip(1).filter(has_gradient);
    Ok(entries.filter_map(|entry| entry.lines().next().map(String::from)).collect())
}

fn files(folder: &Path, wanted: impl Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let all =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Result<BTreeSet<_>>>()?;
    Ok(all.into_iter().filter(|path| wanted(path)).collect())
}

fn name_of(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// The largest error of the gradients that `opsmith grad` adds and `opsmith run` computes.
fn differentiate(opsmith: &Path, case: &Path) -> Result<f64> {
    let command = |args: &[&str], more: Vec<String>| {
        output(Command::new(opsmith).current_dir(case).args(args).args(more))
    };
    let expected = arrays::read(&case.join("expected.npz"))?;
    let wrt = expected.keys().map(|name| name.replace("grad/", "--wrt="));
    command(&["grad", "graph.pb", "--of=loss", "-o", "gradient.pb"], wrt.collect())?;
    let arrays = files(case, |file| file.extension().is_some_and(|it| it == "npy"))?;
    let feeds =
        arrays.iter().map(|it| format!("--feed={0}={0}.npy", name_of(&it.with_extension(""))));
    let fetches = expected.keys().map(|name| format!("--fetch={name}"));
    command(&["run", "gradient.pb", "-o", "results.npz"], feeds.chain(fetches).collect())?;
    largest_error(&arrays::read(&case.join("results.npz"))?, &expected)
}

/// The largest error of what TensorFlow computed with our program.
fn repeated(case: &Path) -> Result<f64> {
    let refusal = || fs::read_to_string(case.join("refused.txt")).unwrap_or_default();
    let results = arrays::read(&case.join("repeated.npz")).with_context(refusal)?;
    largest_error(&results, &arrays::read(&case.join("expected.npz"))?)
}

fn largest_error(
    results: &HashMap<String, Array>,
    expected: &HashMap<String, Array>,
) -> Result<f64> {
    expected.iter().try_fold(0f64, |largest, (name, expected)| {
        let error = results[name].finite_like(expected).error(expected, TOLERANCE);
        Ok(largest.max(error.context(name.clone())?))
    })
}
