//! The functions that a shape rule can call.

use super::Value;
use super::arithmetic::{calculate, each, steps, sum, vector, windows};
use super::check::Kind::{self, Bool, Dims, Int, Ints, Operand, Operands, Shapes, Text};
use crate::shape::merge_dim;
use crate::{Dim, Error, Fact, Infix, Result, Shape, bail, ensure};

pub(super) struct Function {
    pub name: &'static str,
    pub params: &'static [Kind],
    /// Whether the last parameter may be repeated.
    pub variadic: bool,
    pub result: Kind,
    run: for<'a> fn(&[Value<'a>]) -> Result<Value<'a>>,
}

macro_rules! functions {
    ($($name:ident($($param:expr),* $(; $more:tt)?) -> $result:ident = $run:expr;)*) => {
        pub(super) const FUNCTIONS: &[Function] = &[$(Function {
            name: stringify!($name),
            params: &[$($param),*],
            variadic: !stringify!($($more)?).is_empty(),
            result: $result,
            run: $run,
        }),*];
    };
}

functions! {
    shape(Operand) -> Dims = |it| Ok(it[0].dims().into());
    shapes(Operands) -> Shapes = |it| Ok(Value::Shapes(it[0].shapes()));
    value(Operand) -> Ints = |it| Ok(value(it[0].operands()));
    values(Operands) -> Dims = |it| Ok(values(it[0].operands()).into());
    partial(Operand) -> Dims = |it| Ok(partial(it[0].operands()).into());
    contents(Operand) -> Dims = |it| Ok(contents(&it[0]).member(0).into());
    parts(Operand) -> Shapes = |it| Ok(contents(&it[0]));
    rank(Dims) -> Int = |it| Ok(it[0].dims().rank().map(|rank| rank as i64).into());
    size(Dims) -> Int = |it| Ok(it[0].dims().element_count().into());
    sum(Dims) -> Int = |it| Ok(sum(&it[0].dims())?.into());
    min(Ints, Ints) -> Ints = |it| each(&it[0], &it[1], |a, b| Ok(a.zip(b).map(|(a, b)| a.min(b))));
    max(Ints, Ints) -> Ints = |it| each(&it[0], &it[1], |a, b| Ok(a.zip(b).map(|(a, b)| a.max(b))));
    repeat(Int, Int) -> Dims = |it| Ok(vector(it[1].int(), |_| it[0].int()).into());
    positions(Int) -> Dims = |it| Ok(vector(it[0].int(), Some).into());
    steps(Operand, Operand, Operand) -> Int =
        |it| Ok(steps([0, 1, 2].map(|at| it[at].operands().first()))?.into());
    windows(Int, Int, Int, Text) -> Int =
        |it| Ok(windows(it[0].int(), it[1].int(), it[2].int(), &it[3])?.into());
    merge(Dims, Dims) -> Dims = |it| Ok(merge(it[0].dims(), it[1].dims())?.into());
    broadcast(Dims, Dims; ..) -> Dims = |it| Ok(broadcast_all(it.iter().map(Value::dims))?.into());
    reduce(Dims, Ints, Bool) -> Dims =
        |it| Ok(reduce(it[0].dims(), it[1].dims(), it[2].flag())?.into());
    concat(Shapes, Int) -> Dims = |it| Ok(concat(it[0].shapes(), it[1].int())?.into());
    stitch(Operands, Operands) -> Dims = |it| Ok(stitch(it[0].operands(), it[1].operands())?.into());
    insert(Dims, Int, Int) -> Dims = |it| splice(it[0].dims(), it[1].int(), 0, &[it[2].int()]);
    remove(Dims, Int) -> Dims = |it| splice(it[0].dims(), it[1].int(), 1, &[]);
    replace(Dims, Int, Int) -> Dims = |it| splice(it[0].dims(), it[1].int(), 1, &[it[2].int()]);
    skip(Dims, Int) -> Dims = |it| Ok(skip(it[0].dims(), it[1].int())?.into());
    permute(Dims, Dims) -> Dims = |it| Ok(permute(it[0].dims(), it[1].dims())?.into());
    reshape(Dims, Dims) -> Dims = |it| Ok(reshape(it[0].dims(), it[1].dims())?.into());
    squeeze(Dims, Ints) -> Dims = |it| Ok(squeeze(it[0].dims(), it[1].dims())?.into());
    tile(Dims, Dims) -> Dims = |it| Ok(tile(it[0].dims(), it[1].dims())?.into());
}

pub(super) fn find(name: &str) -> Option<&'static Function> {
    FUNCTIONS.iter().find(|function| function.name == name)
}

pub(super) fn call<'a>(name: &str, args: &[Value<'a>]) -> Result<Value<'a>> {
    match find(name).filter(|function| args.len() >= function.params.len()) {
        Some(function) => (function.run)(args),
        None => bail!("there is no shape function `{name}` of {} arguments", args.len()),
    }
}

