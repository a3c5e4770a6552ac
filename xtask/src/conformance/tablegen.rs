//! TableGen and ODS, against `llvm-tblgen` and `mlir-tblgen`.

use crate::tools::{llvm, peer_script, root, run, scratch, tblgen, td_files};
use anyhow::{Result, ensure};
use opsmith_codegen::tablegen::Loader;
use opsmith_codegen::{load::Sources, ods};
use opsmith_model::{AttrDef, OpDef, words::commas};
use serde_json::Value;
use std::path::{Path, PathBuf};
use std::{fs, thread};

/// How many of MLIR 22's files LLVM evaluates alone.
const MLIR_FILES: usize = 295;

/// Each file that LLVM evaluates must give LLVM's records, and each of its ops a valid definition.
pub fn records() -> Result<()> {
    let include = llvm()?.join("include");
    let mlir = compare_records("MLIR", &include.join("mlir"))?;
    ensure!(mlir == MLIR_FILES, "LLVM evaluates {mlir} of MLIR's files, not {MLIR_FILES}");
    compare_records("LLVM", &include.join("llvm"))?;
    compare_records("our own tests", &root().join("codegen/src/tablegen/cases"))?;
    Ok(())
}

/// Returns how many of the folder's files LLVM evaluates.
fn compare_records(whose: &str, folder: &Path) -> Result<usize> {
    let mut loader = Loader::new(&[llvm()?.join("include")]);
    let (mut files, mut ops, mut failed) = (0, 0, Vec::new());
    for file in td_files(folder)? {
        let output = tblgen("llvm-tblgen", &file)?.arg("--dump-json").output()?;
        if !output.status.success() {
            continue;
        }
        files += 1;
        match compare_file(&mut loader, &file, &output.stdout) {
            Ok(count) => ops += count,
            Err(error) => {
                println!("{}: {error}", file.display());
                failed.push(file.display().to_string());
            }
        }
    }
    println!(
        "{whose}: {} of {files} files are the same, and give {ops} valid ops",
        files - failed.len()
    );
    ensure!(failed.is_empty(), "these differ: {}", commas(failed));
    Ok(files)
}

/// Returns how many ops the file has.
fn compare_file(loader: &mut Loader, file: &Path, expected: &[u8]) -> Result<usize> {
    let records = loader.evaluate(file)?;
    let (theirs, ours) = thread::scope(|scope| {
        let theirs = scope.spawn(|| serde_json::from_slice(expected).map(comparable));
        let ours = serde_json::to_value(&records).map(comparable);
        (theirs.join().expect("parsing does not panic"), ours)
    });
    let (theirs, ours) = (theirs?, ours?);
    let mut names =
        [&theirs, &ours].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
    if let Some(name) = names.find(|&name| theirs[name] != ours[name]) {
        anyhow::bail!("`{name}` differs\n   LLVM: {}\nopsmith: {}", theirs[name], ours[name]);
    }
    let ops = ods::ops(&records)?;
    ops.iter().try_for_each(|op| op.check().or(()))?;
    let expected = theirs["!instanceof"]["Op"].as_array().map_or(0, Vec::len);
    ensure!(ops.len() == expected, "{} of {expected} ops reach the model", ops.len());
    Ok(ops.len())
}

/// The JSON without what only helps a person to read it.
fn comparable(mut json: Value) -> Value {
    let mut pending = vec![&mut json];
    while let Some(value) = pending.pop() {
        match value {
            Value::Object(fields) => {
                fields.retain(|name, _| name != "!locs" && name != "printable");
                pending.extend(fields.values_mut());
            }
            Value::Array(items) => pending.extend(items),
            _ => {}
        }
    }
    json
}

/// TensorFlow's ops must come back from the `.td` that we write, and MLIR must accept it.
pub fn round_trip() -> Result<()> {
    let folder = scratch("ods")?;
    run(peer_script("messages.py")?.arg("registry").arg(&folder))?;
    let registry = Sources { files: vec![folder.join("ops.pb")], ..Sources::default() }.load()?;
    let defs: Vec<_> = registry.into_iter().map(|op| op.def).collect();
    let file = folder.join("tensorflow.td");
    fs::write(&file, ods::print(&defs))?;
    generate_cpp(&file, &folder)?;
    for (headers, include_dirs) in [("our", vec![]), ("MLIR's", vec![llvm()?.join("include")])] {
        let back = read(&file, &include_dirs)?;
        ensure!(back.len() == defs.len(), "{} of {} ops come back", back.len(), defs.len());
        let different: Vec<_> =
            defs.iter().zip(&back).filter(|(a, b)| held(a) != held(b)).collect();
        println!(
            "over {headers} headers, {} of {} ops are the same",
            defs.len() - different.len(),
            defs.len()
        );
        for (written, read) in different.iter().take(5) {
            println!("written: {:?}\n   read: {:?}", held(written), held(read));
        }
        ensure!(
            different.is_empty(),
            "these differ: {}",
            commas(different.iter().map(|it| &it.0.name))
        );
    }
    Ok(())
}

/// What ODS can hold of a TensorFlow op.
fn held(def: &OpDef) -> OpDef {
    let OpDef { mut inputs, mut outputs, mut attrs, .. } = def.signature();
    inputs.iter_mut().chain(&mut outputs).for_each(|arg| arg.full_type = None);
    for attr in attrs.iter_mut().filter(|attr| def.derivations(attr).next().is_some()) {
        *attr = AttrDef { default: None, minimum: None, ..attr.clone() };
    }
    attrs.sort_by(|a, b| a.name.cmp(&b.name));
    OpDef { inputs, outputs, attrs, ..OpDef::new(&def.dialect, &def.name) }
}

/// Our base files must give the ops that MLIR's headers give, and suit MLIR's generators.
pub fn base_files() -> Result<()> {
    let folder = scratch("base-files")?;
    let real = [llvm()?.join("include")];
    let mut ops = 0;
    for file in td_files(&root().join("codegen/src/ods/cases"))? {
        let Ok(theirs) = read(&file, &real) else { continue };
        ensure!(read(&file, &[])? == theirs, "{} reads differently", file.display());
        let written = folder.join("written.td");
        fs::write(&written, ods::print(&theirs))?;
        generate_cpp(&written, &folder)?;
        ops += theirs.len();
    }
    generate_cpp(&root().join("codegen/src/ods/cases/tensorflow.td"), &folder)?;
    println!(
        "{ops} ops are the same over our headers and MLIR's, and MLIR accepts them as written"
    );
    Ok(())
}

fn read(file: &Path, include_dirs: &[PathBuf]) -> Result<Vec<OpDef>> {
    Ok(ods::read(file, include_dirs)?.into_iter().map(|op| op.def).collect())
}

fn generate_cpp(file: &Path, folder: &Path) -> Result<()> {
    for generator in ["--gen-op-decls", "--gen-op-defs"] {
        let mut command = tblgen("mlir-tblgen", file)?;
        // After MLIR's own headers, this supplies only the TensorFlow ones.
        command.arg("-I").arg(root().join("codegen/include"));
        run(command.arg(generator).arg("-o").arg(folder.join("generated.inc")))?;
    }
    Ok(())
}
