//! The ops on lists of tensors.

use super::list::{List, agree, partial_shape, position, settle};
use super::{Action, Family, Scope, Use, assemble, int, natural};
use opsmith_model::words::count;
use opsmith_model::{DType, Result, Shape, Tensor, bail, ensure};

pub(super) const OPS: Family = Family {
    only: None,
    ops: &[
        ("tf.EmptyTensorList", |op| pure(op, empty)),
        ("tf.TensorListReserve", |op| pure(op, reserve)),
        ("tf.TensorListFromTensor", |op| pure(op, from_tensor)),
        ("tf.TensorListSplit", |op| pure(op, split)),
        ("tf.TensorListScatter", |op| pure(op, scatter)),
        ("tf.TensorListScatterV2", |op| pure(op, scatter_sized)),
        ("tf.TensorListScatterIntoExistingList", |op| pure(op, scatter_into)),
        ("tf.TensorListSetItem", set_item),
        ("tf.TensorListPushBack", |op| pure(op, push_back)),
        ("tf.TensorListPopBack", |op| pure(op, pop_back)),
        ("tf.TensorListResize", resize),
        ("tf.TensorListConcatLists", |op| pure(op, concat_lists)),
        ("tf.TensorListGetItem", |op| pure(op, get_item)),
        ("tf.TensorListLength", length),
        ("tf.TensorListElementShape", element_shape),
        ("tf.TensorListStack", stack),
        ("tf.TensorListGather", |op| pure(op, gather)),
        ("tf.TensorListConcat", concat_by_attr),
        ("tf.TensorListConcatV2", |op| pure(op, concat_by_operands)),
    ],
};

/// The action of an op whose only attr that matters is `element_dtype`.
fn pure<const N: usize, const M: usize>(
    op: &Use<'_>,
    run: fn(DType, &mut [Tensor; N]) -> Result<[Tensor; M]>,
) -> Result<Action> {
    let dtype = op.attr("element_dtype")?;
    Ok(Action::of(move |operands, _| run(dtype, operands)).foldable())
}

/// A number of items, where -1 stands for any.
fn bound(name: &str, operand: &Tensor) -> Result<Option<usize>> {
    (int(name, operand)? != -1).then(|| natural(name, operand)).transpose()
}

fn empty(dtype: DType, [shape, limit]: &mut [Tensor; 2]) -> Result<[Tensor; 1]> {
    let mut list = List::new(dtype, partial_shape(shape)?);
    list.limit = bound("max_num_elements", limit)?.unwrap_or(list.limit);
    Ok([list.into_handle()])
}

fn reserve(dtype: DType, [shape, len]: &mut [Tensor; 2]) -> Result<[Tensor; 1]> {
    let mut list = List::new(dtype, partial_shape(shape)?);
    list.resize(natural("num_elements", len)?)?;
    Ok([list.into_handle()])
}

fn from_tensor(dtype: DType, [tensor, shape]: &mut [Tensor; 2]) -> Result<[Tensor; 1]> {
    let mut list = List::new(dtype, partial_shape(shape)?);
    list.slices_of(tensor)?
        .enumerate()
        .try_for_each(|(index, row)| list.put(index, row?).map(drop))?;
    Ok([list.into_handle()])
}

/// The shape without its first size.
fn trailing(shape: &Shape) -> Result<Shape> {
    match shape.dims() {
        Some([]) => bail!("scalars have no first axis to be joined or split along"),
        dims => Ok(Shape(dims.map(|dims| dims[1..].into()))),
    }
}

