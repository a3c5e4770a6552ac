//! Running ops at once, through the same builders that make graphs.

use crate::buffers::Buffers;
use crate::task::{Allocate, Task};
use crate::{Runtime, Sizes};
use opsmith_ir::{Attrs, Bound, Call, Context, Definition, Results};
use opsmith_model::{DType, Fact, Groups, OpDef, Result, Tensor, Trait};
use rustc_hash::{FxHashMap, FxHasher};
use std::hash::{Hash, Hasher};

/// How many prepared uses are remembered.
const MAX_PREPARED: usize = 1024;
/// How many uses with the same op and shapes, but other attrs or values, are among those.
const MAX_ALIKE: usize = 8;
/// Below this many elements, allocating is quicker than looking for a buffer.
const LEAST_REUSED: usize = 1024;
/// How many large results count as one run of the buffers.
const RESULTS_PER_TICK: usize = 32;

/// Runs each op as it is built: `tf::relu(&x).build(&mut eager)` gives a tensor.
pub struct Eager {
    runtime: Runtime,
    prepared: FxHashMap<u64, Vec<Prepared>>,
    large: Large,
}

/// A use of an op that has been checked, and all that the check depended on.
struct Prepared {
    def: Definition,
    attrs: Attrs,
    groups: Groups,
    operands: Vec<Seen>,
    task: Task,
    /// The number of results for each output.
    result_groups: Vec<usize>,
}

enum Seen {
    Type(DType, Sizes),
    /// An operand whose elements the shape rule may have read.
    Elements(Tensor),
}

impl Eager {
    pub(crate) fn new(runtime: Runtime) -> Self {
        Self { runtime, prepared: FxHashMap::default(), large: Large::default() }
    }

    #[cold]
    fn apply_anew(&mut self, key: u64, call: &Call<Tensor>) -> Result<Results<Tensor>> {
        let prepared = self.prepare(call)?;
        let results = prepared.run(&self.runtime, &mut self.large, call);
        // Remembering a constant would keep its elements alive.
        if call.results.is_empty() && !call.def.has(Trait::Constant) {
            if self.prepared.len() == MAX_PREPARED {
                self.prepared.clear();
            }
            let alike = self.prepared.entry(key).or_default();
            alike.truncate(MAX_ALIKE - 1);
            alike.insert(0, prepared);
        }
        results
    }

    /// Plans ahead what a kernel would plan in each call.
    fn task(&self, def: &Definition, bound: Bound, operands: &[Fact]) -> Result<Task> {
        let product = self.runtime.product(def, &bound, operands).filter(|it| !it.is_swapped);
        if let Some(product) = product {
            Ok(Task::Product(product.routine()?.into(), None, vec![product.dtype]))
        } else if let Some(role) = self.runtime.role(def, &bound, operands) {
            role.task(operands, &bound.results)
        } else {
            Task::new(&self.runtime, def, bound, operands)
        }
    }

    fn prepare(&self, call: &Call<Tensor>) -> Result<Prepared> {
        let def = &*call.def;
        let facts: Vec<_> = call.operands.iter().map(Fact::of).collect();
        let bound = call.bind(&facts)?;
        let reads_values = def.shapes_read_values();
        let seen = |(operand, fact): (&Tensor, &Fact)| match fact.ints {
            Some(_) if reads_values => Seen::Elements(operand.clone()),
            _ => Seen::Type(operand.dtype(), operand.shape().into()),
        };
        Ok(Prepared {
            def: def.clone(),
            attrs: call.attrs.clone(),
            groups: call.groups.clone(),
            operands: call.operands.iter().zip(&facts).map(seen).collect(),
            result_groups: bound.result_groups.ranges().map(|range| range.len()).collect(),
            task: self.task(def, bound, &facts).map_err(|it| it.within(def.full_name()))?,
        })
    }
}

impl Context<Tensor> for Eager {
    fn apply(&mut self, call: Call<Tensor>) -> Result<Results<Tensor>> {
        let key = key(&call);
        let alike = self.prepared.get(&key).map_or(&[][..], Vec::as_slice);
        match alike.iter().find(|prepared| prepared.fits(&call)) {
            Some(prepared) => prepared.run(&self.runtime, &mut self.large, &call),
            None => self.apply_anew(key, &call),
        }
    }
}

fn key(call: &Call<Tensor>) -> u64 {
    let mut hasher = FxHasher::default();
    std::ptr::hash::<OpDef, _>(&**call.def, &mut hasher);
    for operand in &call.operands {
        operand.shape().iter().for_each(|size| size.hash(&mut hasher));
    }
    hasher.finish()
}

impl Prepared {
    fn fits(&self, call: &Call<Tensor>) -> bool {
        let is_seen = |(seen, operand): (&Seen, &Tensor)| match seen {
            Seen::Type(dtype, shape) => {
                *dtype == operand.dtype() && shape.iter().eq(operand.shape())
            }
            Seen::Elements(tensor) => tensor == operand,
        };
        std::ptr::eq::<OpDef>(&*self.def, &**call.def)
            && call.results.is_empty()
            && (&self.groups, &self.attrs) == (&call.groups, &call.attrs)
            && self.operands.iter().zip(&call.operands).all(is_seen)
    }

    #[inline(always)]
    fn run(
        &self,
        runtime: &Runtime,
        large: &mut Large,
        call: &Call<Tensor>,
    ) -> Result<Results<Tensor>> {
        let many: Vec<_>;
        let inputs: &[&Tensor] = match &call.operands[..] {
            [x] => &[x],
            [x, y] => &[x, y],
            operands => {
                many = operands.iter().collect();
                &many
            }
        };
        let outputs = match self.task.run(runtime.cpu(), inputs, large) {
            Ok(outputs) => outputs,
            Err(error) => return Err(error.within(self.def.full_name())),
        };
        if !matches!(self.task, Task::View(_) | Task::Constant(_)) {
            outputs.iter().for_each(|output| large.lend(output));
        }
        let mut groups = Groups::default();
        self.result_groups.iter().for_each(|&size| groups.push(size));
        Ok(Results::new(outputs, groups, ()))
    }
}

/// Reuses the memory of large results once the caller has dropped them.
#[derive(Default)]
struct Large {
    buffers: Buffers,
    lent: usize,
}

impl Large {
    #[inline]
    fn lend(&mut self, result: &Tensor) {
        if result.len() >= LEAST_REUSED {
            self.buffers.give(result.clone());
            self.lent += 1;
            if self.lent.is_multiple_of(RESULTS_PER_TICK) {
                self.buffers.tick();
            }
        }
    }
}

impl Allocate for Large {
    #[inline]
    fn allocate(&mut self, dtype: DType, shape: &[usize]) -> Result<Tensor> {
        match shape.iter().fold(1usize, |len, &size| len.saturating_mul(size)) {
            ..LEAST_REUSED => Tensor::zeros(dtype, shape),
            _ => self.buffers.take(dtype, shape),
        }
    }
}
