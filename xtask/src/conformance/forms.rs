//! TensorFlow's live registry, against each form of definitions and against the catalogue.

use crate::tools::{definition_files, llvm, peer_script, root, run, scratch};
use anyhow::{Result, ensure};
use opsmith_codegen::{Form, convert::convert, generate::Config, load::Sources, oplist};
use opsmith_model::{OpDef, words::commas};
use opsmith_proto::{self as proto, OpList};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, time::Instant};

/// Every op must come back from every form but TableGen, which has a suite of its own.
pub fn round_trips() -> Result<()> {
    let folder = scratch("forms")?;
    let live = registry(&folder)?;
    let defs = load([folder.join("ops.pb")])?;
    agree("TensorFlow's text", &live, &messages(&load([folder.join("ops.pbtxt")])?)?)?;
    for form in [Form::Yaml, Form::OpList, Form::Pbtxt] {
        agree(form.name(), &live, &messages(&load([write(&defs, form, &folder)?])?)?)?;
    }
    for form in [Form::Op, Form::RegisterOp] {
        let back = load([write(&defs, form, &folder)?])?;
        agree(
            &format!("{form}, but for prose and full types"),
            &signatures(&defs)?,
            &signatures(&back)?,
        )?;
    }
    let [text, parsed] = ["written.pbtxt", "parsed.pb"].map(|name| folder.join(name));
    run(peer_script("messages.py")?.arg("parse").args([&text, &parsed]))?;
    agree("our text, read by TensorFlow", &live, &decode(&parsed)?)
}

/// YAML must hold all that ODS says of some of MLIR's largest dialects.
pub fn ods_in_yaml() -> Result<()> {
    let (folder, include) = (scratch("ods-in-yaml")?, llvm()?.join("include"));
    let files = [
        "Arith/IR/ArithOps",
        "LLVMIR/LLVMOps",
        "OpenMP/OpenMPOps",
        "SPIRV/IR/SPIRVOps",
        "Tosa/IR/TosaOps",
    ];
    let files = files.map(|file| include.join(format!("mlir/Dialect/{file}.td"))).into();
    let ops = Sources { files, include_dirs: vec![include], dialect: None }.load()?;
    let defs: Vec<_> = ops.into_iter().map(|op| op.def).collect();
    ensure!(load([write(&defs, Form::Yaml, &folder)?])? == defs, "YAML changed some ops");
    println!("{} ops come back from YAML exactly", defs.len());
    Ok(())
}

/// All of `ops/` together must define each of TensorFlow's ops once, and no other.
pub fn catalogue() -> Result<()> {
    let folder = scratch("catalogue")?;
    registry(&folder)?;
    agree("ops/", &signatures(&load([folder.join("ops.pb")])?)?, &signatures(&all_ops()?)?)
}

/// Ten times the catalogue must take about ten times as long to read, in each form.
pub fn scaling() -> Result<()> {
    const MOST: f64 = 15.0;
    let folder = scratch("scaling")?;
    let mut once = all_ops()?;
    // A rewrite's pattern must name its own op, which a renamed copy's would not.
    once.iter_mut().for_each(|def| def.rewrites.clear());
    let copy = |number| {
        once.iter().map(move |def| OpDef { name: format!("{}{number}x", def.name), ..def.clone() })
    };
    let tenfold: Vec<_> = (0..10).flat_map(copy).collect();
    let mut worst = 0f64;
    for form in Form::ALL {
        let seconds = |defs| {
            let file = write(defs, form, &folder)?;
            let start = Instant::now();
            load([file]).map(|_| start.elapsed().as_secs_f64())
        };
        let (small, large) = (seconds(&once)?, seconds(&tenfold)?);
        println!("{form:12} {small:6.2} s, and {large:6.2} s for ten times: {:.1}x", large / small);
        worst = worst.max(large / small);
    }
    ensure!(worst <= MOST, "ten times the ops cost {worst:.1} times as much");
    Ok(())
}

/// Writes `ops.pb` and `ops.pbtxt`, and returns their ops.
fn registry(folder: &Path) -> Result<Vec<proto::OpDef>> {
    run(peer_script("messages.py")?.arg("registry").arg(folder))?;
    decode(&folder.join("ops.pb"))
}

fn decode(path: &Path) -> Result<Vec<proto::OpDef>> {
    Ok(proto::decode::<OpList>(fs::read(path)?.into())?.op)
}

fn all_ops() -> Result<Vec<OpDef>> {
    let mut files = Config::read(&root().join(Config::FILE))?.sources.files;
    files.extend(definition_files("ops/catalogue")?);
    let mut ops = load(files)?;
    // The ops that hold regions, and the one that ends them, exist only in MLIR.
    ops.retain(|def| def.dialect == "tf" && def.regions.is_empty() && def.name != "Yield");
    Ok(ops)
}

fn load(files: impl Into<Vec<PathBuf>>) -> Result<Vec<OpDef>> {
    let ops = Sources { files: files.into(), ..Sources::default() }.load()?;
    Ok(ops.into_iter().map(|op| op.def).collect())
}

fn write(defs: &[OpDef], form: Form, folder: &Path) -> Result<PathBuf> {
    let file = folder.join("written").with_extension(form.suffixes()[0]);
    fs::write(&file, convert(defs, form)?.bytes)?;
    Ok(file)
}

fn messages(defs: &[OpDef]) -> Result<Vec<proto::OpDef>> {
    Ok(defs.iter().map(oplist::to_message).collect::<Result<_, _>>()?)
}

/// The messages, without prose or full types.
fn signatures(defs: &[OpDef]) -> Result<Vec<proto::OpDef>> {
    let mut bare: Vec<_> = defs.iter().map(OpDef::signature).collect();
    let args = bare.iter_mut().flat_map(|def| def.inputs.iter_mut().chain(&mut def.outputs));
    args.for_each(|arg| arg.full_type = None);
    messages(&bare)
}

fn agree(what: &str, theirs: &[proto::OpDef], ours: &[proto::OpDef]) -> Result<()> {
    let [theirs, ours]: [BTreeMap<_, _>; 2] =
        [theirs, ours].map(|ops| ops.iter().map(|op| (&op.name, op)).collect());
    let names = theirs.keys().chain(ours.keys()).copied();
    let different: BTreeSet<_> = names.filter(|name| theirs.get(name) != ours.get(name)).collect();
    let same = theirs.keys().filter(|&name| !different.contains(name)).count();
    println!("{what}: {same} of {} ops are the same", theirs.len());
    for &name in different.iter().take(20) {
        for (side, ops) in [("TensorFlow", &theirs), ("opsmith", &ours)] {
            println!(
                "{side:>10}: {}",
                ops.get(name).map_or("none".into(), |&op| proto::to_line(op))
            );
        }
    }
    ensure!(different.is_empty(), "{what}: these differ: {}", commas(different));
    Ok(())
}