fn split(dtype: DType, [tensor, shape, lengths]: &mut [Tensor; 3]) -> Result<[Tensor; 1]> {
    let mut list = List::new(dtype, partial_shape(shape)?);
    agree(&trailing(&list.shape)?, &trailing(&Shape::of(tensor.shape()))?)?;
    ensure!(lengths.shape().len() == 1, "`lengths` must be a vector");
    let (mut sizes, lengths) = (tensor.shape().to_vec(), lengths.elements::<i64>()?);
    let total = lengths.iter().try_fold(0, |sum: usize, &it| sum.checked_add(it.try_into().ok()?));
    ensure!(total == Some(sizes[0]), "`lengths` must not be negative, and add up to {}", sizes[0]);
    let mut start = 0;
    for (index, &length) in lengths.iter().enumerate() {
        sizes[0] = length as usize;
        let part = tensor.part(start, &sizes)?;
        start += part.len();
        list.put(index, part)?;
    }
    Ok([list.into_handle()])
}

fn scatter(dtype: DType, [tensor, indices, shape]: &mut [Tensor; 3]) -> Result<[Tensor; 1]> {
    let mut list = List::new(dtype, partial_shape(shape)?);
    list.scatter(tensor, indices.elements()?)?;
    Ok([list.into_handle()])
}

fn scatter_sized(
    dtype: DType,
    [tensor, indices, shape, len]: &mut [Tensor; 4],
) -> Result<[Tensor; 1]> {
    let (mut list, len) = (List::new(dtype, partial_shape(shape)?), bound("num_elements", len)?);
    list.scatter(tensor, indices.elements()?)?;
    if let Some(len) = len {
        let items = count(len, "item");
        ensure!(list.len() <= len, "index {} is out of range for {items}", list.len() - 1);
        list.resize(len)?;
    }
    Ok([list.into_handle()])
}

fn scatter_into(_: DType, [handle, tensor, indices]: &mut [Tensor; 3]) -> Result<[Tensor; 1]> {
    ensure!(indices.shape().len() == 1, "`indices` must be a vector");
    Ok([List::change(handle, |list| list.scatter(tensor, indices.elements()?))?])
}

fn set_item(op: &Use<'_>) -> Result<Action> {
    let set = if op.attr("resize_if_index_out_of_bounds")? { List::put } else { List::set };
    let action = Action::of(move |[handle, index, item], _| {
        let change = |list: &mut List| {
            // The old item leaves as an operand, whose memory a later round can then take.
            let old = set(list, natural("index", index)?, item.clone())?;
            old.into_iter().for_each(|old| *item = old);
            Ok(())
        };
        Ok([List::change(handle, change)?])
    });
    Ok(action.foldable())
}

fn push_back(_: DType, [handle, item]: &mut [Tensor; 2]) -> Result<[Tensor; 1]> {
    Ok([List::change(handle, |list| list.put(list.len(), item.clone()).map(drop))?])
}

fn pop_back(dtype: DType, [handle, shape]: &mut [Tensor; 2]) -> Result<[Tensor; 2]> {
    let mut last = None;
    let handle = List::change(handle, |list| list.pop().map(|item| last = item))?;
    let list = List::of(&handle, dtype)?;
    let last = last.map_or_else(|| list.blank(shape, Vec::new), Ok)?;
    Ok([handle, last])
}

fn resize(_: &Use<'_>) -> Result<Action> {
    let action = Action::of(|[handle, size], _| {
        Ok([List::change(handle, |list| list.resize(natural("size", size)?))?])
    });
    Ok(action.foldable())
}

fn concat_lists(dtype: DType, [first, second]: &mut [Tensor; 2]) -> Result<[Tensor; 1]> {
    let second = List::of(second, dtype)?;
    let append = |list: &mut List| {
        let (start, (a, b)) = (list.len(), (&list.shape, &second.shape));
        list.expect(dtype)?;
        ensure!(a == b, "the lists are for items of shapes {a} and {b}");
        list.resize(start + second.len())?;
        second
            .entries()
            .into_iter()
            .try_for_each(|(at, item)| list.set(start + at, item.clone()).map(drop))
    };
    Ok([List::change(first, append)?])
}

