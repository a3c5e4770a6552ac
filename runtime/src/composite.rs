//! Running an op whose body calls other ops.

use crate::task::Outputs;
use crate::{Runtime, Session};
use opsmith_generated::tf;
use opsmith_ir::{BlockId, Bound, Definition, Graph, Op, OpId, Sketch, Value};
use opsmith_model::{AttrValue, Fact, Result, Tensor, bail};
use rustc_hash::FxHashMap;

/// One use of a composite op outside a plan, as a small program that is fused like any other.
pub(crate) struct Composite {
    session: Session,
    inputs: Vec<Value>,
    outputs: Vec<Value>,
}

impl Composite {
    pub fn new(
        runtime: &Runtime,
        def: &Definition,
        bound: &Bound,
        operands: &[Fact],
    ) -> Result<Self> {
        let (mut graph, mut inputs) = (Graph::new(), Vec::new());
        for Fact { ty, .. } in operands {
            let Some(dtype) = ty.dtype() else { bail!("an operand is {ty}, which is no tensor") };
            inputs.push(tf::placeholder(dtype).shape(ty.shape().clone()).build(&mut graph)?);
        }
        let body = Sketch::of_body(def, bound, operands)?;
        let outputs = body.build(&mut graph, inputs.iter().map(|input| input.id()))?;
        let outputs = outputs.into_iter().map(|it| graph.typed(it)).collect::<Result<_>>()?;
        Ok(Self { session: runtime.session(graph), inputs, outputs })
    }

    pub fn run(&self, inputs: &[&Tensor]) -> Result<Outputs> {
        let feeds = self.inputs.iter().zip(inputs);
        let run = feeds.fold(self.session.run(), |run, (&input, &tensor)| run.feed(input, tensor));
        Ok(run.fetch_all(&self.outputs)?.into())
    }
}

impl Runtime {
    /// Whether the op runs as the ops that its body calls, as no kernel takes their place.
    fn expands(&self, def: &Definition, attrs: &[Option<AttrValue>]) -> bool {
        def.composite.is_some() && self.kernel(def, attrs).is_none()
    }

    /// The ops that a composite op runs as; `None` for any other op.
    pub(crate) fn expansion(&self, op: Op<'_>) -> Option<Sketch> {
        let def = op.definition().ok().filter(|def| def.composite.is_some())?;
        let bound = op.bind().ok().filter(|bound| self.expands(def, &bound.attrs))?;
        Sketch::of_body(def, &bound, &op.graph().facts(op.operands()).ok()?).ok()
    }

    /// A copy of the graph with a function for each composite op, which plans inline in its place;
    /// and the body of each. `None` if there is no such op.
    pub(crate) fn outline(&self, graph: &Graph) -> Option<(Graph, FxHashMap<OpId, BlockId>)> {
        let is_composite = |op: &Op<'_>| op.definition().is_ok_and(|def| def.composite.is_some());
        let mut pending: Vec<_> = graph.ops().filter(is_composite).map(Op::id).collect();
        let mut extended = (!pending.is_empty()).then(|| graph.clone())?;
        let mut bodies = FxHashMap::default();
        // An op that is left as it is runs on its own, and says then what is wrong with it.
        while let Some(op) = pending.pop() {
            if let Some(body) = self.add_function(&mut extended, op) {
                let inner = extended.block_with(body).into_iter().flat_map(|body| body.ops());
                pending.extend(inner.filter(is_composite).map(Op::id));
                bodies.insert(op, body);
            }
        }
        Some((extended, bodies))
    }

    fn add_function(&self, graph: &mut Graph, id: OpId) -> Option<BlockId> {
        let op = graph.op(id).ok()?;
        let (body, name) = (self.expansion(op)?, format!("{}#{}", op.name(), id.index()));
        let types = op.operands().iter().map(|&it| graph.ty(it).ok().cloned());
        let function =
            graph.function(&name, &types.collect::<Option<Vec<_>>>()?, |graph, arguments| {
                let results = body.build(graph, arguments.iter().map(|it| it.id()))?;
                results.into_iter().map(|result| graph.typed(result)).collect()
            });
        Some(graph.op(function.ok()?).ok()?.body()?.id())
    }
}
