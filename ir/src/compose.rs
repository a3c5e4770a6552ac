//! Turning the expressions of a definition into ops.
//!
//! A [`Composer`] evaluates an expression for one use of an op, and adds ops to a graph for all
//! that is not known yet. That graph is a draft: a [`Sketch`] builds the ops that matter elsewhere.

mod call;
mod dimensions;
mod elementwise;
mod eval;
mod gradient;
mod number;
mod primitive;
mod rewrite;
mod sketch;
mod term;

pub use sketch::Sketch;

use crate::{Bound, Definition, Graph, ValueId};
use opsmith_model::words::count;
use opsmith_model::{Expr, Fact, Result, Side, bail, ensure};
use term::Term;

/// Adds the ops that one use of an op stands for to a graph.
pub struct Composer<'a> {
    graph: &'a mut Graph,
    /// The op whose attrs, inputs and dimensions have names.
    def: &'a Definition,
    /// The op in whose definition the expressions are, and which finds the ops that they call.
    author: &'a Definition,
    bound: &'a Bound,
    operands: &'a [ValueId],
    variables: Vec<(&'a str, Term)>,
}

impl<'a> Composer<'a> {
    /// Prepares for a use of `def` on these values of `graph`.
    pub fn new(
        graph: &'a mut Graph,
        def: &'a Definition,
        bound: &'a Bound,
        operands: &'a [ValueId],
    ) -> Self {
        Self { graph, def, author: def, bound, operands, variables: Vec::new() }
    }

    /// Builds the op's body, and gives its results.
    pub fn body(&mut self) -> Result<Vec<ValueId>> {
        let Some(body) = &self.def.composite else {
            let aligned = self.aligned_operands()?;
            return self.elements(&aligned);
        };
        self.def.check_reach()?;
        self.declare(Side::Input, self.operands);
        self.results(body)
    }

    /// Gives each argument of one side its name.
    fn declare(&mut self, side: Side, values: &[ValueId]) {
        for (arg, range) in self.def.args(side).iter().zip(self.bound.groups(side).ranges()) {
            let members = values[range].iter().copied().map(Term::Tensor);
            self.variables.push((&arg.name, Term::group(arg, members)));
        }
    }

    /// Evaluates an expression that gives one value for each output.
    fn results(&mut self, expr: &'a Expr) -> Result<Vec<ValueId>> {
        let terms = self.eval_for(Side::Output, expr)?;
        let settled = terms.iter().zip(&self.bound.results).enumerate();
        settled
            .map(|(position, (term, Fact { ty, .. }))| {
                let value = self.tensor(term, ty.dtype())?;
                let found = self.graph.ty(value)?;
                let fits = found.dtype() == ty.dtype() && found.shape().merge(ty.shape()).is_some();
                let name = self.def.value_name(Side::Output, &self.bound.result_groups, position);
                ensure!(fits, "{name} must be {ty}, but the expression gives {found}");
                Ok(value)
            })
            .collect()
    }

    /// Evaluates an expression that speaks of each argument of one side, into a term for each value.
    fn eval_for(&mut self, side: Side, expr: &'a Expr) -> Result<Vec<Term>> {
        let (args, whole) = (self.def.args(side), self.eval(expr)?);
        let terms = if args.len() == 1 { vec![whole] } else { whole.parts(args.len())? };
        let mut flat = Vec::new();
        for ((arg, range), term) in args.iter().zip(self.bound.groups(side).ranges()).zip(terms) {
            match term {
                one if arg.is_single() => flat.push(one),
                each @ (Term::Nothing | Term::Tensor(_)) => {
                    flat.extend(range.map(|_| each.clone()))
                }
                Term::List(members) if members.len() == range.len() => {
                    flat.extend_from_slice(&members)
                }
                _ => bail!("`{}` needs a list of {}", arg.name, count(range.len(), "value")),
            }
        }
        Ok(flat)
    }
}