fn get_item(dtype: DType, [handle, index, shape]: &mut [Tensor; 3]) -> Result<[Tensor; 1]> {
    let list = List::of(handle, dtype)?;
    let item = list.get(natural("index", index)?)?.cloned();
    Ok([item.map_or_else(|| list.blank(shape, || list.entries()), Ok)?])
}

fn length(_: &Use<'_>) -> Result<Action> {
    let action = Action::of(|[handle], scope: &mut Scope<'_>| {
        Ok([scope.ints(DType::I32, &[], [List::held(handle)?.len() as i64])?])
    });
    Ok(action.foldable())
}

fn element_shape(op: &Use<'_>) -> Result<Action> {
    let dtype = op.attr("shape_type")?;
    let action = Action::of(move |[handle], scope| {
        Ok([match List::held(handle)?.shape.dims() {
            Some(dims) => scope.ints(dtype, &[dims.len()], dims.iter().map(|it| it.unwrap_or(-1))),
            None => scope.ints(dtype, &[], [-1]),
        }?])
    });
    Ok(action.foldable())
}

fn stack(op: &Use<'_>) -> Result<Action> {
    let (dtype, wanted): (_, i64) = (op.attr("element_dtype")?, op.attr("num_elements")?);
    let action = Action::of(move |[handle, shape], _| {
        let list = List::of(handle, dtype)?;
        let len = list.len();
        ensure!(wanted == -1 || wanted == len as i64, "the list has {len} items, not {wanted}");
        Ok([list.stack(shape, len, list.entries())?])
    });
    Ok(action.foldable())
}

fn gather(dtype: DType, [handle, indices, shape]: &mut [Tensor; 3]) -> Result<[Tensor; 1]> {
    let (list, mut items) = (List::of(handle, dtype)?, Vec::new());
    for (row, &index) in indices.elements()?.iter().enumerate() {
        items.extend(list.get(position(index)?)?.map(|item| (row, item)));
    }
    Ok([list.stack(shape, indices.len(), items)?])
}

fn concat_by_attr(op: &Use<'_>) -> Result<Action> {
    let (dtype, shape) = (op.attr("element_dtype")?, op.attr::<&Shape>("element_shape")?.clone());
    let action = Action::of(move |[handle], _| concat(List::of(handle, dtype)?, &shape, &[]));
    Ok(action.foldable())
}

fn concat_by_operands(
    dtype: DType,
    [handle, shape, sizes]: &mut [Tensor; 3],
) -> Result<[Tensor; 2]> {
    let list = List::of(handle, dtype)?;
    concat(list, &list.shape_with(shape)?, sizes.elements()?)
}

/// `leading` has the first sizes of the items, for those that are not set.
fn concat(list: &List, shape: &Shape, leading: &[i64]) -> Result<[Tensor; 2]> {
    let items = list.entries();
    for (_, item) in &items {
        trailing(&agree(shape, &Shape::of(item.shape()))?)?;
    }
    let rest = settle(&trailing(shape)?, items.iter().map(|it| &it.1.shape()[1..]))?;
    let firsts = settle(&Shape::UNKNOWN, items.iter().map(|it| &it.1.shape()[..1]));
    let usual = shape.dims().and_then(|dims| dims[0]).or(firsts.ok().map(|it| it[0] as i64));
    let mut lengths = Tensor::zeros(DType::I64, &[list.len()])?;
    let (mut total, mut parts) = (0usize, Vec::new());
    for (index, length) in lengths.elements_mut::<i64>()?.iter_mut().enumerate() {
        let item = list.get(index)?;
        let known = item.map(|it| it.shape()[0] as i64).or(leading.get(index).copied()).or(usual);
        let Some(known @ 0..) = known else {
            bail!("item {index} is not set, and nothing gives its first size")
        };
        parts.extend(item.map(|item| (total, item)));
        (*length, total) = (known, total.saturating_add(known as usize));
    }
    Ok([assemble(list.dtype, total, &rest, parts)?, lengths])
}
