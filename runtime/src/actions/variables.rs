//! Resource variables.
//!
//! A read shares the value's elements, and a write copies them only while a reader holds them.

use super::queue::Queue;
use super::slices::{Change, slices_at, slices_by_coordinates, take, update, update_all};
use super::state::Key;
use super::variants::expect_storable;
use super::{Action, Family, Use};
use crate::Runtime;
use crate::routines::{Strided, broadcast, evaluate};
use crate::session::lock;
use opsmith_ir::Op;
use opsmith_model::body::{Binary, Term};
use opsmith_model::{BStr, BString, DType, Error, FromAttr, Object, Result, Tensor};
use opsmith_model::{ensure, with_element};
use std::fmt;
use std::sync::{Mutex, MutexGuard};

const HANDLE: &str = "tf.VarHandleOp";

pub(super) const OPS: Family = Family {
    only: None,
    ops: &[
        (HANDLE, handle),
        ("tf.ReadVariableOp", read),
        ("tf.VarIsInitializedOp", is_initialized),
        ("tf.VariableShape", shape),
        ("tf.ResourceGather", gather),
        ("tf.ResourceGatherNd", gather_nd),
        ("tf.DisableCopyOnRead", |_| Ok(Action::of(|[it], _| Variable::of(it).map(|_| [])))),
        ("tf.AssignVariableOp", assign),
        ("tf.ResourceScatterUpdate", |_| scatter(Change::Set)),
        ("tf.ResourceScatterNdUpdate", |op| scatter_nd(op, Change::Set)),
        ("tf.ResourceStridedSliceAssign", assign_slice),
        ("tf.DestroyResourceOp", destroy),
    ],
};

pub(super) const ARITHMETIC: Family = Family {
    only: Some(("dtype", DType::REAL_NUMBER)),
    ops: &[
        ("tf.AssignAddVariableOp", |_| assign_with(Change::Add)),
        ("tf.AssignSubVariableOp", |_| assign_with(Change::Sub)),
        ("tf.ResourceScatterAdd", |_| scatter(Change::Add)),
        ("tf.ResourceScatterSub", |_| scatter(Change::Sub)),
        ("tf.ResourceScatterMul", |_| scatter(Change::Mul)),
        ("tf.ResourceScatterDiv", |_| scatter(Change::Div)),
        ("tf.ResourceScatterMin", |_| scatter(Change::Min)),
        ("tf.ResourceScatterMax", |_| scatter(Change::Max)),
    ],
};

pub(super) const ARITHMETIC_BY_T: Family = Family {
    only: Some(("T", DType::REAL_NUMBER)),
    ops: &[
        ("tf.ResourceApplyGradientDescent", descend),
        ("tf.ResourceScatterNdAdd", |op| scatter_nd(op, Change::Add)),
        ("tf.ResourceScatterNdSub", |op| scatter_nd(op, Change::Sub)),
        ("tf.ResourceScatterNdMin", |op| scatter_nd(op, Change::Min)),
        ("tf.ResourceScatterNdMax", |op| scatter_nd(op, Change::Max)),
    ],
};

/// Whether the op leaves every variable as it is, and passes on no handle that it is given.
pub(crate) fn only_reads(op: Op<'_>) -> bool {
    matches!(
        op.full_name(),
        HANDLE
            | "tf.ReadVariableOp"
            | "tf.VarIsInitializedOp"
            | "tf.VariableShape"
            | "tf.ResourceGather"
            | "tf.ResourceGatherNd"
            | "tf.DisableCopyOnRead"
    )
}

/// Which variable a node gives, if it is a `VarHandleOp` that always gives the same.
pub(crate) fn variable_key(runtime: &Runtime, op: Op<'_>) -> Option<Key> {
    let (def, bound) =
        (op.definition().ok().filter(|it| it.full_name() == HANDLE)?, op.bind().ok()?);
    Use { runtime, def, bound: &bound, node: Some((op, 0)) }.key(HANDLE).ok()?
}

/// Makes the variable of a node that has an initial value.
pub(crate) fn initialize(runtime: &Runtime, key: Key, op: Op<'_>, is_fixed: bool) {
    if let Some(value) = initial_value(op) {
        let name = key.2.clone();
        runtime.state.resource(key, || Variable::handle(name, Some(value), is_fixed));
    }
}

