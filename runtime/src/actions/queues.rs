//! The ops on queues.

use super::queue::{Element, Layout, Queue};
use super::variants::expect_storable;
use super::{Action, Family, Limits, Use, assemble, natural, rows};
use crate::Sizes;
use opsmith_model::{DType, Error, Result, Shape, Tensor, bail, ensure};
use std::time::{Duration, Instant};

const HANDLE: &str = "tf.FIFOQueueV2";

pub(super) const OPS: Family = Family {
    only: None,
    ops: &[
        (HANDLE, handle),
        ("tf.QueueEnqueueV2", |op| enqueue(op, false)),
        ("tf.QueueEnqueueManyV2", |op| enqueue(op, true)),
        ("tf.QueueDequeueV2", dequeue),
        ("tf.QueueDequeueManyV2", |op| dequeue_many(op, usize::MAX)),
        ("tf.QueueDequeueUpToV2", |op| dequeue_many(op, 1)),
        ("tf.QueueCloseV2", close),
        ("tf.QueueSizeV2", |_| {
            Ok(Action::of(|[it], scope| {
                Ok([scope.ints(DType::I32, &[], [queue(it)?.len() as i64])?])
            }))
        }),
        ("tf.QueueIsClosedV2", |_| {
            Ok(Action::of(|[it], scope| Ok([scope.flag(queue(it)?.is_closed())?])))
        }),
    ],
};

fn queue(handle: &Tensor) -> Result<&Queue> {
    handle.object().ok_or_else(|| Error::invalid(format_args!("{handle} is not a queue")))
}

/// What an op that may wait says of its queue.
struct Access {
    dtypes: Vec<DType>,
    timeout: Option<Duration>,
}

impl Access {
    fn new(op: &Use<'_>, dtypes: &str) -> Result<Self> {
        let timeout = u64::try_from(op.attr::<i64>("timeout_ms")?).ok().map(Duration::from_millis);
        Ok(Self { dtypes: op.attr(dtypes)?, timeout })
    }

    fn queue<'a>(&self, handle: &'a Tensor) -> Result<&'a Queue> {
        let queue = queue(handle)?;
        let held = &queue.layout.dtypes;
        ensure!(*held == self.dtypes, "the queue holds {held:?}, not {:?}", self.dtypes);
        Ok(queue)
    }

    fn deadline(&self, limits: Limits) -> Option<Instant> {
        let own = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        own.into_iter().chain(limits.deadline).min()
    }
}

fn handle(op: &Use<'_>) -> Result<Action> {
    let shapes = op.attr::<Vec<&Shape>>("shapes")?.into_iter().map(Shape::sizes).collect();
    let Some(shapes) = shapes else { bail!("`shapes` must have no unknown sizes") };
    let capacity = usize::try_from(op.attr::<i64>("capacity")?).unwrap_or(usize::MAX);
    let layout = Layout { dtypes: op.attr("component_types")?, shapes, capacity };
    let is_complete = [0, layout.dtypes.len()].contains(&layout.shapes.len());
    ensure!(is_complete, "`shapes` must be empty, or have a shape for each component");
    let (key, wanted) = (op.key(HANDLE)?, layout.clone());
    let make = move || Tensor::resource(Queue::new(layout.clone())).into_dyn();
    if let Some(key) = key.clone() {
        let is_alike = queue(&op.runtime.state.resource(key, &make))?.layout == wanted;
        ensure!(is_alike, "the queue of this name has other dtypes, shapes or capacity");
    }
    Ok(op.handle(key, make))
}

fn enqueue(op: &Use<'_>, is_batch: bool) -> Result<Action> {
    let access = Access::new(op, "Tcomponents")?;
    Ok(Action::of_any(move |operands, scope| {
        let (queue, components) = (access.queue(&operands[0])?, &operands[1..]);
        components.iter().try_for_each(expect_storable)?;
        for (component, wanted) in components.iter().zip(&queue.layout.shapes) {
            let shape = component.shape();
            let fits = shape.get(usize::from(is_batch)..) == Some(wanted);
            ensure!(fits, "a component has shape {shape:?}, but the queue's items have {wanted:?}");
        }
        let elements = if is_batch { unbatch(components)? } else { vec![components.into()] };
        queue.add(elements, access.deadline(scope.limits)).map(|()| Default::default())
    }))
}

fn unbatch(components: &[Tensor]) -> Result<Vec<Element>> {
    let mut elements = vec![Element::new(); rows(&components[0])?.len()];
    for component in components {
        let rows = rows(component)?;
        ensure!(rows.len() == elements.len(), "the components differ in their first sizes");
        elements.iter_mut().zip(rows).try_for_each(|(it, row)| row.map(|row| it.push(row)))?;
    }
    Ok(elements)
}

fn dequeue(op: &Use<'_>) -> Result<Action> {
    let access = Access::new(op, "component_types")?;
    Ok(Action::of_any(move |operands, scope| {
        let taken = access.queue(&operands[0])?.take(1, 1, access.deadline(scope.limits))?;
        Ok(taken.into_iter().flatten().collect())
    }))
}

/// A closed queue must have `n` elements, or `enough`.
fn dequeue_many(op: &Use<'_>, enough: usize) -> Result<Action> {
    let access = Access::new(op, "component_types")?;
    Ok(Action::of_any(move |operands, scope| {
        let (queue, wanted) = (access.queue(&operands[0])?, natural("n", &operands[1])?);
        let Layout { dtypes, shapes, .. } = &queue.layout;
        ensure!(!shapes.is_empty(), "only a queue that has `shapes` can give a batch");
        let taken = queue.take(wanted, wanted.min(enough), access.deadline(scope.limits))?;
        let batch = |(at, (&dtype, shape)): (usize, (&DType, &Sizes))| {
            assemble(dtype, taken.len(), shape, taken.iter().map(|it| &it[at]).enumerate())
        };
        dtypes.iter().zip(shapes).enumerate().map(batch).collect()
    }))
}

fn close(op: &Use<'_>) -> Result<Action> {
    let cancels = op.attr("cancel_pending_enqueues")?;
    Ok(Action::of(move |[handle], _| {
        queue(handle)?.close(cancels);
        Ok([])
    }))
}
