//! Writing a failure as files that `opsmith run` takes.

use crate::Check;
use crate::fault::{Fault, Property, guarded};
use crate::program::{Known, Program};
use crate::trial::{Trial, file_name};
use opsmith_ir::{Definition, Error, Format, Result};
use opsmith_runtime::{Runtime, npy, probe};
use std::{env, fs, path::PathBuf};

/// Saves the program with its feeds and definitions, and says how to run it.
pub fn save(check: &Check, trial: &Trial, fault: &Fault) -> Result<String> {
    let program = match &fault.program {
        Some(program) => Program::clone(program),
        None => guarded(|| Program::plain(trial, Known::All)).map_err(Error::defect)??,
    };
    let root = check.folder.clone().map_or_else(default_folder, Ok)?;
    let folder = root.join(file_name(trial.def.full_name()));
    let write = |name: &str, bytes: &[u8]| {
        let written =
            fs::create_dir_all(&folder).and_then(|()| fs::write(folder.join(name), bytes));
        written.map_err(|error| Error::invalid(error).within(folder.display()))
    };
    write("program.pbtxt", &program.graph.encode(Format::GraphDefText)?)?;

    let mut command = String::from("opsmith run program.pbtxt");
    for (value, tensor) in &program.feeds {
        let name = program.graph.producer(*value)?.name();
        npy::write(folder.join(format!("{name}.npy")), tensor)?;
        command += &format!(" --feed {name}={name}.npy");
    }
    for value in &program.fetches {
        command += &format!(" --fetch {}", program.graph.value_name(*value)?);
    }
    let is_custom = guarded(|| needs_own_kernels(check, trial, &program)).unwrap_or(true);
    let own = own_ops(&trial.def);
    if !is_custom && !own.is_empty() {
        write("ops.op", opsmith_syntax::op::print(own.iter().map(|it| &**it)).as_bytes())?;
        command += " --ops ops.op";
    }
    let hint = match fault.property {
        _ if is_custom => {
            "\n  (that takes an `opsmith` with your kernels: see `opsmith_cli::Toolkit`)"
        }
        Some(Property::Fusion) => "\n  (and again with --unoptimized)",
        _ => "",
    };
    Ok(format!("saved in {}\n  replay there: {command}{hint}", folder.display()))
}

/// Whether the installed command would lack a kernel, or would run a body in its place.
fn needs_own_kernels(check: &Check, trial: &Trial, program: &Program) -> bool {
    let (built_in, call) = (Runtime::new(), trial.call(trial.tensors()));
    probe::has_kernel(&check.runtime, &call) != probe::has_kernel(&built_in, &call)
        || !built_in.lacks(program.graph.ops()).is_empty()
}

/// Beside the folder of the test binaries.
fn default_folder() -> Result<PathBuf> {
    let binary = env::current_exe().map_err(Error::invalid)?;
    Ok(binary.parent().unwrap_or(&binary).with_file_name("opsmith-check"))
}

/// The op, and all that it calls, but for the built-in ones.
fn own_ops(def: &Definition) -> Vec<Definition> {
    let (mut own, mut pending) = (Vec::<Definition>::new(), vec![def.clone()]);
    while let Some(def) = pending.pop() {
        if !def.is_stock() && own.iter().all(|it| it.full_name() != def.full_name()) {
            let calls = def.compositions().flat_map(|(_, expr)| expr.calls());
            pending.extend(calls.filter_map(|call| def.callee(call).ok()));
            own.push(def);
        }
    }
    own
}