/// The position of an axis among `rank` of them. A negative one counts from the end.
pub fn position(axis: i64, rank: usize) -> Result<usize> {
    let bound = rank as i64;
    ensure!((-bound..bound).contains(&axis), "axis {axis} is out of range for rank {rank}");
    Ok(axis.rem_euclid(bound) as usize)
}

fn value<'a>(operand: &[Fact]) -> Value<'a> {
    match operand {
        [Fact { real: Some(real), .. }] => Value::Float(real.0),
        _ => values(operand).into(),
    }
}

/// The elements of all operands, one after another.
fn values(operands: &[Fact]) -> Shape {
    Shape::chain(operands.iter().map(|operand| Shape(operand.partial_ints())))
}

/// The shape that a vector states, with -1 for an unknown size. A scalar states nothing.
fn partial(operand: &[Fact]) -> Shape {
    let vector = operand.first().filter(|it| it.ty.shape().rank() == Some(1));
    let known = |sizes: crate::Dims| sizes.into_iter().map(|it| it.filter(|&it| it >= 0)).collect();
    vector.and_then(Fact::partial_ints).map(known).unwrap_or_default()
}

fn contents<'a>(handle: &Value<'_>) -> Value<'a> {
    match handle.operands() {
        [handle] if !handle.contents.is_empty() => Value::Shapes(handle.contents.to_vec()),
        _ => Value::Unknown,
    }
}

/// A row for each number up to the largest of `indices`, in the shape of the slices of `data`.
fn stitch(indices: &[Fact], data: &[Fact]) -> Result<Shape> {
    let mut slice = Shape::UNKNOWN;
    for (indices, data) in indices.iter().zip(data) {
        if let (Some(rank), Some(dims)) = (indices.ty.shape().rank(), data.ty.shape().dims()) {
            merge(dims.iter().copied().take(rank).collect(), indices.ty.shape().clone())?;
            slice = merge(slice, dims[rank..].iter().copied().collect())?;
        }
    }
    let rows =
        values(indices).known().map(|all| all.into_iter().fold(-1, i64::max).saturating_add(1));
    Ok(Shape::chain([Shape::from_iter([rows]), slice]))
}

fn merge(a: Shape, b: Shape) -> Result<Shape> {
    a.merge(&b).ok_or_else(|| Error::invalid(format_args!("shapes {a} and {b} differ")))
}

pub(super) fn broadcast_all(shapes: impl IntoIterator<Item = Shape>) -> Result<Shape> {
    shapes.into_iter().try_fold(Shape::scalar(), |all, next| match all.broadcast(&next) {
        Some(shape) => Ok(shape),
        None => bail!("shapes {all} and {next} do not broadcast"),
    })
}

fn reduce(shape: Shape, axes: Shape, keep: Option<bool>) -> Result<Shape> {
    let (Some(dims), Some(keep)) = (shape.dims(), keep) else { return Ok(Shape::UNKNOWN) };
    let Some(axes) = axes.known() else {
        return Ok(if keep { Shape::of_rank(dims.len()) } else { Shape::UNKNOWN });
    };
    let mut reduced = vec![false; dims.len()];
    for axis in axes {
        let repeated = std::mem::replace(&mut reduced[position(axis, dims.len())?], true);
        ensure!(!repeated, "axis {axis} is reduced twice");
    }
    let kept =
        |(&dim, reduced): (&Dim, bool)| if reduced { keep.then_some(Some(1)) } else { Some(dim) };
    Ok(dims.iter().zip(reduced).filter_map(kept).collect())
}

fn concat(shapes: Vec<Shape>, axis: Dim) -> Result<Shape> {
    let Some(first) = shapes.iter().find(|it| it.rank().is_some()) else {
        return Ok(Shape::UNKNOWN);
    };
    let rank = first.rank().unwrap_or_default();
    let unknown = Shape::of_rank(rank);
    let Some(axis) = axis else { return Ok(unknown) };
    let axis = position(axis, rank)?;
    let mut all = vec![None; rank];
    all[axis] = Some(0i64);
    for shape in &shapes {
        let dims = shape.dims().or(unknown.dims()).unwrap_or_default();
        let differ =
            || Error::invalid(format!("shapes {first} and {shape} differ off axis {axis}"));
        ensure!(dims.len() == rank, "shapes {first} and {shape} differ in rank");
        for (at, (sum, &dim)) in all.iter_mut().zip(dims).enumerate() {
            *sum = match at == axis {
                true => calculate(Infix::Add, *sum, dim)?,
                false => merge_dim(*sum, dim).ok_or_else(differ)?,
            };
        }
    }
    Ok(all.into_iter().collect())
}