fn initial_value(op: Op<'_>) -> Option<Tensor> {
    <&Tensor>::from_attr(op.stored_attrs().get("_initial_value")?).cloned()
}

/// Whether this is the handle of a variable that keeps its initial value.
pub(crate) fn is_fixed(handle: &Tensor) -> bool {
    handle.object::<Variable>().is_some_and(|variable| variable.is_fixed)
}

struct Variable {
    name: BString,
    value: Mutex<Option<Tensor>>,
    is_fixed: bool,
}

impl Object for Variable {}

impl fmt::Display for Variable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name.is_empty() {
            true => f.write_str("<a variable>"),
            false => write!(f, "<variable `{}`>", self.name),
        }
    }
}

impl Variable {
    fn handle(name: BString, value: Option<Tensor>, is_fixed: bool) -> Tensor {
        Tensor::resource(Self { name, value: value.into(), is_fixed }).into_dyn()
    }

    fn of(handle: &Tensor) -> Result<&Self> {
        handle.object().ok_or_else(|| Error::invalid(format_args!("{handle} is not a variable")))
    }

    fn lacks_value(&self) -> Error {
        Error::invalid(format_args!("{self} has no value; run the op that assigns it one first"))
    }

    fn value(&self) -> Result<Tensor> {
        lock(&self.value).clone().ok_or_else(|| self.lacks_value())
    }

    fn value_as(&self, dtype: DType) -> Result<Tensor> {
        let value = self.value()?;
        ensure!(value.dtype() == dtype, "{self} holds {}, not {dtype}", value.dtype());
        Ok(value)
    }

    fn write(&self) -> Result<MutexGuard<'_, Option<Tensor>>> {
        ensure!(!self.is_fixed, "{self} is a constant, as no op of its graph writes to it");
        Ok(lock(&self.value))
    }

    /// Changes the value that a handle's variable has, in one step for all threads.
    fn change(
        handle: &Tensor,
        change: impl FnOnce(&mut Tensor) -> Result<()>,
    ) -> Result<[Tensor; 0]> {
        let variable = Self::of(handle)?;
        change(variable.write()?.as_mut().ok_or_else(|| variable.lacks_value())?).map(|()| [])
    }
}

fn handle(op: &Use<'_>) -> Result<Action> {
    let (key, value) = (op.key(HANDLE)?, op.node.and_then(|(node, _)| initial_value(node)));
    let name = key.as_ref().map(|key| key.2.clone()).unwrap_or_default();
    Ok(op.handle(key, move || Variable::handle(name.clone(), value.clone(), false)))
}

fn read(op: &Use<'_>) -> Result<Action> {
    let dtype = op.attr("dtype")?;
    Ok(Action::of(move |[handle], _| Ok([Variable::of(handle)?.value_as(dtype)?])))
}

fn is_initialized(_: &Use<'_>) -> Result<Action> {
    Ok(Action::of(|[handle], scope| {
        Ok([scope.flag(handle.object::<Variable>().is_some_and(|it| lock(&it.value).is_some()))?])
    }))
}

fn shape(op: &Use<'_>) -> Result<Action> {
    let dtype = op.attr("out_type")?;
    Ok(Action::of(move |[handle], scope| {
        let value = Variable::of(handle)?.value()?;
        let sizes = value.shape();
        Ok([scope.ints(dtype, &[sizes.len()], sizes.iter().map(|&size| size as i64))?])
    }))
}

fn gather(op: &Use<'_>) -> Result<Action> {
    let (dtype, batch): (_, i64) = (op.attr("dtype")?, op.attr("batch_dims")?);
    ensure!(batch >= 0, "`batch_dims` is {batch}, but must not be negative");
    Ok(Action::of(move |[handle, indices], scope| {
        let value = Variable::of(handle)?.value_as(dtype)?;
        take(&value, slices_at(value.shape(), indices, batch as usize)?, scope)
    }))
}

fn gather_nd(op: &Use<'_>) -> Result<Action> {
    let dtype = op.attr("dtype")?;
    Ok(Action::of(move |[handle, indices], scope| {
        let value = Variable::of(handle)?.value_as(dtype)?;
        take(&value, slices_by_coordinates(value.shape(), indices, "".into())?, scope)
    }))
}

