//! Passes over opsmith graphs, and the manager that runs them.
//!
//! `ops/passes.td` defines the built-in passes. Each is the struct of its options, which
//! implements [`Pass`] or [`FunctionPass`] here.

mod canonicalize;
mod context;
pub mod control;
mod cse;
mod decompose;
mod devices;
mod executor;
mod functional;
mod gradient;
mod inline;
mod lift;
mod liveness;
mod manager;
mod outline;
mod pass;
mod pipeline;
mod regions;
mod shapes;

pub use context::{Evaluator, PassContext};
pub use gradient::{GradientFn, Gradients, gradients};
pub use manager::{PassManager, Step};
pub use opsmith_generated::passes::*;
pub use pass::{Body, FunctionPass, Pass};
pub use pipeline::PassRegistry;

use opsmith_ir::{Error, Graph, Op, Registry, Result, Severity};

/// The program as a GraphDef or the runtime takes it: with no islands, and with functions in the
/// place of the regions of TensorFlow's ops. `None` if it is so already. Nodes keep their names.
pub fn lower(graph: &Graph) -> Result<Option<Graph>> {
    if !graph.ops().any(regions::is_region_flow) {
        return graph.without_islands();
    }
    let findings = graph.ops().filter(|&op| regions::is_region_flow(op)).flat_map(Op::findings);
    let faults = findings.filter(|it| it.severity == Severity::Error);
    Error::all(faults.map(|it| Error::invalid(it.message))).map_or(Ok(()), Err)?;
    let functional = RegionsToFunctional.run(graph, &PassContext::new(&Registry::default()))?;
    Ok(Some(functional.without_islands()?.unwrap_or(functional)))
}
