//! Tests an op from its definition, with no cases to write.
//!
//! ```
//! use opsmith::{Runtime, op};
//! use opsmith_check::Check;
//!
//! op! {
//!     dialect demo;
//!     Gate<T: Float>(x: T, g: T; beta: float = 1.0) -> (y: T) { x * sigmoid(beta * g) }
//! }
//!
//! # fn main() -> opsmith::Result<()> {
//! Check::on(&Runtime::new()).dialect(&demo::DIALECT)?;
//! # Ok(())
//! # }
//! ```
//!
//! A check draws valid and invalid dtypes, attrs, shapes and elements, and tests each [`Property`]
//! on them. It shrinks the first failure, and saves that as a program.

mod array;
mod compare;
mod fault;
mod fusion;
mod gradient;
mod judge;
mod program;
mod save;
mod search;
mod shrink;
mod trial;

pub use fault::Property;
pub use search::Tally;

use opsmith_ir::{Dialect, Embedded, Error, Result};
use opsmith_model::ensure;
use opsmith_passes::Gradients;
use opsmith_runtime::Runtime;
use std::{path::PathBuf, sync::OnceLock};

/// How to check ops. The same settings always draw the same cases.
#[derive(Clone)]
#[must_use = "nothing is checked until `op` or `dialect` is called"]
pub struct Check {
    runtime: Runtime,
    reference: Option<Runtime>,
    gradients: Gradients,
    cases: usize,
    seed: u64,
    skipped: Vec<(&'static str, Property)>,
    left_out: Vec<&'static str>,
    folder: Option<PathBuf>,
}

impl Check {
    /// Checks ops as this runtime runs them.
    pub fn on(runtime: &Runtime) -> Self {
        let (reference, gradients, skipped, left_out, folder) = Default::default();
        let runtime = runtime.clone();
        Self { runtime, reference, gradients, cases: 50, seed: 0, skipped, left_out, folder }
    }

    /// Draws this many cases for each op, in place of 50, and a variant of each.
    pub fn cases(self, cases: usize) -> Self {
        Self { cases, ..self }
    }

    /// Draws other cases.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Also compares each kernel with the one in this runtime, such as a plain scalar one.
    pub fn against(self, reference: &Runtime) -> Self {
        Self { reference: Some(reference.clone()), ..self }
    }

    /// Checks these gradients in Rust too.
    pub fn gradients(self, gradients: Gradients) -> Self {
        Self { gradients, ..self }
    }

    /// Leaves out a property that an op lacks by design, such as the true gradient of a rounding.
    pub fn skip(mut self, op: &Embedded, property: Property) -> Self {
        self.skipped.push((op.full_name(), property));
        self
    }

    /// Has [`Check::dialect`] leave out an op, such as one that has no kernel yet.
    pub fn without(mut self, op: &Embedded) -> Self {
        self.left_out.push(op.full_name());
        self
    }

    /// Saves failures here, in place of `target/<profile>/opsmith-check`.
    pub fn save_in(self, folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..self }
    }

    /// Checks one op, such as `MyOpView::DEF`. It is an error too if no case runs.
    pub fn op(&self, op: &Embedded) -> Result<Tally> {
        search::run(self, op.get()).map_err(|error| error.within(op.full_name()))
    }

    /// Checks the ops of a dialect on the runtime's threads, and gives their tallies by name. The
    /// error lists every op that fails.
    ///
    /// It passes over ops that have functions, regions, handles or MLIR's own types.
    pub fn dialect(&self, dialect: &Dialect) -> Result<Vec<(&'static str, Tally)>> {
        let mut ops = dialect.ops.to_vec();
        ops.retain(|op| !self.left_out.contains(&op.full_name()) && trial::can_draw(op.get()));
        ensure!(!ops.is_empty(), "no op of `{}` can be checked", dialect.name);
        let results = vec![OnceLock::new(); ops.len()];
        self.runtime.cpu().for_each(ops.len(), |at| _ = results[at].set(self.op(ops[at])));

        let results: Vec<_> = results.into_iter().filter_map(OnceLock::into_inner).collect();
        Error::all(results.iter().filter_map(|it| it.clone().err())).map_or(Ok(()), Err)?;
        Ok(ops.iter().map(|op| op.full_name()).zip(results.into_iter().flatten()).collect())
    }
}
