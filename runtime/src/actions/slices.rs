//! Reading and changing slices of a value that an action holds.

use super::Scope;
use crate::Sizes;
use crate::routines::{Number, Slices, copy_rows};
use opsmith_model::{BStr, Error, Result, Tensor, bail, ensure, with_element};

/// The slices at `indices` along the axis after the first `batch`, and the shape that they make.
pub(super) fn slices_at(
    shape: &[usize],
    indices: &Tensor,
    batch: usize,
) -> Result<(Slices, Sizes)> {
    let Some([len, slice @ ..]) = shape.get(batch..) else {
        bail!("a variable of shape {shape:?} has no axis {batch}")
    };
    let is_alike = indices.shape().starts_with(&shape[..batch]);
    ensure!(is_alike, "the variable and `indices` differ in their first {batch} dimensions");
    let chosen: usize = indices.shape()[batch..].iter().product();
    let row = |(at, index): (usize, i64)| {
        let is_inside = (0..*len as i64).contains(&index);
        ensure!(is_inside, "index {index} is out of range for an axis of size {len}");
        Ok(Some(at / chosen * len + index as usize))
    };
    let rows = indices.to_ints()?.into_iter().enumerate().map(row).collect::<Result<_>>()?;
    let shape = indices.shape().iter().chain(slice).copied().collect();
    Ok((Slices { rows, width: slice.iter().product() }, shape))
}

/// Like [`slices_at`], for coordinates along the last axis of `indices`.
pub(super) fn slices_by_coordinates(
    shape: &[usize],
    indices: &Tensor,
    policy: &BStr,
) -> Result<(Slices, Sizes)> {
    match indices.shape().split_last() {
        Some((&depth, outer)) if depth <= shape.len() => {
            let sizes = outer.iter().chain(&shape[depth..]).copied().collect();
            Ok((Slices::at(shape, indices, policy)?, sizes))
        }
        _ => bail!("`indices` of shape {:?} hold no coordinates for {shape:?}", indices.shape()),
    }
}

pub(super) fn take(
    value: &Tensor,
    (slices, shape): (Slices, Sizes),
    scope: &mut Scope<'_>,
) -> Result<[Tensor; 1]> {
    let mut output = scope.buffers.allocate(value.dtype(), &shape)?;
    with_element!(value.dtype(), native T => {
        let (from, to) = (value.elements::<T>()?, output.elements_mut::<T>()?);
        copy_rows(scope.cpu, from, slices.width, to, |row| slices.rows[row]);
    }, _ => return Err(Error::not_implemented(format_args!("gathering {}", value.dtype()))));
    Ok([output])
}

/// What an update does to an element.
#[derive(Clone, Copy)]
pub(super) enum Change {
    Set,
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
}

pub(super) fn update_all(value: &mut Tensor, change: Change, updates: &Tensor) -> Result<()> {
    let (whole, shape) =
        (Slices { rows: vec![Some(0)], width: value.len() }, Sizes::from(value.shape()));
    update(value, (whole, &shape), change, updates)
}

/// Changes the slices of `value`, which together have this shape. On an error, none changes.
pub(super) fn update(
    value: &mut Tensor,
    (slices, shape): (Slices, &[usize]),
    change: Change,
    updates: &Tensor,
) -> Result<()> {
    let (dtype, found) = (value.dtype(), (updates.dtype(), updates.shape()));
    ensure!(found == (dtype, shape), "expected {dtype}{shape:?}, found {}{:?}", found.0, found.1);
    let unknown = || Error::not_implemented(format_args!("this update of {dtype} elements"));
    match change {
        Change::Set => with_element!(dtype, native T => {
            slices.update::<T>(value.elements_mut()?, updates.elements()?, T::clone_from);
        }, _ => return Err(unknown())),
        Change::Div if dtype.is_int() => with_element!(dtype, int T => {
            ensure!(!updates.elements::<T>()?.contains(&0), "integer division by zero");
            combine::<T>(value, &slices, updates, T::wrapping_div)?;
        }, _ => return Err(unknown())),
        _ => with_element!(dtype, number T => match change {
            Change::Add => combine(value, &slices, updates, T::plus),
            Change::Sub => combine(value, &slices, updates, T::minus),
            Change::Mul => combine(value, &slices, updates, T::times),
            Change::Min => combine(value, &slices, updates, T::smaller),
            Change::Max => combine(value, &slices, updates, T::larger),
            Change::Div | Change::Set => combine(value, &slices, updates, |a: T, b| a / b),
        }?, _ => return Err(unknown())),
    }
    Ok(())
}

fn combine<T: Number>(
    value: &mut Tensor,
    slices: &Slices,
    updates: &Tensor,
    combine: impl Fn(T, T) -> T,
) -> Result<()> {
    let change = |old: &mut T, update: &T| *old = combine(*old, *update);
    slices.update(value.elements_mut()?, updates.elements()?, change);
    Ok(())
}
