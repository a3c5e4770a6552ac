//! Reverse-mode gradients, as ops of the graph.
//!
//! The gradient is first drafted in a copy of the graph, where the bodies of composite ops and of
//! functions are laid out again. Only the ops that the results need are then built for good.

mod aliases;
mod bodies;
mod branches;
mod build;
mod effects;
mod einsum;
mod functions;
mod loops;
mod overrides;
mod reverse;
mod round;
mod writes;

use opsmith_generated::tf;
use opsmith_ir::{Definition, Element, Embedded, Graph, OpId, Result, Value, ValueId};
use reverse::Reverse;
use rustc_hash::FxHashMap;

/// A gradient in Rust. It gets the gradient of each result of an op, builds ops in the graph, and
/// gives the gradient of each operand. `None` is a gradient that does not flow.
pub type GradientFn = fn(&mut Graph, OpId, &[Option<Value>]) -> Result<Vec<Option<Value>>>;

/// Adds the gradient of the sum of `of` for each of `wrt` to a graph, and gives those.
///
/// The gradient for a variable's handle is that for its contents. Where `of` does not depend on a
/// value, or only through integers or `StopGradient`, it is zero. It is an error if an op on the
/// way has no gradient; the graph is then unchanged.
///
/// The gradient of a call, conditional or loop reads its variables again. If the graph already has
/// a write that follows such an op, the write is made to wait. That takes a new graph with the same
/// names, in which earlier values and ops must be looked up again.
pub fn gradients<T: Element>(
    graph: &mut Graph,
    of: Value<T>,
    wrt: impl IntoIterator<Item = impl Into<ValueId>>,
) -> Result<Vec<Value<T>>> {
    Gradients::default().build(graph, of, wrt)
}

/// Like [`gradients()`], with more gradients in Rust.
#[derive(Clone)]
pub struct Gradients {
    functions: FxHashMap<&'static str, GradientFn>,
}

impl Default for Gradients {
    fn default() -> Self {
        Self { functions: FxHashMap::default() }
            .with(tf::EinsumView::DEF, einsum::gradient)
            .with(tf::DynamicStitchView::DEF, functions::stitch)
            .with(tf::ParallelDynamicStitchView::DEF, functions::stitch)
            .with(tf::OptionalFromValueView::DEF, functions::optional)
    }
}

impl Gradients {
    /// Has a function give an op's gradient, whatever its definition says.
    pub fn with(mut self, op: &Embedded, gradient: GradientFn) -> Self {
        self.functions.insert(op.full_name(), gradient);
        self
    }

    /// See [`gradients()`].
    pub fn build<T: Element>(
        &self,
        graph: &mut Graph,
        of: Value<T>,
        wrt: impl IntoIterator<Item = impl Into<ValueId>>,
    ) -> Result<Vec<Value<T>>> {
        let wrt: Vec<_> = wrt.into_iter().map(Into::into).collect();
        let (extended, built) = Reverse::run(self, graph, of.id(), &wrt)?;
        let typed = built.into_iter().map(|gradient| extended.typed(gradient));
        let typed = typed.collect::<Result<_>>()?;
        *graph = extended;
        Ok(typed)
    }

    /// Where an op's gradient comes from, in words; `None` if it has none.
    pub fn describe(&self, def: &Definition) -> Option<String> {
        Some(match &def.gradient {
            _ if self.functions.contains_key(def.full_name()) => "computed".into(),
            Some(declared) => declared.to_string(),
            None if !reverse::may_pass_gradient(def) => "not differentiable".into(),
            None if def.any_body().is_some() => "from the body".into(),
            None if def.runs_functions() => "from its functions".into(),
            None => return None,
        })
    }
}
