//! Telling TensorFlow's own ops from those that only share a name, or a dialect, with them.

use super::Definition;
use crate::Op;
use opsmith_model::compose::STOCK;
use rustc_hash::FxHashSet;
use std::sync::LazyLock;

/// The names of the ops that TensorFlow 2.22.1 registers (The TensorFlow Authors, Apache-2.0).
const NAMES: &str = include_str!("stock.txt");

fn has_op(name: &str) -> bool {
    static ALL: LazyLock<FxHashSet<&str>> = LazyLock::new(|| NAMES.split_whitespace().collect());
    ALL.contains(name)
}

impl Definition {
    /// Whether TensorFlow has this op with no library loaded.
    pub fn is_stock(&self) -> bool {
        self.dialect == STOCK && has_op(&self.name)
    }
}

impl<'a> Op<'a> {
    /// The op's name in a GraphDef. One that TensorFlow would take for its own keeps its dialect.
    pub(crate) fn graph_def_name(self) -> &'a str {
        let is_foreign = self.definition().is_ok_and(|def| def.dialect != STOCK);
        if is_foreign && has_op(self.op_name()) { self.full_name() } else { self.op_name() }
    }
}
