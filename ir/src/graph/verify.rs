//! Finding every fault of a graph.

use super::{Graph, Op, OpId};
use crate::bind::admits;
use crate::builder::undeclared;
use opsmith_model::words::commas;
use opsmith_model::{ArgType, Error, OpDef, Result, Side};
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
    /// What was found, with the op's name.
    pub message: String,
}

impl Graph {
    /// Checks every op against its definition. The error lists all that are invalid.
    pub fn verify(&self) -> Result<()> {
        let errors = self.findings().into_iter().filter(|it| it.severity == Severity::Error);
        Error::all(errors.map(|finding| Error::invalid(finding.message))).map_or(Ok(()), Err)
    }

    /// All that the verifier has to say, op by op.
    pub fn findings(&self) -> Vec<Finding> {
        self.ops().flat_map(Op::findings).collect()
    }
}

impl Op<'_> {
    /// All that the verifier has to say about this op.
    pub fn findings(self) -> Vec<Finding> {
        let finding = |(severity, text)| Finding {
            severity,
            op: self.id(),
            message: format!("{self}: {text}"),
        };
        self.remarks().into_iter().map(finding).collect()
    }

    fn remarks(self) -> Vec<(Severity, String)> {
        let def = match self.definition() {
            Ok(def) => def,
            Err(error) => return vec![(Severity::Error, error.to_string())],
        };
        let name = def.full_name();
        let ignored =
            |attr| (Severity::Warning, format!("{name} has no attr `{attr}`; it is ignored"));
        let mut findings: Vec<_> = undeclared(def, self.stored_attrs()).map(ignored).collect();
        // An operand has no type where an earlier op is at fault, and that one is reported.
        if self.operands().iter().any(|&operand| self.graph.ty(operand).is_err()) {
            return findings;
        }
        if let Err(error) = self.bind() {
            findings.push((Severity::Error, error.to_string()));
        } else if let unchecked @ [_, ..] = &unchecked(def)[..] {
            findings
                .push((Severity::Unchecked, format!("{name}: not checked: {}", commas(unchecked))));
        }
        findings
    }
}

/// The constraints of an op that only their C++ predicates could decide.
fn unchecked(def: &OpDef) -> Vec<String> {
    let args = [Side::Input, Side::Output].into_iter().flat_map(|side| def.args(side));
    let types = args.filter_map(|arg| match &arg.ty {
        ArgType::Constraint(it) if admits(it, &opsmith_model::Type::Control).is_none() => {
            Some(format!("that `{}` is {}", arg.name, it.summary))
        }
        _ => None,
    });
    let attrs = def.attrs.iter().filter_map(|attr| {
        let constraint = attr.ods.as_ref().filter(|it| it.predicate != Default::default())?;
        Some(format!("that `{}` is {}", attr.name, constraint.summary))
    });
    let regions = def.regions.iter().filter(|region| region.predicate != Default::default());
    let regions = regions.map(|region| format!("region `{}`", region.name));
    let successors =
        def.successors.iter().map(|successor| format!("successor `{}`", successor.name));
    let traits = def.ods_traits.iter().map(|it| format!("trait {}", it.name));
    types.chain(attrs).chain(regions).chain(successors).chain(traits).collect()
}
