//! Each op that runs, in each dtype, against TensorFlow's CPU kernels, with and without optimisation.
//!
//! `peers/kernel_cases` holds the cases. `OPSMITH_OPS="Pad Tile"` limits a run to those ops.

pub(super) mod arrays;

use crate::tools::{Profile, opsmith_in, output, peer_script, run, scratch};
use anyhow::{Context, Result, bail, ensure};
use arrays::Array;
use opsmith_proto::{self as proto, GraphDef};
use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::{env, fs, slice};

/// The most faults of one op that are printed.
const SHOWN: usize = 6;

#[derive(serde::Deserialize)]
struct Case {
    /// The op's node. Those of its operands add a dot and a number.
    node: String,
    dtype: String,
    label: String,
    /// How many results there are; `None` if TensorFlow refuses the case.
    results: Option<usize>,
}

impl Case {
    fn fetches(&self) -> impl Iterator<Item = String> {
        (0..self.results.unwrap_or(0)).map(|result| format!("{}:{result}", self.node))
    }

    /// TensorFlow rounds to 16 bits after each step of a sum, and opsmith only at its end.
    fn tolerance(&self) -> f64 {
        match self.dtype.as_str() {
            "float64" => 1e-12,
            "float16" => 1e-2,
            "bfloat16" => 8e-2,
            _ => 2e-5,
        }
    }
}

pub fn check() -> Result<()> {
    let (opsmith, folder) = (opsmith_in(Profile::Debug)?, scratch("kernels")?);
    let ops = match env::var("OPSMITH_OPS") {
        Ok(ops) => ops.split_whitespace().map(String::from).collect(),
        Err(_) => ops_that_run(&opsmith)?,
    };
    // oneDNN's kernels differ from TensorFlow's own on NaN, and in what they refuse.
    run(peer_script("kernels.py")?.env("TF_ENABLE_ONEDNN_OPTS", "0").arg(&folder).args(&ops))?;
    let (tried, untried): (Vec<_>, Vec<_>) =
        ops.into_iter().partition(|op| folder.join(op).exists());
    println!("ops that run, but have no case here: {}", untried.join(" "));
    let mut differing = 0;
    for (way, flags) in [("optimised", &[][..]), ("unoptimised", &["--unoptimized"][..])] {
        let mut tally = Tally::default();
        for op in &tried {
            let before = tally.faults.len();
            Trial::read(&opsmith, flags, folder.join(op))?.judge_all(&mut tally)?;
            tally.faults[before..].iter().take(SHOWN).for_each(|fault| println!("{op} {fault}"));
        }
        let Tally { matched, refused, errors, faults } = tally;
        println!("{} ops, {way}: {matched} cases match, and both refuse {refused}", tried.len());
        for (dtype, error) in errors.iter().filter(|(dtype, _)| dtype.contains("float")) {
            println!("largest error in {dtype}: {error:.1e}");
        }
        differing += faults.len();
    }
    ensure!(differing == 0, "{differing} cases differ");
    Ok(())
}

fn ops_that_run(opsmith: &Path) -> Result<Vec<String>> {
    let listing = output(Command::new(opsmith).arg("ops"))?;
    let (mut ops, mut op) = (Vec::new(), "");
    for line in listing.lines() {
        op = line.strip_prefix("tf.").unwrap_or(op);
        if line.strip_prefix("  runs: ").is_some_and(|dtypes| dtypes != "no dtype") {
            ops.push(op.into());
        }
    }
    ensure!(!ops.is_empty(), "`opsmith ops` lists no op that runs");
    Ok(ops)
}

#[derive(Default)]
struct Tally {
    matched: usize,
    refused: usize,
    errors: BTreeMap<String, f64>,
    faults: Vec<String>,
}

impl Tally {
    fn fault(&mut self, case: &Case, fault: anyhow::Error) {
        self.faults.push(format!("{} {} {}: {fault:#}", case.node, case.dtype, case.label));
    }
}

/// The cases of one op, with TensorFlow's results.
struct Trial<'a> {
    opsmith: &'a Path,
    /// Further flags for `opsmith run`.
    flags: &'a [&'a str],
    folder: PathBuf,
    graph: GraphDef,
    expected: HashMap<String, Array>,
}

impl<'a> Trial<'a> {
    fn read(opsmith: &'a Path, flags: &'a [&'a str], folder: PathBuf) -> Result<Self> {
        let graph = proto::decode(fs::read(folder.join("graph.pb"))?.into())?;
        Ok(Self {
            opsmith,
            flags,
            graph,
            expected: arrays::read(&folder.join("expected.npz"))?,
            folder,
        })
    }

    fn judge_all(&self, tally: &mut Tally) -> Result<()> {
        let cases: Vec<Case> = serde_json::from_slice(&fs::read(self.folder.join("cases.json"))?)?;
        let (valid, invalid): (Vec<_>, Vec<_>) =
            cases.into_iter().partition(|case| case.results.is_some());
        ensure!(!valid.is_empty(), "TensorFlow runs no case in {}", self.folder.display());
        self.judge(&valid, tally)?;
        for case in &invalid {
            match expect_status(&self.run(slice::from_ref(case))?, 1) {
                Ok(()) => tally.refused += 1,
                Err(fault) => tally.fault(case, fault.context("TensorFlow refuses it")),
            }
        }
        Ok(())
    }

    /// Runs the cases at once. If that fails, it halves them to find those that are to blame.
    fn judge(&self, cases: &[Case], tally: &mut Tally) -> Result<()> {
        match (expect_status(&self.run(cases)?, 0), cases) {
            (Ok(()), _) => {
                let results = arrays::read(&self.folder.join("results.npz"))?;
                cases.iter().for_each(|case| self.compare(case, &results, tally));
            }
            (Err(fault), [case]) => tally.fault(case, fault),
            (Err(_), _) => {
                let (first, second) = cases.split_at(cases.len() / 2);
                self.judge(first, tally)?;
                self.judge(second, tally)?;
            }
        }
        Ok(())
    }

    fn compare(&self, case: &Case, results: &HashMap<String, Array>, tally: &mut Tally) {
        let largest = case.fetches().try_fold(0f64, |largest, name| {
            let error = results[&name].error(&self.expected[&name], case.tolerance());
            error.map(|error| largest.max(error)).context(name)
        });
        match largest {
            Ok(error) => {
                let largest = tally.errors.entry(case.dtype.clone()).or_default();
                (*largest, tally.matched) = (largest.max(error), tally.matched + 1);
            }
            Err(fault) => tally.fault(case, fault),
        }
    }

    fn run(&self, cases: &[Case]) -> Result<Output> {
        let nodes: HashSet<_> = cases.iter().map(|case| case.node.as_str()).collect();
        let mut graph = self.graph.clone();
        graph.node.retain(|node| node.name.split('.').next().is_some_and(|it| nodes.contains(it)));
        fs::write(self.folder.join("run.pb"), proto::encode(&graph))?;
        let fed = graph.node.iter().filter(|node| node.op == "Placeholder");
        let mut command = Command::new(self.opsmith);
        command
            .current_dir(&self.folder)
            .args(["run", "run.pb", "-o", "results.npz"])
            .args(self.flags);
        command.args(fed.map(|node| format!("--feed={0}={0}.npy", node.name)));
        command.args(cases.iter().flat_map(Case::fetches).map(|name| format!("--fetch={name}")));
        Ok(command.output()?)
    }
}

fn expect_status(output: &Output, status: i32) -> Result<()> {
    if output.status.code() != Some(status) {
        bail!("{}: {}", output.status, String::from_utf8_lossy(&output.stderr).trim());
    }
    Ok(())
}
