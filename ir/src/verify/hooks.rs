//! Rust that stands in for the C++ of a definition.

use crate::{Op, Unchecked};
use opsmith_model::Result;
use rustc_hash::FxHashMap;

type Hook = Box<dyn Fn(Op<'_>) -> Result<()> + Send + Sync>;

/// Functions that check what a definition leaves to C++, for [`Graph::findings_with`].
///
/// [`Graph::findings_with`]: crate::Graph::findings_with
#[derive(Default)]
pub struct Hooks(FxHashMap<String, Hook>);

impl Hooks {
    /// Adds a hook, in place of an earlier one of that name.
    ///
    /// One that is named for an op, as `arith.extf` is, answers for all that is unchecked in that
    /// op. One that is named for a trait or interface answers for that, in every op that has it.
    /// A hook sees only ops that meet all their other constraints.
    pub fn on(
        mut self,
        name: impl Into<String>,
        hook: impl Fn(Op<'_>) -> Result<()> + Send + Sync + 'static,
    ) -> Self {
        self.0.insert(name.into(), Box::new(hook));
        self
    }

    /// Runs the hooks for an op, and gives the constraints that none answers for.
    pub(super) fn run(&self, op: Op, unknown: Vec<Unchecked>) -> Result<Vec<Unchecked>> {
        let mut left = Vec::new();
        for constraint in unknown {
            match constraint.trait_name.as_ref().and_then(|name| self.0.get(name)) {
                Some(hook) => hook(op)?,
                None => left.push(constraint),
            }
        }
        self.0.get(op.full_name()).map_or(Ok(left), |hook| hook(op).map(|()| Vec::new()))
    }
}
