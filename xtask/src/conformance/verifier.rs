//! The verifier against `mlir-opt`, on seeded ops of upstream dialects.

mod case;
mod draw;
mod flow;
mod judge;
mod mutate;

use crate::tools::llvm;
use anyhow::{Result, ensure};
use case::Case;
use fastrand::Rng;
use judge::{Judge, Verdict};
use opsmith_codegen::load::Sources;
use opsmith_ir::{Definition, Registry};
use std::collections::BTreeMap;

const DIALECTS: [&str; 20] = [
    "Affine/IR/AffineOps",
    "Arith/IR/ArithOps",
    "Async/IR/AsyncOps",
    "Bufferization/IR/BufferizationOps",
    "Complex/IR/ComplexOps",
    "ControlFlow/IR/ControlFlowOps",
    "EmitC/IR/EmitC",
    "GPU/IR/GPUOps",
    "Index/IR/IndexOps",
    "LLVMIR/LLVMOps",
    "Linalg/IR/LinalgOps",
    "Math/IR/MathOps",
    "MemRef/IR/MemRefOps",
    "SCF/IR/SCFOps",
    "SPIRV/IR/SPIRVOps",
    "Shape/IR/ShapeOps",
    "Tensor/IR/TensorOps",
    "Tosa/IR/TosaOps",
    "UB/IR/UBOps",
    "Vector/IR/VectorOps",
];

/// For each op: the uses that are drawn, the valid ones that are kept, and the changes to each.
const DRAWN: usize = 16;
const KEPT: usize = 3;
const MUTANTS: usize = 8;
const FLOW_GRAPHS: usize = 500;

/// How our verdicts compare with those of `mlir-opt`.
#[derive(Default)]
struct Tally {
    valid: usize,
    /// Valid ops with no finding.
    proved: usize,
    broken: usize,
    caught: usize,
}

impl Tally {
    fn add(&mut self, is_valid: bool, ours: &Verdict) {
        self.valid += usize::from(is_valid);
        self.proved += usize::from(is_valid && *ours == Verdict::Valid);
        self.broken += usize::from(!is_valid);
        self.caught += usize::from(!is_valid && matches!(ours, Verdict::Broken(_)));
    }

    fn print(&self, what: &str) {
        let Self { valid, proved, broken, caught } = *self;
        let percent = 100.0 * caught as f64 / broken.max(1) as f64;
        println!(
            "{what:>12}: {valid:5} valid, {proved:5} with no finding; \
             {broken:5} broken, {caught:5} with an error ({percent:.1}%)"
        );
    }
}

fn registry() -> Result<Registry> {
    let (include, mut registry) = (llvm()?.join("include"), Registry::default());
    let files = DIALECTS.map(|name| include.join(format!("mlir/Dialect/{name}.td"))).into();
    for op in (Sources { files, include_dirs: vec![include], dialect: None }).load()? {
        registry.define(Definition::new(op.def, None)?)?;
    }
    Ok(registry)
}

pub fn check() -> Result<()> {
    let (registry, mut rng) = (registry()?, Rng::with_seed(4));
    let mut judge = Judge::new(&registry)?;
    let ops = registry.ops();
    let open = ops.iter().filter(|op| !opsmith_ir::unchecked(op).is_empty()).count();
    println!("{} ops, {open} with a constraint that only C++ states", ops.len());

    let seeds = case::seeds()?;
    let mut drawn = seeds.clone();
    for op in ops.iter().filter(|op| op.regions.is_empty() && op.successors.is_empty()) {
        drawn.extend(draw::uses(op, DRAWN, &mut rng)?);
    }
    let (mut at_random, mut kept) = (Tally::default(), BTreeMap::<_, Vec<_>>::new());
    for (position, is_valid, ours) in judge.compare(drawn.iter().map(Case::program))? {
        ensure!(
            is_valid || position >= seeds.len(),
            "a seed is broken: {}",
            seeds[position].program()
        );
        at_random.add(is_valid, &ours);
        if is_valid {
            kept.entry(&drawn[position].op).or_default().push(&drawn[position]);
        }
    }
    at_random.print("drawn");

    let originals = kept.values().flat_map(|uses| uses.iter().cycle().take(KEPT));
    let originals = originals.flat_map(|original| [original; MUTANTS]);
    let mutants: Vec<_> = originals.map(|original| mutate::mutant(original, &mut rng)).collect();
    let (mut all, mut by_dialect) = (Tally::default(), BTreeMap::<_, Tally>::new());
    for (position, is_valid, ours) in judge.compare(mutants.iter().map(Case::program))? {
        let dialect = mutants[position].op.split('.').next().unwrap_or_default();
        by_dialect.entry(dialect).or_default().add(is_valid, &ours);
        all.add(is_valid, &ours);
    }
    println!("valid uses of {} ops, each with one change:", kept.len());
    by_dialect.iter().for_each(|(dialect, tally)| tally.print(dialect));
    all.print("all");

    let mut flow = Tally::default();
    for (_, is_valid, ours) in judge.compare((0..FLOW_GRAPHS).map(|_| flow::program(&mut rng)))? {
        flow.add(is_valid, &ours);
    }
    flow.print("control flow");

    judge.finish()?;
    ensure!(flow.caught == flow.broken, "a fault of control flow has no error");
    ensure!(all.caught * 10 >= all.broken * 9, "fewer than 90% of broken ops have an error");
    Ok(())
}
