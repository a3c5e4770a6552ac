//! Running an op whose body calls other ops.

use crate::task::Outputs;
use crate::{Runtime, Session};
use opsmith_generated::tf;
use opsmith_ir::{Bound, Definition, Graph, Op, Sketch, Value};
use opsmith_model::{AttrValue, Error, Fact, Result, Tensor, bail};

/// One use of a composite op, as a small program that is planned and fused like any other.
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
    pub(crate) fn expands(&self, def: &Definition, attrs: &[Option<AttrValue>]) -> bool {
        def.composite.is_some() && self.kernel(def, attrs).is_none()
    }

    /// The ops that a composite op runs as; `None` for any other op.
    pub(crate) fn expansion(&self, op: Op<'_>) -> Option<Sketch> {
        let def = op.definition().ok().filter(|def| def.composite.is_some())?;
        let bound = op.bind().ok().filter(|bound| self.expands(def, &bound.attrs))?;
        Sketch::of_body(def, &bound, &op.graph().facts(op.operands()).ok()?).ok()
    }

    /// Why the ops in the body of a composite op cannot run.
    pub(crate) fn lacks_inside(&self, op: Op<'_>) -> Option<Error> {
        let lacks = self.lacks(self.expansion(op)?.ops());
        Error::all(lacks.into_iter().map(|lack| lack.within(op)))
    }
}
