//! Finding every fault of a graph.

mod dominance;
mod hooks;
mod region_flow;
mod structure;
mod symbols;
mod traits;
mod warnings;

#[cfg(test)]
mod tests;

pub use hooks::Hooks;
pub(crate) use traits::{Demand, Rule, demand};

use crate::bind::{Unchecked, check_constraints};
use crate::builder::undeclared;
use crate::{Bound, Definition, Graph, Op, OpId, Region, ValueId};
use dominance::Dominance;
use opsmith_model::words::commas;
use opsmith_model::{Error, Fact, Result, Type};
use std::fmt;

/// How much a [`Finding`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// The program is invalid.
    Error,
    /// The program is valid, but perhaps not as meant.
    Warning,
    /// An op has a constraint that could not be evaluated.
    Unchecked,
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Unchecked => "unchecked",
        })
    }
}

/// Something that the verifier has to say about an op.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// How much it matters.
    pub severity: Severity,
    /// The op.
    pub op: OpId,
    /// The line of MLIR text that the op was read from.
    pub line: Option<u32>,
    /// What was found, with the op's place and name.
    pub message: String,
}

impl Graph {
    /// Checks every op against its definition. The error lists all that are invalid.
    pub fn verify(&self) -> Result<()> {
        let findings = Verifier::run(&Hooks::default(), self.ops().filter(|&it| !is_sound(it)));
        let errors = findings.into_iter().filter(|it| it.severity == Severity::Error);
        Error::all(errors.map(|finding| Error::invalid(finding.message))).map_or(Ok(()), Err)
    }

    /// All that the verifier has to say, op by op.
    pub fn findings(&self) -> Vec<Finding> {
        self.findings_with(&Hooks::default())
    }

    /// Like [`Graph::findings`], with Rust in the place of the C++ that `hooks` name.
    pub fn findings_with(&self, hooks: &Hooks) -> Vec<Finding> {
        Verifier::run(hooks, self.ops())
    }
}

impl<'a> Op<'a> {
    /// All that the verifier has to say about this op.
    pub fn findings(self) -> Vec<Finding> {
        Verifier::run(&Hooks::default(), [self])
    }

    /// The types of the operands, as the program wrote them.
    pub fn operand_types(self) -> Result<Vec<&'a Type>> {
        self.operands().iter().map(|&value| self.graph().written_type(value)).collect()
    }

    /// The types of the results, as the program wrote them.
    pub fn result_types(self) -> Result<Vec<&'a Type>> {
        self.results().map(|value| self.graph().written_type(value)).collect()
    }

    /// The regions that it holds.
    pub fn held(self) -> impl DoubleEndedIterator<Item = Region<'a>> {
        self.regions().iter().flat_map(move |&id| self.graph().region_with(id))
    }

    /// Whether its definition has the ODS trait or interface of this name.
    pub fn has_trait(self, name: &str) -> bool {
        self.kind().definition().is_some_and(|def| def.ods_traits.iter().any(|it| it.name == name))
    }
}

struct Verifier<'h> {
    hooks: &'h Hooks,
    dominance: Dominance,
    findings: Vec<Finding>,
}

impl<'h> Verifier<'h> {
    fn run<'a>(hooks: &'h Hooks, ops: impl IntoIterator<Item = Op<'a>>) -> Vec<Finding> {
        let mut verifier = Self { hooks, dominance: Dominance::default(), findings: Vec::new() };
        ops.into_iter().for_each(|op| verifier.visit(op));
        // An op is stored after the ops inside it, but written before them.
        verifier.findings.sort_by_key(|finding| finding.line);
        verifier.findings
    }

    fn report(&mut self, severity: Severity, op: Op, text: impl fmt::Display) {
        let message = format!("{op}: {text}");
        self.findings.push(Finding { severity, op: op.id(), line: op.line(), message });
    }

    fn visit(&mut self, op: Op) {
        let name = op.full_name();
        let placement = [self.dominance.check(op), structure::place(op), symbols::declaration(op)];
        for error in placement.into_iter().filter_map(Result::err) {
            self.report(Severity::Error, op, error.within(name));
        }
        match op.definition() {
            Ok(def) => self.visit_defined(op, def),
            Err(error) if op.is_opaque() => self.report(Severity::Unchecked, op, error),
            Err(error) => self.report(Severity::Error, op, error),
        }
    }

    fn visit_defined(&mut self, op: Op, def: &Definition) {
        let name = def.full_name();
        for attr in undeclared(def, op.stored_attrs()) {
            let text = format_args!("{name} has no attr `{attr}`; it is ignored");
            self.report(Severity::Warning, op, text);
        }
        // An operand has no type where an earlier op is at fault, and that one is reported.
        if op.operands().iter().any(|&operand| op.graph().ty(operand).is_err()) {
            return;
        }
        let named = |error: Error| error.within(name);
        match check(op, def).and_then(|unknown| self.hooks.run(op, unknown).map_err(named)) {
            Err(error) => return self.report(Severity::Error, op, error),
            Ok(unknown) if unknown.is_empty() => {}
            Ok(unknown) => {
                let text = format_args!("{name}: not checked: {}", commas(unknown));
                self.report(Severity::Unchecked, op, text);
            }
        }
        if let Err(error) = symbols::references(op) {
            self.report(Severity::Warning, op, named(error));
        }
    }
}

/// Whether an op plainly has no error: it is as it was bound, and reads only what its block has.
fn is_sound(op: Op) -> bool {
    op.is_plain() && op.is_checked() && op.reads_only_earlier_neighbours()
}

/// Checks an op against its definition, and gives the constraints that could not be evaluated.
fn check(op: Op, def: &Definition) -> Result<Vec<Unchecked>> {
    let constraints = def.constraints();
    let is_settled = op.is_checked() && !constraints.need_binding(def, op.stored_attrs());
    let bound = (!is_settled).then(|| bind_again(op, def)).transpose()?;
    let rest = || {
        structure::contents(op, def)?;
        symbols::builtin(op)?;
        region_flow::check(op)?;
        let Some(bound) = &bound else { return constraints.check_place(op).map(|()| Vec::new()) };
        check_constraints(def, bound, Some(op), || Ok([op.operand_types()?, op.result_types()?]))
    };
    rest().map_err(|error| error.within(def.full_name()))
}

fn bind_again(op: Op, def: &Definition) -> Result<Bound> {
    let graph = op.graph();
    let is_refined = |&value: &ValueId| graph.ty(value) != graph.written_type(value);
    op.bind().or_else(|error| {
        // MLIR judges an op by its written types, even if inference knows that it cannot run.
        if def.constraints().is_empty() || !op.operands().iter().any(is_refined) {
            return Err(error);
        }
        op.rebind(&op.operand_types()?.into_iter().cloned().map(Fact::from).collect::<Vec<_>>())
    })
}
