//! The ops that work on handles, or that need more than a kernel is given: a session's state, a
//! run's deadline, or the right to change an operand that nothing else holds.
//!
//! An action is prepared from its attrs alone, so it checks the shapes of its own operands.

mod list;
mod lists;
mod passthrough;
mod print;
mod queue;
mod queues;
mod random;
mod slices;
mod sparse;
mod state;
mod variables;
mod variants;

pub(crate) use list::items_around;
pub(crate) use passthrough::module;
pub(crate) use state::State;
pub(crate) use variables::{initialize, is_fixed, only_reads, variable_key};

use crate::routines::write_ints;
use crate::task::{Allocate, Outputs};
use crate::{Cpu, Runtime, Sizes};
use opsmith_ir::{Bound, Definition, Op};
use opsmith_model::{AttrValue, DType, Error, ErrorKind, FromAttr, Result, Tensor};
use opsmith_model::{bail, ensure, with_element};
use rustc_hash::FxHashMap;
use std::sync::{Arc, LazyLock};
use std::time::Instant;

/// One use of an op, ready to run.
#[derive(Clone)]
pub(crate) struct Action {
    run: Arc<Run>,
    /// Whether equal operands give equal results, and soon, so that a plan may fold it.
    pub is_foldable: bool,
}

type Run = dyn Fn(&mut [Tensor], &mut Scope<'_>) -> Result<Outputs> + Send + Sync;

/// What an action has at hand while it runs.
pub(crate) struct Scope<'a> {
    pub cpu: &'a Cpu,
    pub buffers: &'a mut dyn Allocate,
    pub limits: Limits,
}

/// How far a run may go.
#[derive(Clone, Copy, Default)]
pub(crate) struct Limits {
    pub deadline: Option<Instant>,
    /// How many calls, branches and loops are under way.
    pub depth: usize,
}

impl Limits {
    #[inline]
    pub fn check_deadline(&self) -> Result<()> {
        match self.deadline {
            Some(deadline) if Instant::now() >= deadline => {
                Err(Error::new(ErrorKind::TimedOut, "the run timed out"))
            }
            _ => Ok(()),
        }
    }
}

/// A use of an op, while its action is prepared.
pub(crate) struct Use<'a> {
    pub runtime: &'a Runtime,
    pub def: &'a Definition,
    pub bound: &'a Bound,
    /// The node, and a number for the calls that lead to it; `None` in an eager call.
    pub node: Option<(Op<'a>, u64)>,
}

impl<'a> Use<'a> {
    fn attr<T: FromAttr<'a>>(&self, name: &str) -> Result<T> {
        self.bound.attr(self.def, name)
    }

    /// The action; `None` if the op has none for these dtypes.
    pub fn action(&self) -> Option<Result<Action>> {
        find(self.def, &self.bound.attrs).map(|prepare| prepare(self))
    }
}

