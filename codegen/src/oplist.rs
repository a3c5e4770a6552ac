//! TensorFlow's `OpList`, binary and text.

mod message;
#[cfg(test)]
mod tests;

pub use message::{from_message, to_message};

use opsmith_model::input::Implied;
use opsmith_proto::{self as proto, Bytes, Implies, OpList};
use opsmith_syntax::{Diagnostic, Diagnostics, Located, Source};
use std::sync::Arc;

/// Reads the binary format. `name` is what messages call the file.
pub(crate) fn read_binary(
    name: &str,
    bytes: Bytes,
    dialect: &str,
) -> Result<Vec<Located>, Diagnostics> {
    let list: OpList = proto::decode(bytes)
        .map_err(|error| Diagnostic::general(format!("{name}: {error}")).help(HELP.to_owned()))?;
    // A binary file has no lines, so errors point into a list of its ops.
    let names: String =
        list.op.iter().map(|op| format!("op {{ name: \"{}\" }}\n", op.name)).collect();
    locate(&list, &Source::new(name, &names), dialect)
}

/// Reads the text format.
pub fn read_text(source: &Arc<Source>, dialect: &str) -> Result<Vec<Located>, Diagnostics> {
    let list = proto::parse_text(&source.text).map_err(|error| {
        let help = (error.range.start == 0).then(|| HELP.to_owned());
        Diagnostic::new(source.span(error.range), error.message).help(help)
    })?;
    locate(&list, source, dialect)
}

const HELP: &str = "definitions in a .pb or .pbtxt file are an OpList, not a GraphDef";

fn locate(list: &OpList, source: &Arc<Source>, dialect: &str) -> Result<Vec<Located>, Diagnostics> {
    // The parser keeps no positions, but each op's name is a string that follows the last one's.
    let mut strings = source.text.split_inclusive(['"', '\'']).scan(0, |end, piece| {
        let start = std::mem::replace(end, *end + piece.len());
        Some(start..*end - 1)
    });
    let (mut ops, mut errors) = (Vec::new(), Diagnostics::default());
    let mut implied = Implied::default();
    for op in &list.op {
        let name = strings.find(|range| source.text.get(range.clone()) == Some(&op.name));
        let span = source.span(name.unwrap_or_default());
        op.count_implied(&mut implied)
            .map_err(|it| Diagnostic::new(span.clone(), it.to_string()))?;
        match from_message(op, dialect) {
            Ok(def) => ops.push(Located { def, span, parts: Vec::new() }),
            Err(error) => errors.add(Diagnostic::new(span, error.to_string())),
        }
    }
    errors.or(ops)
}
