//! Definitions from any form to any other.
//!
//! No printer lists what it drops: the output is read back, and compared with what went in.

mod loss;
mod lower;
#[cfg(test)]
mod tests;

pub use loss::Loss;

use crate::load::Sources;
use crate::{Form, ods, oplist, yaml};
use opsmith_model::OpDef;
use opsmith_proto::{self as proto, OpList};
use opsmith_syntax::{Diagnostic, Diagnostics, op, spec};
use rustc_hash::{FxHashMap, FxHashSet};
use std::io::Write;

/// What a file of `REGISTER_OP` chains needs in order to compile.
const INCLUDES: &str = "\
#include \"tensorflow/core/framework/common_shape_fns.h\"
#include \"tensorflow/core/framework/op.h\"
";

/// A file of definitions.
#[derive(Clone, Debug)]
pub struct Converted {
    /// Its contents.
    pub bytes: Vec<u8>,
    /// What its form could not hold.
    pub losses: Vec<Loss>,
}

/// Writes definitions in another form. An op that the form cannot state is left out, as a loss.
pub fn convert(defs: &[OpDef], to: Form) -> Result<Converted, Diagnostics> {
    let mut losses = loss::Losses::default();
    let (mut originals, mut lowered, mut names) = (Vec::new(), Vec::new(), FxHashSet::default());
    for def in defs {
        match lower::lower(def, to) {
            Ok(held) if names.insert(held.full_name()) => {
                originals.push(def);
                lowered.push(held);
            }
            Ok(held) => {
                losses.leave_out(def, format!("another op is called `{}` there", held.name))
            }
            Err(cause) => losses.leave_out(def, cause),
        }
    }
    let bytes = print(&lowered, to).map_err(|error| Diagnostic::general(error.to_string()))?;
    let read = read_back(&bytes, to)?;
    for (original, held) in originals.into_iter().zip(&lowered) {
        match read.get(&held.full_name()) {
            Some(back) => losses.compare(original, back),
            None => losses.leave_out(original, "it does not read back under its name"),
        }
    }
    Ok(Converted { bytes, losses: losses.into_list() })
}

fn print(defs: &[OpDef], to: Form) -> opsmith_model::Result<Vec<u8>> {
    let list =
        || defs.iter().map(oplist::to_message).collect::<Result<_, _>>().map(|op| OpList { op });
    Ok(match to {
        Form::Op => op::print(defs).into(),
        Form::Yaml => yaml::print(defs).into(),
        Form::OpList => proto::encode(&list()?),
        Form::Pbtxt => proto::to_text(&list()?).into(),
        Form::RegisterOp => defs
            .iter()
            .fold(INCLUDES.to_owned(), |file, def| file + "\n" + &spec::print(def))
            .into(),
        Form::Td => ods::print(defs).into(),
    })
}

/// The ops that a later reader of `bytes` will see, by their full names.
fn read_back(bytes: &[u8], form: Form) -> Result<FxHashMap<String, OpDef>, Diagnostics> {
    let suffix = format!(".{}", form.suffixes()[0]);
    let file = tempfile::NamedTempFile::with_suffix(suffix)
        .and_then(|mut file| file.write_all(bytes).map(|()| file))
        .map_err(|error| Diagnostic::general(format!("cannot write a temporary file: {error}")))?;
    let sources = Sources { files: vec![file.path().into()], ..Sources::default() };
    let ops = sources.load().map_err(|mut errors| {
        let message = format!("these definitions would not read back as {form}");
        errors.0.insert(0, Diagnostic::general(message).help("YAML holds any op".to_owned()));
        errors
    })?;
    Ok(ops.into_iter().map(|op| (op.def.full_name(), op.def)).collect())
}
