//! Programs as MLIR text.
//!
//! Reading has two steps: `parse` makes a tree in which every op has the generic form, and
//! `resolve` ties its names together into a graph.

mod custom;
mod executor;
mod flow;
mod location;
mod parse;
mod print;
mod resolve;
mod tensorflow;
#[cfg(test)]
mod tests;
mod tree;

use crate::bind::segment_attr;
use crate::{Graph, Registry};
use opsmith_model::input::tidy;
use opsmith_model::ods::AttrConstraint;
use opsmith_model::{AttrDef, AttrKind, OpDef, Result, Side};
use std::sync::LazyLock;

impl Graph {
    /// Reads MLIR text. Each part between `// -----` lines becomes a module of its own.
    ///
    /// An op that is unknown or invalid is kept, for [`Graph::verify`] to report with all others.
    pub fn from_mlir(text: &str, registry: &Registry) -> Result<Self> {
        let text = &*tidy(text);
        resolve::program(parse::file(text, registry)?, text, registry)
    }

    /// The graph as MLIR text. Fails if a value has no type, as its op does not verify.
    pub fn to_mlir(&self) -> Result<String> {
        print::program(self)
    }
}

/// How any op's `operandSegmentSizes` and `resultSegmentSizes` are declared.
static SEGMENT_SIZES: LazyLock<AttrDef> = LazyLock::new(|| {
    let ods = AttrConstraint { storage: "DenseI32ArrayAttr".into(), ..Default::default() };
    AttrDef { list: true, ods: Some(ods.into()), ..AttrDef::new("sizes", AttrKind::Int) }
});

/// The declaration that says how an attr's value is spelled.
fn declaration<'a>(def: Option<&'a OpDef>, name: &str) -> Option<&'a AttrDef> {
    let is_segments =
        |def| [Side::Input, Side::Output].iter().any(|&it| segment_attr(def, it) == Some(name));
    def.and_then(|def| if is_segments(def) { Some(&*SEGMENT_SIZES) } else { def.attr(name) })
}
