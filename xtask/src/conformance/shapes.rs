//! Shape rules, against TensorFlow's inference and against what its kernels compute.
//!
//! `SHAPES_ONLY=MatMul,linalg` narrows the suite to some ops or files; `SHAPES_SEED` varies it.

mod judge;
mod peer;

use crate::tools::{definition_files, scratch};
use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use judge::{Flaw, Verdict};
use opsmith_cases::Drawer;
use opsmith_codegen::load::Sources;
use opsmith_ir::{Definition, ShapeFunction, shapes};
use opsmith_model::{OpDef, ShapeFn, Trait};
use peer::Peer;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::{env, fmt::Write, fs};

const LEAST_CHECKED_IN_CATALOGUE: usize = 700;

/// TensorFlow's inference cannot judge these. For two it takes a handle's own shape for that of
/// what it holds; for the last it keeps the axes of indices that its kernel flattens.
const MISINFERRED: [&str; 3] = ["QueueSizeV2", "ResourceGatherNd", "TensorListGather"];

/// A folder of definitions, and what its rules must achieve.
struct Folder {
    path: &'static str,
    draws_per_op: usize,
    must_know_all: bool,
}

const FOLDERS: [Folder; 2] = [
    Folder { path: "ops", draws_per_op: 60, must_know_all: true },
    Folder { path: "ops/catalogue", draws_per_op: 12, must_know_all: false },
];

macro_rules! shape_functions {
    ($($name:ident),* $(,)?) => {
        &[$((concat!("ir::shapes::", stringify!($name)), shapes::$name)),*]
    };
}

const SHAPE_FUNCTIONS: &[(&str, ShapeFunction)] = shape_functions![
    avg_pool2d_grad,
    avg_pool3d_grad,
    batch_to_space,
    bitcast,
    conv2d,
    conv2d_backprop_filter,
    conv2d_backprop_input,
    conv3d,
    conv3d_backprop_filter,
    conv3d_backprop_input,
    depth_to_space,
    depthwise_backprop_filter,
    depthwise_backprop_input,
    depthwise_conv2d,
    einsum,
    ensure_shape,
    equality,
    gather,
    gather_nd,
    image_patches,
    matrix_diag,
    matrix_diag_part,
    matrix_set_diag,
    max_pool2d_grad,
    max_pool3d_grad,
    pad,
    pool2d,
    pool3d,
    scatter_nd,
    shape_n,
    slice,
    space_to_batch,
    space_to_depth,
    split_v,
    strided_slice,
    tensor_scatter,
    unpad,
    unsorted_segments
];

/// No rule may be wrong, and those of ops with kernels must know all that TensorFlow knows.
pub fn check() -> Result<()> {
    let only = env::var("SHAPES_ONLY").ok();
    let seed: u64 = env::var("SHAPES_SEED").map_or(Ok(1), |seed| seed.parse())?;
    let work = scratch("shapes")?;
    let mut peer = Peer::start(&work)?;
    let (mut failures, mut vague) = (0, String::new());
    for folder in FOLDERS {
        let defs = load(folder.path, only.as_deref())?;
        let (mut uses, mut checked, mut with_results, mut exact) = (0, 0, 0, 0);
        for def in defs.iter().filter(|def| has_rule(def) && !MISINFERRED.contains(&&*def.name)) {
            let own = BuildHasherDefault::<DefaultHasher>::new().hash_one((&def.name, seed));
            let drawer = Drawer::new(def, Rng::with_seed(own));
            let verdict = Verdict::of(def, drawer, folder.draws_per_op, &mut peer)?;
            uses += verdict.uses;
            for (flaw, example) in &verdict.flaws {
                if *flaw == Flaw::KnowsLess && !folder.must_know_all {
                    writeln!(vague, "{}: {example}", def.name)?;
                } else {
                    println!("{} {flaw}: {example}", def.name);
                    failures += 1;
                }
            }
            if verdict.flaws.keys().all(|&flaw| flaw == Flaw::KnowsLess) {
                checked += 1;
                with_results += usize::from(!def.outputs.is_empty());
                exact += usize::from(verdict.flaws.is_empty());
            }
        }
        println!(
            "{}: {checked} of {} ops have a rule that passed on accepted uses ({with_results} with \
             results); {exact} know all that TensorFlow knows; {uses} uses",
            folder.path,
            defs.len(),
        );
        let is_whole_catalogue = only.is_none() && !folder.must_know_all;
        failures += usize::from(is_whole_catalogue && with_results < LEAST_CHECKED_IN_CATALOGUE);
    }
    fs::write(work.join("knows-less.txt"), vague)?;
    ensure!(failures == 0, "{failures} checks of shape rules failed");
    Ok(())
}

fn has_rule(def: &OpDef) -> bool {
    let args = if def.outputs.is_empty() { &def.inputs } else { &def.outputs };
    let is_implied = def.body.is_some() || def.has(Trait::View);
    is_implied || def.shape_fn.is_some() || args.iter().any(|arg| arg.shape.is_some())
}

/// The ops of the `tf` dialect in a folder.
fn load(folder: &str, only: Option<&str>) -> Result<Vec<Definition>> {
    let files = definition_files(folder)?;
    let wanted = |name: &str| only.is_none_or(|only| only.split(',').any(|it| it == name));
    let mut whole = files.clone();
    whole.retain(|file| file.file_stem().is_some_and(|stem| wanted(&stem.to_string_lossy())));
    let whole = Sources { files: whole, ..Sources::default() }.load()?;
    let ops = Sources { files, ..Sources::default() }.load()?.into_iter().map(|op| op.def);
    ops.filter(|def| def.dialect == "tf")
        .filter(|def| wanted(&def.name) || whole.iter().any(|op| op.def.name == def.name))
        .map(define)
        .collect()
}

fn define(def: OpDef) -> Result<Definition> {
    let Some(ShapeFn::Rust(path)) = &def.shape_fn else { return Ok(Definition::new(def, None)?) };
    let function = SHAPE_FUNCTIONS.iter().find(|(name, _)| name == path);
    let function = function.with_context(|| format!("add `{path}` to `SHAPE_FUNCTIONS`"))?.1;
    Ok(Definition::new(def, Some(function))?)
}