impl Action {
    fn of_any(
        run: impl Fn(&mut [Tensor], &mut Scope<'_>) -> Result<Outputs> + Send + Sync + 'static,
    ) -> Self {
        Self { run: Arc::new(run), is_foldable: false }
    }

    /// An action on `N` operands.
    fn of<const N: usize, const M: usize>(
        run: impl Fn(&mut [Tensor; N], &mut Scope<'_>) -> Result<[Tensor; M]> + Send + Sync + 'static,
    ) -> Self {
        Self::of_any(move |operands, scope| {
            let Ok(operands) = operands.try_into() else { bail!("the op has another signature") };
            run(operands, scope).map(Outputs::from_iter)
        })
    }

    fn constant(tensor: Tensor) -> Self {
        Self::of(move |[], _| Ok([tensor.clone()])).foldable()
    }

    fn foldable(self) -> Self {
        Self { is_foldable: true, ..self }
    }

    #[inline]
    pub fn run(&self, operands: &mut [Tensor], scope: &mut Scope<'_>) -> Result<Outputs> {
        (self.run)(operands, scope)
    }

    /// Runs it outside any session's run, on operands that others hold too.
    pub fn run_alone(
        &self,
        cpu: &Cpu,
        operands: &[&Tensor],
        buffers: &mut dyn Allocate,
    ) -> Result<Outputs> {
        let mut operands: Vec<_> = operands.iter().map(|&it| it.clone()).collect();
        self.run(&mut operands, &mut Scope { cpu, buffers, limits: Limits::default() })
    }
}

type Prepare = fn(&Use<'_>) -> Result<Action>;

/// Some ops, and for which values of a type attr they run.
struct Family {
    ops: &'static [(&'static str, Prepare)],
    only: Option<(&'static str, &'static [DType])>,
}

const FAMILIES: &[Family] = &[
    lists::OPS,
    passthrough::OPS,
    print::OPS,
    queues::OPS,
    random::OPS,
    variables::OPS,
    variables::ARITHMETIC,
    variables::ARITHMETIC_BY_T,
    variants::OPS,
    variants::ARITHMETIC,
];

fn find(def: &Definition, attrs: &[Option<AttrValue>]) -> Option<Prepare> {
    static BY_NAME: LazyLock<FxHashMap<&str, (&Family, Prepare)>> = LazyLock::new(|| {
        let ops = |family: &'static Family| family.ops.iter().map(move |op| (op.0, (family, op.1)));
        FAMILIES.iter().flat_map(ops).collect()
    });
    let (family, prepare) = BY_NAME.get(def.full_name())?;
    let takes = |(attr, dtypes): (&str, &[DType])| {
        let dtype = def.attr_index(attr).and_then(|at| DType::from_attr(attrs[at].as_ref()?));
        dtype.is_some_and(|it| dtypes.contains(&it))
    };
    family.only.is_none_or(takes).then_some(*prepare)
}

/// Whether the op has an action for these values of its attrs.
pub(crate) fn exists(def: &Definition, attrs: &[Option<AttrValue>]) -> bool {
    find(def, attrs).is_some()
}

/// The value of an operand that must be an `i32` scalar.
#[inline]
pub(crate) fn int(name: &str, operand: &Tensor) -> Result<i32> {
    match (operand.shape(), operand.elements()?) {
        ([], &[int]) => Ok(int),
        (shape, _) => bail!("`{name}` has shape {shape:?}, but must be a scalar"),
    }
}

/// The value of an operand that must be an `i32` scalar, and not negative.
#[inline]
fn natural(name: &str, operand: &Tensor) -> Result<usize> {
    let int = int(name, operand)?;
    ensure!(int >= 0, "`{name}` is {int}, but must not be negative");
    Ok(int as usize)
}

impl Scope<'_> {
    fn ints(
        &mut self,
        dtype: DType,
        shape: &[usize],
        ints: impl IntoIterator<Item = i64>,
    ) -> Result<Tensor> {
        let mut tensor = self.buffers.allocate(dtype, shape)?;
        write_ints(&mut tensor, ints).map(|()| tensor)
    }

    fn flag(&mut self, flag: bool) -> Result<Tensor> {
        let mut tensor = self.buffers.allocate(DType::Bool, &[])?;
        tensor.elements_mut()?.fill(flag);
        Ok(tensor)
    }
}

/// The slices of a tensor along its first axis, which share its elements.
fn rows(tensor: &Tensor) -> Result<impl ExactSizeIterator<Item = Result<Tensor>> + use<'_>> {
    let Some((&len, shape)) = tensor.shape().split_first() else {
        bail!("a scalar has no first axis to take slices along")
    };
    // Even an empty slice takes memory.
    Tensor::checked_len(DType::U8, &[len, size_of::<Tensor>()])?;
    let width: usize = shape.iter().product();
    Ok((0..len).map(move |row| tensor.part(row * width, shape)))
}

/// A tensor of `len` rows of this `shape`, with each part from its row on, and zeros elsewhere.
fn assemble<'a>(
    dtype: DType,
    len: usize,
    shape: &[usize],
    parts: impl IntoIterator<Item = (usize, &'a Tensor)>,
) -> Result<Tensor> {
    let whole: Sizes = [len].iter().chain(shape).copied().collect();
    let mut whole = Tensor::zeros(dtype, &whole)?;
    let width: usize = shape.iter().product();
    for (row, part) in parts {
        with_element!(dtype, native T => {
            whole.elements_mut::<T>()?[row * width..][..part.len()].clone_from_slice(part.elements()?)
        }, _ => {
            let bytes = part.bytes();
            whole.bytes_mut()?[row * width * dtype.size()..][..bytes.len()].copy_from_slice(bytes)
        });
    }
    Ok(whole)
}

#[test]
fn each_action_is_for_an_op_that_is_defined() {
    let defined = opsmith_generated::tf::DIALECT.ops;
    for (name, _) in FAMILIES.iter().flat_map(|family| family.ops) {
        assert!(defined.iter().any(|op| op.full_name() == *name), "{name}");
    }
}