fn assign(op: &Use<'_>) -> Result<Action> {
    let keeps_shape: bool = op.attr("validate_shape")?;
    Ok(Action::of(move |[handle, value], _| {
        let variable = Variable::of(handle)?;
        expect_storable(value)?;
        let mut held = variable.write()?;
        if let Some(old) = &*held {
            let (dtype, shape) = (old.dtype(), old.shape());
            let fits = dtype == value.dtype() && (!keeps_shape || shape == value.shape());
            ensure!(
                fits,
                "{variable} is {dtype}{shape:?}, not {}{:?}",
                value.dtype(),
                value.shape()
            );
        }
        // The old value takes the operand's place, and so goes back to the run's buffers.
        if let Some(old) = held.replace(value.clone()) {
            *value = old;
        }
        Ok([])
    }))
}

fn assign_with(change: Change) -> Result<Action> {
    Ok(Action::of(move |[handle, delta], _| {
        Variable::change(handle, |value| update_all(value, change, delta))
    }))
}

fn assign_slice(op: &Use<'_>) -> Result<Action> {
    let masks = ["begin", "end", "ellipsis", "new_axis", "shrink_axis"];
    let [a, b, c, d, e] = masks.map(|mask| op.attr(&format!("{mask}_mask")));
    let masks = [a?, b?, c?, d?, e?];
    Ok(Action::of(move |[handle, begin, end, strides, part], scope| {
        Variable::change(handle, |value| {
            let (dtype, found) = (value.dtype(), part.dtype());
            ensure!(dtype == found, "the variable holds {dtype}, not {found}");
            let slice = Strided::new(value.shape(), [begin, end, strides], masks)?;
            with_element!(dtype, native T => slice.assign::<T>(scope.cpu, part, value),
                _ => Err(Error::not_implemented(format_args!("assigning a slice of {dtype}"))))
        })
    }))
}

fn descend(_: &Use<'_>) -> Result<Action> {
    Ok(Action::of(|[handle, alpha, delta], scope| {
        ensure!(alpha.shape().is_empty(), "`alpha` must be a scalar");
        let dtype = delta.dtype();
        let mut step = scope.buffers.allocate(dtype, delta.shape())?;
        evaluate(scope.cpu, &[&*alpha, &*delta], &mut step, |formula, inputs| {
            formula.push(dtype, Term::Binary(Binary::Mul, inputs[0], inputs[1]))
        })?;
        *alpha = step;
        Variable::change(handle, |value| update_all(value, Change::Sub, alpha))
    }))
}

fn scatter(change: Change) -> Result<Action> {
    Ok(Action::of(move |[handle, indices, updates], scope| {
        Variable::change(handle, |value| {
            let (slices, shape) = slices_at(value.shape(), indices, 0)?;
            if updates.shape().is_empty() && !shape.is_empty() {
                *updates = broadcast(scope.cpu, updates, &shape)?;
            }
            update(value, (slices, &shape), change, updates)
        })
    }))
}

fn scatter_nd(op: &Use<'_>, change: Change) -> Result<Action> {
    let policy: BString = op.attr::<&BStr>("bad_indices_policy")?.into();
    Ok(Action::of(move |[handle, indices, updates], _| {
        if let &[rows] = indices.shape() {
            *indices = indices.clone().reshaped(&[rows, 1])?;
        }
        Variable::change(handle, |value| {
            let (slices, shape) = slices_by_coordinates(value.shape(), indices, policy.as_ref())?;
            update(value, (slices, &shape), change, updates)
        })
    }))
}

fn destroy(op: &Use<'_>) -> Result<Action> {
    let may_be_gone: bool = op.attr("ignore_lookup_error")?;
    Ok(Action::of(move |[handle], _| {
        if let Some(queue) = handle.object::<Queue>() {
            queue.destroy();
            return Ok([]);
        }
        let variable = Variable::of(handle)?;
        let was_there = variable.write()?.take().is_some();
        if was_there || may_be_gone { Ok([]) } else { Err(variable.lacks_value()) }
    }))
}
