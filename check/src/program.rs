//! A small graph around the op, with what to feed it and to fetch.

use crate::array::Array;
use crate::fault::{Checked, guarded};
use crate::trial::Trial;
use opsmith_generated::tf;
use opsmith_ir::{Context, DType, Graph, Result, Shape, Tensor, Value};
use opsmith_runtime::{Runtime, Session};

/// How much a program says of the shapes of its feeds.
#[derive(Clone, Copy)]
pub enum Known {
    All,
    Rank,
    Nothing,
}

#[derive(Clone, Default)]
pub struct Program {
    pub graph: Graph,
    pub feeds: Vec<(Value, Tensor)>,
    pub fetches: Vec<Value>,
}

impl Program {
    /// The op alone, with each operand fed.
    pub fn plain(trial: &Trial, known: Known) -> Result<Self> {
        Self::around(trial, |program, name, operand| program.feed(name, operand, known))
    }

    /// The op on the values that `source` builds for its named operands. Its results are fetched.
    pub fn around(
        trial: &Trial,
        mut source: impl FnMut(&mut Self, &str, &Array) -> Result<Value>,
    ) -> Result<Self> {
        let mut program = Self::default();
        let operands = trial.operands.iter().enumerate();
        let operands = operands.map(|(at, it)| Ok(source(&mut program, &trial.name(at), it)?.id()));
        let call = trial.call(operands.collect::<Result<Vec<_>>>()?);
        let results = program.graph.apply(call)?.into_vec().into_iter();
        program.fetches = results.map(|it| program.graph.typed(it)).collect::<Result<_>>()?;
        Ok(program)
    }

    pub fn feed(&mut self, name: &str, array: &Array, known: Known) -> Result<Value> {
        // A `.npy` file cannot hold `bf16`, and a saved program must find its feeds in one.
        if array.dtype == DType::BF16 {
            let wide = Array { dtype: DType::F32, ..Array::of(&array.to_tensor()) };
            return tf::cast(self.feed(name, &wide, known)?, DType::BF16).build(&mut self.graph);
        }
        let shape = match known {
            Known::All => Shape::of(&array.shape),
            Known::Rank => Shape::of_rank(array.shape.len()),
            Known::Nothing => Shape::UNKNOWN,
        };
        let placeholder = tf::placeholder(array.dtype).shape(shape);
        let value = placeholder.build(&mut self.graph.named(format!("in_{name}")))?;
        self.feeds.push((value, array.to_tensor()));
        Ok(value)
    }

    pub fn constant(&mut self, array: &Array) -> Result<Value> {
        tf::constant(array.to_tensor()).build(&mut self.graph)
    }

    pub fn run(&self, runtime: &Runtime) -> Checked<Result<Vec<Tensor>>> {
        self.run_in(&runtime.session(self.graph.clone()))
    }

    /// `session` must be one of this graph.
    pub fn run_in(&self, session: &Session) -> Checked<Result<Vec<Tensor>>> {
        let run = self.feeds.iter().fold(session.run(), |run, (value, it)| run.feed(*value, it));
        guarded(|| run.fetch_all(&self.fetches)).map_err(|panic| panic.shown_by(self))
    }
}