/// Puts `added` in the place of `removed` dimensions at `axis`.
fn splice<'a>(shape: Shape, axis: Dim, removed: usize, added: &[Dim]) -> Result<Value<'a>> {
    let Some(dims) = shape.dims() else { return Ok(Value::Unknown) };
    let Some(axis) = axis else {
        return Ok(Shape::of_rank((dims.len() + added.len()).saturating_sub(removed)).into());
    };
    // An insertion may also go after the last dimension.
    let (before, after) = dims.split_at(position(axis, dims.len() + 1 - removed)?);
    Ok(Value::Dims(before.iter().chain(added).chain(&after[removed..]).copied().collect()))
}

fn skip(shape: Shape, skipped: Dim) -> Result<Shape> {
    let Some((dims, skipped)) = shape.dims().zip(skipped) else { return Ok(Shape::UNKNOWN) };
    match usize::try_from(skipped).ok().and_then(|it| dims.get(it..)) {
        Some(rest) => Ok(rest.iter().copied().collect()),
        None => bail!("shape {shape} has no {skipped} sizes to skip"),
    }
}

fn permute(shape: Shape, order: Shape) -> Result<Shape> {
    let Some(rank) = shape.rank().or(order.rank()) else { return Ok(Shape::UNKNOWN) };
    let Some(order) = order.merge(&Shape::of_rank(rank)) else {
        bail!("{order} is not an order of {rank} axes");
    };
    let mut seen = vec![false; rank];
    let dim = |axis: &Dim| {
        let Some(axis) = *axis else { return Ok(None) };
        let at = position(axis, rank)?;
        ensure!(!std::mem::replace(&mut seen[at], true), "{order} repeats axis {axis}");
        Ok(shape.dims().and_then(|dims| dims[at]))
    };
    order.dims().unwrap_or_default().iter().map(dim).collect()
}

fn reshape(shape: Shape, target: Shape) -> Result<Shape> {
    let Some(dims) = target.dims() else { return Ok(Shape::UNKNOWN) };
    let count_of = |size: Dim| dims.iter().filter(|&&dim| dim == size).count();
    ensure!(count_of(Some(-1)) <= 1, "only one size of {target} may be -1");
    // A size that is the only one unknown can be worked out as a -1 can, but not beside a zero.
    let is_sole = [None, Some(-1), Some(0)].map(count_of) == [1, 0, 0];
    let is_open = |dim: &Dim| *dim == Some(-1) || (is_sole && dim.is_none());
    let given: Shape = dims.iter().filter(|dim| !is_open(dim)).copied().collect();
    // Beside a zero, TensorFlow infers the open size from the sizes that are not zero.
    let has_zero = dims.contains(&Some(0));
    let count = |shape: &Shape| {
        let counted = shape.dims()?.iter().filter(|&&dim| !(has_zero && dim == Some(0)));
        counted.copied().collect::<Shape>().element_count()
    };
    let inferred = count(&shape).zip(count(&given)).map(|(all, given)| all / given.max(1));
    let result: Shape = dims.iter().map(|dim| if is_open(dim) { inferred } else { *dim }).collect();
    if let (Some(old), Some(new)) = (shape.element_count(), result.element_count()) {
        ensure!(old == new, "the {old} elements of shape {shape} do not fill shape {target}");
    }
    Ok(result)
}

fn squeeze(shape: Shape, axes: Shape) -> Result<Shape> {
    let (Some(dims), Some(axes)) = (shape.dims(), axes.known()) else { return Ok(Shape::UNKNOWN) };
    if axes.is_empty() {
        let kept = dims.iter().filter(|&&dim| dim != Some(1)).copied();
        return Ok(if dims.contains(&None) { Shape::UNKNOWN } else { kept.collect() });
    }
    let mut kept: Vec<_> = dims.iter().copied().map(Some).collect();
    for axis in axes {
        let at = position(axis, dims.len())?;
        ensure!(dims[at].is_none_or(|size| size == 1), "axis {axis} of {shape} is not of size 1");
        kept[at] = None;
    }
    Ok(kept.into_iter().flatten().collect())
}

fn tile(shape: Shape, multiples: Shape) -> Result<Shape> {
    let Some(rank) = shape.rank().or(multiples.rank()) else { return Ok(Shape::UNKNOWN) };
    let unknown = vec![None; rank];
    let [dims, times] = [&shape, &multiples].map(|it| it.dims().unwrap_or(&unknown));
    ensure!(dims.len() == times.len(), "{multiples} has no multiple for each axis of {shape}");
    ensure!(times.iter().flatten().all(|&it| it >= 0), "{multiples} has a negative multiple");
    dims.iter().zip(times).map(|(&dim, &times)| calculate(Infix::Mul, dim, times)).collect()
}
