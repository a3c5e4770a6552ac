//! What is worth saying about a program before it runs.

use super::Severity;
use crate::builder::undeclared;
use crate::{Graph, Op};

impl Graph {
    /// Control flow that could not be raised, and attrs that are ignored. Unlike
    /// [`Graph::findings`], this checks no op against its definition unless it has such an attr.
    pub fn warnings(&self) -> Vec<String> {
        let is_suspect = |op: &Op| {
            op.definition().is_ok_and(|def| undeclared(def, op.stored_attrs()).next().is_some())
        };
        let findings = self.ops().filter(is_suspect).flat_map(Op::findings);
        let warnings = findings.filter(|it| it.severity == Severity::Warning).map(|it| it.message);
        self.carried.unraised.iter().map(ToString::to_string).chain(warnings).collect()
    }
}
